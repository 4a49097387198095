"""A PostgreSQL server on loopback."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from benchmarks.cluster.daemons import HOST, free_port
from tests.export.support import PASSWORD


@pytest.fixture(scope="module")
def postgres():
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    if not programs:
        assert not os.environ.get("CI"), "CI must have PostgreSQL"
        pytest.skip("install Debian's postgresql")
    owner, port = "nobody" if os.geteuid() == 0 else None, free_port()

    def run(program, *arguments, **options):
        command = [programs / program, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, cwd=home, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def sql(text):
        login = f"host={HOST} port={port} user=app dbname=postgres"
        lines = run("psql", login, "-Atc", text, env={"PGPASSWORD": PASSWORD}).splitlines()
        return [line.split("|") for line in lines]

    with tempfile.TemporaryDirectory() as home:  # pytest's own folders are closed to `nobody`
        if owner:
            shutil.chown(home, owner)
        Path(home, "password").write_text(PASSWORD)
        run("initdb", "data", "-Uapp", "--auth=scram-sha-256", "--pwfile=password", user=owner)
        where = f"-h {HOST} -p {port} -k {home} -c wal_level=logical -c fsync=off"
        run("pg_ctl", "start", "-Ddata", "-llog", "-o", where, user=owner)
        try:
            sql("CREATE SCHEMA app")
            yield SimpleNamespace(sql=sql, url=f"jdbc:postgresql://{HOST}:{port}/postgres")
        finally:
            run("pg_ctl", "stop", "-Ddata", "-mimmediate", user=owner)
