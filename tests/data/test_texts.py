"""Every kind of source gives the same texts, and each keeps its number."""

import ast
import json
import shutil
import warnings
import zipfile

import numpy as np
import pytest
from click.testing import CliRunner

import wordkiln as wk
from wordkiln.cli import main
from wordkiln.data.sources.texts import labelled_texts_of, texts_of

pd, pl, pa = map(pytest.importorskip, ["pandas", "polars", "pyarrow"])
pytestmark = pytest.mark.filterwarnings("error")

CELLS = ["the cat", None, "a dog", "42"]
TEXTS = [cell or "" for cell in CELLS]
TABLE = {"label": ["x", "y", None, "z"], "text": CELLS}
RECORDS = [{"label": "x", "text": "the cat"}, {"label": "y"}, {"text": "a dog"}]
RECORDS += [{"label": "z", "Text": 42}]
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"

COLUMNS = {
    "series": lambda: pd.Series(CELLS, index=[3.0, 2, 1, 0]),
    "mixed series": lambda: pd.Series(["the cat", np.nan, "a dog", 42]),
    "values": lambda: pd.Series(CELLS, dtype="string").values,
    "object values": lambda: pd.Series(CELLS, dtype="string").to_numpy(),
    "unique": lambda: pd.Series(CELLS).unique(),
    "categorical": lambda: pd.Categorical(CELLS),
    "index": lambda: pd.Index(CELLS),
    "one column": lambda: pd.DataFrame(TABLE)[["text"]],
    "its array": lambda: pd.DataFrame(TABLE)[["text"]].values,
    "polars": lambda: pl.Series(CELLS),
    "polars categorical": lambda: pl.Series(CELLS, dtype=pl.Categorical),
    "arrow": lambda: pa.array(CELLS),
    "arrow chunks": lambda: pa.chunked_array([CELLS[:1], CELLS[1:]]).dictionary_encode(),
    "numpy": lambda: np.array(TEXTS),
    "masked": lambda: np.ma.array(["the cat", "x", "a dog", "42"], mask=[0, 1, 0, 0]),
}
TABLES = {
    "pandas": lambda: pd.DataFrame(TABLE),
    "polars": lambda: pl.DataFrame(TABLE),
    "lazy": lambda: pl.LazyFrame(TABLE),
    "arrow": lambda: pa.table(TABLE),
    "batches": lambda: pa.table(TABLE).to_reader(2),
    "dict": lambda: TABLE,
    "dicts": lambda: iter(RECORDS),
    "structured": lambda: pd.DataFrame(TABLE).to_records(),
}
FILES = {
    "a.csv": lambda path: path.write_text("label,text\nx,the cat\ny\n\n,a dog\nz,42\n"),
    "a.tsv.gz": lambda path: pd.DataFrame(TABLE).to_csv(path, sep="\t"),
    "a.csv.zip": lambda path: pd.DataFrame(TABLE).to_csv(path),
    "a.jsonl": lambda path: path.write_text("\n".join(map(json.dumps, RECORDS))),
    "a.json": lambda path: path.write_text(json.dumps(RECORDS)),
    "b.json": lambda path: path.write_text(json.dumps(RECORDS, indent=2)),
    "a.parquet": lambda path: pd.DataFrame(TABLE).to_parquet(path, row_group_size=3),
}


def check_table(make):
    assert list(texts_of(make(), "text")) == TEXTS
    assert list(labelled_texts_of(make(), "text", "Label")) == [
        *zip(TEXTS, TABLE["label"], strict=True)
    ]
    assert list(wk.Corpus(make(), column="text")) == [text.split() for text in TEXTS if text]
    with pytest.raises(wk.CorpusError, match=r"column=.*'label', 'text'"):
        list(wk.Corpus(make()))
    with pytest.raises(wk.CorpusError, match=r"no column 'lable'.*Did you mean 'label'"):
        list(labelled_texts_of(make(), "text", "lable"))


@pytest.mark.parametrize("kind", COLUMNS)
def test_columns(kind):
    assert list(texts_of(COLUMNS[kind]())) == TEXTS
    assert list(wk.Corpus(COLUMNS[kind]())) == [text.split() for text in TEXTS if text]


@pytest.mark.parametrize("kind", TABLES)
def test_tables_in_memory(kind):
    check_table(TABLES[kind])


@pytest.mark.parametrize("name", FILES)
def test_tables_in_files(tmp_path, name):
    FILES[name](tmp_path / name)
    check_table(lambda: tmp_path / name)


def test_columns_of_token_lists(tmp_path):
    lists = [["A", "b"], None, ["c"]]
    pl.DataFrame({"text": lists}).write_parquet(tmp_path / "a.parquet")
    (tmp_path / "a.json").write_text(json.dumps(lists))
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, lists)))
    sources = [pl.Series(lists), pa.array(lists), pd.read_parquet(tmp_path / "a.parquet").text]
    for source in [*sources, tmp_path / "a.json", tmp_path / "a.jsonl"]:
        assert list(texts_of(source)) == [["A", "b"], "", ["c"]]
    corpus = wk.Corpus(tmp_path / "a.parquet", column=0)
    assert corpus.tokenize("A b") == ["A", "b"]
    assert list(corpus) == [["A", "b"], ["c"]]
    assert corpus.tokenize("A b") == ["A", "b"]


def test_a_column_of_numbers_is_refused():
    with pytest.raises(wk.CorpusError, match="flat list"):
        list(wk.Corpus(pd.DataFrame({"id": [1, None, 3]}), column="id"))


