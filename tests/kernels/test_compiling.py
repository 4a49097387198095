"""Each process runs a copy of the package that has two tiny kernels."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import socialrec_spark

KERNEL = """
from socialrec_spark.kernels.compiling import compiled
{}
@compiled()
def {}():
    return {}
"""
PROBE = "from socialrec_spark.kernels.outer import outer as f; print(f(), len(f.stats.cache_hits))"
DOUBLE_KERNEL = KERNEL.format("", "double", "2 * value").replace("double()", "double(value)")
IMPORT_DOUBLE = "from socialrec_spark.kernels.double import double"
# Each of two processes renames its first file only when the other is about to do the same.
CONCURRENT_WRITERS = f"""
import multiprocessing, os, sys
{IMPORT_DOUBLE}
barriers = [multiprocessing.get_context("fork").Barrier(2, timeout=60)]
def wait_before_rename(event, _):
    if event == "os.rename" and barriers:
        barriers.pop().wait()
sys.addaudithook(wait_before_rename)
if os.fork():
    double(2)
    os.wait()
else:
    double(1.5)
    os._exit(0)
"""


@pytest.fixture
def kernels(tmp_path):
    source, package = Path(socialrec_spark.__file__).parent, tmp_path / "socialrec_spark"
    (package / "kernels").mkdir(parents=True)
    for name in ("digests.py", "kernels/compiling.py"):
        shutil.copy(source / name, package / name)
    (package / "__init__.py").touch()
    imports = "from socialrec_spark.kernels.inner import inner"
    (package / "kernels/outer.py").write_text(KERNEL.format(imports, "outer", "inner()"))
    (package / "kernels/inner.py").write_text(KERNEL.format("", "inner", 1))
    return package / "kernels"


def run_probe(kernels, script=PROBE):
    """Return the numbers that the script prints: by default, a value and the cache hits."""
    directory = kernels.parents[1]
    variables = {"HOME": "/dev/null", "TMPDIR": str(directory)}
    output = subprocess.check_output([sys.executable, "-Bc", script], cwd=directory, env=variables)
    return tuple(map(int, output.split()))


def test_a_change_of_the_callee_alone_is_noticed(kernels):
    assert run_probe(kernels) == (1, 0)
    assert run_probe(kernels) == (1, 1)
    (kernels / "inner.py").write_text(KERNEL.format("", "inner", 2))
    assert run_probe(kernels) == (2, 0)


def test_neither_the_package_nor_the_home_need_be_writable(kernels):
    (kernels / "__pycache__").touch()  # which stops even root
    assert run_probe(kernels) == (1, 0)
    assert run_probe(kernels) == (1, 1)


def test_another_numba_version_has_its_own_directory(kernels):
    run_probe(kernels)
    assert run_probe(kernels, f"import numba; numba.__version__ += '.1'; {PROBE}") == (1, 0)
    assert run_probe(kernels) == (1, 1)


def test_truncated_entries_are_compiled_again(kernels):
    run_probe(kernels)
    for path, size in zip(sorted(kernels.rglob("*.nbc")), (0, 100), strict=True):
        os.truncate(path, size)
    assert run_probe(kernels) == (1, 0)
    assert run_probe(kernels) == (1, 1)


def test_concurrent_writers_of_different_signatures_keep_both_entries(kernels):
    (kernels / "double.py").write_text(DOUBLE_KERNEL)
    run_probe(kernels, CONCURRENT_WRITERS)
    script = f"{IMPORT_DOUBLE}; print(double(2), int(double(1.5)), len(double.stats.cache_hits))"
    assert run_probe(kernels, script) == (4, 3, 2)
