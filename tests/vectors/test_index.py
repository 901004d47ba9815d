"""The approximate index with repeated rows, Ctrl-C and forks."""

import os
import signal
import threading

import numpy as np
import pytest

import wordkiln as wk
from wordkiln.vectors import approximate

pytest.importorskip("usearch")
posix = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs POSIX signals and fork")


def random_rows(count, width=32):
    return np.random.default_rng(count).normal(size=(count, width)).astype(np.float32)


def index_of(rows, **options):
    return wk.KeyedVectors(list(range(len(rows))), rows).approximate_index(**options)


REPEATS = {
    "equal": lambda row: row,
    "zero": lambda row: 0 * row,
    "scaled": lambda row: np.linspace(1, 9, 800)[:, None] * row,
    "rounded": lambda row: row + 1e-5 * random_rows(800),
}


@pytest.mark.parametrize("built", [3000, 1])
@pytest.mark.parametrize("repeat", REPEATS)
def test_repeated_rows_hide_no_others(repeat, built, tmp_path):
    rows = random_rows(3000)
    rows[:800] = REPEATS[repeat](rows[0])
    index_of(rows[:built], workers=1).save(tmp_path / "a.index")
    index = wk.load(tmp_path / "a.index")
    index.add(range(built, 3000), rows[built:])
    index.save(tmp_path / "a.index")
    index = wk.load(tmp_path / "a.index")
    found = index.most_similar_batch(list(rows[800:1200]), topn=1)
    assert np.mean([pairs[0][0] == row for row, pairs in enumerate(found, 800)]) > 0.97
    if repeat != "zero":
        assert {key for key, _ in index.most_similar(5, topn=799)} == set(range(800)) - {5}
        assert index.most_similar(5, topn=1, exclude=range(799))[0][0] == 799
    assert len(index.most_similar(900, topn=3000)) > 2980


def test_crowded_rows_keep_their_exact_cosines():
    vectors = wk.KeyedVectors(list(range(5000)), random_rows(5000, 2))
    found = vectors.approximate_index().neighbours(3)[1]
    np.testing.assert_allclose(found, vectors.neighbours(3)[1], atol=1e-5)


@posix
@pytest.mark.parametrize("action", ["add", "search"])
def test_ctrl_c_leaves_a_whole_index(action, tmp_path, monkeypatch):
    monkeypatch.setattr(approximate, "_ROWS_AT_ONCE", 500)
    rows = random_rows(100_000)
    index = index_of(rows[:1000])
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            if action == "add":
                index.add(range(1000, len(rows)), rows[1000:])
            while True:
                index.neighbours()
    finally:
        signal.signal(signal.SIGINT, handler)
    index.save(tmp_path / "a.index")
    index = wk.load(tmp_path / "a.index")
    last = len(index) - 1
    assert last < len(rows) - 1 and index.most_similar(rows[last], topn=1)[0][0] == last


@posix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_can_use_an_index_that_another_thread_was_using():
    rows, stop = random_rows(1000), threading.Event()
    index = index_of(rows)

    def serve():
        while not stop.is_set():
            index.most_similar_batch(range(300))
            index.add([len(index)], random_rows(len(index))[:1])

    (server := threading.Thread(target=serve)).start()
    try:
        for _ in range(3):
            stop.wait(0.02)
            if not (child := os.fork()):
                try:
                    signal.alarm(20)
                    index.add(["new"], [rows[7]])
                    os._exit(index.most_similar(7)[0][0] != "new")
                finally:
                    os._exit(2)
            assert os.waitpid(child, 0)[1] == 0
    finally:
        stop.set()
        server.join()
