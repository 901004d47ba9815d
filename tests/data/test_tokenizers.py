"""Languages without spaces."""

import sys

import pytest

import wordkiln as wk
from wordkiln.data import tokenizers

CASES = {
    "characters": ("猫か\u3099 A。กิน", ["猫", "が", "A", "。", "กิ", "น"]),
    "chinese": (
        "我来到北京，Don't用ＧＰＵ 3.14",
        ["我", "来到", "北京", "don't", "用", "gpu", "3.14"],
    ),
    "japanese": ("吾輩は猫。ｺｰﾋｰとCafé", ["吾輩", "は", "猫", "コーヒー", "と", "café"]),
}
NEEDS = {"characters": "regex", "chinese": "rjieba", "japanese": "fugashi"}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", CASES)
def test_files_strings_and_a_saved_model_cut_alike(tmp_path, name):
    pytest.importorskip(NEEDS[name])
    text, tokens = CASES[name]
    (tmp_path / "a.txt").write_text(f"{text}\n" * 5, "utf-8")
    corpus = wk.Corpus(tmp_path / "a.txt", tokenizer=name)
    assert list(corpus) == list(wk.Corpus([text] * 5, tokenizer=name)) == [tokens] * 5
    wk.NGramLM(corpus).train().save(tmp_path / "lm.kiln")
    assert wk.load(tmp_path / "lm.kiln").update([text]).added == []
    wk.LSA(corpus, vector_size=1).train().wv.save(tmp_path / "a.kiln")
    kv = wk.load(tmp_path / "a.kiln")
    assert kv.embed(text) == pytest.approx(kv.embed([tokens])[0])


def test_short_texts_without_spaces_are_no_flat_list():
    assert wk.Corpus(["anna", "bob"], tokenizer="characters").n_sentences == 2


def test_a_line_of_any_length_loses_nothing():
    pytest.importorskip("fugashi")
    text = "吾輩は猫である" * 2000
    assert "".join(tokenizers.japanese(text)) == text


def test_a_missing_library_is_named_only_when_text_is_cut(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "rjieba", None)
    monkeypatch.setattr(tokenizers, "_jieba", tokenizers._jieba.__wrapped__)
    wk.Corpus([["北京"]], tokenizer="chinese").save(tmp_path / "a.kiln")
    corpus = wk.load(tmp_path / "a.kiln")
    with pytest.raises(wk.MissingExtraError, match=r"wordkiln\[chinese\]"):
        corpus.tokenize("北京")


def test_the_advice_for_a_lost_function_works(tmp_path):
    wk.Corpus(["a-b"], tokenizer=lambda text: text.split("-")).save(tmp_path / "a.kiln")
    with pytest.raises(wk.StateError, match=r"load\(path, tokenizer="):
        wk.load(tmp_path / "a.kiln").tokenize("c-d")
    assert wk.load(tmp_path / "a.kiln", tokenizer=list).tokenize("cd") == ["c", "d"]


def test_the_advice_for_text_without_spaces_works(recwarn):
    texts = ["吾輩は猫である名前はまだ無い", "どこで生れたか頓と見当がつかぬ"]
    with pytest.raises(wk.CorpusError, match='"characters"'):
        list(wk.Corpus(texts))
    assert wk.Corpus(texts, tokenizer="characters").n_tokens == len("".join(texts))
    assert not recwarn


CLAUSES = [f"吾輩は猫である名前はまだ無い{chr(0x4E00 + number)}" for number in range(40)]


@pytest.mark.parametrize(
    "job",
    [
        lambda texts: wk.Word2Vec(texts, min_count=1).train(),
        lambda texts: wk.TextEncoder(texts).train(),
        lambda texts: wk.TextIndex(texts).train(),
        wk.duplicates,
    ],
)
def test_clauses_are_never_taken_for_words(job):
    with pytest.raises(wk.CorpusError, match="without spaces"):
        job(CLAUSES)


def test_a_few_clauses_among_words_are_only_warned_of():
    with pytest.warns(wk.WordkilnWarning, match="without spaces"):
        assert wk.Corpus(CLAUSES + ["one two three"] * 100).n_tokens == 340
