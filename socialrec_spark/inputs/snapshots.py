"""One night's clean input, fixed so that a later change to the source cannot reach it."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from socialrec_spark.columns import FRIEND, ITEM, USER
from socialrec_spark.data.tables import Inputs, Rules
from socialrec_spark.inputs import ids
from socialrec_spark.inputs.totals import windowed
from socialrec_spark.inputs.window import Window
from socialrec_spark.spark.parquet import create_reader
from socialrec_spark.storage import Location

DOCUMENT = "snapshot.json"
EXCLUDED_KEYS = "excluded_keys"


@dataclass(frozen=True)
class Snapshot:
    """Clean tables with text ids, and what is known about where they came from."""

    inputs: Inputs
    # As `assemble` took them. `listens` is as in `Inputs`, but as if there were no window.
    tables: Mapping[str, DataFrame]
    document: Mapping[str, Any]
    id_types: Mapping[str, str]  # the Spark types of user_id and item_id

    @property
    def listens(self) -> DataFrame | None:
        return self.tables.get("listens")

    @property
    def excluded_keys(self) -> DataFrame | None:
        """key: the xxhash64 of each excluded user's text id."""
        return self.tables.get(EXCLUDED_KEYS)

    @property
    def health(self) -> dict[str, Any]:
        return self.document["health"]

    @property
    def fingerprint(self) -> str:
        return self.document["fingerprint"]

    @property
    def exclusion_digest(self) -> str:
        return self.document["exclusion_digest"]

    def restore_ids(self, frame: DataFrame) -> DataFrame:
        """`frame` with its id columns in the type that they arrived in."""
        return ids.as_typed_ids(frame, self.id_types)

    def fitting(self, pairs: DataFrame) -> "Snapshot":
        """This snapshot, with id types wide enough for the user_id and item_id of `pairs` too."""
        tests = ids.fit_tests([USER, ITEM], self.id_types)
        seen = pairs.selectExpr(*map("max({})".format, tests.values())).take(1)[0] if tests else ()
        unfit = {key for key, lost in zip(tests, seen, strict=True) if lost}
        return replace(self, id_types=ids.narrowest_types(self.id_types, unfit))

    def collect_ids(self, rows: DataFrame, column: str) -> tuple[pa.Array, "Snapshot"]:
        """The distinct text ids of a column, and this snapshot with id types that hold them."""
        tests = ids.fit_tests([column], self.id_types)
        found = rows.selectExpr(column, *tests.values()).collect()
        unfit = {key for at, key in enumerate(tests, 1) if any(row[at] for row in found)}
        fitting = replace(self, id_types=ids.narrowest_types(self.id_types, unfit))
        return pa.array([row[0] for row in found], pa.string()).unique(), fitting


def assemble(
    spark: SparkSession, frames: Mapping[str, DataFrame], document: Mapping[str, Any]
) -> Snapshot:
    """A snapshot from its tables by name, and the content of its DOCUMENT."""
    friends = frames.get("friends")
    if friends is None:
        friends = spark.range(0).selectExpr(*(f"string(id) AS {name}" for name in (USER, FRIEND)))
    rules = Rules(
        blocked=frames.get("blocked"),
        allowed=frames.get("allowed"),
        dislikes=frames.get("dislikes"),
        audience=frames.get("audience"),
        group_cap=document["group_cap"],
        new_item_slots=document["new_item_slots"],
        repeat_before=_day(document["repeat_before"]),
    )
    listens = frames.get("listens")
    inputs = Inputs(
        friends=friends,
        items=frames.get("items"),
        tags=frames.get("tags"),
        date=_day(document["date"]),
        rules=rules,
        directed=document["directed"],
        listens=None if listens is None else windowed(listens, Window(_day(document["first_day"]))),
        half_life_days=document["half_life_days"],
        plays=frames["plays"],
    )
    return Snapshot(inputs.with_totals(frames["plays"]), frames, document, document["id_types"])


def _day(text: str | None) -> datetime.date | None:
    return datetime.date.fromisoformat(text) if text else None


def open_snapshot(spark: SparkSession, folder: Location) -> Snapshot:
    """The snapshot that `snapshot` finished in `folder`. It runs no Spark job."""
    document = (folder / DOCUMENT).read_json()
    frames = {
        name: create_reader(spark)
        .schema(StructType.fromJson(schema))
        .parquet((folder / name).literal)
        for name, schema in document["schemas"].items()
    }
    return assemble(spark, frames, document)
