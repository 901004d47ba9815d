"""PPMI and its SVD, beside the same model written with NumPy and SciPy."""

from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.harness import Bench, Figures, measured, quality
from benchmarks.trainers import ours

SIZE, WINDOW, MIN_COUNT, WORKERS = 100, 5, 5, 2


def numpy_and_scipy(path: Path) -> Figures:
    """Our defaults: linear weights, context smoothing of 0.75, and an eigenvalue power of 0.5."""
    from scipy import sparse
    from scipy.sparse.linalg import svds
    from threadpoolctl import threadpool_limits

    figures = Figures()
    with measured(figures), threadpool_limits(WORKERS):
        lines = [line.split() for line in path.read_text("utf-8").splitlines()]
        frequencies = Counter(token for line in lines for token in line)
        keys = [word for word, count in frequencies.most_common() if count >= MIN_COUNT]
        index = {word: number for number, word in enumerate(keys)}
        rows = [[index[token] for token in line if token in index] for line in lines]
        ids = np.fromiter((word for row in rows for word in row), np.int32)
        line_of = np.repeat(np.arange(len(rows)), [len(row) for row in rows])

        counts = sparse.csr_array((len(keys), len(keys)), dtype=np.float32)
        for distance in range(1, WINDOW + 1):
            together = line_of[distance:] == line_of[:-distance]
            pairs = ids[distance:][together], ids[:-distance][together]
            weights = np.full(len(pairs[0]), (WINDOW + 1 - distance) / WINDOW, np.float32)
            counts += sparse.csr_array((weights, pairs), shape=counts.shape)
        cells = (counts + counts.T).tocoo()

        words, contexts = cells.sum(axis=1), cells.sum(axis=0) ** 0.75
        pmi = np.log(cells.data * contexts.sum() / words[cells.row] / contexts[cells.col])
        ppmi = sparse.csr_array((np.maximum(pmi, 0), (cells.row, cells.col)), shape=cells.shape)
        ppmi.eliminate_zeros()
        left, values, _ = svds(ppmi, SIZE, random_state=1)
    return figures | quality(keys, left * np.sqrt(values))


def run(bench: Bench) -> None:
    peer = bench.measure("NumPy counting and svds", numpy_and_scipy, bench.corpus(), peer=True)
    options = {"vector_size": SIZE, "window": WINDOW, "min_count": MIN_COUNT, "workers": WORKERS}
    own = bench.measure("PPMI and SVD", ours, "PPMI", bench.corpus(), **options)
    bench.target("speed over NumPy and SciPy", peer["seconds"] / own["seconds"], ">=", 2)
    bench.target("analogies", own["analogies"], ">=", 32)
    bench.target("WordSim-353", own["wordsim"], ">=", 0.63)
    bench.target("MEN", own["men"], ">=", 0.63)
