"""wordkiln info"""

import platform
from typing import Any

import click
import numpy as np

import wordkiln
from wordkiln.cli.common import json_option, print_json, print_table
from wordkiln.data.corpus import Corpus, pipeline_of
from wordkiln.data.pipeline import Pipeline
from wordkiln.formats.kiln import holds_kiln, read_kiln
from wordkiln.formats.model2vec import StaticTokenizer
from wordkiln.models.base import Model, state_of
from wordkiln.models.embeddings import VectorModel
from wordkiln.models.language.queries import language_of
from wordkiln.runtime.threads import usable_cores
from wordkiln.search.index import TextIndex, collection_of
from wordkiln.vectors.approximate import ApproximateIndex, indexed_table
from wordkiln.vectors.keyed import KeyedVectors, table_of

_FIRST_WORDS = 10


@click.command("info")
@click.argument("path", metavar="[FILE]", required=False)
@click.option("--verify", is_flag=True, help="Check all of a kiln file against its checksums.")
@json_option
def command(path: str | None, verify: bool, as_json: bool) -> None:
    """Describe a model, vectors or a saved corpus; with no FILE, this installation."""
    if path is None and verify:
        raise click.UsageError("--verify needs a FILE.")
    if path is None:
        facts = _installation()
    else:
        verified = {"checksums": _verified(path)} if verify else {}
        facts = _described(wordkiln.load(path)) | verified
    if as_json:
        print_json(facts)
        return
    options = facts.pop("options", {})
    print_table((name, _shown(value)) for name, value in {**facts, **options}.items())


def _verified(path: str) -> str:
    if not holds_kiln(path):
        return "none: only a kiln file has them"
    if read_kiln(path, verify=True).metadata["format_version"] == 1:
        return "none: the file is of format version 1; save it again to add them"
    return "verified"


def _installation() -> dict[str, Any]:
    return {
        "version": wordkiln.__version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "instruction_set": wordkiln.instruction_set(),
        "cores": usable_cores(),
    }


def _described(held: Any) -> dict[str, Any]:
    facts: dict[str, Any] = {"kind": type(held).__name__}
    if isinstance(held, Corpus):
        pipeline: Pipeline | None
        keys, pipeline = list(held.counts), pipeline_of(held)
        facts.update(tokens=held.n_tokens, sentences=held.n_sentences)
    elif isinstance(held, TextIndex):
        keys, pipeline = table_of(held.wv).keys, collection_of(held).analyzer.pipeline
        facts.update(texts=len(held), language=held.language, weight=held.weight)
    elif isinstance(held, wordkiln.Recommender):
        keys, pipeline = table_of(held.wv).keys, None
        facts.update(options=held.options)
    elif isinstance(held, KeyedVectors | ApproximateIndex):
        table = table_of(held) if isinstance(held, KeyedVectors) else indexed_table(held)
        keys, pipeline = table.keys, table.pipeline
        facts.update(vector_size=table.width)
        facts.update({"bits": table.grid.bits} if table.grid else {})
    else:
        known = state_of(held) if isinstance(held, Model) else language_of(held)
        keys, pipeline = known.vocabulary.keys, known.pipeline
    facts.update(words=len(keys), first_words=keys[:_FIRST_WORDS])
    if isinstance(held, VectorModel):
        facts.update(vector_size=held.vector_size)
    if pipeline:
        tokenizer = pipeline.tokenizer
        unnamed = "the model's own" if isinstance(tokenizer, StaticTokenizer) else "a function"
        facts.update(tokenizer=tokenizer if isinstance(tokenizer, str) else unnamed)
        facts.update(phrases=sum(map(len, pipeline.phrases)))
    if isinstance(held, Model):
        facts.update(losses=[epoch.loss for epoch in held.history], options=held.options)
    if isinstance(held, wordkiln.MixtureLM):
        facts.update(weight=held.weight)
    return facts


def _shown(value: object) -> str:
    if isinstance(value, list):
        return " ".join(map(_shown, value))
    return f"{value:.4g}" if isinstance(value, float) else str(value)
