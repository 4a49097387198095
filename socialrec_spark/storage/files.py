"""What the job asks of a file system."""

import re
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

# Called when a file's new content is ready and about to show. It raises to stop that.
Guard = Callable[[], None]
DRAFT = re.compile(r"\..+\.[0-9a-f]{32}\.tmp")


def draft_name(name: str) -> str:
    return f".{name}.{uuid.uuid4().hex}.tmp"


@dataclass(frozen=True)
class FileInfo:
    """One entry of a listing."""

    uri: str
    size: int
    modified_ms: int
    is_folder: bool = False
    # Changes on a rewrite that keeps the size and time. Empty if the file system offers nothing.
    version: str = ""

    @property
    def name(self) -> str:
        return self.uri.rpartition("/")[2]


class Files(Protocol):
    """Operations on fully qualified URIs. `Location` documents them."""

    def exists(self, uri: str) -> bool: ...

    def children(self, uri: str) -> list[FileInfo]: ...

    def read(self, uri: str) -> bytes: ...

    def write(self, uri: str, content: bytes, guard: Guard) -> None: ...

    def copy(self, source: str, target: str) -> None: ...

    def rename(self, source: str, target: str) -> None: ...

    def delete(self, uri: str) -> None: ...
