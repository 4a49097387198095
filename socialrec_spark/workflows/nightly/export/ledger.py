"""What an output has put into a table, which is how the job knows the table for its own."""

from collections.abc import Iterable, Sequence
from typing import Any

from socialrec_spark.columns import (
    ARM,
    ITEM,
    RANK,
    REASON,
    REASON_ITEM,
    REASON_KIND,
    SCORE,
    SOURCE,
    USER,
)
from socialrec_spark.digests import digest
from socialrec_spark.errors import ExportError
from socialrec_spark.workflows.nightly.output import Output

RUN, RUN_DATE = "run_id", "run_date"
# The same for every run, so that a table never has to change its shape.
COLUMNS = (USER, ITEM, RANK, SCORE, SOURCE, REASON, REASON_KIND, REASON_ITEM, ARM, RUN, RUN_DATE)

# The table may be a backup that was restored, or the last exports may have failed.
_REMEMBERED_RUNS = 1_000


class Ledger:
    """Entries are made before the work, so that they hold wherever an export is killed."""

    def __init__(self, output: Output, kind: str, table: str) -> None:
        self.table = table
        self.folder = output.private / "exports" / digest(kind, table.lower())
        self._file = self.folder / "ledger.json"

    def _load(self) -> dict[str, Any]:
        """Read the file on every use, since a later export may write it while this one stalls."""
        return dict(self._file.read_json()) if self._file.exists() else {}

    @property
    def staging_table(self) -> str | None:
        """The quoted name of the last export's staging table."""
        return self._load().get("draft")

    def require_ownership(self, columns: Sequence[str], run_ids: Iterable[str]) -> None:
        """Raise ExportError unless this output exported every row of the table.

        Args:
            columns: The table's columns. Their order and any additional columns are ignored.
            run_ids: The table's distinct run ids. Consumed only if no column is missing.
        """
        exported_ids = set(self._load().get("runs", ()))
        has_columns = set(map(str.lower, columns)).issuperset(COLUMNS)
        if not (exported_ids and has_columns and exported_ids.issuperset(run_ids)):
            raise ExportError(
                f"The table {self.table} exists, and is not one that this output created and "
                "alone has written, so it is left as it is. Export to another name, or drop it."
            )

    def record_export(self, run_id: str, staging_table: str | None = None) -> None:
        """Record that the table may contain `run_id` from now on."""
        runs = [*dict.fromkeys([run_id, *self._load().get("runs", ())])][:_REMEMBERED_RUNS]
        self._file.write_json({"runs": runs, "draft": staging_table})
