import gzip
import json
import math

import numpy as np
import pytest

import wordkiln as wk

QUERIES = {"q1": "lost card", "q2": "roses", "q3": "xyzzy", "unjudged": "fee"}


@pytest.fixture
def relevant(index):
    first, second = ([key for key, _ in index.search(QUERIES[id], 12)] for id in ("q1", "q2"))
    return {
        "q1": {first[0]: 0, first[1]: 1, first[2]: 2, first[11]: 1},
        "q2": {second[0]: 1},
        "q3": {5: 1},
    }


def test_the_measures_of_a_known_ranking(index, relevant):
    score = wk.evaluate.retrieval(index, QUERIES, relevant)
    first = (1 / math.log2(3) + 2 / 2) / (2 + 1 / math.log2(3) + 1 / 2)
    assert score.by_query == pytest.approx({"q1": first, "q2": 1, "q3": 0})
    assert (score.ndcg, score.recall, score.mrr) == pytest.approx(((first + 1) / 3, 5 / 9, 0.5))
    keywords = wk.evaluate.retrieval(index, QUERIES, relevant, method="keywords")
    assert score.baseline == keywords.baseline and score.baseline.ndcg == keywords.ndcg
    assert str(score).startswith("hybrid:   nDCG@10 0.507") and "\nkeywords: " in str(score)


@pytest.mark.parametrize("topn", [1, 10])
def test_it_agrees_with_pytrec_eval(index, make_texts, topn):
    pytrec_eval, chance = pytest.importorskip("pytrec_eval"), np.random.default_rng(0)
    queries = {f"q{number}": text for number, text in enumerate(make_texts(40, seed=2))}
    relevant = {
        id: {
            str(key): int(chance.integers(4)) for key in chance.choice(120, chance.integers(1, 30))
        }
        for id in queries
    }
    # trec_eval has its own order for equal scores, so it is given ranks.
    run = {
        id: {str(key): -rank for rank, (key, _) in enumerate(index.search(text, topn))}
        for id, text in queries.items()
    }
    names = f"ndcg_cut_{topn}", f"recall_{topn}", "recip_rank"
    theirs = pytrec_eval.RelevanceEvaluator(relevant, set(names)).evaluate(run).values()
    ours = wk.evaluate.retrieval(index, queries, relevant, topn=topn)
    expected = [sum(each[name] for each in theirs) / 40 for name in names]
    assert [ours.ndcg, ours.recall, ours.mrr] == pytest.approx(expected) and ours.ndcg > 0


def test_lists_of_keys_or_of_single_keys(index):
    best = [hits[0][0] for hits in index.search_batch(["card", "roses"])]
    for relevant in best, np.array(best), [{key} for key in best]:
        assert wk.evaluate.retrieval(index, ["card", "roses"], relevant).ndcg == 1


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("qrels/test.tsv", "query-id\tcorpus-id\tscore\n", "{}\t{}\t{}\n"),
        ("qrels.tsv.gz", "Judged in May\n\nQuery-ID;Corpus-ID;Score\r\n", "{};{};{}\r\n"),
        ("qrels.test.tsv", "", "{} 0 {} {}\n"),
    ],
)
def test_a_folder_in_the_layout_of_beir(index, relevant, tmp_path, name, header, row):
    records = (json.dumps({"_id": id, "text": text}) + "\n" for id, text in QUERIES.items())
    (tmp_path / "queries.jsonl").write_text("".join(records))
    (tmp_path / "qrels").mkdir()
    rows = (row.format(id, *judged) for id in relevant for judged in relevant[id].items())
    content = (header + "".join(rows)).encode()
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    expected = wk.evaluate.retrieval(index, QUERIES, relevant)
    assert wk.evaluate.retrieval(index, tmp_path) == expected
    assert wk.evaluate.retrieval(index, tmp_path / "queries.jsonl", tmp_path / name) == expected
    with pytest.raises(wk.MissingFileError, match="qrels/dev"):
        wk.evaluate.retrieval(index, tmp_path, split="dev")


def test_judgements_that_do_not_match_are_reported(index, tmp_path):
    for relevant, message in [
        ({"q9": [1]}, "not among the queries"),
        ({"q1": ["doc1"]}, "No relevant text is in the index"),
        ([[1]], "1 entries for 4 queries"),
        ({"q1": []}, "No query has"),
        (None, "relevant is needed"),
    ]:
        with pytest.raises(wk.OptionError, match=message):
            wk.evaluate.retrieval(index, QUERIES, relevant)
    with pytest.warns(wk.WordkilnWarning, match="1 of the 2 relevant"):
        wk.evaluate.retrieval(index, QUERIES, {"q1": [0, "gone"]})
    for content, message in [
        ("q1\t1\t1\nq1\t2\t1\nq1\t3\tyes\n", "line 3"),
        ("score\tcorpus-id\tquery-id\n1\t2\t3\n", "query's id first"),
    ]:
        (tmp_path / "qrels.tsv").write_text(content)
        with pytest.raises(wk.FormatError, match=message):
            wk.evaluate.retrieval(index, QUERIES, tmp_path / "qrels.tsv")


def test_keywords_match_the_published_bm25_on_scifact(data):
    corpus, columns = data / "scifact" / "corpus.jsonl.xz", ["title", "text"]
    glove = wk.KeyedVectors.load(data / "vectors" / "glove.6B.50d.top20k.txt")
    index = wk.TextIndex(corpus, "_id", glove, column=columns).train()
    score = wk.evaluate.retrieval(index, data / "scifact")
    assert score.queries == 300 and score.baseline.ndcg == pytest.approx(0.687, abs=0.005)
    assert score.ndcg > score.baseline.ndcg - 0.005  # though these vectors are poor
