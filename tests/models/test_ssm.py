import numpy as np
import pandas as pd
import pytest
from chispa import assert_approx_df_equality

from socialrec_spark.data.building import open_dataset
from socialrec_spark.data.ratings import with_ratings
from socialrec_spark.data.tables import Inputs
from socialrec_spark.models.pairs import number_pairs
from socialrec_spark.settings.data import DataSettings
from tests.models import reference
from tests.models.support import World, fit, frame, lists, random_world, table

TIERS = {
    "ssm": ["rating", "trust", "equivalence"],
    "user-knn": ["rating"],
    "scc": ["friend"],
    "ssw": ["equivalence"],
}


def check_predictions(data, world, users, items, names, **settings):
    by_kind = reference.predictions(world, users, items, **settings)
    pairs = frame(data.spark, user_id=users, item_id=items)
    for model in names:
        found = table(fit(data, model, **settings).predict(number_pairs(data, pairs)))
        assert (list(found.user_id), list(found.item_id)) == (list(users), list(items))
        tiers = np.array([by_kind[kind] for kind in TIERS[model]])
        first = (~np.isnan(tiers)).argmax(axis=0)
        expected = tiers[first, np.arange(len(found))]
        np.testing.assert_allclose(found.rating.astype(float), expected, atol=1e-8, err_msg=model)
        sources = np.where(np.isnan(expected), "", np.array(TIERS[model])[first])
        assert list(found.source.fillna("")) == list(sources)
        assert set(sources) == {"", *TIERS[model]}


def test_tied_counts_share_the_higher_rating(spark):
    rows = [("a", 5.0, 4.0), ("a", 2.0, 2.0), ("a", 2.0, 2.0), ("a", 1.0, 0.4), ("b", 7.0, 4.0)]
    expected = spark.createDataFrame(rows, "user_id string, count double, rating double")
    found = with_ratings(expected.drop("rating"))
    assert_approx_df_equality(found, expected, 1e-12, ignore_row_order=True)


@pytest.mark.parametrize(
    ("seed", "layout", "names", "settings"),
    [
        (0, {}, list(TIERS), {"k": 4}),
        (0, {"block_size": 100, "shuffle": 2}, ["ssm"], {"k": 4}),
        (1, {"block_size": 200}, ["ssm", "scc"], {"k": 3, "similarity": "pearson"}),
        (2, {"shuffle": 1}, ["ssm"], {"k": 5, "equivalence": "cosine", "alpha": 0.2}),
    ],
)
def test_predictions_equal_the_dense_reference(spark, seed, layout, names, settings):
    world = random_world(seed)
    with world.open(spark, **layout) as data:
        assert (data.layout.count > 1) == ("block_size" in layout)
        check_predictions(data, world, *(world.counts >= 0).nonzero(), names, **settings)


@pytest.mark.slow
def test_predictions_equal_the_dense_reference_on_lastfm(spark, real_data):
    plays = pd.read_table(real_data / "lastfm-2k/user_artists.dat").to_numpy()
    links = pd.read_table(real_data / "lastfm-2k/user_friends.dat").to_numpy()
    plays[:, 1] = np.unique(plays[:, 1], return_inverse=True)[1]
    users, items = plays[:, :2].max(axis=0) + 1
    world = World(np.zeros((users, items), int), np.zeros((users, users), bool))
    world.friends[tuple(links.T)] = True
    held, kept = plays[::5], np.delete(plays, slice(None, None, 5), axis=0)
    world.counts[kept[:, 0], kept[:, 1]] = kept[:, 2]
    with world.open(spark) as data:
        check_predictions(data, world, held[:, 0], held[:, 1], ["ssm"])


def test_lists_follow_the_predicted_rating_and_then_popularity(spark):
    world = random_world(3)
    rated = reference.predictions(world, *(world.counts >= 0).nonzero(), k=2)["rating"]
    expected = np.where(world.counts > 0, np.nan, rated.reshape(world.counts.shape))
    by_listeners = np.argsort(-(world.counts > 0).sum(axis=0), kind="stable")
    with world.open(spark) as data:
        found = lists(fit(data, "user-knn", k=2), 8)
    assert set(found.source) == {"rating", "popular"}
    for user, rows in found.groupby("user_id"):
        known = np.count_nonzero(~np.isnan(expected[user]))
        own = list(np.argsort(-expected[user].round(9), kind="stable")[:known])
        fill = [item for item in by_listeners if item not in own and not world.counts[user, item]]
        assert list(rows.item_id) == (own + fill)[:8]
        assert list(rows.source) == (["rating"] * known + ["popular"] * 8)[:8]


def test_one_shared_item_does_not_outrank_broad_agreement(spark):
    counts = np.array([[5, 4, 3, 2, 0, 0], [4, 5, 2, 3, 3, 0], [5, 0, 0, 0, 0, 5]])
    with World(counts, np.zeros((3, 3), bool)).open(spark) as data:
        near = table(fit(data, "user-knn", k=1).fitted.tables()["similar_users"])
    assert list(near.neighbor_id[near.user_id == 0]) == [1]


def test_a_user_with_50000_friends_changes_nobodys_neighbours(spark):
    plain = random_world(4).inputs(spark)
    fans = spark.range(50_000).selectExpr("'99999' AS user_id", "string(id) AS friend_id")
    found = []
    for friends in (plain.friends, plain.friends.union(fans)):
        with open_dataset(Inputs(plain.plays, friends), DataSettings()) as data:
            near = table(fit(data, "ssm").fitted.tables()["similar_users"])
            found.append(near.sort_values(list(near), ignore_index=True))
    assert (data.counts["muted_hubs"], data.counts["users"]) == (1, 50_001)
    pd.testing.assert_frame_equal(*found)
