"""The drop-in's models: gensim's habits, and no option ignored."""

import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordkiln as wk
from wordkiln.compat import gensim as ours
from wordkiln.compat.gensim import CallbackAny2Vec, FastText, LineSentence, Word2Vec

RANDOM = np.random.default_rng(0)
TOPICS = ("abcdefgh", "stuvwxyz")
TEXT = [RANDOM.choice(list(TOPICS[n % 2]), 12).tolist() for n in range(300)]
SMALL = {"vector_size": 12, "min_count": 1, "workers": 1, "sample": 0}
MODELS = [(Word2Vec, {}), (Word2Vec, {"hs": 1, "sg": 1}), (FastText, {"bucket": 500})]


def train(model, text=TEXT, **options):
    return model.train(text, **{"total_examples": len(text), "epochs": 5, **options})


def built(kind=Word2Vec, **options):
    model = kind(**SMALL | options)
    model.build_vocab(TEXT)
    return model


def knows_topics(vectors):
    nearest = [key for key, _ in vectors.most_similar("a", topn=7)]
    return set(nearest) == set("bcdefgh") and vectors.similarity("a", "b") > 0.8


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"sg": 1},
        {"hs": 1},
        {"hs": 1, "negative": 0},
        {"sg": 1, "hs": 1, "negative": 0},
        {"cbow_mean": 0},
        {"seed": None, "min_count": 0, "batch_words": 4, "workers": -1},
    ],
    ids=str,
)
def test_the_constructor_trains(options):
    assert knows_topics(Word2Vec(TEXT, **SMALL | options).wv)
    for subwords in ({"bucket": 500}, {"max_n": 0}):
        assert knows_topics(FastText(TEXT, **SMALL | options | subwords).wv)


@pytest.mark.parametrize(
    "change",
    [
        *({name: 1} for name in ("sg", "hs", "window", "negative", "ns_exponent", "epochs")),
        *({name: 0.01} for name in ("alpha", "min_alpha", "sample")),
        *({"cbow_mean": 0}, {"seed": 2}, {"seed": None}, {"sample": 5}, {"epochs": 1}),
    ],
    ids=str,
)
def test_each_option_changes_the_result(change):
    plain, changed = Word2Vec(TEXT, **SMALL), Word2Vec(TEXT, **SMALL | change)
    assert not np.allclose(plain.wv.vectors, changed.wv.vectors)


@pytest.mark.parametrize(
    "options",
    [
        *({"window": 2.5}, {"null_word": 1}, {"negative": 0}, {"epochs": 0}),
        *({"workers": 0}, {"sg": 2}, {"alpha": None}),
    ],
    ids=str,
)
def test_what_cannot_be_honoured_raises(options):
    with pytest.raises(wk.OptionError, match=next(iter(options))):
        Word2Vec(**options)


def test_every_way_to_give_the_text_has_one_result(tmp_path):
    (path := tmp_path / "text").write_text("\n\n".join(map(" ".join, TEXT)))
    wanted, stepwise = Word2Vec(TEXT, **SMALL), built()
    assert train(stepwise) == (18_000, 18_000)
    with path.open("rb") as file:
        sources = [iter(TEXT), np.array(TEXT), LineSentence(path), LineSentence(file, 50)]
        models = [Word2Vec(source, **SMALL) for source in sources]
    models.append(Word2Vec(corpus_file=str(path), **SMALL | {"vector_size": 12}))
    for model in (stepwise, *models):
        assert (model.corpus_count, model.corpus_total_words) == (300, 3600)
        np.testing.assert_array_equal(model.wv.vectors, wanted.wv.vectors)


@pytest.mark.parametrize(("varies", "passes"), [(True, 5), (False, 2)])
def test_a_corpus_is_read_again_while_it_varies(varies, passes):
    class Walks:
        passes = 0

        def __iter__(self):
            self.passes += 1
            return iter(TEXT[self.passes * varies :])

    assert knows_topics(Word2Vec(walks := Walks(), **SMALL).wv)
    assert walks.passes == passes


SENTENCES = st.lists(st.lists(st.sampled_from("abcdefg"), max_size=9), max_size=6)


@given(SENTENCES, SENTENCES, st.integers(0, 3), st.sampled_from([None, 2, 4]), st.booleans())
def test_the_vocabulary_is_gensims(first, second, min_count, most, trimmed):
    def rule(word, count, min_count):
        return {"a": 1, "b": 2}.get(word, 0)

    states = []
    for library in (ours, pytest.importorskip("gensim.models")):
        model = library.Word2Vec(vector_size=2, min_count=min_count, max_final_vocab=most)
        for text, update in (([*first, ["z"] * 60], False), (second, True)):
            model.build_vocab(text, update=update, trim_rule=rule if trimmed else None)
            counts = {key: model.wv.get_vecattr(key, "count") for key in model.wv.index_to_key}
            states.append((counts, model.corpus_count, model.corpus_total_words))
    assert states[:2] == states[2:]


@pytest.mark.parametrize("sample", [1e-3, 0.01, 20])
def test_subsampling_is_gensims(sample):
    real = built(pytest.importorskip("gensim.models").Word2Vec, sample=sample)
    model = built(sample=sample)
    found, wanted = (one.wv.expandos["sample_int"] for one in (model, real))
    np.testing.assert_allclose(found, wanted, rtol=0.01)


@pytest.mark.parametrize(("kind", "options"), MODELS)
def test_only_build_vocab_adds_words_and_it_keeps_what_was_learnt(kind, options):
    model, more = kind(TEXT, **SMALL | options), [[*line[:6], "new"] for line in TEXT[::2]]
    counts = model.wv.expandos["count"].tolist()
    train(model, more)
    assert model.wv.expandos["count"].tolist() == counts
    learnt = model.wv.vectors.copy()
    model.build_vocab(more, update=True)
    np.testing.assert_allclose(model.wv.vectors[:-1], learnt, atol=1e-6)
    train(model, more + TEXT)
    assert model.wv.similarity("new", "a") > model.wv.similarity("new", "z") + 0.2


