"""The Kubernetes recipe's driver, with a pod's restrictions but without Kubernetes."""

import json
import os
import re
import shutil
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from benchmarks.cluster.daemons import Daemons
from benchmarks.measure import ROOT
from tests.cluster.support import (
    assert_same_lists,
    graphframes_jars,
    recipe,
    require,
    run,
    write_config,
)

pytestmark = pytest.mark.slow
LIMIT = 4 * 2**30
NOBODY = "65534"
PROBE = """
from scipy.sparse import csr_matrix
from socialrec_spark.kernels import topk
from socialrec_spark.spark import machine
topk.top_of_rows(csr_matrix((1, 1)), 1)
print(machine.memory_bytes(), len(topk.sort_table.stats.cache_hits))
"""


@pytest.fixture
def limited():
    """The start of a command that runs under the memory limit, in a cgroup inside our own."""
    groups = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().split())
    kind, limit = ("memory", "memory.limit_in_bytes") if "memory" in groups else ("", "memory.max")
    own = Path("/sys/fs/cgroup", kind, groups[kind].lstrip("/"))
    require(os.access(own, os.W_OK), "a cgroup that it may divide")
    group = own / f"pod-{uuid.uuid4().hex}"
    group.mkdir()
    try:
        require((group / limit).exists(), "the memory controller")
        (group / limit).write_text(str(LIMIT))
        yield ["sh", "-c", 'echo $$ >"$0" && exec "$@"', group / "cgroup.procs"]
    finally:
        wait = 'for _ in $(seq 100); do rmdir "$0" && exit; sleep 0.1; done 2>/dev/null'
        subprocess.run(["sh", "-c", wait, group])


def build_image(spark, folder, archive):
    """What the Dockerfile leaves in /opt, and the variables of its processes."""
    daemons = Daemons(folder)
    for jar in graphframes_jars(spark):
        shutil.copy(jar, daemons.spark_home / "jars")
    shutil.copytree(ROOT / "jobs", folder / "socialrec/jobs")
    (folder / "environment").mkdir()
    subprocess.run(["tar", "-xf", archive, "-C", folder / "environment"], check=True)
    return daemons.environment | {
        "HOME": "/nonexistent",
        "PATH": f"/opt/spark/bin:/opt/environment/bin:{os.environ['PATH']}",
        "SPARK_HOME": "/opt/spark",
        "SPARK_LOCAL_DIRS": "/tmp",
    }


def mount_interpreter(image):
    """Return bubblewrap's arguments that keep this Python visible if the image covers it."""
    prefix = Path(sys.base_prefix).resolve()
    if not prefix.is_relative_to("/opt"):
        return []
    (image / prefix.relative_to("/opt")).mkdir(parents=True)
    return ["--ro-bind", prefix, prefix]


def test_an_unprivileged_user_with_read_only_files_and_no_home(
    spark, night, archive, limited, tmp_path
):
    require(shutil.which("bwrap"), "bubblewrap")
    image, data = tmp_path / "image", tmp_path / "data"
    shell = build_image(spark, image, archive) | {"DAY": night.day, "IMAGE": "socialrec"}
    shell |= {"STATUS": "/mnt/status.json"}
    shutil.copytree(night.inputs["plays"].parent, data)
    paths = {name: f"/mnt/{file.name}" for name, file in night.inputs.items()}
    write_config(image / "socialrec/nightly.toml", **paths, output="/mnt/out")
    pod = [
        *(*limited, "bwrap", "--die-with-parent", "--unshare-user", "--unshare-pid"),
        *("--unshare-net", "--unshare-uts", "--uid", NOBODY, "--gid", NOBODY, "--cap-drop", "ALL"),
        *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--hostname", "localhost"),
        *("--tmpfs", "/tmp", "--tmpfs", ROOT, "--ro-bind", image, "/opt", "--bind", data, "/mnt"),
        *mount_interpreter(image),
        *("--chdir", "/opt", "bash", "-euc"),
    ]
    local = re.sub(r"--master .* cluster", "--master 'local[2]'", recipe("Kubernetes"))

    run([*pod, local], tmp_path, shell)

    assert json.loads((data / "status.json").read_text())["exit_code"] == 0
    assert_same_lists(spark, data / "out", night.lists)
    memory, loaded = run([*pod, f"python -c '{PROBE}'"], tmp_path, shell).split()
    assert int(memory) == LIMIT
    assert int(loaded), "the packed environment brings its kernels compiled"
