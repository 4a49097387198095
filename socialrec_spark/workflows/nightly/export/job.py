"""Exporting a published run. Callers hold the output's lock."""

import os
import shlex
from functools import partial

from py4j.protocol import Py4JError, Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from socialrec_spark.columns import ARM, ITEM, REASON_ITEM, REASON_KIND
from socialrec_spark.errors import ExportError, InputError
from socialrec_spark.logs.progress import stage
from socialrec_spark.logs.redact import MASK, redact
from socialrec_spark.settings.export import ExportSettings
from socialrec_spark.spark.parquet import read_table
from socialrec_spark.workflows.nightly.export.catalog import export_to_catalog
from socialrec_spark.workflows.nightly.export.jdbc import PASSWORD_VARIABLE, export_to_database
from socialrec_spark.workflows.nightly.export.ledger import COLUMNS, RUN, RUN_DATE, Ledger
from socialrec_spark.workflows.nightly.lock import Confirm
from socialrec_spark.workflows.nightly.output import RECOMMENDATIONS, Output, Run


def export_run(
    spark: SparkSession, output: Output, run: Run, settings: ExportSettings, confirm: Confirm
) -> None:
    """One target that fails does not keep the lists from the other."""
    if not settings.is_on:
        return
    rows, output, targets = _rows(spark, run), Output(output.root), []
    if settings.table:
        action = partial(export_to_catalog, rows, run.id, settings, output)
        targets.append((settings.table, action))
    if jdbc := settings.jdbc:
        ledger = Ledger(output, "jdbc", jdbc.table)
        targets.append((jdbc.table, partial(export_to_database, rows, run.id, jdbc, ledger)))
    failures = []
    for table, action in targets:
        try:
            with stage(f"export to {table}"):
                action(confirm)
        except (ExportError, InputError, OSError, Py4JError, PySparkException) as error:
            failures.append(f"The export to {table} failed: {_cause(error, settings)}")
    if failures:
        command = shlex.join(["socialrec", "export", str(output.root)])
        status = f"Run {run.id} is published, and a failed table keeps what it had."
        raise ExportError(
            redact("\n".join([*failures, status, f"To try again: {command}"]))
        ) from None


def _rows(spark: SparkSession, run: Run) -> DataFrame:
    lists = read_table(spark, run.folder, run.manifest["tables"], RECOMMENDATIONS)
    optional = {ARM: "string", REASON_KIND: "string", REASON_ITEM: dict(lists.dtypes)[ITEM]}
    added = {k: F.lit(None).cast(kind) for k, kind in optional.items() if k not in lists.columns}
    return lists.withColumns(added | {RUN: F.lit(run.id), RUN_DATE: F.lit(run.date)}).select(
        *COLUMNS
    )


def _cause(error: Exception, settings: ExportSettings) -> str:
    text = str(error.java_exception.toString() if isinstance(error, Py4JJavaError) else error)
    text = text.partition("\n\tat ")[0]
    if settings.jdbc:
        text = text.replace(settings.jdbc.url, redact(settings.jdbc.url))
    for password in (settings.jdbc and settings.jdbc.password, os.environ.get(PASSWORD_VARIABLE)):
        text = text.replace(password, MASK) if password else text
    text = redact(text)[:600]
    if "No suitable driver" in text:
        return f"{text}. Name the driver's jar in spark.jars, and its class in export.jdbc.driver."
    if "password" in text.lower():
        return f"{text} Give the password in {PASSWORD_VARIABLE}, or with --config."
    return text
