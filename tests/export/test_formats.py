"""Which catalog tables an export replaces, and which it refuses."""

import pytest

from socialrec_spark.errors import ExportError
from socialrec_spark.settings.export import ExportSettings
from socialrec_spark.spark.jars import load_jar
from socialrec_spark.workflows.nightly.export.catalog import export_to_catalog
from socialrec_spark.workflows.nightly.export.jdbc import _POSTGRES_DRIVER
from socialrec_spark.workflows.nightly.export.ledger import Ledger
from tests.export.support import PASSWORD, create_rows
from tests.nightly.support import opened

pytestmark = pytest.mark.slow
JDBC_CATALOG = "org.apache.spark.sql.execution.datasources.v2.jdbc.JDBCTableCatalog"


def export_rows(spark, directory, **settings):
    rows = create_rows(spark, "new")
    export_to_catalog(rows, "new", ExportSettings(**settings), opened(directory), lambda: None)


def count_by_run(spark, table):
    return dict(spark.table(table).groupBy("run_id").count().collect())


def test_jdbc_catalog_is_refused_before_any_write(spark, postgres, tmp_path):
    session = spark.newSession()
    load_jar(session, *_POSTGRES_DRIVER)
    session.conf.set("spark.sql.catalog.db", JDBC_CATALOG)
    options = {"url": postgres.url, "user": "app", "password": PASSWORD}
    for key, value in (options | {"driver": _POSTGRES_DRIVER[0]}).items():
        session.conf.set(f"spark.sql.catalog.db.{key}", value)
    for table_format in (None, "delta"):
        with pytest.raises(ExportError, match=r"use \[export.jdbc]"):
            export_rows(session, tmp_path, table="db.app.lists", format=table_format)
    session.catalog.setCurrentCatalog("db")
    with pytest.raises(ExportError, match=r"use \[export.jdbc]"):
        export_rows(session, tmp_path, table="app.lists")
    assert postgres.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'app'") == []

    create_rows(session, "old").writeTo("db.app.lists").create()
    Ledger(opened(tmp_path), "catalog", "db.app.lists").record_export("old")
    with pytest.raises(ExportError, match=r"use \[export.jdbc]"):
        export_rows(session, tmp_path, table="db.app.lists")
    assert postgres.sql("SELECT run_id, count(*) FROM app.lists GROUP BY 1") == [["old", "40"]]


@pytest.mark.parametrize(
    ("table", "options"), [("as_orc", {"format": "orc"}), ("by_arm", {"partitionBy": "arm"})]
)
def test_table_that_cannot_be_relocated_is_refused(spark, tmp_path, table, options):
    create_rows(spark, "old").write.saveAsTable(table, **options)
    Ledger(opened(tmp_path), "catalog", table).record_export("old")
    with pytest.raises(ExportError, match="not known to replace rows atomically"):
        export_rows(spark, tmp_path, table=table)
    assert count_by_run(spark, table) == {"old": 40}


def test_parquet_table_may_have_extra_and_reordered_columns(spark, tmp_path):
    rows = create_rows(spark, "old")
    rows.selectExpr("'x' AS note", *reversed(rows.columns)).write.saveAsTable("reordered")
    Ledger(opened(tmp_path), "catalog", "reordered").record_export("old")
    output = opened(tmp_path)
    output.runs = {"new": None}
    settings = ExportSettings(table="reordered")
    export_to_catalog(create_rows(spark, "new"), "new", settings, output, lambda: None)
    actual = spark.table("reordered").groupBy("note", "item_id", "run_id").count().collect()
    assert actual == [(None, "item", "new", 40)]
