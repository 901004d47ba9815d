"""Recommender against implicit's models, on the last tenth of the grocery baskets.

Every model is asked for the same hidden item of each basket. implicit's settings are the best of
those that were tried: TF-IDF beat cosine and BM25, and more neighbours beat fewer.
"""

import lzma
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.harness import DATA, Bench, Figures

Baskets = list[list[str]]


def split(count: int | None) -> tuple[Baskets, Baskets, list[str]]:
    """The baskets to train on, later ones with an item hidden, and those items."""
    with lzma.open(DATA / "baskets" / "baskets.txt.xz", "rt") as file:
        lines = [line.split() for line in file][:count]
    cut, random = len(lines) * 9 // 10, np.random.default_rng(0)
    known = {item for basket in lines[:cut] for item in basket}
    later = ([item for item in basket if item in known] for basket in lines[cut:])
    asked = [random.permutation(basket).tolist() for basket in later if len(basket) > 1]
    return lines[:cut], [basket[1:] for basket in asked], [basket[0] for basket in asked]


def timed(call: Callable[[], Any]) -> tuple[Any, float]:
    started = time.perf_counter()
    return call(), time.perf_counter() - started


def ours(count: int | None) -> Figures:
    from scipy import sparse  # noqa: F401  Like the peer's, our imports are not timed.

    from wordkiln import Recommender

    past, rests, hidden = split(count)
    shop, training = timed(lambda: Recommender(past, workers=2).train())
    answers, batch = timed(lambda: shop.recommend_batch(rests))
    _, singly = timed(lambda: [shop.recommend(rest) for rest in rests])
    hit_rate = np.mean([item in dict(found) for item, found in zip(hidden, answers, strict=True)])
    return {"hit_rate": hit_rate, "train_s": training, "batch_s": batch, "singly_s": singly}


def implicit(count: int | None, name: str, **options: Any) -> Figures:
    """Its times leave out turning the baskets into a matrix, which ours include."""
    from implicit.cpu.als import AlternatingLeastSquares
    from implicit.nearest_neighbours import TFIDFRecommender
    from scipy.sparse import csr_matrix
    from threadpoolctl import threadpool_limits

    threadpool_limits(1, "blas")  # as it advises
    past, rests, hidden = split(count)
    index: dict[str, int] = {}
    rows = [[index.setdefault(item, len(index)) for item in basket] for basket in past + rests]
    offsets = np.cumsum([0, *map(len, rows)])
    matrix = csr_matrix((np.ones(offsets[-1], np.float32), np.concatenate(rows), offsets))
    bought, asked = matrix[: len(past)], matrix[len(past) :]
    kind = AlternatingLeastSquares if name == "ALS" else TFIDFRecommender
    model = kind(num_threads=2, **options)
    _, training = timed(lambda: model.fit(bought, show_progress=False))
    asked, users = asked if name == "ALS" else asked.astype(np.float64), np.arange(len(rests))
    (ids, _), batch = timed(lambda: model.recommend(users, asked, 10, recalculate_user=True))
    hits = [index[item] in found for item, found in zip(hidden, ids.tolist(), strict=True)]
    return {"hit_rate": np.mean(hits), "train_s": training, "batch_s": batch}


def run(bench: Bench) -> None:
    count = 3000 if bench.quick else None
    found = bench.measure("wordkiln", ours, count)
    small, large = (
        bench.measure(f"implicit item-kNN, K={k}", implicit, count, "kNN", peer=True, K=k)
        for k in (20, 1000)
    )
    als = bench.measure("implicit ALS", implicit, count, "ALS", peer=True, factors=100, alpha=10.0)
    best = max(each["hit_rate"] for each in (small, large, als))
    bench.target("hit rate over implicit's best", found["hit_rate"] / best, ">=", 1.25)
    bench.target("training time over that of ALS", found["train_s"] / als["train_s"], "<=", 1)
    quickest = min(small["batch_s"], large["batch_s"])
    bench.target("recommending time over that of item-kNN", found["batch_s"] / quickest, "<=", 1)
