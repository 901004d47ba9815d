"""Choosing how much of a hybrid score comes from the vectors, without any real query.

A crop is a few words cut out of a text, and is asked to find the rest of that text. Crops show when
vectors do harm. But they overstate the good: a crop shares fewer words with its text than a real
query does, and vectors that were trained on the texts remember which words go together. So the
length of the texts and the origin of the vectors set the weight, and crops can only lower it.
"""

from dataclasses import replace

import numpy as np

from wordkiln.data.sources.texts import Text
from wordkiln.formats.keys import Key
from wordkiln.search.collection import Collection

_SAMPLED_TEXTS, _CROPS = 2000, 500
_LONGEST_CROP, _LONGEST_TEXT = 12, 300  # in words
_RANKS = 10
_NOISE = 0.003  # in nDCG
_HALVINGS = 3
_FOREIGN_SHARE = 0.1  # of the vectors' words, which the texts lack


def chosen_weight(
    collection: Collection, texts: list[Text], tokens: list[Key], workers: int | None
) -> float:
    """`tokens` are the distinct ones of the texts."""
    # The mean of many word vectors is a blur, while keywords gain from every word.
    weight = 0.2 + 2.5 / collection.mean_length
    # Vectors that learnt from other text, or from a teacher, know more that keywords do not.
    known = collection.table.index
    if len(known.keys() - tokens) > _FOREIGN_SHARE * len(known):
        weight += 0.15
    weight = min(weight, 0.5)
    chance = np.random.default_rng(0)
    sample = chance.choice(len(texts), min(len(texts), _SAMPLED_TEXTS), replace=False)
    crops, rests = zip(*(_cropped(texts[row], chance.random()) for row in sample), strict=True)
    trial = replace(collection, segments=()).adding(list(rests), list(range(len(rests))), workers)
    queries, everything = (
        trial.reader.read(list(crops[:_CROPS]), "hybrid"),
        trial.allowed(None, None),
    )

    def ndcg(weight: float) -> float:
        rows = trial.rank(queries, "hybrid", weight, _RANKS, everything)[0]
        ranks = np.nonzero(rows == np.arange(len(rows))[:, None])[1]
        return float((1 / np.log2(ranks + 2)).sum()) / len(rows)

    weights: list[float] = [weight / 2**halvings for halvings in range(_HALVINGS + 1)]
    scores = list(map(ndcg, weights))
    good_enough = max(scores) - _NOISE
    return round(
        next(w for w, score in zip(weights, scores, strict=True) if score >= good_enough), 2
    )


def _cropped(text: Text, place: float) -> tuple[Text, Text]:
    """A crop that starts `place` of the way through the text, and the rest."""
    if not isinstance(text, str):
        text = text[:_LONGEST_TEXT]
        length = min(_LONGEST_CROP, len(text) // 2)
        start = int(place * (len(text) - length + 1))
        return text[start : start + length], text[:start] + text[start + length :]
    # In a script without spaces, each character stands for a word.
    words = text.split(maxsplit=_LONGEST_TEXT)
    separator, parts = (" ", words) if len(words) > 1 else ("", list(text[:_LONGEST_TEXT]))
    crop, rest = _cropped([*parts], place)
    return separator.join(map(str, crop)), separator.join(map(str, rest))