@pytest.mark.parametrize(
    ("rows", "wanted"),
    [
        (['1\t"a', "2\tb", '3\tc"'], ['"a', "b", 'c"']),
        (['1\t"a', '2\tb"\textra'], None),
        (['1\t"a', 'b"', "2\tc"], ["a\nb", "c"]),
        (['1\t"a\tb"', '2\t"c ""d"""'], ["a\tb", 'c "d"']),
        (['"1\ta"', '2\t5" disk'], ['a"', '5" disk']),
    ],
)
def test_quotation_marks_in_tsv(tmp_path, rows, wanted):
    (tmp_path / "a.tsv").write_text("\n".join(["id\ttext", *rows]))
    if wanted:
        assert list(texts_of(tmp_path / "a.tsv", "text")) == wanted
    else:
        with pytest.raises(wk.CorpusError, match="line 3: 3 cells"):
            list(texts_of(tmp_path / "a.tsv", "text"))


@pytest.mark.parametrize("spell", [str, json.dumps, lambda tokens: str(np.array(tokens))])
def test_token_lists_saved_as_strings_get_a_warning(spell):
    with pytest.warns(wk.WordkilnWarning, match="literal_eval"):
        list(wk.Corpus([spell(["a", "b"]), spell(["c", "d"])]))
    with pytest.warns(wk.WordkilnWarning, match="literal_eval"):
        list(texts_of(pd.Series([spell([1, 2])] * 200)))


def test_the_advice_for_saved_lists_works():
    assert list(wk.Corpus(["['A', 'b']"], tokenizer=ast.literal_eval)) == [["A", "b"]]
    assert wk.Corpus(["[1] A note", "('tis so)", "[laughs]"]).n_sentences == 3


@pytest.mark.parametrize("kind", [None, "zip", "gztar"])
def test_a_folder_or_an_archive_with_pictures(tmp_path, kind):
    files = {"b.txt": b"b b", "a/z": b"z z", "a.png": PNG, "blob": PNG, ".hidden": b"h h"}
    for name, content in files.items():
        (tmp_path / "in" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "in" / name).write_bytes(content)
    source = shutil.make_archive(tmp_path / "a", kind, tmp_path / "in") if kind else tmp_path / "in"
    with pytest.warns(wk.WordkilnWarning, match=r"2 files were skipped, such as .*a\.png"):
        assert list(wk.Corpus(source)) == [["z", "z"], ["b", "b"]]
    for member in ["b.txt", "*.txt"]:
        assert list(texts_of(f"{source}/{member}")) == ["b b"]
    with pytest.raises(wk.CorpusError, match="not a text file"):
        list(wk.Corpus(f"{source}/a.png"))


def test_the_command_trains_on_an_archive_of_several_files(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as zipped:
        for name in "ab":
            zipped.writestr(f"{name}.txt", f"x y {name}\n" * 5)
    model = str(tmp_path / "a.kiln")
    with warnings.catch_warnings(action="ignore"):
        result = CliRunner().invoke(main, ["train", zipped.filename, "-o", model, "--epochs=1"])
    assert result.exit_code == 0, result.output
    assert set(wk.load(model).wv) == set("xyab")


def test_utf16_in_a_folder_is_not_taken_for_a_picture(tmp_path):
    for name in "ab":
        (tmp_path / name).write_text("some plain words", "utf-16")
    with pytest.raises(wk.CorpusError, match='"utf-16"'):
        list(wk.Corpus(tmp_path))
    assert wk.Corpus(tmp_path, encoding="utf-16").n_tokens == 6
    for name in "ab":
        (tmp_path / name).write_text("три простых слова", "utf-16-le")
    assert wk.Corpus(tmp_path, encoding="utf-16-le").n_tokens == 6


def test_text_that_is_named_by_itself_is_read_whatever_its_ending(tmp_path):
    (tmp_path / "export.xls").write_text("id\ttext\n1\ta b")
    assert list(texts_of(tmp_path / "export.xls", "text")) == ["a b"]


@pytest.fixture(scope="module")
def saved_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "a.kiln"
    wk.Word2Vec(TEXTS * 5, vector_size=4, epochs=1).train().save(path)
    return path


@pytest.mark.parametrize("kind", ["series", "categorical", "its array", "polars", "arrow chunks"])
def test_every_call_takes_the_same_sources(saved_model, kind):
    warnings.simplefilter("ignore", wk.WordkilnWarning)  # of the text with no word
    pytest.importorskip("sklearn")
    model, make = wk.load(saved_model), COLUMNS[kind]
    wanted = model.wv.embed(TEXTS)
    assert wanted.any(axis=1).tolist() == [True, False, True, True]
    np.testing.assert_array_equal(model.wv.embed(make()), wanted)
    np.testing.assert_array_equal(wk.export.TextVectorizer(model.wv).fit_transform(make()), wanted)
    assert not model.update(make()).added
    assert model.wv.counts["cat"] == 6


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", '[\n{"text": "a"},\n{"text" "b"}]', "line 3: not valid JSON"),
        ("a.jsonl", '{"text": "a"}\n{"text": "b', "line 2: not valid JSON"),
        ("a.parquet", "PAR1 and no more", "damaged"),
    ],
)
def test_damaged_tables(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(wk.CorpusError, match=message):
        list(wk.Corpus(tmp_path / name, column="text"))
