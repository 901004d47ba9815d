"""wordkiln index, search and duplicates"""

import json
from pathlib import Path

import pytest

import wordkiln as wk

LONG = "It is a long story " + "and so on " * 20 + "until the queen lost her crown \x1b[2J at last"


@pytest.fixture
def indexed(shell):
    rows = [("a", "Kings", "The king and the man"), ("7", "Stones", "A stone"), ("c", "", LONG)]
    Path("t.csv").write_text("id,title,text\n" + "".join(",".join(row) + "\n" for row in rows))
    line = "index t.csv -o i.kiln --keys id --column title --column text --vectors royal.kiln"
    assert shell.json(line)["texts"] == 3
    return shell


def hits(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_search_prints_keys_scores_and_the_stretch_that_matches(indexed):
    first = indexed("search i.kiln lost crowns").stdout.splitlines()[0]
    assert first.startswith("c ") and "...until the queen lost her crown \\x1b[2J" in first
    found = hits(indexed("search i.kiln king --json -n 2"))
    expected = wk.load("i.kiln").search("king", 2)
    assert [(hit["key"], hit["score"]) for hit in found] == [(k, round(s, 6)) for k, s in expected]
    assert found[0]["snippet"] == "Kings The king and the man"
    assert [hit["key"] for hit in hits(indexed("search i.kiln king --json --among 7"))] == ["7"]
    assert indexed("search i.kiln xyzzy").stderr == "Nothing was found.\n"


def test_many_queries_come_from_standard_input(indexed):
    found = hits(indexed("search i.kiln --queries - -n 1 --json", input="stone\nxyzzy\ncrown\n"))
    assert [(hit["query"], hit["key"]) for hit in found] == [("stone", "7"), ("crown", "c")]


def test_an_index_trains_its_own_vectors_and_takes_more_texts(shell):
    assert shell("index text.txt -o i.kiln").stdout.startswith("Wrote i.kiln: 300 texts")
    shell("index - -o i.kiln --add", input="order x17\n")
    assert hits(shell("search i.kiln x17 --json"))[0]["key"] == 300
    assert not shell("search i.kiln x17 --json --exclude 300").stdout
    assert shell.json("info i.kiln").items() >= {"kind": "TextIndex", "texts": 301}.items()


def test_mistakes_get_one_line(indexed):
    assert "not an index" in indexed.error("search royal.kiln king")
    assert "gone.kiln" in indexed.error("search gone.kiln king")
    assert "either" in indexed.error("search i.kiln", status=2)
    assert "also an input" in indexed.error("index t.csv -o t.csv")
    assert "already" in indexed.error("index t.csv -o i.kiln --add --keys id --column text")
    assert "--weight" in indexed.error("index t.csv -o i.kiln --add --weight 1", status=2)


def test_duplicates_are_listed_in_groups(shell):
    lines = "One text\n\nanother\none text!\n"
    assert hits(shell("duplicates - --json", input=lines)) == [
        {"positions": [0, 3], "snippets": ["One text", "one text!"]}
    ]
    assert shell("duplicates -", input=lines).stdout == (
        "0  One text\n3  one text!\n\n1 of 4 texts are near copies of an earlier one.\n"
    )
