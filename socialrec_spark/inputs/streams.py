"""Reading the start, the middle or the end of a file on any Hadoop file system."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from pyspark.sql import SparkSession

from socialrec_spark.inputs.read_errors import create_damage_error, translate_codec_errors
from socialrec_spark.storage import FileInfo, Location

_STRICT_BZIP2 = "org.apache.commons.compress.compressors.bzip2.BZip2CompressorInputStream"
_BLOCK_STREAM = "org.apache.hadoop.io.compress.BlockDecompressorStream"


def _open(spark: SparkSession, file: FileInfo) -> tuple[Any, Any]:
    """The file's stream, and the codec for its suffix, if any."""
    jvm: Any = spark._jvm
    conf = spark._jsparkSession.sessionState().newHadoopConf()
    path = getattr(jvm, "org.apache.hadoop.fs.Path")(file.uri)
    codecs = getattr(jvm, "org.apache.hadoop.io.compress.CompressionCodecFactory")(conf)
    return path.getFileSystem(conf).open(path), codecs.getCodec(path)


@contextmanager
def _open_content(spark: SparkSession, file: FileInfo) -> Iterator[tuple[Any, bool]]:
    """Yield the decompressed stream, and whether the file is compressed."""
    jvm: Any = spark._jvm
    raw, codec = _open(spark, file)
    with closing(raw), translate_codec_errors(str(Location(spark, file.uri))):
        if codec is None:
            stream = raw
        elif codec.getDefaultExtension() == ".bz2":
            # Hadoop's decoder scans for block markers, so it silently skips a damaged block.
            stream = getattr(jvm, _STRICT_BZIP2)(jvm.java.io.BufferedInputStream(raw), True)
        else:
            stream = codec.createInputStream(raw)
        with closing(stream):
            yield stream, codec is not None


def _require_complete_block(spark: SparkSession, file: FileInfo, stream: Any) -> None:
    """Check a stream at its end: Hadoop's Snappy and LZ4 decoders report truncation as EOF."""
    stream_class = stream.getClass()
    if stream_class.getName() != _BLOCK_STREAM:
        return
    sizes = []
    for name in ("originalBlockSize", "noUncompressedBytes"):
        field = stream_class.getDeclaredField(name)
        field.setAccessible(True)
        sizes.append(field.getInt(stream))
    if sizes[0] != sizes[1]:
        reason = f"its last block declares {sizes[0]} bytes and holds {sizes[1]}"
        raise create_damage_error(str(Location(spark, file.uri)), reason)


def read_head(spark: SparkSession, file: FileInfo, size: int) -> bytes:
    """Read up to `size` first bytes, decompressed by the codec for the file's suffix.

    Raises:
        InputError: The compressed data is damaged. A file under `size` bytes is fully verified.
    """
    with _open_content(spark, file) as (stream, _):
        head = bytes(stream.readNBytes(size))
        if len(head) < size:
            _require_complete_block(spark, file, stream)
        return head


def read_tail(spark: SparkSession, file: FileInfo, size: int) -> bytes:
    """Read up to `size` last bytes, as they are stored."""
    with closing(_open(spark, file)[0]) as stream:
        stream.seek(max(file.size - size, 0))
        return bytes(stream.readAllBytes())


def has_long_line(spark: SparkSession, file: FileInfo, limit: int) -> bool:
    """Probe for a long line, and verify a compressed file to its end.

    Spark's line reader either holds a whole line in memory or skips it silently. So this looks
    for the next line end once in every `limit` bytes, and keeps none of the data.

    Returns:
        False if no line has over `limit` bytes, and True if one has well over twice as many.

    Raises:
        InputError: The compressed data is damaged.
    """
    jvm: Any = spark._jvm
    reader = getattr(jvm, "org.apache.hadoop.util.LineReader")
    unused_line = getattr(jvm, "org.apache.hadoop.io.Text")()
    with _open_content(spark, file) as (stream, is_compressed):
        while length := reader(stream).readLine(unused_line, 0, limit + 1):
            if length > limit:
                return True
            if is_compressed:
                stream.skip(limit)
            else:
                stream.seek(min(stream.getPos() + limit, file.size))
        _require_complete_block(spark, file, stream)
    return False
