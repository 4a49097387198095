from collections import Counter

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_matrix

from socialrec_spark.kernels.cut import cut_lists

ITEMS = 12
flags = st.lists(st.booleans(), min_size=ITEMS, max_size=ITEMS).map(np.array)


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(
    candidates=st.lists(st.integers(-1, ITEMS - 1), max_size=15),
    banned=flags,
    allowed=flags,
    groups=st.lists(st.integers(-1, 2), min_size=ITEMS, max_size=ITEMS),
    cap=st.integers(1, 4),
    n=st.integers(1, ITEMS),
)
def test_a_list_is_full_unique_in_order_and_within_the_rules(
    candidates, banned, allowed, groups, cap, n
):
    groups, fallback = np.array(groups, "i4"), np.arange(ITEMS, dtype="i4")
    [items], [places] = cut_lists(
        np.array([candidates]), csr_matrix(banned), allowed, groups, cap, fallback, n
    )
    listed, eligible = items[items >= 0], allowed & ~banned
    sizes = Counter(groups[eligible])
    assert len(listed) == min(n, sum(s if g < 0 else min(s, cap) for g, s in sizes.items()))
    assert len(set(listed)) == len(listed)
    assert eligible[listed].all()
    assert all(size <= cap for group, size in Counter(groups[listed]).items() if group >= 0)

    own = places[places >= 0]
    assert [candidates[place] for place in own] == list(listed[: len(own)])
    assert list(own) == sorted(own)
    passed_over = set(candidates) & set(np.flatnonzero(eligible & (groups < 0))) - set(listed)
    assert not passed_over or len(own) == n
