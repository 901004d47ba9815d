"""The mutable half of `KeyedVectors`: keys, their vectors and their attributes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from wordkiln.errors import OptionError, UnknownWordError, did_you_mean
from wordkiln.runtime.checks import Whole
from wordkiln.runtime.memory import Floats
from wordkiln.vectors import search

Array = NDArray[Any]


def is_single(keys: object) -> bool:
    return isinstance(keys, str | bytes) or not isinstance(keys, Iterable)


def resized(array: Array, rows: int) -> Array:
    """A copy that is cut, or filled up with zeros."""
    result = np.zeros((rows, *array.shape[1:]), array.dtype)
    result[: len(array)] = array[:rows]
    return result


def randomize(matrix: Array, random: np.random.Generator) -> None:
    """Starting weights: uniform within 1 / width of zero."""
    for start in range(0, len(matrix), 4096):
        rows = matrix[start : start + 4096]
        rows[:] = (2 * random.random(rows.shape, np.float32) - 1) / matrix.shape[1]


class _Missing(UnknownWordError):
    """Looks for near spellings only when shown: callers catch this for every unknown word."""

    def __init__(self, key: object, known: Sequence[object] = ()) -> None:
        super().__init__(key)
        self._known = known

    def __str__(self) -> str:
        return f"Key {self.args[0]!r} not present." + did_you_mean(self.args[0], self._known)

    def __reduce__(self) -> tuple[Any, ...]:
        return UnknownWordError, (str(self),)


class VectorTable:
    def __init__(
        self,
        vector_size: int,
        count: int = 0,
        dtype: DTypeLike = np.float32,
        mapfile_path: Any = None,
    ) -> None:
        if mapfile_path is not None:
            raise OptionError("mapfile_path is not supported. Use save, then load with mmap='r'.")
        self.vector_size = Whole(0)("vector_size", vector_size)
        self.index_to_key: list[Any] = [None] * Whole(0)("count", count)
        self.key_to_index: dict[Any, int] = {}
        self.next_index = 0  # the first slot that `add_vector` may fill
        self.expandos: dict[str, Array] = {}
        self.vectors_lockf: Array = np.ones(1, np.float32)
        self._own(np.zeros((count, vector_size), dtype))

    def _fill(self, keys: list[Any], matrix: Array) -> None:
        """Hold these, which nobody else may write to."""
        self.index_to_key, self.vector_size = keys, matrix.shape[1]
        self.key_to_index = dict(zip(keys, range(len(keys)), strict=True))
        self.key_to_index.pop(None, None)
        self._own(matrix)

    def _free_slots(self) -> int:
        return max(0, len(self) - len(self.key_to_index))

    # Norms are kept only while nobody else holds the matrix, so they cannot go stale.

    def _own(self, matrix: Array) -> None:
        self._matrix, self._lent = matrix, False
        self._kept_scales: Floats | None = None

    @property
    def vectors(self) -> Array:
        """The matrix. It can be written into, and replaced."""
        self._lent, self._kept_scales = True, None
        return self._matrix

    @vectors.setter
    def vectors(self, matrix: Any) -> None:
        self._matrix, self._lent, self._kept_scales = np.asarray(matrix), True, None

    def _searchable(self) -> tuple[Floats, Floats]:
        """The matrix as contiguous float32, and its rows' inverse norms."""
        if self._matrix.ndim != 2 or len(self._matrix) != len(self):
            raise OptionError(
                f"There are {len(self):,} keys, but vectors has the shape {self._matrix.shape}."
            )
        matrix, scales = np.ascontiguousarray(self._matrix, np.float32), self._kept_scales
        if scales is None:
            scales = search.inverse_norms(matrix)
            self._kept_scales = None if self._lent else scales
        return matrix, scales

    def __getstate__(self) -> dict[str, Any]:
        self._lent, self._kept_scales = True, None  # a shallow copy shares the matrix
        return dict(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "vectors" in state:  # gensim's own object, unpickled by a library after patch_gensim()
            self.vectors = vars(self).pop("vectors")

    @property
    def norms(self) -> Array:
        """The length of each vector as it is now."""
        lengths: Array = np.linalg.norm(self._matrix, axis=1)
        return lengths

    @norms.setter
    def norms(self, _: object) -> None:
        """Callers assign to it to have it recomputed."""

    def fill_norms(self, force: bool = False) -> None:
        """Nothing needs doing: norms are always up to date."""

    def get_normed_vectors(self) -> Array:
        """A copy of the matrix with each row at length 1. Zero rows stay zero."""
        lengths = self.norms
        unit: Array = self._matrix / np.where(lengths, lengths, 1)[:, None]
        return unit

    def unit_normalize_all(self) -> None:
        self.vectors[:] = self.get_normed_vectors()

    def init_sims(self, replace: bool = False) -> None:
        if replace:
            self.unit_normalize_all()

    # Looking up

    def __len__(self) -> int:
        return len(self.index_to_key)

    def __str__(self) -> str:
        return f"{type(self).__name__}<vector_size={self.vector_size}, {len(self)} keys>"

    __repr__ = __str__

    def __contains__(self, key: object) -> bool:
        return self.has_index_for(key)

    def __getitem__(self, key_or_keys: Any) -> Array:
        if is_single(key_or_keys):
            return self.get_vector(key_or_keys)
        rows = [self.get_vector(key) for key in key_or_keys]
        return np.array(rows) if rows else self._matrix[:0].copy()

    def has_index_for(self, key: Any) -> bool:
        return self.get_index(key, -1) >= 0

    def get_index(self, key: Any, default: int | None = None) -> int:
        """The key's row. An integer that is no key is taken as a position."""
        if (row := self.key_to_index.get(key)) is not None:
            return row
        if isinstance(key, int | np.integer) and 0 <= key < len(self):
            return int(key)
        if default is None:
            raise _Missing(key, self.index_to_key)
        return default

    def get_vector(self, key: Any, norm: bool = False) -> Array:
        """A read-only view of the key's vector; with `norm`, a copy at length 1."""
        vector: Array = self._matrix[self.get_index(key)]
        if norm:
            vector = vector / (np.linalg.norm(vector) or 1)
        vector.flags.writeable = False
        return vector

    def word_vec(self, *args: Any, **kwargs: Any) -> Array:
        return self.get_vector(*args, **kwargs)

    # Changing

    def __setitem__(self, keys: Any, weights: Any) -> None:
        if isinstance(keys, list):
            self.add_vectors(keys, weights, replace=True)
        else:
            self.add_vectors([keys], np.reshape(weights, (1, -1)), replace=True)

    def add_vector(self, key: Any, vector: Any) -> int:
        """Put a new key into the next free slot, or at the end. Returns its row."""
        slot = self.next_index
        while slot < len(self) and self.index_to_key[slot] is not None:
            slot += 1
        if slot == len(self) or key in self.key_to_index:
            self.add_vectors([key], [vector])
        else:
            self._matrix[slot], self._kept_scales = self._rows([vector], 1)[0], None
            self.index_to_key[slot], self.key_to_index[key] = key, slot
            self.next_index = slot + 1
        return self.key_to_index[key]

    def add_vectors(
        self,
        keys: Iterable[Any],
        weights: Any,
        extras: Mapping[str, Any] | None = None,
        replace: bool = False,
    ) -> None:
        """Append new keys. Known ones keep their vectors and attributes, unless `replace`."""
        keys = list(keys)
        rows = self._rows(weights, len(keys))
        columns = {name: np.asarray(values) for name, values in (extras or {}).items()}
        for name, values in columns.items():
            if len(values) != len(keys):
                raise OptionError(f"extras[{name!r}] must have one value for each key.")
        sources: dict[Any, int] = {}
        for source, key in enumerate(keys):
            if replace or not (key in self.key_to_index or key in sources):
                sources[key] = source
        if new := [key for key in sources if key not in self.key_to_index]:
            self._append_keys(new)
        targets, chosen = [self.key_to_index[key] for key in sources], list(sources.values())
        self._matrix[targets], self._kept_scales = rows[chosen], None
        for name, values in columns.items():
            self._column(name, values.dtype)[targets] = values[chosen]

    def _rows(self, weights: Any, count: int) -> Array:
        rows = np.asarray(weights, self._matrix.dtype)
        if rows.shape != (count, self.vector_size) and (count or rows.size):
            raise OptionError(
                f"Expected {count:,} vectors of {self.vector_size} numbers, and got the shape "
                f"{rows.shape}."
            )
        return rows.reshape(count, self.vector_size)

    def _append_keys(self, keys: Sequence[Any]) -> None:
        """With zero vectors."""
        self.key_to_index.update(zip(keys, range(len(self), len(self) + len(keys)), strict=True))
        self.index_to_key.extend(keys)
        self._own(resized(self._matrix, len(self)))
        self.allocate_vecattrs()

    def resize_vectors(self, seed: int | None = 0) -> None:
        """Give the keys that have no row yet a random one."""
        old = len(self._matrix)
        self._own(resized(self._matrix, len(self)))
        randomize(self._matrix[old:], np.random.default_rng(seed))
        self.allocate_vecattrs()

    def sort_by_descending_frequency(self) -> None:
        if len(self):
            self._reorder(np.argsort(self.expandos["count"], kind="stable")[::-1])

    def _reorder(self, order: Array) -> None:
        self._fill([self.index_to_key[row] for row in order.tolist()], self._matrix[order])
        self.expandos = {name: values[order] for name, values in self.expandos.items()}
        if len(self.vectors_lockf) == len(order):
            self.vectors_lockf = self.vectors_lockf[order]

    # Attributes of keys, such as "count"

    def allocate_vecattrs(
        self, attrs: Iterable[str] | None = None, types: Iterable[Any] | None = None
    ) -> None:
        if attrs is None:
            self.expandos.update({n: resized(v, len(self)) for n, v in self.expandos.items()})
        else:
            for name, kind in zip(attrs, types or (), strict=True):
                self._column(name, np.dtype(kind))

    def _column(self, name: str, kind: np.dtype[Any]) -> Array:
        """The attribute's array, made able to hold values of this kind."""
        kind = kind if kind.kind in "biuf" else np.dtype(object)
        values = self.expandos.get(name, np.zeros(0, kind))
        values = values.astype(np.result_type(values, kind), copy=False)
        self.expandos[name] = values if len(values) == len(self) else resized(values, len(self))
        return self.expandos[name]

    def set_vecattr(self, key: Any, attr: str, val: Any) -> None:
        row = self.get_index(key)
        self._column(attr, np.dtype(type(val) if np.isscalar(val) else object))[row] = val

    def get_vecattr(self, key: Any, attr: str) -> Any:
        return self.expandos[attr][self.get_index(key)]
