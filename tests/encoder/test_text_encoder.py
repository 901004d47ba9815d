"""What a `TextEncoder` learns from texts, pairs and a starting table."""

import csv
import doctest
import pickle

import numpy as np
import pytest
from encoder_samples import DOCUMENTS, QUESTIONS, found_share, rewordings
from hypothesis import given
from hypothesis import strategies as st

import wordkiln as wk

PAIRS = list(zip(QUESTIONS, DOCUMENTS, strict=True))


def encoder(*corpus, **options):
    return wk.TextEncoder(*corpus, **{"vector_size": 64, **options}).train()


def test_the_docstring():
    example = doctest.DocTestParser().get_doctest(wk.TextEncoder.__doc__, {}, "", None, 0)
    assert doctest.DocTestRunner().run(example) == (0, 5)


def test_a_few_words_find_their_text_better_than_by_skipgram():
    queries = [" ".join(text.split()[3:30:9]) for text in DOCUMENTS]
    skipgram = wk.Word2Vec(DOCUMENTS, vector_size=64, min_count=1, epochs=10, workers=1).train()
    ours = found_share(encoder(DOCUMENTS).wv, queries, DOCUMENTS)
    assert ours > max(0.6, found_share(skipgram.wv, queries, DOCUMENTS))


def test_short_rewordings_come_together_though_they_share_no_word():
    texts = rewordings(1000)
    vectors = encoder(texts).wv
    assert vectors.n_similarity("i0a0 i0b0", "i0a1 i0b1") > 0.35
    assert vectors.n_similarity("i0a0 i0b0", "i1a0 i1b0") < 0.1


def test_the_forms_of_a_word_start_together_in_a_known_language():
    texts = ["the cat of a king is walking to it", "the dog walked in and with that", "a red hat"]
    vectors = encoder(texts, alpha=1e-6).wv
    assert vectors.similarity("walking", "walked") > 0.99 > vectors.similarity("cat", "dog")


def test_the_threads_change_no_byte():
    tables = [encoder(DOCUMENTS, vector_size=256, epochs=2, workers=n).wv.vectors for n in (1, 3)]
    assert tables[0].tobytes() == tables[1].tobytes()


def test_pairs_teach_what_the_texts_cannot():
    known, asked = PAIRS[:240], QUESTIONS[240:]
    alone = encoder(DOCUMENTS + QUESTIONS[:240])
    assert found_share(alone.wv, asked, DOCUMENTS[240:]) < 0.1
    together = encoder(DOCUMENTS, pairs=known)
    assert found_share(together.wv, asked, DOCUMENTS[240:]) > 0.6
    alone.update(pairs=known)
    assert found_share(alone.wv, asked, DOCUMENTS[240:]) > 0.6


def test_a_repeated_answer_is_no_negative_of_itself():
    pairs = [(question, "yes") for question in QUESTIONS[:50]]
    assert [epoch.loss for epoch in encoder(pairs=pairs).history] == pytest.approx(
        [0] * 8, abs=1e-5
    )


