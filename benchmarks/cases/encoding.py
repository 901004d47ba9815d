"""From a text file to counted ids, against gensim's `build_vocab`."""

from pathlib import Path

from benchmarks.harness import Bench, Figures, measured


def ours(path: Path, tokenizer: str) -> Figures:
    from wordkiln import Corpus

    figures = Figures()
    with measured(figures):
        figures["tokens"] = Corpus(path, tokenizer=tokenizer).n_tokens
    return figures


def gensim(path: Path) -> Figures:
    from gensim.models import Word2Vec

    figures, model = Figures(), Word2Vec(min_count=5)
    with measured(figures):
        model.build_vocab(corpus_file=str(path))
    return figures | {"tokens": model.corpus_total_words}


def run(bench: Bench) -> None:
    peer = bench.measure("gensim build_vocab", gensim, bench.corpus(), peer=True)
    for tokenizer, share in [("whitespace", 0.25), ("words", 0.5)]:
        figures = bench.measure(f"Corpus, {tokenizer}", ours, bench.corpus(), tokenizer)
        bench.target("share of gensim's time", figures["seconds"] / peer["seconds"], "<=", share)
