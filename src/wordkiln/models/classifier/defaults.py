"""The classifier's options that are chosen from the data. docs/classifier.md gives the reasons."""

from typing import Any

import numpy as np

from wordkiln.data.encoding.encoded import CountedText

_MOST_BUCKETS = 2_000_000  # fastText's own number
_MOST_SCORED_LABELS, _SAMPLED_LABELS = 1_000, 256


def suitable_min_count(text: CountedText) -> int:
    """What occurs once in a large text is most of the rows, and adds nothing."""
    return 1 if text.n_tokens < 1_000_000 else 2


def suitable_epochs(texts: int, labels: int) -> int:
    """More texts need fewer passes, but each label needs some hundred steps of its own."""
    epochs = max(25 * (1e4 / texts) ** 0.4, min(20, 200 * labels / texts))
    return int(np.clip(round(epochs), 3, 200))


def suitable_alpha(texts_of_a_label: float, epochs: int, objective: str) -> float:
    """Many texts teach a label in smaller steps. Larger ones then only learn the wrong labels by
    heart, of which data with several labels to a text has the most."""
    power = 0.6 if objective == "one-vs-all" else 0.4
    return round(min(0.25, max(0.25 * (150 / texts_of_a_label) ** power, 0.8 / epochs)), 3)


def suitable_options(text: CountedText, labels: int, has_one_each: bool) -> dict[str, Any]:
    # Names, codes and scripts without spaces seldom repeat a whole token.
    tokens_repeat = 4 * np.count_nonzero(text.counts == 1) < text.n_tokens
    needs_characters = not tokens_repeat and text.n_tokens < 6 * text.n_sentences
    return {
        "objective": "softmax" if has_one_each else "one-vs-all",
        "negative": 0 if labels <= _MOST_SCORED_LABELS else _SAMPLED_LABELS,
        "vector_size": 16 if labels <= 8 else 32 if labels <= 24 else 64 if labels <= 500 else 128,
        "max_n": 4 if needs_characters else 0,
        "bucket": int(np.clip(40 * text.n_tokens, 100_000, _MOST_BUCKETS)),
    }
