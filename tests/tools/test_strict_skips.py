import shutil
import subprocess
import sys
from pathlib import Path

TESTS = """
import pytest
def test_expected(): pytest.skip("some of export.md's examples need spacy, torch")
def test_one_library_too_many(): pytest.skip("some of export.md's examples need gensim, torch")
@pytest.mark.skipif(True, reason="no browser")
def test_marked(): pass
@pytest.mark.xfail
def test_known_failure(): assert False
"""


def test_only_the_listed_skips_pass(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "conftest.py", tmp_path)
    (tmp_path / "test_some.py").write_text(TESTS)
    (tmp_path / "test_module.py").write_text("import pytest; pytest.importorskip('absent')")
    options = ["-q", "--strict-skips", "--continue-on-collection-errors"]
    command = [sys.executable, "-m", "pytest", *options]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "1 failed, 1 skipped, 1 xfailed, 2 errors" in done.stdout
