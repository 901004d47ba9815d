import csv
import json
import pickle
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import wordkiln as wk
from wordkiln.cli.export import command
from wordkiln.data.corpus import pipeline_of
from wordkiln.data.pipeline import Pipeline
from wordkiln.export.static_tokenizer import tokenizer_json
from wordkiln.vectors.keyed import keyed, table_of
from wordkiln.vectors.table import Table

KEYS = ["the", "cat", "a", "don't", "3.14", "café", "οδός", "हिन्दी", "new_york", "[UNK]", "Cat"]
TEXTS = ["The CAT, a cat!", "Don’t ask 3.14 aardvarks", "CAFE\u0301 ΟΔΌΣ हिन्दी New_York", "zzz", ""]
PIECES = [*"alLİΣσé\u0301'’_.,·1٣ \xa0\x1c\n\xad\u200d-中$", *["a ", "l ", " a"] * 8]
OVERLAPPING = (
    {("a", "a"): 1, ("a", "l"): 1, ("l", "a"): 1, ("$", "a"): 1, (".", "l"): 1},
    {("a_a", "a"): 1, ("l", "l_a"): 1},
)
heavy = pytest.mark.heavy


def vectors(keys=KEYS, tokenizer="words"):
    matrix = np.random.default_rng(0).normal(size=(len(keys), 5)).astype(np.float32)
    return keyed(Table(keys, matrix, Pipeline(tokenizer)))


def means(kv, texts):
    known = (
        [word for word in table_of(kv).pipeline.tokenize(text) if word in kv] for text in texts
    )
    return np.array([kv[words].mean(axis=0) if words else np.zeros(5) for words in known])


@pytest.fixture
def kv():
    return vectors()


@heavy
def test_torch(kv):
    torch = pytest.importorskip("torch")
    embedding, encode = wk.export.torch(kv, freeze=False)
    ids = pickle.loads(pickle.dumps(encode))(["The zebra cat", ["a"], ""])
    assert ids.tolist() == [[2, 1, 3], [4, 0, 0], [0, 0, 0]]
    assert encode(["the cat a"], max_length=2).tolist() == [[2, 3]]
    expected = [kv["the"], kv.vectors.mean(axis=0), kv["cat"]]
    np.testing.assert_allclose(embedding(ids)[0].detach(), expected, atol=1e-6)
    embedding(ids).sum().backward()
    torch.optim.SGD(embedding.parameters(), lr=1).step()
    assert not embedding.weight[0].any()
    np.testing.assert_allclose(embedding.weight[2].detach(), kv["the"] - 1)
    frozen, _ = wk.export.torch(kv, unknown="zeros")
    assert not frozen.weight.requires_grad
    assert not frozen.weight[:2].any()


@pytest.mark.parametrize("weighting", ["mean", "sif"])
@pytest.mark.filterwarnings("ignore::wordkiln.WordkilnWarning")
def test_scikit_learn(kv, weighting):
    clone = pytest.importorskip("sklearn.base").clone
    vectorizer = clone(wk.export.TextVectorizer(kv).set_params(weighting=weighting))
    assert vectorizer.vectors is kv
    features = vectorizer.fit_transform(iter(TEXTS))
    np.testing.assert_allclose(features, kv.embed(TEXTS, weighting=weighting), atol=1e-6)
    again = pickle.loads(pickle.dumps(vectorizer))
    np.testing.assert_allclose(again.transform(np.array(TEXTS[:1])), features[:1], atol=1e-6)
    assert len(again.get_feature_names_out()) == 5
    with pytest.raises(wk.OptionError, match="list of texts"):
        again.transform("the cat")


