"""Measures of bias: along a direction, by association, and by how words still cluster."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wordkiln.debias.directions import NEGLIGIBLE, as_basis
from wordkiln.errors import OptionError
from wordkiln.formats.keys import Key
from wordkiln.formats.word_lists import WeatTest
from wordkiln.runtime.checks import POSITIVE, Whole
from wordkiln.vectors.keyed import KeyedVectors, table_of
from wordkiln.vectors.lookup import Lookup, Matrix, Rows, VectorsLike, Words, as_vectors, unit

FREQUENT = 50_000  # rarer words have noisy vectors, which would fill both ends of any axis
_RESTARTS = 10


@dataclass(frozen=True)
class Weat:
    """The result of a Word Embedding Association Test.

    Attributes:
        statistic: The summed association of the first targets, minus that of the second.
        effect_size: The difference of their means, in standard deviations. It is positive if the
            first targets go with the first attribute.
        p_value: The one-sided p-value of the permutation test.
        exact: Whether every split of the targets was tried.
        sizes: The number of known words in each of the four lists.
        missing: The words that the vectors lack.
    """

    statistic: float
    effect_size: float
    p_value: float
    exact: bool
    sizes: tuple[int, ...]
    missing: list[Key]


@dataclass(frozen=True)
class Clustering:
    """How well the words' former sides can be recovered: 0.5 is chance, 1 is perfect.

    Attributes:
        before: The accuracy of two k-means clusters before debiasing.
        after: Their accuracy after debiasing.
        neighbours_before: The share of the words whose nearest neighbour among them is from the
            same side, before debiasing.
        neighbours_after: That share after debiasing.
        n_words: The number of words that were tested.
    """

    before: float
    after: float
    neighbours_before: float
    neighbours_after: float
    n_words: int


def direct_bias(
    kv: VectorsLike, words: Words, direction: ArrayLike, *, strictness: float = 1
) -> float:
    """Measure how far words that should be neutral lean along a bias direction.

    Args:
        kv: The vectors, or a model that has them.
        words: The words to measure, as a list or the path of a file.
        direction: A vector, or rows that span a subspace.
        strictness: The power to which each absolute cosine is raised.

    Returns:
        The mean of `abs(cos(word, direction)) ** strictness`, from 0 to 1.

    Raises:
        UnknownWordError: The vectors know nothing in a list that is required. Other unknown words
            are left out with a warning.
        OptionError: The direction is zero, or has the wrong size.
    """
    kv = as_vectors(kv, "kv")
    rows = Lookup(kv).words("words", words)
    basis = as_basis(kv, "direction", direction)
    return mean_bias(kv, rows, basis, POSITIVE("strictness", strictness))


def mean_bias(kv: KeyedVectors, rows: Rows, basis: Matrix, strictness: float = 1) -> float:
    return float(np.mean(np.linalg.norm(unit(kv.vectors[rows]) @ basis.T, axis=1) ** strictness))


def weat(
    kv: VectorsLike,
    first_target: Words,
    second_target: Words,
    first_attribute: Words,
    second_attribute: Words,
    *,
    permutations: int = 100_000,
    seed: int = 1,
) -> Weat:
    """Test whether the first targets lean to the first attribute more than the second do.

    This is the Word Embedding Association Test of Caliskan et al. (2017).

    Args:
        kv: The vectors, or a model that has them.
        first_target: A list of words, such as names of flowers.
        second_target: The words to compare them with, such as names of insects.
        first_attribute: A list of words, such as pleasant ones.
        second_attribute: Their opposites, such as unpleasant words.
        permutations: The p-value is exact if the targets can be split in at most this many ways.
            Otherwise it comes from this many random splits.
        seed: The seed of the random splits.

    Returns:
        The effect size and its p-value.

    Raises:
        UnknownWordError: The vectors know no word of one of the lists.
    """
    kv = as_vectors(kv, "kv")
    permutations = Whole(1, 10_000_000)("permutations", permutations)
    lists = first_target, second_target, first_attribute, second_attribute
    return run_weat(Lookup(kv), lists, permutations, Whole(0)("seed", seed))


def run_weat(lookup: Lookup, lists: tuple[Words, ...], permutations: int, seed: int) -> Weat:
    x, y, a, b = (
        unit(lookup.kv.vectors[lookup.words(name, words)])
        for name, words in zip(WeatTest._fields, lists, strict=True)
    )
    leanings = np.vstack([x, y]) @ (a.mean(axis=0) - b.mean(axis=0))
    first, second = leanings[: len(x)], leanings[len(x) :]
    spread = leanings.std()
    if spread < NEGLIGIBLE:  # the targets differ by rounding alone
        leanings, spread = np.zeros_like(leanings), math.inf
    exact = math.comb(len(leanings), len(x)) <= permutations
    return Weat(
        statistic=float(first.sum() - second.sum()),
        effect_size=float((first.mean() - second.mean()) / spread),
        p_value=_exact_p(leanings, len(x))
        if exact
        else _sampled_p(leanings, len(x), permutations, seed),
        exact=exact,
        sizes=(len(x), len(y), len(a), len(b)),
        missing=[word for words in lookup.missing.values() for word in words],
    )


# The statistic rises with the sum of the first targets, so that sum ranks the splits.


def _exact_p(leanings: Matrix, size: int) -> float:
    values = leanings.tolist()
    observed = sum(values[:size]) - 1e-12
    as_large = sum(sum(chosen) >= observed for chosen in combinations(values, size))
    return float(as_large / math.comb(len(values), size))


def _sampled_p(leanings: Matrix, size: int, permutations: int, seed: int) -> float:
    random, observed = np.random.default_rng(seed), leanings[:size].sum() - 1e-12
    step, as_large = max(1, 1_000_000 // len(leanings)), 0
    for start in range(0, permutations, step):
        splits = random.permuted(np.tile(leanings, (min(step, permutations - start), 1)), axis=1)
        as_large += int((splits[:, :size].sum(axis=1) >= observed).sum())
    return (as_large + 1) / (permutations + 1)  # the observed split counts too, so p is never 0


def clustering(
    before: VectorsLike,
    after: VectorsLike,
    direction: ArrayLike,
    *,
    keep: Words = (),
    per_side: int = 500,
    seed: int = 1,
) -> Clustering:
    """Test whether the most biased words still cluster by side (Gonen and Goldberg 2019).

    It takes the words at each end of `direction`, from the 50,000 first words of `before`, and
    splits them in two by k-means.

    Args:
        before: The vectors before debiasing.
        after: The vectors after debiasing.
        direction: The bias direction in `before`.
        keep: Words to leave out, because the bias is part of their meaning.
        per_side: How many words to take from each end.
        seed: The seed of k-means.

    Returns:
        How well the sides are recovered before and after.

    Raises:
        OptionError: The two sets differ in their keys, or `direction` is a subspace.
    """
    before, after = as_vectors(before, "before"), as_vectors(after, "after")
    lookup = Lookup(before)
    check_same_words(before, after)
    basis = as_basis(before, "direction", direction)
    if len(basis) > 1:
        raise OptionError("The clustering test needs one direction, not a subspace.")
    neutral = lookup.others(lookup.words("keep", keep, required=False))
    rows = np.flatnonzero(neutral[:FREQUENT])
    per_side, seed = Whole(1, 5_000)("per_side", per_side), Whole(0)("seed", seed)
    return run_clustering(before, after, basis[0], rows, per_side, seed)


def check_same_words(before: KeyedVectors, after: KeyedVectors) -> None:
    if table_of(before).keys != table_of(after).keys:
        raise OptionError("The vectors before and after must have the same words, in one order.")


def run_clustering(
    before: KeyedVectors, after: KeyedVectors, axis: Matrix, rows: Rows, per_side: int, seed: int
) -> Clustering:
    per_side = min(per_side, len(rows) // 2)
    if not per_side:
        raise OptionError("The clustering test needs at least two words that are not kept.")
    ranked = rows[np.argsort(unit(before.vectors[rows]) @ axis, kind="stable")]
    ends = np.concatenate([ranked[:per_side], ranked[-per_side:]])
    sides = np.arange(len(ends)) < per_side
    clusters, neighbours = [], []
    for kv in (before, after):
        points = unit(kv.vectors[ends])
        share = float(np.mean(_two_means(points, seed) == sides))
        clusters.append(max(share, 1 - share))
        # k-means can split along some stronger contrast, and miss a bias that is still there.
        cosines = points @ points.T
        np.fill_diagonal(cosines, -np.inf)
        neighbours.append(float(np.mean(sides[cosines.argmax(axis=1)] == sides)))
    return Clustering(clusters[0], clusters[1], neighbours[0], neighbours[1], len(ends))


def _two_means(points: Matrix, seed: int) -> NDArray[np.bool_]:
    """Lloyd's algorithm for two clusters; the tightest of several starts."""
    random = np.random.default_rng(seed)
    best, best_gain = np.zeros(len(points), bool), -1.0
    for _ in range(_RESTARTS):
        a, b = points[random.choice(len(points), 2, replace=False)]
        labels = np.zeros(len(points), bool)
        for _ in range(300):
            nearer_a = points @ (a - b) > (a @ a - b @ b) / 2
            if (nearer_a == labels).all() or nearer_a.all() or not nearer_a.any():
                break
            labels = nearer_a
            a, b = points[labels].mean(axis=0), points[~labels].mean(axis=0)
        # The more of the variance lies between the clusters, the less is left within them.
        gain = float(labels.sum() * (~labels).sum() * (a - b) @ (a - b))
        if gain > best_gain:
            best, best_gain = labels, gain
    return best
