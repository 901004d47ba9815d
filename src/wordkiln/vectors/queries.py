"""From keys to query vectors, and from rows back to keys. Exact and approximate search share it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from wordkiln.errors import OptionError, OptionTypeError
from wordkiln.formats.keys import Key
from wordkiln.runtime.checks import OneOf, Whole
from wordkiln.runtime.memory import Floats
from wordkiln.vectors.checks import Terms, checked_vector, is_key, weighted_terms
from wordkiln.vectors.search import Rows, unit_rows

if TYPE_CHECKING:
    from wordkiln.vectors.keyed import KeyedVectors

Neighbours = list[tuple[Key, float]]
#: From unit queries and a number k to each query's k best rows (-1 for none) and their scores.
Finder = Callable[[Floats, int], tuple[Rows, Floats]]


class Query(NamedTuple):
    vector: Floats
    own_rows: set[int]  # no answers to it


def analogy_method(name: str, value: object) -> str:
    return OneOf("3cosadd", "3cosmul")(name, value.lower() if isinstance(value, str) else value)


def row_limit(restrict_vocab: int | None) -> int | None:
    return None if restrict_vocab is None else Whole(1)("restrict_vocab", restrict_vocab)


def unit_vectors(vectors: KeyedVectors, terms: list[Any]) -> Floats:
    size = vectors.vector_size
    return unit_rows(
        np.array([vectors[t] if is_key(t) else checked_vector(t, size) for t in terms])
    )


def combine(vectors: KeyedVectors, positive: Terms, negative: Terms = ()) -> Query:
    terms = weighted_terms(positive) + [(term, -w) for term, w in weighted_terms(negative)]
    if not terms:
        raise OptionError("A query needs at least one key or vector, and got none.")
    total, own_rows = np.zeros(vectors.vector_size), set()
    for term, weight in terms:
        if is_key(term):
            total += weight * unit_rows(vectors[term][None])[0].astype(np.float64)
            if term in vectors:
                own_rows.add(vectors.key_to_index[term])
        else:
            total += weight * checked_vector(term, vectors.vector_size).astype(np.float64)
    return Query((total / (np.abs(total).max() or 1)).astype(np.float32), own_rows)


def combine_each(vectors: KeyedVectors, positives: Iterable[Terms]) -> list[Query]:
    if isinstance(positives, str | bytes) or not isinstance(positives, Iterable):
        raise OptionTypeError(f"A batch must be a list of keys or vectors, not {positives!r:.80}.")
    asked = []
    for positive in positives:
        if is_key(positive) and (row := vectors.key_to_index.get(positive)) is not None:
            asked.append(Query(vectors.vectors[row], {row}))
        elif isinstance(positive, np.ndarray) and positive.ndim == 1 and positive.dtype.kind == "f":
            asked.append(Query(checked_vector(positive, vectors.vector_size), set()))
        else:
            asked.append(combine(vectors, positive))
    return asked


def neighbours(
    vectors: KeyedVectors, asked: list[Query], topn: int, find: Finder
) -> list[Neighbours]:
    topn = Whole(0)("topn", topn)
    if not asked:
        return []
    spare = max(len(query.own_rows) for query in asked)
    rows, scores = find(unit_rows(np.array([query.vector for query in asked])), topn + spare)
    return [
        named(vectors, its_rows, its_scores, query.own_rows, topn)
        for query, its_rows, its_scores in zip(asked, rows.tolist(), scores.tolist(), strict=True)
    ]


def named(
    vectors: KeyedVectors, rows: list[int], scores: list[float], own_rows: set[int], topn: int
) -> Neighbours:
    keys = vectors.index_to_key
    found = zip(rows, scores, strict=True)
    return [(keys[row], score) for row, score in found if row >= 0 and row not in own_rows][:topn]
