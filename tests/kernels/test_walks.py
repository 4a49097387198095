import numpy as np
import pytest
from scipy.sparse import csr_matrix
from scipy.stats import chisquare

from socialrec_spark.kernels.walks import as_text, random_walks


@pytest.mark.parametrize("weighted", [False, True])
def test_steps_are_edges_and_as_frequent_as_their_weights(weighted):
    rng = np.random.default_rng(1)
    links = np.triu(rng.random((15, 15)) < 0.3, 1)
    links[0, 1:] = True  # a hub
    weights = links * (rng.uniform(0.2, 4, links.shape) if weighted else 1.0)
    weights += weights.T
    walks = random_walks(csr_matrix(weights), np.arange(6_000) % 15, np.arange(6_000), 20)

    steps = np.zeros_like(weights)
    np.add.at(steps, (walks[:, :-1], walks[:, 1:]), 1)
    assert not steps[weights == 0].any()
    expected = weights * (steps.sum(axis=1) / weights.sum(axis=1))[:, None]
    assert chisquare(steps[weights > 0], expected[weights > 0], ddof=14).pvalue > 0.01


def test_a_walk_depends_on_its_own_key_alone():
    graph, keys = csr_matrix(1 - np.eye(9)), np.arange(50)
    together = random_walks(graph, keys % 9, keys, 10)
    assert (together[7:20] == random_walks(graph, keys[7:20] % 9, keys[7:20], 10)).all()
    assert len(np.unique(together, axis=0)) == 50


def test_tokens_have_one_width():
    assert as_text(np.array([[7, 120], [34, 0]]), 3) == b"007 120\n034 000\n"
