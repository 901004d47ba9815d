"""Shards on a real Ray cluster of two nodes, which listen on loopback only."""

import json
import os
import threading

import pytest
from click.testing import CliRunner
from clusters import after_step, kill_last, remove_node

import wordkiln as wk
from wordkiln.cli import main
from wordkiln.data.corpus import encoded_of, pipeline_of
from wordkiln.distributed.text import RemoteText, read

ray = pytest.importorskip("ray")
pytestmark = pytest.mark.usefixtures("cluster")


def test_workers_encode_what_one_reader_would(folder):
    corpus = wk.Corpus(folder, tokenizer=lambda line: line.split())
    text, local = read(corpus, 1)[0], encoded_of(wk.Corpus(folder))
    assert isinstance(text, RemoteText)
    assert len(text.on_cluster.parts) > 2
    assert "not yet read" in repr(corpus)
    assert (text.types, text.counts.tolist()) == (local.types, local.counts.tolist())
    assert text.on_cluster.assembled().ids.tolist() == local.ids.tolist()
    assert (text.n_tokens, text.checksum()) == (local.n_tokens, local.checksum())


@pytest.mark.filterwarnings("ignore:The corpus has")
@pytest.mark.parametrize("options", [{"phrases": True}, {"max_vocab_size": 500}])
def test_phrases_and_pruning_are_as_on_one_machine(folder, options):
    (text, pipeline), local = read(wk.Corpus(folder, **options), 1), wk.Corpus(folder, **options)
    assert local.counts != wk.Corpus(folder).counts
    assert (text.types, pipeline) == (encoded_of(local).types, pipeline_of(local))
    assert text.ids.tolist() == encoded_of(local).ids.tolist()


@pytest.mark.parametrize(("kind", "shards"), [("Word2Vec", 1), ("Word2Vec", 4), ("GloVe", 2)])
def test_the_result_has_the_local_bytes(kind, shards, cluster, folder, make, contents):
    model = make(kind, folder, **{"deterministic": False} if kind == "Word2Vec" else {})
    seen, held_out = [], folder / "0.txt"

    def look(model, epoch):
        seen.append((epoch, model.wv["w1"].tobytes()))

    options = {"callbacks": [look], "validation": held_out}
    assert wk.distributed.train(model, shards, cluster.address, **options) is model
    assert contents(model) == contents(make(kind, folder).train(**options))
    assert seen[:2] == seen[2:]


def test_the_command_line_reads_no_text_itself(folder, make, contents, tmp_path, monkeypatch):
    expected = contents(make("Word2Vec", folder).train())
    tokens = wk.Corpus(folder).n_tokens
    monkeypatch.delattr(wk.Corpus, "_encode_source")
    flags = "--ray --shards 1 --vector-size 8 --epochs 2 --min-count 2 --json"
    line = ["train", str(folder), "-o", str(tmp_path / "out.kiln"), *flags.split()]
    result = CliRunner().invoke(main, line, catch_exceptions=False)
    assert json.loads(result.stdout)["tokens"] == tokens
    assert (tmp_path / "out.kiln").read_bytes() == expected
    line.remove("--ray")
    assert "Give --ray too" in CliRunner().invoke(main, line).output


def test_ready_counts_are_trained_too(folder, contents):
    counts = wk.Cooccurrence(folder)
    keys = range(counts.matrix.shape[0])
    model, local = (wk.GloVe.from_matrix(counts.matrix, keys, epochs=1) for _ in range(2))
    assert contents(wk.distributed.train(model, 1)) == contents(local.train())


def test_a_killed_worker_is_replaced(folder, make, contents, monkeypatch):
    after_step(monkeypatch, (1, 2), kill_last)
    sentences = list(wk.Corpus(folder))
    with pytest.warns(wk.WordkilnWarning, match="worker was lost"):
        model = wk.distributed.train(make("Word2Vec", sentences), 2, checkpoint_seconds=0.05)
    assert contents(model) == contents(make("Word2Vec", sentences).train())


def test_checkpoints_go_from_the_cluster_to_one_machine_and_back(
    folder, make, contents, tmp_path, monkeypatch
):
    def interrupt(*_):
        raise KeyboardInterrupt

    options = {"checkpoint": tmp_path / "checkpoint.kiln", "checkpoint_seconds": 0}
    model = make("Word2Vec", folder, deterministic=False)
    after_step(monkeypatch, (0, 5), interrupt)
    with pytest.raises(KeyboardInterrupt):
        wk.distributed.train(model, 2, **options)
    assert (model.deterministic, model.history) == (False, [])
    assert options["checkpoint"].exists()
    with pytest.raises(KeyboardInterrupt):
        make("Word2Vec", folder).train(callbacks=[interrupt], **options)
    wk.distributed.train(model, 1, **options)
    assert contents(model) == contents(make("Word2Vec", folder).train())


def test_a_file_that_workers_cannot_see_is_named(folder):
    import fcntl

    with (folder / "0.txt").open() as file:
        only_here = fcntl.fcntl(file, fcntl.F_DUPFD, 900)
        try:
            with pytest.raises(wk.ClusterError, match=f"cannot see /proc/self/fd/{only_here}"):
                wk.distributed.train(wk.Word2Vec(f"/proc/self/fd/{only_here}"))
        finally:
            os.close(only_here)


def test_faults_of_the_text_come_back_as_they_are(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"fine\ncaf\xe9\n")
    with pytest.raises(wk.CorpusError, match=r"^\S+a.txt, line 2: not valid UTF-8"):
        wk.distributed.train(wk.Word2Vec(tmp_path))
    (tmp_path / "a.txt").write_text("\n")
    with pytest.raises(wk.CorpusError, match="corpus is empty"):
        wk.distributed.train(wk.Word2Vec(tmp_path))


def test_a_tokenizer_that_cannot_travel_is_refused(folder):
    lock = threading.Lock()
    with pytest.raises(wk.OptionTypeError, match="tokenizer cannot be sent"):
        wk.distributed.train(wk.Word2Vec(wk.Corpus(folder, tokenizer=lambda line: [lock])))


def test_another_address_than_the_connected_one_is_refused(folder):
    with pytest.raises(wk.ClusterError, match="connected to the Ray cluster at"):
        wk.distributed.train(wk.Word2Vec(folder), address="127.0.0.1:1")


def test_a_lost_node_takes_its_shard_and_its_ids_with_it(
    cluster, folder, make, contents, monkeypatch
):
    """It comes last, since it leaves one node."""
    # Large enough that ids and weights go through the object store, and not within messages.
    files = sorted(folder.iterdir())
    large = folder.parent / "large"
    large.mkdir()
    for number in range(4):
        (large / f"{number}.txt").write_text("\n".join(file.read_text() for file in files))
    after_step(monkeypatch, (0, 3), lambda actors: remove_node(cluster, actors))
    with pytest.warns(wk.WordkilnWarning, match="worker was lost"):
        model = wk.distributed.train(make("Word2Vec", large, vector_size=96), 2)
    assert contents(model) == contents(make("Word2Vec", large, vector_size=96).train())
