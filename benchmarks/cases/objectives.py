"""Hierarchical softmax beside gensim's, and NCE beside negative sampling."""

from benchmarks.harness import STANDARD, Bench
from benchmarks.trainers import SKIPGRAM, compare, gensim, ours
from wordkiln import instruction_set


def run(bench: Bench) -> None:
    job = "Word2Vec", bench.corpus()
    peer = bench.measure(
        "gensim hierarchical", gensim, *job, peer=True, sg=1, hs=1, **STANDARD | {"negative": 0}
    )
    options = SKIPGRAM | {"objective": "hierarchical", "negative": 0}
    compare(bench, bench.measure("hierarchical", ours, *job, **options), peer, 5)

    negative = bench.measure("negative sampling", ours, *job, simd=instruction_set(), **SKIPGRAM)
    nce = bench.measure("NCE", ours, *job, objective="nce", **SKIPGRAM)
    bench.target("time over negative sampling's", nce["seconds"] / negative["seconds"], "<=", 1.3)
