"""Refusing plays whose count or time is in a column that would go unused."""

import re

from socialrec_spark.columns import COUNT, TIMESTAMP
from socialrec_spark.errors import InputError
from socialrec_spark.inputs import names
from socialrec_spark.inputs.checks import Checked
from socialrec_spark.inputs.raw import Raw
from socialrec_spark.inputs.read_errors import translate_read_errors
from socialrec_spark.settings.inputs import InputSettings

_SAMPLE_ROWS = 100
_NUMBER = re.compile(r"[-+]?\d[\d.,]*(?:e[-+]?\d+)?", re.IGNORECASE)
_TIME = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?(?:\D.*)?|\d\d?[-/.]\d\d?[-/.]\d{4}(?:\D.*)?"
    r"|\d\d?/\d\d?/\d\d(?: .*)?"
    r"|1\d{9}(?:\d{3})*(?:\.\d+)?|1\.\d+e(?:9|12)|20\d\d[01]\d[0-3]\d(?:t?\d{2,6}z?)?"
    r"|.*\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b.*\b\d{4}\b.*",
    re.IGNORECASE,
)


def refuse_missed_columns(plays: Checked, config: InputSettings) -> None:
    """Raise if an unused column seems to hold the counts, or the times that `date` needs."""
    opened, declined = plays.opened, plays.table.declined
    needs_time = config.date and not opened.dated_folders and "timestamp" not in declined
    for part in opened.parts:
        suspects = []
        if COUNT not in part.names and "count" not in declined and not config.plays.weight:
            harm = "every row would count as one listen"
            counts = filter(names.suggests_count, part.others)
            suspects += [(name, _NUMBER, "count", harm) for name in counts]
        if needs_time and TIMESTAMP not in part.names:
            harm = "--date would leave out no later listen"
            suspects += [(name, _TIME, "timestamp", harm) for name in part.others]
        with translate_read_errors(opened.place):
            sample = _sample(part) if suspects else {}
        for name, pattern, role, harm in suspects:
            if 2 * sum(bool(pattern.fullmatch(text)) for text in sample[name]) > len(sample[name]):
                raise InputError(
                    f"{opened.place}: the column {name!r} looks like a {role} but is not in use, "
                    f"so {harm}. Use it with --set 'plays.columns.{role}={name}', or say that "
                    f"there is no {role} with --set plays.columns.{role}=none."
                )


def _sample(part: Raw) -> dict[str, list[str]]:
    """The first values of each unused column that are not empty."""
    texts = [f"CAST({column} AS STRING)" for column in part.others.values()]
    rows = part.frame.selectExpr(*texts).take(_SAMPLE_ROWS)
    return {name: [row[at] for row in rows if row[at]] for at, name in enumerate(part.others)}
