import bz2
import csv
import gzip
import io
import json
import lzma
import os
import pickle
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import wordkiln as wk
from wordkiln.cli import main
from wordkiln.filtering import lines, reading, separated
from wordkiln.filtering.blocks import BadRecord, Layout
from wordkiln.filtering.fields import text_in
from wordkiln.io.streams import reading as decompressed

WORDS = {"fruit": "plum pear café", "tool": "saw drill file", "bird": "wren owl crow"}
TEXTS = [f"{words} {n}" for n in range(40) for words in WORDS.values()]


@pytest.fixture(scope="module")
def model():
    return wk.Classifier(list(WORDS.values()) * 20, list(WORDS) * 20, deterministic=True).train()


@pytest.fixture(autouse=True)
def in_folder_with_small_blocks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for module in reading, separated:
        monkeypatch.setattr(module, "BLOCK_BYTES", 200)


def put(name, data):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(data.encode() if isinstance(data, str) else data)


def got(name):
    with decompressed(name) as stream:
        return stream.read()


def jsonl(texts):
    return "".join(f'{{ "id":{n}.0e0, "text" : {json.dumps(t)}}}\n' for n, t in enumerate(texts))


def fruit_lines(text):
    return "".join(line for line in text.splitlines(True) if "plum" in line).encode()


def tree(folder):
    return sorted(p.relative_to(folder).as_posix() for p in Path(folder).rglob("*") if p.is_file())


@pytest.mark.parametrize("workers", [1, 3])
def test_shards_keep_their_names_their_order_and_their_bytes(model, workers):
    text = jsonl(TEXTS)
    packers = {"a.jsonl": bytes, "x/b.json.gz": gzip.compress, "x/y/c.jsonl.xz": lzma.compress}
    for name, pack in (packers := packers | {"d.ndjson.bz2": bz2.compress}).items():
        put(f"in/{name}", pack(text.encode()))
    put("in/_SUCCESS", "")
    put("in/README.md", "About this data set")
    report = wk.filter("in", "out", model, keep="fruit", dropped="rest", workers=workers)
    assert tree("out") == tree("rest") == sorted(packers)
    for name in packers:
        assert got(f"out/{name}") == fruit_lines(text)
        assert got(f"rest/{name}").count(b"\n") == 80
    assert Path("out/x/b.json.gz").read_bytes()[:2] == b"\x1f\x8b"
    assert (report.read, report.kept, report.dropped, report.shards) == (480, 160, 320, 4)
    assert report.by_label == {"fruit": (160, 160), "tool": (160, 0), "bird": (160, 0)}
    assert str(report).startswith("Kept 160 of 480 records (33.3%) in 4 shards.")
    assert pickle.loads(pickle.dumps(report)) == report


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("in/*/*.jsonl", ["x/a.jsonl"]),
        ("in/x/a.jsonl", ["a.jsonl"]),
        (["in/x/a.jsonl", "in/b.jsonl"], ["b.jsonl", "x/a.jsonl"]),
        ("in.zip", ["b.jsonl", "x/a.jsonl"]),
    ],
)
def test_every_kind_of_source(model, source, names):
    with zipfile.ZipFile("in.zip", "w") as archive:
        for name in "x/a.jsonl", "b.jsonl":
            put(f"in/{name}", jsonl(TEXTS))
            archive.write(f"in/{name}", name)
    assert wk.filter(source, "out/", model, keep="fruit").kept == 40 * len(names)
    assert tree("out") == names


def test_shards_are_joined_into_one_file_of_any_compression(model):
    put("in/a.jsonl", '\ufeff{"text":"plum"}')
    put("in/b.jsonl", '\ufeff{"text":"pear"}\r\n\n{"text":"saw"}')
    put("in/c.jsonl", "")
    wk.filter("in", "all.jsonl.zst", model, keep="fruit")
    assert got("all.jsonl.zst").decode() == '\ufeff{"text":"plum"}\n{"text":"pear"}\r\n'
    wk.filter("in/c.jsonl", "none.jsonl.gz", model, keep="fruit")
    assert (
        gzip.decompress(Path("none.jsonl.gz").read_bytes())
        == b""
        != Path("none.jsonl.gz").read_bytes()
    )
    with pytest.raises(wk.OptionError, match="keeps the format"):
        wk.filter("in", "all.parquet", model, keep="fruit")


