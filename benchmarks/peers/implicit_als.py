"""The `implicit` library's ALS: what one machine does with no Spark at all."""

import numpy as np
import pandas as pd
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from benchmarks.peers.common import CORES, arguments
from benchmarks.scoring import read_pairs


def main() -> None:
    args = arguments(rank=64, iterations=10, regularization=100.0, alpha=20.0)
    threadpool_limits(1, "blas")  # implicit runs its own threads, and asks for this
    plays = read_pairs(args.plays)
    (row, users), (column, items) = pd.factorize(plays["user_id"]), pd.factorize(plays["item_id"])
    matrix = csr_matrix((np.ones(len(plays), np.float32), (row, column)))
    model = AlternatingLeastSquares(
        factors=args.rank,
        regularization=args.regularization,
        alpha=args.alpha,
        iterations=args.iterations,
        num_threads=CORES,
        random_state=0,
    )
    model.fit(matrix, show_progress=False)
    threadpool_limits(CORES, "blas")  # scoring is one large matrix product
    best, _ = model.recommend(np.arange(len(users)), matrix, N=args.top_n)
    lists = {
        "user_id": np.repeat(users, args.top_n),
        "item_id": items[best.ravel()],
        "rank": np.tile(np.arange(1, args.top_n + 1), len(users)),
    }
    args.output.mkdir(parents=True)
    pd.DataFrame(lists).to_parquet(args.output / "lists.parquet")


if __name__ == "__main__":
    main()
