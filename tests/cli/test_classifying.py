import json
from pathlib import Path

import pytest

import wordkiln as wk

ROWS = [("good fine", "yes"), ("bad awful", "no"), ("fine nice", "yes"), ("awful poor", "no")] * 5


@pytest.fixture
def model(shell):
    Path("a.csv").write_text("text,kind\n" + "".join(f"{text},{kind}\n" for text, kind in ROWS))
    Path("a.txt").write_text("".join(f"__label__{kind} {text}\n" for text, kind in ROWS))
    shell("train a.csv --model classifier --column text --label kind --validation a.csv -o m.kiln")


def test_predict_gives_a_line_for_each_text(shell, model):
    lines = shell("predict m.kiln --threshold 0.9", input="Good fine!\n\nbad awful\n").stdout
    assert [line.split("\t")[0] for line in lines.splitlines()] == ["yes", "", "no"]
    lines = shell("predict m.kiln a.csv --column text -n 2 --json").stdout.splitlines()
    assert [guess["label"] for guess in json.loads(lines[1])] == ["no", "yes"] and len(lines) == 20
    assert "no labels" in shell.error("predict royal.kiln a.txt")


def test_evaluate_scores_tables_and_labelled_lines(shell, model):
    assert shell.json("evaluate m.kiln a.csv --column text --label kind")[0]["accuracy"] == 1
    assert "precision 100.0%" in shell("evaluate m.kiln a.txt --sections").stdout


def test_it_is_updated_and_written_for_fasttext(shell, model):
    shell("update m.kiln a.csv --column text --label kind")
    assert wk.load("m.kiln").label_counts == {"yes": 20, "no": 20}
    shell("train a.txt --model classifier -o m.bin")
    assert Path("m.bin").read_bytes().startswith(b"\xba\x16\x4f\x2f")
    assert shell.json("evaluate m.bin a.txt")[0]["total"] == 20


def test_an_update_that_spoils_the_model_does_not_replace_it(shell, model):
    before = Path("m.kiln").read_bytes()
    Path("b.txt").write_text("__label__no good fine nice\n__label__yes bad awful poor\n" * 100)
    assert "give -o" in shell.error("update m.kiln b.txt")
    assert Path("m.kiln").read_bytes() == before
    shell("update m.kiln b.txt -o other.kiln")
    Path("c.txt").write_text("__label__maybe odd strange\n" * 10)
    shell("update m.kiln c.txt")
    answers = wk.load("m.kiln").predict_batch(["good fine", "bad awful", "odd strange"])
    assert [guesses[0][0] for guesses in answers] == ["yes", "no", "maybe"]
