import numpy as np
import pytest
from scipy.sparse import csr_matrix

from socialrec_spark.kernels.topk import DenseIndex, top_of_product, top_of_rows


def naive_top(scores, k):
    """The best k columns of each row, ties to the lower id. -inf is no entry."""
    order = np.argsort(-scores, axis=1, kind="stable")[:, :k]
    return np.where(np.take_along_axis(scores, order, axis=1) > -np.inf, order, -1)


@pytest.mark.parametrize("seed", range(3))
def test_rows_are_cut_with_ties_to_the_lower_id(seed):
    values = np.random.default_rng(seed).integers(-1, 3, (30, 12)).astype(float)
    ids, scores = top_of_rows(csr_matrix(values), 10)
    assert (ids == naive_top(np.where(values == 0, -np.inf, values), 10)).all()
    assert (scores[ids >= 0] == np.take_along_axis(values, ids, axis=1)[ids >= 0]).all()


@pytest.mark.parametrize("seed", range(3))
def test_skipping_short_items_loses_none_of_the_top(seed):
    rng = np.random.default_rng(seed)
    # Whole numbers make the products exact, and the norms long-tailed.
    items = (rng.integers(-3, 4, (3_000, 6)) * rng.geometric(0.5, (3_000, 1))).astype("f4")
    users = rng.integers(-3, 4, (40, 6)).astype("f4")
    users[0] = 0
    allowed, banned = rng.random(3_000) < 0.9, rng.random((40, 3_000)) < 0.3
    ids, _ = DenseIndex(items, allowed).top(users, csr_matrix(banned), 10)
    expected = naive_top(np.where(allowed & ~banned, users @ items.T, -np.inf), 10)
    assert (ids[0] == -1).all()
    assert (ids[1:] == expected[1:]).all()


def test_the_top_of_a_product_leaves_out_the_row_itself():
    rng = np.random.default_rng(0)
    played = (rng.random((50, 40)) < 0.1).astype("f4")
    scale = 2.0 ** rng.integers(3, size=40)
    ids, _ = top_of_product(csr_matrix(played.T), csr_matrix(played), scale, np.arange(40), 5)
    scores = played.T @ played * scale * (1 - np.eye(40))
    assert (ids == naive_top(np.where(scores > 0, scores, -np.inf), 5)).all()
