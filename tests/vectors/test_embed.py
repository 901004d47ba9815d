import gc
import json
import pickle
import weakref
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import wordkiln as wk
from wordkiln.cli import main
from wordkiln.data import lexicon
from wordkiln.data.pipeline import Pipeline
from wordkiln.data.sources import batches
from wordkiln.data.tokenizers import BY_CHUNK
from wordkiln.vectors.keyed import keyed, table_of
from wordkiln.vectors.table import Ngrams, Table

pytestmark = pytest.mark.filterwarnings("ignore::wordkiln.WordkilnWarning")

KEYS = [
    "a",
    "b",
    "ab",
    "a_b",
    "a_b_é",
    "b_of_a",
    "é",
    "a'b",
    "1.1",
    "A",
    "b.",
    7,
    "a" * 300,
    "\ud800",
]
PHRASES = ({("a", "b"): 1.0, ("b", "of", "a"): 1.0, ("c", "a"): 1.0}, {("a_b", "é"): 1.0})
PIECES = [*"ab cAÉé'.1_7  \n\t\r\0\x1c\x0b\xa0\u2028\ud800猫[", " of ", "a b", "e\u0301", "a" * 300]
TEXTS = st.lists(
    st.lists(st.sampled_from(PIECES), max_size=12).map("".join), min_size=1, max_size=6
)


def made(tokenizer="words", phrases=(), buckets=0, width=37):
    matrix = np.random.default_rng(0).normal(size=(len(KEYS) + buckets, width))
    ngrams = Ngrams(matrix[len(KEYS) :], 4, 5) if buckets else None
    return keyed(Table(KEYS, matrix[: len(KEYS)], Pipeline(tokenizer, phrases), None, ngrams))


def plain_means(vectors, some):
    tokenize = table_of(vectors).pipeline.tokenize
    rows = [vectors.lookup(tokenize(text), unknown="skip")[0] for text in some]
    return np.array([own.sum(axis=0) / max(1, len(own)) for own in rows])


@pytest.fixture(
    scope="module",
    params=[(t, p, b) for t in BY_CHUNK for p in ((), PHRASES) for b in (0, 50)],
)
def vectors(request):
    return made(*request.param)


@given(some=TEXTS)
def test_c_cuts_and_averages_as_python_does(vectors, some):
    found = vectors.embed(some)
    np.testing.assert_allclose(found, plain_means(vectors, some), atol=1e-5)
    assert vectors.embed([[], *some])[1:].tobytes() == found.tobytes()  # a mix is cut by Python


@pytest.mark.parametrize("weighting", ["mean", "sif"])
def test_threads_blocks_and_instruction_sets_give_the_same_bits(weighting, simd, monkeypatch):
    random = np.random.default_rng(0)
    some = [" ".join(random.choice([*KEYS[:8], "zzz", "c"], size)) for size in range(0, 600, 7)]
    vectors = made(phrases=PHRASES, buckets=50)
    alone = np.array([vectors.embed(text, weighting=weighting) for text in some])
    monkeypatch.setattr(batches, "BATCH_CHARACTERS", 10_000)
    monkeypatch.setattr(lexicon, "REMEMBERED_BYTES", 500)
    for source in some, iter(some):
        assert vectors.embed(source, weighting=weighting, workers=3).tobytes() == alone.tobytes()


def test_every_source_gives_a_row_for_each_text(tmp_path):
    pandas = pytest.importorskip("pandas")
    vectors, frame = made(), pandas.DataFrame({"id": [1, 2, 3], "text": ["a b", None, "É"]})
    expected = vectors.embed(["a b", "", "É"]).tolist()
    frame.to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "t.txt").write_text("a b\n\nÉ\n", "latin-1")
    for found in (
        vectors.embed(frame["text"]),
        vectors.embed(frame["text"].values),
        vectors.embed(frame, column="text"),
        vectors.embed(tmp_path / "t.csv", column="text"),
        vectors.embed(tmp_path / "t.txt", encoding="latin-1"),
    ):
        assert found.tolist() == expected
    for baskets in [{"a", "b"}], pandas.Series([{"a", "b"}]), map(set, ["ab"]):
        assert vectors.embed(baskets).tolist() == expected[:1]
    assert vectors.embed([]).shape == (0, 37)
    assert vectors.embed(np.array([[7, 8]])).tolist() == [vectors[7].tolist()]


def test_the_smoothing_of_sif_can_be_set():
    vectors, counts = wk.KeyedVectors(["a", "b", "c"], np.eye(3)), {"a": 9, "b": 1}
    found = vectors.embed("a b", weighting="sif", counts=counts, common_from=["c"], smoothing=0.1)
    assert found.tolist() == pytest.approx([0.1 / 2, 0.5 / 2, 0])
    with pytest.raises(wk.OptionError, match="sif"):
        vectors.embed("a", smoothing=0.1)


def test_embedding_keeps_no_vectors_alive():
    (vectors := made()).embed(["a b"])
    table = weakref.ref(table_of(vectors))
    del vectors
    gc.collect()
    assert table() is None


def test_the_advice_for_capitals_works(tmp_path):
    wk.KeyedVectors(["Apple", "apple"], np.eye(2)).save(tmp_path / "v.vec", "word2vec-text")
    vectors = wk.KeyedVectors.load(tmp_path / "v.vec", tokenizer="whitespace")
    assert vectors.embed("Apple").tolist() == [1, 0]


