"""Growing a seed list into all the words that debiasing should keep."""

import numpy as np
from numpy.typing import NDArray

from wordkiln.errors import OptionError
from wordkiln.formats.keys import Key
from wordkiln.runtime.checks import POSITIVE, Whole
from wordkiln.vectors.lookup import Lookup, Matrix, VectorsLike, Words, as_vectors, blocks, unit


def grow_keep(
    kv: VectorsLike, seed_words: Words, *, seed_weight: float = 3, train_size: int = 50_000
) -> list[Key]:
    """Grow a short list of words that debiasing should keep into a full one.

    A linear support vector machine learns to tell the seed words from other words.

    Args:
        kv: The vectors, or a model that has them.
        seed_words: Examples of words to keep, as a list or the path of a file.
        seed_weight: How many times a seed word counts in training. More gives a longer list.
        train_size: Train on the seed words and this many first words.

    Returns:
        The known seed words, and then the words that are classified like them, the surest first.

    Raises:
        UnknownWordError: The vectors know nothing in a list that is required. Other unknown words
            are left out with a warning.
        OptionError: Every word to train on is a seed word.
    """
    kv = as_vectors(kv, "kv")
    seed_weight = POSITIVE("seed_weight", seed_weight)
    train_size = Whole(1)("train_size", train_size)
    lookup = Lookup(kv)
    seeds = lookup.words("seed_words", seed_words)
    others = lookup.others(seeds)
    training = np.union1d(seeds, np.arange(min(train_size, len(kv))))
    is_seed = ~others[training]
    if is_seed.all():
        raise OptionError("Every word to train on is a seed word. The classifier needs others too.")
    weights = _fit(unit(kv.vectors[training]), is_seed, np.where(is_seed, seed_weight, 1))
    scores = np.concatenate([unit(kv.vectors[b]) @ weights[:-1] + weights[-1] for b in blocks(kv)])
    found = np.flatnonzero(others & (scores > 0))
    return lookup.keys(seeds) + lookup.keys(found[np.argsort(-scores[found], kind="stable")])


def _fit(rows: Matrix, labels: NDArray[np.bool_], costs: Matrix) -> Matrix:
    """The weights, then the intercept, that minimise |w|^2 / 2 + sum of cost * hinge^2."""
    from scipy.optimize import minimize

    signs = np.where(labels, 1.0, -1.0)

    def loss_and_gradient(weights: Matrix) -> tuple[float, Matrix]:
        hinge = np.maximum(0, 1 - signs * (rows @ weights[:-1] + weights[-1]))
        slopes = -2 * costs * hinge * signs
        gradient = weights + np.append(slopes @ rows, slopes.sum())
        return float(weights @ weights / 2 + costs @ hinge**2), gradient

    start = np.zeros(rows.shape[1] + 1)
    best: Matrix = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B").x
    return best
