"""The local disk, through Python: quicker than Hadoop, and it leaves no checksum files."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from socialrec_spark.storage.files import FileInfo, Guard, draft_name

SCHEME = "file:"


def path_of(uri: str) -> Path:
    """Hadoop does not percent-encode its paths, so neither is this one decoded."""
    return Path(os.path.abspath(uri.removeprefix(f"{SCHEME}//localhost").removeprefix(SCHEME)))


def get_version(stat: os.stat_result) -> str:
    """Return a `FileInfo.version`. Unlike the modification time, no writer can set the ctime.

    The inode number is left out, since FUSE and SMB mounts may change it between two listings.
    """
    return str(stat.st_ctime_ns)


def flush(folder: Path) -> None:
    """Force every file under the folder to the disk."""
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            os.fsync(file.fileno())


class LocalFiles:
    """`Files` for `file:` URIs."""

    def exists(self, uri: str) -> bool:
        return path_of(uri).exists()

    def children(self, uri: str) -> list[FileInfo]:
        found = []
        folder = path_of(uri)
        for path in folder.iterdir() if folder.is_dir() else ():
            with suppress(FileNotFoundError):  # removed since it was listed
                stat = path.stat()
                modified_ms = stat.st_mtime_ns // 1_000_000
                state = stat.st_size, modified_ms, path.is_dir(), get_version(stat)
                found.append(FileInfo(f"{SCHEME}{path}", *state))
        return found

    def read(self, uri: str) -> bytes:
        return path_of(uri).read_bytes()

    def write(self, uri: str, content: bytes, guard: Guard) -> None:
        path = path_of(uri)
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(draft_name(path.name))
        try:
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            guard()
            # A checksum left by a Hadoop tool would make Hadoop readers reject the new content.
            path.with_name(f".{path.name}.crc").unlink(missing_ok=True)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    def copy(self, source: str, target: str) -> None:
        shutil.copytree(path_of(source), path_of(target))

    def rename(self, source: str, target: str) -> None:
        path_of(source).rename(path_of(target))

    def delete(self, uri: str) -> None:
        path = path_of(uri)
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
