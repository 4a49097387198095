"""A JDBC connection from the Spark driver's JVM, with the operations that any database supports."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from py4j.protocol import Py4JError
from pyspark.sql import SparkSession


class Database:
    """Table names are unquoted, as in `export.jdbc.table`, unless a method says otherwise."""

    def __init__(self, spark: SparkSession, url: str, options: dict[str, str]) -> None:
        jvm: Any = spark._jvm
        self._jvm = jvm
        self._gateway: Any = spark.sparkContext._gateway
        sql = jvm.org.apache.spark.sql
        if "driver" in options:
            sql.execution.datasources.jdbc.DriverRegistry.register(options["driver"])
        properties = jvm.java.util.Properties()
        for key in options.keys() & {"user", "password"}:
            properties.setProperty(key, options[key])
        self._dialect = sql.jdbc.JdbcDialects.get(url)
        self._connection = jvm.java.sql.DriverManager.getConnection(url, properties)

    def close(self) -> None:
        with suppress(Py4JError):
            self._connection.close()

    def _split_name(self, table: str) -> list[str]:
        """Split a name, in the letter case that the database gives to unquoted identifiers."""
        metadata = self._connection.getMetaData()
        if metadata.storesLowerCaseIdentifiers():
            table = table.lower()
        return (table.upper() if metadata.storesUpperCaseIdentifiers() else table).split(".")

    def quote_column(self, column: str) -> str:
        """Quote a column name, keeping its letter case."""
        return str(self._dialect.quoteIdentifier(column))

    def quote_table(self, table: str) -> str:
        """Quote each part of a table name."""
        return ".".join(map(self._dialect.quoteIdentifier, self._split_name(table)))

    def execute(self, *statements: str) -> None:
        """Execute statements in order. Outside `open_transaction`, each one commits."""
        with closing(self._connection.createStatement()) as statement:
            for sql in statements:
                statement.execute(sql)

    def query_values(self, sql: str) -> Iterator[str]:
        """Yield the first column of each row as text. The query runs on the first iteration."""
        with closing(self._connection.createStatement()) as statement:
            result = statement.executeQuery(sql)
            while result.next():
                yield result.getString(1)

    @contextmanager
    def open_transaction(self) -> Iterator[None]:
        """Commit the statements of the block, or roll them back if it raises."""
        self._connection.setAutoCommit(False)
        try:
            yield
            self._connection.commit()
        except BaseException:
            with suppress(Py4JError):
                self._connection.rollback()
            raise
        finally:
            with suppress(Py4JError):
                self._connection.setAutoCommit(True)

    def has_table(self, table: str) -> bool:
        """Test for a table. An unreadable table counts as absent, and creating it then fails."""
        try:
            self.list_columns(table)
        except Py4JError:
            return False
        return True

    def list_columns(self, table: str) -> list[str]:
        """List the column names of a table."""
        sql = f"SELECT * FROM {self.quote_table(table)} WHERE 1 = 0"
        with closing(self._connection.createStatement()) as statement:
            metadata = statement.executeQuery(sql).getMetaData()
            return [metadata.getColumnName(1 + index) for index in range(metadata.getColumnCount())]

    def count_rows(self, table: str) -> int:
        """Count the rows of a table."""
        (row_count,) = self.query_values(f"SELECT count(*) FROM {self.quote_table(table)}")
        return int(row_count)

    def rename_table(self, old_name: str, new_name: str) -> None:
        """Rename a table within its schema."""
        identifiers = self._jvm.org.apache.spark.sql.connector.catalog.Identifier

        def build_identifier(table: str) -> Any:
            *schema, name = self._split_name(table)
            namespace = self._gateway.new_array(self._jvm.java.lang.String, len(schema))
            namespace[:] = schema
            return identifiers.of(namespace, name)

        self.execute(self._dialect.renameTable(*map(build_identifier, (old_name, new_name))))

    # Steps of an export that have no portable SQL. `Postgres` implements them.

    def configure_staging_table(self, staging_table: str) -> None:
        """Configure the staging table while it is empty."""

    def prepare_table(self, table: str, staging_table: str) -> None:
        """Make `table`, or the staging table that will become it, accept the staged rows."""

    def lock_table(self, table: str) -> None:
        """Exclude other writers until the transaction ends, even if `table` does not exist."""

    def upgrade_table(self, table: str) -> None:
        """Add the key that `table` lacks, after its rows were replaced."""
