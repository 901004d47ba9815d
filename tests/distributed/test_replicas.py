"""Replicas on a real Ray cluster of two nodes."""

import gzip
import json
import os
import shutil
import subprocess
import sys

import planted
import pytest
from click.testing import CliRunner
from clusters import after_step, kill_last, remove_node, s3_server

import wordkiln as wk
from wordkiln.cli import main
from wordkiln.distributed.replicas import ReplicaSchedule

ray = pytest.importorskip("ray")
pytestmark = pytest.mark.usefixtures("cluster")

LINES = [" ".join(words) for words in planted.grid_sentences(8000)]
COUNTS = wk.Corpus(LINES).counts
OPTIONS = {"vector_size": 24, "epochs": 8, "sample": 0, "window": 1}


@pytest.fixture
def text(tmp_path):
    (tmp_path / "text.txt").write_text("\n".join(LINES))
    return tmp_path / "text.txt"


@pytest.fixture
def examples(monkeypatch):
    """How many were trained in each step. With OPTIONS, an epoch has 8 for each line."""

    def counted(self, *step):
        found.append((tally := account(self, *step))[1])
        return tally

    account, found = ReplicaSchedule._account, []
    monkeypatch.setattr(ReplicaSchedule, "_account", counted)
    return found


def assert_trained(model):
    assert model.counts == COUNTS
    assert planted.analogy_accuracy(model.wv) > 0.9


def test_one_file_is_shared_out_and_watched_as_it_is_locally(text, monkeypatch, examples, capfd):
    seen, held_out = [], wk.Corpus(LINES[:300])
    assert held_out.n_tokens
    monkeypatch.delattr(wk.Corpus, "_encode_source")
    model = wk.Word2Vec(wk.Corpus(text, tokenizer=lambda line: line.split()), **OPTIONS)
    watching = {"callbacks": [lambda model, _: seen.append(len(model.wv))], "progress": True}
    assert wk.distributed.train(model, replicas=2, validation=held_out, **watching) is model
    assert_trained(model)
    assert sum(examples) == 8 * 8 * len(LINES)
    assert seen == [len(COUNTS)] * 8
    assert model.history[-1].validation_loss < model.history[0].validation_loss
    assert "epoch 8/8: 100%" in capfd.readouterr().err
    assert model.predict(LINES[0])  # it has kept its tokenizer


def test_the_command_line_trains_a_classifier(tmp_path):
    rows = sorted(f"__label__{line.split()[2]} {line}" for line in LINES[:3000])
    (tmp_path / "train.txt").write_text("\n".join(rows))
    line = ["train", tmp_path / "train.txt", "-o", tmp_path / "out.kiln", "--model", "classifier"]
    line += ["--replicas", "2", "--epochs", "10", "--json"]
    result = CliRunner().invoke(main, list(map(str, line)), catch_exceptions=False)
    assert json.loads(result.stdout)["tokens"] == 15_000
    tests = LINES[3000:3500]
    score = wk.load(tmp_path / "out.kiln").evaluate(tests, [line.split()[2] for line in tests])
    assert score.accuracy > 0.95


def test_documents_keep_their_numbers(text):
    model = wk.distributed.train(wk.Doc2Vec(text, vector_size=24, sample=0), replicas=2)
    assert model.dv.index_to_key == list(range(len(LINES)))
    found = model.dv.most_similar_batch(model.infer(LINES[:200]), 1)
    shared = [{*LINES[best[0][0]].split()} & {*LINES[n].split()} for n, best in enumerate(found)]
    assert sum(map(len, shared)) > 3 * 200  # of five words


def test_a_killed_replica_costs_no_token(text, monkeypatch, examples):
    after_step(monkeypatch, (2, 0), kill_last)
    model = wk.FastText(text, bucket=5000, **OPTIONS)
    with pytest.warns(wk.WordkilnWarning, match=r"worker was lost.*snapshot \([123]\)"):
        wk.distributed.train(model, replicas=2, checkpoint_seconds=0)
    assert_trained(model)
    assert sum(examples) == 8 * 8 * len(LINES)


