"""The classifier's options that are chosen from the data. docs/classifier.md gives the reasons."""

from typing import Any

import numpy as np

from wordkiln.data.encoding.encoded import CountedText
from wordkiln.data.labelled import CountedLabels

_MOST_BUCKETS = 2_000_000  # fastText's own number
_MOST_SOFTMAX_LABELS = 5_000


def suitable_min_count(text: CountedText) -> int:
    """What occurs once in a large text is most of the rows, and adds nothing."""
    return 1 if text.n_tokens < 1_000_000 else 2


def suitable_options(data: CountedLabels) -> dict[str, Any]:
    text, labels = data.text, len(data.labels)
    objective = "softmax" if labels <= _MOST_SOFTMAX_LABELS else "hierarchical"
    if not data.has_one_label_each:
        objective = "one-vs-all"
    # Names, codes and scripts without spaces seldom repeat a whole token.
    tokens_repeat = 4 * np.count_nonzero(text.counts == 1) < text.n_tokens
    needs_characters = not tokens_repeat and text.n_tokens < 6 * text.n_sentences
    return {
        "objective": objective,
        "vector_size": 16 if labels <= 8 else 32 if labels <= 24 else 64 if labels <= 500 else 128,
        "epochs": int(np.clip(round(25 * (1e4 / text.n_sentences) ** 0.4), 3, 200)),
        "max_n": 4 if needs_characters else 0,
        "bucket": int(np.clip(40 * text.n_tokens, 100_000, _MOST_BUCKETS)),
    }
