"""`socialrec publish` for spark-submit."""

import sys

from socialrec_spark.cli import main

if __name__ == "__main__":
    main(["publish", *sys.argv[1:]])
