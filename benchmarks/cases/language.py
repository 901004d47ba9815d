"""The neural language model against the trigram, and their mixture."""

from pathlib import Path

import wordkiln as wk
from benchmarks.harness import Bench, Figures, measured

Sentences = list[list[str]]


def split(path: Path, *sizes: int) -> list[Sentences]:
    """Stretches of the text, one after the other, with exactly these numbers of tokens."""
    parts = []
    with path.open(encoding="utf-8") as lines:
        for size in sizes:
            part: Sentences = []
            while size:
                part.append(next(lines).split()[:size])
                size -= len(part[-1])
            parts.append(part)
    return parts


def language_models(path: Path, tokens: int, words: int) -> Figures:
    figures: Figures = {}
    with measured(figures):
        train, validation, test = map(wk.Corpus, split(path, tokens, tokens // 10, tokens // 10))
        options = {"min_count": 1, "max_final_vocab": words, "workers": 2}
        trigram = wk.NGramLM(train, **options).train(progress=False)
        neural = wk.NeuralLM(train, **options).train(progress=False)
        mixture = wk.MixtureLM(neural, trigram, validation=validation)
        for name, model in (("trigram", trigram), ("neural", neural), ("mixture", mixture)):
            figures[name] = model.perplexity(test)
    return {**figures, "weight": mixture.weight}


def run(bench: Bench) -> None:
    tokens, words = (30_000, 500) if bench.quick else (1_000_000, 10_000)
    label = f"test perplexity, {tokens:,} tokens, {words:,} words"
    ours = bench.measure(label, language_models, bench.corpus(), tokens, words)
    bench.target("NeuralLM's perplexity / the trigram's", ours["neural"] / ours["trigram"], "<=", 1)
    bench.target("the mixture's / the trigram's", ours["mixture"] / ours["trigram"], "<=", 0.9)
    bench.target("seconds", ours["seconds"], "<=", 600)
    bench.target("peak MB", ours["peak_mb"], "<=", 1000)
