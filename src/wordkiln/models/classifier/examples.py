"""Which texts a classifier learns from, how much each counts, and which are kept back."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.label_spelling import LabelIndex
from wordkiln.data.labelled import LabelledText
from wordkiln.data.targets import Targets
from wordkiln.engine.weights import random_stream
from wordkiln.errors import OptionError, did_you_mean
from wordkiln.models.classifier.config import ClassifierConfig
from wordkiln.models.classifier.weights import ClassifierWeights

_HELD_OUT_SHARE = 0.1
_FEWEST_TEXTS = 200  # fewer would leave too few to calibrate on
_MOST_HELD_OUT, _MOST_HELD_OUT_SCORES = 5_000, 2_000_000
_FEWEST_OF_A_LABEL = 5  # the texts of a rarer label cannot be spared
_MADE_UP_TEXTS = 20_000  # in an epoch of a small update; a large one has more


def made_up_count(old: ClassifierWeights | None, texts: int) -> int:
    """How many made-up texts stand in for the old ones, beside that many new ones."""
    return (
        0 if old is None else min(old.n_texts, max(_MADE_UP_TEXTS, 3 * texts, 5 * len(old.labels)))
    )


@dataclass(frozen=True, eq=False)
class Examples:
    """The texts of a run, with the model's own labels."""

    config: ClassifierConfig
    model: ClassifierWeights
    targets: Targets
    class_weights: NDArray[np.float64]
    weights: NDArray[np.float64]  # of each text, with its labels' own; 0 if it cannot be scored

    @classmethod
    def of(
        cls, config: ClassifierConfig, model: ClassifierWeights, data: LabelledText
    ) -> "Examples":
        index = LabelIndex(model.labels, config.spelling)
        targets, by_class = data.targets.matched(index), _class_weights(config, model, index)
        lengths = targets.lengths
        sums = np.bincount(targets.owners, by_class[targets.numbers], len(targets))
        weights = sums / np.maximum(lengths, 1)
        if config.objective == "one-vs-all":
            weights[(lengths == 0) & ~targets.is_missing] = _weight_of_none(config, model)
        weights *= 1 if targets.weights is None else targets.weights
        return cls(config, model, targets, by_class, weights)

    @property
    def mean_weight(self) -> float:
        """That of a text, but for its labels'."""
        return 1.0 if self.targets.weights is None else float(self.targets.weights.mean())

    def held_out(self, old: ClassifierWeights | None) -> NDArray[np.int64]:
        """The texts to calibrate on: the same share of each label's.

        An update has none, unless it has enough texts and they resemble all so far in their labels.
        """
        targets, model = self.targets, self.model
        texts = model.n_texts - (old.n_texts if old else 0)  # on all replicas
        if not self.config.calibrate or texts < _FEWEST_TEXTS:
            return np.zeros(0, np.int64)
        counts = model.label_counts
        if old:
            counts = targets.counts
            shares, so_far = (each / max(1, each.sum()) for each in (counts, model.label_counts))
            if texts < min(old.n_texts, 10 * _FEWEST_TEXTS) or abs(shares - so_far).sum() > 0.4:
                return np.zeros(0, np.int64)
        most = min(_MOST_HELD_OUT, max(_FEWEST_TEXTS, _MOST_HELD_OUT_SCORES // len(counts)))
        is_spare = self.weights > 0
        is_spare[targets.owners[counts[targets.numbers] < _FEWEST_OF_A_LABEL]] = False
        # Each replica trains with a seed of its own, so no seed has a say here.
        spare = random_stream(0).permutation(np.flatnonzero(is_spare))
        first_labels = np.append(targets.numbers, -1)[targets.starts[:-1]]
        spare = spare[np.argsort(first_labels[spare], kind="stable")]
        step = 1 / min(_HELD_OUT_SHARE, most / texts)
        return np.sort(spare[np.arange(step / 2, len(spare), step).astype(np.int64)])

    def made_up(self, old: ClassifierWeights | None) -> NDArray[np.int64]:
        """The label of each made-up text of an update. Every old label has at least one."""
        if old is None:
            return np.zeros(0, np.int64)
        shares = old.label_counts / max(1, old.label_counts.sum())
        repeats = np.ceil(shares * made_up_count(old, len(self.targets))).astype(np.int64)
        return np.repeat(np.arange(len(shares)), repeats)


def _class_weights(
    config: ClassifierConfig, model: ClassifierWeights, index: LabelIndex
) -> NDArray[np.float64]:
    if config.class_weight == "balanced":
        return np.asarray(model.n_texts / len(model.labels) / np.maximum(model.label_counts, 1))
    weights = np.ones(len(model.labels))
    assert not isinstance(config.class_weight, str)
    for label, weight in (config.class_weight or {}).items():
        if (place := index.find(label)) < 0:
            raise OptionError(
                f"class_weight names the label {label!r}, which no text has."
                + did_you_mean(label, model.labels)
            )
        weights[place] = weight
    return weights


def _weight_of_none(config: ClassifierConfig, model: ClassifierWeights) -> float:
    """A text to which no label applies counts as one of the most frequent class."""
    if config.class_weight != "balanced":
        return 1.0
    counts = model.label_counts
    return float(model.n_texts / len(counts) / max(1, counts.max(), model.n_texts - counts.sum()))
