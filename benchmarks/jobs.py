"""The programs that a benchmark runs, each as one command line."""

import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.grow import LOG_DAYS, Files, listen_log
from benchmarks.measure import ROOT

REPLAY = "replay-rec[spark]==0.22.0"


@dataclass(frozen=True)
class Job:
    """`command(files, output)` leaves its results in `output`."""

    command: Callable[[Files, Path], Sequence[object]]
    makes_lists: bool = True
    after: str | None = None  # a job whose output this one carries on from


def socialrec(verb: str, *extra: str) -> Callable[[Files, Path], Sequence[object]]:
    def command(files: Files, output: Path) -> Sequence[object]:
        inputs = ["--plays", files.plays, "--friends", files.friends, "--output", output]
        more = {"predict": ["--pairs", files.test], "evaluate": ["--test", files.test]}
        return [sys.executable, "-m", "socialrec_spark", verb, *inputs, *more.get(verb, []), *extra]

    return command


def peer(name: str, *extra: str) -> Callable[[Files, Path], Sequence[object]]:
    def command(files: Files, output: Path) -> Sequence[object]:
        python = _replay_python() if name == "replay_knn" else sys.executable
        return [python, "-m", f"benchmarks.peers.{name}", files.plays, output, *extra]

    return command


def _replay_python() -> Path:
    """RePlay's own environment, made on first use."""
    venv, uv = ROOT / ".venv-replay", Path(sys.prefix, "bin", "uv")
    python = venv / "bin" / "python"
    if not python.exists():
        subprocess.run([uv, "venv", "-q", "--python", sys.executable, venv], check=True)
    install = ["pip", "install", "-q", "--compile-bytecode", "--python", str(python), REPLAY]
    subprocess.run([uv, *install], check=True)
    return python


def _night(number: int, files: Files, output: Path) -> Sequence[object]:
    plays = files.next_plays if number and files.next_plays else files.plays
    run = socialrec("run", "--date", str(LOG_DAYS[number - 2]))
    return run(Files(plays, files.friends, files.test), output)


def _from_log(form: int, number: int, files: Files, output: Path) -> Sequence[object]:
    return _night(number, listen_log(files)[form], output)


def _show(_: Files, output: Path) -> Sequence[object]:
    return [sys.executable, "-m", "socialrec_spark", "show", output, "--user", "2"]


def _api(files: Files, output: Path) -> Sequence[object]:
    return [sys.executable, "-m", "benchmarks.notebook", files.plays, files.friends, output]


_LIKE_MLLIB = [
    f"--set=models.deepwalk-fm.{s}" for s in ("features=ids", "rank=64", "iterations=10")
]
RACE = {
    "blend-first": Job(partial(_night, 0)),
    "blend-next": Job(partial(_night, 1), after="blend-first"),
    "ssm": Job(socialrec("run", "--model", "ssm")),
    "fm-ids": Job(socialrec("run", "--model", "deepwalk-fm", *_LIKE_MLLIB)),
    "deepwalk-fm": Job(socialrec("run", "--model", "deepwalk-fm")),
    "mllib-als": Job(peer("mllib_als")),
    "replay-knn": Job(peer("replay_knn")),
    "implicit-als": Job(peer("implicit_als")),
}
JOBS = RACE | {
    "log-first": Job(partial(_from_log, 0, 0)),
    "log-next": Job(partial(_from_log, 0, 1), after="log-first"),
    "totals-first": Job(partial(_from_log, 1, 0)),
    "totals-next": Job(partial(_from_log, 1, 1), after="totals-first"),
    "api": Job(_api),
    "predict": Job(socialrec("predict", "--model", "ssm"), makes_lists=False),
    "evaluate": Job(socialrec("evaluate"), makes_lists=False),
    "tune": Job(socialrec("tune", "--set", "tune.trials=3"), makes_lists=False),
    "show": Job(_show, makes_lists=False, after="blend-first"),
}
