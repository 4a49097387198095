"""Translating the JVM's failure to read a damaged file into an InputError that names the file."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException

from socialrec_spark.errors import InputError
from socialrec_spark.logs.redact import redact

# What Spark reports when an input file is at fault, and not the disk that is being written.
_READ_FAILURES = (
    "FAILED_READ_FILE",
    "error while reading file",
    "CANNOT_READ_FILE_FOOTER",
    "is not a Parquet file",
    "Could not read footer",
    "Malformed ORC",
    "CANNOT_MERGE",
    "PARQUET_TYPE_",
    "Unexpected end of input stream",
    "end-of-stream marker",
    "ZipException",
    "not a gzip file",
    "ChecksumException",
    "JSONDecodeError",
    "Permission denied",
)
_FAILED_FILE = re.compile(r"error while reading file (\S+?)\.?(?:\s|$)")
_NO_ZSTD = "native zStandard library not available"
_CODEC_PACKAGES = (
    "org.apache.hadoop.io.compress.",
    "org.apache.commons.compress.",
    "org.xerial.snappy.",
    "net.jpountz.",
    "com.github.luben.zstd.",
)


def create_damage_error(path: str, reason: str) -> InputError:
    """Create the error for the file or input at `path`, which cannot be decoded."""
    return InputError(f"{path} cannot be read, and may be damaged: {reason}")


@contextmanager
def translate_read_errors(path: str, *, writing: bool = False) -> Iterator[None]:
    """Raise an InputError if Spark fails on a damaged file.

    Args:
        path: The input, which the error names unless Spark names one file.
        writing: Whether the block also writes, so that a denied permission may be the output's.
    """
    try:
        yield
    except (Py4JJavaError, PySparkException) as error:
        message = str(error)
        if _NO_ZSTD in message:
            raise InputError(
                f"{path}: this Hadoop has no library for .zst files. Unpack them, or use gzip."
            ) from error
        markers = _READ_FAILURES[:-1] if writing else _READ_FAILURES
        lines = [line for line in message.splitlines() if any(it in line for it in markers)]
        if not lines:
            raise
        if match := _FAILED_FILE.search(message):
            path = redact(unquote(match[1]).removeprefix("file://"))
        reason = lines[-1].rpartition("Exception: ")[2].strip()[:400]
        raise create_damage_error(path, reason) from error


@contextmanager
def translate_codec_errors(path: str) -> Iterator[None]:
    """Raise an InputError if a decompressor on the driver rejects the file at `path`.

    Codecs throw plain IOExceptions, so the throwing class tells them from a network failure,
    which a retry may cure and which is left unchanged.
    """
    try:
        yield
    except Py4JJavaError as error:
        exception = error.java_exception
        classes = (frame.getClassName() for frame in exception.getStackTrace())
        origin = next((it for it in classes if not it.startswith(("java.", "jdk.", "sun."))), "")
        if not origin.startswith(_CODEC_PACKAGES) or _NO_ZSTD in str(error):
            raise
        raise create_damage_error(path, exception.getMessage() or exception.toString()) from error