@pytest.mark.parametrize(("kind", "options"), MODELS)
def test_training_starts_from_what_was_written(kind, options):
    model = built(kind, **options)
    held = model.wv.vectors
    held[:] = given = RANDOM.normal(size=held.shape)
    train(model, start_alpha=1e-6, end_alpha=1e-6)
    np.testing.assert_allclose(model.wv.vectors, given, atol=0.01)
    train(model, start_alpha=0.025)
    assert held is model.wv.vectors and not np.allclose(held, given, atol=0.01)


@pytest.mark.parametrize("options", [{}, {"sg": 1}, {"hs": 1, "negative": 0}])
def test_locked_vectors_stay(tmp_path, options):
    (tmp_path / "v").write_text("2 12\na" + " 0.25" * 12 + "\nother" + " 1" * 12 + "\n")
    model = built(**options)
    model.wv.intersect_word2vec_format(tmp_path / "v")
    model.wv.vectors_lockf[model.wv.get_index("z")] = 0
    before = model.wv.vectors.copy()
    train(model)
    still = np.array(model.wv.index_to_key)[(before == model.wv.vectors).all(axis=1)]
    assert set(still) == {"a", "z"} and (model.wv["a"] == 0.25).all()
    model.wv.vectors_lockf[0] = np.nan
    with pytest.raises(wk.OptionError, match="vectors_lockf"):
        train(model)


def test_mistakes_are_named_and_lose_nothing():
    with pytest.raises(RuntimeError, match="build_vocab"):
        train(Word2Vec())
    with pytest.raises(TypeError, match="corpus_file"):
        Word2Vec("text.txt")
    model = Word2Vec(TEXT, **SMALL)
    with pytest.raises(ValueError, match="total_examples"):
        model.train(TEXT, epochs=1)
    with pytest.warns(wk.WordkilnWarning, match="300 sentences"):
        train(model, total_examples=5)
    with pytest.warns(wk.WordkilnWarning, match="Nothing was trained"):
        train(model, [["unknown", "words"]])
    with pytest.raises(wk.DivergenceError):
        train(model, start_alpha=1e20)
    assert knows_topics(model.wv)


def test_callbacks_see_each_epoch_and_change_nothing():
    events, losses, vectors = [], [0], []

    class Watcher(CallbackAny2Vec):
        def on_train_begin(self, model):
            events.append("start")

        def on_epoch_begin(self, model):
            events.append("epoch")

        def on_epoch_end(self, model):
            losses.append(model.get_latest_training_loss())
            vectors.append(model.wv["a"].tobytes())

        def on_train_end(self, model):
            events.append("end")

    model = Word2Vec(TEXT, **SMALL, compute_loss=True, callbacks=[Watcher()])
    assert events == ["start", *["epoch"] * 5, "end"] and len(set(vectors)) == 5
    assert 0 < np.diff(losses)[-1] < losses[1]
    np.testing.assert_array_equal(model.wv.vectors, Word2Vec(TEXT, **SMALL).wv.vectors)


@pytest.mark.parametrize("mmap", [None, "r"])
@pytest.mark.parametrize(("kind", "options"), MODELS)
def test_a_loaded_model_trains_on_as_the_saved_one(tmp_path, kind, options, mmap):
    model = kind(TEXT, **SMALL | options, window=3)
    model.wv["a"] = np.full(12, 0.1)
    model.save(tmp_path / "m")
    np.testing.assert_array_equal(wk.load(tmp_path / "m").vectors, model.wv.vectors)
    twins = [model, kind.load(tmp_path / "m", mmap=mmap), copy.deepcopy(model)]
    for twin in twins:
        train(twin)
        twin.build_vocab(more := [["a", "new"] * 9], update=True)
        train(twin, more)
        assert type(twin) is kind and twin.window == 3
        np.testing.assert_array_equal(twin.wv.vectors, model.wv.vectors)


@pytest.mark.parametrize("kind", [Word2Vec, FastText])
def test_a_model_without_words_can_be_saved(tmp_path, kind):
    kind(window=2).save(tmp_path / "m")
    assert kind.load(tmp_path / "m").window == 2


@pytest.mark.parametrize("sg", [0, 1])
def test_predictions_agree_with_gensims(sg):
    real = pytest.importorskip("gensim.models").Word2Vec(TEXT, **SMALL, hs=1, sg=sg)
    model = Word2Vec(TEXT, **SMALL, hs=1, sg=sg)
    sentences = [list("abcabc"), list("azbycx"), []]
    found, wanted = model.score(sentences), real.score(sentences, 3)
    assert found[0] == pytest.approx(wanted[0], rel=0.1) and found[1] < found[0] < found[2] == 0
    model.wv[real.wv.index_to_key] = real.wv.vectors
    model.syn1neg = real.syn1neg[[real.wv.get_index(key) for key in model.wv.index_to_key]]
    found, wanted = (dict(one.predict_output_word(["a", "b", "?"], 4)) for one in (model, real))
    assert found == pytest.approx(wanted, rel=1e-4)


def test_walks_train_pair_by_pair_and_text_by_windows():
    model = Word2Vec(sg=1)
    for counts, shared in ((np.arange(5, 2005), False), (10**5 // np.arange(1, 2001), True)):
        model.build_vocab_from_freq(dict(enumerate(counts)))
        assert model._config(1, 0.025, 0).share_negatives is shared
