"""How far several runs agree on each word's neighbours."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from wordkiln.errors import OptionError, OptionTypeError, warn
from wordkiln.evaluate.neighbours import nearest_others
from wordkiln.formats.keys import Key
from wordkiln.runtime.checks import Whole
from wordkiln.runtime.memory import Floats
from wordkiln.runtime.progress import Progress
from wordkiln.vectors.keyed import table_of
from wordkiln.vectors.lookup import VectorsLike, as_vectors
from wordkiln.vectors.queries import row_limit
from wordkiln.vectors.search import Rows, inverse_norms

_ROWS_AT_ONCE = 2048


@dataclass(frozen=True)
class Stability:
    """How far several runs agree on the neighbours of words.

    Attributes:
        mean: The share of a word's neighbours that two runs have in common, averaged over all words
            and all pairs of runs.
        by_word: That share for each word.
        runs: The number of runs.
        topn: The number of neighbours that were compared.
    """

    mean: float
    by_word: dict[Key, float] = field(repr=False)
    runs: int
    topn: int

    def __str__(self) -> str:
        return (
            f"{self.runs} runs have {self.mean:.1%} of {self.topn} neighbours in common, over "
            f"{len(self.by_word):,} words"
        )


def stability(
    runs: Iterable[VectorsLike],
    topn: int = 10,
    *,
    restrict_vocab: int | None = None,
    progress: bool | None = None,
) -> Stability:
    """Compare the neighbours that several runs, such as of different seeds, give each word.

    Only the keys that every run has take part, as words and as neighbours.

    Args:
        runs: Two or more sets of vectors, or models.
        topn: How many neighbours of each word to compare.
        restrict_vocab: Use only this many first shared keys.
        progress: Whether to show a progress bar. By default one is shown on a terminal or in a
            notebook.

    Returns:
        The share of neighbours that the runs have in common, overall and by word.

    Raises:
        OptionError: There are fewer than two runs, or they share too few keys.
    """
    topn, end = Whole(1)("topn", topn), row_limit(restrict_vocab)
    if isinstance(runs, str) or not isinstance(runs, Iterable) or hasattr(runs, "vector_size"):
        raise OptionTypeError(f"runs must be a list of vectors or models, not {runs!r:.60}.")
    tables = [table_of(as_vectors(run, "Each of runs")) for run in runs]
    if len(tables) < 2:
        raise OptionError("stability compares two runs or more. Train again with another seed.")
    keys = [key for key in tables[0].keys if all(key in table.index for table in tables)][:end]
    if len(keys) < topn + 2:
        raise OptionError(
            f"The runs have {len(keys):,} keys in common, which leaves no choice of topn={topn} "
            "neighbours." + (" Lower topn." if len(keys) > 2 else "")
        )
    matrices = [table.matrix[[table.index[key] for key in keys]] for table in tables]
    if any(np.array_equal(*pair) for pair in combinations(matrices, 2)):
        warn("Two of the runs have the same vectors. Give each run a seed of its own.")

    with Progress(progress, len(keys) * len(tables), "words") as bar:
        found = [_neighbours(matrix, topn, bar) for matrix in matrices]
    shares = np.mean(
        [
            np.count_nonzero(np.diff(np.sort(np.hstack(pair))) == 0, axis=1) / topn
            for pair in combinations(found, 2)
        ],
        axis=0,
    )
    by_word = dict(zip(keys, shares.tolist(), strict=True))
    return Stability(float(shares.mean()), by_word, len(tables), topn)


def _neighbours(matrix: Floats, topn: int, progress: Progress) -> Rows:
    scales, found = inverse_norms(matrix), []
    for rows in np.array_split(np.arange(len(matrix)), -(-len(matrix) // _ROWS_AT_ONCE)):
        found.append(nearest_others(matrix, scales, rows, topn))
        progress.advance(len(rows))
    return np.vstack(found)
