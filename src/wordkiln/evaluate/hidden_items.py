"""Finding a hidden item of a basket or a sentence from the rest."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.baskets import Layout
from wordkiln.data.dataset import Dataset
from wordkiln.data.sources.texts import Source, texts_of
from wordkiln.errors import CorpusError, OptionError, warn
from wordkiln.formats.keys import Key
from wordkiln.models.recommender.items import other_spelling
from wordkiln.models.recommender.model import Learnt, Recommender, baskets_like, learnt_of
from wordkiln.models.recommender.ranking import Ranking
from wordkiln.runtime.checks import Whole
from wordkiln.runtime.memory import Floats
from wordkiln.runtime.progress import Progress
from wordkiln.vectors.keyed import table_of
from wordkiln.vectors.lookup import VectorsLike, as_vectors
from wordkiln.vectors.search import Rows, nearest, unit_rows
from wordkiln.vectors.table import Table

Answers = Iterable[list[int]]  # for each question, rows from the best down
Method = Callable[[list[list[int]], list[Rows]], Answers]  # from baskets and their hidden places

_ENOUGH_TRIALS = 30_000
_CANDIDATES_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class HeldOutScore:
    """How often an item that was hidden from its basket was found from the other items.

    Attributes:
        hit_rate: How often the hidden item was among the `topn` results.
        baseline: How often it was among the `topn` most frequent items.
        answered: The number of baskets with two or more known items.
        total: The number of baskets.
        topn: The number of results for each question.
        item_knn: For a recommender, the hit rate of item-kNN on the same counts. Otherwise None.
    """

    hit_rate: float
    baseline: float
    answered: int
    total: int
    topn: int
    item_knn: float | None = None

    @property
    def coverage(self) -> float:
        """The share of the baskets that have two or more known items."""
        return self.answered / self.total

    def __str__(self) -> str:
        found = "nearest"
        if self.item_knn is not None:
            found = f"recommended, {self.item_knn:.2%} among those of item-kNN"
        return (
            f"{self.hit_rate:.2%} of hidden items are among the {self.topn} {found}, and "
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
    """Hide an item of each sentence or basket, and look for it among the answers for the rest.

    Models with the same keys are asked the same questions, so their scores can be compared.

    Args:
        vectors: A `Recommender`, which answers by `recommend`; or vectors or a model that has them,
            which answer by `most_similar`.
        sentences: Any source that the model takes. It must not have been trained on.
        topn: How many answers count.
        column: The column that holds the sentences, if they are in a table.
        encoding: That of the files.
        seed: Seeds the choice of hidden items.
        progress: Whether to show a bar; by default only on a terminal or in a notebook.

    Raises:
        CorpusError: No sentence has two known items.

    Examples:
        >>> import wordkiln as wk
        >>> baskets = [[n, n + 20] for n in range(20)]
        >>> held_out(wk.Recommender(baskets * 5).train(), baskets, topn=1).hit_rate
        1.0
    """
    table = table_of(as_vectors(vectors, "vectors"))
    topn, random = Whole(1)("topn", topn), np.random.default_rng(Whole(0)("seed", seed))
    if topn >= len(table.keys) - 1:
        raise OptionError(f"topn={topn} takes in all {len(table.keys):,} keys. Lower topn.")
    texts: Iterable[list[Key]]
    if isinstance(vectors, Recommender):
        read = baskets_like(vectors, sentences, Layout(column, encoding=encoding))
        texts = ([read.items[id] for id in ids.tolist()] for ids in read.contents)
        methods = _recommending(learnt_of(vectors), topn)
    else:
        texts = map(table.tokenize, texts_of(sentences, column, encoding=encoding))
        counts = np.zeros(len(table.keys)) if table.counts is None else table.counts
        methods = [partial(_nearest, table, topn), _by_popularity(counts, topn)]
    baskets, total = _known_rows(table, texts)

    # With few baskets, several items of each are hidden in turn, which steadies the score.
    turns = -(-_ENOUGH_TRIALS // len(baskets))
    shares = np.zeros(len(methods))
    with Progress(progress, len(baskets), "sentences") as bar:
        for batch in _batches(baskets, turns, topn):
            hidden = [random.permutation(len(rows))[:turns] for rows in batch]
            answers = zip(*(method(batch, hidden) for method in methods), strict=False)
            for rows, places in zip(batch, hidden, strict=True):
                basket = set(rows)
                hits = [
                    [_is_hit(ranked, rows[at], basket, topn) for ranked in next(answers)]
                    for at in places.tolist()
                ]
                shares += np.mean(hits, axis=0)
            bar.advance(len(batch))
    hit_rate, baseline, *item_knn = (shares / len(baskets)).tolist()
    return HeldOutScore(hit_rate, baseline, len(baskets), total, topn, *item_knn)


def _nearest(table: Table, topn: int, batch: list[list[int]], hidden: list[Rows]) -> Answers:
    queries = np.vstack([_rests(table, *pair) for pair in zip(batch, hidden, strict=True)])
    return list(nearest(table.matrix, table.scales, queries, topn + len(batch[-1]))[0].tolist())


def _by_popularity(counts: NDArray[Any], topn: int) -> Method:
    popular = np.argsort(-counts, kind="stable")
    return lambda batch, hidden: repeat(popular[: topn + len(batch[-1])].tolist())


def _recommending(learnt: Learnt, topn: int) -> list[Method]:
    """The recommender, its best sellers, and item-kNN."""

    def answers(ranking: Ranking, batch: list[list[int]], hidden: list[Rows]) -> Answers:
        questions = (
            (rows, at) for rows, places in zip(batch, hidden, strict=True) for at in places
        )
        rests = Dataset.of([sorted(rows[:at] + rows[at + 1 :]) for rows, at in questions])
        return list(ranking.answers(rests, topn, workers=None)[0].tolist())

    item_knn = Ranking(learnt.neighbours, learnt.directions, None)
    best_sellers = _by_popularity(learnt.neighbours.sales, topn)
    return [partial(answers, learnt.ranking), best_sellers, partial(answers, item_knn)]


def _known_rows(table: Table, texts: Iterable[list[Key]]) -> tuple[list[list[int]], int]:
    """The distinct known items of each sentence that has two, and how many sentences there are."""
    index, baskets, total, stranger = table.index, [], 0, None
    for tokens in filter(None, texts):
        total += 1
        found = (index[key] if key in index else index.get(other_spelling(key)) for key in tokens)
        rows = dict(zip(found, tokens, strict=True))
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
    """Batch the baskets by length, because a search must reach past a basket's own items."""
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
    """Return, for each hidden item, the direction of the sum of its basket's other items."""
    unit = table.matrix[rows] * table.scales[rows, None]
    return unit_rows(unit.sum(axis=0) - unit[hidden])


def _is_hit(ranked: list[int], hidden: int, basket: set[int], topn: int) -> bool:
    return hidden in islice((row for row in ranked if row == hidden or row not in basket), topn)
