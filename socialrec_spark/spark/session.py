"""Starting Spark: a quiet local session sized to the machine, or the one spark-submit set up."""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pyspark
from pyspark.sql import DataFrame, SparkSession

from socialrec_spark import platforms
from socialrec_spark.errors import InputError, NotReadyError, SocialrecError
from socialrec_spark.spark import jvm_output, machine, submitted
from socialrec_spark.spark.catalogs import metastore_defaults
from socialrec_spark.spark.jars import load_graphframes, lock_ivy_cache
from socialrec_spark.spark.parquet import READ_SETTINGS

_MODEST_COMPILER = [
    "-XX:MaxInlineLevel=4",
    "-XX:FreqInlineSize=120",
    "-XX:InlineSmallCode=1000",
    "-XX:LoopUnrollLimit=0",
    "-XX:TypeProfileLevel=0",
]
_DAEMON = "spark.python.daemon.module"
# Right for this job on any cluster. spark-submit's own settings and `[spark]` win over them.
_JOB_DEFAULTS = {
    "spark.app.name": "socialrec",
    "spark.sql.session.timeZone": "UTC",
    "spark.ui.showConsoleProgress": "false",
    "spark.shuffle.file.buffer": "256k",
    "spark.buffer.size": str(2**20),
    # Workers keep freed arrays for the next task, since fresh pages cost more than the arithmetic.
    "spark.executorEnv.MALLOC_MMAP_THRESHOLD_": str(2**25),
    "spark.executorEnv.MALLOC_TRIM_THRESHOLD_": str(2**28),
    # Shuffle files that nothing needs are deleted only once the driver has collected its garbage.
    "spark.cleaner.periodicGC.interval": "1min",
    # The driver collects a row for each item, which `limits.catalogue` bounds.
    "spark.driver.maxResultSize": "0",
    # Blocks are dense numbers that hardly compress.
    "spark.rdd.compress": "false",
    "spark.sql.inMemoryColumnarStorage.compressed": "false",
    # As in Spark 4. Spark 3.5 would fail the job over one date that Spark 2 read differently.
    **{
        f"spark.sql.{policy}": "CORRECTED"
        for policy in (
            "legacy.timeParserPolicy",
            "parquet.datetimeRebaseModeInRead",
            "parquet.datetimeRebaseModeInWrite",
            "parquet.int96RebaseModeInRead",
            "parquet.int96RebaseModeInWrite",
        )
    },
}


def start_spark(
    master: str | None = None,
    settings: Mapping[str, object] | None = None,
    brief: bool = True,
    tables: Iterable[str] = (),
) -> SparkSession:
    """Start Spark for a job that fits models, or stop with the fix named.

    A `brief` job is too short to repay Java's optimising compiler, or more tasks than cores.
    `tables` are those of the catalog that the job uses.
    """
    chosen = {**(settings or {}), **({"spark.master": master} if master else {})}
    spark = plain_spark(chosen, brief, tables)
    return equipped(spark)


def equipped(spark: SparkSession) -> SparkSession:
    """The session, checked and with GraphFrames, whoever started it."""
    jvm: Any = spark._jvm
    platforms.check_system()
    platforms.check_java(spark.version, jvm.System.getProperty("java.specification.version"))
    load_graphframes(spark)
    return spark


def plain_spark(
    settings: Mapping[str, object], brief: bool = True, tables: Iterable[str] = ()
) -> SparkSession:
    """The same without GraphFrames, which takes a download."""
    platforms.check_system()
    chosen = {key: str(value) for key, value in settings.items()} | READ_SETTINGS
    if "PYSPARK_GATEWAY_PORT" in os.environ:
        return _join_submitted(chosen, brief, tables)
    return _launch(metastore_defaults(tables, chosen) | chosen, brief)


@contextmanager
def sql_settings(spark: SparkSession, settings: Mapping[str, str | int]) -> Iterator[None]:
    """Plan with these settings, and then give the session its own back."""
    before = {key: spark.conf.get(key, None) for key in settings}
    try:
        for key, value in settings.items():
            spark.conf.set(key, value)
        yield
    finally:
        for key, old in before.items():
            spark.conf.unset(key) if old is None else spark.conf.set(key, old)


@contextmanager
def preloading_workers(spark: SparkSession) -> Iterator[None]:
    """On a local session that somebody else started, run Python tasks as `start_spark` would."""
    context: Any = spark.sparkContext._jsc
    conf = context.sc().conf()
    if not _is_local(spark) or conf.contains(_DAEMON):
        yield
        return
    conf.set(_DAEMON, _local_defaults(brief=True)[_DAEMON])
    try:
        yield
    finally:
        conf.remove(_DAEMON)


