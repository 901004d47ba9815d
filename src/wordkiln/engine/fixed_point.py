"""Training on 16-bit rows, for as long as they can hold the weights.

The integers lie in the memory of the floats that they stand for (csrc/fixed_point.h). A job starts
on them only if its weights are whole numbers of `UNIT`, so the conversion never changes a weight.
That is also how a run that resumes from a checkpoint knows which type the first run had reached.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from wordkiln._native import kernels
from wordkiln.engine.plan import Chunk, Plan
from wordkiln.runtime.memory import Floats

UNIT = 2.0**-kernels.FRACTION_BITS
# Before each chunk, the rows of the most frequent words are checked, and a slice of all rows.
_FREQUENT_ROWS, _CHECKS_IN_AN_EPOCH = 64, 4


def round_to_units(matrix: Floats, headroom: int = 0) -> None:
    """Round starting weights in place, so that they can train as integers."""
    matrix /= UNIT * 2**headroom
    np.rint(matrix, out=matrix)
    matrix *= UNIT * 2**headroom


class FixedPoint:
    """Turns some padded matrices into integers while chunks train, and back when they are read.

    Once a weight comes near the limit, the rest of the run trains on floats. Each bit of
    `headroom` doubles both the unit and the limit.
    """

    def __init__(self, matrices: Sequence[Floats], headroom: int) -> None:
        self._matrices = [matrix for matrix in matrices if len(matrix)]
        self._headroom = headroom
        fits = (kernels.fits_fixed_point(matrix, headroom) for matrix in self._matrices)
        self._is_on = bool(matrices) and all(fits)
        self._are_integers, self._users = False, 0
        self._idle = threading.Condition()

    @contextmanager
    def training(self, chunk: Chunk, plan: Plan) -> Iterator[bool]:
        """Enter this around each chunk, on any thread. It says whether the rows are integers."""
        with self._in_use():
            if not self._are_integers or self._largest(chunk, plan) <= kernels.NEAR_LIMIT:
                yield self._are_integers
                return
            self._is_on = False
        with self._in_use():
            yield False

    def restore_floats(self) -> None:
        """Call it before the matrices are read, while no chunk is training."""
        self._convert(False)

    def turn_off(self) -> None:
        self._is_on = False
        self.restore_floats()

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        """The type of the rows changes only while no thread is inside."""
        with self._idle:
            self._idle.wait_for(lambda: self._are_integers == self._is_on or not self._users)
            self._convert(self._is_on)
            self._users += 1
        try:
            yield
        finally:
            with self._idle:
                self._users -= 1
                self._idle.notify_all()

    def _convert(self, to_integers: bool) -> None:
        if to_integers != self._are_integers:
            for matrix in self._matrices:
                (kernels.to_fixed_point if to_integers else kernels.to_floats)(
                    matrix, self._headroom
                )
            self._are_integers = to_integers

    def _largest(self, chunk: Chunk, plan: Plan) -> float:
        slices = max(1, plan.n_chunks // _CHECKS_IN_AN_EPOCH)
        turn, largest = chunk.place % slices, 0.0
        for matrix in self._matrices:
            first, end = (len(matrix) * number // slices for number in (turn, turn + 1))
            for rows in matrix[:_FREQUENT_ROWS], matrix[first : end + 1]:
                largest = max(largest, kernels.largest_fixed_point(rows))
        return largest
