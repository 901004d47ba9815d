"""What every kind of weights has in common."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from wordkiln.formats.kiln import Arrays, KilnFile
from wordkiln.runtime.memory import Floats
from wordkiln.runtime.threads import Pool

Mask = NDArray[np.uint8]

_ROWS_AT_ONCE, _ROWS_IN_A_TASK = 1024, 8192


@dataclass(frozen=True, eq=False)
class Weights:
    """All that training changes. A subclass declares its arrays as fields."""

    def arrays(self) -> Arrays:
        """The arrays by their names in a file, which by default are those of the fields."""
        return self._array_fields()

    def metadata(self) -> dict[str, Any]:
        """What a reader of the file needs beside the arrays and the model's options."""
        return {}

    def copy(self) -> Self:
        return self.mapped(np.ndarray.copy)

    def mapped(self, function: Callable[[NDArray[Any]], NDArray[Any]]) -> Self:
        """With `function(array)` for each field that is an array."""
        changed: dict[str, Any] = {n: function(array) for n, array in self._array_fields().items()}
        return replace(self, **changed)

    def finished(self) -> Self:
        """Without what only training needs. These weights must not be used afterwards."""
        return self

    def are_finite(self) -> bool:
        # A sum is NaN or infinite if any term is, and needs no second matrix.
        with np.errstate(all="ignore"):
            floats = (array for array in self.arrays().values() if array.dtype.kind == "f")
            return all(np.isfinite(array.sum()) for array in floats)

    def _array_fields(self) -> Arrays:
        values = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}


AnyWeights = TypeVar("AnyWeights", bound=Weights)


@dataclass(frozen=True, eq=False)
class WarmStart:
    """Vectors that some words start from, and the words whose vectors must never change."""

    rows: NDArray[np.int32]
    vectors: Floats
    frozen: Mask | None  # 1 for each such word


def read_frozen(file: KilnFile, words: int) -> Mask | None:
    return file.array("frozen", np.uint8, words) if "frozen" in file.arrays else None


def random_stream(seed: int, *purpose: int) -> np.random.Generator:
    """Random numbers that depend on the seed and on `purpose` alone."""
    return np.random.default_rng([seed, len(purpose), *purpose])


def fill_evenly(
    matrix: Floats,
    reach: float,
    stream: tuple[int, ...],
    workers: int | None,
    finish: Callable[[Floats], object] = lambda rows: None,
) -> None:
    """Spread `random_stream(*stream)` over plus and minus `reach`, the same on any threads.

    `finish` may change each run of rows in place, while that is in the cache.
    """

    def fill(first: int) -> None:
        random: Any = random_stream(*stream)
        random.bit_generator.advance(first * matrix.shape[1] // 2)  # a draw gives two floats
        for start in range(first, min(first + _ROWS_IN_A_TASK, len(matrix)), _ROWS_AT_ONCE):
            rows = matrix[start : start + _ROWS_AT_ONCE]
            draws = random.random(rows.shape, np.float32)
            draws -= 0.5
            draws *= 2 * reach
            finish(draws)
            rows[:] = draws

    with Pool(workers) as pool:
        pool.spread(fill, range(0, len(matrix), _ROWS_IN_A_TASK))
