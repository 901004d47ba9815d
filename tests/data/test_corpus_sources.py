"""Input as people have it, near misses, and a corpus's life after reading."""

import copy
import io
import json
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import wordkiln as wk
from wordkiln.formats.kiln import read_kiln, write_kiln

SAME = ["bom.txt", "crlf.txt", "cr.txt", "tabs.txt", "nbsp.txt", "latin1.txt", "utf16.txt"]
SAME += [f"plain.txt.{ending}" for ending in ("gz", "bz2", "xz", "zst")]


@pytest.mark.parametrize("tokenizer", ["words", "whitespace", str.split])
@pytest.mark.parametrize("name", SAME)
def test_awkward_files(data, name, tokenizer):
    encoding = {"latin1.txt": "latin-1", "utf16.txt": "utf-16"}.get(name, "utf-8")
    corpus = wk.Corpus(data / f"awkward/c_{name}", tokenizer=tokenizer, encoding=encoding)
    assert (corpus.n_sentences, corpus.n_tokens, len(corpus.counts)) == (200, 2000, 20)
    assert list(corpus) == list(wk.Corpus(data / "awkward/c_plain.txt"))


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.txt", b"a b\r\n" * 99_999 + b"na\xefve", {}, "a.txt, line 100000.*encoding="),
        ("a.txt", b"a\n\xef b", {"tokenizer": str.split}, "line 2.*encoding="),
        ("a.txt", b"a\nb\n\x81", {"encoding": "cp1252"}, "line 3: not valid cp1252"),
        ("a.txt", b"a\nb\0", {}, "line 2: NUL.*encoding="),
        ("a.txt", b"a\n" + b"b" * 65_536 + b" c", {}, "line 2.*65,535"),
        ("a.txt", b" \n", {}, "empty"),
        ("a.gz", b"\x1f\x8b\x08\0", {}, "cut short"),
        ("a.xz", b"plain text, not xz", {}, "damaged"),
        ("a.csv", b"id,text\n1,a b", {}, "column=.*'id', 'text'"),
        ("a.csv", b"id;text\n1;a b", {"column": "txet"}, "'id', 'text'"),
        ("a.csv", b'id,text\n1,"a\n2,b', {"column": "text"}, "line 2.*not closed"),
        ("a.csv", b"id,text\n1,a, b", {"column": "text"}, "line 2: 3 cells"),
        ("a.jsonl", b'{"body": "a"}', {"column": "text"}, "'body'"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_bad_files(tmp_path, name, content, options, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(wk.WordkilnError, match=message):
        list(wk.Corpus(tmp_path / name, **options))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", '\ufefftext,id\r\n"a,\r\nb",1\r\n,2\r\nc d,3'),
        ("a.csv", "Report\n\nid; Text \n1;a, b\n;\n2;c d\n"),
        ("a.csv", "text\na,b\nc d\n"),
        ("a.tsv", 'id\ttext\n1\t"a b\n2\t"c" d\n'),
        ("a.jsonl", '{"text": "a b"}\n\n{"text": null}\n{}\n{"text": ["c", "d"]}'),
    ],
)
def test_tables(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert list(wk.Corpus(tmp_path / name, column="text")) == [["a", "b"], ["c", "d"]]


def test_folders_globs_and_standard_input(tmp_path, monkeypatch):
    for name in ["b.txt", "a/z.txt", ".git/x.txt", ".hidden"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"in {name}")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"in a/z.txt\nin b.txt")))
    paths = [tmp_path / "a", tmp_path / "b.txt"]
    for source in [tmp_path, f"{tmp_path}/**/*.txt", paths, reversed(paths), "-"]:
        assert list(wk.Corpus(source, tokenizer="whitespace")) == [
            ["in", "a/z.txt"],
            ["in", "b.txt"],
        ]
    with pytest.raises(wk.MissingFileError, match=r"Did you mean 'b\.txt'"):
        wk.Corpus(tmp_path / "b.text")


def test_data_frames_and_rows():
    frame = pytest.importorskip("pandas").DataFrame({"text": ["a b", None, np.nan, "c"], "id": 1})
    for source, column in [(frame.text, None), (frame, "text"), (frame.to_dict("records"), "text")]:
        assert list(wk.Corpus(source, column=column)) == [["a", "b"], ["c"]]
    with pytest.raises(wk.CorpusError, match="column="):
        wk.Corpus(frame)


@pytest.mark.parametrize("wrap", [list, iter])
@pytest.mark.parametrize(
    ("items", "message"),
    [
        (["a.txt", "notes/b.txt"], "file names"),
        (["the", "cat", "sat"], "flat list"),
        ([1, 2, 3], "flat list"),
        (["a b", None], "Sentence 2.* is None"),
        ([["a"], ["b", "c", None]], "Sentence 2.*token 3.* is None"),
        ([["a", 1.5]], "float"),
        ([["a" * 65_536]], "65,535"),
        (["a b", "c " + "a" * 65_536], "Sentence 2.*65,535"),
        ([], "empty"),
    ],
)
def test_near_misses(items, message, wrap):
    with pytest.raises(wk.WordkilnError, match=message):
        list(wk.Corpus(wrap(items)))


def test_short_texts_are_no_near_miss():
    assert wk.Corpus(["yes", "no", "thank you"]).n_tokens == 4