def keep_cached(table: DataFrame, cleanup: ExitStack) -> DataFrame:
    """Cache the table until `cleanup` closes, unless its owner already has."""
    if not table.is_cached:
        cleanup.callback(table.persist().unpersist)
    return table


def _is_local(spark: SparkSession) -> bool:
    return str(spark.sparkContext.master).startswith("local")


def missing_sql_defaults(spark: SparkSession) -> dict[str, str]:
    """What `start_spark` would have set and can still be, less what the session's owner chose."""
    wanted = _JOB_DEFAULTS | (_local_defaults(brief=True) if _is_local(spark) else {})
    wanted.pop("spark.sql.session.timeZone")
    return {
        key: value
        for key, value in wanted.items()
        if key.startswith("spark.sql.") and spark.conf.get(key, None) is None
    }


def _join_submitted(chosen: dict[str, str], brief: bool, tables: Iterable[str]) -> SparkSession:
    conf = submitted.submitted_conf()
    defaults = _JOB_DEFAULTS | metastore_defaults(tables, dict(conf.getAll()) | chosen)
    if chosen.get("spark.master", conf.get("spark.master", "local")).startswith("local"):
        defaults |= _local_defaults(brief)
    for key, value in defaults.items():
        conf.setIfMissing(key, value)
    conf.setIfMissing("spark.log.level", "ERROR")
    return submitted.join(conf, chosen)


def _launch(chosen: dict[str, str], brief: bool) -> SparkSession:
    home = os.environ.get("JAVA_HOME")
    if not shutil.which(str(Path(home, "bin", "java")) if home else "java"):
        java_version = platforms.choose_java_version(pyspark.__version__)
        raise InputError(
            f"Java was not found. Install Java {java_version} (on Debian: apt-get install "
            f"openjdk-{java_version}-jre-headless), and put it on PATH or point JAVA_HOME at it."
        )
    defaults = _JOB_DEFAULTS | {"spark.master": f"local[{machine.cores()}]"}
    if chosen.get("spark.master", "local").startswith("local"):
        os.environ["PYSPARK_PYTHON"] = sys.executable
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        defaults |= _local_defaults(brief) | _local_jvm(brief)
    try:
        with ExitStack() as stack:
            if "spark.jars.packages" in chosen:
                stack.enter_context(lock_ivy_cache(chosen.get("spark.jars.ivy")))
            stack.enter_context(jvm_output.captured())
            spark = SparkSession.builder.config(map={**defaults, **chosen}).getOrCreate()
    except Exception as error:
        raise _failure_to_start(f"{str(error)[:500]}\n{jvm_output.last_words()}") from error
    spark.sparkContext.setLogLevel("ERROR")
    return spark


def _failure_to_start(said: str) -> SocialrecError:
    if re.search("UnsupportedClassVersion|getSubject is", said):
        return InputError(platforms.describe_java_fix(pyspark.__version__))
    is_download = re.search("unresolved dependency|download failed", said)
    return (NotReadyError if is_download else SocialrecError)(f"Spark did not start: {said}")


def _local_defaults(brief: bool) -> dict[str, str]:
    return {
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": str(machine.cores() * (1 if brief else 8)),
        "spark.sql.adaptive.enabled": "false",
        _DAEMON: "socialrec_spark.spark.daemon",
        # Otherwise DataFrames and RDDs each get a daemon and workers of their own.
        "spark.sql.execution.pyspark.udf.simplifiedTraceback.enabled": "false",
    }


def _local_jvm(brief: bool) -> dict[str, str]:
    options = ["-XX:+UseParallelGC", "-XX:InitialRAMPercentage=8"]
    # On few cores the optimising compiler competes with the tasks, so it is off or kept modest.
    options += ["-XX:TieredStopAtLevel=1"] if brief else _MODEST_COMPILER
    # Turning that compiler off also shrinks this cache, which Spark's generated code then fills.
    options.append("-XX:ReservedCodeCacheSize=256m")
    # Spark walks a task's lineage by recursion, and each iteration of a model lengthens it.
    options.append("-Xss64m")
    if sys.platform == "linux":
        options.append("-XX:+UseTransparentHugePages")
    return {
        # The rest is for the Python workers, where the arithmetic happens.
        "spark.driver.memory": f"{max(machine.memory_bytes() // 6 // 2**20, 1024)}m",
        "spark.driver.defaultJavaOptions": " ".join(options),
    }