@pytest.mark.parametrize("objective", ["softmax", "hierarchical", "one-vs-all"])
@pytest.mark.parametrize("threshold", [0.05, 0.3, 0.7])
def test_the_rule_follows_the_probabilities(objective, threshold):
    texts, labels = list(WORDS.values()) * 5, [1, 2, 3] * 5
    model = wk.Classifier(texts, labels, objective=objective, deterministic=True).train()
    words, random = " ".join(WORDS.values()).split(), np.random.default_rng(0)
    texts = [" ".join(random.choice(words, 4)) for _ in range(100)]
    put("a.txt", "\n".join(texts) + "\n")
    reached = [{label for label, _ in each} for each in model.predict_batch(texts, 3, threshold)]
    for options, is_kept in [
        ({"keep": ["1", "__label__2"]}, lambda found: found & {1, 2}),
        ({"drop": 3}, lambda found: 3 not in found),
        ({"keep": 1, "drop": 2}, lambda found: 1 in found and 2 not in found),
        ({}, bool),
    ]:
        wk.filter("a.txt", "b.txt", model, threshold=threshold, **options)
        expected = [text for text, found in zip(texts, reached, strict=True) if is_kept(found)]
        assert got("b.txt").decode().splitlines() == expected


def test_fields_are_added_and_never_replace_one(model):
    put("a.jsonl", '{"doc":{"body":"plum\\npear"},"label":7} \r\n{"Doc.Body":"saw"}')
    wk.filter("a.jsonl", "b.jsonl", model, column="doc.body", add="kind")
    first, second = map(json.loads, got("b.jsonl").splitlines())
    score = pytest.approx(model.predict("plum pear")[0][1], abs=1e-6)
    assert list(first.items())[1:] == [("label", 7), ("kind", "fruit"), ("kind_score", score)]
    assert second["kind"] == "tool"
    with pytest.raises(wk.FormatError, match="line 1: it already has a field 'label'"):
        wk.filter("a.jsonl", "b.jsonl", model, column="doc.body", add=True, set_aside="c.jsonl")


def test_lines_of_text_stay_whole_and_in_step(model):
    put("a.txt", "plum\n\nsaw\rdrill\r\nowl")
    assert wk.filter("a.txt", "b.txt", model, add=True, column="text").read == 4
    rows = [line.split("\t") for line in got("b.txt").decode().split("\n")]
    assert [row[0] for row in rows] == ["plum", "", "saw\rdrill", "owl"]
    assert [rows[at][1] for at in (0, 2, 3)] == ["fruit", "tool", "bird"]


BAD = {
    b'{"text": "plum"': "not valid JSON",
    b'{"text": "plum"} {"text": "pear"}': "not valid JSON",
    b'{"text": "plum", "n": 01}': "not valid JSON",
    b'{"text": null}': "holds null",
    b'{"body": "plum", "a": {"b": 1}}': "no field 'text'.*'body', 'a.b'",
    b'{"text": "plum", "by": "caf\xe9"}': "not valid UTF-8",
    b'["plum"]': "not a JSON object",
    b'{"text": "plum", "a": ' + b"[" * 100_000: "not valid JSON",
}


@pytest.mark.parametrize("line", BAD, ids=range(len(BAD)))
def test_a_bad_record_stops_the_run_or_is_set_aside(model, line):
    put("in/a.jsonl", jsonl(TEXTS).encode() + line + b"\n" + jsonl(TEXTS).encode())
    put("in/b.jsonl", jsonl(TEXTS))
    with pytest.raises(wk.FormatError, match=rf"a\.jsonl, line 121: .*{BAD[line]}.*set_aside="):
        wk.filter("in", "out", model, keep="fruit")
    assert not [name for name in os.listdir("out") if name.endswith("a.jsonl")]
    report = wk.filter("in", "out", model, keep="fruit", set_aside="bad")
    assert (report.read, report.kept, report.set_aside) == (361, 120, 1)
    assert tree("bad") == ["a.jsonl"] and got("bad/a.jsonl") == line + b"\n"


def test_a_damaged_shard_is_never_taken_for_a_short_one(model):
    put("a.jsonl.gz", gzip.compress(jsonl(TEXTS).encode())[:-30])
    with pytest.raises(wk.FormatError, match="cut short"):
        wk.filter("a.jsonl.gz", "b.jsonl", model, keep="fruit", set_aside="c.jsonl")
    put("a.json", json.dumps([{"text": "plum"}], indent=1))
    with pytest.raises(wk.FormatError, match="one JSON array"):
        wk.filter("a.json", "b.jsonl", model, keep="fruit", set_aside="c.jsonl")
    assert tree(".") == ["a.json", "a.jsonl.gz"]