def test_a_failed_generator_does_not_become_a_shorter_corpus():
    corpus = wk.Corpus(map(lambda n: [1 // n], [1, 0, 1]))  # noqa: C417
    with pytest.raises(ZeroDivisionError):
        list(corpus)
    with pytest.raises(wk.CorpusError, match="failed earlier"):
        list(corpus)


def test_threads_share_one_reading():
    corpus = wk.Corpus([i, i] for i in range(50_000))
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: corpus.n_tokens, range(4))) == {100_000}


def test_copies(tmp_path):
    (tmp_path / "a.txt").write_text("A b\nc")
    for clone in [copy.deepcopy, lambda corpus: pickle.loads(pickle.dumps(corpus))]:
        for source in [tmp_path / "a.txt", (text for text in ["A b", "c"])]:
            assert list(clone(wk.Corpus(source))) == [["a", "b"], ["c"]]
        assert clone(wk.Corpus(["A b"], tokenizer=lambda text: [text])).counts == {"A b": 1}


def test_saving(tmp_path):
    wk.Corpus([["A", 1], ["1"]]).save(tmp_path / "a.kiln")
    loaded = wk.load(tmp_path / "a.kiln")
    assert list(loaded) == [["A", 1], ["1"]]
    assert loaded.tokenize("A b,") == ["A", "b,"]
    wk.Corpus(["a b"], tokenizer=list).save(tmp_path / "b.kiln")
    with pytest.raises(wk.StateError, match="could not be saved"):
        wk.Corpus.load(tmp_path / "b.kiln").tokenize("a")


@pytest.mark.parametrize(
    "ids", [[0, 2, -3], [0, 1, -4], [0, -3, 1], [-1, 0, 1, -3], [0, 0, -3], []]
)
def test_damaged_ids(tmp_path, ids):
    wk.Corpus(["a b"]).save(tmp_path / "a.kiln")
    file = read_kiln(tmp_path / "a.kiln")
    arrays = file.arrays | {"ids": np.array(ids, np.int32)}
    write_kiln(tmp_path / "b.kiln", "Corpus", file.metadata, arrays)
    with pytest.raises(wk.FormatError, match="damaged"):
        wk.Corpus.load(tmp_path / "b.kiln")


@pytest.mark.parametrize("tokenizer", [str.split, "words"])
def test_an_open_or_named_file_that_shrinks(tmp_path, tokenizer):
    class Shrinking(io.FileIO):
        def read(self, size):
            block = super().read(size)
            os.truncate(self.name, 0)
            return block

    (path := tmp_path / "a.txt").write_text("a b c\n" * 100_000)
    with Shrinking(path) as file, pytest.raises(wk.CorpusError, match="became shorter"):
        list(wk.Corpus(file, tokenizer=tokenizer))
    path.write_text("a b c\n" * 100_000)
    with pytest.raises(wk.CorpusError, match="became shorter"):
        list(wk.Corpus(path, tokenizer=lambda line: os.truncate(path, 0) or line.split()))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize(("wrap", "status"), [(list, 4), (iter, 1)])
def test_a_child_forked_while_another_thread_reads(wrap, status):
    started, forked, parent = threading.Event(), threading.Event(), os.getpid()

    def tokenizer(text):
        if os.getpid() == parent:
            started.set()
            forked.wait()
        return text.split()

    corpus = wk.Corpus(wrap(["a b", "c d"]), tokenizer=tokenizer)
    with ThreadPoolExecutor(1) as pool:
        tokens = pool.submit(lambda: corpus.n_tokens)
        started.wait()
        if not (child := os.fork()):
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(30)
            try:
                os._exit(corpus.n_tokens)
            finally:
                os._exit(isinstance(sys.exception(), wk.CorpusError))
        forked.set()
    assert (tokens.result(), os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) == (4, status)


UNDER_A_CAP = """
import os, resource, wordkiln as wk
wk.Corpus
used = int(open("/proc/self/statm").read().split()[0]) * os.sysconf("SC_PAGE_SIZE")
resource.setrlimit(resource.RLIMIT_AS, (used + (12 << 20),) * 2)
print(wk.Corpus(["a b", "c d", "e f"]).n_tokens)
for texts in ([n, -n] for n in range(10**8)), (f"a{n} b{n}" for n in range(10**8)):
    try:
        wk.Corpus(texts).n_tokens
    except wk.OutOfMemoryError:
        print("refused")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_reading_under_a_memory_cap():
    done = subprocess.run([sys.executable, "-c", UNDER_A_CAP], capture_output=True, text=True)
    assert done.stdout.split() == ["6", "refused", "refused"], done.stderr


@pytest.mark.filterwarnings("ignore::wordkiln.WordkilnWarning")
@pytest.mark.parametrize("phrases", [None, wk.Phrases(min_count=1, threshold=0.1)])
@pytest.mark.parametrize("kind", ["list", "jsonl", "csv", "folder"])
def test_lsa_documents_keep_their_numbers(tmp_path, kind, phrases):
    texts = [None, "a b a b a", "zzz", None, "c b c b c", "yyy"]
    source, column = [text or "" for text in texts], None
    if kind == "folder":
        for number, text in enumerate(source):
            (tmp_path / f"{number}.txt").write_text(text)
        source = tmp_path
    elif kind != "list":
        rows = [json.dumps({"id": 1} | ({"text": text} if text else {})) for text in texts]
        if kind == "csv":
            rows = ["id,text", *(f"1,{text}" if text else "1" for text in texts)]
        source, column = tmp_path / f"a.{kind}", "text"
        source.write_text("\n".join(rows))
    corpus = wk.Corpus(source, column=column, max_vocab_size=3, phrases=phrases)
    model = wk.LSA(corpus, vector_size=2, min_count=1).train()
    assert np.flatnonzero(model.dv.vectors.any(axis=1)).tolist() == [1, 4]
    assert len(model.dv) == 6 and bool(corpus.phrases) == bool(phrases)
    np.testing.assert_allclose(model.dv[4], model.fold_in(texts[4]), atol=1e-5)
