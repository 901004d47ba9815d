"""Training alone: the share of the cores' FMA peak, two threads against one, a vast vocabulary."""

import os
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import wordkiln as wk
from benchmarks.harness import Bench, Figures
from benchmarks.trainers import CBOW, SKIPGRAM
from wordkiln._native.kernels import spin
from wordkiln.engine.schedules import schedule_for
from wordkiln.models.base import data_of, job_of, learn, source_of
from wordkiln.models.run import Run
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

    def counting(settled: Any, *task: Any) -> Any:
        schedule = schedule_for(job_of(settled, *task), settled.workers)
        run = schedule.step

        def counted(*arguments: Any) -> tuple[float, float]:
            counts.append(tally := run(*arguments))
            return tally

        schedule.step = counted
        return schedule

    model = getattr(wk, model_name)(wk.Corpus(text, tokenizer="whitespace"), **options)
    learn(model, *data_of(model, source_of(model)), Run(), make_schedule=counting)
    seconds = sum(epoch.seconds for epoch in model.history)
    return {"words": len(model.wv), "millions": sum(count for _, count in counts) / seconds / 1e6}


def run(bench: Bench) -> None:
    def job(kernel: str, simd: str, workers: int) -> partial[Figures]:
        model_name, options, _ = KERNELS[kernel]
        options = options | {"workers": workers, "epochs": {"CBOW": 2, "GloVe": 5}.get(kernel, 1)}
        return partial(training, model_name, bench.corpus(), simd, **options)

    best, *others = usable_instruction_sets()
    slower = [("skip-gram", simd) for simd in others if simd in SHARE_TARGETS]
    for kernel, simd in [*((kernel, best) for kernel in KERNELS), *slower]:
        one, two, limit = bench.in_turns(
            {
                f"{kernel}, {simd}, 1 thread": job(kernel, simd, 1),
                f"{kernel}, {simd}, 2 threads": job(kernel, simd, 2),
                f"FMA peak, {simd}, 2 threads": partial(peak, simd, 2),
            }
        )
        bench.target("two threads over one", two["millions"] / one["millions"], ">=", 1.8)
        share = two["millions"] * KERNELS[kernel][2] / 1e3 / limit["gflops"]
        if kernel == "skip-gram" and simd in SHARE_TARGETS:
            bench.target("share of the FMA peak", share, ">=", SHARE_TARGETS[simd])
        elif share:
            print(f"  share of the FMA peak: {share:.2f}")

    size = (20_000, 200_000) if bench.quick else (2_000_000, 20_000_000)
    options = SKIPGRAM | {"epochs": 1, "min_count": 1}
    usual, vast = bench.in_turns(
        {
            "wiki17m": job("skip-gram", best, 2),
            "2 million words": partial(training, "Word2Vec", size, best, **options),
        }
    )
    bench.target("speed over wiki17m's", vast["millions"] / usual["millions"], ">=", 0.5)
