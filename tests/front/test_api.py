import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import socialrec_spark
from tests.models.support import QUICK, two_tastes


@pytest.fixture(scope="module")
def plays(spark):
    rows = "(1, 'a', 5), (1, 'b', 1), (2, 'a', 4), (2, 'c', 9), (3, 'b', 2), (3, 'c', 2)"
    return spark.sql(f"SELECT * FROM VALUES {rows} AS t(userID, artist, plays)")


def test_recommend_keeps_id_types_and_leaves_no_table_cached(spark, plays):
    spark.catalog.clearCache()
    friends = spark.sql("SELECT 1 AS user, 4 AS friend")
    lists = socialrec_spark.recommend(plays, friends, model="ssm", top_n=1)
    assert sorted(row[:2] for row in lists.collect()) == [(1, "c"), (2, "b"), (3, "a"), (4, "a")]
    assert dict(lists.dtypes)["user_id"] == "int"
    assert spark._jsparkSession.sharedState().cacheManager().isEmpty()


def test_an_empty_friends_table_is_no_friends(spark, plays):
    friends = spark.sql("SELECT 1 AS user, 4 AS friend").limit(0)
    assert socialrec_spark.recommend(plays, friends, model="popular").count() == 3


def test_predict_takes_settings(spark, plays):
    pairs = spark.sql("SELECT 1 AS user, 'c' AS item")
    settings = {"models.user-knn.k": 1}
    [row] = socialrec_spark.predict(plays, pairs=pairs, model="user-knn", settings=settings).head(2)
    # User 3 is not the nearest. User 1's mean, plus how far above their own user 2 rates the item.
    assert row.rating == pytest.approx((4 + 4 / 6) / 2 + (4 - 16 / 13) / 2)


@pytest.mark.slow
def test_evaluate_returns_the_metrics(plays):
    settings = {"evaluate": {"share": 0.5, "ks": [3], "ratings": False}}
    found = socialrec_spark.evaluate(plays, models=["popular"], settings=settings)
    assert found.where("segment = 'all' AND metric = 'precision@3'").first().size == 3


def test_what_is_no_table_is_refused_by_name(spark):
    with pytest.raises(socialrec_spark.InputError, match="`plays` must be a pandas DataFrame"):
        socialrec_spark.recommend("plays.csv")


@pytest.fixture(scope="module")
def tables():
    world = two_tastes()
    users, items = world.counts.nonzero()
    plays = pd.DataFrame({"user": users, "artist": items, "plays": world.counts[users, items]})
    return plays, pd.DataFrame(np.argwhere(world.friends), columns=["user", "friend"])


@pytest.mark.parametrize("name", ["blend", "deepwalk-fm", "mf", "ssm"])
@pytest.mark.slow
def test_a_loaded_model_gives_the_fitted_ones_lists(spark, tables, tmp_path, name):
    settings = {"models": QUICK, "rules.blocked": [0, 1]}
    with socialrec_spark.fit(*tables, model=name, settings=settings) as fitted:
        lists = fitted.recommend()
        fitted.save(tmp_path / "model")
    with socialrec_spark.load(tmp_path / "model") as loaded:
        pd.testing.assert_frame_equal(loaded.recommend(), lists)
    assert (len(lists), lists.item_id.min() > 1) == (800, True)
    assert {path.suffix for path in tmp_path.rglob("*.*")} <= {".json", ".parquet", ".crc"}


@pytest.fixture(scope="module")
def chart(spark):
    """Items by listeners: a, b, c, d. User 4 is excluded, and 9 is known only by a dislike."""
    plays = [(1, "a"), (2, "a"), (3, "a"), (2, "b"), (3, "b"), (3, "c"), (5, "d"), (4, "e")]
    rules = {"blocked": {"c"}, "dislikes": [(9, "a")], "excluded": pd.DataFrame({"user": [4.0]})}
    table = pd.DataFrame(plays, columns=["user", "item"])
    with socialrec_spark.fit(table, model="popular", settings={"rules": rules}) as model:
        yield model


def test_lists_for_chosen_users_obey_the_rules_and_serve_strangers(chart):
    found = chart.recommend([1, 1, 4, 8, 9], top_n=2).groupby("user_id").item_id.sum()
    assert found.to_dict() == {1: "bd", 8: "ab", 9: "bd"}
    assert list(chart.recommend(["007", 1], top_n=1).user_id) == ["007", "1"]
    assert chart.recommend([]).empty
    assert set(chart.recommend().user_id) == {1, 2, 3, 5}


def test_any_model_scores_pairs_and_finds_similar_items(chart):
    scores = chart.score([(1, "a"), (8, "b"), (1, "z"), (4, "a")]).set_index("item_id").score
    assert scores.fillna(-1).to_dict() == {"a": 0.75, "b": 0.5, "z": -1}
    assert list(chart.similar_items(["a"]).similar_item_id) == ["b"]


def test_saving_replaces_a_model_and_nothing_else(chart, tmp_path):
    for _ in range(2):
        chart.save(tmp_path / "model")
    with pytest.raises(socialrec_spark.InputError, match="other than a saved model"):
        chart.save(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
    with socialrec_spark.load(tmp_path / "model") as loaded:
        assert list(loaded.recommend([4, 9], top_n=1).item_id) == ["b"]


@pytest.mark.slow
def test_the_notebook_page_runs(spark, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "notebook.md").read_text()
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(block, names)
    assert list(names["lists"].user_id) == [7] * 5 + [8] * 5
    assert names["scores"].score[:1].tolist() == pytest.approx(names["lists"].score[:1].tolist())
    assert len(names["vectors"].factors[0]) == 64
    assert names["again"].equals(names["lists"])


@pytest.mark.filterwarnings("error::FutureWarning", "error:The copy keyword")
@pytest.mark.parametrize(
    "dtype", ["str", "object", "category", "string[pyarrow]", "large_string[pyarrow]"]
)
def test_pandas_text_types_convert_without_a_warning(chart, dtype):
    pairs = pd.DataFrame({"user": [1, 8], "item": pd.Series(["a", "b"], dtype=dtype)})
    assert chart.score(pairs).to_numpy().tolist() == [[1, "a", 0.75], [8, "b", 0.5]]
