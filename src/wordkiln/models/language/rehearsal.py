"""Keeps an update of the neural language model from forgetting, with no old text stored.

The model first writes text of its own, and then trains on that and the new text together. Robins
(1995) calls this pseudo-rehearsal.
"""

import numpy as np

from wordkiln.models.language.network import Network
from wordkiln.models.language.symbols import END, Symbols
from wordkiln.runtime.blas import single_threaded_blas

_TEXTS_AT_ONCE = 128
_TIMES_THE_NEW_TEXT, _FEWEST_TOKENS = 4, 16_384


def tokens_to_rehearse(old: float, new: int) -> int:
    """Return the length of the old text, capped at a few times that of the new text."""
    return int(min(old, max(_TIMES_THE_NEW_TEXT * new, _FEWEST_TOKENS)))


def own_text(network: Network, window: int, tokens: int, random: np.random.Generator) -> Symbols:
    """Sample about this many symbols from the network, in sentences, word by word."""
    texts = np.full((_TEXTS_AT_ONCE, tokens // _TEXTS_AT_ONCE + 1), END, np.int32)
    contexts = np.full((_TEXTS_AT_ONCE, window), END, np.int32)
    with single_threaded_blas():
        for position in range(texts.shape[1] - 1):
            drawn = texts[:, position] = network.sample(contexts, random)
            contexts = np.column_stack([drawn, contexts[:, :-1]])
            contexts[drawn == END] = END
    return texts.ravel()
