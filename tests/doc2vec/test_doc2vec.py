import copy
import pickle
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import topic_purity, topic_sentences

import wordkiln as wk
from wordkiln.engine import rounds

TEXTS = topic_sentences(240, topics=6, words=40, length=30)
UNSEEN = topic_sentences(30, topics=6, words=40, length=30, seed=1)
KINDS = {"dbow": {}, "words": {"train_words": True}, "dm": {"architecture": "dm"}}
QUICK = {"vector_size": 8, "epochs": 3, "min_count": 1, "deterministic": True}
every_kind = pytest.mark.parametrize("kind", KINDS)


@cache
def trained(kind):
    return wk.Doc2Vec(TEXTS, vector_size=48, deterministic=True, **KINDS[kind]).train()


def topic(words):
    return words[0].split("w")[0]


def nearest(model, vectors):
    return [found[0][0] for found in model.dv.most_similar_batch(vectors, 1)]


@every_kind
def test_documents_and_new_texts_lie_with_their_topic(kind):
    model = trained(kind)
    assert model.dv.index_to_key == list(range(240))
    found = nearest(model, range(240)) + nearest(model, model.infer(UNSEEN))
    same = [topic(TEXTS[tag]) == topic(own) for tag, own in zip(found, TEXTS + UNSEEN, strict=True)]
    assert min(np.mean(same[:240]), np.mean(same[240:])) >= 0.9
    assert topic_purity(model.wv) > 0.95


@every_kind
def test_a_training_text_finds_itself(kind):
    model = trained(kind)
    assert np.mean(np.array(nearest(model, model.infer(TEXTS))) == range(240)) >= 0.95


@every_kind
def test_a_text_gets_the_same_bytes_whatever_is_around_it(kind, tmp_path):
    model = trained(kind)
    model.save(tmp_path / "m.kiln")
    loaded, whole = wk.load(tmp_path / "m.kiln", mmap=True), model.infer(TEXTS * 2)
    assert whole.dtype == np.float32 and whole.flags.c_contiguous
    loaded.workers = 3
    np.testing.assert_array_equal(loaded.infer(TEXTS[::-1]), whole[:240][::-1])
    np.testing.assert_array_equal(model.infer(" ".join(TEXTS[7])), whole[247])
    np.testing.assert_array_equal(loaded.dv.vectors, model.dv.vectors)
    np.testing.assert_array_equal(loaded.wv.vectors, model.wv.vectors)


def test_texts_without_a_known_word_keep_their_places(tmp_path):
    lines = ["", "t1w1 t1w2", "?!", "unknown", "t2w1", ""]
    (tmp_path / "new.txt").write_text("\r\n".join(lines) + "\r\n")
    with pytest.warns(wk.WordkilnWarning, match="4 of 6 texts.*position 0"):
        assert trained("dm").infer(tmp_path / "new.txt").any(axis=1).tolist() == [0, 1, 0, 0, 1, 0]
    assert trained("dm").infer([]).shape == (0, 48)
    with pytest.warns(wk.WordkilnWarning, match="1 of 1 texts"):
        assert not trained("dm").infer("").any()


@pytest.mark.filterwarnings("ignore")
@given(
    st.lists(st.tuples(st.lists(st.sampled_from("abc")), st.sets(st.integers(0, 5), min_size=1)))
)
def test_exactly_the_tags_of_texts_with_words_are_trained(documents):
    documents = [*documents, (["a", "b"], {9})]
    texts, tags = [words for words, _ in documents], [sorted(own) for _, own in documents]
    dv = wk.Doc2Vec(texts, tags, sample=0, **QUICK).train().dv
    assert dv.index_to_key == list(dict.fromkeys(tag for own in tags for tag in own))
    assert {tag for tag in dv if dv[tag].any()} == {
        t for words, own in documents if words for t in own
    }


def test_a_line_is_a_document_and_so_is_each_of_several_files(tmp_path):
    lines = ["a b c", "", "rare", "b c a"]
    (tmp_path / "1.txt").write_text("\n".join(lines))
    options = QUICK | {"min_count": 2}
    with pytest.warns(wk.WordkilnWarning, match="2 of 4 documents.*tag 1"):
        from_file, from_list = (
            wk.Doc2Vec(s, **options).train() for s in (tmp_path / "1.txt", lines)
        )
    np.testing.assert_array_equal(from_file.dv.vectors, from_list.dv.vectors)
    (tmp_path / "2.txt").write_text("c a\nb")
    assert wk.Doc2Vec(tmp_path, ["one", "two"], **options).train().dv.index_to_key == ["one", "two"]
    with pytest.raises(wk.OptionError, match="2 documents and 6 items"):
        wk.Doc2Vec(tmp_path, range(6), **options).train()


