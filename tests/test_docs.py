"""Every Python example in the README and the docs runs, and every link leads somewhere."""

import re
from pathlib import Path

import pytest

import wordkiln as wk

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FILES_IN_EXAMPLES = {
    "articles.txt": "corpus/prose.txt",
    "glove.txt": "vectors/glove.6B.50d.top20k.txt",
    "questions-words.txt": "eval/questions-words.txt",
    "wordsim353.csv": "eval/wordsim353.csv",
    "bias": "bias",
    "banking77": "banking77",
}


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.fixture
def readers_folder(data, tmp_path, monkeypatch):
    for name, source in FILES_IN_EXAMPLES.items():
        (tmp_path / name).symlink_to(data / source)
    (tmp_path / "articles").mkdir()
    lines = (tmp_path / "articles.txt").read_bytes().splitlines(keepends=True)
    for start in range(0, len(lines), 100):
        (tmp_path / "articles" / f"{start:05}.txt").write_bytes(
            b"".join(lines[start : start + 100])
        )
    monkeypatch.chdir(tmp_path)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, readers_folder):
    names, missing = {}, []
    for example in examples(page):
        try:
            exec(compile(example, page.name, "exec"), names)
        except (wk.MissingExtraError, ModuleNotFoundError) as error:
            missing.append(str(error))
    if missing:
        pytest.skip(f"{len(missing)} of {page.name}'s examples: {'; '.join(missing)}")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", path.read_text("utf-8").lower(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
