"""Columns that are in memory: of pandas, polars, Arrow, NumPy, datasets, or a dict of lists.

None of those libraries is imported. Each is known by what its objects can do.
"""

from collections.abc import Iterator, Mapping, Sized
from typing import Any, cast

import numpy as np

from wordkiln.errors import CorpusError
from wordkiln.io.records import Column, no_such_column, position_of

_LIBRARIES = ("datasets", "pandas", "polars", "pyarrow")
_CELLS_AT_ONCE = 8192


def is_missing(value: object) -> bool:
    if isinstance(value, float | np.floating):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


class Cells:
    """A column's values as Python objects, made a batch at a time."""

    def __init__(self, values: Any) -> None:
        # A pandas Series may slice by label. A copy of it holds the same strings.
        values = values.array.copy() if hasattr(type(values), "iloc") else values
        self._values: Any = values if isinstance(values, Sized) else list(values)

    def __iter__(self) -> Iterator[Any]:
        values = self._values
        if not (isinstance(values, np.ndarray) or _library_of(values)):
            yield from values
            return
        for start in range(0, len(values), _CELLS_AT_ONCE):
            batch = values[start : start + _CELLS_AT_ONCE]
            batch = batch.astype(object) if hasattr(batch, "astype") else batch
            ways = [name for name in ("to_pylist", "to_list", "tolist") if hasattr(batch, name)]
            yield from getattr(batch, ways[0])() if ways else batch


def _library_of(source: object) -> str | None:
    """Subclasses count, such as those of GeoPandas."""
    names = (kind.__module__.partition(".")[0] for kind in type(source).__mro__)
    return next((name for name in names if name in _LIBRARIES), None)


def is_ray_dataset(source: object) -> bool:
    return hasattr(type(source), "to_arrow_refs")


class RayRows:
    """The rows of a `ray.data.Dataset`, which cannot be iterated over itself."""

    def __init__(self, dataset: Any) -> None:
        self.dataset = dataset

    def __iter__(self) -> Iterator[Any]:
        yield from self.dataset.iter_rows()

    @property
    def column_names(self) -> list[str]:
        return list(self.dataset.columns() or ())


def collected(source: Any) -> Any:
    """A lazy table of polars or Arrow as an ordinary one. Anything else stays as it is."""
    if is_ray_dataset(source):
        return RayRows(source)
    if _library_of(source) in ("polars", "pyarrow"):
        for method in ("collect", "read_all", "to_table"):
            if hasattr(source, method):
                return getattr(source, method)()
        if hasattr(source, "read_row_group"):
            return source.read()
    return source


def column_names(source: Any) -> list[Any] | None:
    """The names of the columns, if `source` is a table."""
    if isinstance(source, np.ndarray):
        return list(source.dtype.names) if source.dtype.names else None
    if hasattr(type(source), "iloc"):  # any label of a pandas object is also an attribute
        return list(source.columns) if source.ndim == 2 else None
    names = getattr(source, "column_names", None) or getattr(source, "columns", None)
    if isinstance(source, Mapping):
        if isinstance(names, Mapping):
            raise CorpusError(f"The corpus has splits. Pick one of them: {', '.join(names)}.")
        return list(source)
    return None if names is None else list(names)


def only_column(source: Any) -> Any:
    """The name of the column of a streamed table that has just one, or None."""
    names = source.column_names if isinstance(source, RayRows) else ()
    return names[0] if len(names) == 1 else None


def cells_of(source: Any, column: Column | None) -> Cells | None:
    """The column that `source` is or has. None if `source` is to be read item by item."""
    if (names := column_names(source)) is not None:
        is_only = column is None and len(names) == 1 and not isinstance(source, Mapping)
        if column is None and not is_only:
            error = no_such_column("The corpus", None, names)
            raise CorpusError(f"{error} Or pass that column by itself.")
        name = names[0 if is_only else position_of("The corpus", column, names)]
        if not isinstance(source, Sized):
            return None  # a streamed dataset
        if isinstance(values := cast(Any, source)[name], str | bytes) or not hasattr(
            values, "__iter__"
        ):
            raise CorpusError("The corpus is one row, not a table. Put it in a list.")
        return Cells(values)
    if isinstance(source, np.ndarray) and source.ndim == 2:
        width, holds_text = source.shape[1], source.dtype.kind in "OTU"
        if holds_text and (width == 1 or column is not None):
            if isinstance(column, str):
                raise no_such_column("The corpus", column, range(width))
            return Cells(source[:, position_of("The corpus", column or 0, range(width))])
    is_column = source.ndim == 1 if isinstance(source, np.ndarray) else _library_of(source)
    return Cells(source) if is_column and column is None and isinstance(source, Sized) else None
