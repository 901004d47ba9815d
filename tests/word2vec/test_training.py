import os
import signal
import sys
import threading
import time

import numpy as np
import pytest
from samples import topic_purity, topic_sentences

import wordkiln as wk

TOPICS = wk.Corpus(topic_sentences(600))
MANY_WORDS = wk.Corpus(topic_sentences(3000, topics=60, words=20))  # enough for 8 buckets


@pytest.mark.parametrize(
    ("model_class", "options"),
    [
        (wk.Word2Vec, {}),
        (wk.Word2Vec, {"share_negatives": False}),
        (wk.Word2Vec, {"architecture": "cbow"}),
        (wk.Word2Vec, {"objective": "hierarchical"}),
        (wk.FastText, {}),
    ],
)
def test_deterministic_files_do_not_depend_on_workers(simd, tmp_path, model_class, options):
    def saved(**more):
        model = model_class(
            MANY_WORDS, vector_size=8, epochs=1, deterministic=True, **options, **more
        )
        model.train().save(tmp_path / "model")
        return (tmp_path / "model").read_bytes(), model.wv.vectors.tobytes()

    first = saved(workers=1)
    assert saved(workers=2) == saved(workers=3) == saved(workers=8) == first
    assert saved(seed=2)[1] != first[1]


@pytest.mark.parametrize("corpus", [TOPICS, MANY_WORDS])
@pytest.mark.parametrize("deterministic", [False, True])
def test_it_learns_on_every_instruction_set(simd, corpus, deterministic):
    model = wk.Word2Vec(corpus, vector_size=24, epochs=8, deterministic=deterministic).train()
    assert topic_purity(model.wv) > 0.98


@pytest.mark.parametrize(("model_class", "length"), [(wk.Word2Vec, 0.69), (wk.FastText, 0.173)])
def test_the_starting_length_of_output_vectors(model_class, length):
    barely_trained = model_class(MANY_WORDS, epochs=1, alpha=1e-6).train()
    lengths = np.linalg.norm(barely_trained.embedding("output").vectors, axis=1)
    assert lengths.mean() == pytest.approx(length, rel=0.02)


def test_an_unknown_instruction_set_is_refused(monkeypatch):
    monkeypatch.setenv("WORDKILN_SIMD", "avx9000")
    with pytest.raises(wk.OptionError, match=r"WORDKILN_SIMD.*scalar"):
        wk.Word2Vec(TOPICS).train()


@pytest.mark.parametrize("options", [{}, {"architecture": "cbow"}, {"deterministic": True}])
def test_defaults_suit_60000_tokens(data, options):
    lines, tokens = [], 0
    for line in (data / "corpus" / "prose.txt").read_text("utf-8").splitlines():
        if tokens < 60_000:
            lines.append(line)
            tokens += len(line.split())
    vectors = wk.Word2Vec(lines, **options).train().wv
    units = vectors.vectors / np.linalg.norm(vectors.vectors, axis=1, keepdims=True)
    assert (units @ units.T).mean() < 0.6
    related = [
        *(("north", "south"), ("east", "west"), ("his", "he"), ("july", "june")),
        *(("president", "lincoln"), ("hector", "achilles"), ("army", "general")),
    ]
    ranks = [
        [word for word, _ in vectors.most_similar(first, topn=len(vectors))].index(second)
        for first, second in related
    ]
    assert np.median(ranks) < len(vectors) / 50  # by chance it would be half of them


@pytest.mark.parametrize("alpha", [3, 1e6])
@pytest.mark.parametrize(
    "options", [{}, {"deterministic": True}, {"objective": "softmax"}, {"architecture": "cbow"}]
)
def test_divergence_raises(simd, alpha, options):
    model = wk.Word2Vec(TOPICS, alpha=alpha, epochs=2, **options)
    with pytest.raises(wk.DivergenceError, match="Lower alpha"):
        model.train()
    with pytest.raises(wk.NotTrainedError):
        model.wv  # noqa: B018


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("deterministic", [False, True])
def test_ctrl_c_ends_every_thread(deterministic):
    """Each task here would run for hours, so the test ends only if the kernels watch for a stop."""
    heavy = {"vector_size": 4000, "window": 3000, "negative": 1000, "alpha": 1e-6, "min_alpha": 0}
    text = np.arange(100_000).reshape(1, -1) % 50
    model = wk.Word2Vec(text, deterministic=deterministic, **heavy)
    before = threading.enumerate()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it

    def interrupt():
        while not any(thread.name.startswith("wordkiln") for thread in threading.enumerate()):
            time.sleep(0.01)
        time.sleep(0.3)
        os.kill(os.getpid(), signal.SIGINT)

    interrupter = threading.Thread(target=interrupt)
    interrupter.start()
    with pytest.raises(KeyboardInterrupt):
        model.train()
    interrupter.join()
    assert threading.enumerate() == before


def test_every_token_of_a_long_line_is_trained_on():
    line = ["filler"] * 60_000 + [
        word for words in topic_sentences(300, length=50) for word in words
    ]
    vectors = wk.Word2Vec([line], vector_size=16, epochs=3).train().wv
    assert vectors.most_similar("t1w1", topn=1)[0][0].startswith("t1")


def test_sentences_of_one_word_are_refused():
    with pytest.raises(wk.CorpusError, match="no sentence has two words"):
        wk.Word2Vec([["a"], ["b"]] * 10).train()


@pytest.mark.parametrize("objective", ["negative", "hierarchical", "nce", "softmax"])
def test_a_vocabulary_of_one_word_trains_and_loads(objective, tmp_path):
    wk.Word2Vec([["a"] * 9], objective=objective).train().save(tmp_path / "model")
    assert wk.load(tmp_path / "model").predict("a") == [("a", 1)]


@pytest.mark.parametrize(
    "options",
    [
        {"negative": 0},
        {"min_alpha": 0.5, "alpha": 0.1},
        {"window": 10**6},
        {"architecture": "skip-gram"},
        {"sample": -1},
        {"alpha": float("nan")},
        {"epochs": 2.5},
        {"deterministic": "yes"},
    ],
    ids=str,
)
def test_a_bad_option_is_named(options):
    with pytest.raises(wk.WordkilnError, match=next(iter(options))):
        wk.Word2Vec(TOPICS, **options)


def test_matrices_that_cannot_fit_are_refused():
    words = np.arange(1_000_000).reshape(-1, 10)
    with pytest.raises(wk.OutOfMemoryError, match=r"1,000,000 words at vector_size=16,384.*GB"):
        wk.FastText(words, min_count=1, vector_size=16_384, bucket=10**9).train()


def test_the_four_embeddings():
    model = wk.Word2Vec(TOPICS, vector_size=8, epochs=1).train()
    inputs, outputs = model.embedding("input").vectors, model.embedding("output").vectors
    assert np.array_equal(inputs, model.wv.vectors) and not np.array_equal(inputs, outputs)
    np.testing.assert_allclose(model.embedding("mean").vectors, (inputs + outputs) / 2)
    np.testing.assert_array_equal(model.embedding("concat").vectors, np.hstack([inputs, outputs]))


def test_the_bar_shows_speed_loss_and_time_left(capsys):
    wk.Word2Vec(TOPICS, epochs=2).train(progress=True)
    last = capsys.readouterr().err.split("\r")[-1]
    assert all(part in last for part in ("epoch 2/2", "100%", "words/s", "loss", "<00:00"))
