"""The Python API as a notebook would use it, on a session that socialrec did not set up."""

import sys

import socialrec_spark
from benchmarks.peers.common import local_spark


def main() -> None:
    *inputs, output = sys.argv[1:]
    spark = local_spark()
    plays, friends = (spark.read.csv(path, sep="\t", header=True) for path in inputs)
    socialrec_spark.recommend(plays, friends).write.parquet(output)


if __name__ == "__main__":
    main()
