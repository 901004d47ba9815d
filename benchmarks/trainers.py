"""The jobs that several cases share: from a text file to vectors, with us and with gensim."""

import os
from pathlib import Path
from typing import Any

from benchmarks.harness import STANDARD, Bench, Figures, measured, quality

# gensim's default rate, which we would otherwise choose for ourselves.
SKIPGRAM = {**STANDARD, "alpha": 0.025}
CBOW = {**STANDARD, "alpha": 0.05}


def ours(model_name: str, path: Path, simd: str = "", **options: Any) -> Figures:
    import wordkiln as wk

    if simd:
        os.environ["WORDKILN_SIMD"] = simd
    model_class, figures = getattr(wk, model_name), Figures()
    with measured(figures):
        model = model_class(wk.Corpus(path, tokenizer="whitespace"), **options).train()
        vectors = model.wv
    figures["training"] = sum(epoch.seconds for epoch in model.history)
    return figures | quality(vectors.index_to_key, vectors.vectors)


def gensim(model_name: str, path: Path, **options: Any) -> Figures:
    from gensim import models

    figures = Figures()
    with measured(figures):
        vectors = getattr(models, model_name)(corpus_file=str(path), **options).wv
    return figures | quality(vectors.index_to_key, vectors.vectors)


def gensim_skipgram(bench: Bench) -> Figures:
    """The yardstick of most targets."""
    return bench.measure(
        "gensim skip-gram", gensim, "Word2Vec", bench.corpus(), peer=True, sg=1, **STANDARD
    )


def compare(bench: Bench, found: Figures, peer: Figures, speed: float, points: float = 1) -> None:
    """Speed against a peer's, and quality: at most `points` and 0.02 below the peer's."""
    bench.target("times the peer's speed", peer["seconds"] / found["seconds"], ">=", speed)
    for name, allowed in (("analogies", points), ("wordsim", 0.02), ("men", 0.02)):
        bench.target(f"{name}, less the peer's", found[name] - peer[name], ">=", -allowed)
