"""A damaged or missing file stops the read, whatever its codec and the session's settings."""

import bz2
import gzip
import zlib

import pytest
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException

from socialrec_spark.config.loading import load_config
from socialrec_spark.errors import InputError
from socialrec_spark.inputs import snapshot, streams
from socialrec_spark.inputs.kinds import inputs_of
from socialrec_spark.inputs.log_store import LogStore
from socialrec_spark.inputs.sources import open_source
from socialrec_spark.inputs.window import Window
from socialrec_spark.spark.parquet import read_table, write_tables
from socialrec_spark.spark.session import sql_settings
from socialrec_spark.storage import Location
from tests.inputs.support import counts, folder_of

LENIENT_SETTINGS = {
    "spark.sql.files.ignoreCorruptFiles": "true",
    "spark.sql.files.ignoreMissingFiles": "true",
}
COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": lambda content: bz2.compress(content, 1),
    "deflate": zlib.compress,
}


def create_csv(row_count):
    return b"user,item\n" + b"".join(b"u%d,i%d\n" % (row, row**2) for row in range(row_count))


def flip_byte(content, index):
    return content[:index] + bytes([content[index] ^ 0xFF]) + content[index + 1 :]


def open_plays(spark, path):
    return open_source(spark, inputs_of(load_config(None, [("plays", path)]))["plays"], Window())


@pytest.fixture
def lenient_session(spark):
    with sql_settings(spark, LENIENT_SETTINGS):
        yield
        assert {key: spark.conf.get(key) for key in LENIENT_SETTINGS} == LENIENT_SETTINGS


@pytest.mark.parametrize("row_count", [50, 20_000])
@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_damaged_compressed_file_is_named(spark, tmp_path, suffix, row_count):
    content = COMPRESSORS[suffix](create_csv(row_count))
    variants = {
        "truncated": content[: len(content) * 3 // 4],
        "no-trailer": content[:-4],
        "corrupt": flip_byte(content, len(content) * 3 // 4),
        "bad-crc": flip_byte(content, len(content) - (6 if suffix == "gz" else 3)),
        "uncompressed": create_csv(row_count),
        "truncated-second-stream": content + content[:5],
    }
    for name, damaged in variants.items():
        directory = folder_of(tmp_path / name, {f"{name}.csv.{suffix}": damaged})
        with pytest.raises(InputError, match=rf"/{name}\.csv\.{suffix} cannot be read"):
            open_plays(spark, directory)


@pytest.mark.slow
@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_concatenated_streams_are_read(read, tmp_path, suffix):
    content = COMPRESSORS[suffix](create_csv(2)) * 2
    plays = read(plays=folder_of(tmp_path, {f"a.csv.{suffix}": content}))
    assert counts(plays) == {("u0", "i0"): 2, ("u1", "i1"): 2}


@pytest.mark.slow
@pytest.mark.parametrize("codec", ["snappy", "lz4", "bzip2"])
def test_truncated_spark_output_is_named(spark, tmp_path, codec):
    for row_count in (50, 60_000):
        directory = tmp_path / str(row_count)
        rows = spark.range(0, row_count, 1, 1).selectExpr("id AS user", "hash(id) AS item")
        rows.write.csv(str(directory), header=True, compression=codec)
        assert open_plays(spark, directory).parts[0].frame.count() == row_count
        file = next(directory.glob("part-*"))
        file.with_name(f".{file.name}.crc").unlink()
        file.write_bytes(file.read_bytes()[:-20])
        with pytest.raises(InputError, match=f"{file.name} cannot be read"):
            open_plays(spark, directory)


@pytest.mark.slow
def test_read_error_does_not_drop_file_from_log_store(spark, tmp_path, lenient_session):
    content = gzip.compress(create_csv(20_000))
    directory = folder_of(tmp_path, {"a.csv.gz": content, "b.csv.gz": content[:-999]})
    config = load_config(None, [("plays", directory)])
    store = LogStore(Location(spark, str(tmp_path / "store")), "1")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streams, "has_long_line", lambda *args: False)  # only the scan fails
        with pytest.raises(InputError, match=r"b\.csv\.gz cannot be read"):
            snapshot(spark, config, Location(spark, str(tmp_path / "snapshot")), store=store)
    assert not (tmp_path / "store" / "index.json").exists()


@pytest.mark.slow
def test_rule_view_with_damaged_file_is_refused(spark, read, tmp_path, lenient_session):
    files = {"a.csv": "i\n", "b.csv.gz": gzip.compress(b"j\n")[:-9]}
    rows = spark.read.csv(str(folder_of(tmp_path, files)), "item string")
    rows.createOrReplaceTempView("damaged_rule")
    with pytest.raises(InputError, match=r"b\.csv\.gz cannot be read"):
        read(("rules.blocked.table", "damaged_rule"), plays="user,item\nu,i\n")
    spark.catalog.dropTempView("damaged_rule")


@pytest.mark.slow
@pytest.mark.parametrize("is_missing", [False, True])
def test_stored_tables_fail_on_unreadable_file(spark, read, tmp_path, lenient_session, is_missing):
    location = Location(spark, str(tmp_path / "tables"))
    schemas = write_tables(location, {"numbers": spark.range(4)})
    plays = read(plays="user,item\nu,i\n").inputs.plays
    frames = [read_table(spark, location, schemas, "numbers"), plays]
    for file in tmp_path.rglob("*.parquet"):
        file.unlink() if is_missing else file.write_bytes(b"x" * file.stat().st_size)
    for frame in frames:
        with pytest.raises((Py4JJavaError, PySparkException), match=r"\.parquet"):
            frame.collect()
