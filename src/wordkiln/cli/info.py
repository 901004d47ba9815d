"""wordkiln info"""

import platform
from typing import Any

import click
import numpy as np

import wordkiln
from wordkiln.cli.common import json_option, print_json, print_table
from wordkiln.cli.files import kiln_file
from wordkiln.corpus.corpus import Corpus
from wordkiln.models.base import Model
from wordkiln.models.embeddings import VectorModel
from wordkiln.runtime.threads import usable_cores
from wordkiln.vectors.keyed import KeyedVectors

_FIRST_WORDS = 10


@click.command("info")
@click.argument("path", metavar="[FILE]", required=False)
@json_option
def command(path: str | None, as_json: bool) -> None:
    """Describe a model, vectors or a saved corpus; with no FILE, this installation."""
    if path is None:
        facts = _installation()
    else:
        facts = _described(wordkiln.load(path) if kiln_file(path) else KeyedVectors.load(path))
    if as_json:
        print_json(facts)
        return
    options = facts.pop("options", {})
    print_table((name, _shown(value)) for name, value in {**facts, **options}.items())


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
        keys = list(held.counts)
        facts.update(tokens=held.n_tokens, sentences=held.n_sentences)
    elif isinstance(held, KeyedVectors):
        keys = held.index_to_key
        facts.update(kind=KeyedVectors.__name__)
    else:
        keys = held._vocabulary.keys
    facts.update(words=len(keys), first_words=keys[:_FIRST_WORDS])
    if isinstance(held, KeyedVectors | VectorModel):
        facts.update(vector_size=held.vector_size)
    if held._pipeline:
        tokenizer = held._pipeline.tokenizer
        facts.update(tokenizer=tokenizer if isinstance(tokenizer, str) else "a function")
        facts.update(phrases=sum(map(len, held._pipeline.phrases)))
    if isinstance(held, Model):
        facts.update(losses=[epoch.loss for epoch in held.history], options=held.options)
    if isinstance(held, wordkiln.MixtureLM):
        facts.update(weight=held.weight)
    return facts


def _shown(value: object) -> str:
    if isinstance(value, list):
        return " ".join(map(_shown, value))
    return f"{value:.4g}" if isinstance(value, float) else str(value)
