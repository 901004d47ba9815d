"""A scikit-learn transformer from texts to vectors."""

import os
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.pipeline import Pipeline
from wordkiln.data.sources.texts import Source
from wordkiln.errors import OptionTypeError, import_extra
from wordkiln.export.shared import exportable
from wordkiln.io.atomic import PathLike
from wordkiln.io.pickling import public
from wordkiln.io.records import Column
from wordkiln.runtime.checks import OneOf
from wordkiln.runtime.memory import Floats
from wordkiln.vectors.keyed import KeyedVectors, keyed, table_of
from wordkiln.vectors.lookup import VectorsLike

if not TYPE_CHECKING:
    import_extra("sklearn", "sklearn")

from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted


@public("wordkiln.export")
class TextVectorizer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn transformer that turns texts into vectors, as `KeyedVectors.embed` does.

    Args:
        vectors: Vectors, a model, or the path of a file that `fit` opens.
        weighting: "mean" or "sif". Neither learns anything from the texts given to `fit`.
        smoothing: For SIF, as in `embed`.
        column: Which column holds the texts, if a table with several is given.
    """

    column: Column | None = None  # older pickles lack it

    def __init__(
        self,
        vectors: VectorsLike | PathLike,
        *,
        weighting: str = "mean",
        smoothing: float | None = None,
        column: Column | None = None,
    ) -> None:
        self.vectors = vectors
        self.weighting = weighting
        self.smoothing = smoothing
        self.column = column

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle without `smoothing` was fitted with 0.001, and on lower-cased text where the
        tokenizer is unknown. The steps after it in a pipeline depend on those vectors."""
        if "smoothing" not in state:
            state = state | {"smoothing": 0.001}
            if "vectors_" in state and (table := table_of(state["vectors_"])).pipeline is None:
                state["vectors_"] = keyed(replace(table, pipeline=Pipeline()))
        super().__setstate__(state)

    def __sklearn_clone__(self) -> Self:
        """The vectors never change, so clones share them: a grid search copies no matrix."""
        clone: Self = BaseEstimator.__sklearn_clone__(copy(self).set_params(vectors=None))
        clone.vectors = self.vectors
        return clone

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def fit(self, X: Source, y: object = None) -> Self:
        """Open the vectors. Nothing is learnt from the texts.

        Args:
            X: The texts, which are ignored.
            y: The labels, which are ignored.

        Returns:
            This transformer.

        Raises:
            OptionError: `weighting` or `vectors` cannot be used.
        """
        OneOf("mean", "sif")("weighting", self.weighting)
        kv = self.vectors
        kv = KeyedVectors.load(kv) if isinstance(kv, str | os.PathLike) else kv
        self.vectors_ = exportable(kv, "vectors")
        return self

    def transform(self, X: Source) -> Floats:
        """Turn texts into vectors.

        Args:
            X: A list of strings or token lists, a table, or any other source that `embed` takes.

        Returns:
            A matrix with a row for each text.

        Raises:
            OptionTypeError: `X` is a single string.
            NotFittedError: `fit` has not been called.
        """
        check_is_fitted(self)
        if isinstance(X, str):
            raise OptionTypeError(
                f"Expected a list of texts, not {X!r:.60}. Pass [text], or Path(name) for a file."
            )
        return self.vectors_.embed(
            X,
            column=self.column,
            weighting=self.weighting,
            smoothing=self.smoothing if self.weighting == "sif" else None,
        )

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """Name the columns that `transform` returns.

        Args:
            input_features: Ignored. It is part of scikit-learn's interface.

        Returns:
            The names "textvectorizer0", "textvectorizer1" and so on.
        """
        check_is_fitted(self)
        return np.array([f"textvectorizer{n}" for n in range(self.vectors_.vector_size)], object)