def test_scikit_learn_with_data_frames(kv):
    pandas = pytest.importorskip("pandas")
    compose = pytest.importorskip("sklearn.compose")
    frame = pandas.DataFrame({"text": TEXTS[:3], "label": [0, 1, 0]}, index=[7, 8, 9])
    vectorizer = wk.export.TextVectorizer(kv).set_output(transform="pandas")
    for column in (frame["text"], frame[["text"]]):
        features = vectorizer.fit_transform(column)
        assert list(features.index) == [7, 8, 9]
        np.testing.assert_allclose(features, means(kv, TEXTS[:3]), atol=1e-6)
    columns = compose.ColumnTransformer([("words", vectorizer, "text")])
    np.testing.assert_allclose(columns.fit_transform(frame), features)
    with pytest.raises(wk.WordkilnError, match="column="):
        vectorizer.transform(frame)
    np.testing.assert_allclose(vectorizer.set_params(column="text").transform(frame), features)
    cloned = pytest.importorskip("sklearn.base").clone(vectorizer)
    assert not hasattr(cloned, "vectors_")
    assert list(cloned.fit_transform(frame).index) == [7, 8, 9]


@pytest.mark.filterwarnings("ignore::wordkiln.WordkilnWarning")
def test_the_vectorizer_takes_the_sources_of_a_corpus(kv, tmp_path):
    pandas, polars, arrow = map(pytest.importorskip, ("pandas", "polars", "pyarrow"))
    pytest.importorskip("sklearn")
    cells = ["The cat", None, "a"]
    frame = pandas.DataFrame({"text": cells, "label": [0, 1, 0]})
    frame.to_parquet(parquet := tmp_path / "texts.parquet")
    frame.to_json(array := tmp_path / "texts.json", orient="records")
    text = frame["text"]
    columns = text, text.values, text.unique(), text.astype("category"), frame[["text"]].values
    sources = [(one, None) for one in (*columns, polars.Series(cells), arrow.array(cells))]
    tables = frame, polars.from_pandas(frame), arrow.table(frame), parquet, array
    for source, column in sources + [(table, "text") for table in tables]:
        features = wk.export.TextVectorizer(kv, column=column).fit_transform(source)
        np.testing.assert_allclose(features, means(kv, ["The cat", "", "a"]), atol=1e-6)


@pytest.mark.filterwarnings("ignore:1 of 10,003 texts")
def test_a_pipeline_classifies_banking77(data):
    pytest.importorskip("sklearn")
    from sklearn.base import clone
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.pipeline import make_pipeline

    def read(name):
        with (data / "banking77" / name).open(encoding="utf-8", newline="") as file:
            return zip(*list(csv.reader(file))[1:], strict=True)

    vectorizer = wk.export.TextVectorizer(data / "vectors" / "glove.6B.50d.top20k.txt")
    pipeline = clone(make_pipeline(vectorizer, LinearDiscriminantAnalysis()))
    fitted = pickle.loads(pickle.dumps(pipeline.fit(*read("train.csv"))))
    assert fitted.score(*read("test.csv")) > 0.5  # chance is 1 in 77


@heavy
@pytest.mark.parametrize("tokenizer", ["words", "whitespace"])
@pytest.mark.parametrize("normalize", [False, True])
def test_model2vec_and_sentence_transformers_load_one_folder(tmp_path, tokenizer, normalize):
    model2vec = pytest.importorskip("model2vec")
    transformers = pytest.importorskip("sentence_transformers")
    kv, texts = vectors(tokenizer=tokenizer), [*TEXTS, "[UNK] Cat", "the " * 3000 + "cat " * 1000]
    wk.export.static_model(kv, tmp_path, normalize=normalize)
    expected = means(kv, texts)
    if normalize:
        expected /= np.maximum(np.linalg.norm(expected, axis=1, keepdims=True), 1e-9)
    for model in (
        model2vec.StaticModel.from_pretrained(tmp_path),
        transformers.SentenceTransformer(str(tmp_path), device="cpu", local_files_only=True),
    ):
        np.testing.assert_allclose(model.encode(texts), expected, atol=1e-4)
        assert not model.encode(["zzz"]).any()


