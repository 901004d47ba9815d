"""Keys and their rows, as plain data. Search, texts and files are functions over this."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.lexicon import Lexicon
from wordkiln.data.pipeline import Pipeline
from wordkiln.data.tokenizers import cased_words
from wordkiln.errors import FormatError
from wordkiln.formats.keys import Key
from wordkiln.formats.quantized import Grid
from wordkiln.runtime.memory import Floats
from wordkiln.vectors.search import inverse_norms
from wordkiln.vectors.sketch import Sketch

Counts = NDArray[np.int64]


def _read_only(array: NDArray[Any], dtype: type) -> NDArray[Any]:
    view: NDArray[Any] = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


@dataclass(frozen=True, eq=False)
class Ngrams:
    """A row for each bucket that character n-grams of these lengths are hashed into."""

    matrix: Floats
    min_n: int
    max_n: int
    grid: Grid | None = None  # if the matrix is quantized

    def __post_init__(self) -> None:
        object.__setattr__(self, "matrix", _read_only(self.matrix, np.float32))

    def with_matrix(self, matrix: Floats) -> Ngrams:
        return Ngrams(matrix, self.min_n, self.max_n)


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """The keys and arrays behind a `KeyedVectors`.

    Nothing is checked, and contiguous arrays are not copied, so the caller must not change them
    afterwards. `matrix` holds the finished vectors of the keys, and `ngrams` serves only words that
    are not keys.
    """

    keys: list[Key]
    matrix: Floats
    pipeline: Pipeline | None = None
    counts: Counts | None = None
    ngrams: Ngrams | None = None
    grid: Grid | None = None  # if the matrix is quantized

    def __post_init__(self) -> None:
        object.__setattr__(self, "matrix", _read_only(self.matrix, np.float32))
        if not isinstance(self.keys, list):
            object.__setattr__(self, "keys", list(self.keys))
        if self.counts is not None:
            object.__setattr__(self, "counts", _read_only(self.counts, np.int64))

    @property
    def width(self) -> int:
        return int(self.matrix.shape[1])

    @cached_property
    def index(self) -> dict[Key, int]:
        """The row of each key."""
        index = dict(zip(self.keys, range(len(self.keys)), strict=True))
        if len(index) < len(self.keys):
            raise FormatError("The vectors are damaged: a key occurs twice.")
        return index

    @property
    def text_pipeline(self) -> Pipeline:
        """How a new text is cut. Another tool's tokenizer is unknown, so its keys decide."""
        return self.pipeline or Pipeline("words" if self.is_lower_case else cased_words)

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon(self.keys, self.text_pipeline, self.index)

    def tokenize(self, text: str | Sequence[Key]) -> list[Key]:
        """The tokens of a text, as `lexicon` finds them."""
        return self.text_pipeline.tokenize(text, self.index)

    @cached_property
    def scales(self) -> Floats:
        """1 / the length of each row, and 0 for a zero row."""
        return inverse_norms(self.matrix)

    @cached_property
    def sketch(self) -> Sketch:
        return Sketch(self.matrix, self.scales)

    @cached_property
    def has_capitals(self) -> bool:
        """Whether the text kept its case. A few odd keys, such as "<UNK>", do not count."""
        keys = self.keys[:20_000]
        return 100 * sum(isinstance(key, str) and key.istitle() for key in keys) > len(keys)

    @cached_property
    def is_lower_case(self) -> bool:
        """Stricter than `not has_capitals`: keys such as "SKU7" count too."""
        keys = self.keys[:20_000]
        return 100 * sum(isinstance(key, str) and key != key.lower() for key in keys) <= len(keys)

    def subset(self, rows: slice | Sequence[int]) -> Table:
        """These keys alone. A slice shares the matrix, and a list of rows copies them."""
        keys = self.keys[rows] if isinstance(rows, slice) else [self.keys[row] for row in rows]
        taken = rows if isinstance(rows, slice) else np.array(rows, np.intp)
        counts = None if self.counts is None else self.counts[taken]
        grid = self.grid and Grid(self.grid.bits, self.grid.steps[taken])
        return replace(self, keys=keys, matrix=self.matrix[taken], counts=counts, grid=grid)

    def with_matrix(self, matrix: NDArray[Any]) -> Table:
        """The same keys with other vectors, and without n-grams, which belong to the old space."""
        return Table(self.keys, matrix, self.pipeline, self.counts)

    def transformed(self, linear_map: Floats) -> Table:
        """Every vector, those of n-grams too, multiplied by a matrix."""
        ngrams = self.ngrams and self.ngrams.with_matrix(self.ngrams.matrix @ linear_map)
        return replace(self.with_matrix(self.matrix @ linear_map), ngrams=ngrams)
