"""Text as every language model sees it: words, the end of a sentence, and "an unknown word"."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.encoding.encoded import Encoded
from wordkiln.data.vocabulary import Vocabulary

END = 0  # predicted after a sentence's last word; in a context, it stands before the first
UNKNOWN = 1
FIRST_WORD = 2  # word i of the vocabulary is symbol FIRST_WORD + i, so an update moves no symbol

Symbols = NDArray[np.int32]


def symbols_of(indexes: NDArray[np.int32]) -> Symbols:
    """The symbols of vocabulary indexes. The index -1 of an unknown word becomes UNKNOWN."""
    return indexes + np.int32(FIRST_WORD)


def stream_of(text: Encoded, vocabulary: Vocabulary) -> Symbols:
    """Return the whole text as symbols, each of which is a target to predict."""
    # The three end marks are the ids -1 to -3, which count from the end of this table.
    table = np.append(symbols_of(vocabulary.indexes_of(text.types)), np.full(3, END, np.int32))
    return table[text.ids]


def contexts_at(stream: Symbols, positions: NDArray[Any], length: int) -> Symbols:
    """For each position, the symbols before it, nearest first. END fills in before a sentence."""
    before = positions[:, None] - np.arange(1, length + 1)
    contexts: Symbols = stream[np.maximum(before, 0)]
    contexts[np.logical_or.accumulate((contexts == END) | (before < 0), axis=1)] = END
    return contexts


def context_after(sentence: Symbols, length: int) -> Symbols:
    """The context of the next symbol of an unfinished sentence."""
    nearest = sentence[::-1][:length]
    return np.append(nearest, np.full(length - len(nearest), END, np.int32))
