"""Exporting to a table of the Spark catalog.

Delta and Iceberg replace a table's rows in one commit. A plain table would be empty while it is
overwritten, so its rows go to a new folder, and the table is then pointed there.
"""

import secrets
from collections.abc import Iterator

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from socialrec_spark.errors import ExportError
from socialrec_spark.inputs.sql import identifier
from socialrec_spark.settings.export import ExportSettings
from socialrec_spark.workflows.nightly.export.formats import PARQUET, select_format
from socialrec_spark.workflows.nightly.export.ledger import RUN, Ledger
from socialrec_spark.workflows.nightly.lock import Confirm
from socialrec_spark.workflows.nightly.output import Output


def export_to_catalog(
    rows: DataFrame,
    run_id: str,
    settings: ExportSettings,
    output: Output,
    confirm: Confirm,
) -> None:
    """Replace the rows of `settings.table` atomically, or raise ExportError."""
    spark, ledger = rows.sparkSession, Ledger(output, "catalog", str(settings.table))
    table = ".".join(map(identifier, ledger.table.split(".")))
    if exists := spark.catalog.tableExists(table):
        spark.catalog.refreshTable(table)
    table_format = select_format(spark, settings, table if exists else None)
    if exists:
        ledger.require_ownership(spark.table(table).columns, _read_run_ids(spark, table))
        aligned_rows = _align_columns(rows, spark.table(table), ledger.table)
    confirm()
    ledger.record_export(run_id)

    if table_format != PARQUET:
        if exists:
            aligned_rows.writeTo(table).overwrite(F.lit(True))
        else:
            rows.writeTo(table).using(table_format).create()
        return

    directory = ledger.folder / f"{run_id}.{secrets.token_hex(2)}"
    rows.write.parquet(directory.uri)
    directory.flush()
    previous = {uri.rsplit("/", 2)[-2] for uri in spark.table(table).inputFiles()} if exists else ()
    # Listed before `confirm`, so that a stalled export cannot delete a later export's directory.
    entries = list(ledger.folder.children())
    confirm()
    location = _quote_string(directory.uri)
    if exists:
        spark.sql(f"ALTER TABLE {table} SET LOCATION {location}")
    else:
        schema = ", ".join(f"`{name}` {data_type}" for name, data_type in rows.dtypes)
        spark.sql(f"CREATE TABLE {table} ({schema}) USING parquet LOCATION {location}")
    # A Spark session reads the directory that it first resolved until it refreshes the table.
    for entry in entries:
        is_kept = entry.name in previous or entry.name.partition(".")[0] in output.runs
        if entry.is_folder and not is_kept:
            (ledger.folder / entry.name).delete()


def _align_columns(rows: DataFrame, target: DataFrame, table: str) -> DataFrame:
    """Order the columns as in `target`, with nulls in the columns that only `target` has."""
    data_types, columns = dict(rows.dtypes), []
    for field in target.schema:
        actual, expected = field.dataType.simpleString(), data_types.get(field.name.lower())
        if expected not in (None, actual):
            raise ExportError(
                f"The column {field.name} of {table} has type {actual}, and this run has type "
                f"{expected}. Drop the table."
            )
        column = F.col(field.name.lower()) if expected else F.lit(None).cast(field.dataType)
        columns.append(column.alias(field.name))
    return rows.select(columns)


def _quote_string(text: str) -> str:
    """For a clause that takes no expression."""
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def _read_run_ids(spark: SparkSession, table: str) -> Iterator[str]:
    yield from (run_id for (run_id,) in spark.table(table).select(RUN).distinct().collect())
