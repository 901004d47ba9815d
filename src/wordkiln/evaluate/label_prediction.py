"""How well the vectors of texts tell their labels."""

from collections.abc import Hashable, Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.label_spelling import LabelIndex
from wordkiln.data.labelled import LabelledReader
from wordkiln.data.sources.texts import Source, Text, labelled_texts_of, texts_of
from wordkiln.data.targets import rows_of
from wordkiln.errors import CorpusError, OptionError, OptionTypeError, warn
from wordkiln.runtime.checks import Whole
from wordkiln.runtime.progress import Progress
from wordkiln.vectors.lookup import Matrix, Rows, VectorsLike, as_vectors, unit

_FOLDS = 5


@dataclass(frozen=True)
class LabelScore:
    """How well the vectors of texts predict their labels.

    Attributes:
        accuracy: The share of all labelled texts whose label was predicted rightly.
        baseline: The accuracy of always naming the most frequent label.
        answered: The number of labelled texts that hold a known word.
        total: The number of labelled texts.
    """

    accuracy: float
    baseline: float
    answered: int
    total: int

    @property
    def coverage(self) -> float:
        """The share of the labelled texts that hold a known word."""
        return self.answered / self.total

    def __str__(self) -> str:
        return (
            f"{self.accuracy:.1%} of labels right, against {self.baseline:.1%} for the most "
            f"frequent label; {self.answered:,} of {self.total:,} texts hold a known word"
        )


def labels(
    vectors: VectorsLike,
    texts: Source,
    labels: Iterable[Hashable] | str | int,
    *,
    column: str | int | None = None,
    encoding: str = "utf-8",
    weighting: str = "mean",
    seed: int = 1,
    progress: bool | None = None,
) -> LabelScore:
    """Score a linear classifier on the vectors of texts, by five-fold cross-validation.

    Args:
        vectors: The vectors, or a model that has them.
        texts: Any source that a `Corpus` takes.
        labels: One label for each text or, if `texts` is a table, the column with the labels. Texts
            without a label are left out.
        column: The name, or the position from 0, of the column with the text, if the source is a
            table.
        encoding: The character encoding of files.
        weighting: "mean" or "sif", as in `KeyedVectors.embed`.
        seed: The seed for dividing the texts into folds.
        progress: Whether to show a progress bar. By default one is shown on a terminal or in a
            notebook.

    Returns:
        The accuracy, beside that of always naming the most frequent label.

    Raises:
        OptionError: The texts and labels differ in number, or are too few for a score.
        CorpusError: No text holds a known word.

    Examples:
        >>> import wordkiln as wk
        >>> words = ["man", "woman", "king", "queen"]
        >>> kv = wk.KeyedVectors(words, [[1, 0, 0], [1, 1, 0], [1, 0, 1], [1, 1, 1]])
        >>> wk.evaluate.labels(kv, ["a king", "a queen"] * 5, ["he", "she"] * 5).accuracy
        1.0
    """
    kv, random = as_vectors(vectors, "vectors"), np.random.default_rng(Whole(0)("seed", seed))
    kept, classes = _numbered(_labelled(texts, labels, column, encoding))
    with Progress(progress, _FOLDS + 1, "steps") as bar:
        points = unit(kv.embed(kept, weighting=weighting))
        if not (answered := int(points.any(axis=1).sum())):
            raise CorpusError("No text holds a word that the vectors know.")
        bar.advance(1)
        # Each label's texts are dealt round the folds, so every fold has its share of each.
        order = np.lexsort((random.random(len(classes)), classes))
        right = 0
        for fold in range(_FOLDS):
            asked = order[fold::_FOLDS]
            known = np.setdiff1d(order, asked)
            answers = _classify(points[known], classes[known], points[asked])
            right += int(np.sum(answers == classes[asked]))
            bar.advance(1)
    total = len(classes)
    return LabelScore(right / total, int(np.bincount(classes).max()) / total, answered, total)


def _labelled(
    texts: Source, labels: Any, column: str | int | None, encoding: str
) -> Iterable[tuple[Text, Any]]:
    if isinstance(labels, str | int) and column is not None:
        return labelled_texts_of(texts, column, labels, encoding=encoding)
    if isinstance(labels, str | bytes | Set | Mapping) or not isinstance(labels, Iterable):
        raise OptionTypeError(
            f"labels must be a list with a label for each text, not {labels!r:.60}. To name a "
            "column of a table, name that of the texts with column= too."
        )
    # A generator may use one list for all of its texts.
    listed = [text[:] for text in texts_of(texts, column, encoding=encoding)]
    given = list(rows_of(labels))
    if len(listed) != len(given):
        raise OptionError(f"There are {len(listed):,} texts and {len(given):,} labels.")
    return zip(listed, given, strict=True)


def _numbered(labelled: Iterable[tuple[Text, Any]]) -> tuple[list[Text], Rows]:
    """The texts that have a label, and a number for each one's label."""
    reader = LabelledReader(labelled)
    texts, targets = [text for _, text in reader], reader.targets()
    targets = targets.matched(targets.grown(LabelIndex([])))
    if len(others := np.flatnonzero(targets.lengths != 1)):
        found = list(targets)[others[0]]
        raise OptionTypeError(f"Each text has one label, such as a string, not {found!r:.60}.")
    if (count := len(targets.names)) < 2 or len(texts) < max(_FOLDS, 2 * count):
        raise OptionError(
            f"The {len(texts):,} labelled texts have {count:,} distinct labels. A score "
            f"needs two labels or more, two texts for each on average, and {_FOLDS} texts in all."
        )
    if unlabelled := reader.count - len(texts):
        warn(f"{unlabelled:,} texts have no label and are left out.")
    return texts, targets.numbers.astype(np.intp)


def _classify(points: Matrix, classes: Rows, asked: Matrix) -> NDArray[np.intp]:
    """Linear discriminant analysis, which has nothing to tune and no iterations to wait for."""
    present, members, sizes = np.unique(classes, return_inverse=True, return_counts=True)
    means = np.zeros((len(present), points.shape[1]))
    np.add.at(means, members, points)
    means /= sizes[:, None]
    spread = points - means[members]
    count, width = spread.shape
    covariance = spread.T @ spread / count
    # The fewer texts there are for each dimension, the less their covariance can be trusted.
    covariance += (np.trace(covariance) / count + 1e-9) * np.eye(width)
    weights = np.linalg.solve(covariance, means.T)
    offsets = np.log(sizes) - np.einsum("ci,ic->c", means, weights) / 2
    return np.asarray(present[np.argmax(asked @ weights + offsets, axis=1)], np.intp)
