"""Faults that show in the vectors themselves, with no test set."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from wordkiln.errors import OptionError
from wordkiln.evaluate.neighbours import nearest_others
from wordkiln.formats.keys import Key
from wordkiln.runtime.memory import Floats
from wordkiln.vectors.collapse import collapse_of, mean_cosine, sampled_directions
from wordkiln.vectors.keyed import table_of
from wordkiln.vectors.lookup import VectorsLike, as_vectors
from wordkiln.vectors.table import Table

_UNUSED_VARIANCE = 1e-3  # This is a share of the average direction's variance.
_UNUSED_SHARE = 0.2
_QUERIES, _NEIGHBOURS = 2_000, 10
# A hub is in this share of all lists of neighbours, and in this many times as many as the average
# key.
_HUB_SHARE, _HUB_TIMES = 0.05, 15
_UNTRAINED_LENGTH = 0.03  # This is a share of the length of a long row.
_UNTRAINED_SHARE = 0.005
# These are cosines with the direction that all vectors share.
_CENTRAL_COSINE, _ABOVE_THE_MEDIAN = 0.9, 0.4


@dataclass(frozen=True)
class Health:
    """The faults that `health` found in a set of vectors.

    Attributes:
        ok: Whether no fault was found.
        problems: A description of each fault, which says what to change.
        mean_cosine: The mean cosine of two random keys.
        unused_dimensions: The number of directions in which the vectors hardly differ.
        hubs: The keys that are near far too many others, each with the share of keys that it is
            near.
        untrained: The keys whose vectors have learnt next to nothing.
    """

    ok: bool
    problems: list[str]
    mean_cosine: float
    unused_dimensions: int
    hubs: dict[Key, float] = field(repr=False)
    untrained: list[Key] = field(repr=False)

    def __str__(self) -> str:
        measures = (
            f"mean cosine {self.mean_cosine:.2f}, {self.unused_dimensions:,} unused dimensions, "
            f"{len(self.hubs):,} hubs, {len(self.untrained):,} untrained rows"
        )
        verdict = "No fault found" if self.ok else "Not sound"
        return "\n".join([f"{verdict}: {measures}.", *(f"- {line}" for line in self.problems)])


def health(vectors: VectorsLike) -> Health:
    """Look for collapse, unused dimensions, hubs and untrained rows. No test set is needed.

    Args:
        vectors: The vectors, or a model that has them.

    Returns:
        The measures, and a description of each fault.

    Raises:
        OptionError: There are fewer than two vectors.

    Examples:
        >>> import wordkiln as wk
        >>> import numpy as np
        >>> kv = wk.KeyedVectors(range(100), np.random.default_rng(1).normal(size=(100, 10)))
        >>> wk.evaluate.health(kv).ok
        True
    """
    table = table_of(as_vectors(vectors, "vectors"))
    if len(table.keys) < 2:
        raise OptionError(f"health needs two vectors or more, not {len(table.keys)}.")
    unused, hubs, untrained = _unused_dimensions(table.matrix), _hubs(table), _untrained(table)

    problems = []
    if collapse := collapse_of(table.matrix):
        problems.append(collapse)
    if unused >= _UNUSED_SHARE * table.width:
        problems.append(
            f"{unused:,} of the {table.width:,} dimensions are unused. Lower vector_size to "
            f"{max(table.width - unused, 1):,}, or train for more epochs or on more text."
        )
    if hubs:
        problems.append(
            f"There are hubs, which turn up in the results of unrelated queries: {_some(hubs)}. "
            f"The first is among the neighbours of {max(hubs.values()):.0%} of all keys. Train for "
            "more epochs, or raise min_count."
        )
    # One zero row may be meant, for padding.
    if len(untrained) >= max(2, _UNTRAINED_SHARE * len(table.keys)):
        problems.append(
            f"{len(untrained):,} of the {len(table.keys):,} rows are untrained: {_some(untrained)}."
            " Give text in which these keys stand beside others, or raise min_count."
        )
    return Health(not problems, problems, mean_cosine(table.matrix), unused, hubs, untrained)


def _some(keys: Collection[Key]) -> str:
    shown = ", ".join(f"{key!r:.40}" for key in list(keys)[:5])
    return shown + (f" and {len(keys) - 5:,} more" if len(keys) > 5 else "")


def _unused_dimensions(matrix: Floats) -> int:
    """Count the directions of almost no variance, or return 0 if too few keys could fill them."""
    width = matrix.shape[1]
    unit = sampled_directions(matrix, max(5_000, 4 * width))
    if len(unit) < 2 * width or width < 3:
        return 0
    variances = np.linalg.eigvalsh(np.cov(unit, rowvar=False))
    return int(np.sum(variances <= _UNUSED_VARIANCE * variances.mean() + 1e-12))


def _hubs(table: Table) -> dict[Key, float]:
    least = max(_HUB_SHARE, _HUB_TIMES * _NEIGHBOURS / len(table.keys))
    rows = np.flatnonzero(table.scales)
    if least > 1 or len(rows) <= _HUB_TIMES * _NEIGHBOURS:
        return {}
    rows = rows[:: -(-len(rows) // _QUERIES)]
    found = nearest_others(table.matrix, table.scales, rows, _NEIGHBOURS)
    shares = np.bincount(found.ravel()) / len(rows)
    hubs = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares >= least)]
    return {table.keys[row]: float(shares[row]) for row in hubs.tolist()}


def _untrained(table: Table) -> list[Key]:
    """Find the keys whose rows are still short, or point only in the direction that all share.

    Rows start near zero and first grow in that direction. A row that has come no further is the
    nearest neighbour of most queries that combine several keys.
    """
    lengths = np.divide(1, table.scales, np.zeros(len(table.keys)), where=table.scales > 0)
    long, shared = np.quantile(lengths, 0.9), table.scales @ table.matrix
    cosines = table.matrix @ shared * table.scales / max(float(np.linalg.norm(shared)), 1e-30)
    is_central = cosines > max(_CENTRAL_COSINE, np.median(cosines) + _ABOVE_THE_MEDIAN)
    rows = np.flatnonzero(
        (lengths <= _UNTRAINED_LENGTH * long) | (is_central & (lengths < long / 2))
    )
    return [table.keys[row] for row in rows.tolist()]
