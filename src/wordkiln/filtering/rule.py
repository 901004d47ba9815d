"""Which texts are kept."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from wordkiln.data.lexicon import Packed
from wordkiln.errors import OptionError, OptionTypeError, did_you_mean
from wordkiln.filtering.blocks import Verdicts
from wordkiln.formats.fasttext import LABEL_PREFIX
from wordkiln.models.base import state_of
from wordkiln.models.classifier.model import Classifier, predictor_of
from wordkiln.runtime.checks import Number


@dataclass(frozen=True)
class Rule:
    """A text is kept if it has a label in `keep` and none in `drop`. Both hold labels' numbers."""

    keep: tuple[int, ...] | None  # None for any label, or, without a threshold, for no condition
    drop: tuple[int, ...]
    threshold: float | None

    @classmethod
    def of(cls, model: Classifier, keep: Any, drop: Any, threshold: float | None) -> Self:
        kept = None if keep is None else _numbers("keep", keep, model)
        dropped = () if drop is None else _numbers("drop", drop, model)
        if both := set(kept or ()) & set(dropped):
            raise OptionError(f"{[*model.label_counts][min(both)]!r} is in both keep and drop.")
        least = None if threshold is None else Number(0, 1)("threshold", threshold)
        return cls(kept, dropped, least or None)

    @property
    def keeps_all(self) -> bool:
        return self.keep is None and not self.drop and not self.threshold

    def judge(self, model: Classifier, texts: Packed) -> Verdicts:
        weights = state_of(model).weights
        own = None if self.threshold else weights.thresholds
        if self.keep is None and not self.drop:
            topn, own = 1, None
        elif own is not None or (self.threshold and model.objective == "one-vs-all"):
            topn = len(weights.labels)
        else:  # probabilities that add up to 1, but for rounding, leave room for only so many
            topn = math.floor(min(1.001 / (self.threshold or 1), len(weights.labels)))
        guesses = predictor_of(model).guesses(texts, topn, 0.0)
        scores, labels = guesses[:, :, 0].view(np.float32), guesses[:, :, 1]

        has_label = scores >= (np.float32(self.threshold or 0) if own is None else own[labels])
        if own is not None and not weights.may_give_none:
            has_label[:, 0] |= ~has_label.any(axis=1)
        is_kept: Any = ~(has_label & np.isin(labels, self.drop)).any(axis=1)
        if self.keep is not None:
            is_kept &= (has_label & np.isin(labels, self.keep)).any(axis=1)
        elif not self.drop:
            is_kept &= has_label[:, 0]
        return Verdicts(is_kept, labels[:, 0].copy(), scores[:, 0].copy())


def _numbers(option: str, labels: Any, model: Classifier) -> tuple[int, ...]:
    """A label may be spelt as a string though it is a number, and with fastText's prefix."""
    known = list(model.label_counts)
    spelt = {str(label): number for number, label in enumerate(known)}
    exact: dict[Any, Any] = {(type(label), label): number for number, label in enumerate(known)}
    is_several = isinstance(labels, Iterable) and not isinstance(labels, str | dict)
    numbers = set()
    for label in labels if is_several else [labels]:
        if not isinstance(label, str | int | np.integer | np.bool_):
            raise OptionTypeError(f"{option} must be a label or a list of them, not {label!r:.60}.")
        bare = spelt.get(str(label).removeprefix(LABEL_PREFIX))
        if (number := exact.get((type(label), label), spelt.get(str(label), bare))) is None:
            listed = ", ".join(map(repr, known[:10])) + ", ..." * (len(known) > 10)
            raise OptionError(
                f"The model has no label {label!r}. It has {listed}." + did_you_mean(label, known)
            )
        numbers.add(number)
    if option == "keep" and not numbers:
        raise OptionError("keep names no label, so nothing would be kept.")
    return tuple(sorted(numbers))
