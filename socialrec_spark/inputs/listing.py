"""Which files make up an input, and whether they have changed."""

import datetime as dt
import re
import uuid
from dataclasses import astuple
from urllib.parse import unquote

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession

from socialrec_spark.digests import digest
from socialrec_spark.errors import InputError, NotReadyError
from socialrec_spark.inputs.kinds import Input, inputs_of
from socialrec_spark.inputs.table_folders import committed
from socialrec_spark.inputs.window import Window, repeat_before, window_of
from socialrec_spark.settings.inputs import InputSettings
from socialrec_spark.storage import FileInfo, Location

# The last folder of a path that names a day: date=2026-03-14, 2026/03/14, year=2026/month=3/day=14.
# Python and Java read this pattern alike.
DAY_FOLDER = (
    r".*/(?:\w+=)?((?:19|20)\d\d)(?:-|/(?:month=)?|(?=\d{4}/))(\d\d?)(?:-|/(?:day=)?|)(\d\d?)/.*"
)
_NIGHTLY_FILES = r"CURRENT$|_socialrec/|runs/\d{4}-\d\d-\d\d_"


def root_of(place: Location) -> str:
    """The URI of a file or a folder, or of a glob's fixed part."""
    return place.uri if place.exists() else re.split(r"/[^/]*[*?[{]", place.uri)[0]


def folder_day(root: str, uri: str) -> dt.date | None:
    """The day that a file's folder names, below `root`."""
    match = re.fullmatch(DAY_FOLDER, uri.removeprefix(root))
    try:
        return dt.date(*map(int, match.groups())) if match else None
    except ValueError:
        return None


def list_files(spark: SparkSession, table: Input, window: Window) -> dict[FileInfo, dt.date | None]:
    """The files of a path, each with its folder's day, leaving out days after the window."""
    place = Location(spark, str(table.source.path))
    root, files = root_of(place), place.files()
    if table.output and f"{(output := Location(spark, table.output).uri)}/".startswith(f"{root}/"):
        written = re.compile(f"{re.escape(output)}/(?:{_NIGHTLY_FILES if output == root else ''})")
        files = [file for file in files if not written.match(file.uri)]
    # Below the root, a folder that names a day is a part of a log, and no table of its own.
    folders = (_folder(it) for it in files if "=" in it.uri or not folder_day(root, it.uri))
    if any(file.uri != root for file in files):
        files = committed(spark, table.key, files, {root, *folders})
    if not files:
        _refuse_unfinished(spark, table, root, set())
        problem = "holds no data files" if place.exists() else "does not exist, or matches no file"
        raise InputError(f"{table.key}.path: {place} {problem}.")
    days = {file: folder_day(root, file.uri) for file in files}
    last = window.last or dt.date.max
    kept = {file: day for file, day in days.items() if not day or day <= last}
    if not kept:
        raise InputError(f"{place} has no folder for the days {window}. Check --date.")
    if folders_read := {_folder(file) for file in kept if file.uri != root}:
        _refuse_unfinished(spark, table, root, folders_read)
    return kept


def _folder(file: FileInfo) -> str:
    return file.uri.rpartition("/")[0]


def _refuse_unfinished(spark: SparkSession, table: Input, root: str, folders: set[str]) -> None:
    top = Location(spark, root)
    for folder in sorted({root, *folders}):
        if (draft := top / f"{folder.removeprefix(root)}/_temporary".lstrip("/")).exists():
            raise NotReadyError(
                f"{table.key}.path: {draft} shows that an export is running or has failed, so "
                "rows may be missing. Let it finish, or delete that folder if it is left over."
            )


def catalog_table(spark: SparkSession, table: Input) -> DataFrame:
    """The table as it is now, and not as Spark last listed it."""
    name = str(table.source.table)
    try:
        spark.catalog.refreshTable(name)
        return spark.table(name)
    except AnalysisException as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{table.key}.table: cannot read {name}. {reason}") from error


def file_states(spark: SparkSession, config: InputSettings) -> dict[str, list[FileInfo]]:
    """The name, size, time and version of the files behind each input in use."""
    states = {}
    for name, table in inputs_of(config).items():
        if table.source.path:
            window = window_of(config) if name == "plays" else Window()
            states[name] = list(list_files(spark, table, window))
        elif table.source.table:
            uris = {unquote(uri) for uri in catalog_table(spark, table).inputFiles()}
            folders = sorted({uri.rpartition("/")[0] for uri in uris})
            names = {uri.rpartition("/")[2] for uri in uris}
            inside = (file for each in folders for file in Location(spark, each).files())
            states[name] = [file for file in inside if file.name in names]
    return states


def fingerprint_of(
    spark: SparkSession, config: InputSettings, states: dict[str, list[FileInfo]]
) -> str:
    """The fingerprint of `file_states`."""
    tables = {name: each.source.table for name, each in inputs_of(config).items()}
    # Files do not tell what a view or a database holds, so such an input never looks unchanged.
    opaque = any(
        not states[name] or spark.catalog.getTable(table).tableType in ("VIEW", "TEMPORARY")
        for name, table in tables.items()
        if table
    )
    content = [
        {name: [astuple(file) for file in files] for name, files in states.items()},
        config.model_dump(mode="json", include=set(InputSettings.model_fields)),
        astuple(window_of(config)),
        repeat_before(config),
        spark.conf.get("spark.sql.session.timeZone"),
        uuid.uuid4() if opaque else None,
    ]
    return digest(*content)


def fingerprint(spark: SparkSession, config: InputSettings) -> str:
    """A digest that changes with any input file or input setting. It runs no Spark job."""
    return fingerprint_of(spark, config, file_states(spark, config))
