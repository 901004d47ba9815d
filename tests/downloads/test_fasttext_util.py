import gzip
from pathlib import Path

from wordkiln.compat import fasttext


def test_download_model_unpacks_into_the_current_folder_once(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for content, if_exists, kept in [
        (b"first", "strict", b"first"),
        (b"second", "ignore", b"first"),
        (b"third", "overwrite", b"third"),
    ]:
        server.files["/cc.de.300.bin.gz"] = gzip.compress(content)
        assert Path(fasttext.util.download_model("de", if_exists)).read_bytes() == kept
    assert len(server.fetched) == 2
