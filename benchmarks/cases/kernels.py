"""Training alone: two threads against one and against two processes, and a vast vocabulary."""

import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

import wordkiln as wk
from benchmarks.harness import Bench, Figures
from benchmarks.trainers import CBOW, SKIPGRAM
from wordkiln.engine.schedules import schedule_for
from wordkiln.models.base import data_of, job_of, learn, source_of
from wordkiln.models.run import Run
from wordkiln.runtime.cpu import usable_instruction_sets

KERNELS = {
    "skip-gram": ("Word2Vec", SKIPGRAM),
    "deterministic": ("Word2Vec", SKIPGRAM | {"deterministic": True}),
    "per-pair": ("Word2Vec", SKIPGRAM | {"share_negatives": False}),
    "CBOW": ("Word2Vec", CBOW | {"architecture": "cbow"}),
    "hierarchical": ("Word2Vec", SKIPGRAM | {"objective": "hierarchical", "negative": 0}),
    "subwords": ("FastText", SKIPGRAM),
    "GloVe": ("GloVe", {"window": 10}),
}


def side_by_side(job: partial[Figures]) -> Figures:
    """The summed rate of two processes, which share no memory."""
    with ProcessPoolExecutor(2, get_context("spawn")) as processes:
        runs = [processes.submit(job) for _ in range(2)]
        return {"millions": sum(run.result()["millions"] for run in runs)}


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
        model_name, options = KERNELS[kernel]
        options = options | {"workers": workers, "epochs": {"CBOW": 2, "GloVe": 5}.get(kernel, 1)}
        return partial(training, model_name, bench.corpus(), simd, **options)

    best = usable_instruction_sets()[0]
    for kernel in KERNELS:
        one, two, apart = bench.in_turns(
            {
                f"{kernel}, 1 thread": job(kernel, best, 1),
                f"{kernel}, 2 threads": job(kernel, best, 2),
                f"{kernel}, 2 processes": partial(side_by_side, job(kernel, best, 1)),
            }
        )
        print(f"  two threads over one: {two['millions'] / one['millions']:.2f}")
        bench.target(
            "two threads over two processes", two["millions"] / apart["millions"], ">=", 0.9
        )

    size = (20_000, 200_000) if bench.quick else (2_000_000, 20_000_000)
    options = SKIPGRAM | {"epochs": 1, "min_count": 1}
    usual, vast = bench.in_turns(
        {
            "wiki17m": job("skip-gram", best, 2),
            "2 million words": partial(training, "Word2Vec", size, best, **options),
        }
    )
    bench.target("speed over wiki17m's", vast["millions"] / usual["millions"], ">=", 0.5)
