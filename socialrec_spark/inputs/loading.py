"""Reading all of a job's inputs together."""

import datetime
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from socialrec_spark.columns import COUNT, FRIEND, GROUP, ITEM, TIMESTAMP, USER
from socialrec_spark.errors import InputError, NotReadyError
from socialrec_spark.inputs import causes, ids, listing, rejects
from socialrec_spark.inputs.checks import Checked, check
from socialrec_spark.inputs.cleaning import Cleaned, clean
from socialrec_spark.inputs.kinds import LIST_ROLES, Input, inputs_of, require_columns
from socialrec_spark.inputs.layout_cache import LayoutCache
from socialrec_spark.inputs.lists import GivenLists, days_of
from socialrec_spark.inputs.log_store import LogStore
from socialrec_spark.inputs.names import plain
from socialrec_spark.inputs.snapshots import (
    DOCUMENT,
    EXCLUDED_KEYS,
    Snapshot,
    assemble,
    open_snapshot,
)
from socialrec_spark.inputs.sources import open_frame, open_source
from socialrec_spark.inputs.totals import total_plays
from socialrec_spark.inputs.unused import refuse_missed_columns
from socialrec_spark.inputs.window import Window, repeat_before, window_of
from socialrec_spark.settings.inputs import InputSettings, ListSource, PlaySource
from socialrec_spark.spark.parquet import READ_SETTINGS, create_reader
from socialrec_spark.spark.session import keep_cached, sql_settings
from socialrec_spark.storage import Location

# The inputs whose ids can appear in results, so that the result's id types must hold them.
_SERVED = ("plays", "friends", "tags", "audience")

Finish = Callable[[DataFrame], DataFrame]


def _as_they_are(rows: DataFrame) -> DataFrame:
    return rows


def _as_keys(users: DataFrame) -> DataFrame:
    return users.selectExpr(f"xxhash64({USER}) AS key")


def _text(day: datetime.date | None) -> str | None:
    return day.isoformat() if day else None


def snapshot(
    spark: SparkSession,
    config: InputSettings,
    folder: Location,
    keep_listens: bool = False,
    finish: Finish = _as_they_are,
    store: LogStore | None = None,
) -> Snapshot:
    """Read and check every input, and write clean copies and rejected rows under `folder`.

    `keep_listens` also keeps each single listen, if the plays have times.
    `finish` may add columns to the plays while each user's rows are still in one task.
    With a `store`, a log is read only where it has changed, and its listens come as daily totals.
    """
    if not config.plays.place:
        raise InputError("No plays were given. Use --plays, or set plays.path or plays.table.")
    before = listing.file_states(spark, config)
    for name in (DOCUMENT, "rejected"):
        (folder / name).delete()
    try:
        with sql_settings(spark, READ_SETTINGS):
            reader = _Reader(spark, config, folder, finish, store)
            frames, document = reader.read_all({}, keep_listens)
    finally:
        # Also after a failure, which a half-written file would explain better than its own words.
        after = listing.file_states(spark, config)
        if changed := [name for name in before if before[name] != after[name]]:
            raise NotReadyError(
                f"The {' and '.join(changed)} input changed while it was being read. "
                "Run again once the export has finished."
            )
    document["fingerprint"] = listing.fingerprint_of(spark, config, before)
    frames["plays"] = finish(frames["plays"])
    document["schemas"] = {name: frame.schema.jsonValue() for name, frame in frames.items()}
    (folder / DOCUMENT).write_json(document)
    return open_snapshot(spark, folder)


def from_frames(
    given: Mapping[str, DataFrame], config: InputSettings, caches: ExitStack
) -> Snapshot:
    """Check DataFrames, by input name, as `snapshot` checks files. `caches` holds the result."""
    spark = given["plays"].sparkSession
    with sql_settings(spark, READ_SETTINGS):
        frames, document = _Reader(spark, config, None).read_all(given, keep_listens=True)
        frames = {name: keep_cached(frame, caches) for name, frame in frames.items()}
    return assemble(spark, frames, document | {"fingerprint": ""})


