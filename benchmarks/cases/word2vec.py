"""Skip-gram and CBOW from text file to vectors, beside gensim's fastest path."""

from functools import partial

from benchmarks.harness import STANDARD, Bench
from benchmarks.trainers import CBOW, SKIPGRAM, compare, gensim, gensim_skipgram, ours
from wordkiln.runtime.cpu import usable_instruction_sets

# Times gensim's speed: skip-gram, skip-gram at 300 dimensions, CBOW.
TARGETS = {"avx512": (30, 20, 14), "avx2": (22, 14, 11), "neon": (15, 10, 7)}
SOONEST = {"epochs": 4, "alpha": 0.04, "sample": 3e-5, "workers": 2}


def run(bench: Bench) -> None:
    def measure(label, job, **options):
        return bench.measure(label, job, "Word2Vec", bench.corpus(), **options)

    us, peer = partial(measure, job=ours), partial(measure, job=gensim, peer=True)
    skipgram = gensim_skipgram(bench)
    wide = peer("gensim skip-gram, 300 dimensions", sg=1, **STANDARD | {"vector_size": 300})
    cbow = peer("gensim CBOW", sg=0, **CBOW)

    for simd in filter(TARGETS.__contains__, usable_instruction_sets()):
        found = us(f"skip-gram, {simd}", simd=simd, **SKIPGRAM)
        compare(bench, found, skipgram, TARGETS[simd][0])
        bench.target("peak memory, MB", found["peak_mb"], "<=", 250)
        found = us(f"300 dimensions, {simd}", simd=simd, **SKIPGRAM | {"vector_size": 300})
        compare(bench, found, wide, TARGETS[simd][1])
        found = us(f"CBOW, {simd}", simd=simd, architecture="cbow", **CBOW)
        compare(bench, found, cbow, TARGETS[simd][2])

    compare(bench, us("per-pair negatives", share_negatives=False, **SKIPGRAM), skipgram, 5)

    job = partial(ours, "Word2Vec", bench.corpus(), **SKIPGRAM)
    default, found = bench.in_turns(
        {"skip-gram": job, "deterministic skip-gram": partial(job, deterministic=True)}
    )
    compare(bench, found, skipgram, 15)
    bench.target("time over the default's", found["seconds"] / default["seconds"], "<=", 1.15)

    found = us("soonest to gensim's skip-gram quality", **SOONEST)
    compare(bench, found, skipgram, 40)

    found, plain = us("our defaults", workers=2), peer("gensim's defaults", workers=2)
    bench.target("analogies, less gensim's", found["analogies"] - plain["analogies"], ">=", 5)
