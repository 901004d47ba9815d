"""What the table is asked to do with each text, and the batches of passages that ask it.

- A crop of a text must find the rest of that text (Izacard et al. 2022).
- Where short texts are rewordings of each other, a crop would teach the table to tell those apart.
  There a text must find one of its nearest neighbours instead (Dwibedi et al. 2021).
- Each side of a given pair must find the other.
- A text that the teacher was asked about must also point to its target.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wordkiln._native.kernels import PASSAGE_BLOCK
from wordkiln.data.dataset import Dataset, Offsets
from wordkiln.engine.weights import random_stream
from wordkiln.models.encoder.texts import Numbers, Texts
from wordkiln.runtime.memory import Floats
from wordkiln.runtime.threads import Pool
from wordkiln.vectors.search import nearest

Neighbours = NDArray[np.int32]

_SHORT_TEXT = 32  # tokens, at most
_SHORTEST_CROP, _LONGEST_CROP = 8, 32
_MOST_COMPARED = 16_384  # short texts; the search for neighbours takes the square of this
_TEXTS_FOR_A_NEIGHBOUR, _MOST_NEIGHBOURS = 100, 20
_CLOSE = 0.45  # the cosine of neighbours that are rewordings


def short_sample(texts: Texts, seed: int, taught: Numbers) -> Numbers:
    """The short texts among which neighbours are sought. Empty if most texts are long."""
    documents = taught if len(taught) else texts.documents()
    short = documents[texts.lengths[documents] <= _SHORT_TEXT]
    if 2 * len(short) < len(documents) or len(short) < 2 * _TEXTS_FOR_A_NEIGHBOUR:
        return short[:0]
    return np.sort(random_stream(seed, 4).permutation(short)[:_MOST_COMPARED])


def neighbours_of(
    vectors: Floats, pool: Pool, most_asked: int | None = None
) -> tuple[Neighbours, Floats]:
    """The nearest others of each unit vector, or of an even sample, and their cosines."""
    count = min(_MOST_NEIGHBOURS, len(vectors) // _TEXTS_FOR_A_NEIGHBOUR)
    asked = vectors[:: 1 + len(vectors) // most_asked] if most_asked else vectors
    ones = np.ones(len(vectors), np.float32)
    batches = [asked[start : start + 128] for start in range(0, len(asked), 128)]
    found = pool.spread(lambda some: nearest(vectors, ones, some, count + 1), batches)
    rows, cosines = (np.vstack(parts)[:, 1:] for parts in zip(*found, strict=True))
    return rows.astype(np.int32), cosines


def are_crowded(vectors: Floats, pool: Pool) -> bool:
    """Whether the usual text has close neighbours."""
    return len(vectors) > 0 and bool(np.median(neighbours_of(vectors, pool, 512)[1]) >= _CLOSE)


@dataclass(frozen=True)
class Batch:
    """The arguments of `EncoderKernel.load`."""

    passages: Dataset
    pairs: int
    groups: NDArray[np.uint32]
    target_rows: NDArray[np.int32]
    n_examples: int


class Examples:
    """Numbers the examples: the texts to crop, those with neighbours, the pairs, the targets."""

    def __init__(self, texts: Texts, crowded: Numbers, taught: Numbers) -> None:
        """`crowded` are the texts that have neighbours, and `taught` those that have targets."""
        self.texts, self.crowded, self._taught = texts, crowded, taught
        documents = texts.documents()
        shortest = _SHORT_TEXT + 1 if len(crowded) else 2
        self._cropped = documents[texts.lengths[documents] >= shortest]
        sizes = len(self._cropped), len(crowded), len(texts.pairs), len(taught)
        self._starts = np.cumsum([0, *sizes])

    def __len__(self) -> int:
        return int(self._starts[-1])

    @property
    def n_contrasted(self) -> int:
        return int(self._starts[3])

    def batch(self, numbers: Numbers, neighbours: Neighbours | None, seed: int) -> Batch:
        texts, random = self.texts, np.random.default_rng(seed)
        numbers = np.sort(numbers)
        kinds = np.split(numbers, np.searchsorted(numbers, self._starts[1:4]))
        crops, near, given, targets = (
            some - start for some, start in zip(kinds, self._starts, strict=False)
        )
        cropped, pairs = self._cropped[crops], texts.pairs[given]
        if neighbours is not None:
            others = neighbours[near, random.integers(neighbours.shape[1], size=len(near))]
            pairs = np.vstack([pairs, self.crowded[np.column_stack([near, others])]])
        n_pairs = len(cropped) + len(pairs)
        padded = n_pairs + -n_pairs % PASSAGE_BLOCK
        bounds = np.zeros((2 * padded + len(targets), 4), np.int64)
        groups = np.zeros(len(bounds), np.uint32)
        for side, of_crops in enumerate(_crops(texts.bounds(cropped), random)):
            places = slice(side * padded, side * padded + n_pairs)
            bounds[places] = np.vstack([of_crops, texts.bounds(pairs[:, side])])
            groups[places] = texts.groups[np.append(cropped, pairs[:, side])]
        bounds[2 * padded :] = texts.bounds(self._taught[targets])
        target_rows = np.append(np.full(2 * padded, -1), targets).astype(np.int32)
        return Batch(texts.passages(bounds), padded, groups, target_rows, len(numbers))


def _crops(whole: Offsets, random: np.random.Generator) -> tuple[Offsets, Offsets]:
    """A stretch of at most half of each text, and the rest of that text."""
    begins, ends = whole[:, 0], whole[:, 1]
    longest = np.clip((ends - begins) // 2, 1, _LONGEST_CROP)
    sizes = random.integers(np.minimum(_SHORTEST_CROP, (longest + 1) // 2), longest + 1)
    starts = begins + random.integers(ends - begins - sizes + 1)
    stops = starts + sizes
    crops, rests = [starts, stops, stops, stops], [begins, starts, stops, ends]
    return np.column_stack(crops), np.column_stack(rests)
