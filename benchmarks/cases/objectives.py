"""Hierarchical softmax beside gensim's, and NCE beside negative sampling."""

from functools import partial

from benchmarks.harness import STANDARD, Bench
from benchmarks.trainers import SKIPGRAM, compare, gensim, ours


def run(bench: Bench) -> None:
    job = "Word2Vec", bench.corpus()
    peer = bench.measure(
        "gensim hierarchical", gensim, *job, peer=True, sg=1, hs=1, **STANDARD | {"negative": 0}
    )
    options = SKIPGRAM | {"objective": "hierarchical", "negative": 0}
    compare(bench, bench.measure("hierarchical", ours, *job, **options), peer, 5)

    plain = partial(ours, *job, **SKIPGRAM)
    negative, nce = bench.in_turns(
        {"negative sampling": plain, "NCE": partial(plain, objective="nce")}
    )
    bench.target("time over negative sampling's", nce["seconds"] / negative["seconds"], "<=", 1.3)
