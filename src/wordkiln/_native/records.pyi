import numpy as np
from numpy.typing import NDArray

_Bytes = NDArray[np.uint8]
_Places = NDArray[np.int64]

class Names:
    def __init__(self, names: list[bytes]) -> None: ...

def record_texts(
    block: bytes, edges: _Places, path: Names, taken: Names
) -> tuple[_Bytes, _Places, _Places]: ...
def join_records(
    block: bytes,
    edges: _Places,
    chosen: _Places,
    ends: _Places | None = None,
    additions: Names | None = None,
    labels: NDArray[np.int32] | None = None,
    scores: NDArray[np.float32] | None = None,
) -> _Bytes: ...
