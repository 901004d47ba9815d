"""The default index beside stemmed BM25, from the texts alone and with MiniLM as the teacher.

The score is nDCG@10, but for banking77 the share of tickets whose best match has their label.
The teacher takes several minutes.
"""

import math
from statistics import fmean

import wordkiln as wk
from benchmarks.searching import COLLECTIONS, bm25s_search, collection

TEACHER = "Xenova/all-MiniLM-L6-v2"


def ndcg(found, relevant, topn):
    discounts = [1 / math.log2(rank + 2) for rank in range(topn)]
    return fmean(
        sum(discount for discount, key in zip(discounts, keys, strict=False) if key in wanted)
        / sum(discounts[: len(wanted)])
        for keys, wanted in zip(found, map(set, relevant), strict=True)
    )


def scores(name, teacher, quick):
    texts, queries, relevant = collection(name)
    if quick:
        texts, queries, relevant = texts[:50], queries[:50], relevant[:50]
    vectors = teacher and wk.TextEncoder(texts, teacher=teacher).train()
    index, topn = wk.TextIndex(texts, vectors=vectors).train(), 1 if name == "banking77" else 10
    figures = {"bm25s": ndcg(bm25s_search(texts)(queries).tolist(), relevant, topn)}
    for method in "keywords", "vectors", "hybrid":
        found = [[key for key, _ in hits] for hits in index.search_batch(queries, method=method)]
        figures[method] = ndcg(found, relevant, topn)
    return figures | {"weight": index.weight}


def run(bench):
    for label, teacher, least in ("texts alone", None, 0.02), ("teacher", TEACHER, 0.04):
        each = [
            bench.measure(f"{name}, {label}", scores, name, teacher, bench.quick)
            for name in COLLECTIONS[-1 if bench.quick else 0 :]
        ]
        gains = [figures["hybrid"] - figures["bm25s"] for figures in each]
        bench.target("least gain over BM25", min(gains), ">=", -0.005)
        bench.target("mean gain over BM25", fmean(gains), ">=", least)
