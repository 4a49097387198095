"""Systems and versions that cannot work, refused before they fail in a stranger way."""

import sys
import warnings

from socialrec_spark.errors import InputError

_JAVA_VERSIONS = (
    "Spark 4.2 and later need Java 25, 21 or 17, Spark 4.0 and 4.1 need Java 21 or 17, and Spark "
    "3.5 needs Java 17 or 11."
)


def check_system() -> None:
    if sys.platform == "win32":
        raise InputError("socialrec does not run on Windows. Use WSL 2 or a Linux container.")


def check_java(spark_version: str, java_version: str) -> None:
    """Spark 3.5 starts on any Java. Its Arrow fails from 21 on, and our file access needs 11."""
    if spark_version.startswith("3.") and not 11 <= float(java_version) < 21:
        raise InputError(
            f"Spark {spark_version} cannot run this job on Java {java_version}. "
            + describe_java_fix(spark_version)
        )


def choose_java_version(spark_version: str) -> int:
    """Return the latest Java release that a Spark version, such as "4.3.0", supports."""
    release = tuple(map(int, spark_version.split(".")[:2]))
    return 25 if release >= (4, 2) else 21 if release >= (4, 0) else 17


def describe_java_fix(spark_version: str) -> str:
    """Return the sentences that tell a user with an unsupported Java which one to use."""
    return f"{_JAVA_VERSIONS} Point JAVA_HOME at Java {choose_java_version(spark_version)}."


def ignore_pandas_version_warning() -> None:
    """Hide PySpark's warning about pandas 3, whose conversions the tests of the API cover."""
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas", FutureWarning)
