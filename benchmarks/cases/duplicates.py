"""Near copies planted among the IMDB reviews, beside datasketch's MinHash.

A tenth of the reviews get a copy: with a tenth of its words changed, a sentence cut or added, or
both. A review is falsely flagged if it is grouped with another one, unless the two were copies
already: by difflib, they then have half of their words in common, in order.
"""

import csv
import lzma
import random
import re
from difflib import SequenceMatcher
from itertools import pairwise

import wordkiln as wk
from benchmarks.harness import DATA, measured


def _sentences(text):
    return re.split(r"(?<=[.!?])\s+", text)


def _copy(text, kind, donor, chance):
    sentences = _sentences(text)
    if kind in (1, 3) and len(sentences) > 2:
        del sentences[chance.randrange(len(sentences))]
    elif kind in (2, 4):
        sentences.insert(chance.randrange(len(sentences)), chance.choice(_sentences(donor)))
    words = " ".join(sentences).split()
    if kind in (0, 3, 4):
        others = donor.split()
        for place in chance.sample(range(len(words)), len(words) // 10):
            words[place] = chance.choice(others)
    return " ".join(words)


def planted(count):
    """The texts, and for each the position of the review that it was made from."""
    with lzma.open(DATA / "imdb/reviews.csv.xz", "rt", encoding="utf-8", newline="") as table:
        reviews = list(dict.fromkeys(row["text"] for row in csv.DictReader(table)))[:count]
    chance = random.Random(0)
    chosen = chance.sample(range(len(reviews)), len(reviews) // 10)
    copies = [
        _copy(reviews[at], number % 5, chance.choice(reviews), chance)
        for number, at in enumerate(chosen)
    ]
    return reviews + copies, [*range(len(reviews)), *chosen]


def _by_datasketch(texts):
    from datasketch import MinHash, MinHashLSH

    tokens = (re.findall(rb"\w+", text.lower().encode()) for text in texts)
    pairs = ({a + b" " + b for a, b in pairwise(words)} for words in tokens)
    index, groups = MinHashLSH(threshold=0.5, num_perm=128), {}
    for number, signature in enumerate(MinHash.generator(pairs, num_perm=128)):
        if found := index.query(signature):
            groups.setdefault(min(found), [min(found)]).append(number)
        else:
            index.insert(number, signature)
    return list(groups.values())


def find(count, tool):
    texts, origins = planted(count)
    function = wk.duplicates if tool == "wordkiln" else _by_datasketch
    function(["Imports are timed on neither side."])
    figures = {}
    with measured(figures):
        groups = function(texts)
    reviews = len(set(origins))
    found = sum(at >= reviews and origins[at] in group for group in groups for at in group)
    strangers = [(group[0], at) for group in groups for at in group[1:] if at < reviews]
    false = sum(
        SequenceMatcher(None, texts[a].split(), texts[b].split(), autojunk=False).ratio() < 0.5
        for a, b in strangers
    )
    return figures | {
        "found_percent": 100 * found / (len(texts) - reviews),
        "flagged_percent": 100 * len(strangers) / reviews,
        "false_percent": 100 * false / reviews,
    }


def run(bench):
    count = 1000 if bench.quick else 10_000
    theirs = bench.measure("datasketch", find, count, "datasketch", peer=True)
    ours = bench.measure("wordkiln", find, count, "wordkiln")
    tenth = bench.measure("wordkiln, a tenth of the texts", find, count // 10, "wordkiln")
    bench.target("percent of copies found", ours["found_percent"], ">=", 95)
    bench.target("percent of distinct texts flagged", ours["false_percent"], "<=", 0.1)
    bench.target("times datasketch's speed", theirs["seconds"] / ours["seconds"], ">=", 1)
    bench.target("time for ten times the texts", ours["seconds"] / tenth["seconds"], "<=", 15)
