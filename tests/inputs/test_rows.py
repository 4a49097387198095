"""What becomes of each row."""

import uuid
from datetime import UTC, datetime

import pandas as pd
import pytest

from socialrec_spark.errors import InputError
from socialrec_spark.inputs import listing
from tests.inputs.support import counts

GOOD = "user,item,count\nann,Moth,2\nbob,Kiln,1\n"
BAD = {
    "ann,Moth": "wrong number of fields",
    'ann,"Moth,1': "stray or unclosed quote",
    ",Moth,1": "user is empty",
    "ann,Moth,": "count is empty",
    "ann,Moth,3d": "count is not a number",
    "ann,Moth,NaN": "count is not a number",
    'ann,Moth,"1,234"': "count has an ambiguous separator",
    "ann,Moth,0": "count is zero or negative",
    "ann,Moth,99999999999999999999": "count is above",
    f"ann,{'m' * 1_001},1": "field longer",
}


def test_rows_read_are_accepted_or_saved_with_their_cause(read, tmp_path):
    found = read("max_rejected_share=1", plays=GOOD + "\n".join(BAD))
    health = found.health["plays"]
    assert (health["read"], health["accepted"], health["rejected"]) == (2 + len(BAD), 2, len(BAD))
    assert counts(found) == {("ann", "Moth"): 2, ("bob", "Kiln"): 1}
    saved = pd.read_parquet(tmp_path / "read-0/snapshot/rejected").set_index("row").cause
    assert {row: saved[row][: len(cause)] for row, cause in BAD.items()} == BAD


def test_too_many_rejects_name_the_file_the_line_and_the_cause(read):
    with pytest.raises(InputError, match=r"plays\.csv, line 4: count is not a number"):
        read(plays=GOOD + "ann,Kiln,many\n")


def test_a_stated_decimal_mark_settles_a_count(read):
    found = read("plays.decimal=,", plays="user;item;count\nann;a;1.234\nann;b;2,5\nann;c;7\n")
    assert counts(found) == {("ann", "a"): 1234, ("ann", "b"): 2.5, ("ann", "c"): 7}


def test_a_listen_counts_once_however_its_time_is_spelled(read):
    spellings = [
        *("2026-05-04T10:30:00Z", "2026-05-04 12:30:00+02:00", "2026/05/04 10:30:00"),
        *('"04 May 2026, 10:30"', "1777890600", "1777890600000", "2026-05-04T10:31:00Z"),
    ]
    found = read(plays="user,item,timestamp\n" + "\n".join(f"u,i,{time}" for time in spellings))
    assert counts(found) == {("u", "i"): 2}
    assert found.health["plays"]["duplicates"] == 5
    latest = found.inputs.plays.first().timestamp
    assert latest.astimezone(UTC) == datetime(2026, 5, 4, 10, 31, tzinfo=UTC)


def test_an_ambiguous_date_needs_its_format(read):
    content = "user,item,date\nu,i,04/05/2026\nu,i,04/05/2026\nu,j,05/05/2026\n"
    with pytest.raises(InputError, match=r"plays\.timestamp_format"):
        read(plays=content)
    found = read("plays.timestamp_format=dd/MM/yyyy", "date=2026-05-04", plays=content)
    assert counts(found) == {("u", "i"): 2}


def test_a_spreadsheets_day_number_is_not_taken_for_1970_in_a_backfill(read):
    with pytest.raises(InputError, match="timestamp is invalid"):
        read("date=2026-01-01", plays="user,item,timestamp\nu,i,46083.38\n")


def test_a_window_over_daily_folders_decays_with_age(read, tmp_path):
    for day in range(1, 9):
        (tmp_path / f"log/date=2026-05-0{day}").mkdir(parents=True)
        (tmp_path / f"log/date=2026-05-0{day}/part.csv").write_text(f"user,item\nu,{day}\nu,all\n")
    found = read("date=2026-05-07", "window_days=3", "half_life_days=1", plays=tmp_path / "log")
    assert counts(found) == {("u", "5"): 0.25, ("u", "6"): 0.5, ("u", "7"): 1, ("u", "all"): 1.75}


def test_ids_stay_distinct_and_come_back_in_their_type(read, tmp_path):
    items = ["007", "7", str(2**63 - 1), str(uuid.UUID(int=5))]
    users = [2**63 - 1, 2**63 - 2, 7, -7]
    pd.DataFrame({"user": users, "item": items}).to_parquet(tmp_path / "plays.parquet")

    found = read(plays=tmp_path / "plays.parquet", friends="user,friend\n7,-7\n")
    restored = found.restore_ids(found.inputs.plays).select("user_id", "item_id")
    assert sorted(map(tuple, restored.collect())) == sorted(zip(users, items, strict=True))
    assert found.inputs.friends.join(found.inputs.plays, "user_id", "inner").count() == 1

    found = read(plays=tmp_path / "plays.parquet", friends="user,friend\n7,007\n")
    assert tuple(found.restore_ids(found.inputs.friends).first()) == ("7", "007")


def test_friends_who_share_no_id_with_the_plays_are_an_error(read):
    with pytest.raises(InputError, match="No user of"):
        read(plays=GOOD, friends="user,friend\n1,2\n")


def test_an_input_that_changes_while_it_is_read_stops_the_run(read, tmp_path, monkeypatch):
    plays, file_states = tmp_path / "plays.csv", listing.file_states
    plays.write_text(GOOD)

    def then_append(*args):
        states = file_states(*args)
        plays.write_text(plays.read_text() + "cy,Moth,1\n")
        return states

    monkeypatch.setattr(listing, "file_states", then_append)
    with pytest.raises(InputError, match="changed while it was being read"):
        read(plays=plays)


def test_a_rule_table_may_lose_no_row(read):
    with pytest.raises(InputError, match="a rule table may have none"):
        read("max_rejected_share=1", plays=GOOD, dislikes="user,item\nann,Kiln\nbob\n")
