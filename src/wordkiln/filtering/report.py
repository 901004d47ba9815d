"""What a run of the filter counted."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.labelled import Label
from wordkiln.io.pickling import public

_LABELS_SHOWN = 10


@dataclass
class Tally:
    """The counts so far. `read` and `kept` have one for each of the model's labels."""

    read: NDArray[np.int64]
    kept: NDArray[np.int64]
    set_aside: int = 0
    resumed: int = 0

    @classmethod
    def total(cls, n_labels: int, parts: Iterable["Tally"] = ()) -> Self:
        total = cls(np.zeros(n_labels, np.int64), np.zeros(n_labels, np.int64))
        for part in parts:
            total.add(part)
        return total

    def add(self, other: "Tally") -> None:
        self.read += other.read
        self.kept += other.kept
        self.set_aside += other.set_aside
        self.resumed += other.resumed


@public()
class LabelCount(NamedTuple):
    """The counts of one label in a `FilterReport`.

    Attributes:
        read: The number of records that had the label as their likeliest.
        kept: How many of those were kept.
    """

    read: int
    kept: int


@public()
@dataclass(frozen=True)
class FilterReport:
    """What `wordkiln.filter` did. The counts include shards that an earlier, killed run finished.

    Attributes:
        read: All records, which is the sum of the next three.
        kept: Records that were written to the output.
        dropped: Records that the rule left out.
        set_aside: Bad records, which the model did not see.
        by_label: A `LabelCount` for each label that was some record's likeliest, the commonest
            first.
        shards: How many files were read.
        resumed: How many of them an earlier run had finished.
    """

    read: int
    kept: int
    dropped: int
    set_aside: int
    by_label: dict[Label, LabelCount]
    shards: int
    resumed: int

    def __str__(self) -> str:
        summary = f"Kept {self.kept:,} of {self.read:,} records"
        summary += f" ({self.kept / self.read:.1%})" if self.read else ""
        summary += f" in {self.shards:,} shard{'s' * (self.shards != 1)}"
        summary += f", of which {self.resumed:,} had been done before." if self.resumed else "."
        summary += f" Set aside as bad: {self.set_aside:,}." if self.set_aside else ""
        rows = [(str(label), *counts) for label, counts in self.by_label.items()]
        if len(rest := rows[_LABELS_SHOWN:]) > 1:
            others = f"{len(rest)} others", sum(r[1] for r in rest), sum(r[2] for r in rest)
            rows[_LABELS_SHOWN:] = [others]
        names, digits = max((len(row[0]) for row in rows), default=0), len(f"{self.read:,}")
        lines = (f"  {n:{names}}  read {r:{digits},}  kept {k:{digits},}" for n, r, k in rows)
        return "\n".join([summary, *lines])


def report_of(tally: Tally, labels: Sequence[Label], shards: int) -> FilterReport:
    judged, kept = int(tally.read.sum()), int(tally.kept.sum())
    by_label = {
        labels[at]: LabelCount(int(tally.read[at]), int(tally.kept[at]))
        for at in np.argsort(-tally.read, kind="stable")[: np.count_nonzero(tally.read)]
    }
    read = judged + tally.set_aside
    return FilterReport(read, kept, judged - kept, tally.set_aside, by_label, shards, tally.resumed)