@heavy
@pytest.mark.parametrize("tokenizer", ["words", "whitespace"])
@pytest.mark.parametrize(
    "phrases",
    [
        None,
        *(
            wk.Phrases(min_count=2, threshold=1, passes=2, connector_words=words)
            for words in ((), "english")
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:The text seems")
def test_the_exported_tokenizer_is_ours(tmp_path, data, tokenizer, phrases):
    paths = [data / "corpus" / "prose.txt", *(data / "text").glob("*.txt")]
    lines = [line for path in paths for line in path.read_text("utf-8").splitlines()[:1000]]
    pipeline = pipeline_of(wk.Corpus(lines, tokenizer=tokenizer, phrases=phrases))
    assert phrases is None or min(map(len, pipeline.phrases)) > 100
    tokenized = [pipeline.tokenize(line) for line in lines]
    kv = vectors(sorted({token for tokens in tokenized for token in tokens})[::2])
    kv = keyed(Table(kv.index_to_key, kv.vectors, pipeline))
    wk.export.static_model(kv, tmp_path)
    expected = [[kv.key_to_index[t] for t in tokens if t in kv] for tokens in tokenized]
    assert their_ids((tmp_path / "tokenizer.json").read_text("utf-8"), lines) == expected
    model2vec = pytest.importorskip("model2vec")
    assert model2vec.StaticModel.from_pretrained(tmp_path).tokenize(lines) == expected


def their_ids(document, texts):
    """By whichever `tokenizers` is installed. From 1.0 on a tokenizer must be compiled."""
    theirs = pytest.importorskip("tokenizers").Tokenizer.from_str(document)
    theirs = theirs.compile() if hasattr(theirs, "compile") else theirs
    return [list(theirs.encode(text).ids) for text in texts]


@pytest.mark.parametrize("tokenizer", ["words", "whitespace"])
@pytest.mark.parametrize("phrases", [(), OVERLAPPING])
@settings(max_examples=10)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), min_size=50))
def test_the_exported_tokenizer_on_odd_text(tokenizer, phrases, texts):
    pipeline = Pipeline(tokenizer, phrases)
    tokenized = [pipeline.tokenize(text) for text in texts]
    keys = sorted({"a", *(token for tokens in tokenized[::2] for token in tokens)})
    expected = [[keys.index(token) for token in tokens if token in keys] for tokens in tokenized]
    assert their_ids(json.dumps(tokenizer_json(keys, pipeline)), texts) == expected


@pytest.mark.parametrize("phrases", [(), ({("new", "york"): 1},)])
def test_the_exported_tokenizer_on_a_long_text(phrases):
    document = json.dumps(tokenizer_json(["york", "new_york"], Pipeline("words", phrases)))
    assert their_ids(document, ["An old cat, " * 30_000 + "New York"]) == [[len(phrases)]]


def test_what_a_folder_cannot_hold_is_told(tmp_path):
    with pytest.raises(wk.FormatError, match="cannot hold this tokenizer"):
        wk.export.static_model(vectors(tokenizer=list), tmp_path / "own")
    for keys in ([1, "1"], ["\ud800"], [""]):
        with pytest.raises(wk.FormatError):
            wk.export.static_model(vectors(keys), tmp_path / "refused")
    assert not (tmp_path / "refused").exists()


def test_an_export_replaces_an_export_and_nothing_else(kv, tmp_path):
    for normalize in (True, False):
        wk.export.static_model(kv, tmp_path / "model", normalize=normalize)
        assert json.loads((tmp_path / "model/config.json").read_text())["normalize"] == normalize
    (tmp_path / "config.json").write_text("mine")
    with pytest.raises(wk.FileError, match="not part of an earlier export"):
        wk.export.static_model(kv, tmp_path)
    assert (tmp_path / "config.json").read_text() == "mine"


