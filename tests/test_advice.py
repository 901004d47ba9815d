"""Advice in a message must work. Each case makes a mistake, finds the advice in the error or the
warning, and does as it says, which must then give neither."""
# ruff: noqa: E501

import ast
import re
import shlex
import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from samples import topic_sentences

import wordkiln as wk
from wordkiln.cli import main
from wordkiln.cli.files import save_vectors

# The mistake | what the message says | doing that. `read` reads a corpus, and `train` trains with
# small sizes.
IN_PYTHON = r"""
read("Some text. " * 40) | put it in a list | read(["Some text. " * 40])
read({"a b", "c d"}) | Sort it | read(sorted({"a b", "c d"}))
read([{"a", "b"}]) | Make it a list | read([["a", "b"]])
read([b"a b"]) | Decode it | read([b"a b".decode()])
read(["a b", None]) | put "" in its place | read(["a b", ""])
read(["text.txt"]) | [Path(name) for name in names] | read([Path("text.txt")])
read(texts[0] * 20) | write [words] | read([texts[0] * 20])
read("table.csv") | column= to pick the text from: 'text' | read("table.csv", column="text")
read(["a b"], column="text") | Leave column= out | read(["a b"])
read("quotes.tsv", column="text") | pass the open file without column= | read(opened("quotes.tsv"))
read("latin.txt") | encoding="latin-1" | read("latin.txt", encoding="latin-1")
read("wide.txt") | encoding="utf-16" | read("wide.txt", encoding="utf-16")
read("lists.txt") | tokenizer=ast.literal_eval | read("lists.txt", tokenizer=ast.literal_eval)
read("chinese.txt") | "characters" | read("chinese.txt", tokenizer="characters")
read("mixed") | 'folder/*.txt' | read("mixed/*.txt")
read(["a" * 70_000]) | a tokenizer= that cuts it | read(["a" * 70_000], tokenizer=list)
read(["a a b c"] * 3, max_vocab_size=1) | max_vocab_size of the Corpus to 3 | read(["a a b c"] * 3, max_vocab_size=3)
read("the cat") | put it in a list | read(["the cat"])
read("corpus.kiln") | Open it with wordkiln.load | wk.load("corpus.kiln")
wk.Phrases("text.txt") | Corpus(text, phrases=Phrases(...)) | read("text.txt", phrases=wk.Phrases())
wk.Corpus.load("model.kiln") | Use wordkiln.load | wk.load("model.kiln")
train(min_count=999) | Lower min_count | train(min_count=9)
train(vectorsize=8) | Did you mean 'vector_size' | train(vector_size=8)
train(architecture="skip-gram") | Did you mean 'skipgram' | train(architecture="skipgram")
train(init=kv, vector_size=5) | Pass vector_size=8 | train(init=kv, vector_size=8)
train(freeze=["t0w0"]) | Pass init= too | train(freeze=["t0w0"], init=kv)
train(source=wk.Corpus("table.csv", column="text"), column="text") | Pass column= to Corpus() instead | train(source=wk.Corpus("table.csv", column="text"))
train(wk.PPMI, vector_size=50) | Pass vector_size=40 or less | train(wk.PPMI, vector_size=40)
train(wk.LSA, vector_size=50) | Pass vector_size=40 or less | train(wk.LSA, vector_size=40)
train(wk.PPMI, shift=1000) | Lower shift | train(wk.PPMI, shift=1)
train(wk.GloVe, min_alpha=1) | Lower alpha | train(wk.GloVe, min_alpha=0.001)
train(wk.GloVe, wk.Cooccurrence(texts), window=3) | Pass window to Cooccurrence() | train(wk.GloVe, wk.Cooccurrence(texts, window=3))
wk.PPMI(np.eye(3) + 1, vector_size=2).train() | from_matrix(matrix, keys) | wk.PPMI.from_matrix(np.eye(3) + 1, list("abc"), vector_size=2).train()
wk.Cooccurrence(texts, context="sentence", window=3) | context="window" | wk.Cooccurrence(texts, context="window", window=3)
wk.Word2Vec(texts).train(patience=1) | Pass validation= too | wk.Word2Vec(texts, epochs=20).train(patience=1, validation=texts)
wk.Word2Vec(texts).wv | Call .train() | wk.Word2Vec(texts).train().wv
wk.load("model.kiln").train() | Call .update(corpus) | wk.load("model.kiln").update(texts)
train(wk.LSA).train() | Call .update(corpus) | train(wk.LSA).update(texts)
wk.NGramLM(texts).train().train() | Call .update(corpus) | wk.NGramLM(texts).train().update(texts)
wk.load("own.kiln").wv.embed(["t0w0"]) | wordkiln.load(path, tokenizer=that_function) | wk.load("own.kiln", tokenizer=str.split).wv.embed(["t0w0"])
wk.load("own.kiln").update(["t0w0 t0w1"]) | give lists of tokens | wk.load("own.kiln").update(texts)
wk.Corpus.load("v.txt") | KeyedVectors.load | wk.KeyedVectors.load("v.txt")
wk.debias.hard(kv, pairs, keep="t0w5") | Put a word in a list | wk.debias.hard(kv, pairs, keep=["t0w5"])
kv.most_similar_batch(["t0w0"], exclude=[["t0w1"], ["t0w2"]]) | one plain list for all | kv.most_similar_batch(["t0w0"], exclude=["t0w1", "t0w2"])
wk.KeyedVectors.load("corpus.kiln") | wordkiln.load opens it | wk.load("corpus.kiln")
wk.KeyedVectors.load("m.npy") | KeyedVectors(keys, numpy.load(path)) | wk.KeyedVectors(list(kv), np.load("m.npy"))
wk.KeyedVectors.load("v.txt", mmap=True) | Save it as one | wk.KeyedVectors.load("model.kiln", mmap=True)
wk.KeyedVectors.load("two.zip") | two.zip/v.txt | wk.KeyedVectors.load("two.zip/v.txt")
kv.save("out.npy") | End the name with .kiln | kv.save("out.kiln")
kv["t0w00"] | Did you mean 't0w0' | kv["t0w0"]
kv.embed("table.csv", column="text") | Pass Path(name) | kv.embed(Path("table.csv"), column="text")
kv.embed(texts, smoothing=0.1) | weighting="sif" | kv.embed(texts, smoothing=0.1, weighting="sif")
wk.align(kv, wk.KeyedVectors(range(40), kv.vectors)) | anchors=, a list of (source key, target key) | wk.align(kv, wk.KeyedVectors(range(40), kv.vectors), anchors=list(zip(kv, range(40))))
wk.debias.hard("v.txt", pairs) | KeyedVectors.load(path) | wk.debias.hard(wk.KeyedVectors.load("v.txt"), pairs)
wk.debias.leace(kv, pairs) | leace(kv, *zip(*pairs)) | wk.debias.leace(kv, *zip(*pairs))
wk.debias.neutralize(kv, pairs) | debias.direction(kv, pairs) | wk.debias.neutralize(kv, wk.debias.direction(kv, pairs))
wk.debias.subspace(kv, pairs, dimensions=2, method="mean") | use method="pca" | wk.debias.subspace(kv, pairs, dimensions=2, method="pca")
wk.debias.subspace(kv, pairs, dimensions=3) | lower dimensions | wk.debias.subspace(kv, pairs, dimensions=2)
wk.evaluate.stability([kv]) | another seed | wk.evaluate.stability([kv, train(seed=2)])
wk.evaluate.held_out(kv, texts, topn=40) | Lower topn | wk.evaluate.held_out(kv, texts, topn=5)
wk.evaluate.labels(kv, "topics.csv", "topic") | with column= too | wk.evaluate.labels(kv, "topics.csv", "topic", column="text")
wk.Classifier("text.txt").train() | Give labels beside the texts | wk.Classifier(texts, topics).train()
wk.Classifier("topics.csv", label="topic").train() | with column= | wk.Classifier("topics.csv", label="topic", column="text").train()
wk.Classifier(texts, topics, bucket=0, word_ngrams=2).train() | Pass word_ngrams=1 and max_n=0 | wk.Classifier(texts, topics, bucket=0, word_ngrams=1, max_n=0).train()
wk.Classifier(texts, topics).train().predict([["t0w0"], ["t1w0"]]) | use predict_batch | wk.Classifier(texts, topics).train().predict_batch([["t0w0"], ["t1w0"]])
"""
AT_THE_SHELL = r"""
train table.csv -o o.kiln | --column | train table.csv -o o.kiln --column text
train latin.txt -o o.kiln | --encoding | train latin.txt -o o.kiln --encoding latin-1
train chinese.txt -o o.kiln | --tokenizer | train chinese.txt -o o.kiln --tokenizer characters
train text.txt -o o.kiln --min-count 999 | --min-count | train text.txt -o o.kiln --min-count 9
train text.txt -o o.npy | End the name with .kiln or .txt | train text.txt -o o.txt
update v.txt text.txt | train --init | train text.txt --init v.txt -o o.kiln
train text.txt -o o.kiln --freeze-all | Give --init too | train text.txt -o o.kiln --freeze-all --init v.txt
train text.txt -o o.kiln --patience 1 | --validation | train text.txt -o o.kiln --patience 1 --validation text.txt
train text.txt -o o.kiln --model ppmi --vector-size 50 | --vector-size | train text.txt -o o.kiln --model ppmi --vector-size 40
update vectors.kiln text.txt | train --init | train text.txt --init vectors.kiln -o o.kiln
similar two.zip t0w0 | two.zip/v.txt | similar two.zip/v.txt t0w0
train topics.csv -o o.kiln --model classifier --column text | --label | train topics.csv -o o.kiln --model classifier --column text --label topic
evaluate v.txt --labels topics.csv | --label COLUMN and --column | evaluate v.txt --labels topics.csv --label topic --column text
simliar v.txt t0w0 | Did you mean 'similar' | similar v.txt t0w0
embed v.txt table.csv -o o.npy | --column | embed v.txt table.csv -o o.npy --column text
export v.txt --to model2vec -o o.vec | wordkiln convert | convert v.txt o.vec
debias v.txt --definitional pairs.txt --dimensions 2 --method mean | --method | debias v.txt --definitional pairs.txt --dimensions 2 --method pca
plot v.txt --loss -o o.png | wordkiln train | plot model.kiln --loss -o o.png
"""


