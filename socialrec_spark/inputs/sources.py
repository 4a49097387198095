"""Opening an input, whatever its format."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from pyspark.sql import DataFrame, SparkSession

from socialrec_spark.errors import InputError
from socialrec_spark.inputs import streams, text
from socialrec_spark.inputs.kinds import Input
from socialrec_spark.inputs.layout import (
    Delimited,
    JsonLines,
    delimited_layout,
    json_layout,
    split_lines,
)
from socialrec_spark.inputs.layout_cache import LayoutCache
from socialrec_spark.inputs.listing import catalog_table, list_files, root_of
from socialrec_spark.inputs.parquet import Parquet, parquet_frame, parquet_layout
from socialrec_spark.inputs.partitions import partition_value, partitions_of
from socialrec_spark.inputs.raw import FILE_PATH, SCANNED_FILE, Raw, typed_rows
from socialrec_spark.inputs.read_errors import translate_read_errors
from socialrec_spark.inputs.sql import identifier, literal
from socialrec_spark.inputs.window import Window
from socialrec_spark.spark.parquet import create_reader
from socialrec_spark.storage import FileInfo, Location

_HEAD_BYTES = 2**16
_UNSPLIT_BYTES = 2**30  # the largest file that one task decodes whole
_TASK_BYTES, _SMALL_BYTES = 2**23, 2**22
_LINE_BYTES = 2**24
_COMPRESSED = {".gz", ".bz2", ".zst", ".snappy", ".lz4", ".deflate"}
_COMPRESSION_RATIO = 5
_COLUMNAR = {"parquet": b"PAR1", "orc": b"ORC"}  # and the bytes that each starts with
_SUFFIXES = {".parquet": "parquet", ".orc": "orc", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_SUFFIXES |= {".json": "jsonl"}

_ORC, _BLANK = "orc", "blank"
Layout = Delimited | JsonLines | Parquet | str  # a string is _ORC or _BLANK


@dataclass(frozen=True)
class Opened:
    """An input's rows, in as many parts as it has layouts. An empty file has none."""

    parts: list[Raw]
    place: str
    size: int | None = None  # roughly, in uncompressed bytes
    dated_folders: bool = False
    files: tuple[FileInfo, ...] = ()
    # Given URIs, plans the same parts without scanning the text files that are not among them.
    select_parts: Callable[[Collection[str]], list[Raw]] | None = None


