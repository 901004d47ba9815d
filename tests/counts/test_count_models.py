import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from samples import topic_purity, topic_sentences
from scipy import sparse

import wordkiln as wk
from wordkiln.formats.kiln import read_kiln, write_kiln
from wordkiln.models.counts.svd import truncated_svd
from wordkiln.runtime.threads import Pool

WORDS = ["apricot", "pineapple", "digital", "information"]
CONTEXTS = ["computer", "data", "pinch", "result", "sugar"]
COUNTS = [[0, 0, 1, 0, 1], [0, 0, 1, 0, 1], [2, 1, 0, 1, 0], [1, 6, 0, 4, 0]]

ROLES = ["battle", "soldier", "fool", "clown"]
PLAYS = ["As You Like It", "Twelfth Night", "Julius Caesar", "Henry V"]
IN_PLAYS = [[1, 1, 8, 15], [2, 2, 12, 36], [37, 58, 1, 5], [6, 117, 0, 0]]

TEXT = topic_sentences(600)


def test_the_known_ppmi():
    assert wk.ppmi(COUNTS)[3, 1] == pytest.approx(math.log(6 * 19 / (11 * 7)))
    model = wk.PPMI.from_matrix(COUNTS, WORDS, contexts=CONTEXTS, smoothing=1).train()
    assert model.association("information", "data") == pytest.approx(0.392, abs=5e-4)
    assert model.association("information", "computer") == 0
    assert [key for key, _ in model.most_associated("information")] == ["data", "result"]
    assert model.most_similar("apricot", 1) == [("pineapple", pytest.approx(1))]
    assert model.similarity("apricot", "digital") == 0
    assert model.vector_size == 4
    with pytest.raises(wk.UnknownWordError, match="Did you mean 'sugar'"):
        model.association("apricot", "suger")
    with pytest.raises(wk.StateError, match="from_matrix"):
        model.update(TEXT)


@pytest.mark.parametrize("weighting", ["raw", "log", "tfidf"])
def test_the_four_plays(weighting, tmp_path):
    options = {"documents": PLAYS, "weighting": weighting, "vector_size": 2}
    wk.LSA.from_matrix(IN_PLAYS, ROLES, **options).train().save(tmp_path / "plays.kiln")
    model = wk.load(tmp_path / "plays.kiln")
    for words in (model, model.wv):
        assert words.most_similar("battle", topn=1)[0][0] == "soldier"
        assert words.most_similar("fool", topn=1)[0][0] == "clown"
    for nearest in (model.most_similar_documents, model.dv.most_similar):
        assert nearest(PLAYS[0], topn=1)[0][0] == PLAYS[1]
        assert nearest(PLAYS[1], topn=1)[0][0] == PLAYS[0]


@given(
    arrays(int, (5, 7), elements=st.integers(0, 9)).filter(np.any),
    st.sampled_from([1, 0.75]),
    st.sampled_from([1, 3]),
    st.booleans(),
)
def test_ppmi_agrees_with_its_formula(counts, smoothing, shift, positive):
    contexts = counts.sum(axis=0) ** smoothing
    with np.errstate(all="ignore"):
        pmi = np.log(counts / counts.sum(axis=1, keepdims=True) / (contexts / contexts.sum()))
    expected = np.where(counts > 0, pmi - np.log(shift), 0).clip(0 if positive else None, np.inf)
    given_counts = sparse.csr_array(counts.astype(float))
    found = wk.ppmi(given_counts, smoothing=smoothing, shift=shift, positive=positive)
    np.testing.assert_allclose(found.toarray(), expected, atol=1e-12)
    np.testing.assert_array_equal(given_counts.toarray(), counts)


