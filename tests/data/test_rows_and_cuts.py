"""Answers stay in step with the rows, and text is cut in use as it was in training."""

import csv
import io
import json
import zipfile

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import wordkiln as wk
from wordkiln.cli import main
from wordkiln.data.lexicon import Lexicon, Packed
from wordkiln.data.pipeline import Pipeline
from wordkiln.data.sources.texts import texts_of
from wordkiln.data.tokenizers import BY_CHUNK, NAMED
from wordkiln.io.cells import table_row

TEXTS = ["good film", "bad film", "good plot", "bad plot"] * 5


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    wk.KeyedVectors(["good", "bad"], np.eye(2)).save("v.kiln")
    return lambda line, input=None: CliRunner().invoke(main, line.split(), input=input)


@pytest.fixture(scope="module")
def classifier():
    return wk.Classifier(TEXTS, ["=1+1", '"odd'] * 10, workers=1).train()


@pytest.mark.parametrize(
    ("name", "content", "column", "texts"),
    [
        ("a.csv", "text\r\n\r\na\r\n\r\ntext\r\nb\r\n\r\n", "text", ["", "a", "", "text", "b"]),
        ("a.csv", "text\r\r\na\r\r\nb\r\r\n", "text", ["a", "b"]),
        ("a.csv", "\na\n\nb\n", 0, ["", "a", "", "b"]),
        ("a.csv", "id,text\n1,a\n\n2,\n3,b\rc\n", "text", ["a", "", "b c"]),
        ("a.csv", 'id,text\r1,"a\nb\nc\nd"\r2,e\r', "text", ["a\nb\nc\nd", "e"]),
        ("a.csv", "id,text\n1,a\n2,b\n", 1, ["a", "b"]),
        ("a.csv", "0,1\nx,a\ny,b\n", 1, ["a", "b"]),
        ("a.csv", "1,a\n0,b\n", 1, ["a", "b"]),
        ("a.csv", "question,why\npraise,good\nquestion,how\n", 1, ["why", "good", "how"]),
        ("a.txt", "__label__id\ta\n__label__x\tb\n", None, ["__label__id\ta", "__label__x\tb"]),
        ("a.jsonl", '{"id": 1}\n{"text": "a"}\n', "text", ["", "a"]),
        ("a.txt", "a\rb\rc\n\nd\n", None, ["a b c", "", "d"]),
        ("a.txt", "a\r\rb\r", None, ["a", "", "b"]),
        ("a.txt", "text, they said\nyes, text\n", None, ["text, they said", "yes, text"]),
    ],
)
def test_each_row_is_one_text(tmp_path, name, content, column, texts):
    (tmp_path / name).write_bytes(content.encode())
    assert list(texts_of(tmp_path / name, column)) == texts


def test_a_stray_return_does_not_split_a_sentence(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"film\rgood\n" * 40_000)
    assert wk.Corpus(tmp_path / "a.txt").n_sentences == 40_000


@pytest.mark.parametrize("command", ["embed v.kiln -", "predict c.kiln", "train - -o m.kiln"])
@pytest.mark.parametrize(
    "table",
    ['{"id": 1, "text": "good"}\n' * 3, '[{"text": "good"}]\n', "id,text\n1,good\n2,bad\n"],
    ids=["lines", "array", "csv"],
)
def test_a_table_on_standard_input_needs_its_column(shell, classifier, command, table):
    classifier.save("c.kiln")
    result = shell(command, table)
    assert (result.exit_code != 0, result.stdout) == (True, "")
    assert "column" in result.stderr


def test_a_wrong_column_gives_no_answer(shell, classifier, tmp_path):
    classifier.save("c.kiln")
    (tmp_path / "a.jsonl").write_text((json.dumps({"text": "good " * 50}) + "\n") * 9000)
    (tmp_path / "b.jsonl").write_text('{"body": "good"}\n')
    for files in "a.jsonl --column txt", "a.jsonl b.jsonl --column text":
        for command in "embed v.kiln", "predict c.kiln":
            result = shell(f"{command} {files}")
            assert (result.stdout, "has no column" in result.stderr) == ("", True)


def test_commands_take_a_column_by_its_position(shell, tmp_path):
    (tmp_path / "a.csv").write_text("1,good\n0,bad\n")
    assert shell("embed v.kiln a.csv --column 1").stdout.split() == ["1.0", "0.0", "0.0", "1.0"]
    assert not shell("train a.csv --model classifier --column 1 --label 0 -o c.kiln").exit_code
    assert sum(wk.load("c.kiln").label_counts.values()) == 2


@pytest.mark.parametrize("part", ["[Content_Types].xml", "META-INF/manifest.xml", None])
def test_a_workbook_is_refused_with_advice(tmp_path, part):
    (path := tmp_path / "a.xlsx").write_bytes(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(99))
    if part:
        with zipfile.ZipFile(path, "w") as book:
            book.writestr(part, "<a/>"), book.writestr("sheet.xml", "<a/>")
    for column in None, "text":
        with pytest.raises(wk.WordkilnError, match="CSV"):
            list(wk.Corpus(path, column=column))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.text("=+-@'\" \t\n,1a", min_size=1), min_size=2), st.sampled_from("\t,"))