KEYS = st.sampled_from(["a", "b", "é", 'q"'])
VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@given(
    st.lists(st.tuples(st.text(st.characters()), VALUES, st.booleans()), min_size=1, max_size=6),
    st.lists(st.tuples(st.integers(0, 10**6), st.sampled_from(list(b'"\\{}[],:0e-u \xc3\xed')))),
)
def test_the_native_reader_agrees_with_pythons(records, damage):
    written = (json.dumps({"b": v, "a": {"b": t}}, ensure_ascii=a) for t, v, a in records)
    data = bytearray("".join(line + "\n" for line in written).encode(errors="replace"))
    for place, byte in damage[:3]:
        data[place % (len(data) - 1)] = byte
    data = b"{}\n" + bytes(data)
    reader = lines.LineReader("a", Layout("a.b", (), ("x",)), is_json=True)
    [block] = [parse() for parse in reader.blocks(lines.whole_lines(iter([data]), False)[1])]
    for at, line in enumerate(data.split(b"\n")[:-1]):
        try:
            expected = text_in(json.loads(line.decode(), strict=False), "a.b")
        except (ValueError, BadRecord):
            assert at in block.faults or at in block.blanks
        else:
            found = block.texts.data[block.texts.offsets[at] : block.texts.offsets[at + 1]]
            assert at not in block.faults and bytes(found) == expected


@pytest.mark.parametrize(("separator", "end"), [(",", "\r\n"), (";", "\n"), ("\t", "\r")])
def test_rows_of_a_table_keep_their_bytes(model, separator, end):
    head = f"\ufeffExport{end}{end}ID|Text|note{end}".replace("|", separator)
    rows = [f'007|"plum{end}""pear"""|a', "8|saw|b", "", "9|café", "10|plum|c||"] * 10
    rows = [row.replace("|", separator) + end for row in rows]
    put("a.csv", head + "".join(rows))
    assert wk.filter("a.csv", "b.csv", model, keep="fruit").read == 40
    assert got("b.csv").decode() == head + "".join(r for r in rows if "plum" in r or "é" in r)
    wk.filter("a.csv", "b.csv", model, add=True)
    table = list(csv.reader(io.StringIO(got("b.csv").decode(), ""), delimiter=separator))
    assert table[2] == ["ID", "Text", "note", "label", "score"]
    assert [row[3] for row in table[3:]] == ["fruit", "tool", "fruit", "fruit"] * 10
    assert {len(row) for row in table[2:]} == {5}


def test_bad_rows_of_a_table(model):
    put("a.csv", b'id,text\n1,plum\n2,saw,more\n3\n4,caf\xe9\n\n5,"open\n6,pear\n7,"plum"\n')
    with pytest.raises(wk.FormatError, match="line 3: it has 3 cells"):
        wk.filter("a.csv", "b.csv", model, keep="fruit")
    wk.filter("a.csv", "b.csv", model, keep="fruit", set_aside="c.csv")
    assert got("b.csv") == b'id,text\n1,plum\n6,pear\n7,"plum"\n'
    assert got("c.csv") == b'id,text\n2,saw,more\n3\n4,caf\xe9\n5,"open\n'


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_another_encoding(model, encoding):
    put("a.csv", "id,text\n1,café\n2,saw\n".encode(encoding))
    with pytest.raises(wk.FormatError, match=f'encoding=.*"{encoding}"'):
        wk.filter("a.csv", "b.csv", model, keep="fruit")
    wk.filter("a.csv", "b.csv", model, keep="fruit", encoding=encoding)
    assert got("b.csv").decode() == "id,text\n1,café\n"


@pytest.mark.parametrize("column", ["text", "doc.body", "turns.0", "coded"])
def test_parquet_keeps_its_schema(model, column):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    texts = [*TEXTS, None]
    columns = {"id": arrow.array(range(121), "uint8"), "text": texts, "turns": [[t] for t in texts]}
    columns |= {"doc": [t and {"body": t} for t in texts]}
    columns |= {"coded": arrow.array(texts).dictionary_encode()}
    table = arrow.table(columns, metadata={"origin": "a test"})
    parquet.write_table(table, "a.parquet", row_group_size=50, compression="zstd")
    with pytest.raises(wk.FormatError, match="row 121"):
        wk.filter("a.parquet", "b.parquet", model, keep="fruit", column=column)
    options = {"keep": "fruit", "column": column, "add": True, "set_aside": "c.parquet"}
    wk.filter("a.parquet", "b.parquet", model, **options)
    kept = parquet.read_table("b.parquet")
    assert kept.select(table.schema.names).schema.equals(table.schema)
    assert kept.select(table.schema.names).to_pylist() == table.to_pylist()[:120:3]
    assert kept.schema.metadata[b"origin"] == b"a test"
    assert kept["label"].to_pylist() == ["fruit"] * 40
    assert kept["score"][0].as_py() == pytest.approx(model.predict(TEXTS[0])[0][1])
    assert parquet.read_metadata("b.parquet").row_group(0).column(0).compression == "ZSTD"
    assert parquet.read_table("c.parquet")["id"].to_pylist() == [120]
    piped = io.BytesIO()
    assert wk.filter(io.BytesIO(got("b.parquet")), piped, model, drop="bird").kept == 40
    assert parquet.read_table(piped).to_pylist() == kept.to_pylist()


