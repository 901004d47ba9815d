"""FastText beside the packaged fastText and gensim's, for one epoch."""

from pathlib import Path

from benchmarks.harness import STANDARD, Bench, Figures, measured, quality
from benchmarks.trainers import gensim, ours

# The rate, the buckets and the noise exponent are fastText's own.
SETTINGS = STANDARD | {"epochs": 1, "alpha": 0.05, "bucket": 2_000_000, "ns_exponent": 0.5}


def packaged(path: Path) -> Figures:
    import fasttext
    import numpy as np

    figures = Figures()
    with measured(figures):
        model = fasttext.train_unsupervised(
            str(path),
            model="skipgram",
            dim=SETTINGS["vector_size"],
            ws=SETTINGS["window"],
            neg=SETTINGS["negative"],
            t=SETTINGS["sample"],
            minCount=SETTINGS["min_count"],
            epoch=SETTINGS["epochs"],
            lr=SETTINGS["alpha"],
            bucket=SETTINGS["bucket"],
            thread=SETTINGS["workers"],
            verbose=0,
        )
        matrix = np.stack([model.get_word_vector(word) for word in model.words])
    return figures | quality(model.words, matrix)


def run(bench: Bench) -> None:
    path = bench.corpus()
    original = bench.measure("fastText", packaged, path, peer=True)
    peer = bench.measure("gensim FastText", gensim, "FastText", path, peer=True, sg=1, **SETTINGS)
    found = bench.measure("FastText", ours, "FastText", path, **SETTINGS)
    bench.target("times fastText's speed", original["seconds"] / found["seconds"], ">=", 6)
    bench.target("times gensim's speed", peer["seconds"] / found["seconds"], ">=", 6)
    gap = found["analogies"] - original["analogies"]
    bench.target("analogies, less fastText's", gap, ">=", -1.5)
