"""The real huggingface_hub client, against a local server that answers as the hub does."""

import hashlib
import io
import json
import pickle
import re
import sys
import zipfile

import numpy as np
import pytest

import wordkiln as wk

constants = pytest.importorskip("huggingface_hub.constants")
COMMIT = "a" * 40
FILES = f"/me/model/resolve/{COMMIT}"


@pytest.fixture
def publish(server, tmp_path, monkeypatch):
    files = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, server.url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", files)
    monkeypatch.setattr(constants, "ENDPOINT", server.url)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "their cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)

    def publish(files, revision=""):
        siblings = []
        for name, content in files.items():
            content = content if isinstance(content, bytes) else json.dumps(content).encode()
            digest = hashlib.sha256(content).hexdigest()
            server.files[f"{FILES}/{name}"] = content
            server.headers[f"{FILES}/{name}"] = {"ETag": digest, "X-Repo-Commit": COMMIT}
            large = {"size": len(content), "sha256": digest, "pointerSize": 130}
            siblings.append({"rfilename": name, "lfs": None if name.endswith(".json") else large})
        info = {"id": "me/model", "sha": COMMIT, "siblings": siblings}
        server.files[f"/api/models/me/model{revision}"] = json.dumps(info).encode()

    return publish


def fetched(server):
    return {path.removeprefix(f"{FILES}/") for path in server.fetched if path.startswith(FILES)}


@pytest.mark.parametrize("name", ["v.kiln", "deep/v.txt", "v.bin", "v.vec.gz"])
def test_the_one_file_of_vectors_is_found_and_kept(server, publish, saved, kv, name):
    others = dict.fromkeys(["README.md", "LICENSE.txt", "vocab.txt", "run.py"], b"other")
    publish({name: saved(name.rpartition("/")[2]), **others})
    assert (wk.pretrained("hf://me/model").vectors == kv.vectors).all()
    assert fetched(server) == {name}
    assert server.kept() == ["me%2Fmodel.kiln"]
    server.files.clear()
    assert len(wk.pretrained("hf://me/model/")) == 3


def test_a_choice_of_files_is_offered_in_names_that_work(server, publish, saved):
    publish({"a.vec": saved("a.vec"), "b/c.bin": saved("c.bin")}, "/revision/v2")
    with pytest.raises(wk.OptionError, match="name it") as caught:
        wk.pretrained("hf://me/model@v2")
    assert fetched(server) == set()
    offered = re.findall(r"hf://\S+\.(?:vec|bin)", str(caught.value))
    assert [len(wk.pretrained(name)) for name in offered] == [3, 3]
    with pytest.raises(wk.OptionError, match=r"Did you mean 'a.vec'"):
        wk.pretrained("hf://me/model@v2/a.vecs")


@pytest.mark.parametrize("home", ["", "0_StaticEmbedding/"])
def test_a_static_model_keeps_its_tokenizer(server, publish, kv, tmp_path, home):
    pytest.importorskip("tokenizers")
    wk.export.static_model(kv, folder := tmp_path / "static", normalize=True)
    files = {path.name: path.read_bytes() for path in folder.iterdir()}
    for name in ("model.safetensors", "tokenizer.json"):
        files[home + name] = files.pop(name)
    del files["config.json" if home else "modules.json"]
    if home:
        steps = json.loads(files["modules.json"])
        files["modules.json"] = [steps[0] | {"path": home.rstrip("/")}, *steps[1:]]
    publish(files | {"onnx/model.onnx": b"unused"})
    mean = kv[["king", "stone"]].mean(axis=0)
    vector = wk.pretrained("hf://me/model").embed("The KING's... King, a stone!")
    np.testing.assert_allclose(vector, mean / np.linalg.norm(mean), atol=1e-6)
    assert fetched(server) == set(files)


def test_gensims_arrays_come_with_their_file(publish, kv, tmp_path):
    theirs = pytest.importorskip("gensim.models").KeyedVectors(2)
    theirs.add_vectors(kv.index_to_key, kv.vectors)
    theirs.save(str(tmp_path / "g.model"), sep_limit=1)
    publish({name: (tmp_path / name).read_bytes() for name in ("g.model", "g.model.vectors.npy")})
    assert (wk.pretrained("hf://me/model").vectors == kv.vectors).all()


