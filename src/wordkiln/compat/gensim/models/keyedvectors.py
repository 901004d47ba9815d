"""`KeyedVectors`, and its files."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import DTypeLike

from wordkiln.compat.gensim._base import word2vec_files
from wordkiln.compat.gensim._base.arrays import Array, WatchedArray, randomize
from wordkiln.compat.gensim._base.evaluation import Evaluations
from wordkiln.compat.gensim._base.storage import SaveLoad, State
from wordkiln.compat.gensim._base.table import check_edits, column, index_of
from wordkiln.errors import OptionError, warn
from wordkiln.formats.gensim import Saved
from wordkiln.io.atomic import PathLike, check_writable
from wordkiln.vectors.checks import is_key
from wordkiln.vectors.table import Table

__all__ = ["REAL", "KeyedVectors", "Word2VecKeyedVectors", "pseudorandom_weak_vector"]

REAL = np.float32


class KeyedVectors(Evaluations, SaveLoad):
    """A stand-in for gensim's `KeyedVectors`, with gensim's arguments and methods.

    Unlike `wordkiln.KeyedVectors`, these vectors can be changed.
    """

    _NEEDED: ClassVar[tuple[str, ...]] = ("index_to_key", "key_to_index", "vectors", "expandos")

    @property
    def wv(self) -> Self:
        """The vectors themselves, for programs that open a model's file with `load` here."""
        return self

    def vectors_for_all(
        self, keys: Iterable[Any], allow_inference: bool = True, copy_vecattrs: bool = False
    ) -> KeyedVectors:
        """New vectors for those of `keys` that have one."""
        has_vector = self.__contains__ if allow_inference else self.has_index_for
        kept = list(filter(has_vector, dict.fromkeys(keys)))
        subset = KeyedVectors._of(kept, self[kept])
        for name in self.expandos if copy_vecattrs else ():
            for key in filter(self.has_index_for, kept):
                subset.set_vecattr(key, name, self.get_vecattr(key, name))
        if "count" in self.expandos and not copy_vecattrs:
            subset.expandos["count"] = np.arange(len(kept), 0, -1)
        return subset

    def similarity_unseen_docs(self, *args: Any, **kwargs: Any) -> Any:
        raise OptionError("Call similarity_unseen_docs on the Doc2Vec model.")

    # State, for `save`, `pickle` and `copy`

    @classmethod
    def _of(cls, keys: list[Any], matrix: Array) -> Self:
        vectors = cls.__new__(cls)
        vectors.__setstate__({"index_to_key": keys, "vectors": matrix})
        return vectors

    def __getstate__(self) -> State:
        state = super().__getstate__()
        for name in ("_matrix", "_watched", "_has_other_name", "_searched", "_searches"):
            del state[name]
        if self.key_to_index == index_of(self.index_to_key):
            del state["key_to_index"]
        return {**state, "vectors": self.vectors}

    def _restore(self, state: State) -> None:
        KeyedVectors.__init__(self, 0)
        matrix = state.pop("vectors")
        state.pop("norms", None)
        vars(self).update(state)
        self.vectors = matrix if isinstance(matrix, WatchedArray) else matrix.view(WatchedArray)
        if "key_to_index" not in state:
            self.key_to_index = index_of(self.index_to_key)

    def _check_state(self) -> None:
        check_edits(self)

    def _native_table(self) -> Table | None:
        keys = self.index_to_key
        rows = [row for row, key in enumerate(keys) if is_key(key)]
        if len(rows) == len(keys) and isinstance(keys, list):
            used: Any = slice(None)
        else:
            keys, used = [keys[row] for row in rows], rows
        has_counts = "count" in self.expandos and column(self, "count", bool).dtype != object
        counts = self.expandos["count"][used] if has_counts else None
        return Table(keys, self._matrix[used], None, counts)

    def _is_for_gensim(self, path: PathLike) -> bool:
        return Path(path).suffix.lower() == ".kv"

    @classmethod
    def _chosen(cls, saved: Saved, source: object) -> Saved:
        is_gensims_model = saved.is_foreign and "wv" in saved.attributes
        return saved.attributes["wv"] if is_gensims_model else saved

    # word2vec's formats

    @classmethod
    def load_word2vec_format(
        cls,
        fname: Any,
        fvocab: PathLike | None = None,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
        limit: int | None = None,
        datatype: DTypeLike = np.float32,
        no_header: bool = False,
    ) -> Self:
        """The file itself tells whether it is binary, and whether it has a header."""
        keys, matrix = word2vec_files.read_rows(fname, encoding, unicode_errors, limit)
        vectors = cls._of(keys, matrix.astype(datatype, copy=False))
        if len(vectors.key_to_index) < len(keys):
            warn(f"{fname} has duplicate keys. The first row of each is kept.")
            vectors = cls._of([], matrix[:0].astype(datatype))
            vectors.add_vectors(keys, matrix)
        # Such files are sorted by frequency, so the rank stands in for a count.
        counts = np.arange(len(vectors), 0, -1)
        if fvocab is not None:
            given = word2vec_files.read_counts(fvocab, encoding, unicode_errors)
            if lacking := len(vectors.key_to_index.keys() - given.keys()):
                warn(f"{fvocab} has no count for {lacking:,} of the keys. Theirs are 0.")
            counts = np.array([given.get(key, 0) for key in vectors.index_to_key], np.int64)
        vectors.expandos["count"] = counts
        return vectors

    def intersect_word2vec_format(
        self,
        fname: Any,
        lockf: float = 0.0,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
    ) -> None:
        """Take the file's vectors for known keys. `lockf` scales their learning rate."""
        keys, matrix = word2vec_files.read_rows(fname, encoding, unicode_errors, None)
        if matrix.shape[1] != self.vector_size:
            raise OptionError(
                f"{fname} has {matrix.shape[1]} dimensions, and vector_size is {self.vector_size}."
            )
        rows = np.array([self.get_index(key, -1) for key in keys], np.int64)
        self.vectors[rows[rows >= 0]] = matrix[rows >= 0]
        self.vectors_lockf = np.resize(np.asarray(self.vectors_lockf, np.float32), len(self))
        self.vectors_lockf[rows[rows >= 0]] = lockf

    def save_word2vec_format(
        self,
        fname: Any,
        fvocab: PathLike | None = None,
        binary: bool = False,
        total_vec: int | None = None,
        write_header: bool = True,
        prefix: str = "",
        append: bool = False,
        sort_attr: str = "count",
    ) -> None:
        """Write the keys from the highest `sort_attr` down, and to `fvocab` that attribute."""
        check_edits(self)
        if fvocab is not None:
            if sort_attr not in self.expandos:
                raise OptionError(f"fvocab needs the keys' {sort_attr!r}, and they have none.")
            check_writable(fvocab)
        rows = [row for row, key in enumerate(self.index_to_key) if key is not None]
        if sort_attr in self.expandos:
            values = column(self, sort_attr, bool).tolist()
            rows.sort(key=values.__getitem__, reverse=True)
        keys = [f"{prefix}{self.index_to_key[row]}" for row in rows]
        matrix = self._matrix if rows == list(range(len(self))) else self._matrix[rows]
        total = (total_vec or len(keys)) if write_header else None
        matrix = np.ascontiguousarray(matrix, np.float32)
        word2vec_files.write_rows(fname, keys, matrix, binary, total, append)
        if fvocab is not None:
            lines = "".join(f"{key} {values[row]}\n" for key, row in zip(keys, rows, strict=True))
            word2vec_files.write_bytes(fvocab, append, lines.encode())


Word2VecKeyedVectors = Doc2VecKeyedVectors = EuclideanKeyedVectors = KeyedVectors
load_word2vec_format = KeyedVectors.load_word2vec_format


def pseudorandom_weak_vector(
    size: int, seed_string: str | None = None, hashfxn: Callable[[str], int] = hash
) -> Array:
    """A short random vector, which is the same for the same hash of `seed_string`."""
    vector = np.empty((1, size), np.float32)
    randomize(vector, np.random.default_rng(hashfxn(seed_string) % 2**32 if seed_string else None))
    return vector.ravel() / 2


def native_table(vectors: KeyedVectors) -> Table | None:
    """The vectors as the core has them. They share their memory."""
    return vectors._native_table()
