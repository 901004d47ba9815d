from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordkiln as wk


def random_texts(count, length=60):
    """With a few words that are in every text, as in prose."""
    ids = np.random.default_rng(0).zipf(1.2, (count, length))
    return [[f"w{id}" for id in text] for text in ids]


def changed(text, share, seed=0):
    places = np.random.default_rng(seed).choice(len(text), int(share * len(text)), replace=False)
    return [f"new{seed}x{at}" if at in places else word for at, word in enumerate(text)]


def similarity(a, b):
    a, b = (set(pairwise([None, *text, None])) for text in (a, b))
    return (len(a & b) - 8) / max(1, len(a | b) - 8)


@pytest.mark.parametrize("workers", [1, 3])
def test_planted_copies_are_found_and_nothing_else(workers):
    texts = random_texts(5000)
    copies = [changed(text, 0.1, at) for at, text in enumerate(texts[:100])]
    copies += [text[10:] for text in texts[100:200]]
    assert wk.duplicates(texts + copies, workers=workers) == [[n, 5000 + n] for n in range(200)]


@given(st.floats(0, 0.5), st.integers(0, 99), st.sampled_from([0.2, 0.4, 0.7, 1]))
def test_the_threshold_is_the_documented_share(share, seed, threshold):
    text = random_texts(1)[0]
    copy = changed(text, share, seed)
    if copy == text or similarity(text, copy) >= threshold + 0.1:
        assert wk.duplicates([text, copy], threshold) == [[0, 1]]
    elif similarity(text, copy) < threshold:
        assert wk.duplicates([text, copy], threshold) == []


def test_short_texts_must_have_the_same_words():
    texts = [
        "How do I lock my card?",
        "",
        "How do I unlock my card?",
        "?",
        "how do i lock my card",
        "ok",
        "OK!",
    ]
    assert wk.duplicates(texts) == [[0, 4], [5, 6]]
    assert wk.duplicates([]) == wk.duplicates(["", ""]) == []


def test_a_chain_of_small_changes_joins_no_strangers():
    words = [f"w{n}" for n in range(1100)]
    windows = [words[start : start + 100] for start in range(0, 1000, 10)]
    groups = wk.duplicates(windows)
    assert sum(map(len, groups)) > 90
    for group in groups:
        assert all(set(windows[a]) & set(windows[b]) for a, b in combinations(group[:8], 2))
        assert group[-1] - group[0] < 20


def test_thousands_of_copies_make_one_group():
    text = random_texts(1)[0]
    assert wk.duplicates([[*text, f"order{n % 2000}"] for n in range(4000)]) == [list(range(4000))]


def test_positions_count_the_empty_rows_of_every_source(tmp_path):
    texts = ["", "one text", "another", "", "One text."]
    (tmp_path / "a.txt").write_text("\n".join(texts))
    (tmp_path / "a.csv").write_text("id,text\n" + "".join(f"1,{text}\n" for text in texts))
    for source in texts, iter(texts), wk.Corpus(texts), tmp_path / "a.txt":
        assert wk.duplicates(source) == [[1, 4]]
    assert wk.duplicates(tmp_path / "a.csv", column="text") == [[1, 4]]


def test_characters_do_not_make_all_texts_alike(data):
    lines = (data / "text" / "de_kafka_verwandlung.txt").read_text("utf-8").split()
    texts = [" ".join(lines[start : start + 300]) for start in range(0, 6000, 300)]
    assert wk.duplicates([*texts, texts[3][40:]], tokenizer="characters") == [[3, 20]]


@pytest.mark.parametrize("threshold", [0.1, 95, "high"])
def test_a_wrong_threshold_is_refused(threshold):
    with pytest.raises(wk.OptionError, match="threshold"):
        wk.duplicates(["a"], threshold)
