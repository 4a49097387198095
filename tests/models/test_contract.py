"""What holds for every model in MODELS."""

from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from socialrec_spark.data.tables import Rules
from socialrec_spark.errors import InputError
from socialrec_spark.models.pairs import number_pairs
from socialrec_spark.models.registry import MODELS
from socialrec_spark.signals.reasons import KINDS
from tests.models.support import (
    World,
    fit,
    frame,
    lists,
    random_world,
    table,
    two_tastes,
    with_days,
)

N, CAP = 6, 2
REASONS = ["reason", "reason_kind", "reason_item_id"]
BLOCKED, NOT_ALLOWED, BOT, NEARLY_BOT, ABSENT = 0, 1, 10, 11, 12


@pytest.fixture(scope="module")
def awkward(spark):
    """Every rule at once, on data with a bot, a loner, and an item that every listener plays."""
    world = with_days(random_world(5))
    world.counts[BOT] = 1
    world.counts[NEARLY_BOT] = np.arange(30) < 27
    world.counts[world.counts.any(axis=1), 2] = 3
    groups = np.arange(30) % 5
    barred = np.random.default_rng(0).random((2, 40, 30)) < 0.1
    dislikes, shown = (
        frame(spark, user_id=users, item_id=items) for users, items in map(np.nonzero, barred)
    )
    audience = [user for user in range(41) if user != ABSENT]  # 40 is in no other table
    rules = Rules(
        blocked=frame(spark, item_id=[BLOCKED, 999]),
        allowed=frame(spark, item_id=set(range(30)) - {NOT_ALLOWED}),
        dislikes=dislikes,
        shown=shown,
        audience=frame(spark, user_id=audience),
        group_cap=CAP,
    )
    items = frame(spark, item_id=range(30), name=(f"Band {i}" for i in range(30)), group=groups)
    eligible = np.vstack([(world.counts == 0) & ~barred.any(axis=0), np.ones(30, bool)])
    eligible[:, [BLOCKED, NOT_ALLOWED]] = eligible[ABSENT] = False
    with ExitStack() as stack:
        layouts = [
            stack.enter_context(world.open(spark, items, rules, **layout))
            for layout in ({}, {"block_size": 300, "shuffle": 2})
        ]
        yield SimpleNamespace(world=world, layouts=layouts, eligible=eligible, groups=groups)


@pytest.mark.parametrize("model", MODELS)
def test_lists_are_whole_within_the_rules_and_the_same_in_any_layout(awkward, model):
    fitted = [fit(data, model) for data in awkward.layouts]
    found, other = (lists(each, N) for each in fitted)
    assert [data.layout.count for data in awkward.layouts] == [1, 2]
    assert list(found) == ["user_id", "item_id", "rank", "score", "source", *REASONS]
    assert found.drop(columns="score").equals(other.drop(columns="score"))
    np.testing.assert_allclose(found.score, other.score, atol=1e-3)
    assert np.isfinite(found.score).all()

    for user, eligible in enumerate(awkward.eligible):
        rows = found[found.user_id == user]
        possible = np.bincount(awkward.groups[eligible]).clip(max=CAP).sum()
        assert list(rows["rank"]) == list(range(1, min(N, possible) + 1))
        assert rows.item_id.is_unique
        assert rows.score.is_monotonic_decreasing
        assert eligible[rows.item_id].all()
        assert np.bincount(awkward.groups[rows.item_id]).max(initial=0) <= CAP
    assert set(found.source[found.user_id.isin([3, 40])]) < {"popular", "trending"}

    own, blocked = found[found.source != "popular"], awkward.layouts[1]
    everything = frame(blocked.spark, user_id=np.arange(41).repeat(30), item_id=[*range(30)] * 41)
    scores = table(fitted[1].predict(number_pairs(blocked, everything))).score.to_numpy()
    assert np.isfinite(scores).all()
    np.testing.assert_allclose(scores[own.user_id * 30 + own.item_id], own.score, atol=1e-3)

    heard = awkward.world.counts > 0
    for row in found.itertuples():
        if "friends" in row.reason:
            assert heard[awkward.world.friends[row.user_id], row.item_id].sum() >= 3
        if row.reason.startswith("Because you play"):
            assert (row.reason_kind, row.reason) == (
                "item",
                f"Because you play Band {row.reason_item_id}",
            )
            assert heard[row.user_id, int(row.reason_item_id)]
        else:
            assert (row.reason_kind in KINDS, pd.isna(row.reason_item_id)) == (True, True)


@pytest.fixture(scope="module")
def tastes(spark):
    with two_tastes().open(spark) as data:
        yield data


@pytest.mark.parametrize("model", ["blend", "ssm", "deepwalk-fm"])
def test_planted_taste_groups_get_their_own_items(tastes, model):
    fitted = fit(tastes, model)
    found = lists(fitted)
    if model == "ssm":  # It starts from a user's mean rating, which a newcomer lacks.
        found = found[found.user_id > 1]
    assert (found.user_id % 2 == found.item_id % 2).all()
    near = table(fitted.fitted.tables()["similar_users"])
    assert (near.user_id % 2 == near.neighbor_id % 2).all()


@pytest.mark.parametrize("model", ["blend", "ssm", "deepwalk-fm", "mf"])
@pytest.mark.slow
def test_two_plays_and_no_friends_are_enough(spark, model):
    with World(np.eye(2, dtype=int), np.zeros((2, 2), bool)).open(spark, block_size=1) as data:
        fitted = fit(data, model)
        assert lists(fitted)[["user_id", "item_id"]].to_numpy().tolist() == [[0, 1], [1, 0]]
        assert fitted.fitted.tables()["similar_users"].count() == 0


def test_an_audience_of_new_users_is_served(spark):
    rules = Rules(audience=frame(spark, user_id=[0, 500]))
    with two_tastes().open(spark, rules=rules) as data:
        found = lists(fit(data, "blend"))
    assert list(found.user_id) == [0] * 5 + [500] * 5
    assert list(found.source) == ["friends"] * 5 + ["popular"] * 5


def test_a_listener_past_the_limit_is_served_from_their_most_played_items(spark):
    world = two_tastes()
    world.counts[5, 1:45:2], world.counts[5, 0:20:2] = 9, 1
    world.counts[5, 45:] = 0
    with world.open(spark, limits={"items_per_user": 22}) as data:
        found = lists(fit(data, "blend")).query("user_id == 5")
    assert data.counts["muted_listeners"] == 1
    assert set(found.item_id) <= set(range(45, 60, 2))
    assert "popular" not in set(found.source)


def test_a_catalogue_past_the_limit_is_refused(spark):
    with pytest.raises(InputError, match=r"more than 29 items.*limits\.catalogue"):
        random_world(0).open(spark, limits={"catalogue": 29})
