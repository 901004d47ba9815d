"""fastText's .bin files, to and from the state of a `FastText`."""

import codecs
from typing import Any

import numpy as np

from wordkiln.compat.gensim._base import storage
from wordkiln.compat.gensim._base.errors import UnsupportedError
from wordkiln.errors import FormatError, warn
from wordkiln.formats import fasttext
from wordkiln.formats.gensim import Saved
from wordkiln.io.atomic import replacing
from wordkiln.io.streams import reading, writing
from wordkiln.io.text import checked_encoding
from wordkiln.models.foreign import from_fasttext
from wordkiln.models.word2vec import trees


def is_utf8(encoding: str) -> bool:
    return codecs.lookup(checked_encoding(encoding)).name.startswith("utf-8")


def read(source: Any, encoding: str) -> Saved:
    with storage.readable(source) as path, reading(path) as stream:
        if not fasttext.looks_like_fasttext(start := stream.read(256)):
            raise FormatError(
                f"{source} is no .bin file of fastText's. FastText.load opens a saved model, and "
                "KeyedVectors.load_word2vec_format a .vec file."
            )
        model = fasttext.read_model(path, stream, start)
    if model.arguments.model == fasttext.MODELS["supervised"]:
        raise UnsupportedError(f"{source} is a classifier. Open it with wordkiln.load.")
    saved = from_fasttext(model)
    if not is_utf8(encoding):
        vectors, spelt = saved.attributes["wv"].attributes, map(_bytes, model.words)
        vectors["index_to_key"] = [word.decode(encoding, "backslashreplace") for word in spelt]
        del vectors["vectors_vocab"]  # the words have other n-grams now
    return saved


def _bytes(word: str, encoding: str = "utf-8") -> bytes:
    return word.encode(encoding, "surrogateescape")


def write(target: Any, saved: Saved, encoding: str, lr_update_rate: int, word_ngrams: int) -> None:
    state, vectors = saved.attributes, saved.attributes["wv"].attributes
    words = vectors["index_to_key"]
    if odd := [word for word in words if not isinstance(word, str) or "\0" in word]:
        raise FormatError(f"fastText's format cannot hold the key {odd[0]!r}. Use save.")
    own, counts = np.array(vectors["vectors_vocab"]), vectors["expandos"]["count"].astype(np.int64)
    if fasttext.END in words:  # fastText gives it no n-grams
        own[words.index(fasttext.END)] = vectors["vectors"][words.index(fasttext.END)]
    outputs = state.get("syn1" if state["hs"] else "syn1neg", np.zeros_like(own))
    if state["hs"] and not np.array_equal(state["tree"], trees.fasttext_tree(counts)):
        warn(
            "fastText builds another tree for hs=1, so the output weights are written as zeros. "
            "The word vectors are whole. save keeps everything."
        )
        outputs = np.zeros_like(own)
    arguments = fasttext.Arguments(
        dim=int(state["vector_size"]),
        ws=int(state["window"]),
        epoch=int(state["epochs"]),
        min_count=int(state["min_count"]),
        neg=int(state["negative"]),
        word_ngrams=word_ngrams,
        loss=fasttext.LOSSES["hs" if state["hs"] else "ns"],
        model=fasttext.MODELS["skipgram" if state["sg"] else "cbow"],
        bucket=vectors["bucket"],
        minn=vectors["min_n"],
        maxn=vectors["max_n"] if vectors["bucket"] else 0,  # or fastText would divide by zero
        lr_update_rate=lr_update_rate,
        t=state["sample"] or 0,
    )
    names = [_bytes(word, encoding).decode("utf-8", "surrogateescape") for word in words]
    tokens = state["corpus_total_words"] or int(counts.sum())
    model = fasttext.FastTextModel(arguments, names, counts, tokens, own, outputs)
    with storage.writable(target) as path, replacing(path) as draft, writing(draft, path) as stream:
        fasttext.write_model(stream, model, [vectors["vectors_ngrams"]])
