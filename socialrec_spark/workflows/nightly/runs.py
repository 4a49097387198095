"""Looking at an output's runs, and changing which is published.

A local output needs no Spark, unless a run is exported or held to rules that came after it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from socialrec_spark.errors import InputError
from socialrec_spark.settings.nightly import NightlySettings
from socialrec_spark.storage import Location
from socialrec_spark.storage.full_disk import explaining_full_disk
from socialrec_spark.storage.location import is_remote
from socialrec_spark.workflows.nightly import gate, lock, rule_store
from socialrec_spark.workflows.nightly.export.remembered import Destination, recall
from socialrec_spark.workflows.nightly.output import REFUSED, Output, Run
from socialrec_spark.workflows.nightly.publishing import switch_to

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def list_runs(output: str, spark: "SparkSession | None" = None) -> list[dict[str, Any]]:
    """Each run's manifest, newest first, with its `state` now.

    That is one of: current, replaced, rolled back, refused, backfill, unpublished.
    """
    folder = _open(output, spark)
    runs = reversed(folder.runs.values())
    return [run.manifest | {"state": folder.state_of(run)} for run in runs]


def rollback(
    output: str,
    to: str | None = None,
    spark: "SparkSession | None" = None,
    given: Destination | None = None,
    lease_seconds: int | None = None,
) -> str:
    """Publish the run that came before the current one, or the run `to`. Returns its id."""
    with _writing(output, spark, given, lease_seconds) as writer:
        folder = writer.folder
        earlier = [run for run in folder.published if run.id != folder.current_id]
        if to is None and not earlier:
            raise InputError(f"{folder.root} has no earlier published run to go back to.")
        target = earlier[-1] if to is None else folder.run(to)
        if folder.state_of(target) == REFUSED:
            raise InputError(f"The gate refused run {to}. Only `socialrec publish` overrides that.")
        return writer.publish(target)


def publish_run(
    output: str,
    run_id: str,
    spark: "SparkSession | None" = None,
    given: Destination | None = None,
    lease_seconds: int | None = None,
) -> str:
    """Publish a run although the gate refused it. Returns its id."""
    with _writing(output, spark, given, lease_seconds) as writer:
        run = writer.folder.run(run_id)
        if not gate.can_be_forced(run.manifest):
            raise InputError(
                f"Run {run.id} has scores that are not finite. It cannot be published."
            )
        if writer.folder.has_newer_than(run.date):
            raise InputError(
                f"Run {run.id} is for an older date than the published run. To go back in time, "
                "use `socialrec rollback`."
            )
        return writer.publish(run)


def export_current(
    output: str,
    spark: "SparkSession | None" = None,
    given: Destination | None = None,
    lease_seconds: int | None = None,
) -> str:
    """Export the published run again. Returns its id."""
    with _writing(output, spark, given, lease_seconds) as writer:
        if not writer.destination.export.is_on:
            raise InputError(
                f"The last run of {writer.folder.root} exported nothing. Say where to with "
                "--config, in a file that has an [export] table."
            )
        return writer.export(writer.folder.run(None))


@dataclass(frozen=True)
class _Writer:
    folder: Output
    confirm: lock.Confirm
    destination: Destination
    spark: "SparkSession | None"

    def publish(self, run: Run) -> str:
        latest = rule_store.latest_digests(self.folder)
        if not latest.items() <= run.manifest.get("rules", {}).items():
            from socialrec_spark.workflows.nightly.revision import within_latest_rules

            run = within_latest_rules(self.spark or _start(self.destination), self.folder, run)
        switch_to(Output(self.folder.root), run, self.confirm)
        return self.export(run)

    def export(self, run: Run) -> str:
        if self.destination.export.is_on:
            from socialrec_spark.workflows.nightly.export.job import export_run

            spark = self.spark or _start(self.destination)
            export_run(spark, self.folder, run, self.destination.export, self.confirm)
        return run.id


def user_list(
    output: str, user_id: str, run: str | None = None, spark: "SparkSession | None" = None
) -> list[dict[str, Any]]:
    """A user's rows of the published run, or of `run`, by rank and with each item's `name`."""
    from socialrec_spark.workflows.nightly.lookup import read_list

    spark = _session_for(output, spark)
    chosen = _open(output, spark).run(run)
    rows = read_list(chosen, str(user_id), spark)
    if not rows:
        raise InputError(f"Run {chosen.id} has no list for user {user_id!r}.")
    return rows


def _start(destination: Destination) -> "SparkSession":
    from socialrec_spark.spark.session import plain_spark

    return plain_spark(destination.spark, tables=filter(None, [destination.export.table]))


def _session_for(
    output: str, spark: "SparkSession | None", given: Destination | None = None
) -> "SparkSession | None":
    is_needed = spark is None and is_remote(str(output))
    return _start(given or Destination()) if is_needed else spark


def _open(output: str, spark: "SparkSession | None") -> Output:
    folder = Output(Location(_session_for(output, spark), str(output)))
    if not (folder.runs_folder.exists() or folder.private.exists()):
        raise InputError(f"{folder.root} is not the output of a socialrec run.")
    return folder


def _read_lease_seconds(output: Output) -> int:
    """Return the `lease_seconds` of the latest run, or the default if there is no run."""
    config = output.all_runs[-1].manifest["config"] if output.all_runs else {}
    return int(config.get("lease_seconds", NightlySettings().lease_seconds))


@contextmanager
def _writing(
    output: str, spark: "SparkSession | None", given: Destination | None, lease_seconds: int | None
) -> Iterator[_Writer]:
    session = _session_for(output, spark, given)
    destination = recall(_open(output, session), given or Destination())
    if session and not spark and destination != (given or Destination()):
        session.stop()  # only now is it known which jars and catalogs the export takes
        session = _start(destination)
    seconds = lease_seconds or _read_lease_seconds(_open(output, session))
    folder = _open(output, session)  # It caches what it reads, so it reads only under the lock.
    with explaining_full_disk(folder.root), lock.hold(folder, seconds) as confirm:
        yield _Writer(folder, confirm, destination, session)
