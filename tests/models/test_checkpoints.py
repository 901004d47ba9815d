"""Checkpoints, early stopping, and what a failed write leaves behind."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from model_zoo import TEXT, data_for, every_model, iterative_models, learnt, make, trained
from samples import topic_sentences

import wordkiln as wk

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


def run_python(code, *arguments):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)


def fail_after(number):
    def callback(model, epoch):
        if epoch.number == number:
            raise KeyboardInterrupt

    return callback


@iterative_models
def test_a_resumed_run_ends_with_the_same_bytes(name, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        make(name).train(checkpoint=tmp_path / "c", callbacks=[fail_after(1)])
    with pytest.warns(wk.WordkilnWarning, match="not finished"):
        assert len(wk.load(tmp_path / "c").history) == 2
    numbers = []
    model = make(name).train(
        checkpoint=tmp_path / "c", callbacks=[lambda model, epoch: numbers.append(epoch.number)]
    )
    assert numbers[0] == 2
    assert learnt(model) == learnt(trained(name))
    np.testing.assert_array_equal(wk.load(tmp_path / "c").wv.vectors, model.wv.vectors)


@every_model
def test_a_finished_checkpoint_is_not_trained_again(name, tmp_path):
    make(name).train(checkpoint=tmp_path / "c")
    model = make(name).train(checkpoint=tmp_path / "c", callbacks=[lambda model, epoch: 1 / 0])
    assert learnt(model) == learnt(trained(name))


KILLED_IN_MID_SAVE = """
import os, signal, sys
from model_zoo import make
saves = iter(range(1, 1000))
def die_before_the_rename(descriptor):
    if next(saves) == int(sys.argv[3]):
        os.ftruncate(descriptor, 100)
        os.kill(os.getpid(), signal.SIGKILL)
os.fsync = die_before_the_rename
make(sys.argv[1]).train(checkpoint=sys.argv[2], checkpoint_seconds=0)
"""


@posix_only
@pytest.mark.parametrize("name", ["skipgram", "glove"])
def test_sigkill_in_mid_save_loses_one_interval_at_most(name, tmp_path):
    for save in (1, 3, 4):
        assert run_python(KILLED_IN_MID_SAVE, name, tmp_path / "c", save).returncode == -9
    with pytest.warns(wk.WordkilnWarning):
        assert wk.load(tmp_path / "c").history
    assert learnt(make(name).train(checkpoint=tmp_path / "c")) == learnt(trained(name))
    assert [path.name for path in tmp_path.iterdir()] == ["c"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 2}, "seed=1, not 2"),
        ({"corpus": TEXT[::-1]}, "another corpus"),
        ({"corpus": [[word.upper() for word in line] for line in TEXT]}, "another corpus"),
    ],
)
def test_another_runs_checkpoint_is_refused_and_kept(tmp_path, change, message):
    make("skipgram").train(checkpoint=tmp_path / "c")
    before = (tmp_path / "c").read_bytes()
    with pytest.raises(wk.OptionError, match=message):
        make("skipgram", **change).train(checkpoint=tmp_path / "c")
    assert (tmp_path / "c").read_bytes() == before


@iterative_models
def test_a_checkpoint_from_other_starting_vectors_is_refused(name, tmp_path):
    keys, rows = ["t0w0", "t0w1"], np.full((2, make(name).vector_size), 0.1)
    same = {"init": wk.KeyedVectors(keys, rows), "freeze": ["t0w0"]}
    first = make(name, **same).train(checkpoint=tmp_path / "c")
    for change, cause in [
        ({"init": wk.KeyedVectors(keys, -rows)}, "another init"),
        ({"init": None, "freeze": []}, "another init"),
        ({"freeze": ["t0w1"]}, "another freeze list"),
        ({"freeze": []}, "another freeze list"),
    ]:
        with pytest.raises(wk.OptionError, match=cause):
            make(name, **same | change).train(checkpoint=tmp_path / "c")
    assert learnt(make(name, **same).train(checkpoint=tmp_path / "c")) == learnt(first)


def test_an_unwritable_checkpoint_is_reported_before_the_text_is_read(tmp_path):
    text = iter(TEXT)
    with pytest.raises(wk.FileError, match="Cannot write"):
        make("skipgram", text).train(checkpoint=tmp_path / "no" / "c")
    assert len(list(text)) == len(TEXT)


DISK_FULL = """
import resource, signal, sys, wordkiln
from model_zoo import make
model = make("skipgram", vector_size=200).train()
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
try:
    model.save(sys.argv[1])
