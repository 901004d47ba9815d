"""`Classifier` as a scikit-learn estimator."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.label_spelling import LabelIndex
from wordkiln.data.sources.texts import Source
from wordkiln.data.targets import Marked, Targets, has_columns
from wordkiln.data.tokenizers import Tokenizer
from wordkiln.errors import CorpusError, OptionTypeError, import_extra
from wordkiln.io.pickling import public
from wordkiln.io.records import Column
from wordkiln.models.classifier.model import Classifier
from wordkiln.models.classifier.predictor import Guesses
from wordkiln.vectors.lookup import VectorsLike

if not TYPE_CHECKING:
    import_extra("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d


@public("wordkiln.export")
class TextClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn classifier of texts, which are strings or lists of tokens.

    After `fit`, `labels_` names the columns of `predict_proba`. The trained `Classifier` is
    `model_`, and its labels are positions in `labels_`.

    The options `vector_size`, `objective`, `word_ngrams`, `min_n`, `max_n`, `bucket`, `min_count`,
    `epochs`, `alpha`, `dropout`, `negative`, `class_weight`, `calibrate`, `init`, `tokenizer`,
    `column`, `workers`, `seed` and `deterministic` are those of `Classifier`.
    """

    def __init__(
        self,
        *,
        vector_size: int | None = None,
        objective: str | None = None,
        word_ngrams: int = 2,
        min_n: int | None = None,
        max_n: int | None = None,
        bucket: int | None = None,
        min_count: int | None = None,
        epochs: int | None = None,
        alpha: float | None = None,
        dropout: float | None = None,
        negative: int | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        calibrate: bool | None = None,
        init: VectorsLike | None = None,
        tokenizer: Tokenizer | None = None,
        column: Column | None = None,
        workers: int | None = None,
        seed: int = 1,
        deterministic: bool = True,
    ) -> None:
        self.vector_size, self.objective, self.word_ngrams = vector_size, objective, word_ngrams
        self.min_n, self.max_n, self.bucket, self.min_count = min_n, max_n, bucket, min_count
        self.epochs, self.alpha, self.dropout, self.init = epochs, alpha, dropout, init
        self.tokenizer, self.column, self.workers = tokenizer, column, workers
        self.seed, self.deterministic = seed, deterministic
        self.negative, self.class_weight, self.calibrate = negative, class_weight, calibrate

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.classifier_tags.multi_label = True
        return tags

    @property
    def labels_(self) -> list[Any]:
        """The label of each column of `predict_proba`."""
        check_is_fitted(self, "model_")
        return vars(self).get("_labels") or list(self.classes_.tolist())

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle lacks the options that are newer than it."""
        super().__setstate__(TextClassifier().get_params() | state)

    def fit(self, X: Source, y: Any, sample_weight: Iterable[float] | None = None) -> Self:
        """Train a new classifier.

        Args:
            X: The texts.
            y: A label or a list of labels for each text, or a matrix of 0 and 1 with a column for
                each label.
            sample_weight: How much each text counts. By default all count alike.

        Returns:
            This estimator.

        Raises:
            ValueError: `y` does not fit the texts, or is ambiguous.
        """
        if y is None:
            raise ValueError("TextClassifier requires y to be passed, but the target y is None.")
        texts, options = _texts(X), self.get_params(deep=False)
        targets, index = _targets(y)
        # With a matrix, each column is an output of its own, which scikit-learn's scorers tell by
        # `classes_` when there are just two.
        self.classes_: Any = np.array(index.labels)
        self.multilabel_ = has_columns(y) or bool((targets.lengths != 1).any())
        if self.multilabel_:
            options["objective"] = self.objective or "one-vs-all"
        if self.multilabel_ and len(index.labels) == 2:
            self.classes_ = np.array([[0, 1], [0, 1]])
        if isinstance(self.class_weight, Mapping):
            places = {label: index.find(label) for label in self.class_weight}
            options["class_weight"] = {p: self.class_weight[k] for k, p in places.items() if p >= 0}
        labels = [
            Marked(tuple(each.tolist())) for each in np.split(targets.numbers, targets.starts[1:-1])
        ]
        self.model_ = Classifier(texts, labels, weights=sample_weight, **options)
        self.model_.train(progress=False)
        self._labels = list(index.labels)
        return self

    def predict(self, X: Source) -> NDArray[Any]:
        """Predict the labels of texts.

        Args:
            X: The texts.

        Returns:
            A label for each text. If a text can have several labels, it is a matrix of 0 and 1.

        Raises:
            NotFittedError: `fit` has not been called.
        """
        check_is_fitted(self, "model_")
        if not self.multilabel_:
            return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])
        guesses = self.model_.predict_batch(_texts(X), column=self.column)
        return (self._matrix(guesses) > 0).astype(np.int64)

    def predict_proba(self, X: Source) -> NDArray[np.float64]:
        """Estimate the probability of each label for each text.

        Args:
            X: The texts.

        Returns:
            A matrix with a column for each of `labels_`. If every text has one label, each row sums
                to 1.

        Raises:
            NotFittedError: `fit` has not been called.
        """
        check_is_fitted(self, "model_")
        guesses = self.model_.predict_batch(_texts(X), threshold=0, column=self.column)
        probabilities = self._matrix(guesses)
        if not self.multilabel_:
            for row, pairs in zip(probabilities, guesses, strict=True):
                row[int(pairs[0][0])] += 1e-9  # one-vs-all may give ties, or only zeros
                row /= row.sum()
        return probabilities

    def score(self, X: Source, y: Any, sample_weight: Iterable[float] | None = None) -> float:
        """Measure the accuracy on labelled texts.

        Args:
            X: The texts.
            y: Their true labels, in any form that `fit` takes.
            sample_weight: How much each text counts. By default all count alike.

        Returns:
            The share of the texts whose labels are all right.
        """
        found, index = self.predict(X), LabelIndex(self.labels_)
        targets = Targets.of(y)
        targets = targets.matched(targets.grown(index))
        truths = np.zeros((len(targets), len(targets.names)), np.int64)
        truths[targets.owners, targets.numbers] = 1
        given = found if self.multilabel_ else found[:, None] == self.classes_
        given = np.pad(given, [(0, 0), (0, len(targets.names) - len(self.labels_))])
        return float(accuracy_score(truths, given.astype(np.int64), sample_weight=sample_weight))

    def _matrix(self, guesses: list[Guesses]) -> NDArray[np.float64]:
        matrix = np.zeros((len(guesses), len(self.labels_)))
        for row, pairs in zip(matrix, guesses, strict=True):
            row[[int(place) for place, _ in pairs]] = [chance for _, chance in pairs]
        return matrix


def _targets(y: Any) -> tuple[Targets, LabelIndex]:
    """Matched to the labels in scikit-learn's order: sorted, or as the columns of a matrix."""
    if not hasattr(y, "shape") and hasattr(y, "__array__"):
        y = np.asarray(y)
    if getattr(y, "shape", ())[1:] == (1,):
        y = column_or_1d(y, warn=True)
    if isinstance(y, np.ndarray) and y.dtype.kind == "f":
        check_classification_targets(y)  # for scikit-learn's own words on a continuous target
    targets = Targets.of(y)
    if targets.is_missing.any():
        raise CorpusError(
            f"Text {targets.is_missing.argmax() + 1:,} has no label: y holds NaN or None."
        )
    labels = targets.grown(LabelIndex([])).labels
    if has_columns(y):
        names = getattr(y, "column_names", None) or getattr(y, "columns", range(y.shape[1]))
        columns = [name if type(name) is int else str(name) for name in names]
        labels = columns if set(labels) <= set(columns) else sorted(labels)
    else:
        labels = sorted(labels, key=lambda label: (isinstance(label, str), label))
    index = LabelIndex(labels)
    return targets.matched(index), index


def _texts(X: Source) -> Source:
    if isinstance(X, str):
        raise OptionTypeError(
            f"Expected a list of texts, not {X!r:.60}. Pass [text], or Path(name) for a file."
        )
    return X
