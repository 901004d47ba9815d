import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordkiln as wk
from wordkiln.analysis.evidence import evidence_for
from wordkiln.analysis.occurrences import Occurrences, pooled
from wordkiln.data.corpus import encoded_of

QUICK = {"seeds": 2, "vector_size": 16, "epochs": 3, "workers": 1}
REPLACED = {"t0w1": "t3w1", "t3w1": "t0w1", "t1w9": "t5w2", "new": "t7w7", "t7w7": "new"}


def text(seed, sentences=1500):
    """Each sentence keeps to one of eight topics, and "new" always stands before "york"."""
    random, lines = np.random.default_rng(seed), []
    for topic in random.integers(8, size=sentences).tolist():
        words = [f"t{topic}w{word}" for word in random.integers(12, size=10)]
        lines.append(words[:5] + ["new", "york"] * (topic == 2) + words[5:])
    return lines


def replaced(lines, replacements):
    return [[replacements.get(word, word) for word in line] for line in lines]


@pytest.fixture(scope="module")
def planted():
    return wk.compare(iter(text(0)), iter(replaced(text(1), REPLACED)), **QUICK)


def test_swaps_and_merges_are_found_and_the_words_beside_them_are_not(planted):
    assert {row.word for row in planted.changed} == set(REPLACED.values())
    assert planted.changed == list(planted[:5])
    assert [row.score for row in planted] == sorted((row.score for row in planted), reverse=True)
    assert planted[4].word == "t5w2"  # half of its uses are the old ones
    assert "5 of 97 words" in str(planted)


def test_a_row_has_each_sides_count_and_neighbours(planted):
    row = planted.row("T0W1")
    first, second = (Counter(word for line in text(seed) for word in line) for seed in (0, 1))
    assert row.counts == (first["t0w1"], second["t3w1"])
    assert [{word[:2] for word in near[:8]} - {"t0", "t3"} for near in row.neighbours] == [
        set()
    ] * 2
    assert (row.neighbours[0][0][:2], row.neighbours[1][0][:2]) == ("t0", "t3")
    with pytest.raises(wk.UnknownWordError, match="min_count"):
        planted.row("t1w9")


def test_a_pickle_names_nothing_internal(planted):
    assert b"analysis" not in (data := pickle.dumps(planted))
    assert list(pickle.loads(data)) == list(planted)


def test_chance_size_and_frequency_are_no_change():
    larger = text(3, 4000) + [line for line in text(4, 3000) if line[0].startswith("t4")]
    comparison = wk.compare(text(2), larger, **QUICK)
    assert comparison.row("t4w0").counts[1] > 4 * comparison.row("t4w0").counts[0]
    assert comparison.changed == []


def test_a_frequent_word_that_replaces_a_rare_one_is_found():
    def with_two_more(lines):  # "often" is in every sentence, and "seldom" in half of one topic's
        return [
            [*line[:3], "often", *line[3:7], *["seldom"] * (line[0] < "t0w4"), *line[7:]]
            for line in lines
        ]

    first, second = with_two_more(text(6, 3500)), with_two_more(text(7, 3500))
    comparison = wk.compare(first, replaced(second, {"seldom": "often"}), **QUICK)
    assert [row.word for row in comparison.changed] == ["often"]


def test_a_corpus_is_no_different_from_itself():
    once = iter(text(2, 600))
    assert max(row.score for row in wk.compare(once, once, **QUICK)) == 0


def test_sentences_that_share_a_subject_are_dealt_together():
    def articles(seed):  # in each, the 60 common words stand amid one topic's words
        random = np.random.default_rng(seed)
        return [
            [
                f"c{random.integers(60)}" if at % 2 else f"t{topic}w{word}"
                for at, word in enumerate(words)
            ]
            for topic in random.integers(12, size=130)
            for words in random.integers(3, size=(40, 10))
        ]

    assert len(wk.compare(articles(0), articles(1), **QUICK | {"epochs": 1}).changed) <= 1


