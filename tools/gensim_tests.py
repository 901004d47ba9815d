"""Run gensim's own tests of word embeddings against the drop-in, from gensim's installed package.

    pip install gensim==4.4.0 testfixtures POT
    python tools/gensim_tests.py results/            # gensim first, once; then the drop-in
    python tools/gensim_tests.py results/ --failed   # again, only those that have not passed

It prints the share of the tests passing on gensim that pass on the drop-in, and fails under 85%.
"""

import argparse
import importlib
import importlib.util
import json
import os
import pkgutil
import subprocess
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path
from types import ModuleType
from unittest.mock import MagicMock
from xml.etree import ElementTree

TARGET = 0.85
MODULES = ("word2vec", "keyedvectors", "fasttext", "doc2vec", "phrases", "translation_matrix")
DROP_IN = "wordkiln.compat.gensim"
# It starts another process, which imports the real gensim. So it counts as failed.
NOT_OURS = "test_word2vec_stand_alone_script"
# test_fasttext imports this class, so pytest would run and count its tests twice.
REPEATED = "test_fasttext.TestWord2VecModel"


def stand_in() -> None:
    """Make every import of gensim give the drop-in, but for the tests and their data."""
    tests = Path(importlib.util.find_spec("gensim").origin).parent / "test"
    package = sys.modules["gensim"] = importlib.import_module(DROP_IN)
    for module in pkgutil.walk_packages(package.__path__, f"{DROP_IN}."):
        if not (name := module.name.removeprefix(f"{DROP_IN}.")).startswith("test"):
            sys.modules[f"gensim.{name}"] = importlib.import_module(module.name)
    package.test = sys.modules["gensim.test"] = ModuleType("gensim.test")
    package.test.__path__ = [str(tests)]
    sys.modules["gensim.corpora"] = MagicMock()  # for a fixture that only topic models' tests use
    # The tests also use two of gensim's helpers that have nothing to do with embeddings.
    package.utils.check_output = subprocess.check_output
    package.utils.RepeatCorpus = lambda corpus, count: list(islice(cycle(corpus), count))


def pytest_configure() -> None:
    if os.environ["GENSIM_TESTS_ON"] == "drop-in":
        stand_in()


def pytest_collection_modifyitems(items: list) -> None:
    skipped = set(json.loads(Path("skipped.json").read_text()))

    def name(item) -> str:
        return ".".join([item.path.stem, *item.nodeid.split("::")[1:]])

    items[:] = [i for i in items if name(i) not in skipped and not name(i).startswith(REPEATED)]


def outcomes(report: Path) -> dict[str, str]:
    """For each test "passed", or why it did not."""
    found = {}
    for case in ElementTree.parse(report).iter("testcase"):
        owner = case.get("classname")
        name = f"{owner[owner.rfind('test_') :]}.{case.get('name')}"
        faults = [part for part in case if part.tag in ("failure", "error", "skipped")]
        if not name.startswith(REPEATED):
            found[name] = faults[0].get("message", "").partition("\n")[0] if faults else "passed"
    return found


def run(library: str, skipped: list[str], selection: str) -> dict[str, str]:
    tests = Path(importlib.util.find_spec("gensim").origin).parent / "test"
    paths = os.pathsep.join(filter(None, [str(Path(__file__).parent), os.getenv("PYTHONPATH")]))
    with tempfile.TemporaryDirectory() as folder:  # the tests write to the current folder
        Path(folder, "skipped.json").write_text(json.dumps(skipped))
        command = [sys.executable, "-m", "pytest", "-q", "--tb=no", "--disable-warnings"]
        command += ["-p", "gensim_tests", "-p", "no:cacheprovider", "--junitxml=report.xml"]
        command += ["--continue-on-collection-errors", f"--rootdir={tests}", "-rN", "-k", selection]
        command += [str(tests / f"test_{module}.py") for module in MODULES]
        settings = {"PYTHONPATH": paths, "GENSIM_TESTS_ON": library, "TMPDIR": folder}
        subprocess.run(command, cwd=folder, env=os.environ | settings, check=False)
        return outcomes(Path(folder, "report.xml"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("results", type=Path, help="a folder that keeps the outcomes")
    parser.add_argument("--failed", action="store_true", help="keep the passes of the last run")
    parser.add_argument("-k", default="", help="run only these tests on the drop-in, as in pytest")
    options = parser.parse_args()
    options.results.mkdir(parents=True, exist_ok=True)
    baseline, latest = options.results / "gensim.json", options.results / "drop-in.json"
    if not baseline.exists():
        baseline.write_text(json.dumps(run("gensim", [], ""), indent=0))
    theirs = json.loads(baseline.read_text())
    counted = [name for name, outcome in theirs.items() if outcome == "passed"]
    ours = json.loads(latest.read_text()) if options.failed else {}
    ours |= {name: "runs gensim itself" for name in counted if name.endswith(NOT_OURS)}
    left = [name for name in counted if ours.get(name) != "passed" and NOT_OURS not in name]
    ours |= run("drop-in", [name for name in theirs if name not in left], options.k)
    latest.write_text(json.dumps(ours, indent=0))

    failed = [name for name in counted if ours.get(name) != "passed"]
    for name in filter(ours.get, failed):
        print(f"{name}: {ours[name][:160]}")
    for module in (*(f"test_{module}" for module in MODULES), "test_"):
        total, lost = (sum(name.startswith(module) for name in some) for some in (counted, failed))
        print(f"{module.removeprefix('test_') or 'all':20}{total - lost:4} of {total}")
    print(f"{1 - len(failed) / len(counted):.1%} pass; the target is {TARGET:.0%}.")
    return int(len(failed) > (1 - TARGET) * len(counted))


if __name__ == "__main__":
    sys.exit(main())
