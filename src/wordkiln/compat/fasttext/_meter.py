"""Scores of a classifier on a test file, counted as fastText counts them."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln.errors import OptionError, did_you_mean

_MISSED = -1.0  # the score of a true label that was not predicted

Curve = tuple[NDArray[np.float64], NDArray[np.float64]]
#: The true labels of some texts, their predicted labels, and the probabilities of those.
Answers = tuple[Sequence[Sequence[str]], Sequence[Sequence[str]], Sequence[Any]]


def _share(part: float, whole: float) -> float:
    return part / whole if whole else math.nan


class Meter:
    """What `get_meter` returns. Where a label is optional, all labels count without one."""

    def __init__(self, numbers: Mapping[str, int], batches: Iterable[Answers]) -> None:
        self._numbers, self._gold, self.n_texts = numbers, Counter[str](), 0
        parts = [np.zeros((0, 3), np.float32)]
        for truths, guesses, probabilities in batches:
            entries = []  # a label's number, its score, and whether it is true
            for truth, given, scores in zip(truths, guesses, probabilities, strict=True):
                pairs = zip(given, scores.tolist(), strict=True)
                entries += [(numbers[label], p, label in truth) for label, p in pairs]
                entries += [
                    (numbers[label], _MISSED, True) for label in truth if label not in given
                ]
                self._gold.update(truth)
            parts.append(np.array(entries, np.float32).reshape(-1, 3))
            self.n_texts += len(truths)
        table = np.concatenate(parts)
        self._entries = table[np.argsort(table[:, 0], kind="stable")]
        self._starts = np.searchsorted(self._entries[:, 0], np.arange(len(numbers) + 1))

    def score_vs_true(self, label: str | None) -> Curve:
        """The label's scores, rising, and for each 1 if the text had the label, else 0."""
        entries = self._entries
        if label:
            if (number := self._numbers.get(label)) is None:
                raise OptionError(
                    f"There is no label {label!r}." + did_you_mean(label, self._numbers)
                )
            entries = entries[self._starts[number] : self._starts[number + 1]]
        _, scores, are_true = entries[np.lexsort((entries[:, 2], entries[:, 1]))].T
        return scores.astype(np.float64), are_true.astype(np.float64)

    def scores(self, label: str | None = None) -> dict[str, float]:
        """The precision, the recall and F1, as `test_label` gives them."""
        scores, are_true = self.score_vs_true(label)
        given, hits = int((scores >= 0).sum()), int(are_true[scores >= 0].sum())
        gold = self._gold[label] if label else self._gold.total()
        return {
            "precision": _share(hits, given),
            "recall": _share(hits, gold),
            "f1score": _share(2 * hits, given + gold),
        }

    def precision_recall_curve(self, label: str | None = None) -> Curve:
        """The precision and the recall at each threshold, from the highest; and last 1 and 0."""
        scores, are_true = (column[::-1] for column in self.score_vs_true(label))
        scores, hits = scores[scores >= 0], np.cumsum(are_true[scores >= 0])
        if not len(scores):
            return np.zeros(0), np.zeros(0)
        gold = self._gold[label] if label else self._gold.total()
        steps = np.flatnonzero(np.append(scores[1:] != scores[:-1], True))
        steps = steps[: np.searchsorted(hits[steps], gold) + 1]  # up to the first of full recall
        recall = hits[steps] / (gold or math.nan)
        return np.append(hits[steps] / (steps + 1), 1.0), np.append(recall, 0.0)

    def precision_at_recall(self, recall: float, label: str | None = None) -> float:
        """The best precision of the thresholds that reach this recall, or 0."""
        precisions, recalls = self.precision_recall_curve(label)
        return float(precisions[recalls >= recall].max(initial=0))

    def recall_at_precision(self, precision: float, label: str | None = None) -> float:
        """The best recall of the thresholds that reach this precision, or 0."""
        precisions, recalls = self.precision_recall_curve(label)
        return float(np.nanmax(recalls[precisions >= precision], initial=0))
