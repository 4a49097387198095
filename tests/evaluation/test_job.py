"""Whole evaluations, through the real readers and models."""

import pandas as pd
import pytest

from socialrec_spark import inputs
from socialrec_spark.config.loading import load_config
from socialrec_spark.models import ranking
from socialrec_spark.storage import Location
from socialrec_spark.workflows.evaluation.job import evaluate_inputs, run_evaluation

KEY = ["model", "segment", "metric"]


pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def runs(spark, small_files, tmp_path_factory):
    """Two evaluations with the same training data and different test files and cut-offs.

    Each gives its output folder and the lists of its models. The second test file has no counts,
    and names a user whom nothing else does.
    """
    folder = tmp_path_factory.mktemp("job")
    plays = pd.read_csv(small_files["plays"])
    plays.drop(plays.index[::5]).to_csv(folder / "train.csv", index=False)
    plays[::5].to_csv(folder / "first.csv", index=False)
    stranger = pd.DataFrame([[99_999, plays.iat[0, 1]]], columns=plays.columns[:2])
    pd.concat([plays.iloc[::10, :2], stranger]).to_csv(folder / "second.csv", index=False)

    results, recommend = [], ranking.recommend
    for name, ks in (("first", [5, 10, 20]), ("second", [10])):
        lists = []

        def recording(*arguments, lists=lists):
            made = recommend(*arguments)
            lists.append(sorted(made.where("rank <= 10").collect()))
            return made

        study = {"models": ["ssm", "deepwalk-fm"], "test": str(folder / f"{name}.csv"), "ks": ks}
        files = small_files | {"plays": str(folder / "train.csv"), "output": str(folder / name)}
        quick = ["models.deepwalk-fm.rank=4", "models.deepwalk-fm.iterations=1"]
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(ranking, "recommend", recording)
            run_evaluation(spark, load_config(None, quick, **files, evaluate=study))
        results.append((folder / name, lists))
    return results


def values_in(output):
    values = pd.read_parquet(output / "metrics").set_index(KEY)["value"]
    assert values.index.is_unique
    return values


def test_held_out_rows_and_other_cut_offs_change_no_recommendation(runs):
    (_, first), (output, second) = runs
    tested = set(pd.read_csv(output.with_suffix(".csv")).iloc[:, 0]) - {99_999}
    for wide, narrow in zip(first, second, strict=True):
        assert len(narrow) == 10 * len(tested)
        assert set(narrow) <= set(wide)


def test_the_output_has_one_row_a_model_segment_and_metric(runs):
    output, _ = runs[0]
    written = ["differences", "fold_metrics", "metrics", "report.html"]
    assert sorted(path.name for path in output.iterdir()) == written
    values = values_in(output).sort_index()
    assert values.notna().all()
    lists = {f"{name}@{k}" for name in ("ndcg", "recall", "map", "gini") for k in (5, 10, 20)}
    ratings = {"rmse", "mae", "nrmse", "nmae", "coverage", "common_rmse"}
    for model, expected in {
        "ssm": lists | ratings,
        "deepwalk-fm": lists,
        "user-mean": ratings,
    }.items():
        assert set(values[model, "all"].index) & (lists | ratings) == expected
    assert f"{values['ssm', 'all', 'ndcg@10']:.4f}" in (output / "report.html").read_text()


def test_a_test_user_whom_the_nightly_run_would_not_serve_scores_0(runs):
    output, (lists, _) = runs[1]
    test = pd.read_csv(output.with_suffix(".csv"), dtype=str)
    listed = {(row.user_id, row.item_id) for row in lists}
    hits = pd.Series([pair in listed for pair in map(tuple, test.to_numpy())])
    recalls = hits.groupby(test.iloc[:, 0]).mean()
    values = values_in(output)
    assert values["ssm", "all", "recall@10"] == pytest.approx(recalls.mean())
    assert values["ssm", "all", "recall@10"] > values["ssm", "no-plays", "recall@10"] == 0


def test_a_test_file_without_counts_has_coverage_but_no_errors(runs):
    output, _ = runs[1]
    metrics = set(values_in(output).index.get_level_values("metric"))
    assert metrics & {"coverage", "rmse", "rated_ndcg@5"} == {"coverage"}
    assert "no play counts" in (output / "report.html").read_text()


def test_the_papers_protocol_on_lastfm(spark, real_data, tmp_path):
    """The expected figures come from a dense NumPy implementation, on other random folds."""
    expected = {
        "user-knn": (0.580, 0.985, 0.767),
        "ssw": (0.580, 0.983, 0.766),
        "scc": (0.385, 0.989, 0.762),
        "ssm": (0.632, 0.981, 0.765),
        "user-mean": (1, 0.971, 0.761),
    }
    config = load_config(
        None,
        plays=str(real_data / "lastfm-2k/user_artists.dat"),
        friends=str(real_data / "lastfm-2k/user_friends.dat"),
        evaluate={"protocol": "paper", "models": list(expected)[:4], "ks": []},
    )
    snapshot = inputs.snapshot(spark, config, Location(spark, str(tmp_path)))
    table = evaluate_inputs(snapshot, config, {}).toPandas().set_index(KEY)
    assert table.index.is_unique
    for model, figures in expected.items():
        measured = [table.value[model, "all", metric] for metric in ("coverage", "rmse", "mae")]
        assert measured == pytest.approx(figures, abs=0.015), model
    assert table["size"]["ssm", "all", "coverage"] == 92_834
    assert table.low["ssm", "all", "coverage"] > table.high["user-knn", "all", "coverage"]
