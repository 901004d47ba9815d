import numpy as np
import pytest

import wordkiln as wk


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """Files with enough words for 8 buckets. One is empty, and some start or end oddly."""
    folder, random = tmp_path_factory.mktemp("texts"), np.random.default_rng(0)
    for number, (start, end) in enumerate([("", "\n"), ("\n\n", ""), ("", "\n\n"), ("", "")] * 2):
        rows = (1500 * random.random((300, 12)) ** 2).astype(int)
        lines = [
            "new york " * int(row[0] < 99) + " ".join(f"w{word}" for word in row) for row in rows
        ]
        (folder / f"{number}.txt").write_text(start + "\n".join(lines) + end)
    (folder / "3a.txt").touch()
    return folder


@pytest.fixture(scope="session")
def make():
    def make(kind, source, **options):
        defaults = {"vector_size": 8, "epochs": 2, "min_count": 2, "workers": 1}
        defaults |= {"deterministic": True} if kind == "Word2Vec" else {}
        return getattr(wk, kind)(source, **defaults | options)

    return make


@pytest.fixture
def contents(tmp_path):
    """The bytes of a model's file, which holds its options, counts and losses too."""

    def contents(model):
        model.save(tmp_path / "contents.kiln")
        return (tmp_path / "contents.kiln").read_bytes()

    return contents
