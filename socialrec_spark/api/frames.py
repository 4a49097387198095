"""The caller's tables on their way to Spark, and results on their way back."""

import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession

from socialrec_spark import platforms
from socialrec_spark.errors import InputError
from socialrec_spark.spark.blocks.frames import collect_table
from socialrec_spark.spark.parquet import READ_SETTINGS
from socialrec_spark.spark.session import missing_sql_defaults, preloading_workers, sql_settings

Table: TypeAlias = DataFrame | pd.DataFrame
# Ids, or tuples of ids, may also come as a plain collection.
Ids: TypeAlias = Table | Collection[Any]

_ARROW = {
    "spark.sql.execution.arrow.pyspark.enabled": "true",
    # A larger pandas table would be copied into every query plan.
    "spark.sql.execution.arrow.localRelationThreshold": "64k",
}


@contextmanager
def tuned(spark: SparkSession) -> Iterator[None]:
    """The job's settings, for the length of one call."""
    with (
        sql_settings(spark, _ARROW | missing_sql_defaults(spark) | READ_SETTINGS),
        preloading_workers(spark),
        warnings.catch_warnings(),
    ):
        platforms.ignore_pandas_version_warning()
        yield


def is_spark(table: object) -> bool:
    """Whether it is a DataFrame of a classic session."""
    return "_jdf" in getattr(table, "__dict__", ())


def to_spark(spark: SparkSession, name: str, table: Any) -> DataFrame:
    """`name` is the argument's, for messages."""
    if is_spark(table):
        return table
    if not isinstance(table, pd.DataFrame):
        raise InputError(
            f"`{name}` must be a pandas DataFrame or one of a classic SparkSession, not a "
            f"{type(table).__module__}.{type(table).__name__}. Spark Connect is not supported."
        )
    table = table.rename(columns=str)
    if table.empty:
        return spark.range(0).selectExpr(*["string(NULL)"] * table.shape[1]).toDF(*table.columns)
    # One column may hold 7 and "7". Such values are read as they would be from a file.
    columns = [name for name, it in table.items() if _is_mixed(it) or _has_string_dtype(it)]
    try:
        # With Python storage, because Spark 3.5 misreads the large strings of Arrow storage.
        return spark.createDataFrame(table.astype(dict.fromkeys(columns, "string[python]")))
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise InputError(f"`{name}` cannot be converted for Spark: {error}") from error


def ids_to_spark(spark: SparkSession, name: str, ids: Any, *columns: str) -> DataFrame:
    """As `to_spark`, but a collection is taken as rows of these columns."""
    if isinstance(ids, Collection) and not isinstance(ids, pd.DataFrame | str | bytes):
        try:
            ids = pd.DataFrame(list(ids), columns=list(columns))
        except ValueError as error:
            raise InputError(f"Each entry of `{name}` must hold {', '.join(columns)}.") from error
    return to_spark(spark, name, ids)


def answer(frame: DataFrame, as_pandas: bool) -> Table:
    """The rows, computed now.

    Executors hold a Spark result for as long as anything uses it, where `DataFrame.cache` would
    hold it until the session ends. Unlike a checkpoint, it can be computed again if one is lost.
    """
    if as_pandas:
        # Not `toPandas`, which uses what pandas 3 has deprecated.
        keys = [name for name in (frame.columns[0], "rank") if name in frame.columns]
        return collect_table(frame).to_pandas().sort_values(keys, ignore_index=True, kind="stable")
    spark = frame.sparkSession
    level = spark.sparkContext._getJavaStorageLevel(StorageLevel.MEMORY_AND_DISK_DESER)
    rows = frame._jdf.javaRDD().persist(level)
    rows.count()
    return DataFrame(spark._jsparkSession.createDataFrame(rows, frame._jdf.schema()), spark)


def _has_string_dtype(values: pd.Series) -> bool:
    return values.dtype != object and pd.api.types.is_string_dtype(values.dtype)


def _is_mixed(values: pd.Series) -> bool:
    kind = pd.api.types.infer_dtype(values)
    return kind.startswith("mixed") and not values.map(pd.api.types.is_list_like).any()
