"""Labels and tags, in the forms in which people really have them."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from labelled_samples import LABELS, NAMES, TEST, TEXTS, make, trained, weights_of
from scipy.sparse import csr_array

import wordkiln as wk
from wordkiln.data.label_spelling import LabelIndex, Spelling
from wordkiln.data.targets import Targets

SETS = [["x"], ["y"], ["x", "y"], ["z"], ["y", "z"], ["x"]]


def read(values, known=(), **spelling):
    targets = Targets.of(values)
    return list(targets.matched(targets.grown(LabelIndex(known, Spelling(**spelling)))))


@pytest.mark.parametrize(
    "write",
    [
        repr,
        json.dumps,
        lambda own: repr(tuple(own)),
        lambda own: str(np.array(own)),
        lambda own: repr(list(np.array(own))),
        lambda own: json.dumps({name: name in own for name in "xyz"}),
        lambda own: {name: "x" if name in own else "" for name in "xyz"},
        lambda own: dict(zip(("first", "second"), own, strict=False)),
        *(mark.join for mark in (",", ", ", ";", "|")),
    ],
)
def test_a_list_in_a_cell_is_several_labels(write):
    assert read(list(map(write, SETS))) == list(map(tuple, SETS))


@pytest.mark.parametrize(
    "names",
    [
        ["Paris, France", "Lyon, France", "Bonn, Germany"],
        ["food", "food|fruit", "food|bread", "tools|saws"],
        ["positive", "very positive", "negative", "very negative"],
        ["[spam]", "(other)", "(18, 25]"],
        ["c", "c++", "c#", "A", "A-", "1.1", "1.10", "01", "1", "-1"],
    ],
)
def test_labels_that_only_resemble_lists_or_each_other_stay_whole(names):
    assert read(names) == [(name,) for name in names]


@pytest.mark.parametrize(
    "names", [["a,b", "a,c", "b,c"], ["[a, b]", "[a]"], ["a", "b", "c", "a b", "b c", "a c"]]
)
def test_what_may_be_a_list_is_refused_until_the_separator_is_given(names):
    with pytest.raises(wk.CorpusError, match="label_separator"):
        read(names)
    assert len(read(names, separator="")[-1]) == 1
    assert ("a", "b") in read(names, separator="," if "," in names[0] else " ")


@given(st.lists(st.lists(st.booleans(), min_size=3, max_size=3), min_size=1, max_size=5))
def test_a_matrix_gives_the_columns_that_are_marked(rows):
    matrix = np.array(rows, int)
    expected = [tuple(np.flatnonzero(row)) for row in rows]
    cells = [str(row) for row in matrix]
    for form in rows, matrix, matrix * 1.0, 2 * matrix - 1, csr_array(matrix), cells:
        assert list(Targets.of(form)) == expected


def test_columns_of_marks_train_like_lists_of_labels(tmp_path):
    pd = pytest.importorskip("pandas")
    frame = pd.get_dummies(LABELS)
    frame.assign(text=TEXTS).to_csv(tmp_path / "a.csv")
    for model in make(labels=frame), make(tmp_path / "a.csv", None, column="text", label=NAMES):
        assert sorted(model.train().labels) == sorted(NAMES)
        assert model.evaluate(*TEST).accuracy > 0.95
    with pytest.raises(wk.CorpusError, match="the model has others"):
        model.evaluate(TEXTS, frame.to_numpy())


def test_one_number_is_one_label_however_it_is_written():
    assert read(["1", 1, 1.0, " 1.00", "1", "2"]) == [("1",)] * 5 + [("2",)]
    assert read(["1.0", "TRUE", "0"], [True, False]) == [(True,), (True,), (False,)]


@pytest.mark.parametrize("other", ["Card lost", "CARD_LOST", "card-lost", "card lost."])
def test_similar_labels_are_refused_merged_or_kept(other):
    labels = ["card lost", other, "card lost"]
    with pytest.raises(wk.CorpusError, match="look alike"):
        read(labels)
    assert read(labels, similar="merge") == [("card lost",)] * 3
    assert read(labels, similar="keep") == [(label,) for label in labels]


def test_a_test_and_an_update_may_spell_labels_otherwise():
    texts, labels = TEST
    shouted = [f"{label.upper()} " for label in labels]
    assert trained().evaluate(texts, shouted).pairs == trained().evaluate(texts, labels).pairs
    first, second = make().train(), make().train()
    first.update(texts, labels), second.update(texts, shouted)
    assert weights_of(first) == weights_of(second)


def test_a_label_that_runs_into_its_text_is_refused():
    lines = [f"__label__{label},{text}" for text, label in zip(TEXTS, LABELS, strict=True)]
    for call in make(lines, None).train, lambda: trained().evaluate(lines):
        with pytest.raises(wk.CorpusError, match="run on past ','"):
            call()


def test_tags_from_a_spreadsheet(tmp_path):
    rows = "id;text\r\n1.0;café noir\r\n\"['1', 'b']\";café crème\r\n;\r\n;\r\n"
    (tmp_path / "a.csv").write_bytes(rows.encode("cp1252"))
    corpus = wk.Corpus(tmp_path / "a.csv", column="text", encoding="cp1252")
    model = wk.Doc2Vec(corpus, tags="id", min_count=1, epochs=1).train()
    model.update(["café noir", "crème noir"], tags=[1, "B"])
    assert model.dv.index_to_key == ["1.0", "b", "B"]