def cases(table):
    rows = [line.split(" | ") for line in table.strip().splitlines()]
    return pytest.mark.parametrize(("mistake", "advice", "remedy"), rows, ids=[r[0] for r in rows])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, texts = tmp_path_factory.mktemp("advice"), topic_sentences(300)
    lines = "".join(" ".join(text) + "\n" for text in texts)
    files = {
        "text.txt": lines,
        "table.csv": "text,label\n" + lines.replace("\n", ",1\n"),
        "topics.csv": "text,topic\n" + "".join(f"{' '.join(t)},{t[0][:2]}\n" for t in texts),
        "quotes.tsv": 'text\n"one line\nanother line\nthe last"\n',
        "lists.txt": "".join(f"{text}\n" for text in texts),
        "chinese.txt": "".join(
            "".join(chr(0x4E00 + int(w[1] + w[3])) for w in text * 4) + "\n" for text in texts
        ),
        "pairs.txt": "t0w0 t1w0\nt0w1 t1w1\n",
        "mixed/a.txt": lines,
        "mixed/b.csv": "text,label\nsome words,1\n",
    }
    (folder / "mixed").mkdir()
    for name, content in files.items():
        (folder / name).write_text(content, "utf-8")
    (folder / "latin.txt").write_text(lines + "café au lait\n", "latin-1")
    (folder / "wide.txt").write_text(lines, "utf-16")
    (model := wk.Word2Vec(folder / "text.txt", vector_size=8).train()).save(folder / "model.kiln")
    own = wk.Corpus(folder / "text.txt", tokenizer=lambda text: text.split())
    wk.Word2Vec(own, vector_size=8).train().save(folder / "own.kiln")
    wk.Corpus(texts).save(folder / "corpus.kiln")
    (folder / "two").mkdir()
    for name in ("v.txt", "vectors.kiln", "two/v.txt", "two/w.txt"):
        save_vectors(model.wv, str(folder / name), None)
    shutil.make_archive(folder / "two", "zip", folder / "two")
    np.save(folder / "m.npy", model.wv.vectors)
    return folder


