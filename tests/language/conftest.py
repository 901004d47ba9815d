import numpy as np
import pytest

from wordkiln import MixtureLM, NeuralLM, NGramLM


def stories(count, seed):
    """The last word is told by the second, three places before it."""
    random = np.random.default_rng(seed)
    meals = {"cat": "fish", "dog": "meat", "cow": "grass"}
    return [
        ["the", str(animal), str(random.choice(["often", "never"])), "eats", meals[animal]]
        for animal in random.choice(list(meals), count)
    ]


@pytest.fixture(scope="session")
def text():
    return stories(200, 0)


@pytest.fixture(scope="session")
def held_out():
    return stories(50, 1)


@pytest.fixture(scope="session")
def neural(text):
    return NeuralLM(text, vector_size=16).train()


@pytest.fixture(scope="session")
def trigram(text):
    return NGramLM(text).train()


@pytest.fixture(scope="session")
def mixture(neural, trigram):
    return MixtureLM(neural, trigram, weight=0.7)
