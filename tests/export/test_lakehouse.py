"""Delta and Iceberg, which have builds for Spark 3.5 and need a session of their own."""

import pyspark
import pytest

from socialrec_spark.spark.session import start_spark
from tests.export.support import check_catalog_table, night

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(pyspark.__version__ >= "4", reason="scripts/test-oldest runs these"),
]
JARS = "io.delta:delta-spark_2.12:3.3.2,org.apache.iceberg:iceberg-spark-runtime-3.5_2.12:1.12.0"


@pytest.fixture(scope="module")
def lakehouse(tmp_path_factory):
    settings = {
        "spark.jars.packages": JARS,
        "spark.sql.warehouse.dir": tmp_path_factory.mktemp("delta"),
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.databricks.delta.snapshotPartitions": 1,
        "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.lake.type": "hadoop",
        "spark.sql.catalog.lake.warehouse": tmp_path_factory.mktemp("iceberg"),
    }
    session = start_spark("local[2]", settings)
    yield session
    session.stop()


@pytest.mark.parametrize(
    "export", [{"table": "lists", "format": "delta"}, {"table": "lake.app.lists"}]
)
def test_a_reader_sees_whole_runs(lakehouse, tmp_path, monkeypatch, export):
    check_catalog_table(lakehouse, tmp_path, monkeypatch, export)
    described = lakehouse.sql(f"DESC EXTENDED {export['table']}").where("col_name = 'Provider'")
    assert described.first().data_type == export.get("format", "iceberg")

    table = export["table"]
    lakehouse.sql(f"ALTER TABLE {table} ADD COLUMN note STRING FIRST")
    expected = night(lakehouse, tmp_path, 4, export)
    counts = lakehouse.table(table).where("note IS NULL").groupBy("run_id").count()
    assert [tuple(row) for row in counts.collect()] == expected
