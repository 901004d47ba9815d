"""The weights of doc2vec: those of word2vec, and a row for each tag."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from typing import Self

from wordkiln.formats.keys import Key, pack_keys
from wordkiln.formats.kiln import Arrays
from wordkiln.models.word2vec.weights import Word2VecWeights
from wordkiln.runtime.memory import Floats, kernel_rows, require_memory, row_stride


@dataclass(frozen=True, eq=False, kw_only=True)
class Doc2VecWeights(Word2VecWeights):
    documents: Floats
    tags: list[Key]
    #: False where PV-DBOW leaves the input rows alone. The output rows then stand for the words.
    has_inputs: bool = True

    @property
    def vectors(self) -> Floats:
        return self.inputs if self.has_inputs or self.outputs is None else self.outputs

    @property
    def words(self) -> Word2VecWeights:
        """Without the documents."""
        return Word2VecWeights(**{f.name: getattr(self, f.name) for f in fields(Word2VecWeights)})

    def matrices(self) -> list[Floats]:
        return [*super().matrices(), self.documents]

    def arrays(self) -> Arrays:
        arrays = {**super().arrays(), "documents": self.documents, **pack_keys(self.tags, "tags")}
        if not self.has_inputs:
            arrays.pop("output", None)
        return arrays

    def finished(self) -> Self:
        weights = super().finished()
        return weights if self.has_inputs else replace(weights, inputs=weights.vectors)


def starting_documents(count: int, width: int, previous: Floats | None) -> Floats:
    """The rows of `previous`, then zeros: no vector is left with noise that it started from."""
    what = f"{count:,} documents at vector_size={width:,}"
    require_memory(4 * count * row_stride(width), what, "Lower vector_size.")
    documents = kernel_rows(count, width)
    if previous is not None:
        documents[: len(previous)] = previous
    return documents
