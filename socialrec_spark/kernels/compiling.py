"""Compiling kernels with Numba, and keeping the machine code for the next process.

Numba's own cache fails where neither the package nor the home can be written, keeps a kernel whose
callee has changed in another file, and has an index that concurrent writers corrupt. This one is
named after the source of all kernels and the compiler's version, and has no index.
"""

import os
import pickle
import shutil
import tempfile
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self, TypeVar

import llvmlite
import numba
import numpy as np
from numba.core import caching, serialize

from socialrec_spark.digests import digest

Function = TypeVar("Function", bound=Callable[..., Any])
_KERNELS = Path(__file__).parent


def compiled(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit` with these options, and a cache."""

    def decorate(function: Function) -> Function:
        kernel: Any = numba.njit(**options)(function)
        kernel._cache = _Cache(function)
        return kernel

    return decorate


@cache
def cache_folder() -> Path:
    """The package's own, or if that is read-only, a copy of it in a place that is not."""
    sources = [file.read_bytes() for file in sorted(_KERNELS.glob("*.py"))]
    versions = [library.__version__ for library in (llvmlite, numba, np)]
    name = f"kernels-{digest(sources, versions)}"
    shipped = _KERNELS / "__pycache__" / name
    places: tuple[str | Path | None, ...] = (
        os.environ.get("NUMBA_CACHE_DIR"),
        shipped.parent,
        Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "socialrec"),
    )
    for place in filter(None, places):
        with suppress(OSError):
            return _prepared(Path(place, name), shipped)
    return _prepared(_private_scratch() / name, shipped)


def _prepared(folder: Path, shipped: Path) -> Path:
    """Raises OSError if the folder cannot be written. It appears whole, since workers race."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch, folder.name)
            draft.mkdir()
            for file in shipped.glob("*.nbc"):
                shutil.copyfile(file, draft / file.name)
            with suppress(OSError):
                draft.rename(folder)
    tempfile.TemporaryFile(dir=folder).close()
    return folder


def _private_scratch() -> Path:
    """The cache holds code, so it must not be a folder that another user has put in the way."""
    folder = Path(tempfile.gettempdir(), f"socialrec-{os.getuid()}")
    with suppress(FileExistsError):
        folder.mkdir(mode=0o700)
    found = folder.lstat()
    is_private = found.st_uid == os.getuid() and not found.st_mode & 0o077
    return folder if is_private else Path(tempfile.mkdtemp(prefix="socialrec-"))


@dataclass(frozen=True)
class _Locator:
    """What Numba asks of a cache's place. Its base classes change their names between versions."""

    _py_file: str
    line: int

    @classmethod
    def from_function(cls, function: Any, file: str) -> Self:
        return cls(file, function.__code__.co_firstlineno)

    def ensure_cache_path(self) -> None:
        cache_folder().mkdir(parents=True, exist_ok=True)

    def get_disambiguator(self) -> str:
        return str(self.line)

    def get_cache_path(self) -> str:
        return str(cache_folder())

    def get_source_stamp(self) -> str:
        return cache_folder().name


class _Contents(caching.CompileResultCacheImpl):
    _locator_classes: Any = (_Locator,)


@dataclass(frozen=True)
class _EntryFiles:
    """One file for each signature of a kernel, replaced atomically, so writers need no lock."""

    filename_base: str

    def load(self, key: Any) -> Any:
        """Return the entry's data, or None if it is absent or truncated."""
        try:
            stored_key, data = pickle.loads(self._get_path(key).read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            return None
        return data if stored_key == key else None

    def save(self, key: Any, data: Any) -> None:
        """Store the entry. If the disk is full, the next process compiles the kernel again."""
        temp_path = cache_folder() / f"{uuid.uuid4().hex}.tmp"
        with suppress(OSError):
            try:
                temp_path.write_bytes(serialize.dumps((key, data)))
                temp_path.replace(self._get_path(key))
            finally:
                temp_path.unlink(missing_ok=True)

    def _get_path(self, key: Any) -> Path:
        return cache_folder() / f"{self.filename_base}.{digest(key)}.nbc"


class _Cache(caching.FunctionCache):
    _impl_class = _Contents

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file: Any = _EntryFiles(self._impl.filename_base)
