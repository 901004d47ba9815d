import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import topic_sentences

import wordkiln as wk
from wordkiln import evaluate

TEXT = topic_sentences(1200, topics=12, length=5)
UNSEEN = topic_sentences(150, topics=12, length=5, seed=1)


def vectors(matrix):
    return wk.KeyedVectors([f"w{row}" for row in range(len(matrix))], matrix)


def spread(rows=1000, width=32, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, width))


@pytest.fixture(scope="module")
def model():
    return wk.Word2Vec(TEXT, vector_size=16, epochs=10, workers=1).train()


# Health


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (wk.Word2Vec, {"epochs": 10}),
        (wk.Word2Vec, {"architecture": "cbow"}),
        (wk.FastText, {"bucket": 1000, "epochs": 10}),
        (wk.GloVe, {}),
        (wk.PPMI, {}),
        (wk.LSA, {}),
    ],
)
def test_sound_models_have_no_fault_and_give_no_warning(kind, options):
    with warnings.catch_warnings(action="error"):
        found = evaluate.health(kind(TEXT, vector_size=32, workers=1, **options).train())
    assert (found.ok, found.problems) == (True, [])


@pytest.mark.filterwarnings("ignore:The vectors have collapsed")
def test_the_advice_on_a_collapse_works():
    text = topic_sentences(1500, topics=40, length=5)
    found = evaluate.health(wk.Word2Vec(text, epochs=1, workers=1).train())
    assert not found.ok
    assert found.mean_cosine > 0.8
    assert "more epochs" in found.problems[0]
    assert evaluate.health(wk.Word2Vec(text, epochs=20, workers=1).train()).ok


def test_the_mean_cosine_is_that_of_all_pairs():
    kv = vectors(spread(40) + 0.7)
    cosines = [kv.similarity(a, b) for a in kv for b in kv if a < b]
    assert evaluate.health(kv).mean_cosine == pytest.approx(np.mean(cosines), abs=1e-5)


def test_unused_dimensions_are_found_in_any_direction():
    found = evaluate.health(vectors(spread(width=20) @ np.linalg.qr(spread(32))[0][:20]))
    assert found.unused_dimensions == 12
    assert ["Lower vector_size to 20" in problem for problem in found.problems] == [True]
    assert evaluate.health(vectors(spread(10))).ok  # ten keys cannot fill 32 dimensions


def test_a_hub_is_named():
    matrix = spread(width=64) + 0.8
    matrix[77] = 1
    found = evaluate.health(vectors(matrix))
    assert next(iter(found.hubs)) == "w77"
    assert ["'w77'" in problem for problem in found.problems] == [True]


def test_rows_that_never_had_a_context_are_untrained():
    alone = [[f"alone{number}"] for number in range(3)] * 9
    found = evaluate.health(wk.Word2Vec(TEXT + alone, epochs=5, workers=1).train())
    assert sorted(found.untrained) == ["alone0", "alone1", "alone2"]
    assert "3 of the 123 rows" in str(found)
    assert evaluate.health(vectors(np.vstack([np.zeros(32), spread(99)]))).ok
    assert len(evaluate.health(vectors(np.zeros((200, 8)))).untrained) == 200


# Stability


@given(st.integers(0, 99), st.integers(1, 8))
def test_stability_is_the_share_of_neighbours_in_common(seed, topn):
    runs = [vectors(spread(12, 4, seed + run)) for run in range(3)]
    found = evaluate.stability(runs, topn)
    for word in runs[0]:
        a, b, c = (set(dict(run.most_similar(word, topn=topn))) for run in runs)
        assert found.by_word[word] == pytest.approx(
            (len(a & b) + len(a & c) + len(b & c)) / 3 / topn
        )
    assert found.mean == pytest.approx(np.mean(list(found.by_word.values())))


def test_stability_ignores_rotation_order_and_keys_that_a_run_lacks():
    kv = vectors(spread(60))
    rotated = kv.vectors[:50] @ np.linalg.qr(spread(32))[0]
    found = evaluate.stability([kv, wk.KeyedVectors(kv.index_to_key[:50][::-1], rotated[::-1])])
    assert (found.mean, len(found.by_word)) == (1, 50)


def test_stability_needs_different_runs(model):
    with pytest.warns(wk.WordkilnWarning, match="seed of its own"):
        evaluate.stability([model, model.wv])
    for runs, message in (
        (model.wv, "a list"),
        ([model], "two runs"),
        ([model, vectors(spread(20))], "0 keys"),
    ):
        with pytest.raises(wk.OptionError, match=message):
            evaluate.stability(runs)


