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
from wordkiln.models.encoder.start import Stems
from wordkiln.models.encoder.texts import Numbers, Texts
from wordkiln.runtime.memory import Floats
from wordkiln.runtime.threads import Pool
from wordkiln.vectors.search import nearest

Neighbours = NDArray[np.int32]

_MOST_PASSES, _ENOUGH_EXAMPLES = 8, 200_000
_FEWEST_SEEN = 32_000  # examples of a kind, in the whole run
_PAIRS_IN_A_BATCH = 512
_SHORT_TEXT = 32  # tokens, at most
_SHORTEST_CROP, _LONGEST_CROP = 8, 32
_MOST_COMPARED = 16_384  # short texts; the search for neighbours takes the square of this
_FEWEST_COMPARED = 100
_TEXTS_FOR_A_NEIGHBOUR, _MOST_NEIGHBOURS = 30, 20
_MOST_HOPS = 3
CROWDED = 0.35  # from this `crowding` on, neighbours are rewordings


def passes_for(n_examples: int) -> int:
    """How often to go through that many examples."""
    return min(_MOST_PASSES, -(-_ENOUGH_EXAMPLES // max(1, n_examples)))


def _repeats(n_examples: int, epochs: int) -> int:
    """Few examples make few batches, so they get more passes."""
    if not n_examples:
        return 1
    return max(1, max(passes_for(n_examples), min(64, _FEWEST_SEEN // n_examples)) // epochs)


def short_sample(texts: Texts, seed: int, taught: Numbers) -> Numbers:
    """The short texts among which neighbours are sought. Empty if many texts are long."""
    documents = taught if len(taught) else texts.documents()
    short = documents[texts.lengths[documents] <= _SHORT_TEXT]
    if len(short) < 0.75 * len(documents) or len(short) < _FEWEST_COMPARED:
        return short[:0]
    return np.sort(random_stream(seed, 4).permutation(short)[:_MOST_COMPARED])


def _n_neighbours(n_texts: int) -> int:
    return min(_MOST_NEIGHBOURS, n_texts // _TEXTS_FOR_A_NEIGHBOUR)


def neighbours_of(vectors: Floats, pool: Pool) -> Neighbours:
    """The nearest others of each unit vector."""
    count, ones = _n_neighbours(len(vectors)), np.ones(len(vectors), np.float32)
    batches = [vectors[start : start + 128] for start in range(0, len(vectors), 128)]
    found = pool.spread(lambda some: nearest(vectors, ones, some, count + 1)[0], batches)
    return np.vstack(found)[:, 1:].astype(np.int32)


def crowding(stems: Stems, short: Numbers) -> float:
    """The usual cosine of a short text with its neighbours, by the words that they share."""
    from scipy.sparse import vstack

    if not len(short):
        return 0
    weights = vstack([block for _, block in stems.unit_weights(short)], "csr")
    cosines = (weights[:: 1 + len(short) // 256] @ weights.T).toarray()
    return float(np.median(np.sort(cosines)[:, -1 - _n_neighbours(len(short)) : -1]))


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

    def __init__(self, texts: Texts, crowded: Numbers, taught: Numbers, epochs: int) -> None:
        """`crowded` are the texts that have neighbours, and `taught` those that have targets.

        The usual number of `epochs` suits the crops. An epoch repeats any other kind of example
        that needs more passes.
        """
        self.texts, self.crowded, self._taught = texts, crowded, taught
        documents = texts.documents()
        shortest = _SHORT_TEXT + 1 if len(crowded) else 2
        self._cropped = documents[texts.lengths[documents] >= shortest]
        self._sizes = len(self._cropped), len(crowded), len(texts.pairs), len(taught)
        repeats = [1, *(_repeats(size, epochs) for size in self._sizes[1:])]
        self._starts = np.cumsum([0, *np.multiply(self._sizes, repeats)])
        contrasted = int(self._starts[3]) or len(self)
        batches = max(-(-contrasted // _PAIRS_IN_A_BATCH), *repeats)
        #: A batch has at most about `_PAIRS_IN_A_BATCH` pairs, and targets on top of those.
        self.batch_size = max(1, -(-len(self) // batches))

    def __len__(self) -> int:
        return int(self._starts[-1])

    def batch(self, numbers: Numbers, neighbours: Neighbours | None, seed: int) -> Batch:
        texts, random = self.texts, np.random.default_rng(seed)
        numbers = np.sort(numbers)
        kinds = np.split(numbers, np.searchsorted(numbers, self._starts[1:4]))
        crops, near, given, targets = (
            (some - start) % max(1, size)
            for some, start, size in zip(kinds, self._starts, self._sizes, strict=False)
        )
        cropped, pairs = self._cropped[crops], texts.pairs[given]
        if neighbours is not None:
            others = _walked(near, neighbours, random)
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


def _walked(starts: Numbers, neighbours: Neighbours, random: np.random.Generator) -> Numbers:
    """Where a few random hops lead. Neighbours' neighbours hold a whole cluster together."""
    ends, hops = starts, random.integers(_MOST_HOPS, size=len(starts))
    for hop in range(_MOST_HOPS):
        chosen = neighbours[ends, random.integers(neighbours.shape[1], size=len(ends))]
        ends = np.where(hop <= hops, chosen, ends)
    return ends


def _crops(whole: Offsets, random: np.random.Generator) -> tuple[Offsets, Offsets]:
    """A stretch of at most half of each text, and the rest of that text."""
    begins, ends = whole[:, 0], whole[:, 1]
    longest = np.clip((ends - begins) // 2, 1, _LONGEST_CROP)
    sizes = random.integers(np.minimum(_SHORTEST_CROP, (longest + 1) // 2), longest + 1)
    starts = begins + random.integers(ends - begins - sizes + 1)
    stops = starts + sizes
    crops, rests = [starts, stops, stops, stops], [begins, starts, stops, ends]
    return np.column_stack(crops), np.column_stack(rests)
