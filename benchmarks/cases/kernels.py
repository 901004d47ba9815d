"""Training alone: the share of the cores' FMA peak, two threads against one, a vast vocabulary."""

import os
import time
from pathlib import Path
from typing import Any

import numpy as np

import wordkiln as wk
from benchmarks.harness import Bench, Figures
from benchmarks.trainers import CBOW, SKIPGRAM
from wordkiln._native.kernels import spin
from wordkiln.models.training import Trainer
from wordkiln.runtime.cpu import usable_instruction_sets
from wordkiln.runtime.threads import Pool

# Each kernel's options, and the floating-point operations that one example needs: two for each
# multiply-add, in a dot product and in the update of both rows. Padding does not count.
KERNELS = {
    "skip-gram": ("Word2Vec", SKIPGRAM, 6 * 6 * 100),
    "deterministic": ("Word2Vec", SKIPGRAM | {"deterministic": True}, 6 * 6 * 100),
    "per-pair": ("Word2Vec", SKIPGRAM | {"share_negatives": False}, 6 * 6 * 100),
    "CBOW": ("Word2Vec", CBOW | {"architecture": "cbow"}, 6 * 6 * 100),
    "hierarchical": ("Word2Vec", SKIPGRAM | {"objective": "hierarchical", "negative": 0}, 0),
    "subwords": ("FastText", SKIPGRAM, 6 * 6 * 100),
    "GloVe": ("GloVe", {"window": 10}, 6 * 100),
}
SHARE_TARGETS = {"avx512": 0.45, "avx2": 0.65}


def peak(simd: str, workers: int) -> Figures:
    with Pool(workers) as pool:
        started = time.perf_counter()
        done = sum(pool.map(lambda _: spin(simd, 10**8), range(workers)))
        return {"gflops": 2 * done / (time.perf_counter() - started) / 1e9}


def zipf_text(words: int, tokens: int) -> np.ndarray:
    """Sentences of 100 independent draws by Zipf's law, in which every word occurs."""
    random = np.random.default_rng(0)
    ids = (words ** random.random(tokens)).astype(np.int64) - 1
    ids[:words] = np.arange(words)
    return random.permutation(ids).reshape(-1, 100)


def training(model_name: str, source: Path | tuple[int, int], simd: str, **options: Any) -> Figures:
    """Millions of examples a second, counted as the kernels report them."""
    os.environ["WORDKILN_SIMD"] = simd
    text = source if isinstance(source, Path) else zipf_text(*source)
    counts = []

    class Counted(getattr(wk, model_name)):
        def _trainer(self, text: Any) -> Trainer:
            trainer = super()._trainer(text)
            run = trainer.run

            def counted(*arguments: Any) -> tuple[float, float]:
                counts.append(tally := run(*arguments))
                return tally

            trainer.run = counted
            return trainer

    model = Counted(wk.Corpus(text, tokenizer="whitespace"), **options).train()
    seconds = sum(epoch.seconds for epoch in model.history)
    return {"words": len(model.wv), "millions": sum(count for _, count in counts) / seconds / 1e6}


def run(bench: Bench) -> None:
    def speed(kernel: str, simd: str, workers: int) -> float:
        model_name, options, _ = KERNELS[kernel]
        options = options | {"workers": workers, "epochs": 2 if kernel in ("CBOW", "GloVe") else 1}
        label = f"{kernel}, {simd}, {workers} threads"
        return bench.measure(label, training, model_name, bench.corpus(), simd, **options)[
            "millions"
        ]

    def share(kernel: str, simd: str) -> float:
        limit = bench.measure(f"FMA peak, {simd}, 2 threads", peak, simd, 2)["gflops"]
        return speed(kernel, simd, 2) * KERNELS[kernel][2] / 1e3 / limit

    usable = usable_instruction_sets()
    best = usable[0]
    one, two = (bench.measure(f"FMA peak, {n} threads", peak, best, n)["gflops"] for n in (1, 2))
    print(f"  the machine's own gain from a second thread: {two / one:.2f}")
    for kernel, (_, _, operations) in KERNELS.items():
        bench.target(
            "two threads over one", speed(kernel, best, 2) / speed(kernel, best, 1), ">=", 1.8
        )
        if operations:
            print(f"  share of the FMA peak: {share(kernel, best):.2f}")
    for simd in filter(SHARE_TARGETS.__contains__, usable):
        bench.target("share of the FMA peak", share("skip-gram", simd), ">=", SHARE_TARGETS[simd])

    size = (20_000, 200_000) if bench.quick else (2_000_000, 20_000_000)
    options = SKIPGRAM | {"epochs": 1, "min_count": 1}
    vast = bench.measure("2 million words", training, "Word2Vec", size, best, **options)
    bench.target("speed over wiki17m's", vast["millions"] / speed("skip-gram", best, 2), ">=", 0.5)
