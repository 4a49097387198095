"""The latest run's export settings, so that `export`, `rollback` and `publish` need no config.

No credential is kept.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from socialrec_spark.logs.redact import redact, remove_jdbc_secrets
from socialrec_spark.settings.export import ExportSettings
from socialrec_spark.storage import Location
from socialrec_spark.workflows.nightly.output import Output

# The Spark settings that find a driver or a catalog.
_FINDERS = re.compile(
    r"spark\.(jars|driver\.extraClassPath|hadoop\.hive\.metastore\.uris"
    r"|sql\.(warehouse\.dir|catalog|defaultCatalog|extensions|sources\.default))"
)


@dataclass(frozen=True)
class Destination:
    """Where to export to, and the Spark settings that it takes to get there."""

    export: ExportSettings = field(default_factory=ExportSettings)
    spark: Mapping[str, Any] = field(default_factory=dict)


def remember(output: Output, destination: Destination) -> None:
    if not destination.export.is_on:
        return _file(output).delete()
    export = destination.export.model_dump(exclude={"jdbc": {"password"}})
    if jdbc := export["jdbc"]:
        jdbc["url"] = remove_jdbc_secrets(jdbc["url"])
    spark = {
        key: value
        for key, value in destination.spark.items()
        if _FINDERS.match(key) and redact(f"{key}={value}") == f"{key}={value}"
    }
    _file(output).write_json({"export": export, "spark": spark})


def recall(output: Output, given: Destination) -> Destination:
    """What is `given` wins."""
    if given.export.is_on or not _file(output).exists():
        return given
    saved = _file(output).read_json()
    return Destination(ExportSettings(**saved["export"]), {**saved["spark"], **given.spark})


def _file(output: Output) -> Location:
    return output.private / "export.json"
