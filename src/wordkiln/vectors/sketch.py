"""Exact search for one query that reads a quarter of the bytes.

One query takes as long as reading the matrix. So a first pass reads the unit rows rounded to one
byte a number. Its error is bounded, and only the rows that may be among the best are read in full.
"""

import numpy as np

from wordkiln._native import search as native
from wordkiln.runtime.memory import Floats
from wordkiln.vectors.search import Rows, nearest

# These sizes count matrix entries. A smaller matrix fits in the processor's cache, and the sketch
# of a larger one would take too much memory.
SMALLEST_SKETCHED, LARGEST_SKETCHED = 1 << 22, 1 << 28

_MOST_CODE = 127


class Sketch:
    def __init__(self, matrix: Floats, scales: Floats) -> None:
        self._matrix, self._scales = matrix, scales
        rows, width = matrix.shape
        self._codes = np.zeros((rows, width + -width % native.SKETCH_RUN), np.int8)
        self._steps = np.empty(rows, np.float32)
        native.sketch(matrix, scales, self._codes, self._steps)

    def nearest(self, end: int | None, query: Floats, topn: int) -> tuple[Rows, Floats]:
        """As `search.nearest` over the rows before `end`, for one unit query as a 1-row matrix."""
        matrix, scales = self._matrix[:end], self._scales[:end]
        most_copied = len(matrix) // 16
        if 0 < topn < most_copied and query.any():
            rows = self._candidates(end, query[0], topn)
            if len(rows) <= most_copied:
                found, cosines = nearest(matrix[rows], scales[rows], query, topn)
                return rows[found], cosines
        return nearest(matrix, scales, query, topn)

    def _candidates(self, end: int | None, query: Floats, topn: int) -> Rows:
        """Return the rows whose upper bound on the cosine reaches the `topn` best lower bounds."""
        codes, steps, width = self._codes[:end], self._steps[:end], len(query)
        reach = min(2**15 - 1, (2**31 - 1) // (_MOST_CODE * width))
        rounded = np.zeros(codes.shape[1], np.int16)
        rounded[:width] = np.rint(query * (reach / np.abs(query).max()))
        products = np.empty(len(codes), np.float32)
        native.sketch_products(codes, rounded, products)

        # Each number on either side is off by at most a half; 0.51 covers float32's own rounding.
        error = 0.51 * (float(np.abs(rounded).sum()) + (_MOST_CODE + 1) * width)
        products -= error
        lowest = np.full((1, topn), -np.inf, np.float32)
        native.keep_best(products[None], steps, 0, lowest, np.full((1, topn), -1, np.int64))
        products += 2 * error
        products *= steps
        return np.flatnonzero(products >= lowest.min())