def test_tags_from_a_column_and_shared_by_documents(tmp_path):
    rows = (f"{topic(words)},{' '.join(words)}\n" for words in TEXTS)
    (tmp_path / "t.csv").write_text("queue,text\n" + "".join(rows))
    untrained = wk.Doc2Vec(tmp_path / "t.csv", "queue", column="text", **QUICK)
    model = pickle.loads(pickle.dumps(untrained)).train()
    assert nearest(model, model.infer(UNSEEN)) == list(map(topic, UNSEEN))
    with pytest.raises(wk.OptionError, match="Pass tags="):
        model.update(UNSEEN)
    model.update([{"queue": "new", "text": "t0w0 t0w1"}], tags="queue", column="text")
    assert model.dv.index_to_key[6:] == ["new"]


@every_kind
def test_an_update_adds_documents_and_leaves_the_old_ones(kind):
    model = copy.deepcopy(trained(kind))
    model.update(UNSEEN)
    assert model.dv.index_to_key == list(range(270))
    np.testing.assert_array_equal(model.dv.vectors[:240], trained(kind).dv.vectors)
    np.testing.assert_array_equal(model.wv.vectors, trained(kind).wv.vectors)
    found = np.array(nearest(model, model.infer(TEXTS + UNSEEN)))
    assert np.mean(found == range(270)) >= 0.95


@every_kind
@pytest.mark.filterwarnings("ignore")
def test_repetitive_text_does_not_diverge(kind):
    texts = [["ha"] * 5000, ["ho", "ha"] * 2000, *[["ha", "he"]] * 500]
    model = wk.Doc2Vec(texts, sample=0, epochs=4, **KINDS[kind]).train()
    assert np.abs(model.dv.vectors).max() < 20
    assert np.abs(model.infer(texts[:3])).max() < 50


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tags": {1, 2}}, "a list"),
        ({"tags": "id"}, "column="),
        ({"tags": [0.5] * 240}, "text 1 is 0.5"),
        ({"tags": [*range(239), None]}, "Text 240 has no tag"),
        ({"architecture": "dm", "train_words": False}, "always trains words"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(wk.OptionError, match=message):
        wk.Doc2Vec(TEXTS, **options).train()


@pytest.mark.parametrize("tags_in_order", [True, False])
def test_few_tags_over_much_text_train_soundly(tags_in_order):
    random = np.random.default_rng(0)
    tags = np.sort(random.integers(4, size=600)) if tags_in_order else random.integers(4, size=600)
    texts = (50 * tags[:, None] + random.integers(100, size=(600, 12))).tolist()
    model = wk.Doc2Vec(texts, tags=tags.tolist(), workers=1).train()
    assert max(epoch.loss for epoch in model.history) < 6 * np.log(2)  # that of guessing
    found = model.dv.most_similar_batch(model.infer(texts[::10]), topn=1)
    assert np.mean([near[0][0] for near in found] == tags[::10]) > 0.9


@pytest.mark.parametrize("options", [{}, {"train_words": True}, {"architecture": "dm"}], ids=str)
def test_deterministic_threads_give_the_same_bytes(options, monkeypatch):
    def train(workers):
        tags = [[number, topic(words)] for number, words in enumerate(TEXTS)]
        model = wk.Doc2Vec(
            TEXTS, tags, vector_size=16, deterministic=True, workers=workers, **options
        )
        return model.train()

    alone = train(1)
    monkeypatch.setattr(rounds, "_FEWEST_IDS_IN_A_ROUND", 1)
    monkeypatch.setattr(rounds, "_FEWEST_ROUNDS", 32)
    first, second = train(1), train(3)
    assert first.dv.vectors.tobytes() == second.dv.vectors.tobytes() != alone.dv.vectors.tobytes()
    assert first.wv.vectors.tobytes() == second.wv.vectors.tobytes()
    assert first.history[-1].loss == pytest.approx(alone.history[-1].loss, rel=0.05)
