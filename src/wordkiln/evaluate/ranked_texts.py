"""How well an index finds the texts that are relevant to each query."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from wordkiln.errors import OptionError, OptionTypeError, warn
from wordkiln.evaluate.judgements import Grades, judged_queries
from wordkiln.formats.keys import Key
from wordkiln.runtime.checks import Whole
from wordkiln.search.index import TextIndex


@dataclass(frozen=True)
class RetrievalScore:
    """The quality of a search, averaged over the queries as trec_eval does it.

    Attributes:
        ndcg: The results' grades, discounted by rank, as a share of the best possible.
        recall: The share of the relevant texts that are among the results.
        mrr: One over the rank of the first relevant result, or 0 if there is none.
        queries: The number of queries that were scored.
        baseline: The score of keywords alone. Its own baseline is None.
        by_query: The nDCG of each query.
        topn: The number of first results that count for each query.
        method: The search method that was scored.
    """

    ndcg: float
    recall: float
    mrr: float
    topn: int
    queries: int
    method: str
    baseline: RetrievalScore | None = None
    by_query: dict[Key, float] = field(default_factory=dict, repr=False, hash=False)

    def __str__(self) -> str:
        own = (
            f"{self.method + ':':<9} nDCG@{self.topn} {self.ndcg:.3f}, "
            f"recall {self.recall:.3f}, MRR {self.mrr:.3f}"
        )
        if self.baseline is None or self.baseline.method == self.method:
            return f"{own} on {self.queries:,} queries"
        return f"{own}\n{self.baseline}"


def retrieval(
    index: TextIndex,
    queries: Any,
    relevant: Any = None,
    *,
    topn: int = 10,
    method: str = "hybrid",
    split: str = "test",
) -> RetrievalScore:
    """Score an index on queries whose answers are known, beside keywords alone.

    Args:
        index: A trained `TextIndex`.
        queries: A list of queries, a dict from ids to queries, or a folder in BEIR's layout, which
            has the judgements too. A file is BEIR's queries.jsonl, or has a query on each line.
        relevant: A list or a dict to match `queries`. Each entry is the key of the relevant text, a
            list of keys, or a dict from keys to grades, where a grade above 0 is relevant. Or a
            file of judgements in BEIR's or TREC's layout. A query that has none is left out.
        topn: How many results count.
        method: As in `TextIndex.search`.
        split: Which of a folder's judgements to use.

    Returns:
        The scores, with those of keywords alone as `.baseline`.

    Raises:
        OptionError: The judgements do not match the queries, or name no text of the index.
        FormatError: A file is not in one of these layouts.

    Examples:
        >>> index = TextIndex(["My card was stolen", "Fees for transfers"]).train()
        >>> retrieval(index, ["stolen card", "transfer fee"], [0, 1]).mrr
        1.0
    """
    if not isinstance(index, TextIndex):
        raise OptionTypeError(f"index must be a TextIndex, not {index!r:.60}.")
    topn, judged = Whole(1)("topn", topn), judged_queries(queries, relevant, split)
    texts = [text for text, _ in judged.values()]
    grades = _under_own_keys(index, [own for _, own in judged.values()])

    def score(method: str, baseline: RetrievalScore | None) -> RetrievalScore:
        found = index.search_batch(texts, topn, method=method)
        each = [
            _measures([own.get(key, 0) for key, _ in hits], own, topn)
            for hits, own in zip(found, grades, strict=True)
        ]
        ndcg, recall, mrr = zip(*each, strict=True)
        means = fmean(ndcg), fmean(recall), fmean(mrr)
        by_query = dict(zip(judged, ndcg, strict=True))
        return RetrievalScore(*means, topn, len(each), method, baseline, by_query)

    return score(method, score("keywords", None))


def _under_own_keys(index: TextIndex, judged: list[Grades]) -> list[Grades]:
    """The grades above 0. A file gives "7" where the index may have 7, or the other way round."""
    keys = index.keys
    own: dict[Key, Key] = {str(key): key for key in keys} | {key: key for key in keys}
    grades = [
        {own.get(key, own.get(str(key), key)): grade for key, grade in each.items() if grade > 0}
        for each in judged
    ]
    relevant = dict.fromkeys(key for each in grades for key in each)
    missing = [key for key in relevant if key not in own]
    if len(missing) == len(relevant):
        example = (
            f" One is {missing[0]!r}, and the index has keys such as {keys[:3]}." if missing else ""
        )
        raise OptionError(f"No relevant text is in the index.{example}")
    if missing:
        warn(
            f"{len(missing):,} of the {len(relevant):,} relevant texts are not in the index, and "
            f"count as not found. The first is {missing[0]!r}."
        )
    return grades


def _measures(gains: list[float], grades: Grades, topn: int) -> tuple[float, float, float]:
    """nDCG, recall and the reciprocal rank, given the grade of each result."""
    ranks = [rank for rank, gain in enumerate(gains, 1) if gain > 0]
    if not ranks:
        return 0.0, 0.0, 0.0
    best = _discounted(sorted(grades.values(), reverse=True)[:topn])
    return _discounted(gains) / best, len(ranks) / len(grades), 1 / ranks[0]


def _discounted(gains: list[float]) -> float:
    return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains, 1))
