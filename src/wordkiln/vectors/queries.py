"""From keys to query vectors, and from rows back to keys. Exact and approximate search share it."""

from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordkiln.errors import OptionError, OptionTypeError, warn
from wordkiln.formats.keys import Key
from wordkiln.runtime.checks import OneOf, Whole
from wordkiln.runtime.memory import Floats, require_memory
from wordkiln.vectors import search, sketch
from wordkiln.vectors.checks import Term, Terms, checked_vector, is_key, key_list, weighted_terms
from wordkiln.vectors.search import Rows, unit_rows
from wordkiln.vectors.table import Table
from wordkiln.vectors.words import row_of, vector_of, vectors_of

Neighbours = list[tuple[Key, float]]
Mask = NDArray[np.bool_]
#: A key, some keys, or a boolean array with an entry for each row.
Keys = Key | Iterable[Key] | Mask
#: From unit queries and a number k to each query's k best rows (-1 for none) and their scores.
Finder = Callable[[Floats, int], tuple[Rows, Floats]]

# For this many excluded keys, finding extra answers and dropping them is quicker than a mask.
_FEW_EXCLUDED = 64
_ANSWERS_AT_ONCE = 1 << 18


class Query(NamedTuple):
    vector: Floats
    own_rows: set[int]  # These rows are left out of the query's answers.


class Filter(NamedTuple):
    """Which rows may be answers: those that `allowed` marks, if it is given, less `left_out`."""

    allowed: Mask | None
    left_out: set[int]


def analogy_method(name: str, value: object) -> str:
    return OneOf("3cosadd", "3cosmul")(name, value.lower() if isinstance(value, str) else value)


def row_limit(restrict_vocab: int | None) -> int | None:
    return None if restrict_vocab is None else Whole(1)("restrict_vocab", restrict_vocab)


# Queries


def unit_vectors(table: Table, terms: list[Any]) -> Floats:
    rows = [vector_of(table, t) if is_key(t) else checked_vector(t, table.width) for t in terms]
    return unit_rows(np.array(rows))


def combine(
    table: Table, positive: Terms, negative: Terms = (), unknown: str = "error"
) -> Query | None:
    """Sum the terms into one query, or return None if all are unknown and skipped."""
    terms = weighted_terms(positive) + [(term, -w) for term, w in weighted_terms(negative)]
    if OneOf("error", "skip")("unknown", unknown) == "skip":
        terms = [(t, w) for t, w in terms if not is_key(t) or _has_vector(table, t)]
        if not terms:
            return None
    if not terms:
        raise OptionError("A query needs at least one key or vector, and got none.")
    total, own_rows = np.zeros(table.width), set()
    for term, weight in terms:
        if is_key(term):
            total += weight * unit_rows(vector_of(table, term)[None])[0].astype(np.float64)
            if (row := row_of(table, term)) is not None:
                own_rows.add(row)
        else:
            total += weight * checked_vector(term, table.width).astype(np.float64)
    return Query((total / (np.abs(total).max() or 1)).astype(np.float32), own_rows)


def _has_vector(table: Table, key: Key) -> bool:
    return key in table.index or bool(table.ngrams and vectors_of(table, [key], "skip")[1][0])


def combine_each(table: Table, positives: Iterable[Terms], unknown: str) -> list[Query | None]:
    if isinstance(positives, str | bytes) or not isinstance(positives, Iterable):
        raise OptionTypeError(f"A batch must be a list of keys or vectors, not {positives!r:.80}.")
    OneOf("error", "skip")("unknown", unknown)
    asked: list[Query | None] = []
    for positive in positives:
        if is_key(positive) and (row := table.index.get(positive)) is not None:
            asked.append(Query(table.matrix[row], {row}))
        elif isinstance(positive, np.ndarray) and positive.ndim == 1 and positive.dtype.kind == "f":
            asked.append(Query(checked_vector(positive, table.width), set()))
        else:
            asked.append(combine(table, positive, unknown=unknown))
    return asked


# Filters


def _rows(table: Table, name: str, keys: Any) -> Rows:
    """Return the rows of these keys. An unknown key cannot be an answer, so it is ignored."""
    if getattr(getattr(keys, "dtype", None), "kind", "") == "b":
        if np.shape(keys) != (len(table.keys),):
            raise OptionError(
                f"As booleans, {name} must have one for each of the {len(table.keys):,} keys. "
                f"Its shape is {np.shape(keys)}."
            )
        return np.flatnonzero(keys)
    listed = key_list(name, [keys] if is_key(keys) else keys)
    rows = np.fromiter(map(table.index.get, listed, repeat(-1)), np.int64, len(listed))
    if name == "among" and listed and rows.max() < 0:
        warn(f"No key in among is in the vocabulary. The first is {listed[0]!r}.")
    known: Rows = rows[rows >= 0]
    return known


def filter_of(table: Table, among: Keys | None, exclude: Keys | None) -> Filter:
    left_out = np.zeros(0, np.int64) if exclude is None else _rows(table, "exclude", exclude)
    if among is None and len(left_out) <= _FEW_EXCLUDED:
        return Filter(None, set(left_out.tolist()))
    allowed = np.full(len(table.keys), among is None)
    if among is not None:
        allowed[_rows(table, "among", among)] = True
    allowed[left_out] = False
    return Filter(allowed, set())


