"""The quality of 8 and of 32 replicas, simulated in one process with the real exchange."""

from pathlib import Path

from benchmarks.harness import Bench, Figures, quality
from benchmarks.trainers import SKIPGRAM, gensim_skipgram, ours


def simulated(path: Path, replicas: int) -> Figures:
    import wordkiln as wk
    from tests.simulation import simulate

    model = wk.Word2Vec(wk.Corpus(path, tokenizer="whitespace"), **SKIPGRAM | {"epochs": 6})
    figures = {"sent_mb": simulate(model, replicas)[0].bytes_sent / 1e6}
    return figures | quality(model.wv.index_to_key, model.wv.vectors)


def run(bench: Bench) -> None:
    path = bench.corpus()
    local = bench.measure("local, 2 threads", ours, "Word2Vec", path, **SKIPGRAM)
    for replicas, bar, allowed in ((8, local, 1), (32, gensim_skipgram(bench), 0)):
        found = bench.measure(f"{replicas} replicas", simulated, path, replicas, peer=True)
        for name, most in (("analogies", 1.5), ("wordsim", 0.015), ("men", 0.015)):
            bench.target(f"{name}, less the bar", found[name] - bar[name], ">=", -allowed * most)
