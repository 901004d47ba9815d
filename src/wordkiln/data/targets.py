"""The labels or tags of texts: read from what users pass, checked, and matched to a model's own."""

from __future__ import annotations

import ast
import json
import re
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, pairwise
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.label_spelling import Label, LabelIndex, loose_form
from wordkiln.data.sources.frames import Cells, cells_of, collected, is_missing
from wordkiln.errors import CorpusError, OptionTypeError

Labels = tuple[Label, ...] | None  # of one text. None is a missing label, and () is "none applies"

_BRACKETS = {"[": "]", "(": ")", "{": "}"}
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_NUMPY_TYPE = re.compile(r"\b(?:np|numpy)\.\w+\(([^()]*)\)")
_NUMBER = re.compile(r"-?\d+(?:\.\d*)?|True|False")
_YES, _NO = {"1", "yes", "y", "x"}, {"0", "-1", "no", "n"}


@dataclass(frozen=True, eq=False)
class Targets:
    """Text i has the labels `numbers[starts[i]:starts[i + 1]]`, which are places in `names`.

    The names are as the data spells them, until `matched` makes them a model's labels.

    >>> targets = Targets.of(["a", "['a', 'b']", None, 7.0])
    >>> list(targets)
    [('a',), ('a', 'b'), None, (7,)]
    >>> list(targets.matched(LabelIndex(["7", "B", "A"])))
    [('A',), ('A', 'B'), None, ('7',)]
    """

    names: Sequence[Label]
    starts: NDArray[np.int64]
    numbers: NDArray[np.int32]
    is_missing: NDArray[np.bool_]  # for each text, whether its labels are not known
    weights: NDArray[np.float64] | None = None  # of each text, if they differ

    @classmethod
    def of(cls, values: Any, what: str = "label") -> Targets:
        """From a label or a list of them for each text, or from a matrix of 0 and 1."""
        reader = TargetReader(what)
        for number, value in enumerate(rows_of(values, what), 1):
            reader.add(value, number)
        return reader.targets()

    @classmethod
    def joined(cls, parts: Sequence[Targets]) -> Targets:
        """Those of all the parts, which must have the same names."""
        lengths = np.concatenate([[0], *(part.lengths for part in parts)])
        weights = [part.weights for part in parts if part.weights is not None]
        return cls(
            parts[0].names,
            lengths.cumsum(),
            np.concatenate([part.numbers for part in parts]),
            np.concatenate([part.is_missing for part in parts]),
            np.concatenate(weights) if weights else None,
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __iter__(self) -> Iterator[Labels]:
        names = [self.names[number] for number in self.numbers.tolist()]
        for (start, end), missing in zip(pairwise(self.starts), self.is_missing, strict=True):
            yield None if missing else tuple(names[start:end])

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.starts)

    @property
    def owners(self) -> NDArray[np.int64]:
        """The text that each of `numbers` belongs to."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @property
    def counts(self) -> NDArray[np.int64]:
        """How many texts have each name."""
        return np.bincount(self.numbers, None, len(self.names))

    def take(self, rows: NDArray[np.integer[Any]]) -> Targets:
        """Those of these texts, in this order."""
        starts, places = _gathered(self.starts, rows)
        weights = None if self.weights is None else self.weights[rows]
        return Targets(self.names, starts, self.numbers[places], self.is_missing[rows], weights)

    def grown(self, index: LabelIndex) -> LabelIndex:
        """The index with the labels that it lacks at its end, in the order of their appearance."""
        counts = dict(zip(self.names, self.counts.tolist(), strict=True))
        return replace(index, labels=[*index.labels, *index.new_labels(counts)])

    def matched(self, index: LabelIndex) -> Targets:
        """With the index's labels as names, each once for a text. Unknown ones are left out."""
        found = list(map(index.places, self.names))
        name_starts = np.append(0, np.cumsum(list(map(len, found)), dtype=np.int64))
        ends, places = _gathered(name_starts, self.numbers)
        numbers = np.fromiter(chain.from_iterable(found), np.int32)[places]
        return replace(self, names=index.labels, starts=ends[self.starts], numbers=numbers)._once()

    def _once(self) -> Targets:
        if self.lengths.max(initial=0) < 2:
            return self
        pairs = self.owners * len(self.names) + self.numbers
        kept = np.sort(np.unique(pairs, return_index=True)[1])
        return replace(self, starts=np.searchsorted(kept, self.starts), numbers=self.numbers[kept])


