"""How well a classifier's answers match the true labels."""

from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.label_spelling import Label, LabelIndex
from wordkiln.data.labelled import LabelledReader
from wordkiln.data.sources.texts import Text
from wordkiln.errors import CorpusError, warn
from wordkiln.io.pickling import public
from wordkiln.models.classifier.predictor import Guesses, Predictor, in_batches
from wordkiln.runtime.memory import require_memory

_BINS = 15  # of equal width, as in Guo et al. 2017


@public()
@dataclass(frozen=True)
class PrecisionRecall:
    """The scores of one label. A share of no texts counts as 0.

    Attributes:
        precision: Of the texts that were given the label, the share that truly have it.
        recall: Of the texts that truly have the label, the share that were given it.
        f1: The harmonic mean of precision and recall.
        support: The number of texts that truly have the label.
    """

    precision: float
    recall: float
    f1: float
    support: int


@public()
@dataclass(frozen=True, eq=False)
class ClassifierScore:
    """What `Classifier.evaluate` found.

    Attributes:
        accuracy: The share of the texts that truly have their likeliest label.
        total: The number of texts that were scored.
        by_label: The precision, recall and F1 of each label.
        pairs: How often each (true label, predicted label) pair occurred.
        micro_f1: The F1 of all decisions together, so that frequent labels count more.
        calibration_error: The mean gap between the predicted probabilities and how often such
            predictions are right.
    """

    accuracy: float
    total: int
    by_label: dict[Label, PrecisionRecall] = field(repr=False)
    pairs: dict[tuple[Label, Label], int] = field(repr=False)
    micro_f1: float = float("nan")
    calibration_error: float = float("nan")

    @property
    def macro_f1(self) -> float:
        """The mean F1 of the labels that the texts have, so that each label counts alike."""
        return float(np.mean([score.f1 for score in self.by_label.values() if score.support]))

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
        labels = sum(bool(score.support) for score in self.by_label.values())
        return (
            f"accuracy {self.accuracy:.1%} on {self.total:,} texts; micro-F1 {self.micro_f1:.3f}; "
            f"macro-F1 {self.macro_f1:.3f} over {labels:,} labels; "
            f"calibration error {self.calibration_error:.3f}"
        )


def score_texts(
    predictor: Predictor,
    index: LabelIndex,
    pairs: Iterable[tuple[Text, object]],
    is_multiple: bool,
    workers: int | None,
) -> ClassifierScore:
    """`index` has the model's labels, and `pairs` each text with its labels as they were given."""

    def answer(texts: Sequence[Text]) -> Iterable[tuple[Guesses, Guesses]]:
        best = predictor.predict(texts, 1, 0)
        return zip(best, predictor.applying(texts) if is_multiple else best, strict=True)

    reader, confidences = LabelledReader(pairs), array("f")
    answers: list[tuple[Label, ...]] = []  # the likeliest label, and then the given ones
    shared: dict[tuple[Label, ...], tuple[Label, ...]] = {}  # equal answers take memory once
    for batch in in_batches(answer, (text[:] for _, text in reader), workers):
        for [(likeliest, confidence)], guesses in batch:
            names = likeliest, *(name for name, _ in guesses)
            answers.append(shared.setdefault(names, names))
            confidences.append(confidence)
    targets = reader.targets()
    targets = targets.matched(targets.grown(index))
    _check_labels(targets.names, targets.counts, len(index.labels))

    had, given, hits = Counter[Label](), Counter[Label](), Counter[Label]()
    confused, total, right = Counter[tuple[Label, Label]](), 0, 0
    for (truths, (likeliest, *named)), count in Counter(zip(targets, answers, strict=True)).items():
        if truths is None:
            continue
        for label in truths:
            had[label] += count
        for label in named:
            given[label] += count
            hits[label] += count * (label in truths)
        is_right = likeliest in truths if truths else not named
        total, right = total + count, right + count * is_right
        if truths:
            confused[likeliest if is_right else truths[0], likeliest] += count
    by_label = {
        label: PrecisionRecall(
            hits[label] / max(1, given[label]),
            hits[label] / max(1, had[label]),
            2 * hits[label] / max(1, given[label] + had[label]),
            had[label],
        )
        for label in targets.names
    }
    are_right = [names[0] in (own or ()) for own, names in zip(targets, answers, strict=True)]
    error = calibration_error(*np.array([confidences, are_right])[:, ~targets.is_missing])
    micro_f1 = 2 * hits.total() / (given.total() + had.total())
    return ClassifierScore(right / total, total, by_label, dict(confused), micro_f1, error)


def calibration_error(confidences: NDArray[np.float64], are_right: NDArray[np.float64]) -> float:
    bins = np.minimum(confidences * _BINS, _BINS - 1).astype(np.intp)
    return float(np.abs(np.bincount(bins, confidences - are_right)).sum() / len(bins))


def _check_labels(labels: Sequence[Label], counts: NDArray[np.int64], known: int) -> None:
    if not counts.any():
        raise CorpusError("No text has a label to compare the predictions with.")
    unknown = list(labels[known:])
    if not counts[:known].any():
        raise CorpusError(
            f"The texts have labels such as {unknown[:3]}, and the model has others, such as "
            f"{list(labels[: min(3, known)])}. Give the labels as they were given in training."
        )
    if unknown:
        warn(
            f"The model was not trained on the labels {unknown[:5]}"
            f"{f' and {len(unknown) - 5:,} more' * (len(unknown) > 5)}, so it misses them."
        )
