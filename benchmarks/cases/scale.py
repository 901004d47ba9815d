"""Ten times the text, in lines and as one single line, with the same vocabulary."""

from benchmarks.harness import Bench
from benchmarks.trainers import SKIPGRAM, ours


def run(bench: Bench) -> None:
    options, text = SKIPGRAM | {"epochs": 1}, bench.corpus().read_bytes()
    once = bench.measure("wiki17m, one epoch", ours, "Word2Vec", bench.corpus(), **options)
    options["min_count"] *= 10
    for label, piece in (("lines", text), ("one-line", text.replace(b"\n", b" "))):
        path = bench.scratch / f"tenfold-{label}.txt"
        with path.open("wb") as file:
            file.writelines([piece] * 10)
        found = bench.measure(f"ten times, {label}", ours, "Word2Vec", path, **options)
        path.unlink()
        bench.target("time over wiki17m's", found["seconds"] / once["seconds"], "<=", 11)
        bench.target("heap over wiki17m's", found["heap_mb"] / once["heap_mb"], "<=", 1.25)
