import io
import json
import os
import shutil
import time
import tracemalloc
import zlib
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file

import wordkiln as wk
from wordkiln.formats import kiln
from wordkiln.io.atomic import replacing


def ones(rows=50, value=1.0):
    return wk.KeyedVectors([f"w{n}" for n in range(rows)], np.full((rows, 7), value))


def as_bytes(arrays):
    kiln._write(stream := io.BytesIO(), "Kind", {"x": 1}, arrays)
    return stream.getvalue()


def is_mapped(array):
    while isinstance(array.base, np.ndarray):
        array = array.base
    return isinstance(array, np.memmap)


@given(st.integers(0, 9), st.integers(0, 9), st.sampled_from([1, 8, 100]))
def test_rows_with_gaps_come_back_from_blocks_of_any_size(rows, width, block):
    padded = np.arange(rows * 16, dtype=np.float32).reshape(rows, 16)
    arrays = {"a": padded[:, :width], "b": np.arange(width, dtype=np.uint8), "c": padded.T}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kiln, "_BLOCK_BYTES", block)
        file = kiln.kiln_from_bytes(as_bytes(arrays))
    assert (file.kind, file.metadata["x"], file.arrays.keys()) == ("Kind", 1, arrays.keys())
    for name, array in arrays.items():
        np.testing.assert_array_equal(file.arrays[name], array, strict=True)


def test_the_checksums_are_as_the_manual_says(tmp_path):
    matrix = np.arange(1_500_000, dtype=np.float32).reshape(-1, 3)
    kiln.write_kiln(tmp_path / "f", "Kind", {}, {"matrix": matrix})
    content, arrays = (tmp_path / "f").read_bytes(), load_file(tmp_path / "f")
    header, data = content[8 : 8 + int.from_bytes(content[:8], "little")], matrix.tobytes()
    expected = [zlib.crc32(part) for part in (header, data[: 4 << 20], data[4 << 20 :])]
    assert arrays["checksums"].view("<u4").ravel().tolist() == expected
    assert json.loads(json.loads(header)["__metadata__"]["wordkiln"])["format_version"] == 3


def test_a_flip_in_any_byte_is_noticed():
    arrays = {"a": np.ones((2, 3), np.float32), "b": np.arange(5, dtype=np.uint8)}
    content = as_bytes(arrays)
    for at in range(len(content)):
        for bits in 1, 3, 0x80:
            with pytest.raises(wk.FormatError):
                kiln.kiln_from_bytes(content[:at] + bytes([content[at] ^ bits]) + content[at + 1 :])


@pytest.mark.parametrize("remembered_from", [0, kiln.SMALLEST_REMEMBERED])
def test_a_mapped_file_is_verified_once_and_again_if_it_changes(
    remembered_from, tmp_path, monkeypatch
):
    monkeypatch.setenv("WORDKILN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(kiln, "SMALLEST_REMEMBERED", remembered_from)
    monkeypatch.setattr(kiln, "_checksums", checksums := Mock(wraps=kiln._checksums))
    ones().save(path := tmp_path / "v.kiln")
    for _ in range(3):
        assert wk.load(path, mmap=True)["w0"][0] == 1
    assert checksums.call_count == (3 if remembered_from else 1)

    time.sleep(0.02)  # The clock of a file system moves in steps.
    path.write_bytes(path.read_bytes().replace(np.float32(1).tobytes(), np.float32(2).tobytes(), 1))
    for load in wk.load, wk.KeyedVectors.load, wk.load:
        with pytest.raises(wk.FormatError, match="'vectors' does not match its checksum"):
            load(path, mmap=True)

    monkeypatch.setenv("WORDKILN_CACHE", f"{__file__}/cache")  # It cannot be written.
    ones().save(path)
    assert wk.load(path, mmap=True)["w0"][0] == 1


@pytest.mark.parametrize("load", [wk.load, wk.KeyedVectors.load])
def test_only_a_large_file_is_mapped_unless_asked(load, tmp_path, monkeypatch):
    ones().save(path := tmp_path / "v.kiln")
    assert [is_mapped(load(path, mmap=m).vectors) for m in (None, True)] == [False, True]
    monkeypatch.setattr(kiln, "LARGEST_READ", 100)
    assert [is_mapped(load(path, mmap=m).vectors) for m in (None, False)] == [True, False]


def test_copying_over_a_loaded_file_changes_nothing(tmp_path):
    ones().save(tmp_path / "live")
    wk.Corpus(["a b", "c"]).save(tmp_path / "corpus")
    ones(value=2).save(tmp_path / "new")
    vectors, corpus = wk.load(tmp_path / "live"), wk.Corpus.load(tmp_path / "corpus")
    for name in "live", "corpus":
        shutil.copy(tmp_path / "new", tmp_path / name)
    assert (vectors.vectors == 1).all()
    assert list(corpus) == [["a", "b"], ["c"]]


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot replace a mapped file")
def test_saving_over_a_mapped_file_changes_nothing(tmp_path):
    ones().save(tmp_path / "live")
    vectors = wk.load(tmp_path / "live", mmap=True)
    ones(3, value=2).save(tmp_path / "live")
    assert (vectors.vectors == 1).all()


def test_saving_copies_no_matrix(tmp_path):
    padded = np.zeros((100_000, 112), np.float32)[:, :100]
    tracemalloc.start()
    kiln.write_kiln(tmp_path / "f", "Kind", {}, {"matrix": padded})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < padded.nbytes / 3


def test_a_save_removes_abandoned_drafts_but_not_one_in_use(tmp_path):
    (abandoned := tmp_path / ".draft-0123abcd-v.kiln").write_text("half")
    (other := tmp_path / ".draft-0123abcd-w.kiln").write_text("half")
    with replacing(tmp_path / "v.kiln") as in_use:
        assert not abandoned.exists()
        in_use.write_text("last")
        ones().save(tmp_path / "v.kiln")
    assert (tmp_path / "v.kiln").read_text() == "last"
    assert sorted(tmp_path.iterdir()) == [other, tmp_path / "v.kiln"]


def test_a_model_gets_its_tokenizer_function_back(tmp_path):
    def cut(text):
        return text.split("|")

    model = wk.Word2Vec(wk.Corpus(["A b|c|d"] * 20, tokenizer=cut), epochs=1).train()
    model.save(tmp_path / "m.kiln")
    with pytest.raises(wk.StateError):
        wk.load(tmp_path / "m.kiln").wv.embed("A b|c")
    loaded = wk.load(tmp_path / "m.kiln", tokenizer=cut)
    assert loaded.wv.embed("A b|c").tolist() == model.wv.embed("A b|c").tolist()
    assert loaded.update(["E f|c"] * 9, epochs=1).added == ["E f"]