def test_text_without_line_ends():
    first, second = ([sum(lines, [])] for lines in (text(0), replaced(text(1), REPLACED)))  # noqa: RUF017
    assert {row.word for row in wk.compare(first, second, **QUICK)[:5]} == set(REPLACED.values())


def test_the_control_matches_real_deals():
    lines, random = text(5, 400), np.random.default_rng(0)
    table = {word: random.normal(size=8) for word in wk.Corpus(lines).counts}
    scores = []
    for _ in range(12):
        dealt = [lines[at] for at in random.permutation(len(lines))]
        both = pooled(*(encoded_of(wk.Corpus(side)) for side in (dealt[:150], dealt[150:])))
        features = np.float32([*map(table.get, both.text.types), np.zeros(8)])
        often = np.flatnonzero(both.counts.min(axis=0) >= 5)
        occurrences = Occurrences(both, often, 1)
        scores += [evidence_for(occurrences, word, features, 1).contexts for word in often[:40]]
    assert abs(np.mean(scores)) < 0.2
    assert 0.6 < np.std(scores) < 1.2


sentences = st.lists(st.lists(st.sampled_from("abcd"), min_size=1, max_size=9), min_size=1)


@given(sentences, sentences)
def test_contexts_keep_to_their_sentence(first, second):
    both = pooled(*(encoded_of(wk.Corpus(side)) for side in (first, second)))
    types, shared = both.text.types, np.flatnonzero(both.counts.min(axis=0))
    occurrences = Occurrences(both, shared, 1)
    features = np.eye(len(types) + 1, len(types), dtype=np.float32)
    for word in shared:
        spans = [
            (
                line[max(at - 1, 0) : at],
                line[at + 1 : at + 2],
                line[max(at - 5, 0) : at] + line[at + 1 : at + 6],
            )
            for line in first + second
            for at in range(len(line))
            if line[at] == types[word]
        ]
        wanted = [
            [list(map(span.count, types)) for span in view] for view in zip(*spans, strict=True)
        ]
        assert occurrences.contexts(occurrences.places(word), features).tolist() == wanted


@pytest.mark.parametrize(
    ("options", "message"),
    [({"seeds": 0}, "seeds"), ({"min_count": "5"}, "min_count"), ({"epoch": 1}, "'epochs'")],
)
def test_options_are_checked_before_reading(options, message):
    unread = map(pytest.fail, ["it was read"])
    with pytest.raises(wk.OptionError, match=message):
        wk.compare(unread, unread, **options)


def test_the_advice_on_min_count_works():
    first, second = [["a", "b", "c"]] * 7, [["a", "b"]] * 9
    with pytest.raises(wk.CorpusError, match="Lower min_count to 7"):
        wk.compare(first, second)
    assert [row.score for row in wk.compare(first, second, 1, 7)][1] <= 1
    with pytest.raises(wk.CorpusError, match="tokenizers"):
        wk.compare(first, [["A", "B"]])


def test_the_picture_has_each_neighbourhood_at_its_own_end(planted):
    pytest.importorskip("matplotlib")
    (ax,) = wk.plot.shift(planted, "t0w1", names=("1990", "$2020$")).axes
    labels = [(text.get_text(), text.xy[0]) for text in ax.texts if text.get_text()]
    near_first, near_second = planted.row("t0w1").neighbours
    assert sorted(word for word, _ in labels) == sorted(["t0w1"] * 2 + near_first + near_second)
    assert max(dict(labels)[w] for w in near_first) < min(dict(labels)[w] for w in near_second)
    assert ax.get_legend().get_texts()[1].get_text().startswith("$2020$ (")
    assert "no more than chance" in wk.plot.shift(planted, "t4w4").axes[0].get_title("left")
    with pytest.raises(wk.OptionTypeError, match="compare returns"):
        wk.plot.shift(planted.vectors[0], "t0w1")


def test_corpora_with_different_phrases_are_refused():
    texts = ["new york is big", "we like new york"] * 20
    joined = wk.Corpus(texts, phrases=wk.Phrases(threshold=0.01))
    with pytest.raises(wk.OptionError, match="different phrases"):
        wk.compare(joined, wk.Corpus(texts))
