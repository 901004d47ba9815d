"""Building an index from any source, changing it, and saving it."""

import copy
import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordkiln as wk
from wordkiln.data.languages import language_of
from wordkiln.formats.kiln import read_kiln
from wordkiln.search import collection, segment
from wordkiln.search.index import collection_of, index_from_file

QUERIES = ["lost cards", "fee abroad", "tulips", "the"]


def answers(index):
    return [index.search_batch(QUERIES, method=method) for method in collection.METHODS]


def test_texts_alone_are_enough(texts):
    index = wk.TextIndex(texts).train()
    assert (len(index), index.language, index.keys) == (120, "english", list(range(120)))
    assert index.train() is index
    assert {key % 3 for key, _ in index.search("watering roses", method="vectors")} == {2}


@pytest.mark.parametrize("texts", [["hello"], ["", "hello there", "hello there"], ["a", "hello"]])
def test_the_smallest_collections_work(texts):
    index = pickle.loads(pickle.dumps(wk.TextIndex(texts).train()))
    assert "hello" in index.text(index.search("hello")[0][0])


def test_every_kind_of_source_gives_the_same_index(index, texts, vectors, tmp_path):
    (lines := tmp_path / "texts.txt").write_text("\n".join(texts))
    (table := tmp_path / "texts.jsonl").write_text(
        "\n".join(
            json.dumps({"id": n, "a": text.split()[0], "b": text.partition(" ")[2]})
            for n, text in enumerate(texts)
        )
    )
    for source, options in [
        (lines, {}),
        (iter(texts), {}),
        (dict(enumerate(texts)), {}),
        ({n: {"body": text} for n, text in enumerate(texts)}, {"column": "body"}),
        (wk.Corpus(texts), {}),
        ([text.split() for text in texts], {"keys": np.arange(120)}),
        (table, {"keys": "id", "column": ["a", "b"]}),
    ]:
        built = wk.TextIndex(source, vectors=vectors, weight=0.4, **options).train()
        assert answers(built) == answers(index)


