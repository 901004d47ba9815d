"""Updates and warm starts keep what was learnt, and a half-life lets it fade."""

import copy
from functools import cache

import numpy as np
import pytest
from planted import analogy_accuracy, baskets, grid_sentences, group_purity

import wordkiln as wk

SHOP = baskets(6000, 0)


@cache
def _trained(kind):
    return kind(SHOP, vector_size=32, epochs=15, workers=1).train()


def test_a_language_model_learns_new_text_and_keeps_the_old():
    old, held_out = grid_sentences(3000), grid_sentences(300, seed=1)
    new = [["dear", "sir", f"n{number % 7}", "thanks"] for number in range(200)]
    model = wk.NeuralLM(old, vector_size=16, epochs=3).train()
    before = model.perplexity(held_out)
    model.update(new)
    assert model.perplexity(held_out) < 1.2 * before
    assert model.perplexity(new) < before


@pytest.mark.parametrize("optimizer", ["adagrad", "sgd"])
@pytest.mark.parametrize("scale", [0.01, 1, 50])
def test_glove_keeps_given_vectors_of_any_length_and_places_new_words(scale, optimizer, tmp_path):
    good = _trained(wk.Word2Vec).wv
    init, old = wk.KeyedVectors(good.index_to_key, scale * good.vectors), good.index_to_key
    new = [100 * group + 50 for group in range(10)]
    text = baskets(150, 1) + [[item, item - 50, item - 49, item - 48] for item in new] * 5
    model = wk.GloVe(text, vector_size=32, init=init, optimizer=optimizer, epochs=20).train()
    model.save(tmp_path / "m.kiln")
    for each in model, wk.load(tmp_path / "m.kiln"):
        for _ in range(2):
            assert group_purity(each.wv, old) > group_purity(good, old) - 0.03
            assert group_purity(each.wv, new) > 0.8
            assert np.abs(each.wv[old]).mean() == pytest.approx(np.abs(init[old]).mean(), rel=0.2)
            each.update(baskets(100, 2), epochs=20)
    sides = (model.embedding(side).vectors for side in ("input", "output"))
    np.testing.assert_allclose(sum(sides), model.wv.vectors, atol=1e-4 * scale)


def test_an_update_does_not_take_given_vectors_for_new_words():
    good = wk.Word2Vec(grid_sentences(), vector_size=16, workers=1).train().wv
    init = wk.KeyedVectors(good.index_to_key, good.vectors)
    model = wk.Word2Vec([["a", "b"]] * 9, vector_size=16, init=init).train()
    assert model.update(grid_sentences(40, seed=1)).drift.mean < 0.01
    assert analogy_accuracy(model.wv) > analogy_accuracy(good) - 0.05


@pytest.mark.parametrize("kind", [wk.Word2Vec, wk.GloVe])
@pytest.mark.parametrize(
    "options", [{"alpha": 0.005, "epochs": 1}, {"alpha": 0.0005}, {"epochs": 1}], ids=str
)
def test_new_items_of_a_gentle_update_do_not_take_over(kind, options):
    model, random = copy.copy(_trained(kind)), np.random.default_rng(0)
    night = [[*basket, int(10_000 + random.integers(20))] for basket in baskets(200, 1)]
    new = set(model.update(night, **options).added)
    found = [key for row in model.wv.most_similar_batch(baskets(300, 2)) for key, _ in row]
    assert np.mean([key in new for key in found]) < 3 * len(new) / len(model.wv)


def test_health_sees_rows_that_have_only_the_common_direction():
    random = np.random.default_rng(0)
    rows = random.normal(size=(1000, 64)) + 0.3
    assert wk.evaluate.health(wk.KeyedVectors(list(range(1000)), rows)).ok
    rows[:40] = 0.1 + 0.02 * rows[:40]
    report = wk.evaluate.health(wk.KeyedVectors(list(range(1000)), rows))
    assert not report.ok
    assert report.untrained == list(range(40))


@pytest.mark.parametrize("kind", [wk.Word2Vec, wk.GloVe])
def test_with_a_half_life_items_follow_their_new_company(kind, tmp_path):
    swapped = {100 * group: 100 * (group ^ 1) for group in range(12)}

    def following(model):
        """The share of those items that are nearer to their new group than to their old one."""
        alike = model.wv.similarity
        return np.mean([alike(a, b + 1) > alike(a, a + 1) for a, b in swapped.items()])

    plain, fading = copy.copy(_trained(kind)), copy.copy(_trained(kind))
    for night in range(8):
        bought = [[swapped.get(item, item) for item in row] for row in baskets(200, 1 + night)]
        plain.update(bought)
        fading.update(bought, half_life=4)
        fading.save(tmp_path / "m.kiln")
        fading = wk.load(tmp_path / "m.kiln")
    assert following(plain) < 0.3
    assert following(fading) >= 0.75
    assert group_purity(fading.wv, [item for item in fading.wv if item not in swapped]) > 0.8
    assert fading.counts == plain.counts


def test_a_model_that_has_no_shares_refuses_a_half_life():
    model = wk.NGramLM(grid_sentences(50)).train()
    with pytest.raises(wk.OptionError, match="cannot fade"):
        model.update(grid_sentences(5), half_life=3)