def test_the_command_writes_every_format(tmp_path, monkeypatch):
    def run(*arguments):
        return CliRunner().invoke(main, ["embed", "v.kiln", *arguments], input="a b\n\nÉ\n")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(batches, "BATCH_CHARACTERS", 30)
    (vectors := made()).save("v.kiln")
    expected = vectors.embed(["a b", "", "É"])
    readers = {
        "o.npy": np.load,
        "o.csv.gz": lambda name: np.loadtxt(name, np.float32, delimiter=","),
        "o.kiln": lambda name: wk.load(name)[[0, 1, 2]],
        "o.vec": lambda name: wk.KeyedVectors.load(name).vectors,
    }
    for name, read in readers.items():
        assert json.loads(run("-", "-o", name, "--json").stdout)["texts"] == 3
        np.testing.assert_array_equal(read(name), expected, strict=True)
    printed = [line.split("\t") for line in run("-").stdout.splitlines()]
    np.testing.assert_array_equal(np.array(printed, np.float32), expected)
    assert "End the name with .npy" in run("-", "-o", "o.parquet").stderr


# model2vec's folders

WORDPIECES = [
    "[UNK]",
    "[PAD]",
    "a",
    "##a",
    "b",
    "##b",
    "ab",
    "##ab",
    "A",
    "e",
    "'",
    ".",
    "1",
    "##1",
    "猫",
]


def static_model(folder, kind, **options):
    model2vec, library = pytest.importorskip("model2vec"), pytest.importorskip("tokenizers")
    if kind == "unigram":
        scored = [(piece.replace("##", "▁"), -len(piece)) for piece in WORDPIECES]
        tokenizer = library.Tokenizer(library.models.Unigram(scored, unk_id=0))
        tokenizer.pre_tokenizer = library.pre_tokenizers.Metaspace()
    else:
        ids = {piece: id for id, piece in enumerate(WORDPIECES)}
        tokenizer = library.Tokenizer(library.models.WordPiece(ids, max_input_chars_per_word=6))
        tokenizer.normalizer = library.normalizers.BertNormalizer(lowercase=kind == "uncased")
        tokenizer.pre_tokenizer = library.pre_tokenizers.BertPreTokenizer()
        tokenizer.add_special_tokens(WORDPIECES[:2])
    matrix = np.random.default_rng(0).normal(size=(len(WORDPIECES), 20)).astype(np.float32)
    model = model2vec.StaticModel(
        matrix[:4] if "token_mapping" in options else matrix, tokenizer, **options
    )
    model.save_pretrained(folder)
    return model


@pytest.fixture(
    scope="module",
    params=[
        ("uncased", {"normalize": True}),
        ("cased", {"max_length": 4}),
        (
            "unigram",
            {"weights": np.arange(15, dtype=np.float32), "token_mapping": np.arange(15) % 4},
        ),
    ],
    ids=lambda param: param[0],
)
def both(request, tmp_path_factory):
    model = static_model(
        folder := tmp_path_factory.mktemp("m"), request.param[0], **request.param[1]
    )
    return model, wk.KeyedVectors.load(folder)


@given(some=TEXTS)
def test_a_folder_embeds_as_in_model2vec(both, some):
    model, vectors = both
    some = [text.replace("\ud800", "[PAD]") for text in some]
    np.testing.assert_allclose(vectors.embed(some), model.encode(some), atol=1e-5)
    np.testing.assert_allclose(vectors.embed([[], *some])[1:], model.encode(some), atol=1e-5)


def test_a_folders_tokenizer_is_kept(both, tmp_path):
    vectors, some = both[1], ["Abab, b 猫 é", "a1 ab'a"]
    vectors.save(tmp_path / "v.kiln")
    reordered = keyed(
        replace(table_of(vectors), keys=list(vectors)[::-1], matrix=vectors.vectors[::-1])
    )
    for copy in wk.load(tmp_path / "v.kiln"), pickle.loads(pickle.dumps(vectors)), reordered:
        assert copy.embed(some).tolist() == vectors.embed(some).tolist()
    np.testing.assert_allclose(vectors.quantize(8).embed(some), vectors.embed(some), atol=0.1)


def test_our_own_export_opens_again(tmp_path):
    pytest.importorskip("tokenizers")
    vectors = wk.KeyedVectors(["cat", "dog"], [[1, 0], [0, 1]])
    wk.export.static_model(vectors, tmp_path)
    again = wk.KeyedVectors.load(tmp_path)
    assert list(again) == ["cat", "dog"]
    assert again.embed("A Cat, and a dog!").tolist() == [0.5, 0.5]


def test_other_folders_are_refused_for_what_they_are(tmp_path):
    from safetensors.numpy import save_file

    with pytest.raises(wk.FormatError, match="no static model"):
        wk.KeyedVectors.load(tmp_path)
    static_model(tmp_path, "cased")
    for arrays, reason in [
        ({"encoder.layer.0": np.ones(2)}, "such as a transformer"),
        ({"embeddings": np.ones((3, 2))}, "15 tokens"),
        ({"embeddings": np.full((15, 2), np.nan)}, "NaN"),
        ({"embeddings": np.ones((3, 2)), "mapping": np.arange(15)}, "damaged"),
    ]:
        save_file(arrays, tmp_path / "model.safetensors")
        with pytest.raises(wk.FormatError, match=reason):
            wk.KeyedVectors.load(tmp_path)
