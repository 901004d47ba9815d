import os
import pickle

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import wordkiln as wk
from wordkiln import KeyedVectors
from wordkiln.formats import word2vec

FORMATS = ["kiln", "word2vec-text", "word2vec-binary", "glove"]
CLEAN = "ok.txt ok.bin nonewline.bin noheader.txt noheader_blank.txt noheader_bom.txt blank.txt"
REFUSED = {
    "trunc_row.txt": "line 4: it has 2 values",
    "trunc_onevalue.txt": "line 4: it has 1 value",
    "trunc.bin": "gives 3 rows .* has 2",
    "count_large.txt": "gives 5 rows .* has 3",
    "count_small.txt": "gives 2 rows .* has 3",
    "count_1e12.txt": "gives 1000000000000 rows .* has 3",
    "dim_small.bin": "do not match the header",
    "space.bin": "do not match the header",
    "nan.txt": "line 3",
    "comma.txt": "line 2.*decimal comma",
    "empty.txt": "is empty",
}


def assert_same(a, b):
    assert a.index_to_key == b.index_to_key
    assert a.vectors.tobytes() == b.vectors.tobytes()


def any_floats(rows, width):
    bits = np.random.default_rng(0).integers(2**32, size=(rows, width), dtype=np.uint32)
    return KeyedVectors([f"é\xa0{n}" for n in range(rows)], np.nan_to_num(bits.view(np.float32)))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", [*CLEAN.split(), "bom.txt", "crlf.txt"])
def test_harmless_differences(data, name):
    vectors = KeyedVectors.load(data / "awkward" / f"v_{name}")
    assert vectors.index_to_key == ["cat", "dog", "café"]
    assert vectors["café"].tolist() == [-0.125, -0.25, -0.375, -0.5625]


@pytest.mark.parametrize("name", REFUSED)
def test_refusals_name_the_cause(data, name):
    with pytest.raises(wk.FormatError, match=REFUSED[name]):
        KeyedVectors.load(data / "awkward" / f"v_{name}")


def test_doubtful_files_warn(data, tmp_path):
    with pytest.warns(wk.WordkilnWarning, match="duplicate"):
        assert KeyedVectors.load(data / "awkward/v_dup.txt")["cat"][0] == 0.125
    with pytest.warns(wk.WordkilnWarning, match="no line end"):
        KeyedVectors.load(data / "awkward/v_trunc_number.txt")
    for name, format in ("v_badutf8.txt", "word2vec-text"), ("v_badutf8.bin", "word2vec-binary"):
        with pytest.warns(wk.WordkilnWarning, match="row 3"):
            KeyedVectors.load(data / "awkward" / name).save(tmp_path / name, format)
        assert (tmp_path / name).read_bytes() == (data / "awkward" / name).read_bytes()


def test_files_of_the_real_tools(data):
    def load(name, **options):
        return KeyedVectors.load(data / "vectors" / name, **options)

    for name in "gensim44.kv", "gensim44.model", "gensim44_sep.kv", "gensim44_sep.kv.vectors.npy":
        assert_same(load(name), load("gensim44.bin"))
    for tool in "glove_c", "word2vec_c":
        binary = load(f"{tool}.bin")
        np.testing.assert_allclose(load(f"{tool}.txt")[binary], binary.vectors, atol=2e-6)
    assert ". . ." in load("spaces_in_keys.txt")


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("ending", ["", ".gz", ".zst"])
def test_every_bit_comes_back(tmp_path, monkeypatch, format, ending):
    monkeypatch.setattr(word2vec, "_BLOCK_BYTES", 0)  # several blocks
    vectors, path = any_floats(50 if ending == ".gz" else 25_000, 30), tmp_path / f"v{ending}"
    vectors.save(path, format)
    assert_same(KeyedVectors.load(path), vectors)
    keys = vectors.index_to_key[3:40:7]
    assert_same(
        KeyedVectors.load(path, limit=20, keys=keys), KeyedVectors(keys[:3], vectors[keys[:3]])
    )


@given(
    st.lists(st.text("a1.e \t\r\n\0\ufeff\udcc3\udca9", max_size=4), max_size=3, unique=True),
    st.integers(1, 3),
    st.sampled_from(FORMATS),
)
@example(["a", "a1.e"], 1, "word2vec-text")
@example(["a", "a1.e"], 2, "word2vec-binary")
@example(["a", "a1.e"], 3, "glove")
@pytest.mark.filterwarnings("ignore::wordkiln.WordkilnWarning")
def test_what_is_written_reads_back_or_is_refused(tmp_path_factory, keys, width, format):
    vectors, path = (
        KeyedVectors(keys, np.ones((len(keys), width))),
        tmp_path_factory.mktemp("v") / "v",
    )
    path.write_text("old")
    try:
        vectors.save(path, format)
    except wk.FormatError:
        is_plain = all(key.startswith("a") and set(key) <= set("a1.e") for key in keys)
        assert format != "kiln" and not (keys and is_plain)
        assert path.read_text() == "old"
    else:
        assert_same(KeyedVectors.load(path), vectors)


def test_a_number_too_many_is_no_key(tmp_path):
    (tmp_path / "v").write_text("3 2\na 1 2\nroute 66 1 2\nb 0.5 1 2\n")
    assert KeyedVectors.load(tmp_path / "v", limit=2).index_to_key == ["a", "route 66"]
    with pytest.raises(wk.FormatError, match="line 4: it has 3 values"):
        KeyedVectors.load(tmp_path / "v")


@pytest.mark.parametrize("format", FORMATS[1:])
def test_gensim_reads_what_we_write(tmp_path, format):
    load = pytest.importorskip("gensim").models.KeyedVectors.load_word2vec_format
    (vectors := any_floats(500, 20)).save(tmp_path / "v", format)
    assert_same(
        load(tmp_path / "v", binary="binary" in format, no_header=format == "glove"), vectors
    )


def test_gensim_fasttext_keeps_its_ngrams(tmp_path):
    models = pytest.importorskip("gensim").models
    model = models.FastText([["green", "grün", "tree"]] * 9, vector_size=4, bucket=50, workers=1)
    for name, limit in ("whole", 10**9), ("apart", 1), ("packed.gz", 1):
        model.save(str(tmp_path / name), sep_limit=limit)
        words = ["green", "grüner"]
        np.testing.assert_allclose(
            KeyedVectors.load(tmp_path / name)[words], model.wv[words], atol=1e-6
        )


def test_a_pickle_runs_nothing(tmp_path):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    (tmp_path / "v.kv").write_bytes(pickle.dumps(Maker()))
    with pytest.raises(wk.FormatError, match="mkdir"):
        KeyedVectors.load(tmp_path / "v.kv")
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("name", ["fasttext_0.9.bin", "gensim44.kv", "word2vec_c.bin"])
def test_cut_files_are_refused(data, tmp_path, name):
    whole = (data / "vectors" / name).read_bytes()
    for size in range(5, len(whole) // 2, len(whole) // 40):
        (tmp_path / "v").write_bytes(whole[:size])
        with pytest.raises(wk.FormatError):
            KeyedVectors.load(tmp_path / "v")
