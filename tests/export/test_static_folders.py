"""Folders of static models as other libraries write them, and exports that cannot be written."""

import json
import subprocess
import sys

import numpy as np
import pytest

import wordkiln as wk

ROWS = np.array([[1.5, -2], [0.25, 3]], np.float32)


@pytest.fixture
def folder(tmp_path):
    """As sentence-transformers saves a model."""
    pytest.importorskip("tokenizers")
    wk.export.static_model(wk.KeyedVectors(["up", "down"], ROWS), tmp_path)
    (tmp_path / "config.json").unlink()
    return tmp_path


def write_matrix(folder, dtype, content):
    layout = {"dtype": dtype, "shape": [2, 2], "data_offsets": [0, len(content)]}
    header = json.dumps({"embedding.weight": layout}).encode()
    (folder / "model.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + content)


def test_every_width_of_float_is_read_or_named(folder):
    halves = (ROWS.view(np.uint32) >> 16).astype("<u2")
    for dtype, rows in ("BF16", halves), ("F16", ROWS.astype("<f2")), ("F64", ROWS.astype("<f8")):
        write_matrix(folder, dtype, rows.tobytes())
        assert wk.KeyedVectors.load(folder).vectors.tolist() == ROWS.tolist()
    write_matrix(folder, "F8_E4M3", bytes(4))
    with pytest.raises(wk.FormatError, match="8-bit floats"):
        wk.KeyedVectors.load(folder)


@pytest.mark.parametrize("config", [None, {"normalize": False}])
@pytest.mark.parametrize("kind", ["Dense", "LayerNorm"])
def test_a_step_that_a_table_cannot_do_is_refused(folder, kind, config):
    if config:
        (folder / "config.json").write_text(json.dumps(config))
    steps = json.loads((folder / "modules.json").read_text())
    steps.append({"path": f"1_{kind}", "type": f"sentence_transformers.models.{kind}"})
    (folder / "modules.json").write_text(json.dumps(steps))
    with pytest.raises(wk.FormatError, match=f"has a {kind} step"):
        wk.KeyedVectors.load(folder)


def test_a_default_prompt_is_refused_and_an_unused_one_is_not(folder):
    settings = folder / "config_sentence_transformers.json"
    settings.write_text('{"prompts": {"query": "up "}, "default_prompt_name": null}')
    assert wk.KeyedVectors.load(folder).embed("down").tolist() == ROWS[1].tolist()
    settings.write_text('{"prompts": {"query": "up "}, "default_prompt_name": "query"}')
    with pytest.raises(wk.FormatError, match="prompt"):
        wk.KeyedVectors.load(folder)


FULL_DISK = """
import resource, sys, numpy as np, wordkiln as wk
vectors = wk.KeyedVectors(list(range(100)), np.full((100, 500), 0.1))
exports = wk.export.projector, wk.export.static_model
resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
for export in exports:
    try: export(vectors, sys.argv[1])
    except wk.FileError as error: print(error)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits")
def test_an_error_names_the_file_that_failed_and_leaves_none(tmp_path):
    printed = subprocess.check_output([sys.executable, "-c", FULL_DISK, tmp_path], text=True)
    projector, static = printed.splitlines()
    assert "vectors.tsv: " in projector and "model.safetensors: " in static
    assert not list(tmp_path.iterdir())


def test_a_static_model_is_exported_with_its_own_tokenizer(folder):
    wk.export.static_model(wk.KeyedVectors.load(folder), folder / "again", normalize=True)
    wk.export.static_model(wk.KeyedVectors.load(folder / "again"), folder / "third")
    assert wk.KeyedVectors.load(folder / "third").embed("Up!") == pytest.approx([0.6, -0.8])
