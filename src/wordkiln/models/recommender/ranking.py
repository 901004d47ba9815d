"""Ranking items for a basket by a blend of counts and cosines, and choosing that blend."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from wordkiln._native import items as native
from wordkiln.data.dataset import Dataset
from wordkiln.data.encoding.ids import Ids
from wordkiln.models.recommender.neighbours import Neighbours
from wordkiln.runtime.checks import Number, Whole
from wordkiln.runtime.memory import Floats
from wordkiln.runtime.threads import Pool
from wordkiln.vectors.search import unit_rows

Allowed = NDArray[np.uint8]  # 1 for each item that may be recommended

_CANDIDATES = 64  # the best by counts, whose cosines are then taken
_BASKETS_IN_A_TASK = 512
_QUESTIONS_FROM_A_BASKET = 4
_POPULARITY_EXPONENTS = (-0.2, -0.1, 0.0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5)
_COSINE_WEIGHTS = (0.0, 0.5, 1.0, 1.5, 2.5, 4.0)


@dataclass(frozen=True)
class Blend:
    """The formula is in docs/guides/recommendations.md. The defaults serve if data is too scarce
    to choose on."""

    power: int = 1  # with 2, one strong link counts for more than many weak ones
    popularity_exponent: float = 0.2
    cosine_weight: float = 0.5

    def __post_init__(self) -> None:
        Whole(1, 2)("power", self.power)
        Number(-1, 1)("popularity_exponent", self.popularity_exponent)
        Number(0, 10)("cosine_weight", self.cosine_weight)


class Ranking:
    """Answers baskets of distinct item numbers. Threads can share it."""

    def __init__(self, neighbours: Neighbours, directions: Floats, blend: Blend | None) -> None:
        """With no blend it is plain item-kNN: the sum of cosines between rows of purchases."""
        sales = np.maximum(neighbours.sales, 1)
        # The few baskets of a rare item are weak evidence, so 30 are added to its sales.
        asking = 1 / (neighbours.sales + 30) if blend else sales**-0.5
        blend = blend or Blend(1, 0.5, 0.0)
        self._n_items = len(sales)
        self.best_sellers = np.argsort(-neighbours.sales, kind="stable").astype(np.int32)
        self._ranker = native.Ranker(
            (neighbours.offsets, neighbours.ids, neighbours.counts),
            asking.astype(np.float32),
            (sales ** (-blend.power * blend.popularity_exponent)).astype(np.float32),
            blend.power == 2,
            directions,
            blend.cosine_weight,
            self.best_sellers,
        )

    def answers(
        self, baskets: Dataset, topn: int, allowed: Allowed | None = None, workers: int | None = 1
    ) -> tuple[Ids, Floats, Floats]:
        """[basket, rank] items, scores and cosines. Where items have run out, the item is -1."""
        topn = min(topn, self._n_items)

        def rank(first: int) -> tuple[Ids, Floats, Floats]:
            offsets = baskets.offsets[first : first + _BASKETS_IN_A_TASK + 1]
            return self._ranker.rank(offsets, baskets.ids, topn, max(topn, _CANDIDATES), allowed)

        if len(baskets) <= _BASKETS_IN_A_TASK:
            return rank(0)
        with Pool(workers) as pool:
            parts = pool.spread(rank, range(0, len(baskets), _BASKETS_IN_A_TASK))
        ids, scores, cosines = map(np.concatenate, zip(*parts, strict=True))
        return ids, scores, cosines


def directions_of(vectors: Floats) -> Floats:
    """Centred, since the direction that all vectors share would make every cosine high."""
    return unit_rows(vectors - vectors.mean(axis=0))


def chosen_blend(
    neighbours: Neighbours, directions: Floats, held_out: Dataset, seed: int, workers: int | None
) -> Blend:
    """The blend that ranks hidden items of these baskets highest. Ties go to the default."""
    rests, hidden, weights = _questions(held_out, seed)
    log_sales = np.log(np.maximum(neighbours.sales, 1)).astype(np.float32)
    usual, gains = Blend(), {Blend(): 0.0}
    for power in (1, 2) if len(hidden) else ():
        by_counts = replace(usual, power=power, cosine_weight=0.0)
        ranking = Ranking(neighbours, directions, by_counts)
        ids, scores, cosines = ranking.answers(rests, _CANDIDATES, None, workers)
        rows, places = np.nonzero((ids == hidden[:, None]) & (scores > 0))
        # For each question, how far every candidate is ahead of the hidden item.
        by_score, by_sales, by_cosine = (
            feature - feature[np.arange(len(rows)), places, None]
            for feature in (np.log(scores[rows] + 1e-37), log_sales[ids[rows]], cosines[rows])
        )
        for exponent, weight in product(_POPULARITY_EXPONENTS, _COSINE_WEIGHTS):
            leads = (
                by_score + (usual.popularity_exponent - exponent) * by_sales + weight * by_cosine
            )
            # The discounted gain of nDCG is steadier than a count of hits among the first ten.
            gain = weights[rows] / np.log2(2 + np.count_nonzero(leads > 0, axis=1))
            gains[Blend(power, exponent, weight)] = float(gain.sum())
    return max(gains, key=gains.__getitem__)


def _questions(baskets: Dataset, seed: int) -> tuple[Dataset, Ids, NDArray[np.float64]]:
    """Baskets with one item hidden, those items, and weights that sum to 1 for each basket."""
    sizes = baskets.lengths
    turns = np.where(sizes > 1, np.minimum(sizes, _QUESTIONS_FROM_A_BASKET), 0)
    rows = np.repeat(np.arange(len(baskets)), turns)
    turn = np.arange(len(rows)) - np.repeat(turns.cumsum() - turns, turns)
    first = np.random.default_rng(seed).integers(np.maximum(sizes, 1))
    whole = baskets.take(rows)
    places = whole.offsets[:-1] + (first[rows] + turn * sizes[rows] // turns[rows]) % sizes[rows]
    rests = Dataset(np.delete(whole.ids, places), whole.offsets - np.arange(len(rows) + 1))
    return rests, whole.ids[places], 1 / turns[rows]
