"""Reading Parquet by each file's own footer, so that a column that is not used cannot matter."""

import json
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession

from socialrec_spark.columns import TIMESTAMP
from socialrec_spark.inputs import kinds, streams
from socialrec_spark.inputs.kinds import Input
from socialrec_spark.inputs.raw import FILE, FILE_PATH, SCANNED_FILE
from socialrec_spark.inputs.read_errors import create_damage_error
from socialrec_spark.inputs.sql import identifier, schema_of
from socialrec_spark.spark.parquet import create_reader
from socialrec_spark.storage import FileInfo

_TAIL_BYTES = 2**16
_LIST, _NULL, _FOREIGN = "array<string>", "void", "foreign"  # foreign: a type that Spark lacks
_PHYSICAL = {"BOOLEAN": "boolean", "INT32": "int", "INT64": "bigint", "INT96": "timestamp"}
_PHYSICAL |= {"FLOAT": "float", "DOUBLE": "double"}
_LOGICAL = {"String": "string", "Enum": "string", "JSON": "string", "Date": "date", "Null": _NULL}
_INTEGERS = {8: "tinyint", 16: "smallint", 32: "int", 64: "bigint", 128: "decimal(20,0)"}

Path = tuple[str, ...]


@dataclass(frozen=True)
class Parquet:
    """Files with equal layouts are read together."""

    columns: tuple[tuple[Path, str], ...]  # with their Spark types
    by_arrow: bool  # Spark lacks the codec or a needed type, so one Python task decodes each file


def parquet_layout(spark: SparkSession, table: Input, file: FileInfo, where: str) -> Parquet | None:
    """None for a file with no rows."""
    tail = streams.read_tail(spark, file, _TAIL_BYTES)
    footer_size = int.from_bytes(tail[-8:-4], "little") + 8
    if tail.endswith(b"PAR1") and len(tail) < footer_size < file.size:
        tail = streams.read_tail(spark, file, footer_size)
    try:
        footer = pq.read_metadata(pa.BufferReader(tail))
    except (pa.ArrowException, OSError) as error:
        raise create_damage_error(where, str(error)) from error
    if not footer.num_rows:
        return None
    types = {column.path: _spark_type(column) for column in footer.schema}
    paths = list(_leaves(footer.schema.to_arrow_schema()))
    names = [".".join(path) for path in paths]
    columns = tuple((path, types.get(name, _LIST)) for path, name in zip(paths, names, strict=True))
    found = kinds.match_columns(table, names)
    # Beside a time, the other columns tell listens apart.
    needed = columns if TIMESTAMP in found else [columns[index] for index in found.values()]
    is_brotli = footer.row_group(0).column(0).compression == "BROTLI"
    return Parquet(columns, is_brotli or any(kind == _FOREIGN for _, kind in needed))


def _leaves(fields: Any, *above: str) -> Iterator[Path]:
    for field in fields:
        if pa.types.is_struct(field.type):
            yield from _leaves(field.type, *above, field.name)
        else:
            yield (*above, field.name)


def _spark_type(column: Any) -> str:
    logical = json.loads(column.logical_type.to_json())
    if column.max_repetition_level:
        return _LIST
    match logical["Type"]:
        case "None":
            return _PHYSICAL.get(column.physical_type, "binary")
        case "Int":
            return _INTEGERS[logical["bitWidth"] * (1 if logical["isSigned"] else 2)]
        case "Decimal" if logical["precision"] <= 38:
            return f"decimal({logical['precision']},{logical['scale']})"
        case "Timestamp" if logical["timeUnit"] == "nanoseconds":
            return "bigint"
        case "Timestamp":
            return "timestamp" if logical["isAdjustedToUTC"] else "timestamp_ntz"
    return _LOGICAL.get(logical["Type"], _FOREIGN)


def parquet_frame(spark: SparkSession, paths: list[str], layout: Parquet) -> DataFrame:
    """SCANNED_FILE, then each column under its dotted name. Those that are not decoded are null."""
    skipped = (_LIST, _NULL) if layout.by_arrow else (_LIST, _NULL, _FOREIGN)
    read = {path: kind for path, kind in layout.columns if kind not in skipped}
    if layout.by_arrow:
        frame, file = _decoded(spark, paths, list(read)), FILE
        values = {
            path: f"c{at}" if kind == _FOREIGN else f"try_cast(c{at} AS {kind})"
            for at, (path, kind) in enumerate(read.items())
        }
    else:
        frame, file = create_reader(spark).schema(schema_of(read)).parquet(*paths), FILE_PATH
        values = {path: identifier(*path) for path in read}
    nulls = {_LIST: f"CAST(NULL AS {_LIST})"}
    return frame.selectExpr(
        f"{file} AS {SCANNED_FILE}",
        *(
            f"{values.get(path, nulls.get(kind, 'NULL'))} AS {identifier('.'.join(path))}"
            for path, kind in layout.columns
        ),
    )


def _decoded(spark: SparkSession, paths: list[str], columns: list[Path]) -> DataFrame:
    """FILE, and `columns` as text in c0, c1 and so on."""
    names = [".".join(path) for path in columns]

    def as_text(column: Any) -> Any:
        kind = getattr(column.type, "storage_type", column.type)
        if kind == pa.binary(16):
            values = column.cast(kind).to_pylist()
            return pa.array([each and str(uuid.UUID(bytes=each)) for each in values], pa.string())
        if pa.types.is_timestamp(kind) and kind.unit == "ns":
            column = column.cast(pa.int64())
        return column.cast(pa.string())

    def decode(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for file in (row for batch in batches for row in batch.to_pylist()):
            content = pa.BufferReader(file["content"])
            for batch in pq.ParquetFile(content, coerce_int96_timestamp_unit="us").iter_batches():
                rows = pa.table(batch)
                while any(map(pa.types.is_struct, rows.schema.types)):
                    rows = rows.flatten()
                texts = {f"c{at}": as_text(rows[name].chunk(0)) for at, name in enumerate(names)}
                yield pa.record_batch({FILE: [file[FILE]] * len(rows), **texts})

    files = create_reader(spark).format("binaryFile").load(paths)
    schema = ", ".join([f"{FILE} string", *(f"c{at} string" for at in range(len(names)))])
    return files.selectExpr(f"{FILE_PATH} AS {FILE}", "content").mapInArrow(decode, schema)
