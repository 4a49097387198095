"""Exports to a real PostgreSQL on loopback."""

import os
import subprocess
import sys
import time

import pytest

from benchmarks.measure import kill_family
from socialrec_spark.errors import ExportError
from socialrec_spark.workflows.nightly.export.jdbc import PASSWORD_VARIABLE
from tests.export.support import PASSWORD, night, polling
from tests.nightly.support import current

pytestmark = pytest.mark.slow
STALL = """
CREATE FUNCTION stall() RETURNS trigger AS 'BEGIN PERFORM pg_sleep(3); RETURN NULL; END'
LANGUAGE plpgsql;
CREATE TRIGGER stall BEFORE INSERT ON app."order" EXECUTE FUNCTION stall()
"""


def target(postgres, table):
    return {"jdbc": {"url": postgres.url, "table": table, "user": "app", "password": PASSWORD}}


def command(*words, password=PASSWORD):
    return subprocess.Popen(
        [sys.executable, "-m", "socialrec_spark", *words],
        env=os.environ | {PASSWORD_VARIABLE: password},
        stderr=subprocess.PIPE,
        text=True,
    )


def test_a_reader_sees_whole_runs_through_a_killed_export_and_a_rollback(spark, postgres, tmp_path):
    export, output = target(postgres, "app.Order"), tmp_path / "out"

    def read():
        rows = postgres.sql("SELECT run_id, count(*) FROM app.served GROUP BY 1")
        return [(run, int(size)) for run, size in rows]

    first = night(spark, tmp_path, 1, export)
    postgres.sql('CREATE VIEW app.served AS SELECT * FROM app."order"')
    with polling(read) as seen:
        second = night(spark, tmp_path, 2, export)
        third = night(spark, tmp_path, 3, export)

        postgres.sql(STALL)
        job = command("rollback", output)
        while not postgres.sql("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"):
            assert job.poll() is None, job.stderr.read()
            time.sleep(0.1)
        kill_family(job.pid)  # the old rows are deleted, and the new ones not yet inserted
        job.communicate()
        postgres.sql('DROP TRIGGER stall ON app."order"')
        assert (read(), current(output)) == (third, second[0][0])

        job = command("export", output, password="hunter2")
        assert "hunter2" not in job.communicate()[1]
        assert (job.returncode, read()) == (5, third)
        for words, wanted in (("export", second), ("rollback", first)):
            job = command(words, output)
            said = job.communicate()[1]
            assert (job.returncode, read()) == (0, wanted), said
    assert seen == [first, second, third, second, first]
    assert postgres.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'app'") == [["order"]]
    files = (file for file in output.rglob("*") if file.is_file())
    assert not any(b"real;one" in file.read_bytes() for file in files)


def test_somebody_elses_table_is_left_alone(spark, postgres, tmp_path):
    postgres.sql("CREATE TABLE revenue AS SELECT 7 AS euros")
    with pytest.raises(ExportError, match="left as it is"):
        night(spark, tmp_path, 1, target(postgres, "revenue"))
    assert postgres.sql("SELECT * FROM revenue") == [["7"]]
    assert current(tmp_path / "out").startswith("2026-03-01")
