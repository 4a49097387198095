import pytest

from socialrec_spark.config.loading import load_config
from socialrec_spark.errors import ExportError, InputError
from socialrec_spark.logs.redact import redact
from socialrec_spark.workflows.nightly.export.remembered import Destination, recall, remember
from tests.export.support import check_catalog_table, night
from tests.nightly.support import opened


@pytest.mark.slow
def test_a_reader_sees_whole_runs_and_other_tables_are_left_alone(spark, tmp_path, monkeypatch):
    tmp_path /= "it's a 100% odd name"
    check_catalog_table(spark, tmp_path, monkeypatch, {"table": "default.select"})
    assert str(spark.table("`select`").first().run_date) == "2026-03-02"

    spark.table("`select`").write.saveAsTable("backup")
    with pytest.raises(ExportError, match="left as it is"):
        night(spark, tmp_path, 4, {"table": "backup"})
    spark.sql("DROP TABLE `select`")
    spark.range(3).write.saveAsTable("`select`")
    with pytest.raises(ExportError, match="left as it is"):
        night(spark, tmp_path, 5, {"table": "default.select"})
    assert (spark.table("backup").count(), spark.table("`select`").count()) == (80, 3)


@pytest.mark.parametrize("name", ["a; DROP TABLE b", 'a"b', "a`b", "a..b", "a.b.c.d", "x" * 64])
@pytest.mark.parametrize("key", ["export.table", "export.jdbc.table"])
def test_a_table_name_is_only_a_name(key, name):
    with pytest.raises(InputError, match="up to 63"):
        load_config(None, [("export.jdbc", {"url": "jdbc:x", "table": "t"}), (key, name)])


@pytest.mark.parametrize(
    ("url", "kept"),
    [
        ("postgresql://h/d?password=hunter2&ssl=true", "postgresql://h/d?ssl=true"),
        ("sqlserver://h;password={a;hunter2};user=u", "sqlserver://h;user=u"),
        ("postgresql://h:1/d?password=p@ss;hunter2&user=u", "postgresql://h:1/d?user=u"),
        ("sqlserver://h:1433;user=me@host;password=a&hunter2", "sqlserver://h:1433;user=me@host"),
        ("mysql://u:hunter2@h/d", "mysql://***@h/d"),
        ("oracle:thin:u/hunter2@h:1521:d", "oracle:thin:***@h:1521:d"),
    ],
)
def test_no_credential_is_stored(tmp_path, url, kept):
    jdbc = {"url": f"jdbc:{url}", "table": "t", "password": "hunter2"}
    spark = {"jars": "driver.jar", "sql.catalog.lake.token": "hunter2", "executorEnv.X": "hunter2"}
    config = load_config(None, [("export.jdbc", jdbc), ("spark", spark)])
    remember(opened(tmp_path), Destination(config.export, config.spark))
    found = recall(opened(tmp_path), Destination())
    assert (found.export.jdbc.url, found.export.jdbc.password) == (f"jdbc:{kept}", None)
    assert found.spark == {"spark.jars": "driver.jar"}
    assert "hunter2" not in str(redact(config.model_dump(mode="json")))
