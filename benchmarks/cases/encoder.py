"""Training a `TextEncoder` on SciFact beside sentence-transformers, and its memory.

The peer is its `StaticEmbedding` of the same size, under its symmetric in-batch loss and AdamW, for
as many steps of as many crops. Its loop is bare, without the overhead of its trainer. A few of its
steps are timed, and the rest are taken to cost the same. Our time includes reading the texts and
choosing the starting rows.
"""

import json
import lzma
import time

import numpy as np

import wordkiln as wk
from benchmarks.harness import DATA, measured

BATCH, PEER_STEPS, WORKERS = 512, 12, 2
TEACHER = "Xenova/all-MiniLM-L6-v2"


def abstracts(quick):
    with lzma.open(DATA / "scifact" / "corpus.jsonl.xz", "rt", encoding="utf-8") as file:
        records = list(map(json.loads, file))[: 100 if quick else None]
    return [f"{record['title']} {record['text']}" for record in records]


def ours(quick):
    texts, figures = abstracts(quick), {}
    wk.TextEncoder(["imports are timed", "on neither side"]).train()
    with measured(figures):
        model = wk.TextEncoder(texts, workers=WORKERS).train()
    steps = model.epochs * -(-len(texts) // BATCH)
    return figures | {"steps": steps, "words": len(model.wv)}


def peer(quick):
    import torch
    from sentence_transformers import SentenceTransformer, losses, models
    from tokenizers import Tokenizer, normalizers, pre_tokenizers
    from tokenizers.models import WordLevel

    torch.set_num_threads(WORKERS)
    texts, random = abstracts(quick), np.random.default_rng(0)
    words = {word: number for number, word in enumerate(["[UNK]", *wk.Corpus(texts).counts])}
    tokenizer = Tokenizer(WordLevel(words, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    table = models.StaticEmbedding(tokenizer, embedding_dim=256)
    model = SentenceTransformer(modules=[table], device="cpu")
    loss = losses.MultipleNegativesSymmetricRankingLoss(model, scale=10)
    optimizer, seconds = torch.optim.AdamW(model.parameters(), lr=0.2, fused=True), []
    for _ in range(3 if quick else PEER_STEPS):
        crops, rests = [], []
        for number in random.permutation(len(texts))[:BATCH]:
            tokens, size = texts[number].split(), random.integers(8, 33)
            start = random.integers(max(1, len(tokens) - size))
            crops.append(" ".join(tokens[start : start + size]))
            rests.append(" ".join(tokens[:start] + tokens[start + size :]))
        started = time.perf_counter()
        optimizer.zero_grad()
        loss([model.preprocess(crops), model.preprocess(rests)], None).backward()
        optimizer.step()
        seconds.append(time.perf_counter() - started)
    return {"seconds_a_step": float(np.median(seconds[1:]))}


def memory(path):
    figures = {}
    with measured(figures):
        model = wk.TextEncoder(path, workers=WORKERS, epochs=1, max_final_vocab=30_000).train()
    return figures | {"tokens": sum(model.counts.values())}


def beside_the_teacher(quick):
    """Texts a second. The teacher is timed on a few of them."""
    from wordkiln.models.encoder.transformer import Transformer
    from wordkiln.runtime.threads import Pool

    texts, teacher = abstracts(quick), Transformer(TEACHER)
    vectors, few = wk.TextEncoder(texts, epochs=1).train().wv, texts[: 4 if quick else 100]
    with Pool(WORKERS) as pool:
        teacher.encode(["Opening it is not timed."], pool)
        started = time.perf_counter()
        teacher.encode(few, pool)
    between = time.perf_counter()
    vectors.embed(texts, workers=WORKERS)
    rates = len(few) / (between - started), len(texts) / (time.perf_counter() - between)
    return {"teacher": rates[0], "embed": rates[1], "times": rates[1] / rates[0]}


def run(bench):
    trained = bench.measure("SciFact", ours, bench.quick)
    theirs = bench.measure("SciFact, sentence-transformers", peer, bench.quick, peer=True)
    ratio = trained["steps"] * theirs["seconds_a_step"] / trained["seconds"]
    bench.target("times sentence-transformers' speed", ratio, ">=", 10)
    bench.measure("embed beside MiniLM", beside_the_teacher, bench.quick)
    small, large = (
        bench.measure(f"memory, {name} of wiki17m", memory, bench.corpus(lines))
        for name, lines in (("a quarter", 57_000), ("all", None))
    )
    # A corpus of under 25 million tokens is held in memory, at 4 bytes for each.
    growth = 1e6 * (large["heap_mb"] - small["heap_mb"]) / max(1, large["tokens"] - small["tokens"])
    bench.target("bytes for each further token", growth, "<=", 8)
