"""One pass over an input: it yields the clean table, and the counts for the health report."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pyspark.sql import DataFrame, Observation
from pyspark.sql import functions as F

from socialrec_spark.columns import COUNT, FIRST_LISTEN, ITEM, TIMESTAMP, USER, USER_IDS
from socialrec_spark.inputs import causes, ids
from socialrec_spark.inputs.checks import FATE, Checked
from socialrec_spark.inputs.listens import IS_HEARD, REPEATS, ROWS, without_repeats
from socialrec_spark.inputs.read_errors import translate_read_errors
from socialrec_spark.inputs.sources import task_count
from socialrec_spark.inputs.totals import sum_by_pair
from socialrec_spark.logs.redact import redact
from socialrec_spark.settings.inputs import InputSettings

Sink = Callable[[DataFrame], None]


@dataclass(frozen=True)
class Cleaned:
    """A clean table and what the pass saw."""

    checked: Checked
    frame: DataFrame  # not materialised
    health: dict[str, Any]
    unfit: set[tuple[str, str]]  # each id family and type that would lose one of these ids
    user_sketch: set[int]  # two tables that share one of these hashes share a user


def clean(
    checked: Checked,
    config: InputSettings,
    id_types: dict[str, str],
    sink: Sink,
    keep_listens: bool = False,
) -> Cleaned:
    """Group the rows, hand those that count to `sink`, and tally all of them on the way.

    Rows of every fate go through the grouping, so that they are tallied in the last stage, where
    Spark counts a retried task once.
    """
    table = checked.table
    fits = ids.fit_tests(table.ids, id_types)
    metrics = {
        "read": f"sum({ROWS})",
        "counted": _of_counted("sum", ROWS),
        "rows": _of_counted("count", "1"),
        "duplicates": _of_counted("sum", REPEATS),
        "unfit": f"array({', '.join(_of_counted('max', test) for test in fits.values())})",
        "sketch": _user_sketch([role for role in table.ids if role in USER_IDS]),
    }
    columns = [f"`{role.column}`" for role in table.roles]
    if table.is_rule or table.is_lists:
        metrics["digest"] = _of_counted("bit_xor", f"xxhash64({', '.join(columns)})")
    is_plays = COUNT in checked.rows.columns
    if is_plays:
        teaching = f"`{COUNT}` > 0 AND {causes.EARLIER} = 0" if keep_listens else f"`{COUNT}` > 0"
        metrics["rows"] = _of_counted("count_if", teaching)
        metrics |= {code: _of_counted("sum", code) for code in causes.ONLY_HEARD}
    for code in causes.SET_ASIDE:
        metrics[code] = f"sum(IF({FATE} = '{code}', {ROWS}, 0))"
    fields = ", ".join(f"'{name}', {metric}" for name, metric in metrics.items())

    grouped = _group(checked, config, keep_listens)
    columns += [FIRST_LISTEN] if is_plays and not keep_listens else []
    observation = Observation()
    watched = grouped.observe(observation, F.expr(f"to_json(named_struct({fields})) AS seen"))
    with translate_read_errors(checked.opened.place, writing=True):
        sink(watched.where(f"{FATE} IS NULL").selectExpr(*columns))
    seen = json.loads(observation.get["seen"])  # which leaves out the null sums of no rows

    read = seen["read"] - 1  # the filler
    accepted = sum(seen.get(key, 0) for key in ("counted", *causes.SET_ASIDE))
    health = {
        "path": redact(checked.opened.place),
        "columns": {k: v for part in checked.opened.parts for k, v in part.names.items()},
        "read": read,
        "accepted": accepted,
        "rejected": read - accepted,
        "causes": {},  # counted when the rejected rows are saved
        **{key: seen.get(key, 0) for key in ("duplicates", *causes.SET_ASIDE, causes.SKIPPED)},
        causes.OUTSIDE: seen.get(causes.OUTSIDE, 0) + seen.get(causes.EARLIER, 0),
        "rows": seen["rows"],
    }
    if "digest" in metrics:
        health["digest"] = f"{seen['rows']}-{seen.get('digest', 0) % 2**64:016x}"
    return Cleaned(
        checked,
        grouped.where(f"{FATE} IS NULL").selectExpr(*columns),
        health,
        unfit={key for key, unfit in zip(fits, seen["unfit"], strict=True) if unfit},
        user_sketch=set(seen["sketch"]) - {None},
    )


def _of_counted(aggregate: str, value: str) -> str:
    return f"{aggregate}(IF({FATE} IS NULL, {value}, NULL))"


def _user_sketch(roles: list[str]) -> str:
    """The lowest and highest hash. They often spare the join that proves that tables overlap."""
    ends = (_of_counted(end, f"xxhash64({role})") for role in roles for end in ("min", "max"))
    return f"array({', '.join(ends)})"


def _group(checked: Checked, config: InputSettings, keep_listens: bool) -> DataFrame:
    """One shuffle, by the first id, serves every grouping after it, and the ratings."""
    table, size, spark = checked.table, checked.opened.size, checked.rows.sparkSession
    is_summed = ROWS in checked.rows.columns
    # Spark drops the tally of a table that it knows to be empty, or to have no row that counts.
    marks = f"IF(id = 0, 'filler', NULL) AS {FATE}", *[f"1L AS {ROWS}"] * is_summed
    filler = spark.range(0, 1, 1, 1).selectExpr(*marks)
    rows = checked.rows.unionByName(filler, allowMissingColumns=True)
    if size is None:
        rows = rows.repartition(table.ids[0])
    else:
        rows = rows.repartition(task_count(spark, size), table.ids[0])
    tally = F.expr(f"count(*) AS {ROWS}")
    if COUNT not in rows.columns:
        keys = [role.column for role in table.roles if role.required or table.is_lists]
        others = [role.column for role in table.roles if role.column not in keys]
        firsts = [
            F.min(F.when(rows[name].cast("string") != "", rows[name])).alias(name)
            for name in others
        ]
        repeats = F.expr(f"count(*) - 1 AS {REPEATS}")
        return rows.groupBy(FATE, *keys).agg(tally, repeats, *firsts)

    if not is_summed:
        rows = without_repeats(rows, checked.has(TIMESTAMP))
    # Single listens keep their counts, so that a window may end on any earlier day.
    is_zeroed = "false" if keep_listens else f"{FATE} <=> '{causes.EARLIER}'"
    listens = rows.selectExpr(
        f"IF({IS_HEARD}, NULL, {FATE}) AS {FATE}",
        *(USER, ITEM, f"`{TIMESTAMP}`", ROWS),
        f"IF({is_zeroed}, 0, `{COUNT}`) AS `{COUNT}`",
        f"IF({FATE} IS NULL, {REPEATS}, 0) AS {REPEATS}",
        *(f"IF({FATE} = '{code}', {ROWS}, 0) AS {code}" for code in causes.ONLY_HEARD),
    )
    if keep_listens:
        return listens
    tallies = [F.expr(f"sum({name}) AS {name}") for name in (ROWS, REPEATS, *causes.ONLY_HEARD)]
    return sum_by_pair(listens, config, [FATE], *tallies)
