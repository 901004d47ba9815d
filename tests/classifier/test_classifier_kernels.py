"""The classifier's C, against NumPy and against numerical gradients."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from labelled_samples import OBJECTIVES, TEST, make, probabilities, rows_of, trained

from wordkiln._native.kernels import ClassifierKernel
from wordkiln.data.labelled import LabelledSource, read_labelled
from wordkiln.models.base import state_of
from wordkiln.models.classifier.texts import hashed_texts, with_rows
from wordkiln.models.word2vec.huffman import paths_of
from wordkiln.runtime.memory import in_kernel_layout, with_padding

NGRAMS = {"word_ngrams": 3, "min_n": 1, "max_n": 3}


@pytest.mark.parametrize("width", [3, 140])
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_a_step_is_the_gradient_of_the_loss(simd, objective, width):
    state = state_of(trained(objective, calibrate=False, **NGRAMS))
    weights, text, label, rate = state.weights, "red1 wörd3 unheard wörd3", 2, 1e-2
    random = np.random.default_rng(0)
    rows = 1 + len(weights.words) + len(weights.ngrams)
    start = [random.normal(size=(count, width)).astype("f4") for count in (rows, 5)]
    row_rates = random.choice(np.float32([0, 0.5, 2]), rows)
    inputs, outputs = map(in_kernel_layout, (matrix.copy() for matrix in start))
    encoded = read_labelled(LabelledSource([text], [0]), "whitespace", 1)[0].text
    texts = with_rows(hashed_texts(encoded, weights.features), encoded, state.vocabulary, weights)
    paths = (
        (np.zeros(6, "i8"), np.zeros(1, "i4")) if weights.tree is None else paths_of(weights.tree)
    )
    kernel = ClassifierKernel(
        *(simd, objective, texts, weights.groups, 1 + len(weights.words)),
        *(np.array([0, 1]), np.int32([label]), width),
        *(with_padding(inputs), row_rates, with_padding(outputs), *paths),
        np.zeros(5, np.float32),
    )
    found, count = kernel.train(np.array([0]), rate, rate, 0, 1, np.zeros(1, "i4"))

    def loss(*matrices):
        chances = probabilities(weights, objective, text, *matrices)
        others = np.log1p(-np.delete(chances, label)).sum() if objective == "one-vs-all" else 0
        return -np.log(chances[label]) - others

    assert (found, count) == (pytest.approx(loss(*start), abs=3e-3), 1)
    moves = row_rates > 0
    assert inputs[~moves].tobytes() == start[0][~moves].tobytes()
    factors = np.where(moves, row_rates, 1)[:, None] * len(rows_of(weights, text)) ** 0.5
    for side, gradient in enumerate([(start[0] - inputs) / factors, start[1] - outputs]):
        noise = random.normal(size=gradient.shape) * (moves[:, None] if side == 0 else 1)
        for direction in (gradient / np.linalg.norm(gradient), noise):
            ahead, behind = ([matrix.astype(float) for matrix in start] for _ in range(2))
            ahead[side] += 1e-5 * direction
            behind[side] -= 1e-5 * direction
            slope = (loss(*ahead) - loss(*behind)) / 2e-5
            scale = np.linalg.norm(gradient) * np.linalg.norm(direction) / rate
            assert slope == pytest.approx(
                np.vdot(gradient, direction) / rate, abs=0.003 * float(scale)
            )


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_predictions_match_numpy(objective):
    model = trained(objective, calibrate=False, **NGRAMS)
    weights = state_of(model).weights
    for text in [*TEST[0][:15], "", "日本語 x", "long " * 100]:
        guesses = model.predict(text, topn=9)
        expected = probabilities(weights, objective, text)
        assert [label for label, _ in guesses] == [weights.labels[n] for n in np.argsort(-expected)]
        tolerance = 1 / 128 if objective == "one-vs-all" else 1e-5
        assert [p for _, p in guesses] == pytest.approx(sorted(expected)[::-1], abs=tolerance)
        assert model.predict(text, topn=2) == guesses[:2]
        assert model.predict(text, 9, 0.1) == [guess for guess in guesses if guess[1] >= 0.1]


@pytest.mark.parametrize("objective", ["softmax", "one-vs-all"])
@pytest.mark.parametrize("is_made_up", [False, True])
def test_a_step_with_sampled_labels_and_a_teacher_matches_numpy(simd, objective, is_made_up):
    state, rate, width = state_of(trained(word_ngrams=1, bucket=0)), 1e-2, 20
    weights, random = state.weights, np.random.default_rng(0)
    shapes = (1 + len(weights.words), width), (5, width)
    start, old = ([random.normal(size=s).astype("f4") / 2 for s in shapes] for _ in range(2))
    inputs, outputs = (in_kernel_layout(matrix.copy()) for matrix in start)
    biases = random.normal(size=5).astype("f4")
    encoded = read_labelled(LabelledSource(["red1"], [0]), "whitespace", 1)[0].text
    texts = with_rows(hashed_texts(encoded, weights.features), encoded, state.vocabulary, weights)
    kernel = ClassifierKernel(
        *(simd, objective, texts, weights.groups, len(inputs), np.array([0, 1]), np.int32([2])),
        *(width, with_padding(inputs), np.ones(len(inputs), "f4"), with_padding(outputs)),
        *(np.zeros(6, "i8"), np.zeros(1, "i4"), biases),
    )
    # The only label to draw is 4, which the teacher lacks. A made-up text has only the end's row.
    kernel.sample_labels(1, np.int32([4]))
    teacher = [with_padding(in_kernel_layout(matrix)) for matrix in old]
    kernel.replay(np.arange(5), np.zeros(4, "i4"), 1, *teacher, 4)
    kernel.train(np.array([-3 if is_made_up else 0]), rate, rate, 0, 1, np.zeros(1, "i4"))

    rows = [0] if is_made_up else rows_of(weights, "red1")
    hidden, truths = start[0][rows].mean(axis=0), np.array([1.0, 0.0])
    odds = np.exp(start[1][[2, 4]] @ hidden + biases[[2, 4]])
    if is_made_up and objective == "one-vs-all":
        truths[0] = 1 / (1 + np.exp(-old[1][2] @ old[0][0] - biases[2]))
    errors = truths - odds / (odds.sum() if objective == "softmax" else 1 + odds)
    start[0][rows] += rate * errors @ start[1][[2, 4]] / len(rows) ** 0.5
    start[1][[2, 4]] += rate * np.outer(errors, hidden)
    assert inputs == pytest.approx(start[0], abs=1e-5)
    assert outputs == pytest.approx(start[1], abs=1e-5)


PIECES = [
    "red1",
    "Blue2",
    "wörd3",
    "don't",
    ".",
    "3.5",
    "\0",
    "\ud800",
    "</s>",
    *" \n\x1c\x85\xa0\u2003\u200b\u3000",
]


@pytest.fixture(scope="module", params=["words", "whitespace"])
def tokenized(request):
    return make(tokenizer=request.param, **NGRAMS).train()


@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_c_cuts_a_text_as_the_tokenizer_does(tokenized, text):
    tokens = state_of(tokenized).pipeline.tokenize(text)
    assert tokenized.predict(text, 5) == tokenized.predict(tokens, 5)
