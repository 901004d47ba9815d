import numpy as np
from numpy.typing import NDArray

class Walker:
    def __init__(
        self,
        offsets: NDArray[np.int64],
        targets: NDArray[np.int32],
        weights: NDArray[np.float32] | None,
        length: int,
        p: float,
        q: float,
        seed: int,
    ) -> None: ...
    def walk(
        self, starts: NDArray[np.int32], first_number: int, end_mark: int
    ) -> NDArray[np.int32]: ...