def test_an_input_is_never_overwritten(model):
    put("in/a.jsonl", text := jsonl(TEXTS))
    Path("linked").mkdir()
    os.link("in/a.jsonl", "linked/a.jsonl")
    for source, options in [
        ("in", {"output": "in"}),
        ("in", {"output": "in/kept"}),
        ("in", {"output": "linked"}),
        ("in/*.jsonl", {"output": "out", "set_aside": "in"}),
        ("in/a.jsonl", {"output": "./in/../in/a.jsonl"}),
        ("in", {"output": "out", "dropped": "out/"}),
    ]:
        with pytest.raises(wk.FileError, match="Name another"):
            wk.filter(source, model=model, keep="fruit", **options)
    assert got("in/a.jsonl").decode() == text and tree(".") == ["in/a.jsonl", "linked/a.jsonl"]


KILLED_IN_THE_THIRD_SHARD = """
import os, signal
import wordkiln as wk
from wordkiln.filtering.lines import ByteSink
def prepare(sink, records, usual=ByteSink.prepare):
    if sink.name.endswith("2.jsonl"):
        os.kill(os.getpid(), signal.SIGTERM)
    return usual(sink, records)
ByteSink.prepare = prepare
wk.filter("in", "out", "model.kiln", keep="fruit", workers=1)
"""


def test_a_killed_run_goes_on_where_it_stopped(model):
    model.save("model.kiln")
    for number in range(4):
        put(f"in/{number}.jsonl", jsonl(TEXTS))
    killed = subprocess.run([sys.executable, "-c", KILLED_IN_THE_THIRD_SHARD])
    assert abs(killed.returncode) == signal.SIGTERM
    assert sorted(Path("out").glob("[0-9]*")) == [Path("out/0.jsonl"), Path("out/1.jsonl")]
    written = Path("out/0.jsonl").stat()
    report = wk.filter("in", "out", "model.kiln", keep="fruit")
    assert (report.resumed, report.read, report.by_label["fruit"].kept) == (2, 480, 160)
    assert os.path.samestat(written, Path("out/0.jsonl").stat())
    assert sorted(os.listdir("out")) == [f"{number}.jsonl" for number in range(4)]


@pytest.mark.parametrize("change", ["nothing", "rule", "model", "input", "output"])
def test_a_finished_shard_is_done_again_after_any_change(model, change):
    put("in/0.jsonl", jsonl(TEXTS))
    put("in/1.jsonl", "{")
    with pytest.raises(wk.FormatError):
        wk.filter("in", "out", model, keep="fruit", workers=1)
    put("in/1.jsonl", "")
    if change in ("input", "output"):
        put({"input": "in/0.jsonl", "output": "out/0.jsonl"}[change], jsonl(TEXTS[:9]))
    chosen = model.quantize() if change == "model" else model
    report = wk.filter("in", "out", chosen, keep="tool" if change == "rule" else "fruit")
    assert report.resumed == (change == "nothing")


def test_mistakes_in_the_call(model):
    put("a.txt", "plum\n")
    for options, message in [
        ({"keep": "frut"}, "Did you mean 'fruit'"),
        ({}, "nothing to do"),
        ({"keep": []}, "no label"),
        ({"keep": "fruit", "drop": ["fruit"]}, "both"),
        ({"threshold": 65}, "at most 1"),
        ({"add": True, "address": "local"}, "must be a folder"),
    ]:
        with pytest.raises(wk.OptionError, match=message):
            wk.filter("a.txt", "b.txt", model, **options)
    assert tree(".") == ["a.txt"]


@pytest.mark.parametrize(
    ("text", "header"), [(jsonl(TEXTS), b""), ("id,text\n1,plum\n2,saw\n", b"id,text\n")]
)
def test_the_command_in_a_pipe(model, text, header):
    model.save("model.kiln")
    line = ["filter", "model.kiln", "--drop", "tool,bird"]
    result = CliRunner().invoke(main, line, input=gzip.compress(text.encode()))
    assert result.stdout_bytes == header + fruit_lines(text)
    assert result.stderr.startswith("Kept ")


