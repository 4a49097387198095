"""The layouts of compressed files that an earlier run verified, so that none is probed twice."""

from collections.abc import Mapping
from dataclasses import astuple
from typing import Any

from pydantic import TypeAdapter

from socialrec_spark.digests import digest
from socialrec_spark.inputs.layout import Delimited, JsonLines
from socialrec_spark.storage import FileInfo

_SERIALIZER: TypeAdapter[Delimited | JsonLines] = TypeAdapter(Delimited | JsonLines)


class LayoutCache:
    """Layouts by file state. `entries` holds, as JSON values, those that the current run used.

    Args:
        scope: A digest of the code and the settings that determine a layout.
        saved_entries: The `entries` of an earlier run.
    """

    def __init__(self, scope: str = "", saved_entries: Mapping[str, Any] | None = None) -> None:
        self._scope, self._saved_entries = scope, saved_entries or {}
        self.entries: dict[str, Any] = {}

    def get_layout(self, file: FileInfo) -> Delimited | JsonLines | None:
        """Return the saved layout, or None if the file is new or has changed."""
        entry = self._saved_entries.get(self._compute_key(file))
        return _SERIALIZER.validate_python(entry) if entry else None

    def add_layout(self, file: FileInfo, layout: Delimited | JsonLines) -> None:
        """Record the layout of a file that passed the probe."""
        self.entries[self._compute_key(file)] = _SERIALIZER.dump_python(layout, mode="json")

    def _compute_key(self, file: FileInfo) -> str:
        return digest(self._scope, astuple(file))
