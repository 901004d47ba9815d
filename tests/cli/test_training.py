import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from samples import topic_purity

import wordkiln as wk
from wordkiln.cli.models import MODELS, flag_of
from wordkiln.models.options import options_of

QUICK = "--vector-size 8 --epochs 1"


@pytest.mark.parametrize("name", [name for name in MODELS if name != "classifier"])
def test_every_model_trains_is_described_and_updates(shell, name):
    size = "" if name == "ngram-lm" else "--vector-size 8"
    report = shell.json(f"train text.txt -o m.kiln --model {name} --min-count 2 {size}")
    model = wk.load("m.kiln")
    assert (type(model), model.min_count) == (MODELS[name], 2)
    assert (report["words"], report["tokens"]) == (40, 3000)
    if size:
        assert topic_purity(model.wv) > 0.6  # chance is under a quarter
    assert shell.json("info m.kiln")["options"] == model.options
    assert MODELS[name].__name__ in shell("info m.kiln").stdout
    assert shell.json("update m.kiln -", input="t0w1 NEW t0w2\n" * 5)["added"] == ["new"]
    assert "new" in wk.load("m.kiln").counts


def test_a_recommender_updates_as_it_does_in_python(shell):
    shop = wk.Recommender([["Tea", "milk"], ["beer", "crisps"]] * 10, workers=1).train()
    shop.save("shop.kiln")
    Path("today.txt").write_text("Tea Lemon\nTea Lemon milk\nTea Lemon Honey\n" * 10)
    assert shell.json("update shop.kiln today.txt --half-life 2")["added"] == ["Lemon", "Honey"]
    assert wk.load("shop.kiln").recommend(["Tea"], topn=1)[0][0] == "Lemon"


def test_every_option_has_a_flag(shell):
    help = shell("train --help").stdout.split()
    assert {flag_of(name) for kind in MODELS.values() for name in options_of(kind)} <= set(help)


