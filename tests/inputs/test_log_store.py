"""Whatever happens to a log, the store gives what a full read would."""

import gzip
import itertools
import logging
import shutil
from types import SimpleNamespace

import pandas as pd
import pyarrow.parquet as pq
import pytest

from socialrec_spark.config.root import Config
from socialrec_spark.errors import InputError
from socialrec_spark.inputs import snapshot
from socialrec_spark.inputs.log_store import LogStore
from socialrec_spark.storage import Location, local
from tests.inputs.support import folder_of, rewrite_keeping_time

HEADER = "user,item,time,ms_played\n"


def listens(day, users="abc"):
    return "".join(
        f"{user}-user,i{(day + hour) % 3},2026-03-0{day} 1{hour}:00:00,{20_000 * hour}\n"
        for user in users
        for hour in range(1, 6)
    )


@pytest.fixture
def log(spark, tmp_path, caplog):
    folder, attempts = tmp_path / "a log é 100%+", itertools.count()
    folder.mkdir()
    caplog.set_level(logging.INFO, "socialrec")

    def read(config, store):
        home = tmp_path / f"snapshot-{next(attempts)}"
        found = snapshot(spark, config, Location(spark, str(home)), store=store)
        plays = found.tables["plays"].selectExpr(
            "user_id", "item_id", "round(count, 6)", "timestamp", "date(first_listen)"
        )
        rejected = (
            pd.read_parquet(home / "rejected").values.tolist()
            if (home / "rejected").exists()
            else []
        )
        return sorted(plays.collect()), found.health, sorted(rejected)

    def check(**keys):
        """The number of files read in each pass."""
        config = Config.model_validate({"plays": str(folder), "max_rejected_share": 0.5} | keys)
        caplog.clear()
        store = LogStore(Location(spark, str(tmp_path / "store")), "1")
        assert read(config, store) == read(config, None)
        return [record.args[0] for record in caplog.records if "files of plays" in record.msg]

    def write(name, rows, encoding="utf-8"):
        (folder / f"{name}.csv").write_text(HEADER + rows, encoding)

    return SimpleNamespace(check=check, write=write, folder=folder, store=tmp_path / "store")


@pytest.mark.slow
def test_late_copied_rewritten_and_deleted_files_and_a_moving_window(log):
    for day in (1, 2, 3):
        log.write(day, listens(day) + "x,i0,2026-03-01,99000\n" + "y,i0,never,1\n" * 2)
    moving = {"window_days": 2, "half_life_days": 3}
    assert log.check(date="2026-03-02", **moving) == [3]
    log.write(4, listens(4), "utf-16")
    assert log.check(date="2026-03-04", **moving) == [1]
    log.write("late", listens(2, "cd") + listens(5))  # those of c are copies
    assert log.check(date="2026-03-05", window_days=9) == [1, 2]
    log.write(3, listens(3, "ae"))
    (log.folder / "2.csv").unlink()
    assert log.check(date="2026-03-05", window_days=9) == [2]
    shutil.rmtree(next(log.store.glob("*/shard=20513")))  # the first of March
    assert log.check(date="2026-03-05", window_days=9) == [1]
    assert log.check(date="2026-03-06", window_days=4) == []


@pytest.mark.slow
def test_other_settings_read_it_again_and_an_excluded_user_leaves(log, tmp_path):
    def stored():
        tables = map(pq.read_table, log.store.rglob("*.parquet"))
        return {user for table in tables for user in table["user_id"].to_pylist()}

    for day in (1, 2):
        log.write(day, listens(day))
    assert log.check() == [2]
    assert "b-user" in stored()
    (tmp_path / "gone.csv").write_text("user\nb-user\n")
    assert log.check(rules={"excluded": str(tmp_path / "gone.csv")}) == [2]
    assert stored() == {"a-user", "c-user", None}
    assert log.check(plays={"path": str(log.folder), "weight": "ms_played / 1e5"}) == [2]
    assert log.check(plays={"path": str(log.folder), "where": "time < current_date()"}) == []
    assert not stored()


def test_an_export_that_is_written_anew_is_not_kept(log):
    for day in (1, 2):
        for part in "ab":
            log.write(f"part-{part}", listens(day, part) * day)
        assert log.check() == []
    log.write("part-c", listens(3))
    assert log.check() == [3]


@pytest.mark.slow
def test_store_rereads_file_rewritten_with_same_size_and_time(log):
    for day in (1, 2):
        log.write(day, listens(day))
    assert log.check() == [2]
    rewrite_keeping_time(log.folder / "1.csv", HEADER + listens(1, "xyz"))
    assert log.check() == [1]
    for file in log.folder.iterdir():
        file.chmod(0o600)
    assert log.check() == [2]


@pytest.mark.slow
def test_store_rebuilds_shard_with_missing_or_truncated_file(log):
    for day in (1, 2, 3):
        log.write(day, listens(day))
    assert log.check() == [3]
    next(log.store.glob("*/shard=20513/*.parquet")).unlink()
    next(log.store.glob("*/shard=20514/*.parquet")).write_bytes(b"PAR1")
    assert log.check() == [2]


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_stored_compressed_files_are_not_opened_again(spark, tmp_path, monkeypatch, encoding):
    directory, store = tmp_path / "in", LogStore(Location(spark, str(tmp_path / "store")), "1")
    config = Config.model_validate({"plays": str(directory)})

    def write_day(day, rows=None):
        content = gzip.compress((HEADER + (rows or listens(day))).encode(encoding))
        folder_of(tmp_path, {f"{day}.csv.gz": content})

    def count_rows():
        output = Location(spark, str(tmp_path / "snapshot"))
        return snapshot(spark, config, output, store=store).health["plays"]["read"]

    # Without versions, the store cannot see the damage below, and any read of it would fail.
    monkeypatch.setattr(local, "get_version", lambda stat: "constant")
    write_day(1)
    write_day(2)
    assert count_rows() == 30
    for file in directory.iterdir():
        rewrite_keeping_time(file, b"x" * file.stat().st_size)
    write_day(3)
    assert count_rows() == 45
    write_day(4, listens(4) + "x" * (34 << 20))
    with pytest.raises(InputError, match=r"4\.csv\.gz has a line of over 16 MiB"):
        count_rows()
