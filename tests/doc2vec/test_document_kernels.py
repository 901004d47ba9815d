"""The doc2vec kernels against the loss written out in NumPy, and against its numerical gradient."""

import numpy as np
import pytest

from wordkiln._native import kernels
from wordkiln.models.word2vec import huffman
from wordkiln.runtime.memory import kernel_rows, with_padding

WORDS, WIDTH, WINDOW, NEGATIVE, NOISE, RATE = 7, 19, 2, 3, 6, 3e-5
SENTENCES = [[0, 1, 2, 3, 1, 6, 4], [5], [2, 2, 0], [3, 4], [1, 0, 5, 4, 3, 2] * 4]
TAGS = [[0], [1], [2, 0], [], [1]]
IDS = np.array([word for words in SENTENCES for word in [*words, -3]], np.int32)
ENTRIES = np.array([[word, 2**31] for word in range(WORDS)], np.uint32)
PATHS = huffman.paths_of(huffman.tree_for(np.arange(WORDS, 0, -1), None))
GO = np.zeros(1, np.int32)

every_architecture = pytest.mark.parametrize("architecture", kernels.ARCHITECTURES)
every_objective = pytest.mark.parametrize("objective", ["negative", "hierarchical"])


def starting():
    random, matrices = np.random.default_rng(0), {}
    for name, rows in ("inputs", WORDS), ("outputs", WORDS), ("documents", 3):
        matrices[name] = kernel_rows(rows, WIDTH)
        matrices[name][:] = random.normal(size=(rows, WIDTH)) / 4
    return matrices


def loss_of(matrices, architecture, objective, sentences=SENTENCES, tags=TAGS):
    total, (starts, paths) = 0.0, PATHS
    for words, rows in zip(sentences, tags, strict=True):
        for at, word in enumerate(words if rows else ()):
            hidden = matrices["documents"][rows]
            if architecture != "skipgram":
                context = words[max(at - WINDOW, 0) : at] + words[at + 1 : at + 1 + WINDOW]
                parts = np.vstack([hidden, matrices["inputs"][context]])
                hidden = parts.sum(axis=0) if architecture == "cbow-sum" else parts.mean(axis=0)
            if objective == "negative":
                noise = [NOISE] * NEGATIVE * (word != NOISE)
                asked, signs = [word, *noise], np.array([1] + [-1] * len(noise))
            else:
                path = paths[starts[word] : starts[word + 1]]
                asked, signs = path >> 1, 1 - 2 * (path & 1)
            total += np.logaddexp(0, -signs * (hidden @ matrices["outputs"][asked].T)).sum()
    return total


def assert_descends(before, after, name, *how):
    """Along random directions, the change is minus the rate times the slope."""
    random, exact = np.random.default_rng(1), {n: m.astype(float) for n, m in before.items()}
    for direction in random.normal(size=(3, *before[name].shape)):
        up, down = (
            loss_of(exact | {name: exact[name] + h * direction}, *how) for h in (1e-5, -1e-5)
        )
        moved = np.sum((after[name] - exact[name]) * direction) / RATE
        assert moved == pytest.approx((down - up) / 2e-5, rel=0.02, abs=0.15)


def word_kernel(simd, matrices, architecture, objective, share=True):
    inputs, outputs = with_padding(matrices["inputs"]), with_padding(matrices["outputs"])
    kernel = kernels.ChunkKernel(simd, architecture, WIDTH, inputs, share)
    if objective == "negative":
        kernel.use_noise(outputs, kernels.alias_table(np.arange(WORDS) == NOISE), NEGATIVE)
    else:
        kernel.use_tree(outputs, *PATHS)
    return kernel


def train(kernel, matrices, rate):
    starts = np.cumsum([0, *map(len, TAGS)], dtype=np.int64)
    rows = np.array([row for rows in TAGS for row in rows], np.int32)
    padded = with_padding(matrices["documents"])
    documents = kernels.DocumentKernel(kernel, padded, np.flatnonzero(IDS < 0), starts, rows)
    samples = (
        kernels.Sample(IDS, *span, ENTRIES, WINDOW, 1, "full")
        for span in [(0, 10), (10, 13), (13, len(IDS))]
    )
    return sum(documents.train(sample, rate, rate, 1, GO)[0] for sample in samples)


@every_architecture
@every_objective
@pytest.mark.parametrize("share", [True, False])
def test_training(simd, architecture, objective, share):
    before, after = starting(), starting()
    kernel = word_kernel(simd, after, architecture, objective, share)
    loss = train(kernel, after, 0)
    assert loss == pytest.approx(loss_of(before, architecture, objective), rel=1e-3)
    train(kernel, after, RATE)
    # The plain mean gives each part the whole change, which is not the gradient.
    for name in ["outputs"] if architecture == "cbow-mean" else before:
        assert_descends(before, after, name, architecture, objective)


def test_a_word_with_a_rate_of_zero_keeps_its_bytes(simd):
    before, after, free = starting(), starting(), starting()
    kernel = word_kernel(simd, after, "cbow-mean", "negative")
    kernel.use_rates(inputs=np.float32(np.arange(WORDS) != 2))
    train(kernel, after, RATE)
    train(word_kernel(simd, free, "cbow-mean", "negative"), free, RATE)
    assert (after["inputs"] == before["inputs"]).all(axis=1).tolist() == [
        w == 2 for w in range(WORDS)
    ]
    np.testing.assert_allclose(after["documents"], free["documents"], atol=2e-5)


@pytest.mark.parametrize("architecture", ["skipgram", "cbow-sum", "cbow-mean-exact"])
@every_objective
def test_inference_moves_the_documents_alone(simd, architecture, objective):
    before, after = starting(), starting()
    kernel, vectors = word_kernel(simd, after, architecture, objective), after["documents"]
    bounds, rates = np.array([0, 8, 14, len(IDS)], np.int64), np.full(2, RATE, np.float32)
    arguments = IDS, bounds, ENTRIES, WINDOW, "full", rates, 1, GO
    kernels.fit_documents(kernel, with_padding(vectors), *arguments)
    how = architecture, objective, SENTENCES, [[0], [1], [1], [2], [2]]
    assert_descends(before, after, "documents", *how)
    assert all(np.array_equal(before[name], after[name]) for name in ("inputs", "outputs"))
