"""From text to counted ids: against gensim, on threads, and in many small files."""

import time
from pathlib import Path

from benchmarks.harness import Bench, Figures, measured


def ours(path: Path, tokenizer: str, workers: int) -> Figures:
    """`serial` is the CPU time of the calling thread, which only waits while the others work."""
    from wordkiln.data.corpus import Corpus, encoded_of

    figures, started = Figures(), time.thread_time()
    with measured(figures):
        text = encoded_of(Corpus(path, tokenizer=tokenizer), workers)
    figures["serial"] = time.thread_time() - started
    return figures | {"tokens": text.n_tokens, "checksum": text.checksum()}


def gensim(path: Path) -> Figures:
    from gensim.models import Word2Vec

    figures, model = Figures(), Word2Vec(min_count=5)
    with measured(figures):
        model.build_vocab(corpus_file=str(path))
    return figures | {"tokens": model.corpus_total_words}


def small_files(folder: Path, as_strings: bool) -> Figures:
    from wordkiln import Corpus

    figures = Figures()
    with measured(figures):
        source = [file.read_text() for file in sorted(folder.iterdir())] if as_strings else folder
        figures["tokens"] = Corpus(source).n_tokens
    return figures


def run(bench: Bench) -> None:
    path = bench.corpus()
    peer = bench.measure("gensim build_vocab", gensim, path, peer=True)
    for tokenizer, share in [("whitespace", 0.25), ("words", 0.5)]:
        # The run with 32 threads shows the serial part of a large machine, on any machine.
        one, two, many = (
            bench.measure(f"Corpus, {tokenizer}, workers={workers}", ours, path, tokenizer, workers)
            for workers in (1, 2, 32)
        )
        bench.target("share of gensim's time", two["seconds"] / peer["seconds"], "<=", share)
        bench.target(
            "different sets of ids", len({f["checksum"] for f in (one, two, many)}), "<=", 1
        )
        print(
            f"  two threads over one: {one['seconds'] / two['seconds']:.2f}; "
            f"serial share with 32: {many['serial'] / one['seconds']:.2f}"
        )

    (folder := bench.scratch / "small-files").mkdir(exist_ok=True)
    for number, line in enumerate(bench.corpus(20_000).read_bytes().splitlines()):
        (folder / f"{number}.txt").write_bytes(line)
    files = bench.measure("Corpus, a file for each line", small_files, folder, False)
    strings = bench.measure("Corpus, those files read by Python", small_files, folder, True)
    bench.target(
        "time of the folder over the strings'", files["seconds"] / strings["seconds"], "<=", 3
    )