def test_every_form_of_pairs_gives_the_same_table(tmp_path):
    pandas = pytest.importorskip("pandas")
    pairs = [*PAIRS[:40], ("a question without its answer", "")]
    frame = pandas.DataFrame(pairs, columns=["question", "answer"]).replace("", None)
    frame.to_csv(tmp_path / "faq.csv", index=False, sep=";")
    with (tmp_path / "faq.tsv").open("w", newline="") as file:
        csv.writer(file, delimiter="\t").writerows(pairs)
    expected = encoder(pairs=pairs).wv.vectors
    for corpus, form in [
        ([], iter(pairs)),
        (None, dict(pairs)),
        (None, frame),
        (None, np.array(pairs)),
        (None, tmp_path / "faq.tsv"),
        (None, str(tmp_path / "faq.csv")),
        (frame, ("question", "answer")),
        (frame.to_dict("records"), ["question", "answer"]),
        (tmp_path / "faq.csv", ("question", "answer")),
        (wk.Corpus(tmp_path / "faq.csv"), ("question", "answer")),
    ]:
        untrained = pickle.dumps(wk.TextEncoder(corpus, pairs=form, vector_size=64))
        np.testing.assert_array_equal(pickle.loads(untrained).train().wv.vectors, expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "nothing to learn"),
        ({"pairs": 3}, "list of pairs"),
        ({"pairs": ["a b", "c d", "e f"]}, "Pair 1 must be two texts"),
        ({"pairs": [("a", "b"), ("a", "b", 0.5)]}, "Pair 2 .* has 3"),
        ({"corpus": DOCUMENTS, "pairs": ("why", "because")}, "names two columns"),
        ({"corpus": DOCUMENTS, "pairs": []}, "pairs are empty"),
        ({"corpus": DOCUMENTS, "init": wk.KeyedVectors(["a"], [[1.0]])}, "vector_size=1"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    with pytest.raises(wk.WordkilnError, match=message):
        encoder(**arguments)


def test_an_update_makes_new_texts_findable_and_can_keep_the_old_vectors():
    model = encoder(DOCUMENTS[:200])
    before, new = model.wv, [f"{text} code{n}" for n, text in enumerate(DOCUMENTS[200:220])]
    report = model.update(new, freeze="old")
    assert {"code0", "code19"} <= set(report.added)
    np.testing.assert_array_equal(model.wv.vectors[: len(before)], before.vectors)
    assert found_share(model.wv, [f"code{n}" for n in range(20)], new + DOCUMENTS[:200]) == 1
    assert model.update(DOCUMENTS[220:225]).drift.mean < 0.001


def test_it_goes_on_from_a_static_model_and_back_to_one(tmp_path):
    model2vec = pytest.importorskip("model2vec")
    first = encoder(DOCUMENTS[:100], epochs=1)
    wk.export.static_model(first.wv, tmp_path / "first")
    init = wk.KeyedVectors.load(tmp_path / "first")
    wk.TextEncoder(wk.Corpus(DOCUMENTS), init=init).train().save(tmp_path / "model.kiln")
    model = wk.load(tmp_path / "model.kiln")
    model.update(DOCUMENTS[:5])
    assert model.vector_size == 64 and model.wv.index_to_key == init.index_to_key
    assert 0.5 < np.median(np.sum(unit(init.vectors) * unit(model.wv.vectors), axis=1)) < 0.999
    wk.export.static_model(model.wv, tmp_path / "second")
    theirs = model2vec.StaticModel.from_pretrained(tmp_path / "second").encode(DOCUMENTS[:9])
    np.testing.assert_allclose(theirs, model.wv.embed(DOCUMENTS[:9]), atol=1e-5)


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def test_early_stopping_watches_held_out_pairs():
    model = wk.TextEncoder(pairs=PAIRS[:100], vector_size=64, epochs=200, alpha=2.0)
    model.train(validation=PAIRS[240:], patience=2)
    losses = [epoch.validation_loss for epoch in model.history]
    assert len(losses) == np.argmin(losses) + 3 < 200


def test_one_endless_line_is_cut_into_texts():
    model = encoder([" ".join(DOCUMENTS)])
    assert 0 < model.history[-1].loss < model.history[0].loss


@given(st.lists(st.lists(st.sampled_from("abcde"), max_size=6), max_size=8), st.integers(1, 20))
def test_any_small_corpus_gives_each_word_a_finite_vector(texts, width):
    vectors = encoder([*texts, ["a", "b"]], vector_size=width, epochs=1).wv.vectors
    assert np.isfinite(vectors).all() and vectors.any(axis=1).all()


def test_real_tickets_find_their_kind(data):
    def read(name):
        with (data / "banking77" / name).open(encoding="utf-8", newline="") as file:
            return np.array([(row["text"], row["category"]) for row in csv.DictReader(file)]).T

    (texts, labels), (asked, expected) = read("train.csv"), read("test.csv")
    vectors = wk.TextEncoder(texts.tolist()).train().wv
    nearest = (vectors.embed(asked) @ unit(vectors.embed(texts)).T).argmax(axis=1)
    assert np.mean(labels[nearest] == expected) >= 0.84
