"""Randomness as a hash of the seed and the keys, so that a retried task repeats itself."""

import numpy as np

from socialrec_spark.kernels.arrays import Array


def mix(*keys: Array | int) -> Array:
    """A 64-bit hash of the keys, which broadcast against each other (SplitMix64's finalizer)."""
    state = np.zeros(1, np.uint64)
    for key in keys:
        state = (state ^ np.asarray(key).astype(np.uint64)) + np.uint64(0x9E3779B97F4A7C15)
        state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        state ^= state >> np.uint64(31)
    return state


def uniform(*keys: Array | int) -> Array:
    """Numbers in [0, 1)."""
    return (mix(*keys) >> np.uint64(11)) * 2.0**-53