def read_ids(frame: DataFrame, column: str, config: InputSettings) -> DataFrame:
    """The text ids of a list of users or of items, as `column`. It runs no Spark job."""
    table = inputs_of(config)["audience" if column == USER else "allowed"]
    index = 0
    if len(frame.columns) > 1:
        index = require_columns(
            replace(table, source=type(table.source)()), frame.columns, "The list"
        )[column]
    return ids.as_text_ids(frame.select(frame[index].alias(column))).dropna()


def read_pairs(spark: SparkSession, path: str | DataFrame, config: InputSettings) -> DataFrame:
    """The user_id, item_id, count and timestamp of pairs to predict or to test on.

    They follow the settings of the plays as far as these fit, but no window applies.
    """
    fresh: dict[str, Any] = {"date": None, "window_days": None, "half_life_days": None}
    fresh["rules"] = config.rules.model_copy(update={"repeat_after_days": None})
    config = config.model_copy(update=fresh)
    reader = _Reader(spark, config, None)
    reader.read_excluded()
    place = {"path": path if isinstance(path, str) else None, "table": None, "format": None}
    like_plays = config.plays.model_copy(update=place)
    columns = like_plays.columns.model_copy(update={"count": None, "timestamp": None})
    ids_only = like_plays.model_copy(update={"columns": columns, "where": None, "weight": None})
    failure = None
    for source in dict.fromkeys([like_plays, ids_only, PlaySource.model_validate(place)]):
        table = replace(inputs_of(config)["plays"], source=source)
        try:
            checked = reader.plan(table, None if isinstance(path, str) else path)
        except InputError as error:
            failure = failure or error
            continue
        pairs = reader.run(checked, {}, keep_listens=False)
        reader.judge(pairs)
        return pairs.frame.where(f"`{COUNT}` > 0")
    raise InputError(str(failure).removeprefix("plays.path: "))


def read_lists(
    given: Snapshot,
    config: InputSettings,
    key: str,
    source: ListSource,
    frame: DataFrame | None = None,
    folder: Location | None = None,
) -> GivenLists:
    """Another system's lists for the users of `given`. With a `folder`, they are copied there."""
    spark, plays_item = given.inputs.plays.sparkSession, given.health["plays"]["columns"][ITEM]
    if frame is None and not source.place:
        raise InputError(f"{key} needs a path or a table.")
    table = Input(key, source, LIST_ROLES, getattr(config, "output", None), plays_item)

    def files() -> object:
        return frame is None and source.path and listing.list_files(spark, table, Window())

    before, reader = files(), _Reader(spark, config, folder)
    reader.read_excluded()
    cleaned = reader.run(reader.plan(table, frame), {}, keep_listens=False)
    if files() != before:
        raise NotReadyError(f"{key} changed while it was being read. Run again once it is whole.")
    reader.judge(cleaned)
    if not cleaned.health["rows"]:
        raise InputError(f"{key}: {cleaned.health['path']} holds no lists.")
    rows = reader.stored(table.name, cleaned.frame)
    lists = GivenLists(key, rows, days_of(key, rows), cleaned.health)
    lists.require_overlap(given.inputs)
    return lists


def _keyed_like(plays: Checked, table: Input) -> Input:
    """`table`, knowing which column the plays take their items from."""
    if not plays.opened.parts:
        return table
    part = plays.opened.parts[0]
    return replace(table, plays_item=part.names[ITEM], plays_others=tuple(part.others))


