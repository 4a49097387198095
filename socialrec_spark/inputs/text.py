"""Cutting text files into fields, in the JVM and in splittable tasks wherever the file allows.

Files are read as lines and cut afterwards, because a rejected row is saved as it was written,
and because Spark's CSV reader takes a row with a stray quote or too few fields for a good one.
"""

import bz2
import gzip
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from pyspark.sql import DataFrame, SparkSession

from socialrec_spark.inputs import causes
from socialrec_spark.inputs.layout import Delimited, JsonLines, records, split_lines
from socialrec_spark.inputs.raw import BROKEN, FILE, FILE_PATH, LINE, Raw, other_columns
from socialrec_spark.inputs.sql import first_of, identifier, literal, matches, schema_of
from socialrec_spark.spark.parquet import create_reader

if TYPE_CHECKING:
    import pyarrow as pa

_BOM = literal("\ufeff")
_UNIT_SEPARATOR = "\x1f"  # for lines of one field, as Spark's parser must have a delimiter
_BATCH_LINES = 100_000
_MALFORMED = "_malformed_json_line"


def is_splittable(layout: Delimited | JsonLines) -> bool:
    """Whether Spark's line reader can take the file. Otherwise one Python task decodes it."""
    multiline = layout.multiline if isinstance(layout, Delimited) else layout.is_array
    return layout.encoding in ("utf-8", "utf-8-sig") and not multiline


def _lines(spark: SparkSession, paths: list[str], layout: Delimited | JsonLines) -> DataFrame:
    if is_splittable(layout):
        # Files that were joined with `cat` keep their byte order marks.
        line = f"IF(startswith(value, {_BOM}), substr(value, 2), value)"
        rows = create_reader(spark).text(paths)
        return rows.selectExpr(f"{FILE_PATH} AS {FILE}", f"{line} AS {LINE}")

    def decode(batches: Iterator["pa.RecordBatch"]) -> Iterator["pa.RecordBatch"]:
        import pyarrow as pa

        for file in (row for batch in batches for row in batch.to_pylist()):
            codec = {".gz": gzip.decompress, ".bz2": bz2.decompress}
            content = codec.get(PurePosixPath(file["path"]).suffix.lower(), bytes)(file["content"])
            lines = split_lines(content.decode(layout.encoding, errors="replace"))
            if isinstance(layout, Delimited) and layout.multiline:
                lines = list(records(lines, layout.delimiter or "\0", layout.escape))
            elif isinstance(layout, JsonLines) and layout.is_array:
                elements = json.loads("\n".join(lines))
                lines = [json.dumps(element) for element in elements]
            for start in range(0, len(lines), _BATCH_LINES):
                part = lines[start : start + _BATCH_LINES]
                yield pa.record_batch({FILE: [file["path"]] * len(part), LINE: part})

    files = create_reader(spark).format("binaryFile").load(paths).select("path", "content")
    return files.mapInArrow(decode, f"{FILE} string, {LINE} string")