def task_count(spark: SparkSession, size: int) -> int:
    """For grouping so many bytes of input."""
    cores = spark.sparkContext.defaultParallelism
    return max(math.ceil(size / _TASK_BYTES), min(cores, 1 + size // _SMALL_BYTES))


def open_frame(table: Input, frame: DataFrame) -> Opened:
    place = table.source.table or f"the {table.name} DataFrame"
    return Opened([typed_rows(table, frame, place, literal(place))], place)


def open_source(
    spark: SparkSession, table: Input, window: Window, cache: LayoutCache | None = None
) -> Opened:
    """Probe each file, and plan one scan for each layout among them.

    Args:
        spark: The session.
        table: The input to open.
        window: Dated directories after its last day are left out.
        cache: The compressed files that need no probe. The others are added to it.
    """
    # The scans run later, and no reader option replaces this setting.
    spark.conf.set("spark.sql.legacy.parquet.nanosAsLong", "true")
    if table.source.table:
        return open_frame(table, catalog_table(spark, table))
    days = list_files(spark, table, window)
    location = Location(spark, str(table.source.path))
    place, root = str(location), root_of(location)
    try:
        with ThreadPoolExecutor(8) as pool:
            layouts = list(pool.map(lambda file: _get_layout(spark, table, file, cache), days))
    except InputError as error:
        if len({PurePosixPath(file.name).suffix for file in days}) == 1:
            raise
        advice = "If that file is not data, leave it out with a glob, such as 'FOLDER/*.parquet'."
        raise InputError(f"{error} {advice}") from error
    files = dict(zip(days, layouts, strict=True))
    if table.is_rule:
        _refuse_blank(table, files)
    groups: dict[tuple[Layout, tuple[str, ...]], list[FileInfo]] = defaultdict(list)
    for file, layout in files.items():
        if layout and layout != _BLANK:
            keys = tuple(partitions_of(root, file.uri)) if _is_columnar(layout) else ()
            groups[layout, keys].append(file)
    scans = []
    for (layout, _), members in groups.items():
        if isinstance(layout, JsonLines):
            alike = (each for each in layouts if isinstance(each, JsonLines) and each == layout)
            layout = replace(layout, others=frozenset().union(*(each.others for each in alike)))
        with translate_read_errors(place):
            scans.append((layout, members, _rows(spark, table, layout, members, root, place)))

    def select_parts(uris: Collection[str]) -> list[Raw]:
        # Spark cannot push a filter on the file name through the Python task that decodes text.
        parts = []
        for layout, members, part in scans:
            selected = [file for file in members if file.uri in uris]
            if not selected:
                parts.append(replace(part, frame=part.frame.limit(0)))
            elif _is_columnar(layout):
                parts.append(part)
            else:
                parts.append(_rows(spark, table, layout, selected, root, place))
        return parts

    size = sum(
        file.size * (_COMPRESSION_RATIO if _is_columnar(layout) or _is_packed(file) else 1)
        for file, layout in files.items()
    )
    parts = [part for _, _, part in scans]
    return Opened(parts, place, size, all(days.values()), tuple(days), select_parts)


def _refuse_blank(table: Input, files: dict[FileInfo, Layout | None]) -> None:
    """A failed export leaves a blank file. Spark's writer may too, but among other parts."""
    blank = [file for file, layout in files.items() if layout == _BLANK]
    for file in blank:
        if len(blank) == len(files) or not file.name.startswith("part-"):
            raise InputError(
                f"{table.key}: {file.name} is empty, as after a failed "
                f"export. For a rule with no rows, write the header alone: {','.join(table.ids)}"
            )


def _rows(
    spark: SparkSession, table: Input, layout: Layout, files: list[FileInfo], root: str, place: str
) -> Raw:
    paths = [Location(spark, file.uri).literal for file in files]
    if isinstance(layout, Delimited):
        return text.delimited_rows(spark, paths, layout)
    if isinstance(layout, JsonLines):
        return text.json_rows(spark, paths, layout)
    if isinstance(layout, Parquet):
        frame = parquet_frame(spark, paths, layout)
    else:
        frame = create_reader(spark).orc(paths, mergeSchema=True)
        frame = frame.selectExpr("*", f"{FILE_PATH} AS {SCANNED_FILE}")
    folders = [partitions_of(root, file.uri) for file in files]
    keys = [key for key in folders[0] if key.lower() not in map(str.lower, frame.columns)]
    frame = frame.selectExpr("*", *(f"{partition_value(key)} AS {identifier(key)}" for key in keys))
    raw = typed_rows(table, frame, place, SCANNED_FILE)
    numbered = [key for key in keys if all(folder[key].isdecimal() for folder in folders)]
    return replace(
        raw, integers=frozenset(role for role in table.ids if raw.names[role] in numbered)
    )


def _is_packed(file: FileInfo) -> bool:
    return PurePosixPath(file.name).suffix.lower() in _COMPRESSED


def _is_columnar(layout: Layout | None) -> bool:
    return isinstance(layout, Parquet) or layout == _ORC


def _get_layout(
    spark: SparkSession, table: Input, file: FileInfo, cache: LayoutCache | None
) -> Layout | None:
    if cache is None or not _is_packed(file):
        return _probe_layout(spark, table, file)
    layout = cache.get_layout(file) or _probe_layout(spark, table, file)
    if isinstance(layout, Delimited | JsonLines):
        cache.add_layout(file, layout)
    return layout


def _probe_layout(spark: SparkSession, table: Input, file: FileInfo) -> Layout | None:
    """None for a file that is known to have no rows."""
    if not file.size:
        return _BLANK
    name = PurePosixPath(file.name)
    suffix = (name.with_suffix("") if _is_packed(file) else name).suffix.lower()
    form = table.source.format or _SUFFIXES.get(suffix)
    place = Location(spark, file.uri)
    with translate_read_errors(str(place)):
        head = b"" if form in _COLUMNAR else streams.read_head(spark, file, _HEAD_BYTES)
        for columnar, magic in _COLUMNAR.items():
            if not form and head.startswith(magic) and b"\0" in head:
                form = columnar
        if form == _ORC:
            return _ORC
        layout: Layout | None
        if form == "parquet":
            layout = parquet_layout(spark, table, file, str(place))
        else:
            is_large = len(head) == _HEAD_BYTES and (_is_packed(file) or file.size > _LINE_BYTES)
            if is_large and streams.has_long_line(spark, file, _LINE_BYTES):
                raise InputError(
                    f"{place} has a line of over {_LINE_BYTES >> 20} MiB, the limit for one line. "
                    "Give each row a line of its own; for a JSON array, with: jq -c '.[]'"
                )
            layout = _text_layout(table, head, form, str(place))
    if file.size > _UNSPLIT_BYTES and not _is_splittable(layout):
        raise InputError(
            f"{place} is over 1 GiB, the limit for a file that one task decodes: text that is not "
            "UTF-8 or has line breaks inside fields, a JSON array, or Parquet with Brotli, UUIDs "
            "or times of day. Split it, or convert it to UTF-8 lines or plain Parquet."
        )
    return layout


def _is_splittable(layout: Layout | None) -> bool:
    if isinstance(layout, Delimited | JsonLines):
        return text.is_splittable(layout)
    return not (isinstance(layout, Parquet) and layout.by_arrow)


def _text_layout(table: Input, head: bytes, form: str | None, where: str) -> Layout | None:
    encoding = table.source.encoding or json.detect_encoding(head)
    lines = split_lines(head.decode(encoding, errors="replace"))
    is_array = re.match(r"\s*\[\s*(?:{\s*\"|]\s*$)", "\n".join(lines))
    if len(head) == _HEAD_BYTES and len(lines) > 1 and not is_array:
        lines.pop()  # cut short
    first = next((line for line in lines if line.strip()), None)
    if first is None:
        return _BLANK
    if "\0" in first:
        raise InputError(
            f"{where} is not {encoding} text, Parquet or ORC. Save a spreadsheet as CSV, unpack "
            f"a zip, end a gzip file's name in .gz, or set {table.key}.encoding."
        )
    if form == "jsonl" or (not form and (is_array or first.lstrip().startswith('{"'))):
        return json_layout(table, lines, encoding, where)
    return delimited_layout(table, lines, encoding, form, where)
