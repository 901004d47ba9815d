"""Arrays that users may write to."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_WRITE_TO_FIRST = (np.copyto, np.put, np.putmask, np.place, np.put_along_axis, np.fill_diagonal)


def resized(array: Array, rows: int) -> Array:
    """A copy that is cut, or filled up with zeros."""
    result = np.zeros((rows, *array.shape[1:]), array.dtype)
    result[: len(array)] = array[:rows]
    return result


def randomize(matrix: Array, random: np.random.Generator) -> None:
    """Starting weights: uniform within 1 / width of zero.

    They are not rounded for 16-bit rows. gensim's output vectors start at zero, and the first
    changes to those are too small for such rows to hold.
    """
    for start in range(0, len(matrix), 4096):
        rows = matrix[start : start + 4096]
        rows[:] = (2 * random.random(rows.shape, np.float32) - 1) / matrix.shape[1]


def written(target: Array, rows: Array) -> Array:
    """`target` with these as its first rows: in place, so that views of it follow training."""
    if not target.flags.writeable or target.dtype.kind != "f":
        target = target.astype(np.float32)
    target[: len(rows)] = rows
    return target


class WatchedArray(np.ndarray):
    """Counts the writes that NumPy makes to it or to its views, so that what was computed from it
    can be kept until the next one. What is computed from it is a plain array."""

    writes: list[int]  # one number, which all views share

    def __array_finalize__(self, source: Any) -> None:
        is_view = isinstance(source, WatchedArray) and np.may_share_memory(self, source)
        self.writes = source.writes if is_view else [0]

    def __setitem__(self, index: Any, value: Any) -> None:
        self.writes[0] += 1
        super().__setitem__(index, value)

    def fill(self, value: Any) -> None:
        self[...] = value

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        targets = options.get("out", ())
        _count_writes(*targets, *inputs[: method == "at"])
        if targets:
            options["out"] = tuple(map(_plain, targets))
        result = getattr(ufunc, method)(*map(_plain, inputs), **options)
        return targets[0] if len(targets) == 1 else result

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        _count_writes(options.get("out"), *args[: function in _WRITE_TO_FIRST])
        return super().__array_function__(function, types, args, options)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return np.asarray, (_plain(self),)

    def __repr__(self) -> str:
        return repr(_plain(self))


def _plain(value: Any) -> Any:
    return value.view(np.ndarray) if isinstance(value, WatchedArray) else value


def _count_writes(*targets: object) -> None:
    for target in targets:
        if isinstance(target, WatchedArray):
            target.writes[0] += 1
