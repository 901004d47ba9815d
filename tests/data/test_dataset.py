"""A dataset has one text for each row of its source, whichever way it was made."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wordkiln as wk
from wordkiln.data.corpus import read_dataset
from wordkiln.data.dataset import Dataset
from wordkiln.data.encoding import ids
from wordkiln.data.lexicon import Lexicon
from wordkiln.data.tokenizers import words

TEXTS = ["", "Red fox", "?!", "", "a red hen", "fox", ""]


def spelt(dataset, keys):
    return [[keys[id] for id in text] for text in dataset]


@pytest.mark.parametrize("kind", ["list", "generator", "lines", "table", "corpus"])
def test_every_row_is_a_text(kind, tmp_path):
    (tmp_path / "a.txt").write_text("\n".join(TEXTS) + "\n")
    (tmp_path / "a.csv").write_text("id,text\n" + "".join(f"1,{text}\n" for text in TEXTS))
    make = {
        "list": lambda: (TEXTS,),
        "generator": lambda: (iter(TEXTS),),
        "lines": lambda: (tmp_path / "a.txt",),
        "table": lambda: (tmp_path / "a.csv", "text"),
        "corpus": lambda: (wk.Corpus(TEXTS),),
    }[kind]
    dataset, vocabulary, pipeline = read_dataset(*make())
    assert spelt(dataset, vocabulary.keys) == list(map(words, TEXTS))
    fixed = Lexicon(["hen", "red"], pipeline).read(*make())
    assert [text.tolist() for text in fixed] == [[], [1], [], [], [1, 0], [], []]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.sampled_from("abcdef"), max_size=6), max_size=12), st.integers(1, 9))
def test_rare_words_are_left_out_wherever_a_stretch_ends(texts, stretch):
    texts = [*texts, ["z"] * 3, []]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ids, "STRETCH", stretch)
        dataset, vocabulary, _ = read_dataset(texts, min_count=3)
    kept = [[word for word in text if word in vocabulary.index] for text in texts]
    assert spelt(dataset, vocabulary.keys) == kept
    assert spelt(dataset.take([1, 0, 1]), vocabulary.keys) == [kept[1], kept[0], kept[1]]
    assert spelt(Dataset.joined([dataset, dataset]), vocabulary.keys) == kept + kept


def test_a_known_vocabulary_keeps_its_ids():
    _, known, pipeline = read_dataset(["b b a"])
    dataset, grown, _ = read_dataset(["c c c A"], known=known, pipeline=pipeline)
    assert (grown.keys, dataset[0].tolist()) == (["b", "a", "c"], [2, 2, 2, 1])
    assert read_dataset(["", "?"], known=known)[0].lengths.tolist() == [0, 0]
