"""What one call with one short text costs a classifier, beside fastText."""

import timeit

from benchmarks.harness import DATA

TEXT = "where is my new card"


def predict(path, calls, peer_tool):
    """Microseconds for a call: the best of five series."""
    if peer_tool:
        import fasttext

        # Its predict() also builds an array, which fails with NumPy 2. This is the call inside it.
        model = fasttext.load_model(str(path)).f
        series = timeit.repeat(lambda: model.predict(TEXT + "\n", 1, 0.0, "strict"), number=calls)
    else:
        import wordkiln as wk

        ours = wk.load(path)
        series = timeit.repeat(lambda: ours.predict(TEXT), number=calls)
    return {"microseconds": 1e6 * min(series) / calls}


def run(bench):
    calls = 100 if bench.quick else 10_000
    for path in DATA / "fasttext/lid.176.ftz", min((DATA / "fasttext").glob("bank_*.bin")):
        theirs = bench.measure(f"{path.name}, fastText", predict, path, calls, True, peer=True)
        ours = bench.measure(f"{path.name}, wordkiln", predict, path, calls, False)
        bench.target(
            "times fastText's speed", theirs["microseconds"] / ours["microseconds"], ">=", 1
        )
