"""Any file system that the Spark session can reach, through Hadoop's API."""

import re
from abc import ABC, abstractmethod
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any

from py4j.protocol import Py4JJavaError

from socialrec_spark.storage import local
from socialrec_spark.storage.files import FileInfo, Guard

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_NO_CHECKSUM = re.compile("UnsupportedOperation|FileNotFound|AccessControl|AccessDenied")


class HadoopFiles(ABC):
    """`Files` for the file system that holds `uri`."""

    def __init__(self, spark: "SparkSession", uri: str) -> None:
        self._jvm: Any = spark._jvm
        self._gateway: Any = spark.sparkContext._gateway
        self._conf = spark._jsparkSession.sessionState().newHadoopConf()
        self._path = getattr(self._jvm, "org.apache.hadoop.fs.Path")
        self._fs = self._path(uri).getFileSystem(self._conf)

    def qualify(self, uri: str) -> str:
        return str(self._fs.makeQualified(self._path(uri)).toString())

    def exists(self, uri: str) -> bool:
        return bool(self._fs.exists(self._path(uri)))

    def children(self, uri: str) -> list[FileInfo]:
        if not self._fs.exists(self._path(uri)):
            return []
        entries = map(_info, self._fs.listStatus(self._path(uri)))
        return [entry for entry in entries if entry.uri != uri]  # a file lists itself

    def glob(self, pattern: str) -> list[FileInfo]:
        try:
            return [_info(status) for status in self._fs.globStatus(self._path(pattern)) or ()]
        except Py4JJavaError as error:
            if "Illegal file pattern" in str(error):
                return []
            raise

    def get_checksum(self, uri: str) -> str:
        """Fetch the checksum that the store keeps for a file, or "" if it provides none."""
        try:
            checksum = self._fs.getFileChecksum(self._path(uri))
        except Py4JJavaError as error:
            if _NO_CHECKSUM.search(error.java_exception.getClass().getName()):
                return ""
            raise
        return "" if checksum is None else bytes(checksum.getBytes() or b"").hex()

    def read(self, uri: str) -> bytes:
        try:
            with closing(self._fs.open(self._path(uri))) as stream:
                return bytes(stream.readAllBytes())
        except Py4JJavaError as error:
            if error.java_exception.getClass().getName() == "java.io.FileNotFoundException":
                raise FileNotFoundError(uri) from error
            raise

    def head(self, uri: str, size: int) -> bytes:
        path = self._path(uri)
        codecs = self._jvm.org.apache.hadoop.io.compress.CompressionCodecFactory(self._conf)
        codec = codecs.getCodec(path)
        with closing(self._fs.open(path)) as raw:
            if codec is None:
                return bytes(raw.readNBytes(size))
            with closing(codec.createInputStream(raw)) as stream:
                return bytes(stream.readNBytes(size))

    @abstractmethod
    def write(self, uri: str, content: bytes, guard: Guard) -> None:
        """Each kind of store replaces a file in its own way: see `stores`."""

    def copy(self, source: str, target: str) -> None:
        self._jvm.org.apache.hadoop.fs.FileUtil.copy(
            self._fs, self._path(source), self._fs, self._path(target), False, self._conf
        )

    def rename(self, source: str, target: str) -> None:
        if not self._fs.rename(self._path(source), self._path(target)):
            raise OSError(f"{source} could not be renamed to {target}")

    def delete(self, uri: str) -> None:
        self._fs.delete(self._path(uri), True)


def _info(status: Any) -> FileInfo:
    uri = status.getPath().toString()
    state = status.getLen(), status.getModificationTime(), status.isDirectory()
    return FileInfo(uri, *state, _get_version(uri, status))


def _get_version(uri: str, status: Any) -> str:
    """Return the ETag (S3, Azure) or the inode id (HDFS), which come with the listing."""
    if uri.startswith(local.SCHEME):
        with suppress(FileNotFoundError):  # removed since it was listed
            return local.get_version(local.path_of(uri).stat())
        return ""
    methods = dir(status)
    if "getEtag" in methods:
        return str(status.getEtag() or "")
    return str(status.getFileId() or "") if "getFileId" in methods else ""
