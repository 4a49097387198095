"""Saving rejected rows, and stopping the job when there are too many."""

from urllib.parse import unquote

from pyspark.sql import DataFrame, SparkSession

from socialrec_spark.errors import InputError
from socialrec_spark.inputs import causes
from socialrec_spark.inputs.checks import FATE, ROW
from socialrec_spark.inputs.cleaning import Cleaned
from socialrec_spark.inputs.layout import split_lines
from socialrec_spark.inputs.listens import IS_REJECTED, ROWS
from socialrec_spark.inputs.raw import FILE
from socialrec_spark.inputs.sql import first_of, literal
from socialrec_spark.logs.progress import log
from socialrec_spark.logs.redact import redact
from socialrec_spark.spark.parquet import create_reader
from socialrec_spark.storage import Location

_SHOWN_ROWS = 10
_SEARCHED_BYTES = 2**23  # how far into a file a rejected row's line number is looked for
_USER_INFO = literal(r"(?<=://)[^/]*:[^/]*@")


def judge(spark: SparkSession, cleaned: Cleaned, max_share: float, folder: Location | None) -> None:
    """Save the rejected rows under `folder`, and raise if they are too many to go on."""
    table, health = cleaned.checked.table, cleaned.health
    if not health["rejected"]:
        return
    rejected, saved = _rejected_rows(cleaned), ""
    if folder is not None:
        target = folder / "rejected"
        rejected.write.parquet(target.uri, mode="append")
        rejected = create_reader(spark).parquet(target.literal).where(f"input = '{table.name}'")
        saved = f"\nAll of them are in {target}."
    health["causes"] = dict(sorted(rejected.groupBy("cause").count().collect()))
    summary = f"{health['path']}: {health['rejected']:,} of {health['read']:,} rows were rejected"
    counts = "; ".join(f"{cause}: {count:,}" for cause, count in health["causes"].items())
    # A rule that lost a row would let through what it is there to stop.
    allowed = 0 if table.is_rule else max_share
    if health["rejected"] / health["read"] <= allowed:
        log.warning("%s (%s)", summary, counts)
        return
    limit = "a rule table may have none" if table.is_rule else f"max_rejected_share is {allowed}"
    examples = "\n".join(_examples(spark, rejected))
    raise InputError(redact(f"{summary}, and {limit}.\nCauses: {counts}.\n{examples}{saved}"))


def _rejected_rows(cleaned: Cleaned) -> DataFrame:
    table = cleaned.checked.table
    texts = causes.texts(table.key)
    cause = first_of((f"{FATE} = '{code}'", literal(text)) for code, text in texts.items())
    # The filter follows a step that Spark cannot see through, or it would be pushed down to the
    # scan, with a copy of the parser in every condition.
    rows = cleaned.checked.rows
    if ROWS in rows.columns:
        rows = rows.where(IS_REJECTED).selectExpr("*", f"explode(sequence(1, {ROWS}))")
    rows = rows.selectExpr(
        f"'{table.name}' AS input",
        f"regexp_replace({FILE}, {_USER_INFO}, '') AS {FILE}",
        f"`{ROW}`",
        FATE,
        "monotonically_increasing_id() AS position",
    )
    return rows.where(f"{IS_REJECTED} AND position >= 0").selectExpr(
        "input", FILE, f"{cause} AS cause", f"`{ROW}`"
    )


def _examples(spark: SparkSession, rejected: DataFrame) -> list[str]:
    """The first rejected rows. Spark has no line numbers, so they are looked up by text."""
    rows = rejected.select(FILE, "cause", ROW).take(_SHOWN_ROWS)
    numbers: dict[str, dict[str, int]] = {}
    shown = []
    for file, cause, text in rows:
        if file not in numbers:
            numbers[file] = _line_numbers(spark, unquote(file))
        line = f", line {numbers[file][text]}" if text in numbers[file] else ""
        content = "withheld, as it may name an excluded user" if text is None else repr(text[:200])
        shown.append(f"  {unquote(file).rpartition('/')[2]}{line}: {cause}: {content}")
    return shown


def _line_numbers(spark: SparkSession, uri: str) -> dict[str, int]:
    if ":/" not in uri or not (file := Location(spark, uri)).exists():
        return {}
    lines = split_lines(file.head(_SEARCHED_BYTES).decode(errors="replace"))
    return {line: len(lines) - index for index, line in enumerate(reversed(lines))}
