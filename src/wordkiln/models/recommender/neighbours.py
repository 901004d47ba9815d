"""For each item, the items that it shares most baskets with."""

from __future__ import annotations

import threading
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from wordkiln._native import items as native
from wordkiln.data.dataset import Dataset, Offsets
from wordkiln.data.encoding.ids import Ids
from wordkiln.formats.kiln import Arrays, KilnFile
from wordkiln.runtime.memory import Floats
from wordkiln.runtime.progress import Progress
from wordkiln.runtime.threads import Pool

# Neighbours are kept by their count over their sales to this power, about as they are recommended.
_KEEPING_EXPONENT = 0.15
_PAIRS_IN_A_TASK = 1 << 20


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Item i's neighbours are `ids[offsets[i]:offsets[i + 1]]`, in no order."""

    offsets: Offsets = field(default_factory=lambda: np.zeros(1, np.int64))
    ids: Ids = field(default_factory=lambda: np.zeros(0, np.int32))
    #: A shared basket adds 1 over the root of its size: a long one says less of each pair.
    counts: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    #: The baskets that each item was in.
    sales: NDArray[np.float64] = field(default_factory=lambda: np.zeros(0))

    def grown(
        self,
        baskets: Dataset,
        n_items: int,
        most: int,
        fade: float = 1.0,
        workers: int | None = None,
        progress: bool | None = None,
    ) -> Neighbours:
        """With these baskets of distinct items added, after all earlier counts are multiplied by
        `fade`. Each item keeps its `most` strongest neighbours, the same on any threads."""
        from scipy.sparse import csr_array

        sizes = baskets.lengths
        weights = np.repeat(np.maximum(sizes, 1) ** -0.5, sizes).astype(np.float32)
        by_item = csr_array(
            (weights, baskets.ids, baskets.offsets), (len(baskets), n_items)
        ).tocsc()
        sold = by_item.indptr.astype(np.int64), by_item.indices.astype(np.int32), by_item.data
        sales = np.diff(sold[0]).astype(np.float64)
        sales[: len(self.sales)] += fade * self.sales
        scales = (np.maximum(sales, 1) ** -_KEEPING_EXPONENT).astype(np.float32)
        earlier, local = (self.offsets, self.ids, self.counts), threading.local()

        def count(items: tuple[int, int]) -> tuple[Ids, Ids, Floats]:
            if not hasattr(local, "scratch"):
                local.scratch = native.Scratch(n_items)
            contents = baskets.offsets, baskets.ids
            rows = native.count_neighbours(
                contents, sold, earlier, fade, scales, most, *items, local.scratch
            )
            bar.advance(items[1] - items[0])
            return rows

        pairs = np.cumsum(most + np.bincount(baskets.ids, np.repeat(sizes, sizes), n_items))
        cuts = np.searchsorted(pairs, np.arange(0, pairs[-1], _PAIRS_IN_A_TASK))
        tasks = list(pairwise([*np.unique(cuts).tolist(), n_items]))
        with Pool(workers) as pool, Progress(progress, n_items, "items") as bar:
            lengths, ids, counts = map(np.concatenate, zip(*pool.spread(count, tasks), strict=True))
        return Neighbours(
            np.append(np.int64(0), lengths.cumsum(dtype=np.int64)), ids, counts, sales
        )

    def to_arrays(self) -> Arrays:
        return {f"neighbours.{name}": array for name, array in vars(self).items()}

    @classmethod
    def from_file(cls, file: KilnFile, n_items: int) -> Neighbours:
        """Everything that the C code relies on is checked."""
        offsets = file.array("neighbours.offsets", np.int64, n_items + 1)
        ids = file.array("neighbours.ids", np.int32, None)
        counts = file.array("neighbours.counts", np.float32, len(ids))
        sales = file.array("neighbours.sales", np.float64, n_items)
        if offsets[0] or offsets[-1] != len(ids) or (offsets[1:] < offsets[:-1]).any():
            raise file.damaged("its offsets do not match its neighbours")
        if not 0 <= ids.min(initial=0) <= ids.max(initial=0) < n_items:
            raise file.damaged("a neighbour is no item")
        if not all(
            0 <= each.min(initial=0) <= each.max(initial=0) < 1e18 for each in (counts, sales)
        ):
            raise file.damaged("a count is negative, or is not a number")
        return cls(offsets, ids, counts, sales)
