import numpy as np
import pytest

import wordkiln as wk
from wordkiln import debias


@pytest.mark.parametrize(
    "text",
    [
        '["nurse", "pilot"]',
        '[["nurse", 0.1, -1], ["pilot", 0, 0]]',
        '{"words": ["nurse", "pilot"]}',
        "nurse\npilot",
        "\ufeffnurse \r\n\r\npilot\r\n",
        "nurse, pilot\n",
        "nurse pilot\n",
        "# Jobs, all\nnurse 0.5\npilot -1\n",
        "Word\nnurse\npilot\n",
        "My jobs\nid,word,side\n1,nurse,f\n2,pilot,m\n,,\n",
        'job;score\n"nurse";0,5\n"pilot";-1,0\n',
    ],
)
def test_words_as_people_save_them(tmp_path, text):
    (path := tmp_path / "list.txt").write_bytes(text.encode())
    assert debias.read_words(path) == ["nurse", "pilot"]


@pytest.mark.parametrize(
    "text",
    [
        '[["she", "he"], ["her", "his"]]',
        "she he\nher   his",
        "she\the\r\nher\this\r\n",
        'she, he,\n\n"her", "his"\n',
        "Pairs\nword1;word2\nshe;he\nher;his\n",
    ],
)
def test_pairs_as_people_save_them(tmp_path, text):
    (path := tmp_path / "list.csv").write_bytes(text.encode())
    assert debias.read_pairs(path) == [("she", "he"), ("her", "his")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"she,he\nher\n", "line 2: .* is not a pair"),
        (b'["she", "he"]', "item 1: 'she' is not a pair"),
        (b'[["she", "he"],\n]', "line [12]: not valid JSON"),
        (b"\n", "holds no pairs"),
        (b"m\xe8re,p\xe8re", "UTF-8"),
    ],
)
def test_bad_files(tmp_path, content, message):
    (path := tmp_path / "list.txt").write_bytes(content)
    with pytest.raises(wk.FormatError, match=message):
        debias.read_pairs(path)


def test_published_lists(data):
    assert len(debias.read_words(data / "bias/professions.json")) == 320
    tests = list(debias.read_weat(data / "bias/weat.json").values())
    assert len(tests) == 10
    assert len(tests[2].first_target) == 32  # of 50, as in the paper


def test_capitals_and_spaces_on_lower_cased_vectors(toy):
    typed = debias.hard(toy, [("She", "HE"), ("she", "he")], keep=["New York"])
    plain = debias.hard(toy, [("she", "he")], keep=["new_york"])
    np.testing.assert_array_equal(typed.vectors, plain.vectors)


def test_cased_vectors_are_matched_exactly_and_missing_words_reported():
    kv = wk.KeyedVectors(["Mary", "John", "rose", "bill"], np.eye(4))
    with pytest.warns(wk.WordkilnWarning, match="2 of the 4 words .*'Rose', 'Bill'"):
        axis = debias.direction(kv, [("Mary", "John"), ("Rose", "Bill")])
    np.testing.assert_allclose(axis, [0.5**0.5, -(0.5**0.5), 0, 0])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("left\nright\nup", ["left", "right", "up"]),
        ("key\nlock", ["key", "lock"]),
        ("101\n102", ["101", "102"]),
        ("nurse,0.4\n,0.2\ndoctor,0.1", ["nurse", "doctor"]),
        ("new york\nparis", ["new york", "paris"]),
        ("Details,Values\nword,score\nnurse,0.4\ndoctor,0.1", ["nurse", "doctor"]),
        ("word score\nnurse 0.4\ndoctor 0.1", ["nurse", "doctor"]),
        ("name,value\nnurse,0.4\ndoctor,0.1", ["nurse", "doctor"]),
        ("id,note,word\n1,,nurse\n2,a remark,doctor", ["nurse", "doctor"]),
        ("word,score\nnurse,0.4\nword,score\n,0.2\ndoctor,", ["nurse", "doctor"]),
    ],
)
def test_no_word_is_lost_and_no_heading_or_score_is_a_word(tmp_path, text, words):
    (path := tmp_path / "list.csv").write_text(text)
    assert debias.read_words(path) == words


@pytest.mark.parametrize("text", ["term\nexam", "word\nphrase", "nurse\ndoctor,0.1\npilot,0.2"])
def test_a_first_line_that_could_be_either_is_refused(tmp_path, text):
    (path := tmp_path / "list.txt").write_text(text)
    with pytest.raises(wk.FormatError, match=r"line 1.*could be a header"):
        debias.read_words(path)
    path.write_text(f"# {text}")
    assert len(debias.read_words(path)) == text.count("\n")


@pytest.mark.parametrize("text", ["word,score\n", "score\n0.4\n0.1", "word,score\n,0.4\n,0.1\n"])
def test_a_header_alone_holds_no_words(tmp_path, text):
    (path := tmp_path / "list.csv").write_text(text)
    with pytest.raises(wk.FormatError, match="no words"):
        debias.read_words(path)
