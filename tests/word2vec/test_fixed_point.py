"""Training on 16-bit rows: when it is used, and how it gives way to floats."""

import numpy as np
import pytest
from planted import analogy_accuracy, grid_sentences

import wordkiln as wk
from wordkiln._native import kernels
from wordkiln.engine.fixed_point import UNIT
from wordkiln.models.word2vec import model as word2vec
from wordkiln.models.word2vec.weights import starting_weights

TEXT = grid_sentences(1500)
WAYS = {
    "one thread": {"workers": 1},
    "threads": {"workers": 3},
    "blocks": {"deterministic": True},
    "cbow": {"architecture": "cbow", "workers": 1},
    "tree": {"objective": "hierarchical", "workers": 3},
}
every_way = pytest.mark.parametrize("options", WAYS.values(), ids=WAYS)


def trained(corpus=TEXT, train=None, **options):
    options = {"vector_size": 16, "epochs": 10, "sample": 0, **options}
    return wk.Word2Vec(corpus, **options).train(**train or {})


def is_in_units(vectors):
    return not (vectors % UNIT).any()


def near_the_limit():
    """Starting vectors whose first weight is the largest that 16 bits hold."""
    keys = sorted({word for sentence in TEXT for word in sentence})
    start = np.zeros((len(keys), 16), np.float32)
    start[:, 0] = 16 - UNIT
    return wk.KeyedVectors(keys, start)


@every_way
def test_it_trains_on_integers_and_hands_out_floats(options):
    seen = []
    watch = {"callbacks": [lambda model, epoch: seen.append(model.wv.vectors)]}
    model = trained(train=watch, **options)
    assert model.wv.vectors.dtype == np.float32
    assert is_in_units(model.wv.vectors)
    assert analogy_accuracy(model.wv) > 0.8
    np.testing.assert_array_equal(seen[-1], model.wv.vectors)
    assert all(np.abs(vectors).max() < 16 for vectors in seen)


@every_way
@pytest.mark.filterwarnings("ignore:The vectors have collapsed")
def test_weights_near_the_limit_go_on_as_floats(options):
    start = near_the_limit()
    vectors = trained(init=start, alpha=0.001, epochs=2, **options).wv.vectors
    assert not is_in_units(vectors)
    assert np.abs(vectors[:, 0] - 16).max() < 1


@pytest.mark.parametrize("stop_after", [0, 7])
def test_a_run_that_changes_type_resumes_to_the_same_bytes(stop_after, tmp_path, monkeypatch):
    def stop(model, epoch):
        if epoch.number == stop_after:
            raise KeyboardInterrupt

    def measure(model, epoch):
        largest.append(np.abs(model.embedding("concat").vectors).max())

    largest, options = [], {"workers": 1, "alpha": 0.002}
    trained(train={"callbacks": [measure]}, **options)
    monkeypatch.setattr(kernels, "NEAR_LIMIT", largest[3])
    types = []
    watch = {"callbacks": [lambda model, epoch: types.append(is_in_units(model.wv.vectors))]}
    unbroken = trained(train=watch, **options)
    assert types[0]
    assert not types[7]
    with pytest.raises(KeyboardInterrupt):
        trained(train={"checkpoint": tmp_path / "c", "callbacks": [stop]}, **options)
    resumed = trained(train={"checkpoint": tmp_path / "c"}, **options)
    assert resumed.wv.vectors.tobytes() == unbroken.wv.vectors.tobytes()


@pytest.mark.filterwarnings("ignore:The vectors have collapsed")
def test_subwords_stay_integers_past_the_range_of_words(monkeypatch):
    def with_a_large_weight(*arguments):
        weights = starting_weights(*arguments)
        weights.inputs[0, 0] = 20  # a word's own row is in a mean too
        return weights

    monkeypatch.setattr(word2vec, "starting_weights", with_a_large_weight)
    model = wk.FastText(TEXT, vector_size=16, epochs=10, sample=0, bucket=999, workers=1).train()
    outputs = model.embedding("output").vectors
    assert is_in_units(outputs / 2)
    assert model.history[-1].loss < model.history[0].loss


def test_given_vectors_are_not_rounded():
    start = wk.KeyedVectors(["unseen"], np.full((1, 16), 0.1234567, np.float32))
    assert trained(init=start, epochs=1).wv["unseen"].tobytes() == start["unseen"].tobytes()


@pytest.mark.filterwarnings("ignore:The vectors have collapsed")
def test_a_tiny_rate_learns_as_much_as_it_does_in_floats():
    floats = wk.KeyedVectors(["unseen"], np.full((1, 16), 0.1234567, np.float32))
    options = {"alpha": 2e-4, "min_alpha": 2e-4, "epochs": 30, "workers": 1}
    first, *_, last = (epoch.loss for epoch in trained(**options).history)
    before, *_, after = (epoch.loss for epoch in trained(init=floats, **options).history)
    assert first - last == pytest.approx(before - after, rel=0.1)


def test_deterministic_skipgram_is_bit_identical_on_every_instruction_set(simd, monkeypatch):
    random = np.random.default_rng(0)
    text = (1000 ** random.random((300, 40))).astype(int).tolist()
    options = {"deterministic": True, "min_count": 1, "vector_size": 100, "epochs": 2}
    found = trained(text, **options).wv.vectors
    monkeypatch.setenv("WORDKILN_SIMD", "scalar")
    assert found.tobytes() == trained(text, **options).wv.vectors.tobytes()