@pytest.mark.parametrize("model", [wk.GloVe, wk.PPMI, wk.LSA])
@pytest.mark.parametrize(
    ("matrix", "keys", "message"),
    [
        ([[1, 2], [-1, 0]], ["a", "b"], r"\[1, 0\] is negative"),
        (sparse.coo_array([[1, np.nan], [1, 0]]), ["a", "b"], r"\[0, 1\] is NaN"),
        ([[1, np.inf], [1, 0]], ["a", "b"], "too large"),
        (np.zeros((2, 2)), ["a", "b"], "no cells"),
        (np.zeros((0, 0)), [], "no cells"),
        ([[1, 2], [3]], ["a", "b"], "differ in length"),
        ([1, 2], ["a", "b"], "two-dimensional"),
        (np.eye(2), ["a"], "2 rows"),
        (np.eye(2), ["a", "a"], "twice"),
        (np.eye(2), "ab", "a list"),
    ],
)
def test_a_bad_matrix_gets_a_clear_error(model, matrix, keys, message):
    with pytest.raises(wk.OptionError, match=message):
        model.from_matrix(matrix, keys)


@pytest.mark.parametrize("model", [wk.PPMI, wk.LSA])
def test_a_size_above_the_rank_limit_is_refused(model):
    with pytest.raises(wk.OptionError, match="vector_size=4 or less"):
        model.from_matrix(COUNTS, WORDS, vector_size=5).train()
    with pytest.raises(wk.OptionError, match="vector_size=40 or less"):
        model(TEXT, vector_size=41).train()


def svd_cases():
    random = np.random.default_rng(0)

    def scattered(*shape):
        return random.random(shape) * (random.random(shape) < 0.03)

    yield "small", scattered(60, 90)
    yield "wide", scattered(800, 900)
    yield "tall", scattered(900, 800)
    yield "steep", scattered(800, 800) * 1e20 / np.arange(1, 801) ** 2
    yield "low rank", scattered(800, 6) @ scattered(6, 850)
    yield "repeated values", np.eye(800)


@pytest.mark.parametrize("dense", [pytest.param(dense, id=name) for name, dense in svd_cases()])
def test_the_svd_agrees_with_the_exact_one(dense):
    def factors(workers):
        with Pool(workers) as pool:
            matrix = sparse.csr_array(dense.astype(np.float32))
            return truncated_svd(matrix, 40, np.random.default_rng(1), pool)

    found, exact = factors(1), np.linalg.svd(dense, compute_uv=False)
    np.testing.assert_allclose(found.values, exact[:40], rtol=2e-3, atol=1e-6 * exact[0])
    lost = (exact[40:] ** 2).sum() / (exact**2).sum()
    residual = dense - (found.left * found.values) @ found.right.T
    assert (residual**2).sum() / (dense**2).sum() == pytest.approx(lost, abs=1e-5)
    assert found.loss == pytest.approx(lost, abs=1e-5)
    for side in (found.left, found.right):
        np.testing.assert_allclose(side.T @ side, np.diag(found.values > 0), atol=2e-3)
    assert found.left.tobytes() == factors(3).left.tobytes()


@pytest.mark.parametrize("power", [0, 0.5, 1])
def test_the_eigenvalue_power_scales_the_dimensions(power):
    model = wk.PPMI(TEXT, vector_size=4, eigenvalue_power=power).train()
    exact = np.linalg.svd(model.matrix.toarray(), compute_uv=False)[:4]
    np.testing.assert_allclose(np.linalg.norm(model.wv.vectors, axis=0), exact**power, rtol=1e-4)
    assert topic_purity(model.wv) == 1


@pytest.mark.parametrize("kind", [wk.PPMI, wk.LSA])
def test_an_update_equals_training_on_all_the_text(kind, tmp_path):
    more = topic_sentences(300, topics=6, seed=1)
    kind(TEXT, min_count=1, vector_size=6).train().save(tmp_path / "model.kiln")
    model = wk.load(tmp_path / "model.kiln")
    assert model.update(more).n_added == 20
    whole = kind(TEXT + more, min_count=1, vector_size=6).train()
    np.testing.assert_allclose(model.singular_values, whole.singular_values, rtol=1e-4)
    for pair in [("t0w0", "t0w1"), ("t5w0", "t5w1"), ("t0w0", "t5w1")]:
        assert model.similarity(*pair) == pytest.approx(whole.similarity(*pair), abs=1e-5)
    assert topic_purity(model.wv) == 1


