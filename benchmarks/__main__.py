"""Runs socialrec and its peers as whole processes, one at a time, on the same files and cores.

speed:    Last.fm grown to each size. DATA holds lastfm-2k/ (socialrec fetch lastfm DATA/lastfm-2k).
quality:  blend against tuned `implicit` ALS on fixed splits. DATA holds lastfm-fixed/,
          douban-book/ and yelp/, each with train, test and social files.
steps:    the neighbour step against a row-level self-join, and the factorization machine
          against MLlib ALS, inside one Spark session.
shuffles: the bytes that an ordinary night shuffles, and its tasks, for each number of cores.
ablation: blend with each signal taken out or put in, on a holdout of the splits' training files.
rankers:  blend's ranker against LightGBM, on lists from the splits' training files.
lists:    reasons, variety, suggested friends and unplayed artists, on lastfm-2k/.
table:    print the tables of earlier results again.
"""

import argparse
import json
import os
import time
from pathlib import Path

from benchmarks import ablation, lists, rankers, shuffles, steps
from benchmarks.grow import Files, add_options, grown
from benchmarks.jobs import JOBS, RACE, Job, peer, socialrec
from benchmarks.measure import ROOT
from benchmarks.runner import Runner
from benchmarks.summary import summarise
from socialrec_spark.platforms import ignore_pandas_version_warning

# File suffix, NDCG's k, and the regularization and alpha that won ALS's search on validation data.
SPLITS = {
    "lastfm-fixed": ("csv", 10, 100, 20),
    "douban-book": ("tsv", 20, 100, 20),
    "yelp": ("tsv", 20, 200, 50),
}


def speed(runner: Runner, args: argparse.Namespace) -> None:
    wanted = {*args.jobs, *(JOBS[name].after for name in args.jobs)}
    jobs = {name: job for name, job in JOBS.items() if name in wanted}
    for size in args.sizes:
        files = grown(
            _existing(args.data / "lastfm-2k"), args.folder, size, args.dates, args.catalogue
        )
        # Taking turns spreads any drift in the machine's speed over all the jobs.
        for _ in range(args.repeats if size < 100 else 1):
            runner.run(files.plays.parent.name, files, jobs)


def split_files(data: Path, name: str) -> Files:
    parts = ("train", "social", "test")
    return Files(*(_existing(data / name / f"{part}.{SPLITS[name][0]}") for part in parts))


def quality(runner: Runner, args: argparse.Namespace) -> None:
    for name in args.splits:
        _, k, regularization, alpha = SPLITS[name]
        files = split_files(args.data, name)
        tuned = f"--rank=128 --iterations=15 --regularization={regularization} --alpha={alpha}"
        jobs = {
            "blend": Job(socialrec("run", f"--top-n={k}")),
            "implicit-als": Job(peer("implicit_als", f"--top-n={k}", *tuned.split())),
        }
        for _ in range(args.repeats):
            runner.run(name, files, {job: jobs[job] for job in args.jobs}, k)


def _existing(path: Path) -> Path:
    if not path.exists():
        raise SystemExit(f"{path} does not exist. See --help for what --data must hold.")
    return path


def _absolute(path: str) -> Path:
    return Path(path).resolve()


def _parser() -> argparse.ArgumentParser:
    common = argparse.ArgumentParser(add_help=False)
    data = os.environ.get("SOCIALREC_DATA", "data")
    common.add_argument("--data", type=_absolute, default=data, help="default: $SOCIALREC_DATA")
    folder = ROOT / "out" / "benchmark"
    common.add_argument("--folder", type=_absolute, default=folder, help="for data and outputs")
    common.add_argument("--results", type=_absolute, help="the JSON file; by default in --folder")
    common.add_argument("--repeats", type=int, default=1, help="sizes from 100 run once")
    common.add_argument("--limit", type=float, metavar="SECONDS", help="stop any run after this")

    parser = argparse.ArgumentParser(
        "scripts/benchmark", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    modes = parser.add_subparsers(dest="mode", required=True)
    race = modes.add_parser("speed", parents=[common])
    race.add_argument("--sizes", type=int, nargs="+", default=[1, 10])
    race.add_argument("--jobs", nargs="+", choices=JOBS, default=list(RACE))
    add_options(race)
    contest = modes.add_parser("quality", parents=[common])
    contest.add_argument("--splits", nargs="+", choices=SPLITS, default=list(SPLITS))
    pair = ["blend", "implicit-als"]
    contest.add_argument("--jobs", nargs="+", choices=pair, default=pair)
    parts = modes.add_parser("steps", parents=[common])
    parts.add_argument("--size", type=int, default=10)
    parts.add_argument("--steps", nargs="+", choices=steps.STEPS, default=list(steps.STEPS))
    spread = modes.add_parser("shuffles", parents=[common])
    spread.add_argument("--size", type=int, default=100)
    spread.add_argument("--cores", type=int, nargs="+", default=[4, 16, 64])
    add_options(spread)
    for mode in ("ablation", "rankers"):
        study = modes.add_parser(mode, parents=[common])
        study.add_argument("--splits", nargs="+", choices=SPLITS, default=list(SPLITS))
    modes.add_parser("lists", parents=[common])
    modes.add_parser("table").add_argument("files", type=Path, nargs="+")
    return parser


def main() -> None:
    args = _parser().parse_args()
    ignore_pandas_version_warning()
    if args.mode == "table":
        print(summarise([run for f in args.files for run in json.loads(f.read_text())["runs"]]))
        return
    if args.mode == "steps":
        lastfm = _existing(args.data / "lastfm-2k")
        warm_up, files = (grown(lastfm, args.folder, size) for size in (1, args.size))
        return steps.compare(args.steps, warm_up, files, args.repeats)
    if args.mode == "shuffles":
        lastfm = _existing(args.data / "lastfm-2k")
        files = grown(lastfm, args.folder, args.size, args.dates, args.catalogue)
        return shuffles.report(files, args.cores, args.folder / "outputs" / files.plays.parent.name)
    if args.mode == "lists":
        return lists.report(_existing(args.data / "lastfm-2k"), args.repeats)
    if args.mode == "rankers":
        return rankers.compare({n: split_files(args.data, n) for n in args.splits}, args.repeats)
    if args.mode == "ablation":
        splits = {name: (split_files(args.data, name), SPLITS[name][1]) for name in args.splits}
        return ablation.ablate(splits, args.repeats)
    file = args.results or args.folder / f"{args.mode}-{time.strftime('%Y%m%d-%H%M%S')}.json"
    runner = Runner(args.folder / "outputs", file, args.limit)
    {"speed": speed, "quality": quality}[args.mode](runner, args)
    print(f"\n{summarise(runner.results)}\n\nSaved in {file}")
    raise SystemExit(any(run["exit_code"] != 0 for run in runner.results))


if __name__ == "__main__":
    main()
