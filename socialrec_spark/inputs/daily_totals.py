"""Checked listens as totals for each user, item and day, in shards that can be replaced singly.

Copies of a listen have the same time, so they meet in the shard of its day, whatever their files.
Any other row cannot be a copy, and goes to a shard of its file's own, whose number is negative.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from socialrec_spark.columns import COUNT, ITEM, TIMESTAMP, USER
from socialrec_spark.data.timeline import day_of
from socialrec_spark.inputs import causes
from socialrec_spark.inputs.checks import DETAIL, FATE, IS_MOMENT, ROW, Checked
from socialrec_spark.inputs.listens import IS_HEARD, IS_REJECTED, REPEATS, ROWS, without_repeats
from socialrec_spark.inputs.raw import FILE
from socialrec_spark.inputs.read_errors import translate_read_errors
from socialrec_spark.inputs.sources import task_count
from socialrec_spark.inputs.sql import first_of
from socialrec_spark.inputs.totals import exact_sum
from socialrec_spark.inputs.window import Window
from socialrec_spark.spark.parquet import create_reader
from socialrec_spark.storage import Location

SHARD = "shard"
_SCHEMA = (
    f"{FATE} string, {USER} string, {ITEM} string, `{TIMESTAMP}` timestamp, `{COUNT}` double, "
    f"{ROWS} long, {REPEATS} long, {FILE} string, `{ROW}` string, lowest int, highest int"
)
_ROW_BYTES = 25  # of text, which is how the size of an input is given


def write_totals(
    checked: Checked,
    files: Mapping[str, int],
    new: Collection[int],
    shards: Collection[int],
    folder: Location,
) -> dict[int, dict[str, Any]]:
    """Sum the `new` files whole, and of the other `files`, which map URIs to numbers, `shards`.

    Returns the `rows` of each shard that was written, and the `files` that they may have come from.
    """
    spark, everything = checked.rows.sparkSession, checked.opened.files
    size = (checked.opened.size or 0) * sum(f.size for f in everything if f.uri in files)
    tasks = task_count(spark, size // max(sum(file.size for file in everything), 1))
    rows = _numbered(checked, files).selectExpr(
        *(FATE, IS_MOMENT, DETAIL, f"`{COUNT}`", f"`{TIMESTAMP}`"),
        *(f"IF({IS_HEARD}, {name}, NULL) AS {name}" for name in (USER, ITEM)),
        *(f"IF({IS_REJECTED}, `{name}`, NULL) AS `{name}`" for name in (FILE, ROW)),
        f"int(IF({IS_HEARD} AND {IS_MOMENT}, {day_of(TIMESTAMP)}, -1 - number)) AS {SHARD}",
        # A shard is spread over few tasks, so that it has few files.
        f"pmod(xxhash64({USER}), {math.ceil(tasks / len(files))}) AS bucket",
        *(f"number AS {name}" for name in ("lowest", "highest")),
    )
    keys = [SHARD, "bucket", FILE, ROW]
    listens = without_repeats(
        rows.repartition(tasks, SHARD, "bucket"),
        checked.has(TIMESTAMP),
        keys,
        lowest="min",
        highest="max",
    )
    # Windows follow the session's days, and models those of UTC.
    days = F.expr(f"date(`{TIMESTAMP}`) AS day"), F.expr(f"{day_of(TIMESTAMP)} AS utc_day")
    sums = {
        TIMESTAMP: f"max(`{TIMESTAMP}`)",
        COUNT: exact_sum(f"`{COUNT}`"),
        **{name: f"sum({name})" for name in (ROWS, REPEATS)},
        "lowest": "min(lowest)",
        "highest": "max(highest)",
    }
    totals = listens.groupBy(*keys, FATE, USER, ITEM, *days).agg(
        *(F.expr(value).alias(name) for name, value in sums.items())
    )
    # New files have the highest numbers. A filter on the rows would be run on copies of the parser.
    is_wanted = (F.col("highest") >= min(new, default=2**31 - 1)) | F.col(SHARD).isin(list(shards))
    with translate_read_errors(checked.opened.place, writing=True):
        columns = totals.where(is_wanted).select(SHARD, FATE, USER, ITEM, FILE, ROW, *sums)
        columns.write.parquet(folder.uri, partitionBy=SHARD)
    reader = create_reader(spark).schema(f"{_SCHEMA}, {SHARD} int")
    written = reader.parquet(folder.literal).groupBy(SHARD)
    return {
        shard: {"rows": size, "files": [it for it in files.values() if low <= it <= high]}
        for shard, size, low, high in written.agg(
            F.count("*"), F.min("lowest"), F.max("highest")
        ).collect()
    }


def _numbered(checked: Checked, files: Mapping[str, int]) -> DataFrame:
    """The rows of these files, each with its file's number. Spark does not open the others."""
    spark = checked.rows.sparkSession
    others = [file.uri for file in checked.opened.files if file.uri not in files]
    unwanted = [name for uri in others for name in _spellings(spark, uri)]
    numbers = [(name, number) for uri, number in files.items() for name in _spellings(spark, uri)]
    known = spark.createDataFrame(numbers, f"{FILE} string, known int")
    rows = checked.rows.where(~F.col(FILE).isin(unwanted)).join(F.broadcast(known), FILE, "left")
    fault = f"raise_error(concat('Spark has read a file that was not listed: ', {FILE}))"
    return rows.withColumn("number", F.expr(f"nvl(known, {fault})"))


def _spellings(spark: SparkSession, uri: str) -> set[str]:
    """Spark's readers differ in how they name a file."""
    jvm: Any = spark._jvm
    names = {uri, jvm.org.apache.hadoop.fs.Path(uri).toUri().toString()}
    return names | {name.replace("file:/", "file:///", 1) for name in names}


def read_totals(checked: Checked, shards: Sequence[Location], rows: int, window: Window) -> Checked:
    """`checked`, with the totals of these shards, so many `rows` in all, in place of its rows."""
    reader = create_reader(checked.rows.sparkSession).schema(_SCHEMA)
    totals = reader.parquet(*(it.literal for it in shards))
    time = f"`{TIMESTAMP}`"
    by_window = [
        (window.ends_before(time), f"'{causes.OUTSIDE}'"),
        (window.starts_after(time), f"'{causes.EARLIER}'"),
    ]
    totals = totals.withColumn(FATE, F.expr(first_of(by_window, FATE))).withColumns(
        {name: F.expr(f"IF({IS_HEARD}, `{name}`, NULL)") for name in (COUNT, TIMESTAMP)}
    )
    return replace(checked, rows=totals, opened=replace(checked.opened, size=rows * _ROW_BYTES))
