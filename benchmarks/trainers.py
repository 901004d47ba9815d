"""The jobs that several cases share: from a text file to vectors, with us and with gensim."""

from pathlib import Path
from typing import Any

from benchmarks.harness import STANDARD, Bench, Figures, measured, quality


def ours(model_name: str, path: Path, **options: Any) -> Figures:
    import wordkiln as wk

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