def _gathered(starts: NDArray[np.int64], rows: Any) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Put these rows of a ragged array end to end: their new starts, and their items' places."""
    lengths = starts[1:][rows] - starts[rows]
    ends = np.append(np.int64(0), np.cumsum(lengths))
    return ends, np.repeat(starts[rows] - ends[:-1], lengths) + np.arange(ends[-1])


@dataclass(frozen=True)
class Marked:
    """The labels of one row of a matrix, which need no more reading."""

    labels: tuple[Label, ...]


def checked_values(name: str, values: Any, what: str) -> Any:
    """Refuses what cannot hold a label, tag or weight for each text in the texts' order."""
    is_sequence = isinstance(values, Iterable) or hasattr(values, "__array__")
    if isinstance(values, str | bytes | Set | Mapping) or not is_sequence:
        raise OptionTypeError(
            f"{name} must be a list with a {what} for each text, not {values!r:.60}."
            + f" A table's column is named by {what}=." * (what != "tag")
        )
    return values


def has_columns(values: Any) -> bool:
    """Whether it is a matrix or a table of several columns."""
    shape: Any = getattr(values, "shape", ())
    return len(shape) == 2 and shape[1] > 1


def rows_of(values: Any, what: str = "label") -> Iterable[Any]:
    """Each text's value, from a list, a column, a table of several columns or a matrix."""
    values = collected(values)
    values = values if isinstance(values, Iterable) else np.asarray(values)
    if what == "label" and hasattr(values, "tocsr"):
        matrix = values.tocsr(copy=True)
        matrix.eliminate_zeros()
        if (matrix.data != 1).any():
            raise CorpusError("A sparse matrix of labels must hold only 0 and 1.")
        return (Marked(tuple(matrix.indices[a:b].tolist())) for a, b in pairwise(matrix.indptr))
    if not has_columns(values):
        return cells_of(values, None) or values
    names = getattr(values, "column_names", None) or getattr(values, "columns", None)
    if names is not None:
        columns = [Cells(values[name]) for name in names]
        return (dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True))
    matrix = np.asarray(values)
    if what == "label" and matrix.dtype.kind in "biuf" and ((matrix == 0) | (matrix == 1)).all():
        return (Marked(tuple(np.flatnonzero(row).tolist())) for row in matrix)
    return matrix


