"""Benchmark data: hetrec2011-lastfm-2k grown by cloning its users, and a raw listen log.

python -m benchmarks.grow LASTFM_DIR OUT_DIR --sizes 1 10 100 [--dates] [--catalogue]
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

SWAPPED = 0.4  # of a clone's artists, for those of the original's friends
REWIRED = 0.2  # of friendships, which lead into another copy of the network
HELD_OUT = 0.1  # of the pairs, for NDCG
NEW_NEXT_NIGHT = 0.01  # of the pairs, which only the next night has
LOG_DAYS = np.arange(
    "2026-03-01", "2026-04-01", dtype="datetime64[D]"
)  # the last is the next night's
LOG_ROWS = 1_000_000  # a day
DATED_DAYS = 180
# In a growing catalogue, so many copies of the users share a copy of each item that is this rare.
COPIES_A_CATALOGUE, RARE_LISTENERS = 15, 5


@dataclass(frozen=True)
class Files:
    """One data set. Every job reads `plays`, but for the night after, which reads `next_plays`."""

    plays: Path
    friends: Path
    test: Path
    next_plays: Path | None = None


def grown(
    lastfm: Path, folder: Path, factor: int, dates: bool = False, catalogue: bool = False
) -> Files:
    """The data at `factor` times the users, written under `folder` unless it is there."""
    home = folder / f"{factor}x{'-dated' * dates}{'-wide' * catalogue}"
    files = Files(*(home / f"{name}.tsv" for name in ("plays", "friends", "test", "plays-next")))
    if home.exists():
        return files
    rng = np.random.default_rng([0, factor])
    plays, friends = grow(*read_lastfm(lastfm), factor, rng, catalogue)
    lot = rng.random(len(plays))
    if dates:
        age = np.where(lot < HELD_OUT + NEW_NEXT_NIGHT, 0, rng.integers(1, DATED_DAYS, len(lot)))
        plays["timestamp"] = (LOG_DAYS[-1] - age.astype("m8[D]")).astype("M8[s]").astype(np.int64)
    next_night = plays[lot >= HELD_OUT].copy()
    next_night["plays"] += rng.random(len(next_night)) < 0.05  # Old favourites are played too.
    tables = {
        "plays": plays[lot >= HELD_OUT + NEW_NEXT_NIGHT],
        "friends": friends,
        "test": plays[lot < HELD_OUT],
        "plays-next": next_night,
    }
    draft = home.with_suffix(".partial")
    for name, table in tables.items():
        _write(pa.Table.from_pandas(table, preserve_index=False), draft / f"{name}.tsv", "\t")
    draft.rename(home)
    return files


def read_lastfm(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Plays, and friendships in both directions."""
    plays = pd.read_table(folder / "user_artists.dat", header=0, names=["user", "item", "plays"])
    return plays, pd.read_table(folder / "user_friends.dat", header=0, names=["user", "friend"])


def grow(
    plays: pd.DataFrame,
    friends: pd.DataFrame,
    factor: int,
    rng: np.random.Generator,
    catalogue: bool,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Copy 0 is the original. Without a growing `catalogue`, every audience grows instead."""
    stride = int(max(plays["user"].max(), friends["user"].max())) + 1
    copy = np.repeat(np.arange(factor), len(plays))
    user, item, count = (np.tile(plays[name], factor) for name in ("user", "item", "plays"))
    swaps = np.flatnonzero((rng.random(len(user)) < SWAPPED) & (copy > 0))
    friend = _pick(rng, friends["user"].to_numpy(), friends["friend"].to_numpy(), user[swaps])
    theirs = _pick(rng, plays["user"].to_numpy(), plays["item"].to_numpy(), friend)
    item[swaps] = np.where(theirs >= 0, theirs, item[swaps])
    if catalogue:
        listeners = np.bincount(plays["item"])
        item += (listeners[item] <= RARE_LISTENERS) * (copy // COPIES_A_CATALOGUE) * len(listeners)
    clones = pd.DataFrame({"user": user + copy * stride, "item": item, "plays": count})

    once = friends[friends["user"] < friends["friend"]]
    near = np.repeat(np.arange(factor), len(once))
    far = np.where(rng.random(len(near)) < REWIRED, rng.integers(factor, size=len(near)), near)
    left = np.tile(once["user"], factor) + near * stride
    right = np.tile(once["friend"], factor) + far * stride
    links = pd.DataFrame({"user": np.r_[left, right], "friend": np.r_[right, left]})
    return clones.drop_duplicates(["user", "item"]), links.sort_values(["user", "friend"])


def _pick(
    rng: np.random.Generator, keys: np.ndarray, values: np.ndarray, wanted: np.ndarray
) -> np.ndarray:
    """For each wanted key, one of its values at random, or -1 if it has none."""
    order = np.argsort(keys, kind="stable")
    start, end = (np.searchsorted(keys[order], wanted, side) for side in ("left", "right"))
    place = start + (rng.random(len(wanted)) * (end - start)).astype(np.int64)
    return np.where(end > start, values[order].take(place, mode="clip"), -1)


def listen_log(files: Files) -> tuple[Files, Files]:
    """The data as single listens, drawn by play count, in a folder a day; and as their totals."""
    home = files.plays.with_name("log")
    if not home.exists():
        rng, draft = np.random.default_rng(0), home.with_suffix(".partial")
        plays = pd.read_table(files.plays, usecols=["user", "item", "plays"])
        chances = plays["plays"].to_numpy() / plays["plays"].sum()
        totals = plays.assign(plays=0, timestamp=np.datetime64(0, "s"))
        for day in LOG_DAYS:
            pair = rng.permutation(
                np.repeat(np.arange(len(plays)), rng.multinomial(LOG_ROWS, chances))
            )
            times = day + np.sort(rng.integers(86_400, size=LOG_ROWS)).astype("m8[s]")
            listens = {name: plays[name].to_numpy()[pair] for name in ("user", "item")}
            table = pa.table(listens | {"timestamp": times})
            _write(table, draft / "listens" / f"date={day}" / "listens.csv", ",")
            totals["plays"] += np.bincount(pair, minlength=len(plays))
            totals.loc[np.unique(pair), "timestamp"] = day
            if day in LOG_DAYS[-2:]:
                summed = pa.Table.from_pandas(totals[totals["plays"] > 0], preserve_index=False)
                _write(summed, draft / f"totals-{day}.csv", ",")
        draft.rename(home)
    first, second = (home / f"totals-{day}.csv" for day in LOG_DAYS[-2:])
    return Files(home / "listens", files.friends, files.test), Files(
        first, files.friends, files.test, second
    )


def _write(table: pa.Table, path: Path, delimiter: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(f"{delimiter.join(table.column_names)}\n".encode())
        options = csv.WriteOptions(include_header=False, delimiter=delimiter, quoting_style="none")
        csv.write_csv(table, file, options)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dates", action="store_true", help="give each pair a day")
    parser.add_argument("--catalogue", action="store_true", help="let it grow with the users")


def main() -> None:
    parser = argparse.ArgumentParser(description="Write the benchmark's data.")
    parser.add_argument("lastfm", type=Path, help="the folder that `socialrec fetch lastfm` filled")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1, 10, 100])
    add_options(parser)
    args = parser.parse_args()
    for factor in args.sizes:
        print(grown(args.lastfm, args.folder, factor, args.dates, args.catalogue).plays)


if __name__ == "__main__":
    main()
