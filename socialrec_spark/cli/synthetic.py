"""A seeded, invented data set with the shape of real listening data.

Popularity, activity and friend counts have long tails. Each user has a main and a second taste
community, most friends share the main one, and people pick up artists from their friends.
The plays span the weeks up to yesterday, in which new artists appear and fade, and some are skips.
"""

import datetime
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

_FIRST = """
Amber Brittle Cobalt Copper Drowsy Feral Gilded Glacial Hollow Humming Lacquered Lunar Marbled
Mossy Nomad Opal Paper Quartz Rusted Saffron Salted Slow Static Tidal Umber Velvet Vesper Wicker
Woolen Zinc
"""
_LAST = """
Almanacs Anchors Aviaries Beacons Cartographers Cinders Compasses Estuaries Ferries Foxgloves
Gondolas Harbours Herons Kilns Lanterns Marmots Meridians Moths Orchards Otters Parasols
Pendulums Pylons Quarries Semaphores Sundials Thistles Trams Turbines Walruses
"""
_LINE_UPS = ("", " Trio", " Collective", " Quartet", " Ensemble", " Society")
_COMMUNITIES = 12
_DAYS = 70
_NEW_ARTISTS = 40


def generate(folder: Path, users: int = 1_000, seed: int = 0) -> dict[str, Path]:
    """Write plays.csv, friends.csv and items.csv, and return their paths by input name."""
    rng = np.random.default_rng(seed)
    items = max(users * 3 // 2, 200)
    community = rng.integers(_COMMUNITIES, size=users)
    friends = _friendships(rng, community)
    plays = _plays(rng, community, friends, items)
    plays = _with_timeline(rng, plays, community, items)
    items += _NEW_ARTISTS
    tables = {
        "plays": plays,
        "friends": friends,
        "items": pd.DataFrame({"item_id": np.arange(items), "name": _names(rng, items)}),
    }
    folder.mkdir(parents=True, exist_ok=True)
    paths = {name: folder / f"{name}.csv" for name in tables}
    for name, table in tables.items():
        table.to_csv(paths[name], index=False)
    return paths


def _draw(
    rng: np.random.Generator, wanted: np.ndarray, groups: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """For each wanted group, one of its members by weight. Group -1 is everyone."""
    drawn = np.empty(len(wanted), dtype=np.int64)
    for group in np.unique(wanted):
        chances = weights * ((groups == group) | (group < 0))
        places = np.flatnonzero(wanted == group)
        drawn[places] = rng.choice(len(groups), len(places), p=chances / chances.sum())
    return drawn


def _friendships(rng: np.random.Generator, community: np.ndarray) -> pd.DataFrame:
    sociability = rng.lognormal(0, 1, len(community))
    user = _draw(rng, np.full(6 * len(community), -1), community, sociability)
    circle = np.where(rng.random(len(user)) < 0.85, community[user], -1)
    friend = _draw(rng, circle, community, sociability)
    links = pd.DataFrame(
        {"user_id": np.minimum(user, friend), "friend_id": np.maximum(user, friend)}
    )
    return links[user != friend].drop_duplicates().sort_values(["user_id", "friend_id"])


def _plays(
    rng: np.random.Generator, community: np.ndarray, friends: pd.DataFrame, items: int
) -> pd.DataFrame:
    users = len(community)
    genre, fame = np.arange(items) % _COMMUNITIES, 1 / (np.arange(items) + 8.0)
    second = rng.integers(_COMMUNITIES, size=users)
    user = np.repeat(np.arange(users), 3 + rng.lognormal(3.2, 0.7, users).astype(int))
    mood = rng.random(len(user))
    taste = np.select([mood < 0.65, mood < 0.85], [community[user], second[user]], -1)
    own = pd.DataFrame({"user_id": user, "item_id": _draw(rng, taste, genre, fame)})

    reverse = friends.rename(columns={"user_id": "friend_id", "friend_id": "user_id"})
    heard = pd.concat([friends, reverse]).merge(own.rename(columns={"user_id": "friend_id"}))
    borrowed = heard.sample(frac=0.02, random_state=rng)[["user_id", "item_id"]]
    plays = pd.concat([own, borrowed], ignore_index=True)

    loved = genre[plays["item_id"]] == community[plays["user_id"]]
    plays["plays"] = np.ceil(rng.lognormal(2 + loved, 1.1)).astype(int)
    # A few people have just joined: they have friends, and no plays yet.
    newcomers = np.flatnonzero(rng.random(users) < 0.04)
    plays = plays[~plays["user_id"].isin(newcomers)]
    return plays.groupby(["user_id", "item_id"], as_index=False).sum()


def _with_timeline(
    rng: np.random.Generator, plays: pd.DataFrame, community: np.ndarray, first_new: int
) -> pd.DataFrame:
    """Date the plays, and add those of new artists, whom their own community takes up first."""
    users, new = np.unique(plays["user_id"]), np.arange(_NEW_ARTISTS)
    is_own = community[users, None] == (first_new + new) % _COMMUNITIES
    appeal = np.where(is_own, 0.5, 0.02) * rng.lognormal(0, 0.5, _NEW_ARTISTS)
    fan, artist = np.nonzero(rng.random(is_own.shape) < appeal)
    fresh = pd.DataFrame({"user_id": users[fan], "item_id": first_new + artist})
    fresh["plays"] = rng.integers(1, 20, len(fresh))
    fresh["day"] = artist * _DAYS // _NEW_ARTISTS + rng.exponential(6, len(fresh)).astype(int)
    rows = pd.concat([plays.assign(day=rng.integers(_DAYS, size=len(plays))), fresh])
    rows = rows[rows["day"] < _DAYS].sort_values(["day", "user_id", "item_id"])
    start = np.datetime64(datetime.datetime.now(datetime.UTC).date()) - np.timedelta64(_DAYS, "D")
    is_skip = (rows["plays"] == 1) & (rng.random(len(rows)) < 0.5)
    return rows.assign(
        date=start + rows["day"].to_numpy().astype("timedelta64[D]"),
        ms_played=np.where(is_skip, 8_000, 200_000 * rows["plays"]),
    ).drop(columns="day")


def _names(rng: np.random.Generator, items: int) -> list[str]:
    bands = rng.permutation([" ".join(words) for words in product(_FIRST.split(), _LAST.split())])
    return [f"{bands[item % len(bands)]}{_line_up(item // len(bands))}" for item in range(items)]


def _line_up(turn: int) -> str:
    """What tells apart the bands that share two words."""
    return _LINE_UPS[turn] if turn < len(_LINE_UPS) else f" {turn}"
