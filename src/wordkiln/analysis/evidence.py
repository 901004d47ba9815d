"""How far a word's contexts differ between two corpora, beyond what chance would give.

The control is the same passages dealt to the two sides at random. Its mean and spread have a closed
form, so no deal has to be made. Let row t of Z be passage t's part of the difference between the
two mean contexts, and H = Z (ZᵀZ + λI)⁻¹ Zᵀ. Over random signs for the rows of Z,

    T = the sum of H_tu over t ≠ u     has mean 0 and variance 2 Σ H_tu² over t ≠ u,

so T grows only where many passages differ in the same way. The inverse keeps the directions in
which a word's contexts always vary from drowning a new one.

A word that one corpus lacks may have been replaced there by another. That gives a direction to look
in, towards the missing word's contexts, and a test along one direction sees a far smaller change.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wordkiln.analysis.occurrences import Integers, Occurrences
from wordkiln.runtime.memory import Floats

_CHANCE_FREQUENCY = 2  # standard deviations that a frequency may move before it counts
_CHANCE_DIRECTION = 3.5  # A normal score exceeds this as seldom as T exceeds THRESHOLD.
_GROWTH_WEIGHT = 0.45
THRESHOLD = 4.0  # standard deviations of T


@dataclass(frozen=True, eq=False)
class Missing:
    """Words that only one corpus has."""

    contexts: Floats  # [view, word, feature]: their means
    signs: NDArray[np.int64]  # 1 where it is the second corpus that lacks the word, else -1

    @classmethod
    def of(cls, occurrences: Occurrences, words: Integers, features: Floats) -> Missing:
        means = np.zeros((3, len(words), features.shape[1]), np.float32)
        for at, word in enumerate(words.tolist()):
            means[:, at] = occurrences.contexts(occurrences.places(word), features).mean(axis=1)
        rates = occurrences.both.rates[:, words]
        return cls(means, np.where(rates[0] > rates[1], 1, -1))


@dataclass(frozen=True)
class Evidence:
    contexts: float  # T, in standard deviations of the control
    frequency: float  # the same for the difference between the word's two frequencies
    replacement: float  # for taking a missing word's place, on the scale of T
    explained: float  # the share of the contexts' variance that the corpus explains

    @property
    def strength(self) -> float:
        """Combine the evidence. Frequency can at most double it, since fashions change that too."""
        contexts = max(self.contexts, 0)
        boost = min(contexts, max(self.frequency - _CHANCE_FREQUENCY, 0))
        return max(contexts + boost, self.replacement)


def evidence_for(
    occurrences: Occurrences,
    word: int,
    features: Floats,
    length: int,
    missing: Missing | None = None,
) -> Evidence:
    """`features` is as for `Occurrences.contexts`, and `length` as for `Occurrences.passages`."""
    both, places = occurrences.both, occurrences.places(word)
    sides = (places >= both.second).astype(np.intp)
    starts = np.flatnonzero(np.diff(occurrences.passages(places, length), prepend=-1))

    views = occurrences.contexts(places, features)
    means = views.mean(axis=1, keepdims=True)
    views -= means
    weights = np.array([-1, 1]) / np.bincount(sides)
    rows = _run_sums(views, starts) * weights[sides[starts], None].astype(np.float32)
    squared_distances = np.square(rows.sum(axis=1)).sum(axis=1) - np.square(rows).sum(axis=(1, 2))
    variances = np.square(views).sum(axis=(1, 2)) / len(places) + 1e-3
    explained = np.clip(squared_distances / 4 / variances, 0, 1).mean()

    sizes = np.array([both.second, len(both.text.ids) - both.second])
    parts = np.add.reduceat(1 / (sizes * occurrences.chances[:, word])[sides], starts)
    growth = np.diff(both.counts[:, word] / sizes)[0] / np.linalg.norm(parts)
    scores, solved = _standard_scores(rows * np.float32(len(places)))
    replacement = 0.0
    if missing is not None and len(missing.signs):
        along = (solved @ (missing.contexts - means).transpose(0, 2, 1)).sum(axis=0)
        normal = missing.signs * along.sum(axis=0) / (np.linalg.norm(along, axis=0) + 1e-9)
        # A word that takes another's place also gains its occurrences.
        normal += _GROWTH_WEIGHT * np.minimum(missing.signs * growth, normal)
        normal /= np.hypot(1, _GROWTH_WEIGHT)
        # The best of many directions is higher by chance alone.
        bar = np.sqrt(_CHANCE_DIRECTION**2 + 2 * np.log(len(normal)))
        replacement = float(normal.max() / bar * THRESHOLD)
    # The divisor is not √3, because the window includes the other two views.
    return Evidence(float(scores.sum() / 2), float(abs(growth)), replacement, float(explained))


def _standard_scores(rows: Floats) -> tuple[Floats, Floats]:
    """For each view's Z: T over its standard deviation, and Z (ZᵀZ + λI)⁻¹."""
    count, width = rows.shape[1:]
    scatter, identity = rows.transpose(0, 2, 1) @ rows, np.eye(width, dtype=np.float32)
    ridge = (np.trace(scatter, axis1=1, axis2=2) / width + 0.01)[:, None, None]
    inverse = np.linalg.inv(scatter / ridge + identity)
    solved = rows @ (inverse / ridge)
    diagonal = np.einsum("vti,vti->vt", solved, rows)
    # Centring ties the rows together, which adds trace(H) / count to the mean.
    total = (solved.sum(axis=1) * rows.sum(axis=1)).sum(axis=1) - diagonal.sum(1) * (1 + 1 / count)
    variance = 2 * (np.square(identity - inverse).sum(axis=(1, 2)) - np.square(diagonal).sum(1))
    # Where contexts hardly vary, T is far from normal. The floor keeps its long tail in check.
    return total / np.sqrt(np.maximum(variance, 4)), solved


def _run_sums(views: Floats, starts: Integers) -> Floats:
    """As np.add.reduceat along the occurrences, which is slow where most runs have one row."""
    lengths = np.diff(starts, append=views.shape[1])
    sums = views[:, starts]
    for at in range(1, lengths.max()):
        longer = np.flatnonzero(lengths > at)
        sums[:, longer] += views[:, starts[longer] + at]
    return sums