class _Reader:
    """Reads inputs into `folder`, or with None only checks them."""

    def __init__(
        self,
        spark: SparkSession,
        config: InputSettings,
        folder: Location | None,
        finish: Finish = _as_they_are,
        store: LogStore | None = None,
    ) -> None:
        self._spark, self._config, self._folder, self._finish = spark, config, folder, finish
        self._store = store
        self._excluded: DataFrame | None = None

    def plan(
        self, table: Input, frame: DataFrame | None = None, cache: LayoutCache | None = None
    ) -> Checked:
        window = window_of(self._config) if table.name == "plays" else Window()
        opened = (
            open_source(self._spark, table, window, cache)
            if frame is None
            else open_frame(table, frame)
        )
        return check(self._spark, table, opened, self._config, self._excluded, window)

    def _through_store(
        self, plays: Checked, excluded: Cleaned | None, cache: LayoutCache
    ) -> Checked:
        if self._store is None:
            return plays

        def check_files(uris: Collection[str]) -> Checked:
            assert plays.opened.select_parts is not None
            opened = replace(plays.opened, parts=plays.opened.select_parts(uris))
            return check(self._spark, plays.table, opened, self._config, self._excluded, Window())

        users = excluded.health["digest"] if excluded else ""
        return self._store.update_totals(plays, check_files, self._config, users, cache) or plays

    def run(self, checked: Checked, id_types: dict[str, str], keep_listens: bool) -> Cleaned:
        name = checked.table.name
        sink = self._sink("listens" if keep_listens and name == "plays" else name)
        served = id_types if name in _SERVED else {}
        return clean(checked, self._config, served, sink, keep_listens)

    def judge(self, cleaned: Cleaned) -> None:
        folder = None if cleaned.checked.table.name == "excluded" else self._folder
        rejects.judge(self._spark, cleaned, self._config.max_rejected_share, folder)

    def _sink(self, name: str) -> Callable[[DataFrame], None]:
        if self._folder is None:
            return lambda frame: frame.write.save(format="noop", mode="overwrite")
        finish = self._finish if name == "plays" else _as_they_are
        if name == "excluded":  # their ids may appear nowhere in a run
            name, finish = EXCLUDED_KEYS, _as_keys
        uri = (self._folder / name).uri
        return lambda frame: finish(frame).write.parquet(uri, mode="overwrite")

    def stored(self, name: str, frame: DataFrame) -> DataFrame:
        if self._folder is None:
            return frame
        return (
            create_reader(self._spark).schema(frame.schema).parquet((self._folder / name).literal)
        )

    def read_excluded(self, frame: DataFrame | None = None) -> Cleaned | None:
        """From here on, these users' rows are set aside."""
        table = inputs_of(self._config)["excluded"]
        if not table.source.place and frame is None:
            return None
        cleaned = self.run(self.plan(table, frame), {}, keep_listens=False)
        self.judge(cleaned)
        self._excluded = cleaned.frame
        return cleaned

    def read_all(
        self, given: Mapping[str, DataFrame | None], keep_listens: bool
    ) -> tuple[dict[str, DataFrame], dict[str, Any]]:
        """The clean tables by name, and the snapshot's document. `given` wins over settings."""
        excluded = self.read_excluded(given.get("excluded"))
        tables = [
            table
            for name, table in inputs_of(self._config).items()
            if name != "excluded" and (table.source.place or given.get(name) is not None)
        ]
        cache = self._store.load_layout_cache(self._config) if self._store else LayoutCache()
        plays = self.plan(tables[0], given.get("plays"), cache)
        refuse_missed_columns(plays, self._config)
        keep_listens &= plays.has(TIMESTAMP) or plays.opened.dated_folders
        plays = self._through_store(plays, excluded, cache)
        rest = [_keyed_like(plays, table) for table in tables[1:]]
        with ThreadPoolExecutor(len(tables)) as pool:
            plans = [plays, *pool.map(lambda table: self.plan(table, given.get(table.name)), rest)]
            self._require_groups(plans)
            id_types = plans[0].id_types
            results = pool.map(lambda plan: self.run(plan, id_types, keep_listens), plans)
            cleaned = {result.checked.table.name: result for result in results}
        for result in cleaned.values():
            self.judge(result)
        self._require_rows(cleaned)

        frames = {name: result.frame for name, result in cleaned.items()}
        if keep_listens:
            frames["listens"] = self.stored("listens", frames["plays"])
            frames["plays"] = total_plays(frames["listens"], self._config)
            if self._folder is not None:
                self._sink("plays")(frames["plays"])
            # As they are counted without `keep_listens`.
            taught = self.stored("plays", frames["plays"]).where(f"`{COUNT}` > 0")
            cleaned["plays"].health["rows"] = taught.count()
        self._require_overlap(cleaned, frames)
        self._require_tagged_plays(cleaned, frames)
        unfit = {key for result in cleaned.values() for key in result.unfit}
        health = {name: result.health for name, result in cleaned.items()}
        if excluded:
            frames[EXCLUDED_KEYS], health["excluded"] = _as_keys(excluded.frame), excluded.health
        has_excluded = excluded and excluded.health["rows"]
        return frames, {
            "health": health,
            "exclusion_digest": health["excluded"]["digest"] if has_excluded else "",
            "id_types": ids.narrowest_types(id_types, unfit),
            "group_cap": self._config.rules.group_cap,
            "new_item_slots": self._config.rules.new_item_slots,
            "date": _text(self._config.date),
            "directed": self._is_directed(health.get("friends", {}).get("columns", {})),
            "first_day": _text(window_of(self._config).first),
            "half_life_days": self._config.half_life_days,
            "repeat_before": _text(repeat_before(self._config)),
        }

    def _is_directed(self, columns: Mapping[str, str]) -> bool:
        said = self._config.friends.directed
        return plain(columns.get(USER, "")).startswith("follower") if said is None else said

    def _require_groups(self, plans: list[Checked]) -> None:
        if self._config.rules.group_cap and not any(plan.has(GROUP) for plan in plans):
            raise InputError(
                "rules.group_cap needs an items table with a group column. "
                "Give it with --items, and name the column with items.columns.group."
            )

    def _require_rows(self, cleaned: Mapping[str, Cleaned]) -> None:
        for name in ("plays", "allowed", "audience"):
            if name not in cleaned or (health := cleaned[name].health)["rows"]:
                continue
            reason = "it is empty"
            if health[causes.OUTSIDE]:
                reason = f"no play is in the days {window_of(self._config)}. Check --date"
            elif health["read"]:
                reason = "all of its rows were rejected, skipped, filtered or of excluded users"
            raise InputError(f"Nothing to use in the {name} input {health['path']}: {reason}.")

    def _require_overlap(
        self, cleaned: Mapping[str, Cleaned], frames: Mapping[str, DataFrame]
    ) -> None:
        plays, friends = cleaned["plays"], cleaned.get("friends")
        if not friends or not friends.health["rows"] or plays.user_sketch & friends.user_sketch:
            return
        listeners = self.stored("plays", frames["plays"]).select(USER)
        ends = f"explode(array({USER}, {FRIEND})) AS {USER}"
        people = self.stored("friends", frames["friends"]).selectExpr(ends)
        if people.join(listeners, USER, "left_semi").isEmpty():
            raise InputError(
                f"No user of {friends.health['path']} is in {plays.health['path']}. One has ids "
                f"like {people.take(1)[0][0]!r} and the other like {listeners.take(1)[0][0]!r}. "
                "Check friends.columns and plays.columns.user."
            )

    def _require_tagged_plays(
        self, cleaned: Mapping[str, Cleaned], frames: Mapping[str, DataFrame]
    ) -> None:
        if "tags" not in cleaned or not (health := cleaned["tags"].health)["rows"]:
            return
        tagged, played = (
            self.stored(name, frames[name]).select(ITEM) for name in ("tags", "plays")
        )
        if played.join(tagged, ITEM, "left_semi").isEmpty():
            raise InputError(
                f"No item of {health['path']} is in the plays. It has ids like "
                f"{tagged.take(1)[0][0]!r}, and they like {played.take(1)[0][0]!r}. "
                "Check tags.columns.item."
            )
