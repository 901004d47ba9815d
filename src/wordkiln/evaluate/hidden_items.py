"""Finding a hidden item of a basket or a sentence from the rest."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from wordkiln.data.pipeline import Pipeline
from wordkiln.data.sources.texts import Source, texts_of
from wordkiln.errors import CorpusError, OptionError, warn
from wordkiln.formats.keys import Key
from wordkiln.runtime.checks import Whole
from wordkiln.runtime.memory import Floats
from wordkiln.runtime.progress import Progress
from wordkiln.vectors.keyed import table_of
from wordkiln.vectors.lookup import VectorsLike, as_vectors
from wordkiln.vectors.search import Rows, nearest, unit_rows
from wordkiln.vectors.table import Table

_ENOUGH_TRIALS = 30_000
_CANDIDATES_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class HeldOutScore:
    """Of `total` sentences, `answered` had two known items or more."""

    hit_rate: float  #: how often the hidden item was among the `topn` nearest to the rest
    baseline: float  #: how often it was among the `topn` most frequent items
    answered: int
    total: int
    topn: int

    @property
    def coverage(self) -> float:
        return self.answered / self.total

    def __str__(self) -> str:
        return (
            f"{self.hit_rate:.2%} of hidden items are among the {self.topn} nearest, and "
            f"{self.baseline:.2%} among the most frequent; {self.answered:,} of {self.total:,} "
            "sentences answered"
        )


def held_out(
    vectors: VectorsLike,
    sentences: Source,
    topn: int = 10,
    *,
    column: str | int | None = None,
    encoding: str = "utf-8",
    seed: int = 1,
    progress: bool | None = None,
) -> HeldOutScore:
    """Hide an item of each sentence or basket, and look for it among `most_similar(the rest)`.

    `sentences` is any source of a `Corpus`, and must not have been trained on. Vectors with the
    same keys are asked the same questions, so their scores can be compared.
    """
    table = table_of(as_vectors(vectors, "vectors"))
    topn, random = Whole(1)("topn", topn), np.random.default_rng(Whole(0)("seed", seed))
    if topn >= len(table.keys) - 1:
        raise OptionError(f"topn={topn} takes in all {len(table.keys):,} keys. Lower topn.")
    texts = texts_of(sentences, column, encoding=encoding)
    baskets, total = _known_rows(table, map((table.pipeline or Pipeline()).tokenize, texts))

    # With few sentences, several items of each take a turn, which steadies the score.
    turns = -(-_ENOUGH_TRIALS // len(baskets))
    counts = np.zeros(len(table.keys)) if table.counts is None else table.counts
    popular = np.argsort(-counts, kind="stable")
    shares = np.zeros(2)
    with Progress(progress, len(baskets), "sentences") as bar:
        for batch in _batches(baskets, turns, topn):
            hidden = [random.permutation(len(rows))[:turns] for rows in batch]
            queries = np.vstack([_rests(table, *pair) for pair in zip(batch, hidden, strict=True)])
            depth = topn + len(batch[-1])
            found = iter(nearest(table.matrix, table.scales, queries, depth)[0].tolist())
            frequent = popular[:depth].tolist()
            for rows, places in zip(batch, hidden, strict=True):
                basket = set(rows)
                hits = [
                    [_is_hit(ranked, rows[at], basket, topn) for ranked in (next(found), frequent)]
                    for at in places.tolist()
                ]
                shares += np.mean(hits, axis=0)
            bar.advance(len(batch))
    hit_rate, baseline = (shares / len(baskets)).tolist()
    return HeldOutScore(hit_rate, baseline, len(baskets), total, topn)


def _known_rows(table: Table, texts: Iterable[list[Key]]) -> tuple[list[list[int]], int]:
    """The distinct known items of each sentence that has two, and how many sentences there are."""
    # A file of baskets spells an integer key as digits.
    index = {str(key): row for key, row in table.index.items() if isinstance(key, int)}
    row_of = (index | table.index if index else table.index).get
    baskets, total, stranger = [], 0, None
    for tokens in filter(None, texts):
        total += 1
        rows = dict(zip(map(row_of, tokens), tokens, strict=True))
        stranger = rows.pop(None, stranger)
        if len(rows) > 1:
            baskets.append([row for row in rows if row is not None])
    hint = "" if stranger is None else f" The vectors lack {stranger!r}, for one."
    if not baskets:
        raise CorpusError(f"None of the {total:,} sentences has two known items.{hint}")
    if len(baskets) < total / 10:
        warn(f"Only {len(baskets):,} of {total:,} sentences have two known items.{hint}")
    return baskets, total


def _batches(baskets: list[list[int]], turns: int, topn: int) -> Iterator[list[list[int]]]:
    """By rising length: a search must reach past a basket's own items, so long ones cost more."""
    batch: list[list[int]] = []
    trials = 0
    for rows in sorted(baskets, key=len):
        batch.append(rows)
        trials += min(turns, len(rows))
        if trials * (topn + len(rows)) >= _CANDIDATES_AT_ONCE:
            yield batch
            batch, trials = [], 0
    if batch:
        yield batch


def _rests(table: Table, rows: list[int], hidden: Rows) -> Floats:
    """For each hidden place, the direction of the other items' sum."""
    unit = table.matrix[rows] * table.scales[rows, None]
    return unit_rows(unit.sum(axis=0) - unit[hidden])


def _is_hit(ranked: list[int], hidden: int, basket: set[int], topn: int) -> bool:
    return hidden in islice((row for row in ranked if row == hidden or row not in basket), topn)