@cases(IN_PYTHON)
def test_in_python(mistake, advice, remedy, folder, monkeypatch):
    monkeypatch.chdir(folder)
    texts = topic_sentences(300)

    def train(kind=wk.Word2Vec, source=texts, **options):
        return kind(source, **{"vector_size": 8} | options).train()

    with open("quotes.tsv", encoding="utf-8") as file, warnings.catch_warnings():
        names = {"ast": ast, "np": np, "wk": wk, "Path": Path, "texts": texts, "train": train}
        names["read"] = lambda source, **options: wk.Corpus(source, **options).n_tokens
        names["topics"] = [text[0][:2] for text in texts]
        names["opened"] = lambda name: file
        names["kv"], names["pairs"] = wk.load("model.kiln").wv, [("t0w0", "t1w0"), ("t0w1", "t1w1")]
        warnings.simplefilter("error", wk.WordkilnWarning)
        with pytest.raises((wk.WordkilnError, wk.WordkilnWarning), match=re.escape(advice)):
            eval(mistake, names)
        eval(remedy, names)


@cases(AT_THE_SHELL)
@pytest.mark.filterwarnings("always::wordkiln.WordkilnWarning")
def test_at_the_shell(mistake, advice, remedy, folder, monkeypatch):
    if remedy.startswith("plot"):
        pytest.importorskip("matplotlib")
    monkeypatch.chdir(folder)
    assert advice in CliRunner().invoke(main, shlex.split(mistake), catch_exceptions=False).stderr
    result = CliRunner().invoke(main, shlex.split(remedy), catch_exceptions=False)
    assert (result.exit_code, result.stderr) == (0, "")


def test_no_flag_is_named_for_advice_that_needs_python(folder, monkeypatch):
    monkeypatch.chdir(folder)
    told = CliRunner().invoke(main, "train lists.txt -o o.kiln", catch_exceptions=False).stderr
    assert "tokenizer=ast.literal_eval" in told
    assert "--tokenizer" not in told