# Held-out items


def test_held_out_equals_asking_one_by_one(model):
    popular, hits, guesses = sorted(model.counts, key=lambda word: -model.counts[word]), [], []
    for items in filter(lambda items: len(items) > 1, map(set, UNSEEN)):
        rests = {hidden: sorted(items - {hidden}) for hidden in items}
        hits.append(np.mean([w in dict(model.wv.most_similar(rests[w], topn=3)) for w in items]))
        guesses.append(np.mean([w in [p for p in popular if p not in rests[w]][:3] for w in items]))
    score = evaluate.held_out(model, [*UNSEEN, ["t0w0", "unknown"], []], topn=3)
    assert (score.hit_rate, score.baseline) == pytest.approx((np.mean(hits), np.mean(guesses)))
    assert (score.answered, score.total) == (len(hits), 151)
    assert score.hit_rate > 10 * score.baseline


def test_held_out_reads_files_as_training_did(model, tmp_path):
    (tmp_path / "b.txt").write_text("\r\n".join(" ".join(line) for line in UNSEEN))
    assert evaluate.held_out(model, tmp_path / "b.txt") == evaluate.held_out(model, UNSEEN)
    numbered = wk.KeyedVectors(range(30), spread(30))
    assert evaluate.held_out(numbered, ["1 2 3"]) == evaluate.held_out(numbered, [[1, 2, 3]])
    with pytest.raises(wk.CorpusError, match="lack 'other'"):
        evaluate.held_out(model, ["t0w0 other"])
    with pytest.raises(wk.OptionError, match="Lower topn"):
        evaluate.held_out(model, UNSEEN, 120)


# Labels


def test_labels_are_scored_on_texts_that_the_classifier_has_not_seen(model):
    topics = [line[0].split("w")[0] for line in UNSEEN]
    score = evaluate.labels(model, UNSEEN, topics)
    assert (score.accuracy, score.baseline) == (1, max(map(topics.count, topics)) / 150)
    wide = wk.KeyedVectors(range(150), spread(150, 200))  # any labelling can be fitted
    assert evaluate.labels(wide, [[key] for key in wide], np.arange(150) % 2).accuracy < 0.65


def test_labels_from_a_table(model, tmp_path):
    rows = [f"{line[0].split('w')[0]};{' '.join(line)}" for line in UNSEEN]
    (tmp_path / "t.csv").write_text("\n".join(["queue;text", *rows, ";t0w0"]))
    with pytest.warns(wk.WordkilnWarning, match="1 texts have no label"):
        score = evaluate.labels(model, tmp_path / "t.csv", "queue", column="text")
    assert (score.accuracy, score.total) == (1, 150)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 1], "150 texts and 2 labels"),
        ([0] * 150, "1 distinct"),
        (range(150), "150 distinct"),
        ([["a", "b"]] * 150, "one label"),
        ("queue", "column="),
    ],
)
def test_unusable_labels(model, labels, message):
    with pytest.raises(wk.OptionError, match=message):
        evaluate.labels(model, UNSEEN, labels)


@pytest.mark.parametrize("library", ["gensim.models", "wordkiln.compat.gensim"])
def test_every_evaluation_takes_other_libraries_vectors(model, library, tmp_path):
    theirs = pytest.importorskip(library).KeyedVectors(16)
    theirs.add_vectors(model.wv.index_to_key, model.wv.vectors)
    (tmp_path / "q").write_text("t0w0 t0w1 t1w0 t1w1\n")
    (tmp_path / "p").write_text("t0w0 t0w1 9\nt0w0 t1w1 1\nt0w0 t2w1 2\n")
    other = wk.KeyedVectors(model.wv.index_to_key, spread(120))
    for score in (
        lambda kv: evaluate.analogies(kv, tmp_path / "q"),
        lambda kv: evaluate.word_pairs(kv, tmp_path / "p"),
        lambda kv: evaluate.stability([kv, other]),
        lambda kv: evaluate.held_out(kv, UNSEEN),
        lambda kv: evaluate.labels(kv, UNSEEN, [0, 1] * 75),
        evaluate.health,
    ):
        assert score(theirs) == score(model) == score(model.wv)
    with pytest.raises(wk.OptionTypeError, match=r"KeyedVectors\.load"):
        evaluate.health("vectors.kiln")
