import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from socialrec_spark.spark import jars

START_SPARK = """
import sys
from graphframes import GraphFrame
from socialrec_spark.spark.session import start_spark
spark = start_spark("local[1]", {"spark.jars.ivy": sys.argv[1]})
edges = spark.sql("SELECT 1 AS src, 2 AS dst")
print(GraphFrame(spark.range(3), edges).degrees.count())
"""


def test_add_package_waits_for_the_cache_lock(tmp_path, monkeypatch):
    resolved = threading.Event()
    monkeypatch.setattr(jars, "add_jar", lambda *_: resolved.set())
    spark = SimpleNamespace(conf={"spark.jars.ivy": str(tmp_path / "ivy")})
    with ThreadPoolExecutor(1) as pool, jars.lock_ivy_cache(str(tmp_path / "ivy")):
        pool.submit(jars.add_package, spark, "group:name:1")
        assert not resolved.wait(0.3)
    assert resolved.is_set()


def test_add_package_uses_a_read_only_cache_without_the_lock(tmp_path, monkeypatch):
    (tmp_path / "ivy").touch()  # which stops even root
    uris = []
    monkeypatch.setattr(jars, "add_jar", lambda _, uri: uris.append(uri))
    jars.add_package(SimpleNamespace(conf={"spark.jars.ivy": str(tmp_path / "ivy")}), "g:n:1")
    assert len(uris) == 1


@pytest.mark.slow
def test_concurrent_first_runs_share_an_empty_cache(tmp_path):
    command = [sys.executable, "-c", START_SPARK, tmp_path]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(subprocess.check_output, [command] * 2)) == [b"2\n"] * 2
