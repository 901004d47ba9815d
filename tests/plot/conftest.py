import numpy as np
import pytest

import wordkiln as wk


@pytest.fixture(scope="package")
def awkward():
    """Keys that mean something to HTML, to TeX, to Matplotlib or to our own template."""
    return [
        "</script>",
        "<!--<script>",
        "<img src=x onerror=document.title='ran'>",
        "$x$",
        r"$\frac$",
        "_hidden",
        "{{script}}",
        "a&amp;b",
        "__proto__",
        "né",
        7,
    ]


@pytest.fixture(scope="package")
def kv(awkward):
    """Three clusters of 30 words, "a0" to "c29", and then the awkward keys."""
    random = np.random.default_rng(0)
    keys = [f"{cluster}{number}" for cluster in "abc" for number in range(30)] + awkward
    matrix = random.normal(size=(len(keys), 12))
    matrix[:90] += 8 * np.repeat(np.eye(12)[:3], 30, axis=0)
    return wk.KeyedVectors(keys, matrix)