def test_the_command_on_a_folder(model):
    model.save("model.kiln")
    put("in/a.jsonl", jsonl(TEXTS))
    line = "filter model.kiln in -o out --keep fruit --threshold 0.5 --add-as kind --json"
    report = json.loads(CliRunner().invoke(main, line).stdout)
    assert report["by_label"]["fruit"] == {"read": 40, "kept": 40}
    assert json.loads(got("out/a.jsonl").splitlines()[0])["kind"] == "fruit"
    assert (
        "it is the model" in CliRunner().invoke(main, "filter model.kiln in -o model.kiln").stderr
    )


def test_fasttexts_language_identifier_decides_as_fasttext_does(data):
    expected = (data / "fasttext/lid.176.expected.tsv").read_text("utf-8").splitlines()
    rows = [line.split("\t") for line in expected]
    put("a.jsonl", "".join(f'{{"text":{row[0]}}}\n' for row in rows))
    wk.filter("a.jsonl", "b.jsonl", data / "fasttext/lid.176.ftz", add=True)
    for row, record in zip(rows, map(json.loads, got("b.jsonl").splitlines()), strict=True):
        assert record["label"] == row[1].removeprefix("__label__")
        assert record["score"] == pytest.approx(float(row[2]), abs=1e-4)


def test_predict_carries_an_id_through(model):
    model.save("model.kiln")
    put("a.csv", "ticket,text\n007,plum\n=1+1,\n" + "".join(f"{n},saw\n" for n in range(3_000)))
    line = "predict model.kiln a.csv --id ticket --threshold 0.8 --workers 2"
    rows = [row.split("\t")[:2] for row in CliRunner().invoke(main, line).stdout.splitlines()]
    assert rows == [["007", "fruit"], ["'=1+1"], *([str(n), "tool"] for n in range(3_000))]
    piped = CliRunner().invoke(main, "predict model.kiln --id id --json", '{"id":7,"text":"owl"}')
    assert (found := json.loads(piped.stdout))["id"] == 7 and found["labels"][0]["label"] == "bird"


def test_a_table_of_one_column_keeps_its_empty_rows(model):
    put("a.csv", "text\nplum, pear\n\nsaw\ntext\n\n")
    assert wk.filter("a.csv", "b.csv", model, add=True).read == 4
    table = list(csv.reader(got("b.csv").decode().splitlines()))
    assert [row[0] for row in table] == ["text", "plum, pear", "", "saw", "text"]


def test_an_unbuffered_stream_gets_every_byte(model):
    class Slow(io.RawIOBase):
        taken = b""

        def write(self, data):
            self.taken += bytes(data[:7])
            return len(data[:7])

    wk.filter(io.BytesIO(jsonl(TEXTS).encode()), stream := Slow(), model, keep="fruit")
    assert stream.taken == fruit_lines(jsonl(TEXTS))


def test_setting_most_records_aside_is_warned_of(model):
    put("a.jsonl", jsonl(TEXTS))
    with pytest.warns(wk.WordkilnWarning, match="Most records"):
        wk.filter("a.jsonl", "b.jsonl", model, keep="fruit", column="txt", set_aside="c.jsonl")


def test_records_can_be_sent_to_the_null_device(model, monkeypatch):
    monkeypatch.setattr(Path, "unlink", lambda path, **_: path.is_char_device() and pytest.fail())
    put("in/a.jsonl", jsonl(TEXTS) + "{")
    put("in/b.jsonl", jsonl(TEXTS))
    report = wk.filter("in", "out", model, keep="fruit", set_aside=os.devnull, dropped=os.devnull)
    assert (report.kept, report.set_aside) == (80, 1)


@pytest.mark.parametrize("least", [0, 1])
def test_a_model_of_several_labels_decides_as_it_predicts(least):
    random, names = np.random.default_rng(0), list(WORDS)
    labels = [random.permutation(names)[: random.integers(least, 3)].tolist() for _ in range(600)]
    words = [[*(name for name in each if random.random() < 0.8), "a"] for each in labels]
    texts = list(map(" ".join, words))
    model = wk.Classifier(texts, labels, deterministic=True).train()
    put("a.txt", "\n".join(texts))
    for label in names:
        wk.filter("a.txt", "b.txt", model, keep=label)
        expected = [text for text in texts if label in dict(model.predict(text))]
        assert model.thresholds and got("b.txt").decode().splitlines() == expected
