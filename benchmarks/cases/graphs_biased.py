"""The case `graphs` with the p and q that node2vec's paper chose for BlogCatalog."""

from benchmarks.cases.graphs import compare
from benchmarks.harness import Bench


def run(bench: Bench) -> None:
    compare(bench, 0.25)
