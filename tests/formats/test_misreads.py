"""word2vec files that could be read as something that they are not, and the names of files."""

import shutil
import struct

import numpy as np
import pytest

import wordkiln as wk
from wordkiln import KeyedVectors
from wordkiln.cli.files import save_vectors
from wordkiln.formats import word2vec

ROWS = np.random.default_rng(0).normal(0, 0.3, (40, 20)).astype(np.float32)
KEYS = [f"w{n}" for n in range(40)]


def binary(keys, rows=ROWS, end=b"", width=None):
    records = (
        key.encode() + b" " + row.tobytes() + end for key, row in zip(keys, rows, strict=True)
    )
    return b"%d %d\n" % (len(keys), width or rows.shape[1]) + b"".join(records)


@pytest.mark.parametrize(
    "written",
    [
        lambda row: " ".join(f"{n}:{value:.9f}" for n, value in enumerate(row)),
        lambda row: " ".join(f"np.float32({value})" for value in row),
        lambda row: str(row.tolist()),
        lambda row: ";".join(map(str, row)),
        lambda row: " ".join(f'"{value}"' for value in row).replace("-", "−"),
    ],
)
@pytest.mark.parametrize("limit", [None, 1, 5])
def test_text_is_never_read_as_binary(written, limit, tmp_path):
    lines = [f"{key} {written(row)}\n".encode() for key, row in zip(KEYS, ROWS, strict=True)]
    (tmp_path / "v").write_bytes(b"40 20\n" + b"\xe9".join(lines))
    with pytest.raises(wk.FormatError, match=r"line 2: .* is not a finite float32 number"):
        KeyedVectors.load(tmp_path / "v", limit=limit)


@pytest.mark.parametrize("value", [0, 0.1, 1, 1e-30])
@pytest.mark.parametrize("end", [b"", b"\n"])
def test_binary_rows_of_one_value_are_binary(value, end, tmp_path):
    rows = np.full((40, 20), value, np.float32)
    (tmp_path / "v").write_bytes(binary(KEYS, rows, end))
    np.testing.assert_array_equal(KeyedVectors.load(tmp_path / "v").vectors, rows)


def test_an_explicit_binary_is_honoured(tmp_path):
    (tmp_path / "v").write_bytes(b"1 1\na 1.25\n")
    assert KeyedVectors.load(tmp_path / "v")["a"] == 1.25
    assert KeyedVectors.load(tmp_path / "v", binary=True)["a"] == struct.unpack("<f", b"1.25")
    (tmp_path / "v").write_bytes(binary(KEYS))
    with pytest.raises(wk.FormatError, match="binary=True"):
        KeyedVectors.load(tmp_path / "v", binary=False)


@pytest.mark.parametrize(
    "key", ["a b", "new york", "x abc", "a ", " a", "a b c", "東京 都", "a\nb"]
)
@pytest.mark.parametrize("end", [b"", b"\n"])
def test_an_odd_key_in_a_binary_file_is_refused(key, end, tmp_path):
    for row in range(40):
        (tmp_path / "v").write_bytes(binary([*KEYS[:row], key, *KEYS[row + 1 :]], end=end))
        for limit in None, row + 1:
            with pytest.raises(wk.FormatError, match="do not match the header"):
                KeyedVectors.load(tmp_path / "v", limit=limit)


@pytest.mark.parametrize("width", [5, 19, 21, 30])
@pytest.mark.parametrize("end", [b"", b"\n"])
def test_a_wrong_width_is_refused_under_any_limit(width, end, tmp_path):
    (tmp_path / "v").write_bytes(binary(KEYS, end=end, width=width))
    with pytest.raises(wk.FormatError, match="do not match the header"):
        KeyedVectors.load(tmp_path / "v", limit=1)


def test_many_sound_rows_without_line_ends_all_pass(tmp_path, monkeypatch):
    monkeypatch.setattr(word2vec, "_BLOCK_BYTES", 0)
    monkeypatch.setattr(word2vec, "_PART_NUMBERS", 1000)
    rows = np.random.default_rng(1).normal(size=(200_000, 3)).astype(np.float32)
    (tmp_path / "v").write_bytes(binary(list(map(str, range(len(rows)))), rows))
    assert KeyedVectors.load(tmp_path / "v", keys=bool).vectors.tobytes() == rows.tobytes()


@pytest.mark.parametrize("kind", ["zip", "gztar"])
@pytest.mark.parametrize("name", ["v.vec", "v.bin", "v.kiln"])
def test_the_one_file_of_an_archive_is_read(kind, name, tmp_path):
    (folder := tmp_path / "in").mkdir()
    save_vectors(KeyedVectors(KEYS, ROWS), str(folder / name), None)
    archive = shutil.make_archive(tmp_path / "one", kind, folder)
    np.testing.assert_array_equal(KeyedVectors.load(archive).vectors, ROWS)
    KeyedVectors(["other"], [[1]]).save(folder / "w.vec", "word2vec-text")
    archive = shutil.make_archive(tmp_path / "two", kind, folder)
    with pytest.raises(wk.FormatError, match=f"{name}, .*w.vec"):
        KeyedVectors.load(archive)
    assert list(KeyedVectors.load(f"{archive}/w.vec")) == ["other"]


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("v.vec", "word2vec-text"),
        ("V.TXT.gz", "word2vec-text"),
        ("v.bin", "word2vec-binary"),
        ("v.model", "kiln"),
        ("v.kiln.xz", "kiln"),
    ],
)
def test_the_ending_chooses_a_commands_format(name, format, tmp_path):
    vectors, named = KeyedVectors(KEYS, ROWS), tmp_path / f"other-{name}"
    save_vectors(vectors, str(tmp_path / name), None)
    vectors.save(named, format)
    assert (tmp_path / name).read_bytes() == named.read_bytes()
    assert wk.load(named).vectors.tobytes() == ROWS.tobytes()


@pytest.mark.parametrize("name", ["v.npy", "v.bin", "v.vec"])
def test_saving_under_another_formats_ending_warns_and_loses_nothing(name, tmp_path):
    with pytest.warns(wk.WordkilnWarning, match="written as a kiln file"):
        KeyedVectors([7, "a b"], [[1], [2]]).save(tmp_path / name)
    assert list(wk.load(tmp_path / name)) == [7, "a b"]


@pytest.mark.parametrize("format", ["word2vec-text", "word2vec-binary", "glove"])
def test_integer_keys_are_written_as_text(format, tmp_path):
    KeyedVectors([2, -7, "a"], [[1], [2], [3]]).save(tmp_path / "v", format)
    assert list(KeyedVectors.load(tmp_path / "v")) == ["2", "-7", "a"]
    with pytest.raises(wk.FormatError, match="both the integer 7 and the string '7'"):
        KeyedVectors([7, "7"], [[1], [2]]).save(tmp_path / "v", format)


def test_a_matrix_without_keys_is_refused(tmp_path):
    np.savetxt(tmp_path / "v.txt", [[0, 0, 0], [0.5, 1, 1], [-0.25, 2, 1]], "%g")
    with pytest.raises(wk.FormatError, match=r"numpy\.loadtxt"):
        KeyedVectors.load(tmp_path / "v.txt")
