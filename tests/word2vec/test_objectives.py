from collections import Counter

import numpy as np
import pytest
from samples import topic_purity, topic_sentences
from scipy import sparse

import wordkiln as wk
from wordkiln.models.word2vec.softmax import softmax_step

TOPICS = wk.Corpus(topic_sentences(600))
ARCHITECTURES = [
    {"architecture": "skipgram"},
    {"architecture": "cbow"},
    {"architecture": "cbow", "cbow_mean": False},
    {"architecture": "cbow", "exact_gradient": True},
]
OBJECTIVES = [
    {"objective": "negative"},
    {"objective": "negative", "share_negatives": False},
    {"objective": "nce"},
    {"objective": "hierarchical"},
    {"objective": "hierarchical", "negative": 3},
    {"objective": "softmax"},
]


@pytest.mark.parametrize("objective", OBJECTIVES, ids=str)
@pytest.mark.parametrize("architecture", ARCHITECTURES, ids=str)
@pytest.mark.parametrize("model_class", [wk.Word2Vec, wk.FastText])
def test_every_pair_learns_and_predicts(model_class, architecture, objective):
    model = model_class(TOPICS, vector_size=16, epochs=3, workers=1, **architecture, **objective)
    model.train()
    assert model.history[-1].loss < model.history[0].loss
    assert topic_purity(model.wv) == 1
    predicted = model.predict(["t2w1", "t2w5"], topn=100)
    assert sum(chance for _, chance in predicted) == pytest.approx(1)
    assert all(word.startswith("t2") for word, _ in predicted[:5])


@pytest.mark.parametrize("objective", ["nce", "softmax", "hierarchical"])
def test_scores_approach_the_true_conditional_probabilities(objective):
    random = np.random.default_rng(0)
    joint = random.uniform(0.3, 2, (6, 6)) ** 2 * np.arange(1, 7)
    drawn = random.choice(36, 30_000, p=(joint / joint.sum()).ravel())
    sentences = np.stack(np.divmod(drawn, 6), axis=1).tolist()
    seen = Counter((a, b) for pair in sentences for a, b in (pair, pair[::-1]))
    counts = np.array([[seen[a, b] for b in range(6)] for a in range(6)])
    truth = np.log(counts / counts.sum(axis=1, keepdims=True))

    options = {"vector_size": 12, "sample": 0, "alpha": 0.01, "window": 1, "workers": 1}
    options["epochs"] = 2 if objective == "softmax" else 12
    model = wk.Word2Vec(sentences, objective=objective, **options).train()
    order = [model.wv.key_to_index[word] for word in range(6)]
    # Not normalized: NCE's scores have to get there by themselves.
    scores = np.array([model._log_scores(model.wv[word])[order] for word in range(6)])
    if objective == "softmax":
        scores -= np.log(np.exp(scores).sum(axis=1, keepdims=True))
    np.testing.assert_allclose(scores, truth, atol=0.15)


def test_the_softmax_step_is_the_gradient():
    random = np.random.default_rng(0)
    hidden, outputs = random.normal(size=(3, 4)), random.normal(size=(5, 4))
    targets = sparse.csr_array((np.ones(5), [1, 1, 4, 0, 2], [0, 3, 4, 5]), shape=(3, 5))

    def loss(hidden, outputs):
        scores = hidden @ outputs.T
        return -(targets.toarray() * (scores - np.log(np.exp(scores).sum(1, keepdims=True)))).sum()

    moved = outputs.copy()
    found, change = softmax_step(hidden, moved, targets, 1.0)
    assert found == pytest.approx(loss(hidden, outputs))
    a, b = 1e-6 * random.normal(size=(3, 4)), 1e-6 * random.normal(size=(5, 4))
    assert loss(hidden + a, outputs) - found == pytest.approx(-np.vdot(change, a), rel=1e-4)
    assert loss(hidden, outputs + b) - found == pytest.approx(np.vdot(outputs - moved, b), rel=1e-4)


def test_softmax_refuses_a_large_vocabulary():
    with pytest.raises(wk.LimitError, match=r"50,000 words.*'negative', 'hierarchical' or 'nce'"):
        wk.Word2Vec([list(range(50_001))], min_count=1, objective="softmax").train()


@pytest.mark.parametrize("objective", ["negative", "softmax"])
def test_the_loss_is_a_true_mean(objective):
    """With input weights still near zero, each example costs exactly the price of a guess."""
    words = np.arange(2000).reshape(-1, 10)
    options = {"min_count": 1, "epochs": 2, "alpha": 1e-9, "min_alpha": 0}
    model = wk.Word2Vec(words, objective=objective, **options).train()
    guess = 6 * np.log(2) if objective == "negative" else np.log(2000)
    assert [epoch.loss for epoch in model.history] == pytest.approx([guess, guess], rel=2e-3)


def test_predict_names_unknown_words():
    model = wk.Word2Vec(TOPICS, vector_size=8, epochs=1).train()
    with pytest.raises(wk.UnknownWordError, match="Did you mean 't1w1'"):
        model.predict("T1w1")
    with pytest.warns(wk.WordkilnWarning, match="zebra"):
        assert model.predict("t1w1 zebra") == model.predict(["t1w1"])


def test_unknown_words_get_vectors_from_their_ngrams(tmp_path):
    names = {"t0": "apple", "t1": "river", "t2": "stone", "t3": "cloud"}
    text = [[names[word[:2]] + word[2:] for word in line] for line in topic_sentences(600)]
    model = wk.FastText(text, vector_size=16, epochs=3).train()
    model.save(tmp_path / "model.kiln")
    assert all(word.startswith("river") for word, _ in model.wv.most_similar("rivver", topn=5))
    for loaded in (
        wk.load(tmp_path / "model.kiln").wv,
        wk.KeyedVectors.load(tmp_path / "model.kiln"),
    ):
        np.testing.assert_array_equal(loaded["rivver"], model.wv["rivver"])
