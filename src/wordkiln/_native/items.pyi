from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

_Ids: TypeAlias = NDArray[np.int32]
_Offsets: TypeAlias = NDArray[np.int64]
_Floats: TypeAlias = NDArray[np.float32]
_Lists: TypeAlias = tuple[_Offsets, _Ids, _Floats]

class Scratch:
    def __init__(self, items: int) -> None: ...

def count_neighbours(
    baskets: tuple[_Offsets, _Ids],
    sales: _Lists,
    earlier: _Lists,
    fade: float,
    scales: _Floats,
    most: int,
    first: int,
    last: int,
    scratch: Scratch,
) -> tuple[_Ids, _Ids, _Floats]: ...

class Ranker:
    def __init__(
        self,
        neighbours: _Lists,
        asking: _Floats,
        answering: _Floats,
        squares: bool,
        vectors: _Floats,
        cosine_weight: float,
        best_sellers: _Ids,
    ) -> None: ...
    def rank(
        self,
        offsets: _Offsets,
        items: _Ids,
        topn: int,
        candidates: int,
        is_allowed: NDArray[np.uint8] | None = None,
    ) -> tuple[_Ids, _Floats, _Floats]: ...
