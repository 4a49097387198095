"""Exports to a database other than PostgreSQL: the Derby that Spark includes."""

import pytest

from socialrec_spark.settings.export import JdbcSettings
from socialrec_spark.workflows.nightly.export.jdbc import export_to_database
from socialrec_spark.workflows.nightly.export.ledger import Ledger
from tests.export.support import create_rows
from tests.nightly.support import opened


@pytest.mark.slow
def test_export_creates_and_replaces_a_table_with_portable_sql(spark, tmp_path):
    spark._jvm.System.setProperty("derby.stream.error.file", str(tmp_path / "derby.log"))
    settings = JdbcSettings(url="jdbc:derby:memory:export;create=true", table="lists")
    ledger = Ledger(opened(tmp_path), "jdbc", "lists")
    for run_id in ("first", "second"):
        export_to_database(create_rows(spark, run_id), run_id, settings, ledger, lambda: None)
        counts = spark.read.jdbc(settings.url, "lists").groupBy("run_id").count().collect()
        assert counts == [(run_id, 40)]
