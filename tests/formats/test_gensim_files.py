"""Files that gensim and fastText wrote, old ones too, beside what gensim reads from them."""

import collections
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest

import wordkiln as wk
from wordkiln.vectors.keyed import table_of
from wordkiln.vectors.lookup import as_vectors

gensim = pytest.importorskip("gensim")
models = gensim.models

SAMPLES = Path(gensim.__file__).parent / "test" / "test_data"
SENTENCES = [["green", "grün", "tree"], ["tree", "leaf"]] * 5
Pair = collections.namedtuple("Pair", "a b")


class Logger(models.callbacks.CallbackAny2Vec):
    def __init__(self):
        self.seen = collections.Counter("aab"), collections.deque([1]), {Pair(1, 2)}, self.run

    def run(self):
        pass


def assert_same(ours, theirs, unknown=()):
    keys = [key for key in theirs.index_to_key if key is not None]
    assert ours.index_to_key == keys
    words = [*(key for key in keys if key != "</s>"), *unknown]  # fastText gives it no n-grams
    np.testing.assert_allclose(ours[words], [theirs[word] for word in words], atol=1e-6)


@pytest.mark.parametrize(
    "name", ["model-from-gensim-3.8.0.w2v", "word2vec_old_sep", "old_w2v_models/w2v_1.0.0.mdl"]
)
def test_old_models_keep_their_counts(name):
    ours, theirs = (
        wk.KeyedVectors.load(SAMPLES / name),
        models.Word2Vec.load(str(SAMPLES / name)).wv,
    )
    assert_same(ours, theirs)
    assert table_of(ours).counts.tolist() == theirs.expandos["count"].tolist()


@pytest.mark.parametrize("name", ["word2vec_pre_kv_sep_py2", "word2vec_pre_kv_py3_4"])
def test_models_too_old_for_gensim_open(name):
    vectors = wk.KeyedVectors.load(SAMPLES / name)
    assert (vectors.index_to_key[:2], vectors.vectors.shape) == (["the", "to"], (9, 2))


@pytest.mark.parametrize("name", ["lee_fasttext.bin", "non_ascii_fasttext.bin", "toy-model.bin"])
def test_fasttext_files_of_every_age(name):
    theirs = models.fasttext.load_facebook_vectors(str(SAMPLES / name))
    assert_same(wk.KeyedVectors.load(SAMPLES / name), theirs, ["grüner"])


@pytest.mark.parametrize("options", [{"max_n": 0}, {"min_n": 4, "max_n": 3}, {"bucket": 0}])
def test_fasttext_without_ngrams(options, tmp_path):
    model = models.FastText(SENTENCES, vector_size=4, workers=1, **{"bucket": 50} | options)
    model.save(str(tmp_path / "pickle"))
    models.fasttext.save_facebook_model(model, str(tmp_path / "bin"))
    content = bytearray((tmp_path / "bin").read_bytes())
    if "bucket" not in options:  # as fastText writes it: buckets in the header, and none saved
        struct.pack_into("<i", content, 40, 2_000_000)
    (tmp_path / "unused").write_bytes(content)
    for name in "pickle", "bin", "unused":
        assert_same(vectors := wk.KeyedVectors.load(tmp_path / name), model.wv)
        assert not vectors.lookup(["greens"], unknown="zeros")[1].any()


@pytest.mark.parametrize("name", ["ft_kv_3.6.0.model.gz", "fasttext_old", "lee_fasttext"])
def test_another_hash_gives_unknown_words_no_vector(name):
    with pytest.warns(wk.WordkilnWarning, match="unknown words get no vector"):
        vectors = wk.KeyedVectors.load(SAMPLES / name)
    assert vectors.lookup(["system", "systemz"], unknown="zeros")[1].tolist() == [True, False]


def test_buckets_that_gensim_packed_are_put_back():
    path = SAMPLES / "compatible-hash-true.model"
    ours, theirs = wk.KeyedVectors.load(path), models.FastText.load(str(path)).wv
    assert_same(ours, theirs)
    buckets = models.fasttext.ft_ngram_hashes("anarchy", 3, 6, 100)
    rows = [theirs.hash2index[bucket] for bucket in buckets if bucket in theirs.hash2index]
    expected = theirs.vectors_ngrams[rows].sum(axis=0) / len(buckets)
    np.testing.assert_allclose(ours["anarchy"], expected, atol=1e-6)


@pytest.mark.parametrize("protocol", [0, 2, 4, 5])
@pytest.mark.parametrize("keys", [list, np.array, lambda keys: np.array(keys, object)])
def test_sound_files_with_odd_contents(protocol, keys, tmp_path):
    model = models.Word2Vec(SENTENCES, vector_size=4, workers=1, hashfxn=zlib.crc32)
    model.logger, model.wv.index_to_key = Logger(), keys(model.wv.index_to_key)
    model.save(str(tmp_path / "m"), pickle_protocol=protocol)
    assert_same(wk.KeyedVectors.load(tmp_path / "m"), model.wv)


def test_spare_slots_are_left_out(tmp_path):
    spare = models.KeyedVectors(2, count=5)
    spare.add_vector("a", np.ones(2))
    spare.save(str(tmp_path / "v"))
    assert_same(wk.KeyedVectors.load(tmp_path / "v"), spare)
    assert_same(as_vectors(spare, "spare"), spare)


def test_the_documents_of_a_doc2vec_are_offered(tmp_path):
    documents = [models.doc2vec.TaggedDocument(s, [f"d{n}"]) for n, s in enumerate(SENTENCES)]
    model = models.Doc2Vec(documents, vector_size=4, workers=1)
    model.save(str(tmp_path / "m"), sep_limit=1)
    assert_same(wk.KeyedVectors.load(tmp_path / "m"), model.wv)
    models.Doc2Vec(documents, dm=0, vector_size=4, workers=1).save(str(tmp_path / "no words"))
    with pytest.raises(wk.FormatError, match=r"random\. documents=True"):
        wk.KeyedVectors.load(tmp_path / "no words")
    assert_same(wk.KeyedVectors.load(tmp_path / "m", documents=True), model.dv)
    assert list(wk.KeyedVectors.load(SAMPLES / "doc2vec_old", documents=True)) == list(range(300))
    (tmp_path / "m.dv.vectors.npy").unlink()
    with pytest.raises(wk.MissingFileError, match=r"m\.dv\.vectors\.npy is missing"):
        wk.KeyedVectors.load(tmp_path / "m", documents=True)


def test_a_model_without_vectors_is_named():
    with pytest.raises(wk.FormatError, match="LdaModel, which holds no trained word vectors"):
        wk.KeyedVectors.load(SAMPLES / "lda_3_0_1_model")
