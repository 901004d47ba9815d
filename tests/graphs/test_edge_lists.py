import gzip
import io
import json

import numpy as np
import pytest

import wordkiln as wk
from wordkiln.data.graphs.edge_lists import read_edges

pytestmark = pytest.mark.filterwarnings("error")

PLAIN = [("1", "2"), ("2", "03"), ("03", "1")]
NAMED = [("Ann Lee", "Zoë"), ("Zoë", "C#"), ("C#", "Ann Lee")]
WEIGHTED = [("1", "2", 1.5), ("2", "03", 2.0), ("03", "1", 3.0)]


def edges_of(source, columns=None, header=None):
    edges = read_edges(source, columns, header, "utf-8")
    pairs = [(edges.nodes[a], edges.nodes[b]) for a, b in edges.pairs]
    if edges.weights is None:
        return pairs
    return [(*pair, weight) for pair, weight in zip(pairs, edges.weights, strict=True)]


def edges_in(text, *options):
    return edges_of(io.BytesIO(text.encode()), *options)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 2\n2 03\n03 1", PLAIN),
        ("\ufeff1\t2\r\n\r\n2\t03\r\n03\t1\r\n", PLAIN),
        ("  1   2\n2\t03 # a remark\n#2 9\n03 1 \n", PLAIN),
        ("# Nodes: 3\n# FromNodeId\tToNodeId\n1\t2\n2\t03\n03\t1\n", PLAIN),
        ("%%MatrixMarket matrix coordinate pattern\n%made\n3 3 3\n1 2\n2 03\n03 1\n", PLAIN),
        ("Who knows whom,\n,\nleft,right\n1, 2\n2, 03\nleft,right\n03, 1\n", PLAIN),
        ("Friends\n1|2\n2|03\n03|1\n", PLAIN),
        (",0,1\n0,1,2\n1,2,03\n2,03,1\n", PLAIN),
        ("id,to,from,time\n7,2,1,5\n8,03,2,6\n9,1,03,7\n", PLAIN),
        ("1 2 {}\n2 03 {'kind': 'a b'}\n03 1 {}\n", PLAIN),
        ('sep=;\n"Source";"Target"\n"Ann Lee";Zoë\nZoë;C#\nC#;Ann Lee\n', NAMED),
        ("hero1,hero2\nAnn Lee,Zoë\nZoë,C#\nC#,Ann Lee\n", NAMED),
        ('"Ann Lee" Zoë\nZoë C#\nC# "Ann Lee"\n', NAMED),
        ("#a\t#b\n#b\t#c\n", [("#a", "#b"), ("#b", "#c")]),
        ("node1 node2\nnode2 node3\n", [("node1", "node2"), ("node2", "node3")]),
        ("user_a user_b\nx y\n", [("x", "y")]),
        ("1 2 1.5\n2 03 2\n03 1 3e0\n", WEIGHTED),
        ("% konect\n1 2 1.5 99\n2 03 2 98\n03 1 3 97\n", WEIGHTED),
        ("a;b;calls\n1;2;1,500\n2;03;2\n03;1;3\n", WEIGHTED),
        ("Source,Target,Type,Id,Weight\n1,2,U,0,1.5\n2,03,U,1,2\n03,1,U,2,3\n", WEIGHTED),
        ('from,to,note,weight\n1,2,"a\n\nb",1.5\n2,03,,2\n03,1,,3\n', WEIGHTED),
        ("1 2 {'weight': 1.5}\n2 03 {'a': 1, 'weight': 2}\n03 1 {'weight': np.int64(3)}", WEIGHTED),
    ],
)
def test_files_as_people_save_them(text, expected):
    assert edges_in(text) == expected


@pytest.mark.parametrize("before", [0, 1, 60_000])
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1,2,-1", ": the weight '-1'"),
        ("1,2,nan", ": the weight 'nan'"),
        ("1,2,heavy", ": the weight 'heavy'"),
        ('1,2,"1,234"', ": the weight '1,234'"),
        ("1,2,", " has no weight"),
        ("1,2", " has no weight"),
        ("1,,3", " has no node"),
        (",2,3", " has no node"),
        ("1,2,3,4", " has 4 cells"),
    ],
)
def test_a_bad_line_is_refused_with_its_number(before, line, message):
    with pytest.raises(wk.CorpusError, match=f"line {before + 1}{message}"):
        edges_in("5,6,1\n" * before + f"{line}\n" + "6,7,2\n" * 3)


def test_the_fast_and_the_careful_reader_agree():
    rows = np.random.default_rng(0).integers(1, 999, (60_000, 3)).tolist()
    lines = [f"n{a}\té{b}\t{weight}\n" for a, b, weight in rows]
    lines.insert(45_000, "# from here on it is read line by line\n")
    assert edges_in("".join(lines)) == [(f"n{a}", f"é{b}", weight) for a, b, weight in rows]


def test_options_settle_what_is_ambiguous():
    text = "pupil,tutor\na,b\nb,c\nc,a\na,d\nb,d\n"
    with pytest.warns(wk.WordkilnWarning, match="header=True"):
        edges_in(text)
    assert edges_in(text, None, True)[0] == ("a", "b")
    assert edges_in(text, ("tutor", "pupil"))[0] == ("b", "a")
    assert edges_in("from to\nto go\n", None, False) == [("from", "to"), ("to", "go")]
    with pytest.raises(wk.CorpusError, match="columns="):
        edges_in("a likes b\nb knows c\n")
    assert edges_in("a likes b\nb knows c\n", (0, 2)) == [("a", "b"), ("b", "c")]


def test_folders_json_and_arrays(tmp_path):
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress(b"1 2 1.5\n"))
    records = [{"weight": w, "target": b, "source": a} for a, b, w in WEIGHTED[1:]]
    (tmp_path / "b.txt").write_text("from,to,weight\n2,03,2\n03,1,3\n")
    assert edges_of(tmp_path) == WEIGHTED
    (tmp_path / "c.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
    assert edges_of(tmp_path / "c.jsonl") == edges_of(records) == WEIGHTED[1:]
    assert edges_of(np.array([[1, 2, 0.5]])) == edges_of([(1, 2, {"weight": 0.5})]) == [(1, 2, 0.5)]


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_frames_and_parquet(library, tmp_path):
    frames, parquet = pytest.importorskip(library), pytest.importorskip("pyarrow.parquet")
    columns = {"Target": [2, 3], "Source": [1, 2], "weight": [0.5, 1]}
    parquet.write_table(pytest.importorskip("pyarrow").table(columns), tmp_path / "edges.parquet")
    for source in frames.DataFrame(columns), columns, tmp_path / "edges.parquet":
        assert edges_of(source) == [(1, 2, 0.5), (2, 3, 1)]
    with pytest.raises(wk.CorpusError, match=r"Row 2 \(index 1\) has no weight"):
        edges_of(frames.DataFrame(columns | {"weight": [0.5, None]}))
