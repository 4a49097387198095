"""The scorers, on lists and predictions that are given instead of fitted."""

import json
import os
import subprocess
import sys
from math import log2, sqrt

import numpy as np
import pandas as pd
import pytest

from socialrec_spark.config.evaluation import Experiment
from socialrec_spark.data.tables import Inputs
from socialrec_spark.workflows.evaluation.folds import Division, open_fold
from socialrec_spark.workflows.evaluation.list_scores import score_exposure, score_lists
from socialrec_spark.workflows.evaluation.rating_scores import score_ratings

KS = (1, 5, 12)
LISTS = "model int, user_id string, item_id string, rank int"
RANX = """
import json, sys
from ranx import Qrels, Run, evaluate
tests, lists, metrics = json.load(sys.stdin)
run = Run(lists)
evaluate(Qrels(tests), run, metrics, make_comparable=True)
print(json.dumps(run.scores))
"""


def frame(spark, rows, schema):
    return spark.createDataFrame(pd.DataFrame(rows, dtype=object), schema)


def fold_of(spark, plays, friends, **keys):
    marked = frame(spark, plays, "user_id string, item_id string, count double, held boolean")
    marked = marked.selectExpr("*", "timestamp(NULL) AS timestamp")
    inputs = Inputs(marked, frame(spark, friends, "user_id string, friend_id string"))
    return open_fold(Division(marked, inputs), Experiment(**keys))


@pytest.mark.skipif(sys.version_info >= (3, 15), reason="ranx is not installed on Python 3.15")
def test_ranking_metrics_agree_with_ranx(spark, tmp_path):
    rng = np.random.default_rng(0)
    items = [f"i{n}" for n in range(30)]
    tests = {f"u{n}": rng.permutation(items)[: rng.integers(1, 16)].tolist() for n in range(50)}
    # Ten test users have no list, some lists are short, and ten listed users have no test items.
    lists = {f"u{n}": rng.permutation(items)[: rng.integers(1, 15)].tolist() for n in range(10, 60)}
    plays = [(user, item, 1.0, True) for user, held in tests.items() for item in held]
    plays += [("trainer", item, 1.0, False) for item in items]
    rows = [(0, u, item, rank) for u, each in lists.items() for rank, item in enumerate(each, 1)]
    with fold_of(spark, plays, [("u1", "u2")]) as fold:
        ours = score_lists(frame(spark, rows, LISTS), fold, ["m"], KS, 1)

    names = [
        f"{name}@{k}" for name in ("ndcg", "recall", "precision", "map", "hit_rate") for k in KS
    ]
    question = [
        {user: dict.fromkeys(held, 1) for user, held in tests.items()},
        {user: {item: 100.0 - at for at, item in enumerate(each)} for user, each in lists.items()},
        names,
    ]
    answer = subprocess.run(
        [sys.executable, "-c", RANX],
        input=json.dumps(question),
        # Compiling ranx takes far longer than interpreting it on fifty users.
        env=os.environ | {"NUMBA_DISABLE_JIT": "1", "IR_DATASETS_HOME": str(tmp_path)},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    theirs = json.loads(answer.stdout)
    for name in names:
        values = np.array([theirs[name][user] for user in tests])
        if name.startswith("map@"):
            # ranx divides by all test items, and we by as many as a list can hold.
            sizes = np.array([len(held) for held in tests.values()])
            values *= sizes / np.minimum(sizes, int(name[4:]))
        assert ours["m", "all", name].value == pytest.approx(values.mean(), abs=1e-6), name
        assert ours["m", "all", name].size == 50


@pytest.fixture(scope="module")
def by_hand(spark):
    """ann rates x 4, y 2, z 1 over her whole history. new has friends only, and solo has none."""
    plays = [
        ("ann", "a", 1.0, False),
        ("ann", "z", 1.0, True),
        ("ann", "y", 2.0, True),
        ("ann", "x", 4.0, True),
        ("solo", "a", 50.0, False),
        ("solo", "b", 50.0, False),
        ("solo", "c", 50.0, False),
        ("solo", "d", 50.0, False),
        ("solo", "x", 200.0, True),
        ("new", "b", 900.0, True),
    ]
    with fold_of(spark, plays, [("new", "ann"), ("solo", "solo")], few_plays=200) as fold:
        yield fold


def test_segments_describe_users_as_training_knows_them(by_hand):
    assert {row.user_id: row.segments for row in by_hand.users.collect()} == {
        "ann": ["all", "few-plays"],
        "new": ["all", "few-plays", "no-plays"],
        "solo": ["all", "no-friends"],
    }


def test_novelty_and_exposure(spark, by_hand):
    rows = [(0, "ann", "b", 1), (0, "new", "b", 1), (0, "new", "a", 2), (0, "untested", "c", 1)]
    lists = frame(spark, rows, LISTS)
    scores = score_lists(lists, by_hand, ["m"], [1, 2], 2)
    scores |= score_exposure(lists, by_hand, ["m"], [1, 2], 4)
    expected = {
        ("all", "novelty@1"): 1,  # half of the listeners play b
        ("all", "novelty@2"): 2 / 3,  # and all of them play a
        ("all", "catalogue_coverage@1"): 1 / 4,
        ("all", "catalogue_coverage@2"): 2 / 4,
        ("all", "gini@1"): 3 / 4,
        ("all", "gini@2"): 7 / 12,
        ("all", "recall@1"): 1 / 3,
        ("no-plays", "recall@1"): 1,
        ("no-friends", "recall@1"): 0,
    }
    assert {key: scores["m", *key].value for key in expected} == pytest.approx(expected)


def test_rating_metrics(spark, by_hand):
    pairs = [("ann", "x"), ("ann", "y"), ("ann", "z"), ("solo", "x"), ("new", "b")]
    guesses = [(1.0, 2.0, 3.0, None, 3.0), (3.5, None, 0.0, 4.0, None)]
    rows = [(m, *pair, guesses[m][at]) for m in (0, 1) for at, pair in enumerate(pairs)]
    predictions = frame(spark, rows, "model int, user_id string, item_id string, rating double")
    known = frame(spark, [("ann", 2.5), ("solo", 1.0)], "user_id string, rating double")
    scores = score_ratings(predictions, by_hand, ["backward", "forward"], known, 2)

    ann_ndcg = (1 + 2 / log2(3) + 4 / 2) / (4 + 2 / log2(3) + 1 / 2)
    expected = {
        ("backward", "coverage"): 4 / 5,
        ("backward", "rmse"): sqrt((9 + 0 + 4 + 1) / 4),
        ("backward", "nrmse"): sqrt((9 + 0 + 4 + 1) / 4) / 4,
        ("backward", "mae"): 6 / 4,
        ("backward", "nmae"): 6 / 16,
        ("backward", "common_rmse"): sqrt((9 + 4) / 2),
        ("backward", "rated_ndcg@5"): (ann_ndcg + 2) / 3,
        ("backward", "rated_map@5"): ((1 / 2 + 2 / 3) / 2 + 2) / 3,
        ("forward", "coverage"): 3 / 5,
        ("forward", "common_mae"): 1.5 / 2,
        ("forward", "rated_ndcg@5"): 1,  # ann's mean puts y between x and z
        ("user-mean", "coverage"): 4 / 5,
        ("user-mean", "mae"): (1.5 + 0.5 + 1.5 + 3) / 4,
        ("user-mean", "common_mae"): 1.5,
    }
    assert {(m, x): scores[m, "all", x].value for m, x in expected} == pytest.approx(expected)
    assert scores["forward", "no-plays", "coverage"].value == 0
    assert ("forward", "no-plays", "rmse") not in scores
