"""One judge for every program's lists, which shares no code with any of them."""

from pathlib import Path

import numpy as np
import pandas as pd

_PAIR = ["user_id", "item_id"]


def read_pairs(path: Path) -> pd.DataFrame:
    """The first two columns of a CSV or TSV file with a header."""
    delimiter = "," if path.suffix == ".csv" else "\t"
    return pd.read_csv(path, sep=delimiter, usecols=[0, 1]).set_axis(_PAIR, axis="columns")


def read_lists(folder: Path) -> pd.DataFrame:
    return pd.read_parquet(folder, columns=[*_PAIR, "rank"]).astype("int64")


def ndcg(lists: pd.DataFrame, test: pd.DataFrame, k: int) -> float:
    """The mean over users with test rows. One without a list scores 0."""
    test = test.drop_duplicates()
    discounts = 1 / np.log2(np.arange(k) + 2)
    hits = lists[lists["rank"] <= k].merge(test, on=_PAIR, how="inner")
    gains = pd.Series(discounts[hits["rank"] - 1], index=hits["user_id"]).groupby(level=0).sum()
    wanted = test.groupby("user_id").size()
    ideal = discounts.cumsum()[wanted.clip(upper=k) - 1]
    return float((gains.reindex(wanted.index, fill_value=0) / ideal).mean())


def distinct_items(lists: pd.DataFrame, test: pd.DataFrame) -> int:
    """In the top ten of the users with test rows, so that serving more users earns nothing."""
    judged = lists[(lists["rank"] <= 10) & lists["user_id"].isin(test["user_id"])]
    return int(judged["item_id"].nunique())
