"""What one call with one short text costs a classifier, beside fastText."""

import time
import timeit

import numpy as np

from benchmarks.harness import DATA

TEXT = "where is my new card"


def predict(path, calls, peer_tool):
    """Microseconds of CPU time for a call: the best of five series."""
    if peer_tool:
        import fasttext

        model = fasttext.load_model(str(path)).f

        def call():
            # What its predict() does, which itself fails with NumPy 2 when it makes the array.
            probabilities, labels = zip(*model.predict(TEXT + "\n", 1, 0.0, "strict"), strict=True)
            return labels, np.asarray(probabilities)

        series = timeit.repeat(call, number=calls, timer=time.thread_time)
    else:
        import wordkiln as wk

        ours = wk.load(path)
        series = timeit.repeat(lambda: ours.predict(TEXT), number=calls, timer=time.thread_time)
    return {"microseconds": 1e6 * min(series) / calls}


def run(bench):
    calls = 100 if bench.quick else 10_000
    for path in DATA / "fasttext/lid.176.ftz", min((DATA / "fasttext").glob("bank_*.bin")):
        theirs = bench.measure(f"{path.name}, fastText", predict, path, calls, True, peer=True)
        ours = bench.measure(f"{path.name}, wordkiln", predict, path, calls, False)
        bench.target(
            "times fastText's speed", theirs["microseconds"] / ours["microseconds"], ">=", 1
        )
