import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float32]
_Int32s = NDArray[np.int32]
_Int64s = NDArray[np.int64]

SIGNATURE: int

def query_codes(vectors: _Floats, codes: NDArray[np.int16], steps: _Floats) -> bool: ...
def weigh_terms(
    offsets: _Int64s,
    is_pair: NDArray[np.uint8],
    trust: NDArray[np.float64],
    frequencies: NDArray[np.float64],
    n_texts: float,
    weight: float,
    pair_weight: float,
) -> tuple[_Floats, _Floats]: ...

class Ranker:
    def __init__(
        self,
        terms: NDArray[np.uint64],
        starts: _Int64s,
        rows: _Int32s,
        counts: NDArray[np.uint16],
        lengths: _Floats,
        codes: NDArray[np.int8],
        steps: _Floats,
        centroid_codes: NDArray[np.int8],
        centroid_steps: _Floats,
        member_starts: _Int64s,
        members: _Int32s,
    ) -> None: ...
    def find(
        self,
        terms: NDArray[np.uint64],
        present: NDArray[np.uint8] | None,
        places: _Int32s,
        frequencies: NDArray[np.float64],
    ) -> None: ...
    def rank(
        self,
        offsets: _Int64s,
        terms: _Int32s,
        term_weights: _Floats,
        vectors: NDArray[np.int16],
        vector_weights: _Floats,
        base: float,
        slope: float,
        allowed: NDArray[np.uint8] | None,
        first_row: int,
        budget: int,
        keyword_candidates: int,
        vector_bits: int,
        best_scores: _Floats,
        best_rows: _Int64s,
    ) -> None: ...

class Copies:
    def __init__(
        self,
        ids: _Int32s,
        offsets: _Int64s,
        span: int,
        signatures: NDArray[np.uint16],
        fingerprints: NDArray[np.uint64],
    ) -> None: ...
    def sign(self, begin: int, end: int) -> None: ...
    def join(
        self, order: _Int64s, buckets: NDArray[np.uint64], threshold: float, discount: int
    ) -> None: ...
    def firsts(self) -> _Int64s: ...