def test_an_empty_text_keeps_its_place_and_is_never_found(vectors):
    index = wk.TextIndex(["card", "", "roses"], vectors=vectors).train()
    assert [key for key, _ in index.search("roses")] == [2, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keys": ["a", "b", "a"]}, "'a' is given 2 times"),
        ({"keys": ["a"]}, "1 keys for 3 texts"),
        ({"keys": {"a", "b", "c"}}, "set"),
        ({"keys": "id"}, "names a column"),
        ({"keys": [0.5, 1, 2]}, "A key must be"),
        ({"weight": 2}, "weight"),
        ({"language": "englisch"}, "Did you mean 'english'"),
        ({"vectors": "model.kiln"}, "KeyedVectors.load"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(wk.OptionError, match=message):
        wk.TextIndex(["a", "b", "c"], **options).train()


def test_a_dict_of_columns_is_not_taken_for_keys_and_texts():
    with pytest.raises(wk.WordkilnError, match="column"):
        wk.TextIndex({"title": ["a b", "c d"], "text": ["e f", "g h"]}).train()


def test_an_index_needs_words_and_training():
    with pytest.raises(wk.CorpusError, match="no word"):
        wk.TextIndex(["", "?"]).train()
    with pytest.raises(wk.NotTrainedError):
        wk.TextIndex(["a"]).search("a")


@given(st.lists(st.integers(1, 30) | st.sets(st.integers(0, 59), max_size=40), max_size=8))
def test_changes_give_the_index_that_a_fresh_build_would(make_texts, vectors, steps):
    supply, options = (
        iter(make_texts(300)),
        {"vectors": vectors, "weight": 0.4, "language": "english"},
    )
    held = {key: next(supply) for key in range(40)}
    index = wk.TextIndex(list(held.values()), **options).train()
    for step in steps:
        if isinstance(step, int):
            new = [next(supply) for _ in range(step)]
            held.update(zip(index.add(new), new, strict=True))
        else:
            index.remove(gone := step & held.keys())
            held = {key: text for key, text in held.items() if key not in gone}
    assert {key: index.text(key) for key in index.keys} == held
    assert index.keys == list(held) and len(index) == len(held)
    fresh = answers(wk.TextIndex(held, **options).train()) if held else [[[]] * 4] * 3
    assert answers(index) == answers(pickle.loads(pickle.dumps(index))) == fresh


def test_one_text_at_a_time_makes_few_segments(index, texts):
    for text in texts:
        index.add([text])
    assert len(collection_of(index).segments) <= 4


def test_more_texts_than_a_segment_holds(index, texts, vectors, monkeypatch):
    for module in collection, segment:
        monkeypatch.setattr(module, "MOST_ROWS", 50)
    split = wk.TextIndex(texts, vectors=vectors, weight=0.4).train()
    assert [each.n_rows for each in collection_of(split).segments] == [50, 50, 20]
    assert answers(split) == answers(index)


def test_a_refused_change_changes_nothing(index, vectors):
    before = answers(index)
    with pytest.raises(wk.OptionError, match="5 is in the index already"):
        index.add(["lost cards", "fee"], ["new", 5])
    with pytest.raises(KeyError, match="'new'"):
        index.remove([0, "new"])
    assert answers(index) == before and 0 in index and "new" not in index
    with pytest.raises(wk.OptionError, match="need keys"):
        wk.TextIndex({"a": "card"}, vectors=vectors).train().add(["pin"])


def test_a_removed_key_can_come_back_but_is_not_given_out_again(index):
    index.remove([3, 119])
    assert index.add(["x1"]) == [120]
    index.add(["x2"], [3])
    assert index.search("x2")[0][0] == 3 and index.text(3) == "x2"


@pytest.mark.parametrize("mmap", [False, True])
def test_a_saved_index_answers_alike_and_can_change(index, tmp_path, mmap):
    index.add(["my secret is hunter2", "caf\udce9 menu"], ["secret", "odd"])
    index.remove("secret")
    index.save(path := tmp_path / "index.kiln")
    assert b"hunter2" not in path.read_bytes()
    loaded = wk.load(path, mmap=mmap)
    assert (answers(loaded), loaded.keys, loaded.weight) == (answers(index), index.keys, 0.4)
    assert loaded.text("odd") == "caf\udce9 menu"
    for each in index, loaded:
        each.remove(0)
        assert each.add(["lost cards"]) == [120]
    assert answers(loaded) == answers(index)


def test_copies_are_independent(index, texts, vectors):
    untrained = pickle.loads(pickle.dumps(wk.TextIndex(texts, vectors=vectors, weight=0.4)))
    for twin in copy.copy(index), copy.deepcopy(index), untrained.train():
        assert answers(twin) == answers(index)
        twin.remove(0)
        assert 0 in index


def test_a_tokenizer_function_is_given_again(vectors, tmp_path):
    def cut(text):
        return text.split("|")

    wk.TextIndex(["card|a b", "roses|c"], vectors=vectors, tokenizer=cut).train().save(
        tmp_path / "a.kiln"
    )
    with pytest.raises(wk.StateError, match="tokenizer"):
        wk.load(tmp_path / "a.kiln").search("a b")
    assert wk.load(tmp_path / "a.kiln", tokenizer=cut).search("a b|x")[0][0] == 0


def test_another_release_of_the_stemmer_stems_the_texts_again(index, tmp_path):
    index.save(tmp_path / "index.kiln")
    file = read_kiln(tmp_path / "index.kiln")
    file.metadata["keywords"]["stemmer"] = "0.1"
    file.arrays["segments.0.terms"] = file.arrays["segments.0.terms"] + np.uint64(1)
    assert answers(index_from_file(file)) == answers(index)


def test_damaged_arrays_are_refused_or_harmless(index, tmp_path):
    index.save(tmp_path / "index.kiln")
    file = read_kiln(tmp_path / "index.kiln")
    for name, array in file.arrays.items():
        if not name.startswith("segments") or name.endswith("members.rows"):
            continue
        with pytest.raises(wk.FormatError):
            index_from_file(
                replace(
                    file,
                    arrays=file.arrays
                    | {name: np.concatenate([array, np.ones((1, *array.shape[1:]), array.dtype)])},
                )
            )
    rows = np.full_like(file.arrays["segments.0.postings.rows"], 2**30)
    damaged = index_from_file(
        replace(file, arrays=file.arrays | {"segments.0.postings.rows": rows})
    )
    assert damaged.search("card", method="keywords") == []


def test_a_file_of_the_first_release_with_indexes_opens():
    index = wk.load(Path(__file__).parents[1] / "saved" / "text-index.kiln")
    assert index.keys == ["a", 7, "c"] and index.text(7) == "Fees for transfers abroad"
    assert index.search("transfer fee", method="keywords") == [
        (7, pytest.approx(0.84833, abs=1e-4))
    ]
    assert [key for key, _ in index.search("purse")] == ["a", 7, "c"]


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("The fees for transfers are listed on the site", "english"),
        ("red running shoes for men blue cotton shirts with pockets", "english"),
        ("Die Gebühren für eine Überweisung stehen auf der Seite", "german"),
        ("Les frais sont indiqués sur le site et dans la brochure", "french"),
        ("Poplatky za převod najdete na stránce banky", "none"),
        ("the cat and the dog der hund und die katze", "none"),
        ("sku1 sku2 sku3", "none"),
    ],
)
def test_words_are_stemmed_only_in_a_known_language(text, language):
    assert language_of(wk.Corpus([text]).counts) == language


def test_the_language_of_real_texts(data):
    expected = {
        "de_": "german",
        "ru_": "russian",
        "udhr_arb": "arabic",
        "udhr_hin": "hindi",
        "udhr_kor": "none",
    }
    for start, language in expected.items():
        assert language_of(wk.Corpus(next((data / "text").glob(f"{start}*"))).counts) == language


def test_stems_follow_the_language(vectors):
    texts = ["card", "Die Katzen schlafen auf dem Dach"]
    assert wk.TextIndex(texts, vectors=vectors).train().search("Katze")[0][0] == 1
    assert wk.TextIndex(texts, vectors=vectors, language="none").train().search("Katze") == []
