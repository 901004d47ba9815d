import numpy as np
from click.testing import CliRunner
from encoder_samples import DOCUMENTS, QUESTIONS

import wordkiln as wk
from wordkiln.cli import main


def test_the_command_trains_and_updates_as_python_does(tmp_path, monkeypatch):
    def run(command):
        result = CliRunner().invoke(main, command.split())
        assert result.exit_code == 0, result.output
        return wk.load("m.kiln").wv.vectors

    monkeypatch.chdir(tmp_path)
    pairs = list(zip(QUESTIONS, DOCUMENTS[:30], strict=False))
    (tmp_path / "faq.csv").write_text("q,a\n" + "".join(f"{q},{a}\n" for q, a in pairs))
    np.save("v.npy", vectors := np.random.default_rng(0).normal(size=(30, 9)))
    train = "train faq.csv -o m.kiln --model encoder --vector-size 8"

    model = wk.TextEncoder(pairs=pairs, vector_size=8).train()
    np.testing.assert_array_equal(run(f"{train} --pairs q a"), model.wv.vectors)
    model.update(pairs=pairs)
    np.testing.assert_array_equal(run("update m.kiln faq.csv --pairs q a"), model.wv.vectors)
    model = wk.TextEncoder(DOCUMENTS[:30], teacher=vectors, vector_size=8).train()
    np.testing.assert_array_equal(run(f"{train} --column a --teacher v.npy"), model.wv.vectors)
    refused = CliRunner().invoke(main, ["train", "faq.csv", "-o", "m.kiln", "--teacher", "v.npy"])
    assert "--teacher is for --model encoder" in refused.output
