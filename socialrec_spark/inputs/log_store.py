"""Reading a growing log once: its daily totals are kept, and follow its files."""

import re
import secrets
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from socialrec_spark.digests import digest
from socialrec_spark.inputs.checks import Checked, needs_time
from socialrec_spark.inputs.daily_totals import SHARD, read_totals, write_totals
from socialrec_spark.inputs.layout_cache import LayoutCache
from socialrec_spark.inputs.window import window_of
from socialrec_spark.logs.progress import log
from socialrec_spark.settings.inputs import InputSettings
from socialrec_spark.storage import FileInfo, Location

_INDEX = "index.json"
# SQL that may judge the same row otherwise tomorrow.
_CHANGEABLE = re.compile(
    r"cur(rent_|date)|localtime|\bnow\b|today|yesterday|rand|select|\(\s*\)", re.I
)

# Checks the rows of the files with these URIs, without a window.
CheckFiles = Callable[[Collection[str]], Checked]


@dataclass(frozen=True)
class LogStore:
    """The index names whole shards only, and is replaced in one step, so a crash costs no truth."""

    folder: Location
    version: str  # of the code that checks rows

    def load_layout_cache(self, config: InputSettings) -> LayoutCache:
        """Load the layouts that `update_totals` saved. Other code or settings match none."""
        scope = digest(self.version, config.plays.model_dump(exclude={"path"}))
        return LayoutCache(scope, self._read_index().get("layouts"))

    def update_totals(
        self,
        checked: Checked,
        check_files: CheckFiles,
        config: InputSettings,
        excluded: str,
        cache: LayoutCache,
    ) -> Checked | None:
        """Bring the stored totals up to date with the files of the plays.

        Args:
            checked: The plays.
            check_files: Plans the read of those files that are new or have changed.
            config: The input settings.
            excluded: A digest of the excluded users.
            cache: The layouts to save for the next run.

        Returns:
            `checked` with the totals as its rows, or None if the plays are not a log.
        """
        file, saved = self.folder / _INDEX, self._read_index()
        states = [_get_state(each) for each in checked.opened.files]
        key = (
            self._key(checked, config, excluded)
            if _is_log(checked, states, saved["files"])
            else None
        )
        if key is None or key != saved["key"]:
            self.folder.delete()
            saved = {"files": {}, "shards": {}}
        if key is None or _CHANGEABLE.search(f"{config.plays.where} {config.plays.weight}"):
            if len(states) > 1:
                file.write_json(
                    {"key": None, "files": dict.fromkeys(states), "layouts": cache.entries}
                )
            return None

        first_new = max(saved["files"].values(), default=-1) + 1
        numbers = {it: saved["files"].get(it, first_new + at) for at, it in enumerate(states)}
        uris = {
            numbers[it]: each.uri for it, each in zip(states, checked.opened.files, strict=True)
        }
        shards = self._updated(check_files, uris, first_new, saved["shards"])
        file.write_json({"key": key, "files": numbers, "shards": shards, "layouts": cache.entries})
        folders = [self._folder_of(shard, facts) for shard, facts in shards.items()]
        self._remove_all_but(folders)
        rows = sum(facts["rows"] for facts in shards.values())
        return read_totals(checked, folders, rows, window_of(config)) if folders else None

    def _read_index(self) -> dict[str, Any]:
        file = self.folder / _INDEX
        return file.read_json() if file.exists() else {"key": None, "files": None}

    def _key(self, checked: Checked, config: InputSettings, excluded: str) -> str:
        """All that decides a row's fate, but for the window."""
        spark, opened = checked.rows.sparkSession, checked.opened
        layouts = sorted({digest(dict(part.names), sorted(part.others)) for part in opened.parts})
        times = (
            needs_time(config),
            config.date is None,
            spark.conf.get("spark.sql.session.timeZone"),
        )
        settings = config.plays.model_dump(exclude={"path"}), config.limits.field_length
        return digest(self.version, settings, excluded, layouts, opened.dated_folders, times)

    def _updated(
        self, check_files: CheckFiles, uris: dict[int, str], first_new: int, saved: dict[str, Any]
    ) -> dict[int, Any]:
        shards = {int(shard): facts for shard, facts in saved.items()}
        stale = {
            shard: shards.pop(shard)
            for shard, facts in list(shards.items())
            if not (uris.keys() >= set(facts["files"]) and self._is_intact(shard, facts))
        }
        new = [number for number in uris if number >= first_new]
        written = self._write(check_files, uris, new, [stale])
        # Rows that came late belong to days that are kept already, which are then summed again.
        late = written.keys() & shards.keys()
        both = [{shard: each[shard] for shard in late} for each in (shards, written)]
        return shards | written | self._write(check_files, uris, (), both)

    def _write(
        self,
        check_files: CheckFiles,
        uris: dict[int, str],
        new: Collection[int],
        again: list[dict[int, Any]],
    ) -> dict[int, Any]:
        wanted = {*new, *(it for each in again for facts in each.values() for it in facts["files"])}
        if not (files := {uri: number for number, uri in uris.items() if number in wanted}):
            return {}
        log.info("read: %d of the %d files of plays", len(files), len(uris))
        batch = secrets.token_hex(6)
        written = write_totals(check_files(files), files, new, again[0].keys(), self.folder / batch)
        for shard, facts in written.items():
            facts["batch"] = batch
            facts["parts"] = self._digest_parts(shard, facts)
        return written

    def _is_intact(self, shard: int, facts: dict[str, Any]) -> bool:
        return bool(facts.get("parts") == self._digest_parts(shard, facts))

    def _digest_parts(self, shard: int, facts: dict[str, Any]) -> str:
        """Digest the names and sizes of a shard's files, which a copy of the store preserves."""
        entries = self._folder_of(shard, facts).children()
        return digest([(it.name, it.size) for it in entries if it.name.endswith(".parquet")])

    def _folder_of(self, shard: int, facts: dict[str, Any]) -> Location:
        return self.folder / facts["batch"] / f"{SHARD}={shard}"

    def _remove_all_but(self, folders: list[Location]) -> None:
        kept = {(folder.parent.name, folder.name) for folder in folders}
        batches = {batch for batch, _ in kept}
        for batch in (entry.name for entry in self.folder.children() if entry.is_folder):
            if batch not in batches:
                (self.folder / batch).delete()
            for entry in (self.folder / batch).children():
                if entry.is_folder and (batch, entry.name) not in kept:
                    (self.folder / batch / entry.name).delete()


def _get_state(file: FileInfo) -> str:
    """Return a digest of the name, size and time, a hyphen, and a digest of the version."""
    return (
        f"{digest((file.uri, file.size, file.modified_ms, file.is_folder))}-{digest(file.version)}"
    )


def _is_log(checked: Checked, states: list[str], before: Collection[str] | None) -> bool:
    """One file, or the parts of an export that is written anew every night, would gain nothing."""
    files = checked.opened.files
    if before is not None:
        # Versions are ignored: a log remains one after `chmod -R` has changed all of them.
        previous = {state.partition("-")[0] for state in before}
        return len(files) > 1 and any(state.partition("-")[0] in previous for state in states)
    is_export = len({file.uri.rpartition("/")[0] for file in files}) == 1
    return len(files) > 1 and not (is_export and all(f.name.startswith("part-") for f in files))
