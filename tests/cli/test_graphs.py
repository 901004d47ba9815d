from pathlib import Path

import numpy as np

import wordkiln as wk


def test_training_on_a_graph_is_as_in_python(shell):
    Path("edges.csv").write_text("a,b,calls\nX,y,1\ny,Z,2\nZ,X,3\nZ,w,1\n")
    flags = "--p 0.5 --q 2 --walk-length 9 --walks-per-node 40 --directed --edge-columns 1,a"
    shell(f"train edges.csv --graph {flags} --header -o graph.kiln --seed 3 --workers 1")
    options = {"length": 9, "per_node": 40, "directed": True, "columns": (1, "a"), "seed": 3}
    walks = wk.Walks("edges.csv", p=0.5, q=2, **options)
    expected = wk.Word2Vec(walks, seed=3, workers=1).train().wv
    assert list(wk.load("graph.kiln").wv) == list(expected)
    assert np.array_equal(wk.load("graph.kiln").wv.vectors, expected.vectors)
    walks.save("walks.kiln")
    assert shell.json("train walks.kiln --graph -o again.kiln")["tokens"] == walks.n_tokens


def test_options_that_do_not_apply_are_refused(shell):
    assert "Give --graph too" in shell.error("train text.txt -o out.kiln --q 2", 2)
    assert "no option --phrases" in shell.error("train text.txt -o out.kiln --graph --phrases", 2)
    assert "for text" in shell.error("train text.txt -o out.kiln --graph --model classifier", 2)


def test_a_saved_recommender_is_described_and_scored(shell):
    baskets = [[f"Item-{n}", f"Item-{n + 20}"] for n in range(20)]
    wk.Recommender(baskets * 5).train().save("shop.kiln")
    Path("later.txt").write_text("".join(" ".join(basket) + "\n" for basket in baskets))
    assert shell.json("info shop.kiln")["words"] == 40
    (score,) = shell.json("evaluate shop.kiln --held-out later.txt --topn 1")
    assert score["hit_rate"] == score["item_knn"] == 1
