"""`python -m socialrec_spark` is the `socialrec` command."""

from socialrec_spark.cli import main

if __name__ == "__main__":
    main()
