import numpy as np
import pytest
from samples import topic_purity, topic_sentences

import wordkiln as wk


def with_strays(sentences):
    """GloVe learns nothing from empty cells, so topics must meet now and then to be told apart."""
    return [[*line, other[0]] for line, other in zip(sentences, sentences[::-1], strict=True)]


TEXT = with_strays(topic_sentences())
WIDE = with_strays(topic_sentences(2000, topics=40, words=15))  # enough words for several buckets


def file_bytes(model, tmp_path):
    model.save(tmp_path / "model.kiln")
    return (tmp_path / "model.kiln").read_bytes()


@pytest.mark.parametrize("optimizer", ["adagrad", "sgd"])
@pytest.mark.parametrize("text", [TEXT, WIDE], ids=["narrow", "wide"])
def test_defaults_learn_topics(text, optimizer):
    model = wk.GloVe(text, optimizer=optimizer).train()
    assert topic_purity(model.wv) > 0.95
    assert model.history[-1].loss < model.history[0].loss / 5
    both = model.embedding("input").vectors + model.embedding("output").vectors
    assert model.wv.vectors.tobytes() == both.tobytes()


def test_products_and_biases_fit_the_log_counts():
    counts = np.random.default_rng(0).integers(1, 200, (6, 6))
    model = wk.GloVe.from_matrix(counts, list("fedcba"), vector_size=8, epochs=2000).train()
    assert model.wv.index_to_key == list("fedcba")
    products = model.embedding("input").vectors @ model.embedding("output").vectors.T
    fit = products + model.biases[:, :1] + model.biases[:, 1]
    np.testing.assert_allclose(fit, np.log(counts), atol=0.02)


def test_the_same_bytes_for_any_workers_and_budget(tmp_path):
    def trained(**options):
        return file_bytes(wk.GloVe(WIDE, vector_size=10, epochs=3, **options).train(), tmp_path)

    assert trained(workers=1) == trained(workers=3) == trained(workers=2, memory_mb=0.01)
    assert trained(workers=1) != trained(workers=1, seed=2)


def test_text_cooccurrence_and_matrix_give_the_same_vectors():
    options = {"vector_size": 10, "epochs": 3}
    counts = wk.Cooccurrence(WIDE, window=3, weighting="linear", min_count=2)
    models = [
        wk.GloVe(WIDE, window=3, weighting="linear", min_count=2, **options),
        wk.GloVe(counts, **options),
        wk.GloVe.from_matrix(counts.matrix, counts.keys, **options),
    ]
    assert len({model.train().wv.vectors.tobytes() for model in models}) == 1
    assert wk.GloVe(wk.Cooccurrence(TEXT, context="sentence")).context == "sentence"
    with pytest.raises(wk.OptionError, match="window=3, not 10"):
        wk.GloVe(counts, window=10)
    with pytest.raises(wk.OptionTypeError, match="from_matrix"):
        wk.GloVe(counts.matrix)


def test_a_checkpoint_resumes_to_the_same_bytes(tmp_path):
    init = wk.KeyedVectors(["t0w0", "t0w1"], np.full((2, 10), 0.3))

    def model():
        return wk.GloVe(WIDE, vector_size=10, epochs=4, init=init, freeze=["t0w0"])

    def interrupt(model, epoch):
        if epoch.number == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        model().train(checkpoint=tmp_path / "run.kiln", callbacks=[interrupt])
    seen = []
    resumed = model().train(
        checkpoint=tmp_path / "run.kiln", callbacks=[lambda _, epoch: seen.append(epoch.number)]
    )
    assert seen == [2, 3]
    assert file_bytes(resumed, tmp_path) == file_bytes(model().train(), tmp_path)


