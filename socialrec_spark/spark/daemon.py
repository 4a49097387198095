"""Spark's Python daemon, with our libraries loaded once, before it forks its workers.

Otherwise each of a core's several workers spends a second on imports, and keeps its own copy.
"""

import gc
import os
import sys
from importlib import import_module
from pathlib import Path

_JEMALLOC_OPTIONS = "JE_ARROW_MALLOC_CONF"


def _is_slow_copy(entry: Path) -> bool:
    """Spark's jar, or the zip of a PySpark that is installed too, and so has its bytecode."""
    is_installed = (
        entry.match("pyspark/python/lib/pyspark.zip") and str(entry.parents[3]) in sys.path
    )
    return is_installed or entry.suffix == ".jar"


def main() -> None:
    # A process that forks must have one thread, and importing Arrow starts one for jemalloc.
    # Of repeated options the last applies. OpenBLAS stops its own threads before a fork.
    options = filter(None, [os.environ.get(_JEMALLOC_OPTIONS), "background_thread:false"])
    os.environ[_JEMALLOC_OPTIONS] = ",".join(options)
    sys.path[:] = [entry for entry in sys.path if not _is_slow_copy(Path(entry))]
    for name in ("pandas", "pyspark.worker", "socialrec_spark.recommender"):
        import_module(name)
    from pyspark.daemon import manager
    from scipy.sparse import csr_matrix

    from socialrec_spark.kernels.topk import top_of_rows

    top_of_rows(csr_matrix((1, 1)), 1)  # The first call of any kernel sets Numba up.
    gc.freeze()
    manager()


if __name__ == "__main__":
    main()
