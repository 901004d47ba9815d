"""A dataset has one text for each row of its source, whichever way it was made."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wordkiln as wk
from wordkiln.data.corpus import encode_rows
from wordkiln.data.dataset import dataset_of
from wordkiln.data.encoding import ids
from wordkiln.data.lexicon import Lexicon
from wordkiln.data.sources.texts import texts_of
from wordkiln.data.tokenizers import words
from wordkiln.data.vocabulary import Vocabulary

TEXTS = ["", "Red fox", "?!", "", "a red hen", "fox", ""]


def read_dataset(*source, min_count=1):
    text, pipeline = encode_rows(enumerate(texts_of(*source), 1))
    vocabulary = Vocabulary().grown(text.types, text.counts, min_count)
    return dataset_of(text).renumbered(vocabulary.indexes_of(text.types)), vocabulary, pipeline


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
    fixed = Lexicon(["hen", "red"], pipeline).encode(list(texts_of(*make())))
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


def test_texts_may_all_be_empty():
    assert dataset_of(encode_rows(enumerate(["", "?"], 1))[0]).lengths.tolist() == [0, 0]
