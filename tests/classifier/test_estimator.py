"""The classifier in scikit-learn."""

import numpy as np
import pytest
from labelled_samples import LABELS, NAMES, SMALL, TEXTS

import wordkiln as wk

checks = pytest.importorskip("sklearn.utils.estimator_checks")
cross_val_score = pytest.importorskip("sklearn.model_selection").cross_val_score
validate_data = pytest.importorskip("sklearn.utils.validation").validate_data


class OnNumbers(wk.export.TextClassifier):
    """scikit-learn's checks give only numbers, so this spells each row of them as a text."""

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = False, True
        return tags

    def _spelt(self, X, reset=False):
        if isinstance(X, list) and X and isinstance(X[0], str):
            return X
        rows = validate_data(self, X, reset=reset)
        return [
            " ".join(f"c{n}v{round(2 * float(v)) % 999}" for n, v in enumerate(r)) for r in rows
        ]

    def fit(self, X, y, sample_weight=None):
        return super().fit(self._spelt(X, reset=True), y, sample_weight)

    def predict(self, X):
        return super().predict(self._spelt(X))

    def predict_proba(self, X):
        return super().predict_proba(self._spelt(X))


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks():
    results = checks.check_estimator(
        OnNumbers(word_ngrams=1, max_n=0, epochs=20, workers=1),
        expected_failed_checks={
            "check_sample_weight_equivalence_on_dense_data": "Shuffling makes it only approximate."
        },
    )
    assert sum(result["status"] == "passed" for result in results) > 55


def test_it_learns_labels_in_any_form():
    estimator = wk.export.TextClassifier(**SMALL)
    assert cross_val_score(estimator, TEXTS, LABELS, cv=2).min() > 0.9
    probabilities = estimator.fit(TEXTS, LABELS).predict_proba(["blue1 blue2", ""])
    assert estimator.classes_.tolist() == sorted(NAMES) and probabilities[0].argmax() == 0
    assert estimator.score(TEXTS, [label.upper() for label in LABELS]) > 0.9
    matrix = np.equal.outer(LABELS, NAMES).astype(int)
    assert estimator.set_params(epochs=40).fit(TEXTS, matrix).score(TEXTS, matrix) > 0.9
    with pytest.raises(ValueError, match="look alike"):
        estimator.fit(TEXTS, ["RED", *LABELS[1:]])


def test_two_columns_of_labels_are_not_taken_for_two_classes():
    matrix = np.equal.outer(LABELS, NAMES[:2]).astype(int)
    estimator = wk.export.TextClassifier(**SMALL)
    assert cross_val_score(estimator, TEXTS, matrix, cv=2, scoring="roc_auc").min() > 0.9
