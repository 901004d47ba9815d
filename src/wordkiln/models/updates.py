"""What an update is asked to keep, and what it reports."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from wordkiln.data.vocabulary import Vocabulary
from wordkiln.errors import OptionError, UnknownWordError, did_you_mean
from wordkiln.formats.keys import Key
from wordkiln.io.pickling import public
from wordkiln.runtime.memory import Floats
from wordkiln.vectors.search import unit_rows

_MOST_MOVED = 10
_ROWS_AT_ONCE = 1 << 14


@public()
@dataclass(frozen=True)
class Drift:
    """How far an update moved the words that were known before it, as 1 - cosine.

    Attributes:
        mean: The mean over those words.
        most_moved: Up to ten (word, distance) pairs, the farthest first.
    """

    mean: float
    most_moved: list[tuple[Key, float]] = field(repr=False)


@public()
@dataclass(frozen=True)
class Update:
    """What `update()` did.

    Attributes:
        added: The words that are new to the vocabulary.
        n_added: The number of new words.
        n_words: The size of the vocabulary after the update.
        drift: How far the known words moved, or None for a model without vectors.
        forgotten: For a classifier, an estimate of the accuracy that its old labels lost, from 0 to
            1.
    """

    added: list[Key] = field(repr=False)
    n_added: int
    n_words: int
    drift: Drift | None = field(default=None, compare=False)
    forgotten: float | None = field(default=None, compare=False)


def held_words(freeze: str | Iterable[Key] | None, known: Vocabulary) -> list[Key]:
    """The words that `update`'s `freeze` stands for."""
    if isinstance(freeze, str) and freeze == "old":
        return known.keys
    if isinstance(freeze, str | bytes) or not isinstance(freeze, Iterable | None):
        raise OptionError(f'freeze must be "old" or a list of words, not {freeze!r}.')
    words = [] if freeze is None else list(freeze)
    for word in words:
        if word not in known.index:
            raise UnknownWordError(
                f"freeze names {word!r}, which the model lacks." + did_you_mean(word, known.keys)
            )
    return words


def drift_between(keys: list[Key], before: Floats, after: Floats) -> Drift:
    """`after` starts with the rows of the same keys. An SVD may have gained columns."""
    distances = np.zeros(len(keys))
    for start in range(0, len(keys), _ROWS_AT_ONCE):
        some = slice(start, min(start + _ROWS_AT_ONCE, len(keys)))
        old, new = unit_rows(before[some]), unit_rows(after[some])
        new[:, : old.shape[1]] -= old
        distances[some] = np.einsum("ij,ij->i", new, new) / 2  # unlike 1 - cosine, 0 if unmoved
    farthest = np.argsort(-distances, kind="stable")[:_MOST_MOVED].tolist()
    moved = [(keys[row], float(distances[row])) for row in farthest if distances[row]]
    return Drift(float(distances.mean()), moved)
