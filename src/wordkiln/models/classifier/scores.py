"""How well a classifier's answers match the true labels."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.labelled import Label
from wordkiln.errors import CorpusError, warn
from wordkiln.io.pickling import public
from wordkiln.runtime.memory import require_memory


@public()
@dataclass(frozen=True)
class PrecisionRecall:
    """A share of nothing is 0."""

    precision: float  # the share of the texts that were given the label that have it
    recall: float  # the share of the texts that have it that were given it
    f1: float
    support: int  # the texts that have it


@public()
@dataclass(frozen=True, eq=False)
class ClassifierScore:
    """A text counts as right if its likeliest label is one of its own."""

    accuracy: float
    total: int
    by_label: dict[Label, PrecisionRecall] = field(repr=False)
    #: How many texts had each (true label, likeliest label).
    pairs: dict[tuple[Label, Label], int] = field(repr=False)

    @property
    def labels(self) -> list[Label]:
        """The model's labels, and then those that only the test has."""
        return list(self.by_label)

    @property
    def confusion(self) -> NDArray[np.int64]:
        """`pairs` as a matrix, with a row for each true label, in the order of `labels`."""
        places = {label: place for place, label in enumerate(self.by_label)}
        require_memory(8 * len(places) ** 2, "The confusion matrix", "Use .pairs instead.")
        matrix = np.zeros((len(places), len(places)), np.int64)
        for (truth, guess), count in self.pairs.items():
            matrix[places[truth], places[guess]] = count
        return matrix

    def __str__(self) -> str:
        scores = [score.f1 for score in self.by_label.values() if score.support]
        return (
            f"accuracy {self.accuracy:.1%} on {self.total:,} texts; "
            f"mean F1 {np.mean(scores):.3f} over {len(scores):,} labels"
        )


def score_answers(
    known: Sequence[Label], answers: Iterable[tuple[Sequence[Label], Label, Sequence[Label]]]
) -> ClassifierScore:
    """For each text, `answers` has its true labels, its likeliest one, and those it was given."""
    had, given, hits = Counter[Label](), Counter[Label](), Counter[Label]()
    pairs, total, right = Counter[tuple[Label, Label]](), 0, 0
    for (truths, likeliest, guesses), count in Counter(answers).items():
        for label in truths:
            had[label] += count
        for label in guesses:
            given[label] += count
            hits[label] += count * (label in truths)
        is_right = likeliest in truths if truths else not guesses
        total, right = total + count, right + count * is_right
        if truths:
            pairs[likeliest if is_right else truths[0], likeliest] += count
    if not had:
        raise CorpusError("No text has a label to compare the predictions with.")
    if unknown := sorted(had.keys() - set(known), key=str):
        warn(
            f"The model was not trained on the labels {unknown[:5]}"
            f"{f' and {len(unknown) - 5:,} more' * (len(unknown) > 5)}, so it misses them."
        )
    by_label = {
        label: PrecisionRecall(
            hits[label] / max(1, given[label]),
            hits[label] / max(1, had[label]),
            2 * hits[label] / max(1, given[label] + had[label]),
            had[label],
        )
        for label in (*known, *unknown)
    }
    return ClassifierScore(right / total, total, by_label, dict(pairs))
