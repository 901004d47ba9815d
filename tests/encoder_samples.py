"""Made-up texts for encoders."""

import numpy as np

_random = np.random.default_rng(0)
_SUBJECTS = [_random.choice(60, 3, replace=False) for _ in range(300)]

# A document has three subjects, among words that mean nothing. Its question renames them.
DOCUMENTS = [
    " ".join([f"w{n}" for n in _random.integers(1500, size=34)] + [f"s{n}" for n in subjects] * 2)
    for subjects in _SUBJECTS
]
QUESTIONS = [" ".join(f"q{n}" for n in subjects) for subjects in _SUBJECTS]


def rewordings(count):
    """Each text says one of ten things in three words, and each of those has three synonyms."""
    random = np.random.default_rng(1)
    return [
        " ".join([*(f"i{intent}{slot}{random.integers(3)}" for slot in "abc"), f"f{filler}"])
        for intent, filler in random.integers(10, size=(count, 2))
    ]


def found_share(vectors, queries, texts):
    """The share of the queries whose nearest text is the one at their own position."""
    found = vectors.embed(texts)
    scores = vectors.embed(queries) @ (found / np.linalg.norm(found, axis=1, keepdims=True)).T
    return np.mean(scores.argmax(axis=1) == np.arange(len(queries)))
