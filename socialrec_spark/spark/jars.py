"""Putting jars into a running session."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from socialrec_spark.errors import NotReadyError


def load_graphframes(spark: SparkSession) -> None:
    """The build that matches Spark, its Scala and the Python package."""
    jvm: Any = spark._jvm
    scala = jvm.scala.util.Properties.versionNumberString().rpartition(".")[0]
    name = f"graphframes-spark{spark.version.partition('.')[0]}_{scala}"
    wanted = f"io.graphframes:{name}:{version('graphframes-py')}"
    load_jar(spark, "org.graphframes.GraphFramePythonAPI", wanted)


def load_jar(spark: SparkSession, java_class: str, coordinates: str) -> None:
    """Resolve a jar through Spark's Ivy, unless the session already has its class."""
    jvm: Any = spark._jvm
    loader = jvm.Thread.currentThread().getContextClassLoader()
    if loader.getResource(f"{java_class.replace('.', '/')}.class") is not None:
        return
    add_package(spark, coordinates)


def add_package(spark: SparkSession, coordinates: str) -> None:
    try:
        with lock_ivy_cache(spark.conf.get("spark.jars.ivy", None)):
            add_jar(spark, f"ivy://{coordinates}?exclude=org.scala-lang:scala-library")
    except (Py4JError, PySparkException) as error:
        raise NotReadyError(
            f"The jar {coordinates} could not be fetched from Maven Central. If trying again does "
            "not help, set spark.jars.repositories to a mirror that has it, or download it with "
            "the jars that it needs and name them in spark.jars (spark-submit --jars)."
        ) from error


@contextmanager
def lock_ivy_cache(ivy_directory: str | None) -> Iterator[None]:
    """Wait until no other socialrec process resolves jars, and exclude the others.

    Ivy writes its cache in place and without a lock, so concurrent jobs read partial files.

    Args:
        ivy_directory: The value of `spark.jars.ivy`, or None for Spark's default.
    """
    path = Path(os.path.expanduser(ivy_directory or "~/.ivy2"), "socialrec.lock")
    with ExitStack() as stack:
        with suppress(OSError):  # Ivy reports a cache that cannot be written.
            path.parent.mkdir(parents=True, exist_ok=True)
            fcntl.flock(stack.enter_context(path.open("a")), fcntl.LOCK_EX)
        yield


def add_jar(spark: SparkSession, uri: str) -> None:
    spark._jsparkSession.sessionState().resourceLoader().addJar(uri)
