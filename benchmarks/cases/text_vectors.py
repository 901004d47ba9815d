"""The quality of text vectors by each weighting, and what quantizing costs on MEN."""

import csv
import warnings
from functools import partial

import numpy as np
from scipy.stats import spearmanr

import wordkiln as wk
from benchmarks.harness import DATA


def _columns(name):
    with (DATA / name).open(encoding="utf-8", newline="") as table:
        return list(map(list, zip(*list(csv.reader(table))[1:], strict=True)))


def text_quality(path, whiten, options):
    """Spearman on STS, and the share of test tickets whose nearest training one has their label."""
    warnings.simplefilter("ignore")
    vectors = wk.KeyedVectors.load(path)
    first, second, ratings = _columns("stsb/dev.csv")
    (known, labels), (new, wanted) = (_columns(f"banking77/{n}.csv") for n in ("train", "test"))

    def unit_rows(texts, own_texts):
        counts = {"counts": wk.Corpus(own_texts).counts} if options.get("counts") else {}
        if whiten:
            rows = vectors.whitened(**counts).embed(texts)
        else:
            rows = vectors.embed(texts, **options | counts)
        return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-9)

    left, right = np.split(unit_rows(first + second, first + second), 2)
    stored, asked = np.split(unit_rows(known + new, known), [len(known)])
    nearest = (asked @ stored.T).argmax(axis=1)
    return {
        "stsb": spearmanr((left * right).sum(axis=1), list(map(float, ratings))).statistic,
        "banking77": np.mean(np.array(labels)[nearest] == wanted),
    }


def quantized(path, scratch):
    vectors, sizes, scores = wk.KeyedVectors.load(path), [], []
    for each in vectors, vectors.quantize():
        each.save(scratch / "sized.kiln")
        sizes.append((scratch / "sized.kiln").stat().st_size)
        scores.append(
            wk.evaluate.word_pairs(wk.load(scratch / "sized.kiln"), DATA / "eval/men.txt")
        )
    before, after = (score.spearman for score in scores)
    return {
        "mb": sizes[0] / 1e6,
        "share": sizes[1] / sizes[0],
        "men": before,
        "loss": before - after,
    }


WAYS = {
    "mean": (False, {}),
    "SIF": (False, {"weighting": "sif"}),
    "SIF, smoothing=0.01": (False, {"weighting": "sif", "smoothing": 0.01}),
    "SIF, the texts' counts": (False, {"weighting": "sif", "counts": True}),
    "whitened": (True, {}),
    "whitened, the texts' counts": (True, {"counts": True}),
}


def run(bench):
    paths = {"GloVe": DATA / "vectors" / "glove.6B.50d.top20k.txt"}
    skipgram = partial(wk.Word2Vec, architecture="skipgram")
    for name, model, lines in ("skip-gram", skipgram, None), ("FastText", wk.FastText, 40_000):
        paths[name] = bench.scratch / f"{name}.kiln"
        if not paths[name].exists():
            model(bench.corpus(lines), **{"epochs": 1} if bench.quick else {}).train().wv.save(
                paths[name]
            )
    paths["tickets"] = bench.scratch / "tickets.kiln"
    wk.Word2Vec(_columns("banking77/train.csv")[0]).train().wv.save(paths["tickets"])
    for name, path in paths.items():
        for way in WAYS if name != "FastText" and not bench.quick else ["mean"]:
            bench.measure(f"{name}, {way}", text_quality, path, *WAYS[way])
        if name == "tickets":  # too few of its words are in MEN
            continue
        figures = bench.measure(f"{name}, quantized", quantized, path, bench.scratch)
        bench.target("share of the size", figures["share"], "<=", 0.25)
        bench.target("loss on MEN", figures["loss"], "<=", 0.005)
