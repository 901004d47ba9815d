"""From BlogCatalog's edge file to vectors, at node2vec's published settings, against PecanPy.

PecanPy needs NumPy 1, so it runs in an environment of its own. Install it there, and name that
environment's Python in the variable PECANPY_PYTHON.
"""

import json
import lzma
import os
import subprocess
import tempfile
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.harness import DATA, Bench, Figures, measured

# Its fastest mode for each p and q: the first has no bias to apply, and the second suits a graph
# that is as sparse as this one. The time includes compiling, which it does in every process.
PECANPY = """
import json, sys, time
import numpy as np
from pecanpy import pecanpy

edges, output, bias = sys.argv[1], sys.argv[2], float(sys.argv[3])
started = time.perf_counter()
mode = pecanpy.FirstOrderUnweighted if bias == 1 else pecanpy.SparseOTF
graph = mode(p=bias, q=bias, workers=2)
graph.read_edg(edges, weighted=False, directed=False)
vectors = graph.embed(dim=128, num_walks=10, walk_length=80, window_size=10, epochs=1)
print(json.dumps({"seconds": time.perf_counter() - started}))
np.savez(output, nodes=graph.nodes, vectors=vectors)
"""


def f1_scores(nodes: list[str], vectors: np.ndarray, splits: int) -> Figures:
    """As in DeepWalk's paper: logistic regression for each class on half of the nodes, and each
    other node gets as many labels as it really has. The mean over random splits."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import f1_score

    rows = {node: row for row, node in enumerate(sorted(nodes))}
    vectors, labels = vectors[np.argsort(nodes)], np.zeros((len(nodes), 40), bool)
    with lzma.open(DATA / "blogcatalog" / "labels.tsv.xz", "rt") as file:
        for node, label in map(str.split, file):
            if node in rows:
                labels[rows[node], int(label)] = True
    scores = []
    for seed in range(splits):
        known, hidden = np.array_split(np.random.default_rng(seed).permutation(len(nodes)), 2)
        truth = labels[:, labels[known].any(axis=0)]
        fits = (LogisticRegression(max_iter=200).fit(vectors[known], y) for y in truth[known].T)
        margins = np.column_stack([fit.decision_function(vectors[hidden]) for fit in fits])
        guesses = (-margins).argsort().argsort() < truth[hidden].sum(axis=1, keepdims=True)
        means = "micro", "macro"
        scores.append([f1_score(truth[hidden], guesses, average=m, zero_division=0) for m in means])
    return dict(zip(("micro_f1", "macro_f1"), np.mean(scores, axis=0), strict=True))


def ours(edges: Path, bias: float, epochs: int | None, splits: int) -> Figures:
    from scipy import sparse  # noqa: F401  Like the peer's, our imports are not timed.

    from wordkiln import Walks, Word2Vec

    figures: Figures = {}
    with measured(figures):
        walks = Walks(edges, p=bias, q=bias, length=80, per_node=10)
        kv = Word2Vec(walks, vector_size=128, window=10, epochs=epochs, workers=2).train().wv
    return figures | f1_scores(list(kv), kv.vectors, splits)


def pecanpy(edges: Path, bias: float, splits: int) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "vectors.npz"
        command = [os.environ["PECANPY_PYTHON"], "-c", PECANPY, edges, output, str(bias)]
        printed = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
        with np.load(output) as found:
            scores = f1_scores(found["nodes"].tolist(), found["vectors"], splits)
    return json.loads(printed.splitlines()[-1]) | scores


def compare(bench: Bench, bias: float) -> None:
    edges, splits = bench.scratch / "edges.tsv", 1 if bench.quick else 3
    with lzma.open(DATA / "blogcatalog" / "edges.tsv.xz") as file:
        edges.write_bytes(b"".join(islice(file, 300 if bench.quick else None)))
    found = bench.measure(f"wordkiln, p = q = {bias:g}", ours, edges, bias, None, splits)
    bench.measure("wordkiln, 3 epochs", ours, edges, bias, 3, splits)
    bench.target("micro-F1", found["micro_f1"], ">=", 0.38)
    bench.target("macro-F1", found["macro_f1"], ">=", 0.25)
    if "PECANPY_PYTHON" not in os.environ:
        print("  PecanPy is left out, as PECANPY_PYTHON is not set.")
        return
    peer = bench.measure(f"PecanPy, p = q = {bias:g}", pecanpy, edges, bias, splits, peer=True)
    bench.target("times as fast as PecanPy", peer["seconds"] / found["seconds"], ">=", 15)


def run(bench: Bench) -> None:
    compare(bench, 1.0)
