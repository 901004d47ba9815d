"""The figures of docs/text-encoder.md. The teacher takes about ten minutes of CPU time."""

import csv
import json
import lzma
import warnings

import numpy as np

import wordkiln as wk
from benchmarks.cases.encoder import TEACHER
from benchmarks.harness import DATA


def _lines(path):
    with lzma.open(DATA / path, "rt", encoding="utf-8") as file:
        return [line.rstrip("\n") for line in file]


def _ndcg(relevant):
    """A function from a matrix of scores, by query and text, to the mean nDCG@10."""
    gains = 1 / np.log2(np.arange(2, 12))

    def score(scores):
        best = np.argsort(-scores, axis=1, kind="stable")[:, :10]
        each = zip(best, relevant, strict=True)
        return np.mean([gains[np.isin(b, list(r))].sum() / gains[: len(r)].sum() for b, r in each])

    return score


def scifact():
    """Like the other collections: the texts, the queries, how to score them, and pairs to learn."""
    records = list(map(json.loads, _lines("scifact/corpus.jsonl.xz")))
    rows, relevant = {record["_id"]: row for row, record in enumerate(records)}, {}
    for query, text, _ in map(str.split, _lines("scifact/qrels.tsv.xz")[1:]):
        relevant.setdefault(query, set()).add(rows[text])
    queries = {q["_id"]: q["text"] for q in map(json.loads, _lines("scifact/queries.jsonl.xz"))}
    texts = [f"{record['title']} {record['text']}" for record in records]
    return texts, [queries[key] for key in relevant], _ndcg(list(relevant.values())), None


def banking77():
    def read(name):
        with (DATA / "banking77" / name).open(encoding="utf-8", newline="") as file:
            return np.array([(row["text"], row["category"]) for row in csv.DictReader(file)]).T

    def score(scores):
        return np.mean(labels[scores.argmax(axis=1)] == expected)

    (texts, labels), (queries, expected) = read("train.csv"), read("test.csv")
    return texts.tolist(), queries.tolist(), score, None


def questions(name):
    """A random fifth of the questions is held out. All the answers are searched."""
    pairs = [tuple(line.split("\t")) for line in _lines(f"{name}/pairs.tsv.xz")]
    rows = {answer: row for row, answer in enumerate(dict.fromkeys(pair[1] for pair in pairs))}
    relevant = {}
    for question, answer in pairs:
        relevant.setdefault(question, set()).add(rows[answer])
    held_out = np.random.default_rng(0).permutation(list(relevant))[: len(relevant) // 5].tolist()
    score, unseen = _ndcg([relevant[question] for question in held_out]), set(held_out)
    return list(rows), held_out, score, [pair for pair in pairs if pair[0] not in unseen]


def scored(embed, texts, queries, score):
    found = embed(texts)
    return float(score(embed(queries) @ (found.T / np.linalg.norm(found, axis=1).clip(1e-9))))


def distilled(folder):
    """model2vec's distillation of the teacher, which needs PyTorch."""
    from model2vec.distill import distill

    distill("sentence-transformers/all-MiniLM-L6-v2", pca_dims=256).save_pretrained(folder)
    return {}


def quality(name, folder, quick):
    warnings.simplefilter("ignore")
    *task, pairs = {"SciFact": scifact, "banking77": banking77}.get(name, lambda: questions(name))()
    texts, pairs = task[0][: 100 if quick else None], pairs and pairs[: 100 if quick else None]
    static = wk.KeyedVectors.load(folder)
    tables = {
        "skipgram": wk.Word2Vec(texts, architecture="skipgram").train().wv,
        "alone": wk.TextEncoder(texts).train().wv,
        "model2vec": static,
        "init": wk.TextEncoder(texts, init=static).train().wv,
    }
    if pairs:
        tables["pairs"] = wk.TextEncoder(texts, pairs=pairs).train().wv
    elif not quick:
        tables["teacher"] = wk.TextEncoder(texts, teacher=TEACHER).train().wv
    return {label: scored(table.embed, *task) for label, table in tables.items()}


def run(bench):
    bench.measure("distilling", distilled, folder := bench.scratch / "distilled", peer=True)
    targets = {
        "SciFact": {"alone": 0.62, "teacher": 0.65},
        "banking77": {"alone": 0.84, "teacher": 0.91},
    }
    for name in *targets, "squad_pairs", "medquad":
        figures = bench.measure(name, quality, name, folder, bench.quick)
        bench.target(f"{name}, above skip-gram", figures["alone"] - figures["skipgram"], ">=", 0)
        for label in targets.get(name, {}).keys() & figures.keys():
            bench.target(f"{name}, {label}", figures[label], ">=", targets[name][label])
