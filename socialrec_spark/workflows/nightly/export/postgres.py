"""Locks, keys and indexes of an exported PostgreSQL table.

The primary key is (user_id, rank). A B-tree cannot store a very long id, so a table that receives
one has a hash index on user_id instead, and is replicated by its complete rows.
"""

import secrets
import time

from py4j.protocol import Py4JJavaError

from socialrec_spark.columns import RANK, USER
from socialrec_spark.logs.progress import log
from socialrec_spark.workflows.nightly.export.database import Database

# A B-tree entry has at most 2,704 bytes, including its header and the rank.
_MAX_KEY_BYTES = 2_600
_KEY_PREFIX, _HASH_PREFIX = "socialrec_key_", "socialrec_hash_"
# Conditions on pg_index and pg_class. Earlier releases created the index on user_id unnamed.
_IS_KEY_INDEX = f"starts_with(relname, '{_KEY_PREFIX}')"
_IS_HASH_INDEX = f"starts_with(relname, '{_HASH_PREFIX}')"
_IS_LEGACY_INDEX = (
    f"relname ~ '_{USER}_idx[0-9]*$' AND NOT indisunique "
    f"AND pg_get_indexdef(indexrelid) LIKE '% USING btree ({USER})'"
)
_LOCK_ATTEMPTS, _LOCK_TIMEOUT_MS = 5, 200
_LOCK_NOT_AVAILABLE, _INSUFFICIENT_PRIVILEGE = "55P03", "42501"


class Postgres(Database):
    """`TableName` admits no quotes, so a table name is safe inside a string literal."""

    def has_table(self, table: str) -> bool:
        """Test for a table without raising an error, which would abort the transaction."""
        # Reading pg_class refreshes the name cache, which a wait for an advisory lock leaves stale.
        name = self.quote_table(table)
        return self._has_rows(f"SELECT 1 FROM pg_class WHERE oid = to_regclass('{name}')")

    def configure_staging_table(self, staging_table: str) -> None:
        """Keep the table out of publications: a subscriber stops at a table that it lacks."""
        self.execute(f"ALTER TABLE {self.quote_table(staging_table)} SET UNLOGGED")

    def prepare_table(self, table: str, staging_table: str) -> None:
        """Give the table indexes that accept the staged ids, and a replica identity."""
        staging = self.quote_table(staging_table)
        has_long_ids = self._has_rows(
            f"SELECT 1 FROM {staging} WHERE octet_length({USER}::text) > {_MAX_KEY_BYTES} LIMIT 1"
        )
        if not self.has_table(table):
            table = staging_table
            self.execute(f"ALTER TABLE {staging} SET LOGGED")
            if not has_long_ids:
                key = f"CONSTRAINT {_create_name(_KEY_PREFIX)} PRIMARY KEY ({USER}, {RANK})"
                self.execute(f"ALTER TABLE {staging} ADD {key}")
        name = self.quote_table(table)
        set_identity = f"ALTER TABLE {name} REPLICA IDENTITY FULL"
        if has_long_ids:
            if not self._list_indexes(table, _IS_HASH_INDEX):
                index = _create_name(_HASH_PREFIX)
                self._alter_table(table, f"CREATE INDEX {index} ON {name} USING hash ({USER})")
            if statements := self._build_drops(table, f"{_IS_KEY_INDEX} OR {_IS_LEGACY_INDEX}"):
                self._alter_table(table, *statements, set_identity)
        is_default = f"SELECT 1 FROM pg_class WHERE oid = '{name}'::regclass AND relreplident = 'd'"
        if self._has_rows(is_default) and not self._list_indexes(table, "indisprimary"):
            # This stays after `upgrade_table`, since a subscriber's copy may have no key.
            self._alter_table(table, set_identity)

    def lock_table(self, table: str) -> None:
        """Exclude other writers, but no readers. This must begin the transaction."""
        *schema, name = self._split_name(table)
        namespace = f"'{schema[-1]}'" if schema else "current_schema()"
        self.execute(
            # A stricter level would keep the snapshot from before the wait for the lock.
            "SET TRANSACTION ISOLATION LEVEL READ COMMITTED",
            # The server releases the locks of an export that stalls inside its transaction.
            "SET LOCAL idle_in_transaction_session_timeout = '5min'",
            f"SELECT pg_advisory_xact_lock(hashtext({namespace}), hashtext('{name}'))",
        )
        if self.has_table(table):
            self.execute(f"LOCK TABLE {self.quote_table(table)} IN SHARE ROW EXCLUSIVE MODE")

    def upgrade_table(self, table: str) -> None:
        """Add the primary key in steps, none of which scans the table while it blocks readers."""
        if self._list_indexes(table, f"indisprimary OR {_IS_HASH_INDEX}"):
            return
        name, index = self.quote_table(table), _create_name(_KEY_PREFIX)
        alter, check = f"ALTER TABLE {name}", "socialrec_key_not_null"
        steps = [
            [
                *self._build_drops(table, _IS_KEY_INDEX),  # left by an interrupted upgrade
                f"{alter} DROP CONSTRAINT IF EXISTS {check}",
                f"{alter} ADD CONSTRAINT {check} "
                f"CHECK ({USER} IS NOT NULL AND {RANK} IS NOT NULL) NOT VALID",
            ],
            [
                f"{alter} VALIDATE CONSTRAINT {check}",
                f"CREATE UNIQUE INDEX {index} ON {name} ({USER}, {RANK})",
            ],
            [
                f"{alter} ADD PRIMARY KEY USING INDEX {index}",
                f"{alter} DROP CONSTRAINT {check}",
                *self._build_drops(table, _IS_LEGACY_INDEX),
            ],
        ]
        for statements in steps:
            if not self._alter_table(table, *statements):
                return

    def _has_rows(self, sql: str) -> bool:
        return bool(list(self.query_values(sql)))

    def _list_indexes(
        self, table: str, condition: str, expression: str = "indexrelid::regclass"
    ) -> list[str]:
        sql = (
            f"SELECT {expression} FROM pg_index JOIN pg_class ON oid = indexrelid "
            f"WHERE indrelid = '{self.quote_table(table)}'::regclass AND ({condition})"
        )
        return list(self.query_values(sql))

    def _build_drops(self, table: str, condition: str) -> list[str]:
        statement = (
            "CASE WHEN indisprimary THEN "
            "format('ALTER TABLE %s DROP CONSTRAINT IF EXISTS %I', indrelid::regclass, relname) "
            "ELSE format('DROP INDEX IF EXISTS %s', indexrelid::regclass) END"
        )
        return self._list_indexes(table, condition, statement)

    def _alter_table(self, table: str, *statements: str) -> bool:
        """Run DDL in one transaction, and return False if it is postponed to the next export.

        New readers queue behind DDL that waits for its lock, so each wait is short.
        """
        for _ in range(_LOCK_ATTEMPTS):
            try:
                with self.open_transaction():
                    self.lock_table(table)
                    self.execute(f"SET LOCAL lock_timeout = {_LOCK_TIMEOUT_MS}", *statements)
                return True
            except Py4JJavaError as error:
                state, message = (
                    error.java_exception.getSQLState(),
                    error.java_exception.getMessage(),
                )
                if state == _INSUFFICIENT_PRIVILEGE:
                    break
                if state != _LOCK_NOT_AVAILABLE:
                    raise
                time.sleep(_LOCK_TIMEOUT_MS / 1000)
        log.warning("The next export retries altering the key of %s: %s", table, message)
        return False


def _create_name(prefix: str) -> str:
    return prefix + secrets.token_hex(6)
