"""Replicas: two on a local Ray beside two threads, and a projection to many machines."""

from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import Bench, Figures, measured, quality
from benchmarks.trainers import SKIPGRAM, ours, started_ray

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


def constants(path: Path) -> Figures:
    """Seconds on one thread: to read a token, to train it once alone and as a replica, to merge
    a row, to move a byte through Ray's store, and to add up a type's counts."""
    import pickle
    from timeit import timeit

    from tests.simulation import Queues, simulate
    from wordkiln.data.corpus import encoded_of
    from wordkiln.distributed.counting import all_counts, owned_counts
    from wordkiln.distributed.exchange import Rounds, Table
    from wordkiln.distributed.transport import Collective
    from wordkiln.engine.merging import Matrix, Merger
    from wordkiln.models.base import source_of
    from wordkiln.runtime.memory import kernel_rows
    from wordkiln.runtime.threads import Pool

    model = _model(path, workers=1, epochs=1)
    corpus = source_of(model)
    read = timeit(lambda: encoded_of(corpus, 1), number=1)
    train, text = model.train().history[0].seconds, encoded_of(corpus)
    simulate(replica := _model(path, epochs=1), 1)
    as_replica = replica.history[0].seconds

    def add() -> None:
        """The words travel twice: to their owners, and from those to the driver."""
        owned = owned_counts(text, Collective(Queues([{}], 0), "", 0, 1))
        all_counts([pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(owned))))])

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
        "alone": train / corpus.n_tokens,
        "train": as_replica / corpus.n_tokens,
        "merge": timeit(merge, number=1) / merged[0],
        "move": move,
        "add": timeit(add, number=1) / len(text.types),
    }


def project(c: Figures) -> dict[int, float]:
    """The formula of docs/distributed.md. Returns how many times faster so many machines are."""
    from wordkiln.distributed.exchange import Rounds, periods

    one = TOKENS * (c["read"] + 5 * c["alone"]) / CORES
    print(f"\nProjection, not measured. One machine: {one / 60:.0f} minutes.")
    gains, epochs = {}, 6
    for machines in (8, 32, 64):
        plan = Rounds(machines, epochs, int(TOKENS))
        rounds = epochs * plan.in_an_epoch
        merges = np.mean(rounds / periods(1 / np.arange(1, WORDS, 100), rounds, plan.merges))
        rows = 2 * WORDS * merges
        sent = 2 * 108 * rows * (machines - 1) / machines
        work = (epochs * TOKENS * c["train"] / machines + rows * c["merge"]) / CORES
        # The exchange runs beside the training, but its stages follow each other.
        exchange = sent * (1 / BYTES_A_SECOND + c["move"] / 2)
        start = TOKENS * c["read"] / machines / CORES + TYPES * c["add"]
        start += (2 + np.log2(machines)) * 800 * WORDS / BYTES_A_SECOND
        time = start + max(work, exchange)
        gains[machines] = one / time
        print(
            f"  {machines} machines, {epochs} epochs: start {start:.0f} s, work {work:.0f} s, "
            f"exchange {exchange:.0f} s; {time / 60:.1f} minutes, {one / time:.1f} times"
        )
    return gains


def run(bench: Bench) -> None:
    path = bench.corpus()
    local = bench.measure("local, 2 threads", ours, "Word2Vec", path, **SKIPGRAM)
    pair = bench.measure("2 replicas of 1 thread", on_ray, path)
    bench.target("time over local", pair["seconds"] / local["seconds"], "<=", 1.3)
    gains = project(bench.measure("constants", constants, path, peer=True))
    bench.target("32 machines over one, projected", gains[32], ">=", 12)
