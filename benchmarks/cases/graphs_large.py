"""The memory that it takes to read 50 million edges from a file, and to walk from every node."""

from pathlib import Path

import numpy as np

from benchmarks.harness import Bench, Figures, measured

DIGITS = 7


def write_edges(path: Path, count: int) -> None:
    """There are 25 edges for each node, and some nodes have very many."""
    random, powers = np.random.default_rng(0), 10 ** np.arange(DIGITS, dtype=np.int32)[::-1]
    with path.open("wb") as file:
        for _ in range(count // 100_000):
            ends = (random.random((100_000, 2)) ** [1, 2] * (count // 25)).astype(np.int32)
            text = np.empty((100_000, 2, DIGITS + 1), np.uint8)
            text[:, :, :DIGITS] = ends[:, :, None] // powers % 10 + ord("0")
            text[:, :, DIGITS] = list(b"\t\n")
            file.write(text.tobytes())


def walked(edges: Path) -> Figures:
    import wordkiln as wk

    figures: Figures = {}
    with measured(figures):
        figures["steps"] = wk.Walks(edges, p=0.5, q=2, length=40, per_node=1).n_tokens
    return figures


def run(bench: Bench) -> None:
    write_edges(edges := bench.scratch / "large.tsv", 200_000 if bench.quick else 50_000_000)
    found = bench.measure("one biased walk from each node", walked, edges)
    bench.target("peak memory in MB", found["peak_mb"], "<=", 3000)
