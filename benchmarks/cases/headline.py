"""From a text file to vectors, beside gensim's fastest path and fastText.

Each peer runs right before our side of its row, since a machine's speed drifts.
"""

from benchmarks.harness import STANDARD, Bench
from benchmarks.trainers import CBOW, GLOVE, SKIPGRAM, compare, fasttext, gensim, ours
from wordkiln.runtime.cpu import usable_instruction_sets

WIDE = {"vector_size": 300}
TREE = SKIPGRAM | {"negative": 0}
# The rate, the buckets and the noise exponent are fastText's own.
SUBWORDS = STANDARD | {"epochs": 1, "alpha": 0.05, "bucket": 2_000_000, "ns_exponent": 0.5}
# gensim reaches a given quality soonest as we do: with CBOW at a high rate, and the blend.
GENSIM_BEST = CBOW | {"epochs": 6, "blend": True}
RATES = 0.075, 0.1
# Times the peer's speed, with AVX-512 and with AVX2.
TARGETS = {
    "skip-gram": (36, 26),
    "300 dimensions": (24, 14),
    "CBOW": (18, 12),
    "hierarchical": (10, 8),
    "subwords": (20, 15),
}


def run(bench: Bench) -> None:
    path, sets = bench.corpus(), usable_instruction_sets()

    def peer(label, **options):
        return bench.measure(f"gensim {label}", gensim, "Word2Vec", path, peer=True, **options)

    def row(label, theirs, model="Word2Vec", **options):
        found = bench.measure(f"{label}, {sets[0]}", ours, model, path, **options)
        compare(bench, found, theirs, TARGETS[label][sets[0] != "avx512"])
        if sets[0] == "avx512":  # and as many runs with AVX2 as a peer gets
            second = bench.measure(
                f"{label}, avx2", ours, model, path, "avx2", peer=True, **options
            )
            compare(bench, second, theirs, TARGETS[label][1])
        return found

    skipgram = peer("skip-gram", sg=1, **STANDARD)
    default = row("skip-gram", skipgram, **SKIPGRAM)
    found = bench.measure("deterministic", ours, "Word2Vec", path, deterministic=True, **SKIPGRAM)
    bench.target("time over the default's", found["seconds"] / default["seconds"], "<=", 1.25)
    found = bench.measure("GloVe", ours, "GloVe", path, **GLOVE)
    bench.target("times gensim's skip-gram", skipgram["seconds"] / found["seconds"], ">=", 30)

    row("CBOW", peer("CBOW", sg=0, **CBOW), architecture="cbow", **CBOW)
    blends = [peer(f"blend at {rate}", sg=0, **GENSIM_BEST | {"alpha": rate}) for rate in RATES]
    best = max(blends, key=lambda figures: figures["analogies"])
    found = bench.measure("no options", ours, "Word2Vec", path, workers=2)
    print(f"  times the speed of gensim's best: {best['seconds'] / found['seconds']:.1f}")

    original = bench.measure("fastText", fasttext, path, peer=True, **SUBWORDS)
    found = row("subwords", original, "FastText", **SUBWORDS)
    bench.target("peak memory over fastText's", found["peak_mb"] / original["peak_mb"], "<=", 1)

    theirs = peer("hierarchical", sg=1, hs=1, **TREE)
    row("hierarchical", theirs, objective="hierarchical", **TREE)
    row("300 dimensions", peer("300 dimensions", sg=1, **STANDARD | WIDE), **SKIPGRAM | WIDE)

    once = SKIPGRAM | {"epochs": 1}
    plain = bench.measure("fastText without subwords", fasttext, path, peer=True, **once)
    found = bench.measure("skip-gram, one epoch", ours, "Word2Vec", path, **once)
    print(f"  times its speed: {plain['seconds'] / found['seconds']:.1f}")