def test_it_gives_the_same_file_as_python(shell):
    shell(f"train text.txt -o a.kiln {QUICK} --workers 1 --architecture cbow --no-cbow-mean")
    options = {"vector_size": 8, "epochs": 1, "architecture": "cbow", "cbow_mean": False}
    wk.Word2Vec("text.txt", workers=1, **options).train().save("b.kiln")
    assert Path("a.kiln").read_bytes() == Path("b.kiln").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("text.txt -o m --x-max 3", 2, "word2vec has no option --x-max"),
        ("text.txt -o m --model ngram-lm --init royal.kiln", 2, "no option --init"),
        ("text.txt -o m --model ngram-lm --format glove", 2, "no vectors"),
        ("text.txt -o m --freeze-all", 2, "--init"),
        ("text.txt -o m --window many", 2, "--window"),
        ("text.txt -o m --window 0", 1, "at least 1"),
        ("text.txt -o m --model lsa --weighting flat", 1, "tfidf"),
        ("text.txt -o m --min-count 999", 1, "--min-count"),
        ("text.txt -o m --patience 1", 1, "--validation"),
        ("text.txt", 2, "--output"),
        ("text.txt - -o m", 2, "standard input"),
        ("txet.txt -o m", 1, "text.txt"),
        ("text.txt -o ./text.txt", 1, "also an input"),
        (". -o text.txt", 1, "also an input"),
        ("t*.txt -o m --checkpoint text.txt", 1, "also an input"),
        ("text.txt -o royal.kiln --init royal.kiln", 1, "also an input"),
        ("text.txt -o nowhere/m --min-count 999", 1, "Cannot write"),
        ("royal.kiln -o m", 1, "not a Corpus"),
    ],
)
def test_a_mistake_is_one_line_and_changes_nothing(shell, arguments, status, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cause in shell.error(f"train {arguments}", status)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_reading_options_reach_training_and_updates(shell):
    rows = "".join(f"{n};New York {n}\n{n};Café {n} x{n} y{n} z{n}\n" for n in range(100))
    Path("a.csv").write_text("id;body\n" + rows, encoding="latin-1")
    reading = "--column body --encoding latin-1"
    Path("b.csv").write_text("id;body\n" + "1;New York Thé\n" * 5, encoding="latin-1")
    shell(f"train a.csv a.csv -o m --model ngram-lm --tokenizer whitespace {reading}")
    assert wk.load("m").counts == {"New": 200, "York": 200, "Café": 200}
    assert shell.json(f"update m b.csv -o n {reading}")["added"] == ["Thé"]
    assert "Thé" not in wk.load("m").counts


def test_phrases_are_joined_in_updates_too(shell):
    Path("a.txt").write_text(
        "".join(f"a{n} b{n} c{n} d{n}\n" for n in range(900)) + "new york\n" * 20
    )
    shell("train a.txt -o m --model ngram-lm --phrases")
    shell("update m -", input="New York\n")
    assert wk.load("m").counts == {"new_york": 21}


def test_a_saved_corpus_and_a_vector_format(shell):
    wk.Corpus("text.txt").save("corpus.kiln")
    assert shell.json("info corpus.kiln")["tokens"] == 3000
    shell(f"train corpus.kiln -o v.txt --format word2vec-text {QUICK}")
    assert Path("v.txt").read_text().startswith("40 8\n")


def test_init_gives_the_size_and_freeze_holds(shell):
    init = wk.KeyedVectors(["t0w0", "t0w1"], [[1, 2, 3], [3, 2, 1]])
    init.save("init.kiln")
    for freezing, held in (("--freeze t0w0", [True, False]), ("--freeze-all", [True, True])):
        shell(f"train text.txt -o m --init init.kiln {freezing}")
        assert (wk.load("m").wv[["t0w0", "t0w1"]] == init.vectors).all(axis=1).tolist() == held


def test_validation_checkpoint_and_progress(shell):
    line = f"train text.txt -o m {QUICK} --validation text.txt --patience 1 --checkpoint c"
    first = shell(f"{line} --progress")
    assert "Lowest validation loss" in first.stdout
    assert "epoch 1/1" in first.stderr
    assert "epoch" not in shell(f"{line} --progress").stderr  # the checkpoint has finished


def test_updates_that_cannot_be(shell):
    shell("train text.txt -o m --model ngram-lm")
    assert "no option --epochs" in shell.error("update m text.txt --epochs 2", 2)
    assert "also an input" in shell.error("update m text.txt -o text.txt")
    assert "--init" in shell.error("update royal.kiln text.txt")


def test_the_demo(shell):
    report = shell.json("demo")
    assert report["tokens"] > 100_000
    assert {"year", "day", "week"} & set(report["neighbours"]["month"])


@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
def test_ctrl_c_ends_training_cleanly(shell):
    arguments = ["train", "text.txt", "-o", "m", "--epochs", "1000000", "--progress"]
    with subprocess.Popen(
        [sys.executable, "-m", "wordkiln", *arguments],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            shown = b""
            while b"epoch" not in shown and process.poll() is None:
                shown += process.stderr.read1()
            process.send_signal(signal.SIGINT)
            errors = process.communicate(timeout=60)[1].decode()
        finally:
            process.kill()
    assert process.returncode == 130
    assert errors.endswith("Interrupted.\n")
    assert "Traceback" not in errors
    assert not Path("m").exists()


@pytest.mark.parametrize("name", ["out.vec", "out.TXT", "out.txt.gz", "out.kv"])
@pytest.mark.parametrize(
    ("model", "lost"), [("doc2vec --tags id", "documents"), ("classifier --label id", "labels")]
)
def test_a_name_that_would_lose_the_model_is_refused_before_training(shell, model, lost, name):
    Path("a.csv").write_text("id,text\n" + "T-1,the red fox ran\nT-2,the blue hen sat\n" * 10)
    line = f"train a.csv --column text --model {model} {QUICK}"
    assert f"lose the {lost}" in shell(f"{line} -o {name}", 2).stderr
    shell(f"{line} -o m.kiln")
    assert f"lose the {lost}" in shell(f"update m.kiln a.csv --column text -o {name}", 2).stderr
    assert not Path(name).exists()
    shell(f"{line} -o {name} --format word2vec-text")
    assert "fox" in wk.KeyedVectors.load(name)
