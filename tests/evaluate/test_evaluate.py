import pytest

import wordkiln as wk


@pytest.fixture(scope="module")
def glove(data):
    return wk.KeyedVectors.load(data / "vectors/glove.6B.50d.top20k.txt")


def test_reference_analogies(glove, data):
    score = wk.evaluate.analogies(glove, data / "eval/questions-words.txt")
    assert (score.correct, score.answered, score.total) == (6268, 12042, 19544)
    assert sum(section.correct for section in score.sections.values()) == 6268
    with pytest.warns(wk.WordkilnWarning, match="says little"):
        assert wk.evaluate.analogies(glove, data / "eval/questions-phrases.txt").total == 3218


@pytest.mark.parametrize("method", ["3cosadd", "3cosmul"])
def test_all_at_once_equals_one_by_one(glove, data, tmp_path, method):
    lines = (data / "eval/questions-words.txt").read_text().lower().splitlines()[1::97]
    questions = [q for q in map(str.split, lines) if len(q) == 4 and all(w in glove for w in q)]
    (tmp_path / "q").write_text("\n".join(map(",".join, questions)))
    right = sum(glove.analogy(*q[:3], 1, method=method)[0][0] == q[3] for q in questions)
    assert wk.evaluate.analogies(glove, tmp_path / "q", method=method).correct == right > 0


@pytest.mark.parametrize("name", ["wordsim353.csv", "wordsim353.tab"])
def test_reference_pairs(glove, data, name):
    score = wk.evaluate.word_pairs(glove, data / "eval" / name)
    assert (round(score.spearman, 3), score.answered, score.total) == (0.522, 319, 353)


def test_other_layouts(glove, data, tmp_path):
    simlex, wordsim = data / "eval/SimLex-999.txt", data / "eval/wordsim353.csv"
    assert wk.evaluate.word_pairs(glove, simlex) == wk.evaluate.word_pairs(glove, simlex, column=3)
    assert wk.evaluate.word_pairs(glove, data / "eval/men.txt").total == 3000
    text = wordsim.read_text().replace(",", ";").replace(".", ",").upper()
    (tmp_path / "p").write_text(f"Ratings 2002;;\n\n{text};;\n", "utf-8-sig")
    assert wk.evaluate.word_pairs(glove, tmp_path / "p") == wk.evaluate.word_pairs(glove, wordsim)
    (tmp_path / "p").write_text("a,b,1\nc,d,2\ne,f,oops\n")
    with pytest.raises(wk.FormatError, match="line 3"):
        wk.evaluate.word_pairs(glove, tmp_path / "p")


def test_a_faulty_first_pair_does_not_pass_for_headings(glove, tmp_path):
    pairs = "love,sex,n/a\ncat,dog,2\ncar,tree,1\n"
    (tmp_path / "p").write_text("Word 1,Word 2,Score\n" + pairs)
    with pytest.raises(wk.FormatError, match="line 2"):
        wk.evaluate.word_pairs(glove, tmp_path / "p")
    (tmp_path / "p").write_text(pairs)
    with pytest.warns(wk.WordkilnWarning, match="line 1 has no rating"):
        wk.evaluate.word_pairs(glove, tmp_path / "p")


@pytest.mark.parametrize(
    "text",
    [
        "a,b,c,d\nman,king,woman,queen",
        "Word 1;Word 2;Word 3;Word 4\nman;king;woman;queen",
        "d,c,b,a\nqueen,woman,king,man",
    ],
)
def test_a_header_is_no_question(tmp_path, text):
    keys, rows = ["man", "king", "woman", "queen", "a"], [[1, 0], [1, 1], [-1, 0], [-1, 1], [0, -1]]
    (path := tmp_path / "questions.csv").write_text(text)
    score = wk.evaluate.analogies(wk.KeyedVectors(keys, rows), path)
    assert (score.correct, score.total) == (1, 1)


def test_other_ways_to_write_a_digit_or_an_accent_lose_nothing(tmp_path):
    vectors = wk.KeyedVectors(["café", "tea", "car"], [[1, 0], [1, 1], [-1, 1]])
    (path := tmp_path / "rated.tsv").write_text("café\ttea\t７．５\ntea\tcar\t2\n", "utf-8")
    assert wk.evaluate.word_pairs(vectors, path).answered == 2
    assert wk.debias.direction(vectors, [("cafe\u0301", "car")])[0] > 0
