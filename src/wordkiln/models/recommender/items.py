"""Baskets as the two halves of a recommender take them, and items as a user spells them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from wordkiln.data.baskets import Baskets
from wordkiln.data.corpus import Corpus
from wordkiln.data.dataset import Dataset
from wordkiln.data.encoding.encoded import DOCUMENT_END, Encoded
from wordkiln.errors import OptionTypeError
from wordkiln.formats.keys import Key

# A longer basket, such as a user's whole history, is cut into runs: its pairs grow as the square.
_LONGEST_BASKET = 200  # `Shuffled` keeps a place in a basket in one byte


def other_spelling(item: Any) -> Any:
    """17 for "17" and the reverse, since a file spells numbers as text. Otherwise None."""
    if isinstance(item, str):
        return int(item) if re.fullmatch("0|-?[1-9][0-9]{0,99}", item) else None
    return str(item) if isinstance(item, int | np.integer) else None


def spelt_like(known: Sequence[Key], baskets: Baskets) -> Baskets:
    """With integers or strings for items, if the `known` ones are all of that type."""
    if len(types := set(map(type, known))) > 1:
        return baskets
    spellings = (item if type(item) in types else other_spelling(item) for item in baskets.items)
    items = [old if new is None else new for old, new in zip(baskets.items, spellings, strict=True)]
    numbers = {item: number for number, item in enumerate(dict.fromkeys(items))}
    new_ids = np.fromiter(map(numbers.__getitem__, items), np.int32)
    return Baskets(list(numbers), baskets.contents.renumbered(new_ids))


def numbers_of(name: str, items: Any, index: dict[Key, int]) -> list[int]:
    """The known ones of these items, once each and in rising order. One item needs no list."""
    if type(items) is not list:
        if isinstance(items, str):
            items = [items] if items in index else items.split()
        elif isinstance(items, int | np.integer):
            items = [items]
        elif isinstance(items, Iterable) and not isinstance(items, bytes):
            items = list(items)
        else:
            raise OptionTypeError(f"{name} must be a list of items, not {items!r:.60}.")
    try:
        numbers = set(map(index.get, items))
    except TypeError:
        raise OptionTypeError(
            f"{name} must hold strings or integers, not {items!r:.60}. For several baskets, call "
            "recommend_batch."
        ) from None
    if None in numbers:
        unknown = (other_spelling(item) for item in items if item not in index)
        numbers.update(index.get(item) for item in unknown if item is not None)
        numbers.discard(None)
    return sorted(numbers)  # type: ignore[arg-type]


def distinct(baskets: Dataset) -> Dataset:
    """Each basket's items once each, in rising order."""
    from scipy.sparse import csr_array

    shape = len(baskets), int(baskets.ids.max(initial=0)) + 1
    marks = np.ones(len(baskets.ids), bool)
    matrix = csr_array((marks, baskets.ids, baskets.offsets), shape, copy=True)
    matrix.sum_duplicates()
    return Dataset(matrix.indices.astype(np.int32), matrix.indptr.astype(np.int64))


def in_runs(baskets: Dataset) -> Dataset:
    """Without empty baskets, and with the long ones cut into runs of equal length."""
    sizes = baskets.lengths
    runs = -(-sizes // _LONGEST_BASKET)
    rows = np.repeat(np.arange(len(sizes)), runs)
    run = np.arange(len(rows)) - np.repeat(runs.cumsum() - runs, runs)
    starts = baskets.offsets[rows] + run * sizes[rows] // runs[rows]
    return replace(baskets, offsets=np.append(starts, len(baskets.ids)))


class Shuffled(Corpus):
    """Baskets as sentences in which a window holds a random few of a basket's items.

    That costs far less than a window over the whole basket, and teaches as much.
    """

    def __init__(self, baskets: Baskets, seed: int) -> None:
        super().__init__([[0]])  # baskets are token lists, and no text is read
        self._baskets, self._seed = baskets, seed

    def _encode_source(self, workers: int | None) -> tuple[Encoded, bool]:
        items, contents = self._baskets.items, self._baskets.contents
        counts = np.bincount(contents.ids, minlength=len(items))
        present = np.flatnonzero(counts)
        new_ids = (np.cumsum(counts > 0) - 1).astype(np.int32)
        # One sort of (basket, random bits, place) shuffles every basket.
        places = np.arange(len(contents.ids), dtype=np.int64)
        starts = np.repeat(contents.offsets[:-1], contents.lengths)
        bits = np.random.default_rng(self._seed).integers(1 << 16, size=len(places))
        order = starts + np.sort(starts << 24 | bits << 8 | places - starts) % 256
        ids = np.insert(new_ids[contents.ids[order]], contents.offsets[1:], DOCUMENT_END)
        types = [items[at] for at in present.tolist()]
        return Encoded(types, counts[present], ids, len(contents)), False