class TargetReader:
    """Takes one text's value at a time, so that a source is read only once."""

    def __init__(self, what: str = "label") -> None:
        self._what = what
        self._places: dict[Label, int] = {}
        self._numbers, self._lengths = array("i"), array("i")  # a missing label has length -1
        self._columns: dict[Any, int] = {}  # the keys of rows that come as dicts
        self._keys = array("i")  # and which of them each of the numbers came from
        self._may_be_matrix = what != "tag"

    def add(self, value: Any, number: int) -> bool:
        """Returns False if the text surely lacks its label. An error names it by `number`."""
        labels: Labels
        if isinstance(value, Marked):
            labels, self._may_be_matrix = value.labels, False
        elif isinstance(value := _parsed(value) if isinstance(value, str) else value, Mapping):
            labels = None if value else ()
            for key, cell in value.items():
                column = self._columns.setdefault(key, len(self._columns))
                if (own := self._labels_in(cell, number)) is not None:
                    labels = (*(labels or ()), *own)
                    self._keys.extend([column] * len(own))
        else:
            labels = (value,) if type(value) is int else self._labels_in(value, number)
        self._lengths.append(-1 if labels is None else len(labels))
        for label in labels or ():
            self._numbers.append(self._places.setdefault(label, len(self._places)))
        return labels is not None or isinstance(value, Mapping)

    def targets(self) -> Targets:
        """Rows that all hold only 0 and 1 are a matrix: a text has the columns where it has 1."""
        lengths, numbers = np.array(self._lengths), np.array(self._numbers, np.int32)
        starts = np.append(np.int64(0), np.maximum(lengths, 0).cumsum(dtype=np.int64))
        targets = Targets(list(self._places), starts, numbers, lengths < 0)
        if matrix := self._as_matrix(targets):
            names, columns = matrix
            is_yes = np.array([loose_form(name) in _YES for name in targets.names])[numbers]
            starts = np.searchsorted(np.flatnonzero(is_yes), starts)
            # Where only yes is ever marked, a row without a mark says that no label applies.
            is_missing = targets.is_missing & (not is_yes.all())
            return Targets(names, starts, columns[is_yes].astype(np.int32), is_missing)
        return targets._once()

    def _as_matrix(self, targets: Targets) -> tuple[list[Label], NDArray[Any]] | None:
        """The names of the columns, and the column of each value."""
        names, widths = targets.names, np.unique(targets.lengths[~targets.is_missing])
        if not self._may_be_matrix or not 0 < len(names) <= 2 * len(_YES | _NO):
            return None
        forms = set(map(loose_form, names))
        if self._columns and len(self._keys) == len(targets.numbers):
            keys = [key if type(key) is int else str(key) for key in self._columns]
            is_marks = forms <= _YES | _NO and len(forms & _YES) <= 1
            return (keys, np.array(self._keys)) if is_marks else None
        if not (forms <= {"0", "1"} or forms <= {"-1", "1"}) or len(widths) != 1 or widths[0] < 2:
            return None
        rows = targets.numbers.reshape(-1, widths[0])
        return list(range(widths[0])), np.indices(rows.shape)[1].ravel()

    def _labels_in(self, value: Any, number: int) -> Labels:
        if isinstance(value, str) and isinstance(value := _parsed(value), str):
            return (str(value),) if value.strip() else None
        value = value.tolist() if hasattr(value, "tolist") else value
        if isinstance(value, list | tuple | Set):
            ordered = sorted(value, key=repr) if isinstance(value, Set) else value
            return tuple(chain(*(self._labels_in(each, number) or () for each in ordered)))
        if is_missing(value):
            return None
        # A column of integers becomes one of floats once a cell is empty.
        if isinstance(value, Integral) or (isinstance(value, Real) and float(value).is_integer()):
            return (value if isinstance(value, bool) else int(value),)  # type: ignore[call-overload]
        raise (OptionTypeError if self._what == "tag" else CorpusError)(
            f"The {self._what} of text {number:,} is {value!r:.60}. A {self._what} is a string or "
            "an integer."
        )


def _parsed(cell: str) -> Any:
    """The list or dict that a table's cell spells, or else the cell."""
    text = cell.strip()
    if text == "set()":
        return []
    is_in_brackets = text and _BRACKETS.get(text[0]) == text[-1]
    found = _collection_in(text) if is_in_brackets else None
    return cell if found is None else found


@lru_cache(1 << 12)
def _collection_in(text: str) -> Any:
    """As JSON, Python or NumPy writes one. "[spam]" and "(other)" are labels, not lists."""
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        if text[0] == "{":
            return ast.literal_eval(text)
    inside = _NUMPY_TYPE.sub(r"\1", text[1:-1])
    if text[0] == "(" and "," not in inside:
        return None if inside else []
    if not _QUOTED.sub("", inside).replace(",", "").strip():
        with suppress(ValueError, SyntaxError):
            return [ast.literal_eval(item) for item in _QUOTED.findall(inside)]
    items = inside.replace(",", " ").split()
    if all(map(_NUMBER.fullmatch, items)):
        return [item == "True" if item[0].isalpha() else float(item) for item in items]
    return None
