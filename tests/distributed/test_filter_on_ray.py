import json

import pytest

import wordkiln as wk


def test_a_cluster_writes_what_one_machine_writes(cluster, tmp_path):
    pytest.importorskip("ray.data")
    model = wk.Classifier(["plum pear", "saw drill"] * 9, ["fruit", "tool"] * 9).train()
    (shards := tmp_path / "in").mkdir()
    for number in range(3):
        records = ({"id": n, "text": ["plum", "saw"][n % (number + 2) > 0]} for n in range(50))
        (shards / f"{number}.jsonl").write_text("".join(json.dumps(r) + "\n" for r in records))
    (shards / "3.jsonl").write_text('{"text": "plum"}\n{"text"\n')
    options = {"model": model, "keep": "fruit", "add": True}
    with pytest.raises(wk.FormatError, match=r"3\.jsonl, line 2"):
        wk.filter(shards, tmp_path / "failed", address="auto", **options)
    options["set_aside"] = tmp_path / "bad"
    report = wk.filter(shards, tmp_path / "there", address="auto", **options)
    assert report == wk.filter(shards, tmp_path / "here", **options) and report.kept == 56
    here, there = (
        {file.name: file.read_bytes() for file in (tmp_path / name).iterdir()}
        for name in ("here", "there")
    )
    assert here == there
