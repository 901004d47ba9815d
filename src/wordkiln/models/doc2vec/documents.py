"""Where the sentences and the documents of an encoded text end."""

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.encoding.encoded import DOCUMENT_END, Encoded
from wordkiln.data.encoding.ids import sentence_bounds

Offsets = NDArray[np.int64]


def sentence_ends(text: Encoded) -> Offsets:
    """The position of each sentence's end mark."""
    return sentence_bounds(text.ids)[1:] - 1


def document_numbers(text: Encoded) -> tuple[Offsets, int]:
    """Each sentence's document, and how many there are. Those without a token have numbers too."""
    is_last = text.ids[sentence_ends(text)] == DOCUMENT_END
    count = int(is_last.sum()) + len(text.empty_documents)
    numbers = np.delete(np.arange(count), text.empty_documents)
    return numbers[np.cumsum(is_last) - is_last], count