def test_written_cells_read_back_as_text(values, separator):
    [cells] = csv.reader(io.StringIO(table_row(values, separator)), delimiter=separator)
    for cell, value in zip(cells, values, strict=True):
        assert cell in (value, f"'{value}")
        assert not (cell.lstrip()[:1] in ("=", "@") and len(cell.lstrip()) > 1)
    assert table_row([-1, "+0.5", "-a"]) == "-1\t+0.5\t'-a"


def test_predicted_labels_stay_text(shell, classifier):
    classifier.save("c.kiln")
    printed = shell("predict c.kiln", "good film\nbad film\n").stdout
    assert [row[0] for row in csv.reader(io.StringIO(printed), "excel-tab")] == ["'=1+1", '"odd']


def test_tokens_with_capitals_are_read_as_their_string_is(classifier):
    tokens, text = ["Good", "FILM", "!"], "Good FILM !"
    assert classifier.predict(tokens) == classifier.predict(text) == classifier.predict("good film")
    vectors = wk.KeyedVectors(["good", "film"], np.eye(2))
    assert vectors.embed([tokens]).tolist() == [[0.5, 0.5]]
    assert vectors.wmdistance(tokens, "good film") == 0
    documents = wk.Doc2Vec(TEXTS, min_count=1, sample=0, epochs=2, workers=1).train()
    assert documents.infer([tokens]).tolist() == documents.infer([text]).tolist()
    lsa = wk.LSA(TEXTS, vector_size=2, min_count=1).train()
    assert lsa.fold_in([tokens]).tolist() == lsa.fold_in([text]).tolist()
    language = wk.NGramLM(TEXTS, min_count=1).train()
    assert language.perplexity([tokens]) == language.perplexity([text])


def test_another_tools_capitals_are_reached():
    vectors = wk.KeyedVectors(["Apple", "apple", "pie", "Éva"], np.eye(4))
    assert vectors.embed(["Apple!", "apple", "PIE, Éva"]).tolist() == [
        [1, 0, 0, 0],
        [0, 1, 0, 0],
        [0, 0, 0.5, 0.5],
    ]


def test_lists_of_plain_words_train_a_model_for_ordinary_text():
    assert wk.Corpus([text.split() for text in TEXTS]).tokenize("Good, FILM!") == ["good", "film"]
    for tokens in ["Good", "film"], ["sku-1", "milk"], ["12", "13"]:
        assert wk.Corpus([tokens]).tokenize("A-1 b") == ["A-1", "b"]


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.text("aB1_'., \n\r\v\0\x1c\x85\xa0\u3000é猫", max_size=12), min_size=1))
def test_the_encoder_cuts_as_each_tokenizer_does(texts):
    data = [text.encode() for text in texts]
    packed = Packed(b"".join(data) + b" ", np.cumsum([0, *map(len, data)], dtype=np.int64))
    for name in BY_CHUNK:
        lexicon = Lexicon(["a", "é"], Pipeline(name))
        wanted = [token for text in texts for token in [*NAMED[name](text), None]]
        for given_texts in texts, packed:
            ids = np.frombuffer(lexicon.ids(reader := lexicon.borrow(), given_texts), np.int32)
            assert [lexicon.words(reader, [id])[0] if id >= 0 else None for id in ids] == wanted


def test_padding_is_no_token():
    assert list(wk.Corpus(np.array([[1, 2, -1], [3, -1, -1]]))) == [[1, 2], [3]]
    assert list(wk.Corpus(np.array([[-1, 2]]))) == [[-1, 2]]


def test_saved_lists_whose_tokens_would_break_are_refused():
    with pytest.raises(wk.CorpusError, match="literal_eval"):
        list(wk.Corpus(["['whole milk', 'bread']"] * 3))


def test_sif_keeps_the_frequent_words_of_a_narrow_collection():
    vectors = wk.KeyedVectors(["card", "rare", "other"], np.eye(3))

    def weight_of_card(counts):
        options = {"weighting": "sif", "counts": counts, "common_from": ["other"]}
        return vectors.embed("card", **options)[0]

    assert weight_of_card({"card": 5, "other": 95}) == pytest.approx(0.1 / 0.15)
    assert weight_of_card({"card": 5, "unlisted": 95}) == pytest.approx(0.001 / 0.051)


def test_a_saved_bin_cuts_where_the_model_did(tmp_path):
    texts, labels = ["a1\u3000a2 a3", "b1\u3000b2 b3"] * 20, ["a", "b"] * 20
    with pytest.raises(wk.OptionError, match='tokenizer="fasttext"'):
        wk.Classifier(texts, labels, tokenizer="whitespace").train().save(
            tmp_path / "m.bin", "fasttext"
        )
    model = wk.Classifier(texts, labels, tokenizer="fasttext").train()
    model.save(tmp_path / "m.bin", "fasttext")
    assert wk.load(tmp_path / "m.bin").predict("b1\u3000b2")[0][0] == "b"
