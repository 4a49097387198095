"""What the peers share: their arguments, and a local Spark session."""

import argparse
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

CORES = len(os.sched_getaffinity(0))


def arguments(**settings: float) -> argparse.Namespace:
    """PLAYS OUTPUT, and a flag for each of the peer's settings."""
    parser = argparse.ArgumentParser()
    parser.add_argument("plays", type=Path)
    parser.add_argument("output", type=Path)
    for name, default in {"top_n": 10, **settings}.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=type(default), default=default)
    return parser.parse_args()


def local_spark() -> "SparkSession":
    """Every core and half of the memory, with the shuffle sized to the machine."""
    from pyspark.sql import SparkSession

    # Spark runs a task on each core, so its guide asks for single-threaded BLAS.
    os.environ.update(
        OPENBLAS_NUM_THREADS="1", SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable
    )
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return (
        SparkSession.builder.master(f"local[{CORES}]")
        .config("spark.driver.memory", f"{memory // 2 // 2**20}m")
        .config("spark.sql.shuffle.partitions", 2 * CORES)
        .config("spark.ui.enabled", False)
        .config("spark.ui.showConsoleProgress", False)
        .getOrCreate()
    )


def read_plays(spark: "SparkSession", path: Path) -> "DataFrame":
    """user_id, item_id, and the log of the play count as `weight`."""
    plays = spark.read.csv(str(path), "user_id int, item_id int, plays float", "\t", header=True)
    return plays.selectExpr("user_id", "item_id", "log1p(plays) AS weight").cache()
