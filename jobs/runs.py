"""`socialrec runs` for spark-submit."""

import sys

from socialrec_spark.cli import main

if __name__ == "__main__":
    main(["runs", *sys.argv[1:]])
