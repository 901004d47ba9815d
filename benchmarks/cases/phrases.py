"""Learning phrases from a text file and joining them in all of it, against gensim's `Phrases`."""

from pathlib import Path

from benchmarks.harness import Bench, Figures, measured


def ours(path: Path, found: Path) -> Figures:
    from wordkiln import Corpus

    figures = Figures()
    with measured(figures):
        corpus = Corpus(path, tokenizer="whitespace", phrases=True)
        figures["tokens"] = corpus.n_tokens
    found.write_text("\n".join(corpus.phrases), "utf-8")
    return figures


def gensim(path: Path, found: Path) -> Figures:
    from gensim.models import Phrases

    figures = Figures()
    with measured(figures), path.open(encoding="utf-8") as lines:
        frozen = Phrases(map(str.split, lines)).freeze()
        lines.seek(0)
        figures["tokens"] = sum(len(frozen[line.split()]) for line in lines)
    found.write_text("\n".join(frozen.phrasegrams), "utf-8")
    return figures


def run(bench: Bench) -> None:
    lists = bench.scratch / "our-phrases.txt", bench.scratch / "gensim-phrases.txt"
    figures = bench.measure("Corpus with phrases", ours, bench.corpus(), lists[0])
    peer = bench.measure("gensim Phrases", gensim, bench.corpus(), lists[1], peer=True)
    found, wanted = (set(path.read_text("utf-8").split()) for path in lists)
    bench.target("times gensim's speed", peer["seconds"] / figures["seconds"], ">=", 10)
    bench.target("share found by both", len(found & wanted) / len(found | wanted), ">=", 0.99)
