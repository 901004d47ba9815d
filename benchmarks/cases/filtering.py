"""Filtering shards by language beside datatrove with fastText, and one text a call beside fastText.

Both sides read the same shards, use lid.176.ftz on two cores, and write the documents that are
English with a probability of 0.65, with their language and its score.
"""

import csv
import gzip
import json
import lzma
import shutil
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from benchmarks.harness import DATA, Bench, Figures, measured

LID = str(DATA / "fasttext/lid.176.ftz")
SHARDS, CORES = 8, 2


def documents(bench: Bench) -> list[str]:
    """Film reviews, stretches of Wikipedia and stretches of other languages: 1.4 KB on average.

    None is repeated, since we remember words that we have met.
    """
    with lzma.open(DATA / "imdb/reviews.csv.xz", "rt", encoding="utf-8", newline="") as file:
        texts = [row["text"] for row in csv.DictReader(file)]
    lines = bench.corpus().read_text("utf-8").splitlines()
    texts += ["\n".join(lines[at : at + 3]) for at in range(0, len(lines), 3)]
    for path in [DATA / "corpus/prose.txt", *sorted((DATA / "text").glob("*.txt"))]:
        text = path.read_text("utf-8")
        texts += [text[at : at + 1_000] for at in range(0, len(text), 1_000)]
    return texts[:: 20 if bench.quick else 2]


def write_shards(folder: Path, texts: list[str], ending: str) -> Path:
    folder.mkdir()
    for shard in range(SHARDS):
        records = (
            {"id": f"{shard}/{n}", "text": text, "metadata": {"url": f"https://example.org/{n}"}}
            for n, text in enumerate(texts[shard::SHARDS])
        )
        data = "".join(json.dumps(r, ensure_ascii=False) + "\n" for r in records).encode()
        (folder / f"{shard}{ending}").write_bytes(
            gzip.compress(data, 4) if ending.endswith(".gz") else data
        )
    return folder


def written(folder: Path) -> Figures:
    """The documents and the megabytes in a folder, which is then deleted."""
    files = [path.read_bytes() for path in folder.glob("*.jsonl*")]
    shutil.rmtree(folder)
    texts = (gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data for data in files)
    return {"kept": sum(t.count(b"\n") for t in texts), "written_mb": sum(map(len, files)) / 1e6}


def ours(shards: Path) -> Figures:
    import wordkiln as wk

    run, output = wk.filter, shards.with_suffix(".ours")
    with measured(figures := Figures()):
        run(shards, output, LID, keep="en", threshold=0.65, add="language", workers=CORES)
    return figures | written(output)


@cache
def fasttext_model(path: str) -> Any:
    """With the one change that fastText's builds for NumPy 2 make."""
    import fasttext
    import numpy as np

    fasttext.FastText.np = SimpleNamespace(array=lambda values, copy=None: np.asarray(values))
    return fasttext.FastText._FastText(path)


def datatrove_task(shards: Path, rank: int) -> None:
    """What datatrove's executor does in each of its processes, without its logs."""
    from datatrove.pipeline.filters import LanguageFilter
    from datatrove.pipeline.readers import JsonlReader
    from datatrove.pipeline.writers import JsonlWriter
    from loguru import logger

    logger.remove()
    LanguageFilter._requires_dependencies = []  # it asks for one build of fastText by name
    language = LanguageFilter("en", 0.65)
    language.model._model = fasttext_model(LID)  # or it would download the large model
    compression = "gzip" if any(shards.glob("*.gz")) else None
    writer = JsonlWriter(str(shards.with_suffix(".theirs")), compression=compression)
    data = None
    for step in JsonlReader(str(shards)), language, writer:
        data = step(data, rank, CORES)
    for _ in data:
        pass


def datatrove(shards: Path) -> Figures:
    """Its processes are forked after all imports, so that it pays nothing for starting them."""
    import multiprocessing

    import datatrove.pipeline.filters
    import datatrove.pipeline.readers
    import datatrove.pipeline.writers  # noqa: F401
    import fasttext  # noqa: F401

    with multiprocessing.get_context("fork").Pool(CORES) as pool, measured(figures := Figures()):
        pool.map(partial(datatrove_task, shards), range(CORES), 1)
    return {"seconds": figures["seconds"]} | written(shards.with_suffix(".theirs"))


def one_text_a_call(path: str, texts: list[str], k: int, is_ours: bool) -> Figures:
    from wordkiln.compat import fasttext

    predict = (fasttext.load_model if is_ours else fasttext_model)(path).predict
    predict("a first call")
    with measured(figures := Figures()):
        for text in texts:
            predict(text, k=k)
    return {"seconds": figures["seconds"], "microseconds": 1e6 * figures["seconds"] / len(texts)}


def run(bench: Bench) -> None:
    texts = documents(bench)
    for ending in ".jsonl.gz", ".jsonl":
        shards = write_shards(bench.scratch / ending.replace(".", "-"), texts, ending)
        peer = bench.measure(f"{len(texts):,} in {ending}, datatrove", datatrove, shards, peer=True)
        found = bench.measure(f"{len(texts):,} in {ending}, ours", ours, shards)
        bench.target("times datatrove's speed", peer["seconds"] / found["seconds"], ">=", 5)
        bench.target("documents kept by only one", abs(peer["kept"] - found["kept"]), "<=", 1)
    large = write_shards(bench.scratch / "large", texts * 3, ".jsonl")
    tripled = bench.measure("three times as many, ours", ours, large)
    bench.target("its memory over the other's", tripled["heap_mb"] / found["heap_mb"], "<=", 1.25)

    with (DATA / "banking77/train.csv").open(encoding="utf-8", newline="") as file:
        tickets = [" ".join(row["text"].lower().split()) for row in csv.DictReader(file)]
    tickets = tickets[: 500 if bench.quick else None]
    reviews = [" ".join(text.split()) for text in texts[: 100 if bench.quick else 2_000]]
    bank = str(DATA / "fasttext/bank_softmax.bin")
    for name, *call in [
        ("lid.176, tickets", LID, tickets, 1),
        ("lid.176, reviews, k=-1", LID, reviews, -1),
        ("77 labels, tickets", bank, tickets, 1),
        ("77 labels, tickets, k=-1", bank, tickets, -1),
    ]:
        sides = {f"{name}, fastText": False, f"{name}, stand-in": True}
        peer, found = bench.in_turns(
            {n: partial(one_text_a_call, *call, s) for n, s in sides.items()}
        )
        bench.target("times fastText's speed", peer["seconds"] / found["seconds"], ">=", 1)
