import copy
import math

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import wordkiln as wk
from wordkiln.limits import MAX_SOFTMAX_VOCABULARY
from wordkiln.models.language import descent, network
from wordkiln.runtime.threads import Pool


@pytest.mark.parametrize("direct", [False, True])
def test_gradients_match_finite_differences(direct, monkeypatch):
    monkeypatch.setattr(network, "_SHARD_SYMBOLS", 3)
    random = np.random.default_rng(0)
    shapes = (8, 2), (4, 7), (8, 11 if direct else 5)
    net = network.Network(*(random.normal(size=shape) for shape in shapes))
    contexts, targets = random.integers(8, size=(6, 3)), random.integers(8, size=6)
    masks = [random.integers(2, size=(6, width)) * 2.0 for width in (6, 4)]
    gradients = {name: np.zeros_like(matrix) for name, matrix in vars(net).items()}

    def receive(name, rows, gradient):
        gradients[name][rows] += gradient

    with Pool(1) as pool:

        def loss(*masks):
            return net.backpropagate(contexts, targets, lambda *_: None, pool, *masks)

        assert loss() == pytest.approx(-net.log_probabilities(contexts, targets).sum())
        net.backpropagate(contexts, targets, receive, pool, *masks)
        for name, matrix in vars(net).items():
            for place in np.ndindex(matrix.shape):
                matrix[place] += 1e-6
                above = loss(*masks)
                matrix[place] -= 2e-6
                slope = (above - loss(*masks)) / 2e-6
                matrix[place] += 1e-6
                assert gradients[name][place] == pytest.approx(slope, abs=1e-6)


def test_it_sees_further_back_than_the_trigram(neural, trigram, held_out):
    best_possible = 6 ** (1 / 6)  # six stories of six symbols
    assert neural.perplexity(held_out) < 1.05 * best_possible < trigram.perplexity(held_out)
    assert neural.predict("the dog never eats")[0] == ("meat", pytest.approx(1, abs=0.1))


def test_direct_connections_and_another_hidden_size(text):
    model = wk.NeuralLM(text, vector_size=8, hidden_size=5, direct=True, epochs=4).train()
    assert model.predict("the cow often eats")[0][0] == "grass"
    assert model.embedding("concat").vector_size == 13
    with pytest.raises(wk.OptionError, match="hidden_size"):
        model.embedding("mean")


def test_vectors_are_those_of_words_only(neural, text, tmp_path):
    words = {word for sentence in text for word in sentence}
    for kind in ("input", "output", "mean"):
        assert set(neural.embedding(kind).index_to_key) == words
        assert neural.embedding(kind).vectors.shape == (len(words), 16)
    assert neural.wv.most_similar("often")[0][0] == "never"
    neural.save(tmp_path / "model.kiln")
    assert np.array_equal(wk.KeyedVectors.load(tmp_path / "model.kiln").vectors, neural.wv.vectors)


def saved_bytes(model, folder):
    model.save(folder / "model.kiln")
    return (folder / "model.kiln").read_bytes()


def test_any_number_of_workers_gives_the_same_bytes(text, tmp_path, monkeypatch):
    monkeypatch.setattr(network, "_SHARD_SYMBOLS", 3)
    one, three = (wk.NeuralLM(text, vector_size=8, epochs=1, workers=n).train() for n in (1, 3))
    assert saved_bytes(one, tmp_path) == saved_bytes(three, tmp_path)


def test_blas_has_one_thread_only_while_training(text):
    def threads():
        """Those of NumPy's BLAS. Other libraries may bring their own."""
        pools = (pool for pool in threadpool_info() if "numpy" in pool["filepath"])
        return {pool["num_threads"] for pool in pools if pool["user_api"] == "blas"}

    before, during = threads(), set()
    model = wk.NeuralLM(text, vector_size=4, epochs=1)
    model.train(validation=text, callbacks=[lambda *_: during.update(threads())])
    assert during <= {1}
    assert threads() == before


def test_a_run_broken_in_mid_epoch_resumes_to_the_same_bytes(text, held_out, tmp_path, monkeypatch):
    def train(**arguments):
        model = wk.NeuralLM(text, vector_size=8, epochs=3, batch_size=300)
        return model.train(validation=held_out, patience=2, **arguments)

    unbroken, run, steps = train(), descent.NeuralJob.train, []

    def breaking(self, chunk, pool):
        steps.append((chunk.epoch, chunk.place))
        if len(steps) == 7:
            raise KeyboardInterrupt
        return run(self, chunk, pool)

    monkeypatch.setattr(descent.NeuralJob, "train", breaking)
    with pytest.raises(KeyboardInterrupt):
        train(checkpoint=tmp_path / "run.kiln", checkpoint_seconds=0)
    resumed = train(checkpoint=tmp_path / "run.kiln")
    assert steps[6:8] == [(1, 2), (1, 2)]
    assert saved_bytes(resumed, tmp_path) == saved_bytes(unbroken, tmp_path)


def test_early_stopping_goes_back_to_the_best_epoch():
    noise = np.random.default_rng(0).integers(30, size=(80, 8)).tolist()
    model = wk.NeuralLM(noise[:40], vector_size=16, epochs=40)
    model.train(validation=noise[40:], patience=2)
    losses = [epoch.validation_loss for epoch in model.history]
    assert np.argmin(losses) == len(losses) - 3 < 20
    assert math.log(model.perplexity(noise[40:])) == pytest.approx(min(losses))


def test_init_and_freeze(text):
    init = wk.KeyedVectors(["cat", "dog", "yak"], np.random.default_rng(0).normal(size=(3, 8)))
    model = wk.NeuralLM(text, vector_size=8, epochs=1, init=init, freeze=["cat"]).train()
    assert model.wv["yak"].tobytes() == init["yak"].tobytes()  # the text lacks it
    model.update(text, epochs=1)
    assert model.wv["cat"].tobytes() == init["cat"].tobytes()
    assert 0 < np.abs(model.wv["dog"] - init["dog"]).max() < 1


def test_an_update_learns_new_words_and_leaves_old_vectors_alone(neural, text):
    model = copy.deepcopy(neural)
    old = model.wv
    update = model.update([["the", "bee", "often", "eats", "honey"]] * 30 + text[:90])
    assert set(update.added) == {"bee", "honey"}
    assert model.predict("the bee often eats")[0][0] == "honey"
    assert model.predict("the cat often eats")[0][0] == "fish"
    assert np.array_equal(old.vectors, neural.wv.vectors)


def test_too_many_words_are_refused():
    model = wk.NeuralLM([list(range(MAX_SOFTMAX_VOCABULARY + 1))], min_count=1)
    with pytest.raises(wk.LimitError, match="max_final_vocab"):
        model.train()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("alpha", [100, 1e30])
def test_divergence_raises(text, alpha):
    with pytest.raises(wk.DivergenceError, match="alpha"):
        wk.NeuralLM(text, vector_size=8, alpha=alpha, weight_decay=0).train()
