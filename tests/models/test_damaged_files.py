"""A damaged file gives a FormatError, or a model that is safe to use. It never crashes."""

import contextlib
import json
import os
import warnings

import numpy as np
import pytest
from model_zoo import TEXT, data_for, every_model, trained
from safetensors.numpy import save_file

import wordkiln as wk
from wordkiln.formats.kiln import read_kiln, write_kiln

ROUNDS = int(os.environ.get("WORDKILN_FUZZ_ROUNDS", "60"))
ODD_VALUES = [None, -1, 0, 3, 2**70, 1e308, "x", [], {}, [[]], True]


def use(path):
    """Open the file and run native code on all that it holds. Returns how far that got."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        with contextlib.suppress(wk.FormatError):
            wk.KeyedVectors.load(path)
        try:
            model = wk.load(path)
        except wk.FormatError:
            return "refused"
        try:
            if hasattr(model, "predict"):
                model.predict(["t1w1", "t1w2"])
            if hasattr(type(model), "wv"):
                model.wv.most_similar(model.wv.index_to_key[0])
            more = data_for(type(model).__name__.lower(), TEXT[:9])
            model.update(more, **({"epochs": 1} if "epochs" in model.options else {}))
        except wk.WordkilnError:
            return "opened"
    return "used"


@every_model
def test_a_cut_file_is_refused(name, tmp_path):
    trained(name).save(tmp_path / "whole")
    assert use(tmp_path / "whole") == "used"
    content = (tmp_path / "whole").read_bytes()
    for length in (0, 5, 9, 40, len(content) // 2, len(content) - 1):
        (tmp_path / f"cut{length}").write_bytes(content[:length])
        assert use(tmp_path / f"cut{length}") == "refused"


def mutate_bytes(random, original, path):
    content = bytearray(original.read_bytes())
    header = 8 + int.from_bytes(content[:8], "little")
    content[random.integers(header)] = random.choice(list(b'0123456789-",[]{x\0\xff'))
    path.write_bytes(content)


def mutate_array(random, original, path):
    file = read_kiln(original)
    name = random.choice(sorted(file.arrays))
    array = file.arrays[name].copy()
    if array.size and random.random() < 0.7:
        value = random.choice([-1, -2, 0, 1, 10**6, 2**31 - 1, -(2**31), 2**63 - 1])
        array.flat[random.integers(array.size)] = value.astype(array.dtype)
    else:
        array = [array[1:], array.astype(np.float64), array[None]][random.integers(3)]
    write_kiln(path, file.kind, file.metadata, {**file.arrays, name: array})


def mutate_metadata(random, original, path):
    file = read_kiln(original)
    entry = file.metadata
    while isinstance(entry[key := random.choice(sorted(entry))], dict) and random.random() < 0.9:
        entry = entry[key]
    entry[key] = ODD_VALUES[random.integers(len(ODD_VALUES))]
    write_kiln(path, file.kind, file.metadata, file.arrays)


@every_model
@pytest.mark.parametrize("mutate", [mutate_bytes, mutate_array, mutate_metadata])
def test_a_mutated_file_is_refused_or_safe(name, mutate, tmp_path):
    trained(name).save(tmp_path / "original")
    outcomes = set()
    for seed in range(ROUNDS):
        mutate(np.random.default_rng(seed), tmp_path / "original", tmp_path / str(seed))
        outcomes.add(use(tmp_path / str(seed)))
    # A checksum covers the header. The other mutations come with new checksums, and some of them
    # must get past the checks, or no native code would have been tried.
    assert outcomes >= ({"refused"} if mutate is mutate_bytes else {"refused", "used"})


def test_files_from_elsewhere_are_named(tmp_path):
    with pytest.raises(wk.MissingFileError):
        wk.load(tmp_path / "absent")
    save_file({"a": np.zeros(1)}, tmp_path / "other")
    with pytest.raises(wk.FormatError, match="not one that wordkiln wrote"):
        wk.load(tmp_path / "other")
    save_file({}, tmp_path / "newer", {"wordkiln": json.dumps({"format_version": 99})})
    with pytest.raises(wk.FormatError, match=r"version 99.*Upgrade"):
        wk.load(tmp_path / "newer")
