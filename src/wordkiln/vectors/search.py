"""Exact search by cosine, as plain functions over contiguous float32 arrays.

No normalized copy of the matrix is made: products are scaled by each row's inverse norm. They go
through BLAS in tiles that stay in the cache, and a native pass picks the best from each tile.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from wordkiln._native import search as native
from wordkiln.errors import FormatError
from wordkiln.runtime.blas import single_threaded_blas
from wordkiln.runtime.memory import Floats
from wordkiln.runtime.threads import Pool, usable_cores

Result = TypeVar("Result")
Rows = NDArray[np.int64]

_TILE_SCORES = 1 << 17  # half a megabyte
_TILE_QUERIES = 256
_FEW_QUERIES = 4  # With this few queries, reading the matrix takes longer than the arithmetic.
_PRODUCTS_FOR_A_THREAD = 1 << 26


def inverse_norms(matrix: Floats) -> Floats:
    """1 / length of each row, and 0 for a zero row, whose cosine with anything is then 0."""
    inverse = np.empty(len(matrix), np.float32)
    if (row := native.inverse_norms(matrix, inverse)) >= 0:
        raise FormatError(f"The vectors are damaged: row {row} holds NaN or infinity.")
    return inverse


def unit_rows(matrix: NDArray[Any]) -> Floats:
    """Each row at length 1. Zero rows stay zero."""
    rows = np.ascontiguousarray(matrix, np.float32)
    return rows * inverse_norms(rows)[:, None]


def nearest(matrix: Floats, scales: Floats, queries: Floats, topn: int) -> tuple[Rows, Floats]:
    """For each unit query the `topn` rows of highest cosine, best first, and those cosines.

    `scales` are the matrix's inverse norms. Of rows with equal cosines, the earlier comes first.
    """
    topn = min(topn, len(matrix))
    if not topn or not len(queries):
        return np.zeros((len(queries), topn), np.int64), np.zeros((len(queries), topn), np.float32)

    def search_span(start: int, end: int, stop: NDArray[np.int32]) -> tuple[Rows, Floats]:
        scores = np.full((len(queries), min(topn, end - start)), -np.inf, np.float32)
        rows = np.full(scores.shape, -1, np.int64)
        if len(queries) <= _FEW_QUERIES:
            height, width = 1, end - start
        else:
            height = min(len(queries), _TILE_QUERIES)
            width = _TILE_SCORES // height
        buffer = np.empty(height * width, np.float32)
        for first in range(start, end, width):
            last = min(first + width, end)
            for top in range(0, len(queries), height):
                if stop[0]:
                    return rows, scores
                some = slice(top, top + height)
                tile = _product(queries[some], matrix[first:last], buffer)
                native.keep_best(tile, scales[first:last], first, scores[some], rows[some])
        return rows, scores

    # A matrix-vector product is best left to the threads that BLAS already has.
    products = 0 if len(queries) <= _FEW_QUERIES else len(queries) * matrix.size
    spans = _over_spans(search_span, len(matrix), products)
    rows, scores = np.hstack([span[0] for span in spans]), np.hstack([span[1] for span in spans])
    order = np.lexsort((rows, -scores))[:, :topn]
    cosines = np.take_along_axis(scores, order, 1)
    return np.take_along_axis(rows, order, 1), np.clip(cosines, -1, 1)


def best_by_cosmul(
    matrix: Floats, scales: Floats, positive: Floats, negative: Floats, topn: int
) -> tuple[Rows, Floats]:
    """The rows with the highest 3CosMul score (Levy and Goldberg 2014) for unit inputs."""
    shifted = (1 + np.vstack([positive, negative]) @ matrix.T * scales) / 2
    scores = shifted[: len(positive)].prod(0) / (shifted[len(positive) :].prod(0) + 1e-6)
    rows = np.argsort(-scores, kind="stable")[:topn]
    return rows, scores[rows]


def answer_analogies(
    matrix: Floats,
    scales: Floats,
    questions: NDArray[np.int32],
    spellings: NDArray[np.int32],
    multiply: bool = False,
) -> NDArray[np.int32]:
    """The spelling of the best answer to each question (three rows a, b, c), or -1 if it has none.

    Rows that have the same number in `spellings` are one word, and a question's own words are no
    answer to it. Questions reuse few words, so there is one product for each distinct word.
    """
    if not len(questions):
        return np.zeros(0, np.int32)
    distinct, positions = np.unique(questions, return_inverse=True)
    asked = positions.reshape(-1, 3).astype(np.int32)
    words, excluded = matrix[distinct] * scales[distinct, None], spellings[questions]
    width = max(256, _TILE_SCORES // len(words) // 256 * 256)

    def answer_span(
        start: int, end: int, stop: NDArray[np.int32]
    ) -> tuple[NDArray[np.int32], Floats]:
        scores = np.full(len(asked), -np.inf, np.float32)
        answers = np.full(len(asked), -1, np.int32)
        buffer = np.empty(len(words) * width, np.float32)
        for first in range(start, end, width):
            if stop[0]:
                break
            some = slice(first, min(first + width, end))
            tile = _product(words, matrix[some] * scales[some, None], buffer)
            native.answer_analogies(
                tile, spellings[some], asked, excluded, multiply, scores, answers
            )
        return answers, scores

    products = len(words) * matrix.size + len(asked) * len(matrix)
    answers, scores = zip(*_over_spans(answer_span, len(matrix), products), strict=True)
    best: NDArray[np.int32] = np.array(answers)[np.argmax(scores, 0), np.arange(len(asked))]
    return best


def _product(queries: Floats, rows: Floats, buffer: Floats) -> Floats:
    tile = buffer[: len(queries) * len(rows)].reshape(len(queries), len(rows))
    np.matmul(queries, rows.T, out=tile)
    return tile


def _over_spans(
    work: Callable[[int, int, NDArray[np.int32]], Result], rows: int, products: int
) -> list[Result]:
    """Run `work(start, end, stop flag)` over all rows, on as many threads as are worthwhile."""
    workers = min(usable_cores(), rows, products // _PRODUCTS_FOR_A_THREAD)
    if workers < 2:
        return [work(0, rows, np.zeros(1, np.int32))]
    bounds = [rows * worker // workers for worker in range(workers + 1)]
    with single_threaded_blas(), Pool(workers) as pool:
        return pool.map(lambda span: work(span[0], span[1], pool.stop), pairwise(bounds))
