"""Hybrid queries a second on SciFact, beside the keyword queries of bm25s."""

from functools import partial

from benchmarks.searching import collection, compare_rates


def scifact(count):
    texts, queries, _ = collection("scifact")
    return texts[:count], queries


def run(bench):
    compare_rates(bench, partial(scifact, 300 if bench.quick else None))