@heavy
@pytest.mark.parametrize(("keys", "key"), [(KEYS[:-1], "cat"), (KEYS, "Cat")])
def test_spacy(tmp_path, keys, key):
    spacy = pytest.importorskip("spacy")
    kv = vectors(keys)
    for _ in range(2):
        made = wk.export.spacy(kv, tmp_path)
    for nlp in (made, spacy.load(tmp_path)):
        doc = nlp("the Cat zebra")
        assert [token.has_vector for token in doc] == [True, True, False]
        np.testing.assert_array_equal(doc[1].vector, kv[key])
        assert nlp.vocab.strings[nlp.vocab.vectors.most_similar(kv[[key]])[0][0, 0]] == key
        assert doc[0].similarity(doc[1]) == pytest.approx(kv.similarity("the", key), abs=1e-6)
    with pytest.raises(wk.OptionError, match="language 'klingon'"):
        wk.export.spacy(kv, language="klingon")


@heavy
def test_tensorboard_serves_the_projector_folder(tmp_path):
    plugin = pytest.importorskip("tensorboard.plugins.projector.projector_plugin")
    from tensorboard.plugins.base_plugin import TBContext
    from werkzeug.test import Client

    kv = vectors(["né", "a\tb", "c\n", " ", 7])
    wk.export.projector(kv, tmp_path)
    apps = plugin.ProjectorPlugin(TBContext(logdir=str(tmp_path))).get_plugin_apps()

    def get(route):
        return Client(apps[route]).get(query_string={"run": ".", "name": "words"}).data

    assert json.loads(get("/info"))["embeddings"][0]["tensorShape"] == [5, 5]
    np.testing.assert_array_equal(np.frombuffer(get("/tensor"), "f4").reshape(5, 5), kv.vectors)
    assert get("/metadata").decode() == "word\trank\nné\t1\na\\tb\t2\nc\\n\t3\n \t4\n7\t5\n"


def test_a_missing_library_names_its_extra(kv, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(wk.MissingExtraError, match=r"wordkiln\[torch\]"):
        wk.export.torch(kv)


def test_a_broken_library_is_not_called_missing(kv, tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text("raise ImportError('libcudart.so is gone')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "torch", raising=False)
    with pytest.raises(wk.MissingExtraError, match=r"is installed, .* libcudart"):
        wk.export.torch(kv)


def test_command(kv, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kv.save("v.kiln")
    for line in ("--to projector --limit 3 -o logs/words", "--to model2vec -o static"):
        CliRunner().invoke(command, f"v.kiln {line}", catch_exceptions=False)
    np.testing.assert_array_equal(np.loadtxt("logs/words/vectors.tsv", "f4"), kv.vectors[:3])
    tokenizer = json.loads((tmp_path / "static/tokenizer.json").read_text("utf-8"))
    assert [token[1:] for token in tokenizer["model"]["vocab"]] == KEYS


@pytest.mark.parametrize("name", ["out.vec", "out.zip", "out.kiln", "out.npy", "taken", "-"])
def test_command_refuses_a_files_name_before_it_reads(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken").touch()
    with pytest.raises(wk.OptionError, match="is a folder"):
        CliRunner().invoke(command, f"absent.kiln --to projector -o {name}", catch_exceptions=False)


def test_exports_reach_the_capitals_of_another_tools_vectors(tmp_path):
    pytest.importorskip("tokenizers")
    cased = wk.KeyedVectors(["Bill", "bill"], np.eye(2))
    wk.export.static_model(cased, tmp_path)
    assert wk.KeyedVectors.load(tmp_path).embed(["Bill!", "a bill"]).tolist() == [[1, 0], [0, 1]]
    encoder = pickle.loads(pickle.dumps(wk.export.TorchEncoder(cased)))
    assert encoder.key_to_index == {"Bill": 2, "bill": 3}
    assert encoder._pipeline.tokenize("Bill, bill") == ["Bill", "bill"]
