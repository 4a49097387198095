"""Keys, indexes and concurrent writers of an exported PostgreSQL table."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from socialrec_spark.errors import ExportError, OutputLockedError
from socialrec_spark.settings.export import JdbcSettings
from socialrec_spark.workflows.nightly.export import jdbc
from socialrec_spark.workflows.nightly.export.ledger import Ledger
from socialrec_spark.workflows.nightly.export.postgres import Postgres
from tests.export.support import PASSWORD, create_rows
from tests.nightly.support import opened

pytestmark = pytest.mark.slow
# Random characters, since PostgreSQL compresses a repetitive index entry.
LONG_ID = "".join(map(chr, random.Random(0).choices(range(0x4E00, 0x9FFF), k=950)))
PRIMARY_KEY = [["PRIMARY KEY (user_id, rank)"]]


class Table:
    def __init__(self, spark, postgres, directory):
        self.spark, self.sql, self.directory = spark, postgres.sql, directory
        self.settings = JdbcSettings(url=postgres.url, table="lists", user="app", password=PASSWORD)
        self.options = jdbc._build_options(spark, self.settings)

    def open_ledger(self, output="out"):
        return Ledger(opened(self.directory / output), "jdbc", "lists")

    def export_run(self, run_id, last_user_id="u39", confirm=lambda: None, output="out"):
        rows = create_rows(self.spark, run_id, last_user_id)
        jdbc.export_to_database(rows, run_id, self.settings, self.open_ledger(output), confirm)

    def create_legacy_table(self):
        """Create the table as earlier releases did: with an unnamed index and no key."""
        create_rows(self.spark, "old").write.jdbc(self.settings.url, "lists", None, self.options)
        self.sql("CREATE INDEX ON lists (user_id)")
        self.open_ledger().record_export("old")

    def count_by_run(self):
        rows = self.sql("SET lock_timeout = 2000; SELECT run_id, count(*) FROM lists GROUP BY 1")
        return {run_id: int(row_count) for run_id, row_count in rows[1:]}

    def list_constraints(self):
        condition = "conrelid = 'lists'::regclass AND contype <> 'n'"
        return self.sql(f"SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE {condition}")

    @contextmanager
    def open_transaction(self):
        database = Postgres(self.spark, self.settings.url, self.options)
        with closing(database), database.open_transaction():
            yield database

    def wait_until_blocked(self, future):
        deadline = time.monotonic() + 60
        while not self.sql("SELECT 1 FROM pg_locks WHERE NOT granted"):
            assert not future.done(), future.result()
            assert time.monotonic() < deadline
            time.sleep(0.05)


@pytest.fixture
def table(spark, postgres, tmp_path):
    postgres.sql(
        "DROP TABLE IF EXISTS lists; DROP PUBLICATION IF EXISTS everything;"
        "CREATE PUBLICATION everything FOR ALL TABLES;"
        "ALTER ROLE app SET default_transaction_isolation = 'repeatable read'"
    )
    return Table(spark, postgres, tmp_path)


def test_published_table_has_a_key_and_staging_rows_are_not_replicated(table):
    table.export_run("first")
    table.sql("SELECT pg_create_logical_replication_slot('changes', 'test_decoding')")
    table.export_run("second")
    changed_tables = table.sql(
        "SELECT DISTINCT split_part(data, ':', 1) "
        "FROM pg_logical_slot_get_changes('changes', NULL, NULL) WHERE data LIKE 'table %'"
    )
    assert changed_tables == [["table app.lists"]]
    assert (table.count_by_run(), table.list_constraints()) == ({"second": 40}, PRIMARY_KEY)


def test_legacy_table_with_duplicate_rows_is_upgraded(table):
    table.create_legacy_table()
    table.sql("INSERT INTO lists SELECT * FROM lists")
    for run_id in ("first", "second"):
        table.export_run(run_id)
        assert (table.count_by_run(), table.list_constraints()) == ({run_id: 40}, PRIMARY_KEY)
    assert table.sql("SELECT count(*) FROM pg_indexes WHERE tablename = 'lists'") == [["1"]]


def test_open_reader_postpones_the_upgrade_but_not_the_rows(table):
    table.create_legacy_table()
    table.sql("DROP PUBLICATION everything")
    with table.open_transaction() as reader:
        reader.count_rows("lists")
        table.export_run("first")
        assert (table.count_by_run(), table.list_constraints()) == ({"first": 40}, [])
    table.export_run("second")
    assert table.list_constraints() == PRIMARY_KEY


def test_extra_and_reordered_columns_are_tolerated(table):
    table.export_run("first")
    table.sql("ALTER TABLE lists DROP item_id, ADD note text DEFAULT 'x', ADD item_id text")
    table.export_run("second")
    rows = table.sql("SELECT note, item_id, run_id, count(*) FROM lists GROUP BY 1, 2, 3")
    assert rows == [["x", "item", "second", "40"]]


@pytest.mark.parametrize("state", ["absent", "legacy", "keyed"])
def test_long_id_is_exported_and_indexed(table, state):
    if state == "legacy":
        table.create_legacy_table()
    elif state == "keyed":
        table.export_run("old")
    lookup = f"SELECT run_id FROM lists WHERE user_id = '{LONG_ID}'"
    for run_id in ("first", "second"):
        table.export_run(run_id, LONG_ID)
        assert table.sql(lookup) == [[run_id]]
    assert "socialrec_hash_" in str(table.sql(f"SET enable_seqscan = off; EXPLAIN {lookup}"))


def test_export_waits_for_an_overlapping_writer_and_readers_do_not(table):
    table.export_run("old")
    with ThreadPoolExecutor() as executor:
        with table.open_transaction() as writer:
            writer.execute(
                "CREATE TEMP TABLE copy AS SELECT * FROM lists",
                "DELETE FROM lists",
                "INSERT INTO lists SELECT * FROM copy",
            )
            future = executor.submit(table.export_run, "new")
            table.wait_until_blocked(future)
            assert table.count_by_run() == {"old": 40}
        future.result()
    assert table.count_by_run() == {"new": 40}


@pytest.mark.parametrize("exists", [False, True])
def test_stalled_export_does_not_overwrite_a_later_one(table, monkeypatch, exists):
    if exists:
        table.export_run("old")
    lock_table, is_superseded = Postgres.lock_table, False

    def export_later_run_then_lock(database, name):
        nonlocal is_superseded
        monkeypatch.undo()
        # With its staging table intact, only the check under the lock stops the stalled export.
        table.open_ledger().record_export("stalled")
        table.export_run("later")
        is_superseded = True
        lock_table(database, name)

    def confirm():
        if is_superseded:
            raise OutputLockedError("The lease has expired.")

    monkeypatch.setattr(Postgres, "lock_table", export_later_run_then_lock)
    with pytest.raises(OutputLockedError):
        table.export_run("stalled", confirm=confirm)
    assert table.count_by_run() == {"later": 40}


@pytest.mark.parametrize(("output", "expected_run"), [("out", "second"), ("other", "first")])
def test_concurrent_creation_replaces_only_the_same_output(table, output, expected_run):
    table.export_run("first")
    table.sql("ALTER TABLE lists RENAME TO uncommitted")
    with ThreadPoolExecutor() as executor:
        with table.open_transaction() as creator:
            creator.lock_table("lists")
            creator.rename_table("uncommitted", "lists")
            future = executor.submit(table.export_run, "second", output=output)
            table.wait_until_blocked(future)
        assert isinstance(future.exception(), ExportError if output == "other" else type(None))
    assert table.count_by_run() == {expected_run: 40}
