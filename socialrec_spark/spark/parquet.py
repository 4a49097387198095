"""Folders of tables. Their schemas are kept beside them, which saves a Spark job at every read."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from pyspark.sql import DataFrame, DataFrameReader, SparkSession

from socialrec_spark.storage import Location

T = TypeVar("T")

# A cluster may default to skipping unreadable files, which would silently drop their rows.
_STRICT_OPTIONS = {"ignoreCorruptFiles": "false", "ignoreMissingFiles": "false"}
# Session settings, for plans that take no reader options: views, tables, a caller's DataFrames.
READ_SETTINGS = {
    **{f"spark.sql.files.{name}": value for name, value in _STRICT_OPTIONS.items()},
    # pandas writes times in nanoseconds, which Spark refuses unless it may read them as numbers.
    "spark.sql.legacy.parquet.nanosAsLong": "true",
}


def create_reader(spark: SparkSession) -> DataFrameReader:
    """Create a reader whose scans fail on a corrupt or missing file, whatever the session says."""
    return spark.read.options(**_STRICT_OPTIONS)


def together(actions: Iterable[Callable[[], T]]) -> list[T]:
    """Run Spark actions side by side, so that one plans while another computes."""
    with ThreadPoolExecutor(max_workers=8) as pool:
        return list(pool.map(lambda action: action(), actions))


def write_tables(folder: Location, tables: Mapping[str, DataFrame]) -> dict[str, str]:
    """Write each table to a new subfolder, and return the schemas as DDL."""
    together(partial(table.write.parquet, (folder / name).uri) for name, table in tables.items())
    return {
        name: ", ".join(f"`{field.name}` {field.dataType.simpleString()}" for field in table.schema)
        for name, table in tables.items()
    }


def read_table(
    spark: SparkSession, folder: Location, schemas: Mapping[str, str], name: str
) -> DataFrame:
    """One of the tables that `write_tables` wrote."""
    return create_reader(spark).schema(schemas[name]).parquet((folder / name).literal)