def delimited_rows(spark: SparkSession, paths: list[str], layout: Delimited) -> Raw:
    """The rows of CSV-like files. Spaces around a field are dropped unless they are quoted."""
    width, delimiter = len(layout.names), layout.delimiter or "\0"
    kept = [f"btrim({LINE}, {literal(delimiter + ' ' + chr(9))}) != ''"]
    # Lines have no numbers in a split file, so the header is known by its text. That also drops
    # the headers inside files that were joined with `cat`.
    kept += [f"{LINE} != {literal(line)}" for line in layout.skipped]
    lines = _lines(spark, paths, layout).where(" AND ".join(kept))

    is_quoted = _is_quoted(layout)
    schema = ", ".join(f"c{index} string" for index in range(width))
    options = {"sep": layout.delimiter or _UNIT_SEPARATOR, "escape": layout.escape}
    options |= {"ignoreLeadingWhiteSpace": "true", "ignoreTrailingWhiteSpace": "true"}
    pairs = ", ".join(f"'{key}', {literal(value)}" for key, value in options.items())
    separator = " +" if delimiter == " " else delimiter if delimiter in ",;\t" else f"\\{delimiter}"
    if len(delimiter) > 1:
        separator = _regex(delimiter)
    line = f"trim({LINE})" if delimiter == " " else LINE
    cut = lines.selectExpr(
        FILE,
        LINE,
        # Most lines have no quote, and splitting them is several times quicker than parsing.
        f"IF({is_quoted}, NULL, split({line}, {literal(separator)}, -1)) AS cells",
        f"IF({is_quoted}, from_csv({line}, '{schema}', map({pairs})), NULL) AS parsed",
    )
    field, between = _field_pattern(layout), _regex(delimiter)
    broken = first_of(
        [
            ("cells IS NOT NULL", f"IF(size(cells) = {width}, NULL, '{causes.WIDTH}')"),
            (matches(line, f"{field}(?:{between}{field}){{{width - 1}}}"), "NULL"),
            (matches(line, f"{field}(?:{between}{field})*+"), f"'{causes.WIDTH}'"),
        ],
        f"'{causes.QUOTE}'",
    )
    cell = "IF(cells IS NULL, parsed.c{0}, trim(get(cells, {0})))".format
    fields = [f"{cell(index)} AS `{role}`" for role, index in layout.roles]
    spare, others = other_columns({name: cell(index) for name, index in layout.others})
    return Raw(
        cut.selectExpr(FILE, LINE, f"{broken} AS {BROKEN}", *fields, *spare),
        {role: layout.names[index] for role, index in layout.roles},
        point_is_decimal=delimiter in (",", " ", "::"),
        others=others,
    )


def _regex(text: str) -> str:
    return "".join(rf"\x{{{ord(character):x}}}" for character in text)


def _is_quoted(layout: Delimited) -> str:
    if layout.quoted is False:
        return "false"
    has_quote = f"contains({LINE}, '\"')"
    if layout.quoted:
        return has_quote
    # Only a CSV writer opens a field with a quote and then escapes a quote inside it.
    escapes = literal(r'(?:^|\t)"[^\t]*?(?:""|\\")|(?:^|\t)""(?:\t|$)')
    return f"({has_quote} AND {LINE} RLIKE {escapes})"


def _field_pattern(layout: Delimited) -> str:
    """One field: quoted and closed, or not opening with a quote."""
    delimiter = _regex(layout.delimiter or "\0")
    inside = r'[^"]++|""' if layout.escape == '"' else r'[^"\\]++|\\.'
    space = "" if layout.delimiter == " " else " *+"
    return rf'{space}(?:"(?:{inside})*+"{space}|(?!")[^{delimiter}]*+)'


def json_rows(spark: SparkSession, paths: list[str], layout: JsonLines) -> Raw:
    """The rows of JSON Lines files. Every field is read as text, so no id changes its value."""
    used = [path for _, path in layout.paths]
    unused = _unambiguous(layout.others, used)
    schema = schema_of(dict.fromkeys([*used, *unused, (_MALFORMED,)], "STRING"))
    options = f"map('columnNameOfCorruptRecord', '{_MALFORMED}')"
    lines = _lines(spark, paths, layout).where(f"trim({LINE}) != ''")
    parsed = lines.selectExpr(FILE, LINE, f"from_json({LINE}, {literal(schema)}, {options}) AS doc")
    broken = f"IF(doc.{_MALFORMED} IS NULL, NULL, '{causes.JSON}') AS {BROKEN}"
    fields = [f"{identifier('doc', *path)} AS `{role}`" for role, path in layout.paths]
    names = {role: ".".join(path) for role, path in layout.paths}
    spare, others = other_columns({".".join(path): identifier("doc", *path) for path in unused})
    rows = parsed.selectExpr(FILE, LINE, broken, *fields, *spare)
    return Raw(rows, names, layout.integers, others=others)


def _unambiguous(
    unused: frozenset[tuple[str, ...]], used: list[tuple[str, ...]]
) -> list[tuple[str, ...]]:
    """The unused fields that one schema can hold: not also an object, nor spelled in two cases."""
    leaves = {*unused, *used}
    objects = {path[:end] for path in leaves for end in range(1, len(path))}
    spellings = Counter(str(path).lower() for path in [*leaves, *objects])
    return [
        path
        for path in sorted(unused)
        if all(spellings[str(path[: end + 1]).lower()] == 1 for end in range(len(path)))
    ]
