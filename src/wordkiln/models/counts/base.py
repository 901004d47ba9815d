"""What the models share that learn from a matrix of counts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from functools import partial
from inspect import signature
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from wordkiln.data.corpus import Corpus, Source
from wordkiln.data.counts.contexts import CHECKS, Context
from wordkiln.data.counts.cooccurrence import Cooccurrence, origin_of
from wordkiln.data.pipeline import Pipeline
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.data import CountMatrix
from wordkiln.engine.weights import AnyWeights
from wordkiln.errors import OptionError, OptionTypeError
from wordkiln.formats.keys import Key
from wordkiln.io.pickling import Call
from wordkiln.models.counts.given import checked_keys
from wordkiln.models.embeddings import VectorModel
from wordkiln.models.options import option, options_of
from wordkiln.models.run import Data
from wordkiln.runtime import checks
from wordkiln.runtime.checks import POSITIVE

if TYPE_CHECKING:
    from scipy.sparse import csr_array

WINDOW_HELP = 'How many words a window reaches; "sentence" is short for that context.'
WEIGHTING_HELP = 'A pair\'s weight by its distance: "flat", "linear" or "harmonic".'

_RESOURCES = ("workers", "memory_mb")  # they do not change the counts


@dataclass(eq=False, repr=False, kw_only=True)
class MatrixModel(VectorModel[AnyWeights]):
    """A model that can train on a `CountMatrix`, whose rows then start its vocabulary."""

    @classmethod
    def _from_counts(
        cls,
        matrix: csr_array,
        keys: Iterable[Key],
        columns: list[Key] | None,
        options: dict[str, Any],
    ) -> Self:
        words = checked_keys("keys", keys, matrix.shape[0], "row")
        # Users cannot pass a CountMatrix themselves.
        counts: Any = CountMatrix(matrix, words, columns)
        return cls(counts, **options)

    def _constructor_call(self, kind: Any, options: dict[str, Any]) -> Call:
        if not isinstance(counts := self._source, CountMatrix):
            return super()._constructor_call(kind, options)
        for name in signature(kind.from_matrix).parameters.keys() & {"contexts", "documents"}:
            options[name] = counts.columns
        return partial(kind.from_matrix, counts.matrix, counts.words, **options)

    def _source_of(self, source: Any, column: str | int | None, pipeline: Pipeline | None) -> Any:
        if isinstance(source, CountMatrix):
            return source
        is_matrix = hasattr(source, "tocsr") or (
            isinstance(source, np.ndarray) and source.dtype.kind == "f"
        )
        if is_matrix or isinstance(source, Cooccurrence):
            raise OptionTypeError(
                f"This needs text, not a {type(source).__name__}. "
                f"{type(self).__name__}.from_matrix(matrix, keys) makes a model from counts."
            )
        return super()._source_of(source, column, pipeline)

    def _data_of(self, source: Any) -> tuple[Data, Pipeline | None]:
        return (source, None) if isinstance(source, CountMatrix) else super()._data_of(source)

    def _vocabulary_for(
        self, data: Data, known: Vocabulary, required: Sequence[Key] = ()
    ) -> Vocabulary:
        if not isinstance(data, CountMatrix):
            return super()._vocabulary_for(data, known, required)
        return data.vocabulary().grown([], np.zeros(0, np.int64), 0, None, required)


@dataclass(eq=False, repr=False, kw_only=True)
class CooccurrenceModel(MatrixModel[AnyWeights]):
    """Counts pairs of words. Given a `Cooccurrence`, it takes over its corpus and its options."""

    context: str = option(
        "window", CHECKS["context"], 'Count in a "window", "sentence", "paragraph" or "document".'
    )
    window: int | str = option(5, checks.window, WINDOW_HELP)
    symmetric: bool = option(True, CHECKS["symmetric"], "Look both ways, or only to the left.")
    weighting: str = option("flat", CHECKS["weighting"], WEIGHTING_HELP)
    memory_mb: float | None = option(
        None, POSITIVE, "Counts past this budget go to temporary files.", saved=False
    )

    def __new__(cls, *corpus: object, **options: object) -> Self:
        # Only here can an option that was passed be told from its default.
        counts = corpus[0] if corpus else options.get("corpus")
        for name, value in origin_of(counts)[1].items() if isinstance(counts, Cooccurrence) else ():
            if name not in _RESOURCES and options.get(name, value) != value:
                raise OptionError(
                    f"The Cooccurrence has {name}={value!r}, not {options[name]!r}. "
                    f"Pass {name} to Cooccurrence() instead."
                )
        return super().__new__(cls, *corpus, **options)

    def __post_init__(self, corpus: Corpus | Source) -> None:
        if isinstance(corpus, Cooccurrence):
            corpus, taken = origin_of(corpus)
            if taken["context"] != "window":
                taken.update(vars(self._default_context()), context=taken["context"])
            taken.update({name: getattr(self, name) or taken[name] for name in _RESOURCES})
            self._given.update(taken)
        if self.window == "sentence" and self.context in ("window", "sentence"):
            self._given.update(context="sentence", window=self._default_context().window)
        super().__post_init__(corpus)

    def _check_options(self) -> None:
        super()._check_options()
        self._context().check_against(self._default_context())

    def _default_context(self) -> Context:
        declared = options_of(type(self))
        return Context(**{entry.name: declared[entry.name].default for entry in fields(Context)})

    def _context(self) -> Context:
        return self._config_as(Context)
