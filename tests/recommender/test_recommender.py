import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wordkiln as wk
from wordkiln.data.dataset import Dataset
from wordkiln.formats.kiln import read_kiln
from wordkiln.models.recommender.model import learnt_of
from wordkiln.models.recommender.neighbours import Neighbours
from wordkiln.models.recommender.ranking import Blend, Ranking, chosen_blend, directions_of

SMALL = {"vector_size": 8, "epochs": 3, "workers": 1}
pytestmark = pytest.mark.filterwarnings("error")


def aisles(count, seed=0):
    """A basket has the best seller, 0, or not; and three of one aisle's items, such as 31 to 36."""
    random = np.random.default_rng(seed)
    return [
        [0] * (n % 2) + (10 * aisle + 1 + random.permutation(6)[:3]).tolist()
        for n, aisle in enumerate(random.integers(1, 21, count))
    ]


@pytest.fixture(scope="module")
def shop():
    return wk.Recommender(aisles(1500), **SMALL).train()


def items(answer):
    return [item for item, _ in answer]


def dense(neighbours):
    matrix = np.zeros((len(neighbours.sales),) * 2)
    rows = np.repeat(np.arange(len(matrix)), np.diff(neighbours.offsets))
    matrix[rows, neighbours.ids] = neighbours.counts
    return matrix


def reference_counts(baskets, n_items):
    counts = np.zeros((n_items, n_items))
    for basket in filter(None, baskets):
        counts[np.ix_(basket, basket)] += len(basket) ** -0.5
    return counts - np.diag(np.diag(counts))


BASKETS = st.lists(st.lists(st.integers(0, 11), unique=True, max_size=7), min_size=1, max_size=25)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(first=BASKETS, second=BASKETS, fade=st.sampled_from([1.0, 0.5]))
def test_counts_are_those_of_numpy(first, second, fade):
    counted = Neighbours().grown(Dataset.of(first), 12, 20).grown(Dataset.of(second), 14, 20, fade)
    expected = fade * reference_counts(first, 14) + reference_counts(second, 14)
    assert np.allclose(dense(counted), expected)
    assert counted.sales.sum() == fade * sum(map(len, first)) + sum(map(len, second))


@pytest.mark.parametrize("blend", [Blend(1, 0.25, 0.0), Blend(2, 0.1, 1.5)])
def test_scores_follow_the_formula(blend):
    random = np.random.default_rng(0)
    baskets = [random.permutation(30)[: random.integers(2, 9)].tolist() for _ in range(200)]
    counted = Neighbours().grown(Dataset.of(baskets), 30, 30)
    unit = directions_of(random.normal(size=(30, 11)).astype(np.float32))
    basket, sales = [3, 7, 20], counted.sales
    links = reference_counts(baskets, 30)[basket] / (sales[basket, None] + 30)
    cosines = unit @ unit[basket].sum(0) / np.linalg.norm(unit[basket].sum(0))
    expected = np.linalg.norm(links, blend.power, axis=0) / sales**blend.popularity_exponent
    expected *= np.exp(blend.cosine_weight * cosines)
    expected[basket] = 0
    ids, scores, _ = Ranking(counted, unit, blend).answers(Dataset.of([basket]), 10)
    assert ids[0].tolist() == np.argsort(-expected)[:10].tolist()
    assert np.allclose(scores[0], expected[ids[0]], rtol=1e-4)


def test_neighbours_are_bounded_and_the_same_on_any_threads():
    random = np.random.default_rng(0)
    baskets = Dataset.of([random.permutation(300)[:40].tolist() for _ in range(2000)])
    one, three = (Neighbours().grown(baskets, 300, 25, workers=workers) for workers in (1, 3))
    assert (np.diff(one.offsets) == 25).all()
    assert np.array_equal(dense(one), dense(three))


def test_the_blend_weighs_cosines_only_if_they_help():
    random = np.random.default_rng(0)
    scarce = Neighbours().grown(Dataset.of([*aisles(60), list(range(210))]), 210, 210)
    telling = random.normal(size=(21, 16)).repeat(10, axis=0).astype(np.float32)
    noise = random.normal(size=(210, 16)).astype(np.float32)
    later = Dataset.of(aisles(500, seed=1))
    good, bad = (
        chosen_blend(scarce, directions_of(each), later, 1, 1) for each in (telling, noise)
    )
    assert good.cosine_weight >= 1.5 > bad.cosine_weight


def test_it_finds_the_aisle_and_beats_the_best_sellers(shop):
    assert set(items(shop.recommend([31, 32], topn=5))) == {0, 33, 34, 35, 36}
    score = wk.evaluate.held_out(shop, aisles(300, seed=1), topn=5)
    assert score.hit_rate > 0.97
    assert score.baseline < 0.2 < score.item_knn <= score.hit_rate
    assert "item-kNN" in str(score)


def test_best_sellers_stand_in_for_what_is_unknown(shop):
    assert shop.recommend(["new"], topn=1) == shop.recommend([], topn=1) == [(0, 0.0)]
    assert shop.recommend([31, "new"]) == shop.recommend([31])
    everything = shop.recommend([31], topn=10**6)
    assert sorted(items(everything)) == sorted(set(shop.wv) - {31})
    assert [score > 0 for _, score in everything[5:7]] == [True, False]


