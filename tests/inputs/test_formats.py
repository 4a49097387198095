"""One table, saved in many ways."""

import csv
import gzip
import io
import json
import random
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

from socialrec_spark.errors import InputError
from tests.inputs.support import counts

HEADER = ("user_id", "artist", "plays")
ROWS = [
    ("007", "Émile & the Ørnes", 3),
    ("7", '"Weird Al" Yankovic', 2),
    ("7", "Royce da 5'9\"", 1),
    ("ann", "Tea, Toast; Jam", 12),
    ("ann", "NULL", 1),
    ("ann", "静かな海", 4),
]


def written(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def layouts(rows):
    """File name -> content."""
    plain = written([HEADER, *rows])
    return {
        "plain.csv": plain.encode(),
        "packed.csv.gz": gzip.compress(plain.encode()),
        "wide.txt": written([HEADER, *rows], delimiter="\t", quoting=csv.QUOTE_ALL).encode(
            "utf-16"
        ),
        "excel.CSV": written(
            [(" User ID", "ARTIST ", "Plays"), ("",) * 3, *rows], delimiter=";"
        ).encode("utf-8-sig"),
        "titled.csv": f"Listening, last week\n\n{plain}\n\n".encode(),
        "reordered.csv": written([(c, "", b, a) for a, b, c in [HEADER, *rows]]).encode(),
        "lines.jsonl": "\n".join(
            json.dumps(dict(zip(HEADER, r, strict=True))) for r in rows
        ).encode(),
        "table.parquet": pd.DataFrame(rows, columns=HEADER).to_parquet(),
    }


def save_each_layout(folder, rows):
    """Each file gets its own users, so that one read checks them all. Returns the counts."""
    folder.mkdir()
    expected = Counter()
    for name in layouts(rows):
        own = [(f"{user}@{name}", item, plays) for user, item, plays in rows]
        (folder / name).write_bytes(layouts(own)[name])
        for user, item, plays in own:
            expected[user, item] += plays
    return expected


def test_every_layout_gives_the_same_plays(read, tmp_path):
    expected = save_each_layout(tmp_path / "in [1]", ROWS)
    assert counts(read(plays=tmp_path / "in [1]")) == expected


@pytest.mark.parametrize("seed", range(2))
def test_any_text_survives_every_layout(read, tmp_path, seed):
    rng = random.Random(seed)

    def text():
        inside = "".join(rng.choices("ab0 ,;\t\"'\\|%`$é海😀", k=rng.randrange(8)))
        return rng.choice('x"0=') + inside + rng.choice('y"\\')

    rows = [(text(), text(), rng.randint(1, 99)) for _ in range(200)]
    expected = save_each_layout(tmp_path / "in", rows + rows[:20])
    found = read(plays=tmp_path / "in")
    assert counts(found) == expected
    assert found.health["plays"]["read"] == found.health["plays"]["accepted"] == 220 * 8


def test_tabs_without_quoting_load_verbatim(read):
    found = read(plays="\n".join("\t".join(map(str, row)) for row in [HEADER, *ROWS]))
    assert counts(found) == {(user, item): plays for user, item, plays in ROWS}


def test_a_quoted_line_break_is_part_of_its_field(read):
    found = read(plays=written([HEADER, ("u", "two\nlines", 2), ("u", "one", 1)]))
    assert counts(found) == {("u", "two\nlines"): 2, ("u", "one"): 1}


def test_orc_and_catalog_tables_with_nested_fields(spark, read, tmp_path):
    rows = spark.sql("SELECT 5 AS user, named_struct('by', 'Moth') AS song")
    rows.write.saveAsTable("nested_listens", format="orc", path=str(tmp_path / "orc"))
    column = "plays.columns.item=song.by"
    assert counts(read(column, plays=tmp_path / "orc")) == {("5", "Moth"): 1}
    assert counts(read(column, "plays.table=nested_listens")) == {("5", "Moth"): 1}


def test_another_encoding_needs_its_setting(read):
    content = written([HEADER, ROWS[0]]).encode("windows-1252")
    with pytest.raises(InputError, match=r"plays\.encoding"):
        read(plays=content)
    assert counts(read("plays.encoding=windows-1252", plays=content)) == {ROWS[0][:2]: 3}


def test_a_file_without_a_header_needs_positions(read):
    content = "ann\t\tMoth\t2\n"
    with pytest.raises(InputError, match=r"line 1.*plays\.columns\.user=1"):
        read(plays=content)
    positions = {"user": 1, "item": 3, "count": 4}
    assert counts(read(("plays.columns", positions), plays=content)) == {("ann", "Moth"): 2}


@pytest.mark.parametrize(
    ("plays", "message"),
    [
        (Path("/no/such/plays.csv"), "does not exist"),
        (Path("/no/such/plays[.csv"), "does not exist"),
        ("", "it is empty"),
        ("user,item\n", "it is empty"),
        ("user,band\nann,Moth\n", r"no item column.*'band'.*plays\.columns\.item"),
        (b"PK\x03\x04\x14\x00\x00\x00\x08\x00", "Save a spreadsheet as CSV"),
        (b"PAR1\x00\x00 cut short", "may be damaged"),
    ],
)
def test_a_file_that_cannot_be_used_is_explained(read, plays, message):
    with pytest.raises(InputError, match=message):
        read(plays=plays)


def test_filmtrust_loads(read, real_data):
    ratings, trust = (next((real_data / "filmtrust").glob(f"{name}*")) for name in ("rat", "tru"))
    health = read(plays=ratings, friends=trust).health
    assert (health["plays"]["accepted"], health["friends"]["accepted"]) == (35_497, 1_853)