@pytest.mark.parametrize("weighting", ["raw", "log", "tfidf"])
def test_lsa_weighs_and_folds_in(weighting):
    model = wk.LSA(TEXT, weighting=weighting, vector_size=7).train()
    counts = np.array([[line.count(word) for line in TEXT] for word in model.wv.index_to_key])
    idf = 1 + np.log((1 + len(TEXT)) / (1 + (counts > 0).sum(axis=1, keepdims=True)))
    expected = {"raw": counts, "log": np.log1p(counts), "tfidf": np.log1p(counts) * idf}[weighting]
    np.testing.assert_allclose(model.matrix.toarray(), expected, rtol=1e-5)
    np.testing.assert_allclose(model.fold_in(TEXT[:20]), model.dv.vectors[:20], atol=1e-4)
    np.testing.assert_allclose(model.fold_in(" ".join(TEXT[3])), model.dv[3], atol=1e-4)
    with pytest.warns(wk.WordkilnWarning, match="1 of 2 documents"):
        assert not model.fold_in(["unheard of", "t0w0"])[0].any()


def test_lsa_takes_files_or_else_lines_as_documents(tmp_path):
    (tmp_path / "1.txt").write_text("a b\nrare\n\nb a a\n")
    (tmp_path / "2.txt").write_text("a b\n")

    def columns(source, **options):
        model = wk.LSA(source, min_count=2, weighting="raw", **options).train()
        return model.matrix.toarray().T.tolist()

    assert columns(tmp_path) == [[3, 2], [1, 1]]
    assert columns(tmp_path / "1.txt") == [[1, 1], [0, 0], [2, 1]]
    assert columns(tmp_path, context="paragraph") == [[1, 1], [2, 1], [1, 1]]


def test_counts_at_chance_are_refused():
    with pytest.raises(wk.OptionError, match="chance"):
        wk.PPMI.from_matrix(np.ones((3, 3)), ["a", "b", "c"]).train()


@pytest.mark.parametrize(
    ("name", "value"), [("cells.columns", 40), ("cells.starts", -1), ("cells.counts", -1)]
)
def test_a_damaged_matrix_is_not_loaded(tmp_path, name, value):
    wk.PPMI(TEXT).train().save(tmp_path / "good.kiln")
    file = read_kiln(tmp_path / "good.kiln")
    damaged = file.arrays[name].copy()
    damaged[3] = value
    write_kiln(tmp_path / "bad.kiln", "PPMI", file.metadata, {**file.arrays, name: damaged})
    with pytest.raises(wk.FormatError, match="damaged"):
        wk.load(tmp_path / "bad.kiln")


@pytest.mark.parametrize("kind", ["strings", "tokens", "csv", "folder", "saved"])
def test_an_empty_document_shifts_no_number(kind, tmp_path):
    texts = ["", "red green", "...", "", "cat dog", "green red", ""]
    source = [text.strip(".").split() for text in texts] if kind == "tokens" else texts
    if kind == "csv":
        rows = "".join(f"{number},{text}\n" for number, text in enumerate(texts))
        (tmp_path / "rows.csv").write_text("id,text\n" + rows)
        source = wk.Corpus(tmp_path / "rows.csv", column="text")
    elif kind == "folder":
        for number, text in enumerate(texts):
            (tmp_path / f"{number}.txt").write_text(text)
        source = tmp_path
    elif kind == "saved":
        wk.Corpus(texts, phrases=True).save(tmp_path / "corpus")
        source = wk.load(tmp_path / "corpus")
    model = wk.LSA(source, min_count=1, vector_size=2).train()
    assert np.flatnonzero(model.matrix.sum(axis=0)).tolist() == [1, 4, 5]
    assert (len(model.dv), model.dv.most_similar(1, topn=1)[0][0]) == (7, 5)
