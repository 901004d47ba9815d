"""Two corpora as one text, and the places where its words occur."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.encoding.encoded import Encoded
from wordkiln.data.encoding.ids import IdWriter, stretches
from wordkiln.runtime.memory import Floats

Integers = NDArray[np.int64]

_MOST_SAMPLED = 4000  # occurrences of a word in each corpus; more would only take longer
_WINDOW = 5
_LONGEST_SENTENCE = 200


@dataclass(frozen=True, eq=False)
class Pooled:
    """The first corpus, then the second. A word is an index into `text.types`."""

    text: Encoded
    second: int  # where the second corpus starts in `text.ids`
    counts: Integers  # [corpus, word]

    @property
    def rates(self) -> NDArray[np.float64]:
        """Each count as a share of its corpus."""
        return np.asarray(self.counts / self.counts.sum(axis=1, keepdims=True))


def pooled(first: Encoded, second: Encoded) -> Pooled:
    index = {key: word for word, key in enumerate(dict.fromkeys([*first.types, *second.types]))}
    counts = np.zeros((2, len(index)), np.int64)
    with IdWriter() as writer:
        for side, text in enumerate((first, second)):
            words = np.array([index[key] for key in text.types], np.int32)
            counts[side, words] = text.counts
            for ids in stretches(text.ids):
                writer.write(np.where(ids < 0, ids, words[np.maximum(ids, 0)]), len(index))
        return Pooled(writer.encoded(list(index)), len(first.ids), counts)


class Occurrences:
    """A random sample of the places of some words, and what stands around them."""

    def __init__(self, both: Pooled, words: Integers, seed: int) -> None:
        self.both = both
        #: The chance that an occurrence is in the sample, by corpus and word.
        self.chances = np.zeros(both.counts.shape)
        self.chances[:, words] = _MOST_SAMPLED / np.maximum(both.counts[:, words], _MOST_SAMPLED)
        ids, random, start = both.text.ids, np.random.default_rng(seed), 0
        sampled, ends = [], []
        for side, part in enumerate((ids[: both.second], ids[both.second :])):
            for stretch in stretches(part):
                chances = self.chances[side, np.maximum(stretch, 0)] * (stretch >= 0)
                sampled.append(start + np.flatnonzero(random.random(len(stretch)) < chances))
                ends.append(start + np.flatnonzero(stretch < 0))
                start += len(stretch)
        places = np.concatenate(sampled)
        self._ends = np.concatenate(ends)
        self._places = places[np.argsort(ids[places], kind="stable")]
        self._starts = np.searchsorted(ids[self._places], np.arange(len(both.text.types) + 1))

    def places(self, word: int) -> Integers:
        """Positions in the pooled ids, in rising order."""
        return self._places[self._starts[word] : self._starts[word + 1]]

    def contexts(self, places: Integers, features: Floats) -> Floats:
        """[view, place, feature]: the word before, the word after, and the sum of the window.

        `features` has a row for each word, and a last row of zeros for what is past the sentence.
        """
        offsets = np.outer([-1, 1], np.arange(1, _WINDOW + 1))
        words = self.both.text.ids.take(places + offsets[..., None], mode="wrap")
        rows = features.take(np.where(np.logical_and.accumulate(words >= 0, axis=1), words, -1), 0)
        return np.stack([rows[0, 0], rows[1, 0], rows.sum(axis=(0, 1))])

    def passages(self, places: Integers, length: int) -> Integers:
        """A number for each place's passage: the sentences that start within `length` ids.

        A sentence that is far longer, as in a file without line ends, makes several passages.
        """
        sentence = np.searchsorted(self._ends, places)
        start = np.where(sentence > 0, self._ends[sentence - 1] + 1, 0)
        longest = max(length, _LONGEST_SENTENCE)
        start += (places - start) // longest * longest
        return np.asarray(start // length + (places >= self.both.second), np.int64)
