"""The native encoder against plain Python."""

import io
import os
import re
import unicodedata
from collections import Counter
from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wordkiln as wk
from wordkiln.data.encoding import builder
from wordkiln.data.encoding.reading import Reading, encode_files, encode_items
from wordkiln.data.tokenizers import BY_CHUNK, NAMED, words

TEXT = st.text("aaAbl19_'.,- \t\n\n\r\x01\x1c\x85\xa0\xadéΣİ’\u0301\u200dकि", max_size=200)
TOKENS = st.one_of(st.text("a1\0\n é\ud800", max_size=14), st.integers(), st.integers(0, 2))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("texts")


def contents(text):
    assert text.counts.tolist() == np.bincount(text.ids[text.ids >= 0]).tolist()
    assert text.n_sentences == (text.ids < 0).sum()
    return text.types, text.ids.tolist()


def lines_of(text):
    text = re.sub("\r{1,2}\n", "\n", text)
    lone = re.sub("\r+\n", "\n", text).count("\r")
    return io.StringIO(text.replace("\r", "\n" if lone > 20 * text.count("\n") else " "))


def reference(documents):
    index, ids = {}, []
    for lines in documents:
        for tokens in lines:
            if tokens:
                ids += [*(index.setdefault(token, len(index)) for token in tokens), -1]
            elif ids:
                ids[-1] = min(ids[-1], -2)
        ids[-1:] = [-3] * bool(ids)
    return list(index), ids


@contextmanager
def cramped(on=True):
    """Blocks, tables and memory so small that a few words cross every boundary."""
    with pytest.MonkeyPatch.context() as patch:
        if on:
            patch.setattr("wordkiln.io.text.BLOCK_BYTES", 7)
            patch.setattr("wordkiln.data.encoding.blocks.BLOCK_BYTES", 7)
            patch.setattr("wordkiln.io.text.HEAD_BYTES", 1000)
            patch.setattr("wordkiln.data.encoding.ids.MOST_IDS_IN_MEMORY", 10)
            for name, size in [("FULL_TYPES", 9), ("FULL_CHUNKS", 4), ("BATCH_TOKENS", 3)]:
                patch.setattr(builder, name, size)
        yield


@settings(max_examples=150)
@given(st.lists(TEXT, max_size=3), st.sampled_from([*BY_CHUNK, str.split]), st.booleans())
def test_files_and_their_merge_match_the_reference(texts, tokenizer, small):
    cut, reading = NAMED.get(tokenizer, tokenizer), Reading(tokenizer)
    wanted = reference([map(cut, lines_of(text)) for text in texts])
    with cramped(small):
        assert contents(encode_files([io.BytesIO(t.encode()) for t in texts], reading)) == wanted
        parts = [encode_files([io.StringIO(text)], reading) for text in texts]
        assert contents(builder.merge(parts)) == wanted


@settings(max_examples=150)
@given(st.lists(TEXT | st.lists(TOKENS)), st.sampled_from(BY_CHUNK), st.booleans())
def test_items_match_the_reference(items, tokenizer, small):
    wanted = reference([[NAMED[tokenizer](i) if isinstance(i, str) else i] for i in items])
    with cramped(small):
        assert contents(encode_items(items, Reading(tokenizer), workers=2)[0]) == wanted


