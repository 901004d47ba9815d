"""The nearest other rows of some rows."""

import numpy as np

from wordkiln.runtime.memory import Floats
from wordkiln.vectors.search import Rows, nearest


def nearest_others(matrix: Floats, scales: Floats, rows: Rows, topn: int) -> Rows:
    """Return each row's nearest other rows. The matrix must have more than `topn` rows."""
    found, _ = nearest(matrix, scales, matrix[rows] * scales[rows, None], topn + 1)
    # A row need not come first among its neighbours: it may be zero, or have a twin.
    others = np.argsort(found == rows[:, None], axis=1, kind="stable")[:, :topn]
    return np.take_along_axis(found, others, axis=1)
