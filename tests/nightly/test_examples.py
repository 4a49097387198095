import datetime
import re
import subprocess
from pathlib import Path

import pytest

from tests.nightly.support import table

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("code", [0, 3])
def test_the_cron_line_runs_for_yesterday_and_speaks_only_on_failure(tmp_path, code):
    crontab = (ROOT / "conf" / "crontab.example").read_text()
    [command] = re.findall(r"^0 3 \* \* \* ([^%]*?)$", crontab, re.MULTILINE)  # cron cuts at a %
    program, log = tmp_path / "socialrec", tmp_path / "a log"
    program.write_text(f'#!/bin/sh\necho "$@"\nexit {code}\n')
    program.chmod(0o755)
    settings = dict(re.findall(r"^(\w+)=(.*)$", crontab, re.MULTILINE))
    settings |= {"SOCIALREC": str(program), "LOG": str(log)}

    ran = subprocess.run(command, shell=True, env=settings, capture_output=True, text=True)

    *arguments, date = log.read_text().split()
    assert arguments == ["run", "--config", settings["CONFIG"], "--date"]
    age = datetime.datetime.now(datetime.UTC).date() - datetime.date.fromisoformat(date)
    assert age.days in (1, 2)  # midnight may have passed since
    assert (ran.returncode, bool(ran.stdout + ran.stderr)) == (code, bool(code))


def test_the_documented_ways_to_read_the_current_run(spark, output, monkeypatch):
    page = (ROOT / "docs" / "output.md").read_text()
    with_pandas, with_spark = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    monkeypatch.chdir(output.parent)
    first, second = {}, {"spark": spark, "output": output}
    exec(with_pandas, first)
    exec(with_spark, second)
    assert len(first["lists"]) == second["lists"].count() == len(table(output)) > 0