@settings(max_examples=100)
@given(st.lists(TEXT, max_size=3), st.sampled_from(BY_CHUNK), st.integers(1, 4), st.booleans())
def test_any_number_of_threads_gives_the_same_ids(folder, texts, tokenizer, workers, marked):
    paths = [folder / str(number) for number in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(text.encode("utf-8-sig" if marked else "utf-8"))
    wanted = reference([map(NAMED[tokenizer], lines_of(text)) for text in texts])
    with cramped():
        text = encode_files(paths, Reading(tokenizer), workers=workers)
    assert contents(text) == wanted
    assert text.empty_documents.tolist() == [
        number for number, each in enumerate(texts) if not NAMED[tokenizer](each)
    ]


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize(
    ("fault", "message"),
    [(b"\xff", "not valid UTF-8"), (b"\0", "NUL"), (b"x" * 70_000, "a token")],
    ids=["bytes", "nul", "long"],
)
def test_threads_report_the_first_faulty_line(tmp_path, workers, end, fault, message):
    (tmp_path / "a").write_bytes(end.join([b"a b c"] * 40 + [b"a " + fault, b"b", b"\xfe c"]))
    with cramped(), pytest.raises(wk.WordkilnError, match=f"a, line 41: {message}"):
        encode_files([tmp_path / "a"], Reading(), workers=workers)


def test_a_large_file_that_shrinks_is_an_error(tmp_path, monkeypatch):
    (path := tmp_path / "a").write_text("é b\n" * 50)
    monkeypatch.setitem(NAMED, "words", lambda text: os.truncate(path, 100) or [text])
    with cramped(), pytest.raises(wk.CorpusError, match="became shorter"):
        encode_files([path], Reading())


@settings(max_examples=100)
@given(
    st.lists(st.lists(st.integers(0, 12), max_size=3), max_size=20),
    st.integers(0, 20),
    st.booleans(),
)
@pytest.mark.filterwarnings("ignore:The corpus has")
def test_documents_keep_their_numbers_through_merging_and_pruning(documents, cut, small):
    documents = [["the"] * 99, *documents] if cut % 2 else [*documents, ["the"] * 99, [13]]
    with cramped(small):
        parts = [
            encode_items(iter(part), Reading())[0] for part in (documents[:cut], documents[cut:])
        ]
        for text in (builder.merge(parts, 3), encode_items(documents, Reading(), 3)[0]):
            empty = [n for n, tokens in enumerate(documents) if not set(tokens) & set(text.types)]
            assert text.empty_documents.tolist() == empty
            assert (text.ids == -3).sum() == len(documents) - len(empty)


@given(st.text("aAΣσİǰJ\u030c\u212b\u1100\u1161²1.,'«-_’", max_size=6))
def test_the_shortcut_for_one_word_agrees_with_the_pattern(chunk):
    assert words(chunk) == words(chunk + " !")


@pytest.mark.parametrize("dtype", [np.int8, np.uint64, ">i4"])
@pytest.mark.parametrize("small", [False, True])
def test_integer_arrays_are_their_rows(dtype, small):
    walks = np.random.default_rng(0).integers(0, 30, (7, 20)).astype(dtype).T
    with cramped(small):
        assert list(wk.Corpus(walks)) == walks.tolist()


def test_numpy_scalars_become_plain_tokens():
    counts = wk.Corpus([[np.int32(1), 1, "1", np.str_("1"), np.str_("a")]]).counts
    assert counts == {1: 2, "1": 2, "a": 1}
    assert list(map(type, counts)) == [int, str, str]


def test_pruning_keeps_exact_counts_of_thinly_spread_words():
    sentences = [["the", *(f"rare{i}.{j}" for j in range(12)), f"w{i % 5}"] for i in range(20)]
    with cramped(), pytest.warns(wk.WordkilnWarning, match="240 that occur fewer than 2.*pruned"):
        assert list(wk.Corpus(sentences, max_vocab_size=8)) == [[s[0], s[-1]] for s in sentences]
    with pytest.raises(wk.LimitError, match="max_vocab_size"):
        list(wk.Corpus([list("abcd")], max_vocab_size=2))


def test_a_spool_that_cannot_be_made_names_the_remedy(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "missing"))
    with cramped(), pytest.raises(wk.FileError, match="TMPDIR"):
        list(wk.Corpus(["a b"] * 20))


def test_words():
    text = (
        "Don’t 'STOP' well-known 3.14, 1,000 a.b __new_york__ İstanbul co\xadop می\u200cروم हिन्दी"
    )
    wanted = "don't stop well known 3.14 1,000 a b new_york istanbul coop می\u200cروم हिन्दी"
    assert words(text) == words(unicodedata.normalize("NFD", text)) == wanted.split(" ")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["corpus/prose.txt", "text/udhr_hin.txt", "text/udhr_kor.txt"])
def test_real_text_in_nfd(data, name):
    text = (data / name).read_text("utf-8-sig")
    corpus = wk.Corpus(io.StringIO(unicodedata.normalize("NFD", text)))
    assert corpus.counts == Counter(words(text))


def test_text_without_spaces_is_refused(data):
    with pytest.raises(wk.CorpusError, match="tokenizer="):
        list(wk.Corpus(data / "text/ja_soseki_neko.txt"))
