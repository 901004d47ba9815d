from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln._native.text import Table

_Floats = NDArray[np.float32]
_Ints = NDArray[np.int32]

SKIPPED: int
LAST: int

def word_hashes(words: list[bytes]) -> NDArray[np.uint32]: ...

class Model:
    def __init__(
        self,
        *,
        words: _Ints,
        end_row: _Floats,
        ngram_rows: _Floats,
        word_sums: _Floats,
        groups: NDArray[np.uint32],
        buckets: int,
        word_ngrams: int,
        min_n: int,
        max_n: int,
        missing_rows_count: bool,
        objective: int,
        labels: list[Any],
        outputs: _Floats,
        bias: _Floats,
        prior: _Floats,
        min_words: int,
        curve: _Floats,
        children: _Ints,
        root: int,
        like_fasttext: bool,
    ) -> None: ...

class Scorer:
    def __init__(self, model: Model, spellings: Table, most_bytes: int) -> None: ...
    def guesses(self, ids: bytearray, topn: int, threshold: float) -> bytearray: ...
    def predict(
        self, ids: bytearray, topn: int, threshold: float
    ) -> list[list[tuple[Any, float]]]: ...
    def vector(
        self, ids: bytearray, direction: _Floats | None = None
    ) -> tuple[_Floats, _Floats]: ...
