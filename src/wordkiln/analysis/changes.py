"""From the evidence on each word to a ranking, and to each word's vector in each corpus."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wordkiln.analysis.evidence import THRESHOLD, Missing, evidence_for
from wordkiln.analysis.occurrences import Integers, Occurrences, Pooled
from wordkiln.runtime.memory import Floats
from wordkiln.runtime.progress import Progress
from wordkiln.vectors.search import unit_rows

_TESTED_WIDTH = 32  # More dimensions would make the test less sensitive.
_PROBES = 200  # This many words are used to choose the control's passage length.
_TYPICAL_BY_CHANCE = 0.4  # Where nothing differs, the median score of those words stays below this.
_FEWEST_PASSAGES = 100  # in a corpus
_MOST_HIDDEN, _MOST_HIDDEN_SHARE = 60, 0.25  # words, and their share of the text


def context_features(vectors: Floats, counts: Integers) -> Floats:
    """Whitened rows, main directions first, with the row of zeros that contexts need at the end.

    `vectors` has a row for each word of the pooled text. A zero row stays zero.
    """
    unit = unit_rows(vectors)
    known = unit.any(axis=1)
    weights = (known * counts**0.75).astype(np.float32)
    weights /= weights.sum()
    unit[known] -= weights @ unit
    variances, directions = np.linalg.eigh((unit.T * weights) @ unit)
    # The floor keeps rounding noise from being blown up where there are few words.
    whitening = directions / np.sqrt(np.maximum(variances, variances[-1] / 100 + 1e-12))
    return np.pad(unit @ whitening[:, ::-1], ((0, 1), (0, 0)))


@dataclass(frozen=True)
class Control:
    length: int  # The control shuffles passages of this many tokens, or sentences if it is 1.
    threshold: float


def scores_of(
    occurrences: Occurrences,
    words: Integers,
    lacked: Integers,
    features: Floats,
    progress: Progress,
) -> NDArray[np.float64]:
    """Score each word's change. Chance alone gives scores of up to 1.

    `lacked` are the `missing_words`, which `occurrences` must hold too.
    """
    features = unit_rows(features[:, :_TESTED_WIDTH])
    control = _choose_control(occurrences, words, features)
    missing = Missing.of(occurrences, lacked, features)

    def score(word: int) -> float:
        evidence = evidence_for(occurrences, word, features, control.length, missing)
        ratio = evidence.strength / control.threshold
        return ratio if ratio <= 1 else 1 + (100 * evidence.explained + 0.01) * (1 - 1 / ratio)

    scores = np.zeros(len(words))
    for at, word in enumerate(words.tolist()):
        scores[at] = score(word)
        progress.advance(1)

    # If "new" changes, so do the contexts of "york". So hide the most changed words from all
    # contexts, and measure again. One that needed the others is shown again, weakest first, so that
    # of two words that changed only towards each other, the stronger stays.
    changed = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > 1)]
    counts, shown = occurrences.both.counts, features.copy()
    features[_leading(lacked, counts)] = 0
    features[_leading(words[changed], counts)] = 0
    for at in changed[::-1].tolist():
        scores[at] = score(words[at])
        if scores[at] <= 1:
            features[words[at]] = shown[words[at]]
    return scores


def _choose_control(occurrences: Occurrences, words: Integers, features: Floats) -> Control:
    """Find the shortest passages with which the typical word looks unchanged.

    The sentences of one article share its subject. If an article is all in one corpus, a control
    that shuffles its sentences apart would vary far too little.
    """
    probes = words[:: -(-len(words) // _PROBES)].tolist()
    longest = int(occurrences.both.counts.sum(axis=1).min()) // _FEWEST_PASSAGES
    for length in (1, *(longest // part for part in (16, 4, 1) if longest // part >= 500)):
        found = [evidence_for(occurrences, word, features, length).contexts for word in probes]
        if (typical := float(np.median(found))) < _TYPICAL_BY_CHANCE:
            break
    # What is left may come from subjects that last longer still.
    return Control(length, THRESHOLD + 2 * float(np.clip(typical, 0, 1)))


def missing_words(both: Pooled, min_count: int) -> Integers:
    """The most frequent words that one corpus has `min_count` times and the other all but lacks."""
    rates, often = both.rates, both.counts.max(axis=0) >= min_count
    words = np.flatnonzero(often & (20 * rates.min(axis=0) < rates.max(axis=0)))
    order = np.argsort(-rates[:, words].max(axis=0), kind="stable")
    return np.asarray(words[order[:_MOST_HIDDEN]], np.int64)


def _leading(words: Integers, counts: Integers) -> Integers:
    """Take as many of the first words as can be hidden without emptying the contexts."""
    shares = np.cumsum(counts[:, words].sum(axis=0)) / counts.sum()
    return words[: min(int(np.sum(shares <= _MOST_HIDDEN_SHARE)), _MOST_HIDDEN)]


def vectors_by_corpus(
    occurrences: Occurrences, words: Integers, features: Floats, vectors: Floats, progress: Progress
) -> Floats:
    """[corpus, word, dimension]: the vector that a word's contexts in that corpus stand for.

    One linear map takes mean contexts to the trained `vectors` (Khodak et al. 2018), so both
    corpora's vectors lie in one space, and need no rotation.
    """
    features = unit_rows(features)
    means = np.zeros((2, len(words), 3, features.shape[1]), np.float32)
    for at, word in enumerate(words.tolist()):
        places = occurrences.places(word)
        is_second = places >= occurrences.both.second
        for side, own in enumerate((places[~is_second], places[is_second])):
            means[side, at] = occurrences.contexts(own, features).mean(axis=1)
        progress.advance(1)
    means -= means.mean(axis=1, keepdims=True)
    contexts = unit_rows(means.reshape(-1, features.shape[1])).reshape(2, len(words), -1)
    inputs, targets = contexts.mean(axis=0), unit_rows(vectors[words])
    scatter = inputs.T @ inputs + np.eye(inputs.shape[1], dtype=np.float32)
    found: Floats = contexts @ np.linalg.solve(scatter, inputs.T @ (targets - targets.mean(axis=0)))
    return found