@pytest.mark.parametrize("optimizer", ["adagrad", "sgd"])
def test_frozen_and_absent_words_keep_their_vectors(optimizer, tmp_path):
    vectors = np.random.default_rng(0).normal(0, 0.3, (3, 10)).astype(np.float32)
    vectors[0, :2] = 0, 1e-45
    init = wk.KeyedVectors(["t0w0", "t0w1", "absent"], vectors)
    model = wk.GloVe(TEXT, vector_size=10, init=init, freeze=["t0w0"], optimizer=optimizer).train()
    model.save(tmp_path / "model.kiln")
    model = wk.load(tmp_path / "model.kiln")
    model.update(TEXT, epochs=2)
    assert model.wv[["t0w0", "absent"]].tobytes() == vectors[[0, 2]].tobytes()
    assert model.embedding("input")["t0w0"][2:].tobytes() == (vectors[0, 2:] / 2).tobytes()
    assert not np.allclose(model.wv["t0w1"], vectors[1])


def test_an_update_learns_new_words_and_leaves_unseen_ones():
    model = wk.GloVe(TEXT, vector_size=20).train()
    before = model.wv
    new = [[word.replace("t0", "t9") for word in line] for line in TEXT]
    new = [[word for word in line if not word.startswith("t3")] for line in new]
    assert model.update(new, alpha=0.05).n_added == 10
    assert topic_purity(model.wv) > 0.95
    assert model.wv["t3w0"].tobytes() == before["t3w0"].tobytes()
    assert model.wv["t1w0"].tobytes() != before["t1w0"].tobytes()


def test_validation_loss_is_the_loss_of_counts_of_any_scale():
    model = wk.GloVe(TEXT, vector_size=4, epochs=30, x_max=1e-3).train(validation=TEXT * 3)
    last = model.history[-1]
    assert last.validation_loss == pytest.approx(last.loss, rel=0.3)
    assert last.validation_loss < model.history[0].validation_loss


def test_a_rate_that_is_too_high_is_reported():
    with pytest.raises(wk.DivergenceError, match="alpha"):
        wk.GloVe(TEXT, optimizer="sgd", alpha=50).train()


def test_the_rate_falls_toward_min_alpha():
    def losses(**options):
        model = wk.GloVe(TEXT, alpha=0.1, epochs=2, **options).train()
        return [epoch.loss for epoch in model.history]

    falling, constant = losses(), losses(min_alpha=0.1)
    assert falling[0] == constant[0] and falling[1] != constant[1]
    with pytest.raises(wk.OptionError, match="above alpha"):
        wk.GloVe(TEXT, alpha=0.1, min_alpha=1)


def test_a_model_loads_after_an_update_at_a_far_higher_rate(tmp_path):
    model = wk.GloVe(TEXT, alpha=1e-5, epochs=1).train()
    model.update(TEXT, alpha=0.1)
    model.save(tmp_path / "model.kiln")
    assert wk.load(tmp_path / "model.kiln").alpha == 1e-5


def test_text_without_pairs_is_refused():
    with pytest.raises(wk.CorpusError, match="occur together"):
        wk.GloVe([["a"], ["b"]], min_count=1).train()


@pytest.mark.parametrize("kind", ["GloVe", "Word2Vec"])
def test_more_buckets_than_are_counted_give_one_result_on_any_threads(kind, monkeypatch):
    def trained(**options):
        extra = {"deterministic": True} if kind == "Word2Vec" else {}
        return getattr(wk, kind)(
            text, vector_size=8, epochs=3, min_count=1, **extra, **options
        ).train()

    text = wk.Corpus((5000 * np.random.default_rng(0).random((4000, 12)) ** 2).astype(int))
    usual = trained()
    monkeypatch.setattr("wordkiln.runtime.blocks._WORDS_IN_A_FURTHER_BUCKET", 32)
    one, many = (
        trained(workers=1),
        trained(workers=5, **{"memory_mb": 1} if kind == "GloVe" else {}),
    )
    assert one.wv.vectors.tobytes() == many.wv.vectors.tobytes() != usual.wv.vectors.tobytes()
    assert one.history[-1].loss == pytest.approx(usual.history[-1].loss, rel=0.15)