def batch_filter(
    table: Table, asked: list[Query | None], among: Keys | None, exclude: Any
) -> Filter:
    """An `exclude` that has a collection of keys for each query goes into those queries."""
    if isinstance(exclude, Iterator):
        exclude = list(exclude)
    first = next(iter(exclude), None) if isinstance(exclude, Iterable) else None
    if isinstance(first, str | bytes) or not isinstance(first, Iterable):
        return filter_of(table, among, exclude)
    if len(exclude) != len(asked):
        raise OptionError(
            f"exclude has {len(exclude):,} lists of keys for {len(asked):,} queries. "
            "Give one for each query, or one plain list for all."
        )
    for query, keys in zip(asked, exclude, strict=True):
        if query:
            query.own_rows.update(_rows(table, "exclude", keys).tolist())
    return filter_of(table, among, None)


# Search


def exact_finder(table: Table, end: int | None, allowed: Mask | None) -> Finder:
    matrix = table.matrix[:end]
    if allowed is None:
        sizes = sketch.SMALLEST_SKETCHED, sketch.LARGEST_SKETCHED
        is_sketched = matrix.size >= sizes[0] and table.matrix.size <= sizes[1]
        return lambda unit, topn: (
            table.sketch.nearest(end, unit, topn)
            if is_sketched and len(unit) == 1
            else search.nearest(matrix, table.scales[:end], unit, topn)
        )
    rows = np.flatnonzero(allowed[:end])
    # With too many rows to copy, the others get a score of NaN, which never wins.
    if 4 * len(rows) > len(matrix):
        scales = np.where(allowed[:end], table.scales[:end], np.float32(np.nan))
        return lambda unit, topn: search.nearest(matrix, scales, unit, min(topn, len(rows)))
    some = matrix[rows]
    own_scales = search.inverse_norms(some)

    def find(unit: Floats, topn: int) -> tuple[Rows, Floats]:
        found, scores = search.nearest(some, own_scales, unit, topn)
        return rows[found], scores

    return find


def answers(
    table: Table, asked: list[Query | None], topn: int, find: Finder, left_out: set[int]
) -> list[Neighbours]:
    topn, keys = Whole(0)("topn", topn), table.keys
    queries = [query for query in asked if query]
    if not queries:
        return [[] for _ in asked]
    spare = len(left_out) + max(len(query.own_rows) for query in queries)
    rows, scores = find(unit_rows(np.array([query.vector for query in queries])), topn + spare)

    def named(query: Query, rows: Rows, scores: Floats) -> Neighbours:
        dropped = query.own_rows | left_out
        end = topn + len(dropped)
        pairs = zip(rows[:end].tolist(), scores[:end].tolist(), strict=True)
        return [(keys[row], score) for row, score in pairs if row >= 0 and row not in dropped][
            :topn
        ]

    found = map(named, queries, rows, scores)
    return [next(found) if query else [] for query in asked]


def answers_by_cosmul(
    table: Table, terms: list[Term], topn: int, end: int | None, chosen: Filter
) -> Neighbours:
    """Answer "a is to b as c is to what?" by 3CosMul, where `terms` is [a, b, c]."""
    unit, matrix, scales = unit_vectors(table, terms), table.matrix[:end], table.scales[:end]
    own = {row for term in terms if is_key(term) and (row := row_of(table, term)) is not None}

    def find(_: Floats, k: int) -> tuple[Rows, Floats]:
        rows, scores = search.best_by_cosmul(matrix, scales, unit[1:], unit[:1], len(matrix))
        kept = slice(None) if chosen.allowed is None else chosen.allowed[rows]
        return rows[kept][None, :k], scores[kept][None, :k]

    return answers(table, [Query(unit[0], own)], topn, find, chosen.left_out)[0]


def all_neighbours(
    table: Table, topn: int, find: Finder, left_out: set[int]
) -> tuple[Rows, Floats]:
    """As `KeyedVectors.neighbours`."""
    count = len(table.keys)
    topn = min(Whole(0)("topn", topn), max(0, count - 1))
    require_memory(12 * count * topn, f"{topn:,} neighbours of {count:,} keys", "Lower topn.")
    rows, scores = np.full((count, topn), -1, np.int64), np.full((count, topn), np.nan, np.float32)
    wanted = topn + 1 + len(left_out)
    step = max(1, min(4096, _ANSWERS_AT_ONCE // wanted))
    for start in range(0, count, step):
        some = slice(start, min(start + step, count))
        found, cosines = find(unit_rows(table.matrix[some]), wanted)
        is_own = found == np.arange(some.start, some.stop)[:, None]
        dropped = is_own | (found < 0) | np.isin(found, list(left_out))
        order = np.argsort(dropped, axis=1, kind="stable")[:, :topn]
        for result, values, blank in (rows, found, -1), (scores, cosines, np.nan):
            kept = np.take_along_axis(np.where(dropped, blank, values), order, axis=1)
            result[some, : kept.shape[1]] = kept
    return rows, scores
