"""Exporting to a database: Spark fills a staging table, and one transaction copies its rows.

The table itself stays, and with it the grants, columns, indexes and views that others have added.
"""

import os
import secrets
from contextlib import closing, suppress

from py4j.protocol import Py4JError, Py4JJavaError
from pyspark.sql import DataFrame, SparkSession

from socialrec_spark.errors import ExportError
from socialrec_spark.logs.progress import log
from socialrec_spark.logs.redact import MASK
from socialrec_spark.settings.export import JdbcSettings
from socialrec_spark.spark.jars import load_jar
from socialrec_spark.workflows.nightly.export.database import Database
from socialrec_spark.workflows.nightly.export.ledger import COLUMNS, RUN, Ledger
from socialrec_spark.workflows.nightly.export.postgres import Postgres
from socialrec_spark.workflows.nightly.lock import Confirm

PASSWORD_VARIABLE = "SOCIALREC_JDBC_PASSWORD"
_POSTGRES_PREFIX = "jdbc:postgresql:"
_POSTGRES_DRIVER = "org.postgresql.Driver", "org.postgresql:postgresql:42.7.15"
_BATCH_ROWS = 10_000


def export_to_database(
    rows: DataFrame, run_id: str, settings: JdbcSettings, ledger: Ledger, confirm: Confirm
) -> None:
    """Replace the rows of `settings.table` in one transaction, or create it with its rows."""
    options, table = _build_options(rows.sparkSession, settings), settings.table
    database_class = Postgres if settings.url.startswith(_POSTGRES_PREFIX) else Database
    with closing(database_class(rows.sparkSession, settings.url, options)) as database:
        if database.has_table(table):
            _require_ownership(database, ledger)
        abandoned_table = ledger.staging_table
        confirm()
        if abandoned_table:
            _drop_staging_table(database, abandoned_table)
        staging_table = ".".join(
            [*table.split(".")[:-1], f"socialrec_draft_{secrets.token_hex(6)}"]
        )
        quoted_staging_table = database.quote_table(staging_table)
        confirm()
        ledger.record_export(run_id, quoted_staging_table)
        try:
            write_options = options | {
                "url": settings.url,
                "dbtable": quoted_staging_table,
                "numPartitions": str(settings.connections),
                "batchsize": str(_BATCH_ROWS),
                "createTableColumnTypes": f"{RUN} VARCHAR(64)",
            }
            rows.limit(0).write.options(**write_options).save(format="jdbc")
            database.configure_staging_table(staging_table)
            rows.write.options(**write_options).save(format="jdbc", mode="append")
            # A task that is retried after it has committed writes its rows twice.
            if (row_count := database.count_rows(staging_table)) != (expected := rows.count()):
                raise ExportError(f"The staging table has {row_count:,} rows, not {expected:,}.")
            confirm()
            database.prepare_table(table, staging_table)
            _replace_rows(database, ledger, staging_table, row_count, confirm)
        finally:
            _drop_staging_table(database, quoted_staging_table)
        try:
            database.upgrade_table(table)
        except Py4JJavaError as error:  # the rows are committed, so the export has not failed
            message = error.java_exception.getMessage()
            log.warning("The next export retries adding a key to %s: %s", table, message)


def _replace_rows(
    database: Database, ledger: Ledger, staging_table: str, row_count: int, confirm: Confirm
) -> None:
    table = ledger.table
    with database.open_transaction():
        database.lock_table(table)
        # A later export either has taken over the output by now, or commits after this one.
        confirm()
        if not database.has_table(table):
            database.rename_table(staging_table, table)
            return
        _require_ownership(database, ledger)
        target, source = database.quote_table(table), database.quote_table(staging_table)
        columns = ", ".join(map(database.quote_column, COLUMNS))
        database.execute(
            f"DELETE FROM {target}",
            f"INSERT INTO {target} ({columns}) SELECT {columns} FROM {source}",
        )
        # These two checks protect the databases in which `lock_table` takes no lock.
        if (actual := database.count_rows(table)) > row_count:
            raise ExportError(f"A concurrent write left {actual:,} rows, not {row_count:,}.")
        confirm()


def _require_ownership(database: Database, ledger: Ledger) -> None:
    sql = f"SELECT DISTINCT {database.quote_column(RUN)} FROM {database.quote_table(ledger.table)}"
    ledger.require_ownership(database.list_columns(ledger.table), database.query_values(sql))


def _drop_staging_table(database: Database, quoted_name: str) -> None:
    with suppress(Py4JError):  # it was renamed or already dropped, or the connection is lost
        database.execute(f"DROP TABLE {quoted_name}")


def _build_options(spark: SparkSession, settings: JdbcSettings) -> dict[str, str]:
    if MASK in settings.url:
        raise ExportError("The database's URL holds credentials. Give them again with --config.")
    options = {"user": settings.user, "driver": settings.driver}
    options["password"] = settings.password or os.environ.get(PASSWORD_VARIABLE)
    if settings.url.startswith(_POSTGRES_PREFIX) and not settings.driver:
        load_jar(spark, *_POSTGRES_DRIVER)
        options |= {"driver": _POSTGRES_DRIVER[0], "reWriteBatchedInserts": "true"}
    return {key: value for key, value in options.items() if value}
