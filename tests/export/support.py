"""A reader that polls an exported table while runs come and go."""

import threading
from contextlib import contextmanager
from itertools import groupby

import pytest

from socialrec_spark.errors import ExportError
from socialrec_spark.workflows.nightly.export import job
from socialrec_spark.workflows.nightly.export.ledger import COLUMNS
from socialrec_spark.workflows.nightly.job import run_nightly
from socialrec_spark.workflows.nightly.runs import export_current, rollback
from tests.nightly.support import configure, current, write_inputs

USERS = 40
PASSWORD = "not'a real;one"


@contextmanager
def polling(read):
    """Yields a list that is filled with each change in what `read` gives or raises."""
    seen, changes, done = [read()], [], threading.Event()

    def poll():
        while not done.wait(0.02):
            try:
                seen.append(read())
            except Exception as error:
                seen.append(error)

    reader = threading.Thread(target=poll)
    reader.start()
    try:
        yield changes
    finally:
        done.set()
        reader.join()
    changes += [value for value, _ in groupby([*seen, read()])]


def night(spark, folder, day, export):
    """Its lists are as long as its day's number, so that a table's size tells its run."""
    inputs = write_inputs(folder / "in", USERS)
    config = configure(inputs, folder / "out", date=f"2026-03-0{day}", top_n=day, export=export)
    return [(run_nightly(spark, config)["run_id"], USERS * day)]


def check_catalog_table(spark, folder, monkeypatch, export):
    """Through an export, one that dies as it writes, its repeat, and a rollback."""
    name, reader = export["table"], spark.newSession()

    def read():
        reader.catalog.refreshTable(name)
        return [tuple(row) for row in reader.table(name).groupBy("run_id").count().collect()]

    def dying(*arguments, rows=job._rows):
        last = "IF(user_id = '039' AND rank = 3, raise_error('killed'), score) AS score"
        whole = rows(*arguments).repartition(4)
        return whole.selectExpr(*(last if it == "score" else it for it in whole.columns))

    first = night(spark, folder, 1, export)
    with polling(read) as seen:
        second = night(spark, folder, 2, export)
        with monkeypatch.context() as patch, pytest.raises(ExportError, match="socialrec export"):
            patch.setattr(job, "_rows", dying)
            night(spark, folder, 3, export)
        assert read() == second
        third = [(current(folder / "out"), USERS * 3)]
        export_current(str(folder / "out"), spark)
        assert read() == third
        rollback(str(folder / "out"), spark=spark)
    assert seen == [first, second, third, second]


def create_rows(spark, run_id, last_user_id="u39"):
    """Create 40 rows in the exported schema, one for each user."""
    return spark.range(0, USERS, numPartitions=1).selectExpr(
        f"IF(id = 39, '{last_user_id}', concat('u', id)) AS user_id",
        "'item' AS item_id",
        "1 AS rank",
        "0.5D AS score",
        *(f"'{name}' AS {name}" for name in COLUMNS[4:-2]),
        f"'{run_id}' AS run_id",
        "DATE '2026-03-01' AS run_date",
    )
