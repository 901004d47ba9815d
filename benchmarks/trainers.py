"""The jobs that several cases share: from a text file to vectors, with us and with gensim."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.harness import STANDARD, Bench, Figures, measured, quality

# gensim's default rate, which we would otherwise choose for ourselves.
SKIPGRAM = {**STANDARD, "alpha": 0.025}
CBOW = {**STANDARD, "alpha": 0.05}
GLOVE = {"vector_size": 100, "window": 10, "x_max": 10, "epochs": 15, "workers": 2}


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


def gensim(model_name: str, path: Path, blend: bool = False, **options: Any) -> Figures:
    """With `blend`, its output vectors are added to its input vectors in just the way of ours."""
    import numpy as np
    from gensim import models

    from wordkiln.models.word2vec.blend import blended

    figures = Figures()
    with measured(figures):
        model = getattr(models, model_name)(corpus_file=str(path), **options)
        matrix, counts = model.wv.vectors, np.asarray(model.wv.expandos["count"])
        if blend:
            matrix = blended(matrix, model.syn1neg, counts, model.sample)
    return figures | quality(model.wv.index_to_key, matrix)


def fasttext(path: Path, bucket: int = 0, **options: Any) -> Figures:
    import numpy as np
    from fasttext import train_unsupervised

    names = {"dim": "vector_size", "ws": "window", "neg": "negative", "t": "sample"}
    names |= {"minCount": "min_count", "epoch": "epochs", "lr": "alpha", "thread": "workers"}
    own = {theirs: options[name] for theirs, name in names.items()}
    with measured(figures := Figures()):
        model = train_unsupervised(
            str(path), bucket=bucket, maxn=6 * bool(bucket), verbose=0, **own
        )
        matrix = np.stack([model.get_word_vector(word) for word in model.words])
    return figures | quality(model.words, matrix)


@contextmanager
def started_ray() -> Iterator[None]:
    """A local Ray on loopback. `ray.init` returns while its workers are still starting."""
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    import ray

    from wordkiln.distributed.session import connected

    with connected("local"):
        cores, started = ray.cluster_resources()["CPU"], set()
        pid = ray.remote(lambda: time.sleep(0.5) or os.getpid())
        while len(started) < cores:
            started.update(ray.get([pid.remote() for _ in range(int(cores))]))
        yield


def gensim_skipgram(bench: Bench) -> Figures:
    """The yardstick of most targets."""
    return bench.measure(
        "gensim skip-gram", gensim, "Word2Vec", bench.corpus(), peer=True, sg=1, **STANDARD
    )


def compare(bench: Bench, found: Figures, peer: Figures, speed: float) -> None:
    """Speed against a peer's, and quality, which must not be below the peer's."""
    bench.target("times the peer's speed", peer["seconds"] / found["seconds"], ">=", speed)
    for name in ("analogies", "wordsim", "men"):
        bench.target(f"{name}, less the peer's", found[name] - peer[name], ">=", 0)
