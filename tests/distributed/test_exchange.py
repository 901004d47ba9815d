"""Replicas in one process, and how a text is shared out among them."""

import gzip
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import planted
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from simulation import Queues, simulate

import wordkiln as wk
from wordkiln._native.kernels import add_changes, take_changes
from wordkiln.data.corpus import encoded_of
from wordkiln.data.sources.texts import texts_of
from wordkiln.distributed.counting import all_counts, owned_counts
from wordkiln.distributed.exchange import periods
from wordkiln.distributed.parts import file_shares, split
from wordkiln.distributed.transport import Collective
from wordkiln.io import stretches
from wordkiln.io.text import lines


@pytest.mark.parametrize(
    ("kind", "options", "count"),
    [
        (wk.Word2Vec, {}, 1),
        (wk.Word2Vec, {}, 5),
        (wk.Word2Vec, {"architecture": "cbow"}, 3),
        (wk.Word2Vec, {"objective": "hierarchical"}, 2),
        (wk.FastText, {"bucket": 5000}, 3),
    ],
)
def test_replicas_find_the_planted_structure_and_end_alike(kind, options, count):
    model = kind(planted.grid_sentences(), vector_size=24, **options)
    replicas = simulate(model, count)
    assert planted.analogy_accuracy(model.wv) > 0.9
    for replica in replicas[1:]:  # the model has taken the first one's arrays
        np.testing.assert_allclose(replica.job.weights().vectors, model.wv.vectors, atol=1e-4)


def test_frozen_words_keep_their_bytes():
    words = planted.GRID[0].tolist()
    init = wk.KeyedVectors(words, np.random.default_rng(0).normal(size=(len(words), 8)))
    model = wk.Word2Vec(planted.grid_sentences(), vector_size=8, epochs=2, init=init, freeze=words)
    simulate(model, 2)
    assert model.wv[words].tobytes() == init.vectors.tobytes()


@pytest.mark.parametrize("objective", ["softmax", "hierarchical", "one-vs-all"])
def test_a_classifier_learns_from_texts_that_are_sorted_by_label(objective):
    texts = sorted(planted.baskets(2400, 0, groups=8))
    labels = [Counter(item // 100 for item in text).most_common(1)[0][0] for text in texts]
    model = wk.Classifier(texts[::2], labels[::2], objective=objective, epochs=16)
    local = wk.Classifier(texts[::2], labels[::2], objective=objective, epochs=16).train()
    simulate(model, 3)
    assert model.label_counts == local.label_counts
    scores = [each.evaluate(texts[1::2], labels[1::2]).accuracy for each in (model, local)]
    assert scores[0] > max(0.8, scores[1] - 0.03)


def test_only_rows_that_changed_travel_and_no_rounding_error_is_lost():
    random, units = np.random.default_rng(0), np.zeros(4, np.float32)
    known = random.normal(size=(4, 5)).astype(np.float32)
    matrix, received = np.pad(known, [(2, 0), (0, 11)]), known.copy()

    def take(carries_error=True):
        rows = np.int32([2, 3, 4])
        places, changes = take_changes(matrix, rows, known, rows - 2, units, carries_error)
        add_changes(received, places, changes, 1)
        return places.tolist(), changes.nbytes

    for sign in (1, -1) * 100:  # the second number's change is a fifth of a unit each time
        matrix[[3, 5], :2] += [1.27 * sign, 0.002]
        assert take() == ([1], 4 + 5)
    assert np.array_equal(received, known)
    assert 0 < np.abs(matrix[2:5, :5] - known[:3]).max() < 0.0051
    assert take() == take(False) == ([], 0)
    assert np.array_equal(matrix[2:5, :5], known[:3])
    matrix[2, 0] = np.nan
    assert take()[0] == [0] and np.isnan(received[0]).all()


@pytest.mark.parametrize("options", [{}, {"architecture": "dm"}, {"train_words": True}], ids=str)
def test_replicas_learn_documents_and_tags_that_they_share(options):
    texts = planted.baskets(1200, 0, groups=8)
    groups = [f"g{Counter(item // 100 for item in text).most_common(1)[0][0]}" for text in texts]
    model = wk.Doc2Vec(texts, list(enumerate(groups)), vector_size=16, **options)
    simulate(model, 3)
    names = sorted(set(groups))
    tags = model.dv[names] - model.dv[names].mean(axis=0)
    nearest = (model.infer(texts[:300]) @ tags.T).argmax(axis=1)
    assert np.mean(np.array(names)[nearest] == groups[:300]) > 0.9


def test_frequent_rows_are_merged_more_often():
    found = periods(1 / np.arange(1, 10_000), 400, 24)
    assert found[0] == 1 and (np.diff(found) >= 0).all()
    assert 16 < np.mean(400 / found) < 36


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text("ab é\n\r", max_size=200), st.integers(1, 40), st.booleans())
def test_stretches_hold_each_word_once(tmp_path_factory, text, length, whole_lines):
    path = tmp_path_factory.mktemp("stretches") / "text.txt"
    path.write_bytes(text.encode())
    starts = range(0, len(text.encode()), length)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stretches, "_LONG_LINE", 5)
        parts = [stretches.stretches_of(path, [(at, at + length)], whole_lines) for at in starts]
        found = [line for part in parts for _, line in lines(part) if line]
    assert " ".join(found).split() == text.split()
    if whole_lines and stretches.survey(path)[1]:
        assert found == [line for _, line in lines(path) if line]


