import gzip
import hashlib
import io
import json
import re
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

import wordkiln as wk
from wordkiln.cli import main
from wordkiln.cli.pretrained import row_of
from wordkiln.downloads import catalogue

GLOVE = "glove-wiki-gigaword-50"


@pytest.fixture
def glove(server, saved, monkeypatch):
    """Three words, served and listed in place of the real file."""
    server.files[f"/{GLOVE}.gz"] = content = saved("glove.txt.gz")
    entry = replace(catalogue.published(GLOVE), checksum=f"md5:{hashlib.md5(content).hexdigest()}")
    monkeypatch.setattr(catalogue, "_CATALOGUE", (entry,))
    return f"/{GLOVE}.gz"


def test_a_name_is_fetched_once_and_then_works_offline(server, glove, kv, capsys):
    assert (wk.pretrained(GLOVE).vectors == kv.vectors).all()
    assert f"{GLOVE}: 100%" in capsys.readouterr().err
    assert server.kept() == [f"{GLOVE}.kiln"]
    server.files.clear()
    assert wk.pretrained(f" {GLOVE.upper()}").index_to_key == kv.index_to_key
    assert server.fetched == [glove]
    assert capsys.readouterr() == ("", "")


def test_callers_at_once_share_one_download(server, glove, capsys):
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: len(wk.pretrained(GLOVE, progress=False)), range(4))) == {3}
    assert server.fetched == [glove]
    assert capsys.readouterr() == ("", "")


def test_a_wrong_checksum_keeps_nothing(server, saved):
    server.files[f"/{GLOVE}.gz"] = saved("other.txt.gz")
    with pytest.raises(wk.DownloadError, match="expected md5:c289bc5d7f2f02c6dc9f2f9b67641813"):
        wk.pretrained(GLOVE)
    assert server.kept() == []


def test_a_cut_connection_keeps_nothing_even_without_a_checksum(server):
    lines = "".join(f"w{n} 1 2\n" for n in range(70_000)).encode()  # any first part is valid
    server.files["/wiki.de.vec"], server.cut = lines, {"/wiki.de.vec"}
    with pytest.raises(wk.DownloadError, match=r"wiki.de.vec: .*Connection broken.* Try again"):
        wk.pretrained("wiki.de.vec")
    assert server.kept() == []
    server.cut.clear()
    assert len(wk.pretrained("wiki.de.vec")) == 70_000


def test_other_mishaps_are_told_and_can_be_tried_again(server, saved):
    with pytest.raises(wk.DownloadError, match=r"cc.de.300.vec.gz: 404"):
        wk.pretrained("cc.de.300.vec")
    server.files["/cc.de.300.vec.gz"] = b"<html><body>Sign in to this network</body></html>"
    with pytest.raises(wk.FormatError):
        wk.pretrained("cc.de.300.vec")
    server.files["/cc.de.300.vec.gz"] = saved("de.vec.gz")
    assert len(wk.pretrained("cc.de.300.vec")) == 3


def test_a_failed_refresh_loses_nothing_and_a_good_one_mends_the_cache(server, glove, tmp_path):
    wk.pretrained(GLOVE)
    server.cut = {glove}
    with pytest.raises(wk.DownloadError):
        wk.pretrained(GLOVE, refresh=True)
    assert len(wk.pretrained(GLOVE)) == 3
    server.cut.clear()
    (tmp_path / "cache" / f"{GLOVE}.kiln").write_bytes(b"")
    with pytest.raises(wk.FormatError, match="refresh=True"):
        wk.pretrained(GLOVE)
    assert len(wk.pretrained(GLOVE, refresh=True)) == 3


def test_a_download_outlives_a_failed_conversion(server, glove, monkeypatch):
    def no_room(*arguments):
        raise wk.FileError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(wk.KeyedVectors, "save", no_room)
        with pytest.raises(wk.FileError):
            wk.pretrained(GLOVE)
    assert len(wk.pretrained(GLOVE)) == 3
    assert server.fetched == [glove]


def test_the_right_member_of_an_archive_is_read(server, saved):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("wiki.de.vec", "1 2\nwrong 1 1\n")
        archive.writestr("wiki.de.bin", saved("right.bin"))
    server.files["/wiki.de.zip"] = content.getvalue()
    assert "king" in wk.pretrained("wiki.de.bin")


def test_the_real_language_identifier_passes_its_checksum(server, data):
    server.files["/lid.176.ftz"] = (data / "fasttext" / "lid.176.ftz").read_bytes()
    expected = wk.load(data / "fasttext" / "lid.176.ftz").predict("Guten Morgen", topn=3)
    assert wk.pretrained("lid.176.ftz").predict("Guten Morgen", topn=3) == expected
    assert expected[0][0] == "de"


def test_a_fasttext_file_keeps_its_ngrams(server, data):
    (path,) = (data / "vectors").glob("fasttext*.bin")
    server.files["/cc.de.300.bin.gz"] = gzip.compress(path.read_bytes(), 1)
    expected = wk.KeyedVectors.load(path)["zorblax"]
    assert (wk.pretrained("cc.de.300.bin")["zorblax"] == expected).all()


def test_a_cache_that_cannot_be_written_is_told_before_the_download(server, glove, monkeypatch):
    monkeypatch.setenv("WORDKILN_CACHE", f"{__file__}/cache")
    with pytest.raises(wk.FileError, match="Set WORDKILN_CACHE"):
        wk.pretrained(GLOVE)
    assert server.fetched == []


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("glove-wiki-gigaword50", GLOVE),
        ("cc.de.300", "cc.de.300.vec"),
        ("wiki.XX.vec", "wiki.en.vec"),
    ],
)
def test_an_unknown_name_gets_a_known_one(server, typed, meant):
    with pytest.raises(wk.OptionError, match=re.escape(repr(meant))):
        wk.pretrained(typed)
    assert catalogue.published(meant).name == meant
    assert server.fetched == []


def test_the_command_lists_and_fetches(server, glove):
    listed = json.loads(CliRunner().invoke(main, "pretrained --json").stdout)
    assert (listed[0]["size"], listed[0]["licence"]) == (69_182_535, "PDDL 1.0")
    assert "69 MB" in CliRunner().invoke(main, "pretrained").stdout
    assert server.fetched == []
    path = CliRunner().invoke(main, f"pretrained {GLOVE}").stdout.strip()
    assert CliRunner().invoke(main, ["similar", path, "king"]).stdout.startswith("queen")


def test_the_manual_lists_every_name():
    page = (Path(__file__).parents[2] / "docs" / "pretrained.md").read_text("utf-8")
    for file in wk.list_pretrained():
        assert "| `{}` | {} | {} | {} |".format(*row_of(file)) in page
