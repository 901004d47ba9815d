"""Hybrid queries a second, and memory, on a million texts of 17 words cut from Wikipedia.

Each query is six words in a row from one of the texts.
"""

import random
from functools import partial
from itertools import islice

from benchmarks.searching import compare_rates


def short_texts(path):
    with open(path, encoding="utf-8") as lines:
        words = (word for line in lines for word in line.split())
        texts = list(iter(lambda: " ".join(islice(words, 17)), ""))
    return texts, [" ".join(text.split()[3:9]) for text in random.Random(0).sample(texts, 300)]


def run(bench):
    ours = compare_rates(bench, partial(short_texts, bench.corpus(500 if bench.quick else None)))
    bench.target("peak megabytes, with the texts", ours["peak_mb"], "<=", 3000)
    bench.target("share of the exact results", ours["share_of_exact"], ">=", 0.95)
