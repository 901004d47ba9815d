"""What the cases on search share: collections with judged queries, and timed queries."""

import csv
import lzma
import time
from importlib.util import find_spec
from statistics import median

import wordkiln as wk
from benchmarks.harness import DATA, measured
from wordkiln.evaluate.judgements import judged_queries
from wordkiln.search.sources import KeyedSource

COLLECTIONS = "scifact", "squad_pairs", "medquad", "banking77"


def collection(name):
    """The texts, the queries, and for each query the positions of the texts that are relevant."""
    if name == "scifact":
        texts, keys = KeyedSource(DATA / name / "corpus.jsonl.xz", "_id", ["title", "text"]).read()
        judged = judged_queries(DATA / name, None, "test").values()
        positions = {key: position for position, key in enumerate(keys)}
        return texts, [q for q, _ in judged], [[positions[key] for key in g] for _, g in judged]
    if name == "banking77":
        train, test = (_tickets(part) for part in ("train", "test"))
        by_label = {}
        for position, (_, label) in enumerate(train):
            by_label.setdefault(label, []).append(position)
        return [t for t, _ in train], [t for t, _ in test], [by_label[label] for _, label in test]
    answers, relevant = {}, {}
    with lzma.open(DATA / name / "pairs.tsv.xz", "rt", encoding="utf-8", newline="\n") as lines:
        for question, answer in (line.rstrip("\n").split("\t") for line in lines):
            relevant.setdefault(question, []).append(answers.setdefault(answer, len(answers)))
    return list(answers), list(relevant), list(relevant.values())


def _tickets(part):
    with open(DATA / "banking77" / f"{part}.csv", encoding="utf-8", newline="") as table:
        return list(csv.reader(table))[1:]


def bm25s_search(texts, backend="numpy"):
    """A function from queries to the best ten positions of each, by bm25s on English stems."""
    import bm25s
    import Stemmer

    quiet, stemmer = {"show_progress": False}, Stemmer.Stemmer("english")
    index = bm25s.BM25(backend=backend)
    index.index(bm25s.tokenize(texts, stemmer=stemmer, **quiet), **quiet)

    def search(queries, threads=0):
        tokens = bm25s.tokenize(queries, stemmer=stemmer, return_ids=False, **quiet)
        return index.retrieve(tokens, k=10, n_threads=threads, **quiet).documents

    return search


def _rate(queries, call):
    """Queries a second, from strings to results: the median of three runs."""
    seconds = []
    for _ in range(3):
        started = time.perf_counter()
        call(queries)
        seconds.append(time.perf_counter() - started)
    return len(queries) / median(seconds)


def query_rates(load, tool):
    """The time and memory to build, and then queries a second, in a batch and one by one."""
    (texts, queries), figures = load()[:2], {}
    if tool == "wordkiln":
        with measured(figures):
            index = wk.TextIndex(texts, workers=2).train()
        batch, single = _rate(queries, index.search_batch), index.search
        found, exact = (index.search_batch(queries[:100], exact=each) for each in (False, True))
        shared = sum(len(set(a) & set(b)) for a, b in zip(found, exact, strict=True))
        figures["share_of_exact"] = shared / sum(map(len, exact))
    else:
        with measured(figures):
            search = bm25s_search(texts, tool)
        batch = max(_rate(queries, lambda some, n=n: search(some, n)) for n in (0, 2))

        def single(query):
            return search([query])

    return figures | {"batch": batch, "single": _rate(queries, lambda q: list(map(single, q)))}


def compare_rates(bench, load):
    """Hybrid queries against the keyword queries of bm25s, as it is installed by default."""
    theirs = bench.measure("bm25s", query_rates, load, "numpy", peer=True)
    ours = bench.measure("wordkiln, hybrid", query_rates, load, "wordkiln")
    for kind in "batch", "single":
        bench.target(f"{kind} queries, times bm25s's speed", ours[kind] / theirs[kind], ">=", 1)
    if find_spec("numba"):
        bench.measure("bm25s with Numba", query_rates, load, "numba", peer=True)
    return ours
