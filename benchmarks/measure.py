"""Wall time and peak memory of a whole process tree."""

import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Thread

import psutil

ROOT = Path(__file__).resolve().parent.parent
_SAMPLE_SECONDS = 1.5  # reading PSS takes CPU from the job


@dataclass(frozen=True)
class Cost:
    """`exit_code` is None for a run that was stopped at the time limit."""

    exit_code: int | None
    seconds: float
    peak_mib: int


def measure(command: Sequence[str], log: Path, limit: float | None = None) -> Cost:
    """Run to the end. Memory is PSS, which counts a page that forked workers share only once."""
    seen: set[psutil.Process] = set()
    samples, ended = [0], Event()
    start = time.perf_counter()
    with log.open("w") as file:
        process = subprocess.Popen(command, cwd=ROOT, stdout=file, stderr=subprocess.STDOUT)

    def watch() -> None:
        while not ended.wait(_SAMPLE_SECONDS):
            seen.update(family(process.pid))
            samples.append(sum(map(_pss, seen)))

    watcher = Thread(target=watch, daemon=True)
    watcher.start()
    try:
        exit_code = process.wait(limit)
    except subprocess.TimeoutExpired:
        exit_code = None
    seconds = time.perf_counter() - start
    ended.set()
    watcher.join()
    if exit_code is None:
        kill_family(process.pid)
        process.wait()
    # A JVM outlives its Python parent for a moment, and must not slow the next run.
    psutil.wait_procs([each for each in seen if _pss(each)], timeout=10)
    return Cost(exit_code, round(seconds, 2), max(samples) // 2**20)


def family(pid: int) -> list[psutil.Process]:
    """A process and all of its descendants, or nothing once it has ended."""
    try:
        parent = psutil.Process(pid)
        return [parent, *parent.children(recursive=True)]
    except psutil.NoSuchProcess:
        return []


def kill_family(pid: int) -> None:
    """SIGKILL, as if the machine had gone."""
    for process in family(pid):
        with suppress(psutil.NoSuchProcess):
            process.kill()


def _pss(process: psutil.Process) -> int:
    try:
        return int(process.memory_full_info().pss)
    except psutil.Error:
        return 0
