"""Importing wordkiln loads nothing heavy. tools/check_platforms.py checks how long it takes."""

import subprocess
import sys

import pytest

HEAVY = {
    *("scipy", "gensim", "matplotlib", "pandas", "ray"),
    *("sklearn", "spacy", "torch", "umap", "usearch"),
}

# Records attempts, so that an optional import counts even where its package is not installed.
PROGRAM = """
import sys

attempts = set()

class Recorder:
    def find_spec(self, name, path, target=None):
        attempts.add(name.partition(".")[0])

sys.meta_path.insert(0, Recorder())
{code}
print(*attempts)
"""


def imported_by(code):
    command = [sys.executable, "-c", PROGRAM.format(code=code)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return set(result.stdout.split())


@pytest.mark.parametrize(
    "code",
    [
        "import wordkiln",
        "from wordkiln import Corpus, KeyedVectors, Word2Vec",
        "from wordkiln import *",
        "import wordkiln.cli",
        "from wordkiln import Word2Vec\n"
        "texts = [[f'w{i * j % 50}' for i in range(20)] for j in range(200)]\n"
        "Word2Vec(texts, vector_size=8, epochs=1).train().wv.most_similar('w1')",
    ],
    ids=["package", "classes", "every name", "command line", "training and a query"],
)
def test_neither_scipy_nor_an_extra_is_imported(code):
    imported = imported_by(code)
    assert "wordkiln" in imported
    assert not imported & HEAVY


def test_an_optional_import_would_be_noticed():
    assert "scipy" in imported_by("import importlib.util; importlib.util.find_spec('scipy')")
