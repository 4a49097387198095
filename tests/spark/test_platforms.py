import os
import sys

import psutil
import pytest

from socialrec_spark import platforms
from socialrec_spark.errors import InputError
from socialrec_spark.spark import machine

GIB = 2**30
CGROUPS = {
    "version 2": {
        "proc/self/cgroup": "0::/pods/ours\n",
        "sys/fs/cgroup/pods/memory.max": GIB,
        "sys/fs/cgroup/pods/ours/memory.max": "max",
        "sys/fs/cgroup/pods/cpu.max": "max 100000",
        "sys/fs/cgroup/pods/ours/cpu.max": "50000 100000",
    },
    "version 1, where a container sees its own group as the root": {
        "proc/self/cgroup": "4:memory:/docker/ours\n1:cpu,cpuacct:/docker/ours\n",
        "sys/fs/cgroup/memory/memory.limit_in_bytes": GIB,
        "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": 100000,
        "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": 100000,
    },
}


@pytest.mark.parametrize("layout", CGROUPS)
def test_a_container_s_limits_are_the_machine_s_size(tmp_path, monkeypatch, layout):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert machine.cores(tmp_path) > 1
    assert machine.memory_bytes(tmp_path) > GIB
    for name, content in CGROUPS[layout].items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(str(content))
    assert (machine.cores(tmp_path), machine.memory_bytes(tmp_path)) == (1, GIB)


@pytest.mark.parametrize("java", ["1.8", "21", "25"])
def test_spark_3_is_refused_on_a_java_where_it_would_crash(java):
    platforms.check_java("3.5.1", "17")
    platforms.check_java("4.0.0", "21")
    with pytest.raises(InputError, match="JAVA_HOME at Java 17"):
        platforms.check_java("3.5.1", java)


@pytest.mark.parametrize(
    ("spark_version", "java_version"),
    [("3.5.10", 17), ("4.0.1", 21), ("4.1.0.dev1", 21), ("4.2.0", 25), ("4.10.0", 25)],
)
def test_describe_java_fix_names_the_latest_supported_release(spark_version, java_version):
    assert platforms.describe_java_fix(spark_version).endswith(f"at Java {java_version}.")


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_worker_daemon_has_one_thread(spark):
    task = spark.sparkContext.parallelize([0], 1)
    [daemon] = task.map(lambda _: os.getppid()).collect()
    assert "socialrec_spark.spark.daemon" in psutil.Process(daemon).cmdline()
    assert psutil.Process(daemon).num_threads() == 1