def test_nothing_fetched_is_run(publish, tmp_path):
    class Program:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    publish({"g.model": pickle.dumps(Program())})
    with pytest.raises(wk.FormatError):
        wk.pretrained("hf://me/model")
    assert not (tmp_path / "ran").exists()


def modules(*kinds):
    return {"modules.json": [{"type": f"sentence_transformers.models.{kind}"} for kind in kinds]}


@pytest.mark.parametrize(
    ("settings", "file", "message"),
    [
        ({"config.json": {"model_type": "bert"}}, "", r"neural network \(bert\)"),
        (modules("Transformer", "Pooling"), "", r"neural network \(a transformer\)"),
        (modules("StaticEmbedding", "Dense"), "", "has a Dense step"),
        ({"config.json": {"architecture": "resnet18"}}, "", r"It holds: .*model.safetensors"),
        ({"config.json": {"model_type": "bert"}}, "/pytorch_model.bin", "No weights were"),
        ({"training_args.bin": b"x"}, "", "not clear which file"),
    ],
)
def test_a_network_is_refused_before_its_weights(server, publish, settings, file, message):
    names = "model.safetensors", "pytorch_model.bin", "tokenizer.json", "vocab.txt"
    publish(settings | dict.fromkeys(names, b"large"))
    with pytest.raises(wk.WordkilnError, match=message):
        wk.pretrained(f"hf://me/model{file}")
    assert fetched(server) <= {"config.json", "modules.json"}


def test_a_damaged_or_cut_file_is_not_kept(server, publish, saved, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # between the client's attempts
    publish({"v.vec": (content := saved("v.vec"))})
    server.files[f"{FILES}/v.vec"] = content.replace(b"king", b"kong")
    with pytest.raises(wk.DownloadError, match="sha256 checksum"):
        wk.pretrained("hf://me/model")
    server.files[f"{FILES}/v.vec"], server.cut = content, {f"{FILES}/v.vec"}
    with pytest.raises(wk.DownloadError, match="Cannot fetch hf://me/model"):
        wk.pretrained("hf://me/model")
    server.cut.clear()
    assert "king" in wk.pretrained("hf://me/model")


def test_wrong_names(server, publish):
    server.headers["/api/models/me/absent"] = {"X-Error-Code": "RepoNotFound"}
    with pytest.raises(wk.DownloadError, match="no model me/absent"):
        wk.pretrained("hf://me/absent")
    for name in ("hf://model", "hf://../model", "me/model"):
        with pytest.raises(wk.OptionError, match="hf://owner/name"):
            wk.pretrained(name)


def test_the_members_of_an_archive_are_offered_in_names_that_work(server, publish):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("a.txt", "up 1 0\ndown 0 1\n")
        archive.writestr("deep/b.txt", "up 1 0 0\ndown 0 1 0\n")
    publish({"g.zip": content.getvalue()})
    for name in ("hf://me/model", "hf://me/model/g.zip"):
        with pytest.raises(wk.FormatError, match="Name the one") as caught:
            wk.pretrained(name)
    with pytest.raises(wk.MissingFileError, match=r"It holds: a\.txt"):
        wk.pretrained("hf://me/model/g.zip/c.txt")
    first, second = re.findall(r"hf://\S+\.txt", str(caught.value))
    assert wk.pretrained(first).vector_size == 2
    assert server.fetched.count(f"{FILES}/g.zip") == 1
    assert wk.pretrained(second).vector_size == 3


@pytest.mark.parametrize("progress", [True, False])
def test_a_terminal_shows_a_bar_if_asked(publish, saved, monkeypatch, progress):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    publish({"v.vec": saved("v.vec")})
    monkeypatch.setattr(sys, "stderr", Terminal())
    assert len(wk.pretrained("hf://me/model", progress=progress)) == 3
    assert ("v.vec" in sys.stderr.getvalue()) == progress