except wordkiln.FileError as error:
    print(error)
"""


@posix_only
def test_a_full_disk_leaves_the_old_file_whole(tmp_path):
    trained("skipgram").save(tmp_path / "model")
    assert "Cannot write" in run_python(DISK_FULL, tmp_path / "model").stdout
    assert learnt(wk.load(tmp_path / "model")) == learnt(trained("skipgram"))
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


MEMORY_CAP = """
import resource, numpy, wordkiln
resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
words = numpy.arange(200_000).reshape(-1, 10)
for model in (wordkiln.Word2Vec, wordkiln.FastText, wordkiln.GloVe):
    try:
        model(words, min_count=1, vector_size=10_000, workers=2).train()
    except wordkiln.OutOfMemoryError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's cap on memory")
def test_matrices_past_a_cap_on_memory_are_refused():
    assert run_python(MEMORY_CAP).stdout.count("this process can have 4.3 GB") == 3


@iterative_models
def test_held_out_loss_is_recorded_and_changes_nothing(name):
    if isinstance(make(name), wk.Doc2Vec):
        with pytest.raises(wk.OptionError, match="no loss on held-out text"):
            make(name).train(validation=TEXT)
        return
    model = make(name).train(validation=data_for(name, topic_sentences(300, seed=1) + TEXT[300:]))
    assert model.history[-1].validation_loss < model.history[0].validation_loss
    np.testing.assert_array_equal(model.wv.vectors, trained(name).wv.vectors)


@pytest.mark.parametrize("name", ["skipgram", "hierarchical", "glove", "neural"])
def test_early_stopping_goes_back_to_the_best_epoch_also_after_a_resume(name, tmp_path):
    # In this text the topics are mixed, so learning them makes its loss rise.
    mixed = np.random.default_rng(0).permutation(np.ravel(TEXT[:300])).reshape(-1, 10).tolist()
    seen, arguments = [], {"validation": mixed, "patience": 2}
    model = make(name, epochs=40)
    model.train(callbacks=[lambda model, epoch: seen.append(model.wv)], **arguments)
    best = np.argmin([epoch.validation_loss for epoch in model.history])
    assert len(model.history) == best + 3 < 40
    np.testing.assert_array_equal(model.wv.vectors, seen[best].vectors)

    arguments["checkpoint"] = tmp_path / "c"
    with pytest.raises(KeyboardInterrupt):
        make(name, epochs=40).train(callbacks=[fail_after(best + 1)], **arguments)
    assert learnt(make(name, epochs=40).train(**arguments)) == learnt(model)


def test_patience_needs_validation():
    with pytest.raises(wk.OptionError, match="validation="):
        make("skipgram").train(patience=1)


def test_a_classifier_with_character_ngrams_stops_early_and_resumes(tmp_path):
    def train(**arguments):
        model = wk.Classifier(names, labels, max_n=4, epochs=6, deterministic=True)
        return model.train(validation=(names, labels), patience=2, **arguments)

    names, labels = ["anna", "bob", "carla", "dieter"], ["f", "m", "f", "m"]
    with pytest.raises(KeyboardInterrupt):
        train(checkpoint=tmp_path / "run.kiln", callbacks=[fail_after(2)])
    assert learnt(train(checkpoint=tmp_path / "run.kiln")) == learnt(train())
    assert wk.load(tmp_path / "run.kiln").predict("anna")[0][0] == "f"
