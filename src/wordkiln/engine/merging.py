"""What must be known of a matrix to merge changes that were made side by side.

csrc/kernels/merge.h has the rule.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from wordkiln._native.kernels import Spectrum
from wordkiln.engine.trainer import Tally
from wordkiln.runtime.cpu import instruction_set
from wordkiln.runtime.memory import Floats, with_padding
from wordkiln.runtime.threads import Pool

PARTNERS = 256  # rows are enough to find the principal directions


@dataclass(frozen=True, eq=False)
class Matrix:
    """A matrix that a trainer changes in place. Numbers by row are for each id of the text."""

    rows: Floats  # in kernel layout
    uses: Floats  # how often a row is expected to be trained
    curvatures: Floats  # of the loss, along a direction in which the partners' variance is 1
    least_curvature: float  # that one use brings
    partners: Callable[[], Floats]  # a padded sample of what the rows are multiplied with now

    @cached_property
    def padded(self) -> Floats:
        return with_padding(self.rows)


def spectra_of(matrices: Sequence[Matrix]) -> list[Spectrum]:
    """Of each one's partners, which some matrices share."""
    widths = {matrix.partners: matrix.rows.shape[1] for matrix in matrices}
    with np.errstate(all="ignore"):  # the loop reports divergence
        found = {rows: Spectrum(instruction_set(), rows(), width) for rows, width in widths.items()}
    return [found[matrix.partners] for matrix in matrices]


class Replicable(Protocol):
    """A trainer of one replica's part of a text. Its `matrices` describe the whole text."""

    @property
    def matrices(self) -> dict[str, Matrix]: ...

    def train_part(self, epoch: int, part: int, parts: int, pool: Pool) -> Tally:
        """Train one of the equal parts of an epoch."""

    def rate_at(self, done: float) -> float:
        """The learning rate when that share of the run is done."""

    def weights(self) -> Any: ...

    def validation_loss(self, weights: Any, text: Any, pool: Pool) -> float: ...


@dataclass(frozen=True)
class MakeReplica:
    """It can be sent to other machines. The attributes are a trainer's."""

    # From weights, a replica's text, its number, and the parts in an epoch.
    trainer: Callable[[Any, Any, int, int], Replicable]
    epochs: int
    alpha: float
    worst_loss: float
