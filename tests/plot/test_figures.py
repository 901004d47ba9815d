import io
import json
import subprocess
import sys
from itertools import combinations
from types import SimpleNamespace
from xml.etree import ElementTree

import click
import numpy as np
import pytest
from click.testing import CliRunner
from samples import topic_sentences

import wordkiln as wk
from wordkiln.cli.plot import command
from wordkiln.engine.state import Epoch

matplotlib = pytest.importorskip("matplotlib")
pytest.importorskip("sklearn")
METHODS = ["pca", "tsne", pytest.param("umap", marks=pytest.mark.heavy)]


def labels(figure):
    return {text.get_text(): text for text in figure.axes[0].texts if text.get_text()}


def test_importing_needs_no_extra():
    code = "import sys, wordkiln.plot, wordkiln.export, wordkiln.debias; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "wordkiln.plot" in loaded
    assert not {"matplotlib", "sklearn", "umap", "torch", "spacy", "scipy"} & set(loaded)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("count", [1, 2, 3, 4, 10, 60])
def test_maps_keep_clusters_together_and_labels_apart(kv, method, count):
    if method == "umap":
        pytest.importorskip("umap")
    words = [f"{'abc'[n % 3]}{n // 3}" for n in range(count)]
    figure = wk.plot.words(kv, words, method=method)
    figure.draw_without_rendering()
    drawn = labels(figure)
    assert list(drawn) == words
    boxes = [matplotlib.text.Text.get_window_extent(text) for text in drawn.values()]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    points = np.array([text.xy for text in drawn.values()])
    assert np.isfinite(points).all()
    if count >= 10:
        nearest = np.linalg.norm(points[:, None] - points, axis=2).argsort(axis=1)[:, 1]
        assert (nearest % 3 == np.arange(count) % 3).all()


def test_words_stay_text(kv, awkward):
    figure = wk.plot.words(kv, {"_$a$": awkward, "b": ["a0"]}, title=r"$\bad$")
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(image := io.BytesIO(), format="svg")
    texts = {node.text for node in ElementTree.fromstring(image.getvalue()).findall(".//{*}text")}
    assert texts == {*map(str, awkward), "_$a$", "b", "a0", r"$\bad$"}
    assert figure._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize("letter", ["\x1b", "\0", "\t", "\ud800", "\uffff"])
def test_control_characters_in_a_title_are_spelt_out(kv, letter):
    figure = wk.plot.words(kv, 3, title=f"10\xa0km{letter}\r\nbelow")
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(image := io.BytesIO(), format="svg")
    texts = {node.text for node in ElementTree.fromstring(image.getvalue()).findall(".//{*}text")}
    assert texts > {f"10\xa0km{repr(letter)[1:-1]}", "below"}


def test_what_is_left_out_is_told(kv):
    with pytest.warns(wk.WordkilnWarning, match="lack 1 of the 2 words"):
        assert list(labels(wk.plot.words(kv, ["A0", "zebra"]))) == ["a0"]
    heap = wk.KeyedVectors([f"word{n}" for n in range(80)], np.ones((80, 3)))
    with pytest.warns(wk.WordkilnWarning, match="of 80 labels found no room"):
        wk.plot.words(heap, method="tsne")


def test_arrows_of_one_relation_are_parallel():
    things = np.eye(5)[:3] * 3
    kv = wk.KeyedVectors(list("abcABC"), np.vstack([things - np.eye(5)[4], things + np.eye(5)[4]]))
    texts = wk.plot.analogies(kv, [("a", "A"), ("b", "B"), ("c", "C")]).axes[0].texts
    arrows = [np.subtract(text.xy, text.xyann) for text in texts if not text.get_text()]
    np.testing.assert_allclose(arrows, [[2 / 10**0.5, 0]] * 3, atol=1e-6)


def test_loss_curves():
    model = SimpleNamespace(history=[Epoch(0, 3.0, 4.0), Epoch(1, 2.0, 3.5)])
    lines = wk.plot.loss(model).axes[0].lines
    assert [line.get_xydata().tolist() for line in lines] == [[[1, 3], [2, 2]], [[1, 4], [2, 3.5]]]
    with pytest.raises(wk.NotTrainedError):
        wk.plot.loss({"new": SimpleNamespace(history=[])})


def test_bias_shows_the_ends_of_the_axis(kv):
    pairs, words = [("a0", "b0")], kv.index_to_key[31:]
    axis = wk.debias.direction(kv, pairs)
    ax = wk.plot.bias(kv, wk.debias.hard(kv, pairs), pairs, words, limit=4).axes[0]
    ranked = sorted((kv.similarity(word, axis), str(word)) for word in words)
    cosines, names = zip(*ranked[:2], *ranked[-2:], strict=True)
    assert tuple(label.get_text() for label in ax.get_yticklabels()) == names
    before, after = (np.array(dots.get_offsets())[:, 0] for dots in ax.collections[1:])
    np.testing.assert_allclose([before, after], [cosines, [0] * 4], atol=1e-5)
    assert ax.get_xlabel().endswith("a0 →")


@pytest.fixture
def folder(kv, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kv.save("v.kiln")
    (tmp_path / "pairs.txt").write_text("a0 b0\na1 b1\n")
    return tmp_path


@pytest.mark.parametrize(
    ("line", "mark"),
    [
        ("--limit 5 -o out.PNG", b"\x89PNG"),
        ("a0 b0 --near 2 -o out.svg", b"<!-- b0 -->"),
        ("--words pairs.txt c0 --method pca -o out.html", b'"words":["c0"'),
        ("--analogies pairs.txt -o out.pdf", b"%PDF"),
        ("c0 c1 --bias pairs.txt --after v.kiln -o out.svg", b"<!-- after -->"),
    ],
)
@pytest.mark.filterwarnings("ignore:The vectors lack")
def test_command_writes_the_same_file_each_time(folder, line, mark):
    written = []
    for _ in range(2):
        result = CliRunner().invoke(command, f"v.kiln {line} --json", catch_exceptions=False)
        written.append((folder / json.loads(result.stdout)["output"]).read_bytes())
    assert mark in written[0]
    assert written[0] == written[1]


def test_command_draws_a_saved_models_loss(folder):
    wk.Word2Vec(topic_sentences(200), vector_size=8, epochs=2).train().save("m.kiln")
    CliRunner().invoke(command, "m.kiln --loss -o loss.svg", catch_exceptions=False)
    assert b"<!-- mean loss -->" in (folder / "loss.svg").read_bytes()


@pytest.mark.parametrize(
    "line", ["-o x.doc", "--loss -o x.html", "--loss --near 3 -o x.png", "--bias p -o x.png"]
)
def test_command_refuses_options_that_would_go_unused(folder, line):
    assert CliRunner().invoke(command, f"v.kiln {line}").exit_code == click.UsageError.exit_code
