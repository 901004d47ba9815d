import numpy as np
import pytest

import wordkiln as wk


@pytest.fixture(scope="package")
def glove(data):
    return wk.KeyedVectors.load(data / "vectors" / "glove.6B.50d.top20k.txt")


@pytest.fixture(scope="package")
def lists(data):
    """Bolukbasi et al.'s definitional pairs, equalize pairs and gender-specific words."""
    names = "definitional_pairs", "equalize_pairs", "gender_specific_full"
    return [data / "bias" / f"{name}.json" for name in names]


@pytest.fixture
def toy():
    keys = ["she", "he", "her", "him", "his", "queen", "king", "nurse", "pilot", "new_york"]
    return wk.KeyedVectors(keys, np.random.default_rng(0).normal(size=(len(keys), 6)))
