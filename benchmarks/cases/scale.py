"""Ten times the text, in lines and as one single line, with the same vocabulary."""

from functools import partial

from benchmarks.harness import Bench
from benchmarks.trainers import SKIPGRAM, ours


def run(bench: Bench) -> None:
    job, text = partial(ours, "Word2Vec", **SKIPGRAM | {"epochs": 1}), bench.corpus().read_bytes()
    jobs, paths = {"wiki17m, one epoch": partial(job, bench.corpus())}, []
    for label, piece in (("lines", text), ("one-line", text.replace(b"\n", b" "))):
        paths.append(path := bench.scratch / f"tenfold-{label}.txt")
        with path.open("wb") as file:
            file.writelines([piece] * 10)
        jobs[f"ten times, {label}"] = partial(job, path, min_count=10 * SKIPGRAM["min_count"])
    once, *tenfold = bench.in_turns(jobs)
    for path, found in zip(paths, tenfold, strict=True):
        path.unlink()
        bench.target(f"{path.stem}, time ratio", found["seconds"] / once["seconds"], "<=", 11)
        bench.target(f"{path.stem}, heap ratio", found["heap_mb"] / once["heap_mb"], "<=", 1.25)