def test_filters(shop):
    assert items(shop.recommend([31], among={31, 32, 51, "gone"})) == [32, 51]
    assert set(items(shop.recommend([31], 2, exclude=[0, 32, 33, 34]))) == {35, 36}
    assert shop.recommend([31], among=[]) == []


def test_a_basket_is_understood_in_any_form(shop, tmp_path):
    expected = shop.recommend([31, 42])
    for basket in {42, 31}, ("31", "42"), np.array([42, 31, 31]), "31 42":
        assert shop.recommend(basket) == expected
    (tmp_path / "baskets.txt").write_text("42 31\n31\n")
    assert shop.recommend_batch(tmp_path / "baskets.txt") == [expected, shop.recommend(31)]


def test_a_batch_and_threads_answer_as_single_calls(shop):
    baskets = [[], *aisles(1100, seed=2)]
    with ThreadPoolExecutor(3) as pool:
        single = list(pool.map(shop.recommend, baskets))
    assert shop.recommend_batch(baskets) == shop.recommend_batch(iter(baskets)) == single
    assert shop.recommend_batch([]) == []


def test_an_update_adds_items_and_keeps_their_type(shop, tmp_path):
    (tmp_path / "today.txt").write_text("31 999\n" * 50)
    twin = copy.copy(shop)
    assert twin.update(tmp_path / "today.txt").added == [999]
    assert items(twin.recommend(999, 1)) == [31]
    assert 999 not in shop.wv


def test_with_a_half_life_an_item_follows_its_new_company(shop):
    fading, lasting = copy.copy(shop), copy.copy(shop)
    for night in range(8):
        today = [basket for basket in aisles(100, night + 1) if 31 not in basket] + [[31, 51]] * 2
        fading.update(today, half_life=1)
        lasting.update(today)
    assert items(fading.recommend(31, 1)) == [51] != items(lasting.recommend(31, 1))
    before, after = (
        learnt_of(each).neighbours.sales[shop.wv.key_to_index[31]] for each in (shop, fading)
    )
    assert after == pytest.approx(before / 2**8 + sum(2 / 2**age for age in range(8)))


def test_a_failed_update_changes_nothing(shop):
    before = learnt_of(shop)
    for baskets, options in ([[31, 1.5]], {}), ([[]], {}), ([[31, 32]], {"half_life": 0}):
        with pytest.raises(wk.WordkilnError):
            shop.update(baskets, **options)
    assert learnt_of(shop) is before


def test_a_long_history_is_cut_into_runs():
    shop = wk.Recommender([list(range(1000))], neighbours=1000, **SMALL).train()
    assert {item for item, score in shop.recommend(0, 999) if score} == set(range(1, 200))


def test_saving_and_pickling_keep_the_answers_and_later_updates(shop, tmp_path):
    shop.save(tmp_path / "shop.kiln")
    assert np.array_equal(wk.KeyedVectors.load(tmp_path / "shop.kiln").vectors, shop.wv.vectors)
    twins = [wk.load(tmp_path / "shop.kiln", mmap=True), pickle.loads(pickle.dumps(shop))]
    assert [twin.recommend([31, 42]) for twin in twins] == [shop.recommend([31, 42])] * 2
    for twin in (twins := [twins[1], copy.copy(shop)]):
        twin.update(aisles(50, seed=3))
    assert twins[0].recommend(31) == twins[1].recommend(31)
    untrained = pickle.loads(pickle.dumps(wk.Recommender(iter(aisles(1500)), **SMALL)))
    assert untrained.train().recommend(31) == shop.recommend(31)


def test_a_stored_recommender_still_opens():
    shop = wk.load(Path(__file__).parents[1] / "saved" / "items" / "recommender.kiln")
    assert items(shop.recommend("tea", 3)) == ["milk", "sugar", "beer"]


@pytest.mark.parametrize(
    ("name", "value"), [("ids", 10**6), ("ids", -1), ("offsets", 10**6), ("counts", np.nan)]
)
def test_damaged_neighbours_are_refused(shop, name, value, tmp_path):
    shop.save(tmp_path / "shop.kiln")
    file = read_kiln(tmp_path / "shop.kiln")
    arrays = {key: array.copy() for key, array in file.arrays.items()}
    arrays[f"neighbours.{name}"][1] = value
    with pytest.raises(wk.FormatError, match="damaged"):
        wk.from_contents("Recommender", file.metadata, arrays)


def test_mistakes_are_named(shop):
    with pytest.raises(wk.NotTrainedError):
        wk.Recommender([[1, 2]]).recommend([1])
    with pytest.raises(wk.StateError, match="update"):
        shop.train()
    with pytest.raises(wk.CorpusError, match="No basket has two items"):
        wk.Recommender(["tea", "milk"]).train()
    with pytest.raises(wk.OptionError, match="recommend_batch"):
        shop.recommend([[31], [32]])
    with pytest.raises(wk.OptionError, match="recommend,"):
        shop.recommend_batch([31, 32])
