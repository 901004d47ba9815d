"""What is refused before any Ray starts."""

import socket
import sys

import pytest

import wordkiln as wk

TEXT = [["a", "b"]] * 9


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("Word2Vec", {"architecture": "cbow"}),
        ("Word2Vec", {"objective": "hierarchical"}),
        ("FastText", {}),
        ("PPMI", {}),
    ],
)
def test_other_models_are_refused(kind, options):
    with pytest.raises(wk.OptionError, match=f"Shards cannot train {kind}"):
        wk.distributed.train(getattr(wk, kind)(TEXT, **options))


@pytest.mark.parametrize(
    "options",
    [
        {"shards": 0},
        {"shards": 2.5},
        {"replicas": 0},
        {"replicas": 2, "shards": 2},
        {"address": 6379},
        {"address": "127.0.0.1"},
        {"address": "ray://127.0.0.1:10001"},
        {"patience": 1},
    ],
)
def test_bad_arguments_are_named(options):
    with pytest.raises(wk.OptionError, match=next(iter(options))):
        wk.distributed.train(wk.Word2Vec(TEXT), **options)


def test_only_an_untrained_model_is_taken():
    with pytest.raises(wk.OptionTypeError, match="untrained model"):
        wk.distributed.train("articles/")
    with pytest.raises(wk.StateError, match="is trained"):
        wk.distributed.train(wk.Word2Vec(TEXT, epochs=1, sample=0).train())


def test_a_missing_extra_names_its_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(wk.MissingExtraError, match=r"wordkiln\[ray\]"):
        wk.distributed.train(wk.Word2Vec(TEXT))


def test_a_closed_port_is_an_unreachable_cluster():
    pytest.importorskip("ray")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and nothing listens on it
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(wk.ClusterError, match=f"Cannot reach a Ray cluster at {address}"):
            wk.distributed.train(wk.Word2Vec(TEXT), address=address)


def test_ray_address_is_read_and_checked(monkeypatch):
    pytest.importorskip("ray")
    monkeypatch.setenv("RAY_ADDRESS", "http://127.0.0.1:8265")
    with pytest.raises(wk.OptionError, match=r"RAY_ADDRESS=.*ray job submit"):
        wk.distributed.train(wk.Word2Vec(TEXT), replicas=2)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (wk.GloVe(TEXT), "cannot train GloVe; .* Pass shards="),
        (wk.NeuralLM(TEXT), "cannot train NeuralLM; .* Use one machine"),
        (wk.Word2Vec(TEXT, deterministic=True), "same bytes"),
        (wk.Word2Vec(TEXT, objective="softmax"), "softmax"),
    ],
)
def test_what_replicas_cannot_train_is_refused(model, cause):
    with pytest.raises(wk.OptionError, match=cause):
        wk.distributed.train(model, replicas=2)