@pytest.mark.parametrize("form", ["plain", "one line", "compressed", "many"])
def test_shares_are_even_and_hold_each_word_once(form, tmp_path):
    words = [f"w{number}" for number in range(240_000)]
    rows = [" ".join(words[at : at + 10]) for at in range(0, len(words), 10)]
    data = (" " if form == "one line" else "\n").join(rows).encode()
    contents = [gzip.compress(data) if form == "compressed" else data]
    if form == "many":
        contents = [gzip.compress("\n".join(rows[n::40]).encode()) for n in range(40)]
    files = [tmp_path / f"{number}.txt" for number in range(len(contents))]
    for file, content in zip(files, contents, strict=True):
        file.write_bytes(content)
    shares = file_shares(files, 3, True, False)
    found = [" ".join(s.kept(texts_of(list(s.files)))).split() for s in shares]
    assert Counter(word for own in found for word in own) == Counter(words)
    assert max(map(len, found)) < 1.2 * min(map(len, found))
    assert (shares[0].step > 1) == (form == "compressed")


def test_an_encoded_text_is_split_without_loss(folder):
    text = encoded_of(wk.Corpus(folder))
    parts = list(split(text, 3))
    assert np.array_equal(sum(part.counts for part in parts), text.counts)
    assert sum(part.n_sentences for part in parts) == text.n_sentences
    with pytest.raises(wk.OptionError, match="too short for replicas=3"):
        list(split(encoded_of(wk.Corpus(["a b c"])), 3))


@given(
    st.lists(
        st.lists(st.sampled_from([1, "1", "a", "é", "\udcff", 7, "b"])), min_size=1, max_size=4
    )
)
def test_replicas_count_words_as_one_reader_would(parts):
    def owned(number):
        seen = Counter(parts[number])
        text = SimpleNamespace(types=list(seen), counts=np.int64(list(seen.values())))
        return owned_counts(text, Collective(Queues(boxes, number), "", number, len(parts)))

    boxes = [{} for _ in parts]
    with ThreadPoolExecutor(len(parts)) as machines:
        types, counts, _ = all_counts(list(machines.map(owned, range(len(parts)))))
    expected = Counter(word for part in parts for word in part)
    assert list(zip(types, counts.tolist(), strict=True)) == list(expected.items())
