"""Replicas: two on a local Ray beside two threads, a projection, and the quality of many."""

from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import Bench, Figures, measured, quality
from benchmarks.trainers import SKIPGRAM, gensim_skipgram, ours, started_ray

TOKENS, WORDS, TYPES, CORES, BYTES_A_SECOND = 100e9, 10e6, 30e6, 16, 10e9 / 8


def _model(path: Path, **options: Any) -> Any:
    import wordkiln as wk

    return wk.Word2Vec(wk.Corpus(path, tokenizer="whitespace"), **SKIPGRAM | options)


def on_ray(path: Path) -> Figures:
    import wordkiln as wk

    model = _model(path, workers=1)
    with started_ray(), measured(figures := Figures()):
        wk.distributed.train(model, replicas=2)
    figures["training"] = sum(epoch.seconds for epoch in model.history)
    return figures | quality(model.wv.index_to_key, model.wv.vectors)


def simulated(path: Path, replicas: int) -> Figures:
    from tests.simulation import simulate

    first = simulate(model := _model(path, epochs=6), replicas)[0]
    figures = {"sent_mb": first.bytes_sent / 1e6}
    return figures | quality(model.wv.index_to_key, model.wv.vectors)


def constants(path: Path) -> Figures:
    """Seconds on one thread: to read a token, to train it once, to merge a row, to move a byte
    through Ray's store, and to add up a type's counts."""
    import pickle
    from timeit import timeit

    from wordkiln.data.corpus import encoded_of
    from wordkiln.distributed.exchange import Rounds, Table
    from wordkiln.distributed.replicas import Counts
    from wordkiln.engine.merging import Matrix, Merger
    from wordkiln.models.base import source_of
    from wordkiln.runtime.memory import kernel_rows
    from wordkiln.runtime.threads import Pool

    model = _model(path, workers=1, epochs=1)
    corpus = source_of(model)
    read = timeit(lambda: encoded_of(corpus, 1), number=1)
    train, counts = model.train().history[0].seconds, Counts.of(encoded_of(corpus))

    rows, ones = kernel_rows(1_000_000, 100), np.ones(1_000_000, np.float32)
    partners = np.pad(model.embedding("output").vectors[:256], [(0, 0), (0, 12)])
    matrix = Matrix(rows, ones, ones, 0, lambda: partners)
    merger = Merger({"rows": matrix})
    merger.measure()
    table, pool = Table(merger, "rows", Rounds(8, 6, 10**9)), Pool(1)

    def merge() -> None:
        own = table.take(0, pool)
        parts = table.by_owner(own)
        table.merged([parts[0]] * 8, 0.02, 1)
        table.swap(own, parts, pool)
        merged.append(len(own.places))

    rows += 1
    merged, block = list[int](), np.ones(10**8, np.uint8)
    with started_ray():
        import ray

        ray.get(ray.put(block))
        move = timeit(lambda: ray.get(ray.put(block)), number=5) / 5e8
    return {
        "read": read / corpus.n_tokens,
        "train": train / corpus.n_tokens,
        "merge": timeit(merge, number=1) / merged[0],
        "move": move,
        "add": timeit(lambda: counts + pickle.loads(pickle.dumps(counts)), number=1)
        / len(counts.types),
    }


def project(c: Figures) -> None:
    """The formula of docs/distributed.md."""
    from wordkiln.distributed.exchange import Rounds, periods

    one = TOKENS * (c["read"] + 5 * c["train"]) / CORES
    print(f"\nProjection, not measured. One machine: {one / 60:.0f} minutes.")
    for machines in (8, 64):
        for epochs in (5, 6):
            plan = Rounds(machines, epochs, int(TOKENS))
            rounds = epochs * plan.in_an_epoch
            merges = np.mean(rounds / periods(1 / np.arange(1, WORDS, 100), rounds, plan.merges))
            rows = 2 * WORDS * merges
            sent = 2 * 204 * rows * (machines - 1) / machines
            work = (epochs * TOKENS * c["train"] / machines + rows * c["merge"]) / CORES
            # The exchange runs beside the training, but its stages follow each other.
            exchange = sent * (1 / BYTES_A_SECOND + c["move"] / 2)
            start = TOKENS * c["read"] / machines / CORES + np.log2(machines) * TYPES * c["add"]
            start += (2 + np.log2(machines)) * 800 * WORDS / BYTES_A_SECOND
            time = start + max(work, exchange)
            print(
                f"  {machines} machines, {epochs} epochs: start {start:.0f} s, work {work:.0f} s, "
                f"exchange {exchange:.0f} s; {time / 60:.1f} minutes, {one / time:.1f} times"
            )


def run(bench: Bench) -> None:
    path = bench.corpus()
    local = bench.measure("local, 2 threads", ours, "Word2Vec", path, **SKIPGRAM)
    pair = bench.measure("2 replicas of 1 thread", on_ray, path)
    bench.target("time over local", pair["seconds"] / local["seconds"], "<=", 1.2)
    project(bench.measure("constants", constants, path, peer=True))
    for replicas, bar, allowed in ((8, local, 1), (32, None, 0)):
        bar = bar or gensim_skipgram(bench)
        found = bench.measure(f"{replicas} replicas", simulated, path, replicas, peer=True)
        for name, most in (("analogies", 1.5), ("wordsim", 0.015), ("men", 0.015)):
            bench.target(f"{name}, less the bar", found[name] - bar[name], ">=", -allowed * most)
