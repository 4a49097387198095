"""A path on any file system, with the few operations that the job needs."""

import copy
import json
import re
import uuid
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from socialrec_spark.errors import SocialrecError
from socialrec_spark.storage import local
from socialrec_spark.storage.files import DRAFT, FileInfo, Files, Guard

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from socialrec_spark.storage.hadoop import HadoopFiles


def is_remote(uri: str) -> bool:
    """Whether it names a file system that takes a Spark session to reach."""
    return bool(re.match(r"(?!file:)[a-zA-Z][\w+.-]+:/", uri))


def _allow() -> None:
    pass


class Location:
    """A Hadoop URI. Without a session it is a path on the local disk."""

    def __init__(self, spark: "SparkSession | None", uri: str) -> None:
        self._files: Files = local.LocalFiles()
        self._hadoop: HadoopFiles | None = None
        self.uri = f"{local.SCHEME}/{str(local.path_of(uri)).lstrip('/')}"
        if spark is not None:
            from socialrec_spark.storage import stores

            self._hadoop = stores.open_store(spark, uri)
            qualified = self._hadoop.qualify(uri)
            if not qualified.startswith(local.SCHEME):
                self._files, self.uri = self._hadoop, qualified

    def __truediv__(self, name: str) -> "Location":
        return self._at(f"{self.uri.rstrip('/')}/{name}")

    def __str__(self) -> str:
        return str(self.local_path or self.uri)

    def _at(self, uri: str) -> "Location":
        other = copy.copy(self)
        other.uri = uri
        return other

    @property
    def name(self) -> str:
        return self.uri.rpartition("/")[2]

    @property
    def parent(self) -> "Location":
        return self._at(self.uri.rpartition("/")[0])

    @property
    def local_path(self) -> Path | None:
        """The path on the local disk, or None for another file system."""
        return local.path_of(self.uri) if self.uri.startswith(local.SCHEME) else None

    @property
    def literal(self) -> str:
        """The URI for `spark.read`, which would take a bracket or a star in it for a glob."""
        return re.sub(r"[][{}*?\\]", r"\\\g<0>", self.uri)

    def exists(self) -> bool:
        return self._files.exists(self.uri)

    def is_file(self) -> bool:
        siblings = self.parent.children()
        return any(entry.name == self.name and not entry.is_folder for entry in siblings)

    def children(self) -> list[FileInfo]:
        """Everything directly inside, by name. Empty if this is not a folder."""
        return sorted(self._files.children(self.uri), key=lambda entry: entry.uri)

    def files(self) -> list[FileInfo]:
        """The data files of this file, folder or glob, at any depth, by name.

        As in Spark, a folder's hidden entries (`_SUCCESS`, `.x.crc`) are not data. A path that
        exists is taken as it stands, even if it looks like a glob.
        """
        if self.exists():
            matches = self._with_spark().glob(self.literal)
        else:
            matches = [m for m in self._with_spark().glob(self.uri) if not _is_hidden(m.name)]
        return sorted(self._walk(matches), key=lambda entry: entry.uri)

    def _walk(self, entries: list[FileInfo]) -> Iterator[FileInfo]:
        for entry in entries:
            if entry.is_folder:
                inside = self._files.children(entry.uri)
                yield from self._walk([each for each in inside if not _is_hidden(each.name)])
            elif entry.version:
                yield entry
            else:
                yield replace(entry, version=self._with_spark().get_checksum(entry.uri))

    def head(self, size: int) -> bytes:
        """Up to `size` first bytes, decompressed by the Hadoop codec for the file's suffix."""
        return self._with_spark().head(self.uri, size)

    def _with_spark(self) -> "HadoopFiles":
        if self._hadoop is None:
            raise RuntimeError("globs and codecs need a Spark session")
        return self._hadoop

    def read_text(self) -> str:
        """The file as UTF-8. Raises FileNotFoundError on every file system."""
        return self._files.read(self.uri).decode()

    def write_text(self, text: str, guard: Guard = _allow) -> None:
        """Create or replace the file in one step: a reader sees the old text or the new.

        `guard` is called just before that step. A writer that stalls after it is stopped by
        `discard_drafts`, or on S3 by any change of the file, and then calls it again to learn why.
        """
        try:
            self._files.write(self.uri, text.encode(), guard)
        except SocialrecError:
            raise
        except Exception:
            guard()
            # A client that loses the response retries a conditional PUT or a rename, and the retry
            # fails because the first attempt succeeded.
            if self.local_path or not (self.exists() and self.read_text() == text):
                raise

    def discard_drafts(self) -> None:
        """Make the unfinished writes of files in this folder fail."""
        for entry in self.children():
            if DRAFT.fullmatch(entry.name):
                self._files.delete(entry.uri)

    def read_json(self) -> Any:
        return json.loads(self.read_text())

    def write_json(self, value: Any, guard: Guard = _allow) -> None:
        self.write_text(json.dumps(value, indent=2, default=str) + "\n", guard)

    def copy_to(self, target: "Location") -> None:
        """Copy this folder to a new path on the same file system."""
        self._files.copy(self.uri, target.uri)

    def replace(self, target: "Location") -> None:
        """Move this folder to `target`. What was there is deleted only once that has worked."""
        old = target.parent / f"_{target.name}-old-{uuid.uuid4().hex[:8]}"
        if target.exists():
            self._files.rename(target.uri, old.uri)
        try:
            self._files.rename(self.uri, target.uri)
        except BaseException:
            if old.exists():
                self._files.rename(old.uri, target.uri)
            raise
        old.delete()

    def flush(self) -> None:
        """Make a local folder outlast a power cut. Spark's writers leave it in the page cache."""
        if self.local_path is not None:
            local.flush(self.local_path)

    def delete(self) -> None:
        """Remove the file, or the folder with all that it holds, if it exists."""
        self._files.delete(self.uri)


def _is_hidden(name: str) -> bool:
    partition = "=" in name
    return name.startswith(".") or (name.startswith("_") and not partition) or "._COPYING_" in name
