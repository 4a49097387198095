"""Random walks on a graph held as a sparse matrix of edge weights."""

import numpy as np
from scipy.sparse import csr_matrix

from socialrec_spark.kernels.arrays import Array
from socialrec_spark.kernels.hashing import mix, uniform


def random_walks(graph: csr_matrix, starts: Array, keys: Array, length: int) -> Array:
    """One walk from each start, decided by its key. Every node reached must have an edge.

    A step is one binary search, whatever the node's degree, so a hub costs no more than a leaf.
    """
    totals = np.concatenate([[0], np.cumsum(graph.data, dtype=np.float64)])
    walks = np.empty((len(starts), length), np.int32)
    walks[:, 0] = starts
    keys = mix(keys)
    for step in range(1, length):
        first, end = graph.indptr[walks[:, step - 1]], graph.indptr[walks[:, step - 1] + 1]
        points = totals[first] + uniform(keys, step) * (totals[end] - totals[first])
        edges = np.searchsorted(totals, points, side="right") - 1
        walks[:, step] = graph.indices[edges.clip(first, end - 1)]
    return walks


def as_text(walks: Array, width: int) -> bytes:
    """A line a walk, of zero-padded node numbers."""
    text = np.full((*walks.shape, width + 1), ord(" "), np.uint8)
    for digit in range(width):
        text[:, :, width - 1 - digit] = walks // 10**digit % 10 + ord("0")
    text[:, -1, -1] = ord("\n")
    return text.tobytes()
