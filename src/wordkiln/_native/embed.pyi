import numpy as np
from numpy.typing import NDArray

def means(
    instruction_set: bytes,
    ids: NDArray[np.int32],
    offsets: NDArray[np.int64],
    rows: NDArray[np.float32],
    weights: NDArray[np.float32] | None,
    extra: NDArray[np.float32],
    normalize: bool,
    out: NDArray[np.float32],
) -> None: ...
