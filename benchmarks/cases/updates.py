"""What updates with no options do to a model's scores. Nothing here is timed."""

import copy
import csv
import lzma
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import DATA, STANDARD, Bench, Figures, quality

MODELS = ("Word2Vec", "FastText", "GloVe")


def _split(corpus: Path) -> tuple[list[list[str]], dict[str, list[list[list[str]]]]]:
    """The first nine tenths, and the rest as one update and as ten."""
    lines = [line.split() for line in corpus.read_text().splitlines()]
    old, new = lines[: len(lines) * 9 // 10], lines[len(lines) * 9 // 10 :]
    tenths = [new[len(new) * n // 10 : len(new) * (n + 1) // 10] for n in range(10)]
    return old, {"once": [new], "ten": tenths}


def _nearest(vectors: Any, words: list[str], among: list[str]) -> list[set[str]]:
    return [{key for key, _ in row} for row in vectors.most_similar_batch(words, among=among)]


def _agreement(vectors: Any, reference: Any, words: list[str], old: list[str]) -> float:
    """The share of the words' ten nearest old words that a model of all the text has too."""
    pairs = zip(
        *(_nearest(each, words, old[:30_000]) for each in (vectors, reference)), strict=True
    )
    return float(np.mean([len(ours & theirs) / 10 for ours, theirs in pairs]))


def text(corpus: Path, name: str) -> Figures:
    """Scores on the old words alone, so that each is of the same questions. New words are those
    that gensim takes in too: it needs five sightings within one update."""
    from gensim.models import Word2Vec

    import wordkiln as wk

    old, updates = _split(corpus)
    reference = wk.Word2Vec(old + updates["once"][0], architecture="skipgram", seed=7).train().wv
    first = Word2Vec(old, sg=1, **STANDARD) if name == "gensim" else getattr(wk, name)(old).train()
    known = list(first.wv.index_to_key)
    figures = quality(known, first.wv.vectors)
    for mode, parts in updates.items():
        model, new = copy.deepcopy(first), set()
        for part in parts:
            new |= {word for word, count in wk.Corpus(part).counts.items() if count >= 5}
            if name == "gensim":
                model.build_vocab(part, update=True)
                model.train(part, total_examples=len(part), epochs=model.epochs)
            else:
                model.update(part)
        vectors = wk.KeyedVectors(model.wv.index_to_key, model.wv.vectors)
        figures |= {f"{mode}_{k}": score for k, score in quality(known, vectors[known]).items()}
        figures[f"{mode}_new"] = _agreement(vectors, reference, sorted(new - set(known)), known)
    return figures


def baskets(name: str, most: int | None) -> Figures:
    """The share of ten neighbours, new products included, in a common product's own category."""
    import wordkiln as wk

    with lzma.open(DATA / "baskets" / "baskets.txt.xz", "rt") as lines:
        bought = [line.split() for line in lines][:most]
    with lzma.open(DATA / "baskets" / "categories.csv.xz", "rt") as rows:
        category = dict(csv.reader(rows))
    start, step = int(len(bought) / 1.21), int(0.03 * len(bought) / 1.21)
    model = getattr(wk, name)(bought[:start]).train()
    common = [item for item in model.wv.index_to_key if item in category][:1500]

    def score() -> float:
        found = zip(common, model.wv.most_similar_batch(common), strict=True)
        return np.mean([category.get(j) == category[i] for i, near in found for j, _ in near])

    before = score()
    for night in range(7):
        model.update(bought[start + night * step :][:step])
    return {"before": before, "after": score()}


def run(bench: Bench) -> None:
    for name in MODELS:
        scores = bench.measure(f"baskets, {name}", baskets, name, 8000 if bench.quick else None)
        bench.target("change in seven updates", scores["after"] - scores["before"], ">=", -0.01)
    on_text = partial(bench.measure, job=text, corpus=bench.corpus())
    peer = on_text("wiki17m, gensim", name="gensim", peer=True)
    for name in MODELS:
        scores = on_text(f"wiki17m, {name}", name=name)
        for mode in ("once", "ten"):
            for score, noise in {"analogies": 1, "wordsim": 0.02, "men": 0.01}.items():
                change = scores[f"{mode}_{score}"] - scores[score]
                bench.target(f"change in {score}, {mode}", change, ">=", -noise)
            bench.target(f"new words, {mode}", scores[f"{mode}_new"], ">=", peer[f"{mode}_new"])