def test_a_checkpoint_is_resumed(monkeypatch, examples, tmp_path):
    def interrupt(model, epoch):
        if epoch.number == 2:
            raise KeyboardInterrupt

    model, saving = wk.Word2Vec(LINES, **OPTIONS), {"checkpoint": tmp_path / "checkpoint.kiln"}
    with pytest.raises(KeyboardInterrupt):
        wk.distributed.train(model, replicas=2, callbacks=[interrupt], **saving)
    with pytest.raises(wk.OptionError, match="Cannot resume"):
        model.train(**saving)
    assert_trained(wk.distributed.train(model, replicas=2, **saving))
    assert sum(examples) == 8 * 8 * len(LINES)


def test_faults_of_the_text_are_named(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"fine words\n" * 1000 + b"caf\xe9\n")
    with pytest.raises(wk.CorpusError, match=r"a.txt.*not valid UTF-8"):
        wk.distributed.train(wk.Word2Vec(tmp_path), replicas=2)


def test_a_ray_dataset_is_read_where_it_lies(monkeypatch):
    pytest.importorskip("pandas")
    rows = ray.data.from_items([{"text": line} for line in LINES], override_num_blocks=6)
    assert wk.Corpus(rows).counts == COUNTS
    monkeypatch.delattr(wk.Corpus, "_encode_source")
    assert_trained(wk.distributed.train(wk.Word2Vec(rows, **OPTIONS), replicas=2))


@pytest.mark.skipif(not shutil.which("weed"), reason="needs SeaweedFS's weed as an S3 server")
def test_text_comes_from_s3(tmp_path, monkeypatch):
    pytest.importorskip("boto3")
    with s3_server(tmp_path, os.environ["AWS_ENDPOINT_URL"].rpartition(":")[2]) as s3:
        s3.put_object(Bucket="texts", Key="all.txt", Body="\n".join(LINES).encode())
        for number in range(4):
            part = gzip.compress("\n".join(LINES[number::4]).encode())
            s3.put_object(Bucket="texts", Key=f"parts/{number}.txt.gz", Body=part)
        assert wk.Corpus("s3://texts/all.txt").counts == COUNTS
        with pytest.raises(wk.MissingFileError, match="ends with a slash"):
            wk.Word2Vec("s3://texts/parts").train()
        monkeypatch.delattr(wk.Corpus, "_encode_source")
        assert_trained(
            wk.distributed.train(wk.Word2Vec("s3://texts/all.txt", **OPTIONS), replicas=2)
        )
        model = wk.distributed.train(wk.Word2Vec("s3://texts/parts/", epochs=1), replicas=2)
        assert model.counts == COUNTS


def test_a_program_joins_the_cluster_in_ray_address(cluster, text):
    code = (
        "import ray, sys, wordkiln as wk\n"
        "def look(*_): print(len(ray.nodes()))\n"
        "wk.distributed.train(wk.Word2Vec(sys.argv[1], epochs=1), replicas=1, callbacks=[look])"
    )
    settings = {**os.environ, "RAY_ADDRESS": cluster.address}
    found = subprocess.check_output([sys.executable, "-c", code, text], env=settings, timeout=200)
    assert found.split() == [b"2"]


def test_a_lost_node_costs_no_token(cluster, text, monkeypatch, examples):
    """It comes last, since it leaves one node."""
    after_step(monkeypatch, (3, 0), lambda actors: remove_node(cluster, actors))
    with pytest.warns(wk.WordkilnWarning, match="worker was lost"):
        model = wk.distributed.train(wk.Word2Vec(text, **OPTIONS), replicas=2)
    assert_trained(model)
    assert sum(examples) == 8 * 8 * len(LINES)
