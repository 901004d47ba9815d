import numpy as np
import pytest

import wordkiln as wk

TOPICS = {
    "card": "card cards lost stolen wallet freeze replace pin",
    "transfer": "transfer transfers sent money account abroad fee pending",
    "garden": "garden roses soil watering seeds spade flowers weeds",
}
FILLERS = ["the", "of", "and", "to", "in", "a", "is", "for", "on", "with", "that", "as"]


def made_up_texts(count, seed=0):
    """English-looking texts, each on one topic."""
    chance, topics = np.random.default_rng(seed), [words.split() for words in TOPICS.values()]
    return [
        " ".join(chance.choice(2 * topics[number % 3] + FILLERS, chance.integers(3, 25)))
        for number in range(count)
    ]


@pytest.fixture(scope="session")
def make_texts():
    return made_up_texts


@pytest.fixture(scope="session")
def vectors():
    """Words of one topic are near each other. "purse" and "tulips" are in no text."""
    chance, keys, rows = np.random.default_rng(0), [], []
    for words, more in zip(TOPICS.values(), ["purse", "payee", "tulips"], strict=True):
        centre = chance.normal(size=20)
        keys += [*words.split(), more]
        rows += [centre + 0.5 * chance.normal(size=20) for _ in range(9)]
    return wk.KeyedVectors(keys, rows)


@pytest.fixture
def texts():
    return made_up_texts(120)


@pytest.fixture
def index(texts, vectors):
    return wk.TextIndex(texts, vectors=vectors, weight=0.4).train()
