"""`Classifier` as a scikit-learn estimator."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.sources.texts import Source
from wordkiln.data.tokenizers import Tokenizer
from wordkiln.errors import OptionTypeError, import_extra
from wordkiln.io.pickling import public
from wordkiln.io.records import Column
from wordkiln.models.classifier.model import Classifier
from wordkiln.vectors.lookup import VectorsLike

if not TYPE_CHECKING:
    import_extra("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d


@public("wordkiln.export")
class TextClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Takes texts, as strings or lists of tokens, and has the options of `Classifier`.

    `y` has a label for each text, or is a matrix of 0 and 1 with a column for each label. After
    `fit`, the `Classifier` is `model_`; its labels are places in `classes_`.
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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.classifier_tags.multi_label = True
        return tags

    def fit(self, X: Source, y: Any) -> Self:
        if y is None:
            raise ValueError("TextClassifier requires y to be passed, but the target y is None.")
        check_classification_targets(y)
        options = self.get_params(deep=False)
        self.multilabel_ = type_of_target(y) == "multilabel-indicator"
        if self.multilabel_:
            matrix = y.toarray() if hasattr(y, "toarray") else np.asarray(y)
            self.classes_, labels = np.arange(matrix.shape[1]), list(map(np.flatnonzero, matrix))
            options["objective"] = self.objective or "one-vs-all"
        else:
            self.classes_, places = np.unique(column_or_1d(y, warn=True), return_inverse=True)
            labels = places.tolist()
        self.model_ = Classifier(_texts(X), labels, **options).train(progress=False)
        return self

    def predict(self, X: Source) -> NDArray[Any]:
        probabilities = self.predict_proba(X)
        if self.multilabel_:
            return (probabilities >= 0.5).astype(np.int64)
        return np.asarray(self.classes_[probabilities.argmax(axis=1)])

    def predict_proba(self, X: Source) -> NDArray[np.float64]:
        """A column for each of `classes_`. With one label for a text, each row sums to 1."""
        check_is_fitted(self, "model_")
        guesses = self.model_.predict_batch(_texts(X), len(self.classes_), column=self.column)
        probabilities = np.zeros((len(guesses), len(self.classes_)))
        for row, pairs in zip(probabilities, guesses, strict=True):
            places, values = zip(*pairs, strict=True)
            row[list(places)] = values
            if not self.multilabel_:
                row[places[0]] += 1e-9  # one-vs-all may give ties, or only zeros
                row /= row.sum()
        return probabilities


def _texts(X: Source) -> Source:
    if isinstance(X, str):
        raise OptionTypeError(
            f"Expected a list of texts, not {X!r:.60}. Pass [text], or Path(name) for a file."
        )
    return X
