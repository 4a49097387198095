"""Running jobs one at a time, judging their lists, and saving each result as it comes."""

import json
import os
import platform
import shutil
from collections.abc import Mapping
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import psutil

from benchmarks import scoring
from benchmarks.grow import Files
from benchmarks.jobs import Job
from benchmarks.measure import measure


class Runner:
    """Outputs and logs go under `folder`, and all results so far into `results_file`."""

    def __init__(self, folder: Path, results_file: Path, limit: float | None) -> None:
        self._folder, self._file, self._limit = folder, results_file, limit
        self.results: list[dict[str, Any]] = []

    def run(self, data: str, files: Files, jobs: Mapping[str, Job], k: int = 10) -> None:
        """Each job once, in order."""
        home = self._folder / data
        home.mkdir(parents=True, exist_ok=True)
        for name, job in jobs.items():
            output, log = home / (job.after or name), home / f"{name}.log"
            if job.after is None:
                shutil.rmtree(output, ignore_errors=True)
            command = [str(part) for part in job.command(files, output)]
            cost = measure(command, log, self._limit)
            result = {"data": data, "job": name, **asdict(cost), "command": command}
            if cost.exit_code == 0 and job.makes_lists:
                result |= _judge(output, files, k)
            if job.after and result.get("reused_ranker") is False:
                result["exit_code"] = 1  # It was another first night, so it must not count.
            self._save(result)
            failure = f"  FAILED, see {log}" if result["exit_code"] != 0 else ""
            print(f"{data:<13}{name:<14}{cost.seconds:8.1f} s{failure}", flush=True)

    def _save(self, result: dict[str, Any]) -> None:
        self.results.append(result)
        machine = {
            "platform": platform.platform(),
            "cores": len(os.sched_getaffinity(0)),
            "memory_gib": round(psutil.virtual_memory().total / 2**30),
            **{name: version(name) for name in ("pyspark", "implicit")},
        }
        self._file.parent.mkdir(parents=True, exist_ok=True)
        self._file.write_text(json.dumps({"machine": machine, "runs": self.results}, indent=1))


def _judge(output: Path, files: Files, k: int) -> dict[str, Any]:
    facts = {}
    if (output / "CURRENT").exists():
        run = output / "runs" / (output / "CURRENT").read_text().strip()
        manifest = json.loads((run / "manifest.json").read_text())
        learned = manifest["learned"]
        reused = bool(learned) and learned["run_id"] != run.name
        facts = {"stages": manifest["timings"], "reused_ranker": reused}
        output = run / "recommendations"
    lists, test = scoring.read_lists(output), scoring.read_pairs(files.test)
    quality = {"ndcg": scoring.ndcg(lists, test, k), "items": scoring.distinct_items(lists, test)}
    return {"k": k, **quality, **facts}
