"""The texts of any source, in batches of about equal work for threads."""

from collections.abc import Iterator, Set
from itertools import pairwise
from types import GeneratorType
from typing import Any

import numpy as np

from wordkiln._native.text import lengths
from wordkiln.data.sources.mistakes import warn_of_saved_lists
from wordkiln.data.sources.texts import Source, Text, texts_of
from wordkiln.io.records import Column
from wordkiln.runtime.threads import usable_cores

BATCH_CHARACTERS = 1 << 18

_TEXT_COST = 40  # in characters, so that empty texts fill a batch too


def batches_of(
    source: Source, column: Column | None = None, encoding: str | None = None
) -> list[list[Text]] | Iterator[list[Text]]:
    """A list of batches for a list of strings, and else a stream of them. There is at least one,
    though it may be empty. A text may also be a set of tokens."""
    source = list(source) if isinstance(source, Set) else source
    if type(source) is list and column is None and (sizes := lengths(source)) is not None:
        warn_of_saved_lists(source[:10])
        ends = (sizes + _TEXT_COST).cumsum()
        if not source or ends[-1] <= BATCH_CHARACTERS:
            return [source]
        # Longer batches keep the encoder's tables in the cache, once every core has a few.
        most = int(ends[-1]) // BATCH_CHARACTERS + 1
        count = min(most, max(most // 4, 4 * usable_cores()))
        shares = np.linspace(0, ends[-1], count + 1)[1:-1]
        cuts = [0, *np.searchsorted(ends, shares).tolist(), len(source)]
        return [source[start:end] for start, end in pairwise(cuts) if start < end]
    source = _with_sets_listed(source) if column is None else source
    return _streamed(texts_of(source, column, encoding=encoding))


def _streamed(texts: Iterator[Text]) -> Iterator[list[Text]]:
    batch, size = list[Text](), 0
    for text in texts:
        if size > BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
        batch.append(text[:])  # a generator may use its list again
        size += len(text) + _TEXT_COST
    yield batch


def _with_sets_listed(source: Any) -> Any:
    """A corpus refuses a text that is a set, for its lack of order. A mean needs none."""
    is_column = getattr(source, "ndim", 0) == 1 and getattr(source, "dtype", None) == np.dtype("O")
    if isinstance(source, GeneratorType | map) or (
        (is_column or isinstance(source, list | tuple))
        and isinstance(next(iter(source), None), Set)
    ):
        return (list(text) if isinstance(text, Set) else text for text in source)
    return source
