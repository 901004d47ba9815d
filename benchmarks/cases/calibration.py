"""What the classifier's calibration costs in time and accuracy, and how right it is."""

import lzma
from functools import partial

from benchmarks.cases.classifier import examples
from benchmarks.harness import DATA, Bench, Figures, measured

Pairs = list[tuple[str, str]]


def emotions(part: str) -> Pairs:
    """The comments of GoEmotions that have one label."""
    with lzma.open(DATA / f"goemotions/{part}.tsv.xz", "rt", encoding="utf-8") as file:
        rows = (line.rstrip("\n").split("\t") for line in file)
        return [(text, label) for text, label in rows if "," not in label]


def trained(train: Pairs, test: Pairs, calibrate: bool) -> Figures:
    from wordkiln import Classifier

    texts, labels = map(list, zip(*train, strict=True))
    with measured(figures := Figures()):
        model = Classifier(texts, labels, workers=2, calibrate=calibrate).train()
    score = model.evaluate(*map(list, zip(*test, strict=True)))
    return figures | {"accuracy": 100 * score.accuracy, "error": score.calibration_error}


def run(bench: Bench) -> None:
    sets = {name: examples(bench, name) for name in ("banking77", "imdb")}
    sets["goemotions"] = emotions("train")[: 2000 if bench.quick else None], emotions("test")
    for name, data in sets.items():
        ways = {f"{name}, uncalibrated": False, f"{name}, calibrated": True}
        plain, found = bench.in_turns({n: partial(trained, *data, way) for n, way in ways.items()})
        bench.target("time, over that without", found["seconds"] / plain["seconds"], "<=", 1.25)
        bench.target("calibration error", found["error"], "<=", 0.03)
        bench.target("accuracy gained", found["accuracy"] - plain["accuracy"], ">=", -0.5)
