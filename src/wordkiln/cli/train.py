"""wordkiln train"""

import time
from dataclasses import asdict
from typing import Any

import click

from wordkiln.cli.common import json_option, print_json, print_line
from wordkiln.cli.encoders import encoder_arguments, encoder_flags
from wordkiln.cli.files import FORMATS, check_output, typed_key
from wordkiln.cli.graphs import graph_flags, open_walks, walk_options
from wordkiln.cli.models import (
    MODELS,
    given_options,
    model_flags,
    model_format,
    open_data,
    save_model,
)
from wordkiln.cli.texts import open_corpus, progress_option, reading_options, text_files
from wordkiln.data.corpus import Corpus, pipeline_of, unread
from wordkiln.data.phrases import Phrases
from wordkiln.data.tokenizers import NAMED
from wordkiln.models.base import Model, state_of
from wordkiln.models.options import options_of
from wordkiln.models.registry import kind_of
from wordkiln.models.run import Run
from wordkiln.vectors.keyed import KeyedVectors, table_of

_CORPUS_OPTIONS = ("tokenizer", "encoding", "column", "phrases", "max_vocab_size")
_RUN_OPTIONS = ("progress", "checkpoint", "checkpoint_seconds", "patience")


@click.command("train")
@click.argument("paths", metavar="CORPUS...", nargs=-1, required=True)
@click.option("-o", "--output", metavar="MODEL", required=True, help="The file to write.")
@click.option(
    "--model",
    "model_name",
    type=click.Choice(list(MODELS), case_sensitive=False),
    default="word2vec",
    show_default=True,
)
@click.option(
    "--format",
    type=click.Choice([*FORMATS.choices, "fasttext"]),
    help="Write only the word vectors, as the endings .txt, .vec and .bin do too; or a classifier "
    "for fastText.",
)
@click.option("--tokenizer", type=click.Choice(list(NAMED)), help="By default lower-cased words.")
@reading_options
@click.option("--phrases", is_flag=True, default=None, help='Join phrases such as "new_york".')
@click.option(
    "--connector-words", metavar="WORDS", help='Words within phrases: "english", or "of,the".'
)
@click.option("--max-vocab-size", type=int, help="Count at most this many distinct tokens.")
@click.option("--init", metavar="FILE", help="Start from these vectors, and take their size.")
@click.option("--freeze", metavar="WORD", multiple=True, help="Keep its vector as in --init.")
@click.option("--freeze-all", is_flag=True, help="Keep every vector of --init as it is.")
@click.option("--checkpoint", metavar="FILE", help="Save here as training goes; resume from it.")
@click.option("--checkpoint-seconds", type=float, help="How often to save within an epoch.")
@click.option("--validation", metavar="TEXT", help="Held-out text, scored after each epoch.")
@click.option("--patience", type=int, help="Stop after this many epochs with no better score.")
@click.option(
    "--ray",
    metavar="[ADDRESS]",
    is_flag=False,
    flag_value="",
    help="Train on the Ray cluster at HOST:PORT or in RAY_ADDRESS, or else on a local Ray.",
)
@click.option("--replicas", type=int, help="On Ray, the actors that each train a part of the text.")
@click.option("--shards", type=int, help="With --ray, the actors that share the model.  [4]")
@progress_option
@json_option
def command(
    paths: tuple[str, ...],
    output: str,
    model_name: str,
    format: str | None,
    freeze: tuple[str, ...],
    freeze_all: bool,
    validation: str | None,
    ray: str | None,
    replicas: int | None,
    shards: int | None,
    as_json: bool,
    **values: Any,
) -> None:
    """Train a model on text or on a graph, and save it.

    CORPUS is a file (plain or compressed), a folder, a glob, an address, or "-" for standard input.
    Brackets below give the models that have an option, and its default.
    """
    model_class, walking = MODELS[model_name], walk_options(values)
    reading = {name: values.pop(name) for name in _CORPUS_OPTIONS}
    if connectors := values.pop("connector_words"):
        words = connectors if connectors == "english" else connectors.replace(",", " ").split()
        reading["phrases"] = Phrases(connector_words=words)
    run = {name: value for name in _RUN_OPTIONS if (value := values.pop(name)) is not None}
    values["freeze"] = freeze or freeze_all or None
    taught = encoder_arguments(model_class, values)
    options = given_options(values, options_of(model_class), f"--model {model_name}")
    format = model_format(model_class, output, format)
    if "freeze" in options and "init" not in options:
        raise click.UsageError("Freezing keeps vectors of --init as they are. Give --init too.")
    if shards is not None and ray is None:
        raise click.UsageError("--shards splits the model among Ray's actors. Give --ray too.")
    if walking is not None and (validation or kind_of(model_class).reads != "texts"):
        wrong = "--validation" if validation else f"--model {model_name}"
        raise click.UsageError(f"{wrong} is for text, and does not go with --graph.")
    if validation == "-" and "-" in paths:
        raise click.UsageError("Standard input cannot be both the corpus and --validation.")
    inputs = [*text_files(paths), *text_files([validation] if validation else []), values["init"]]
    inputs.append(taught.get("teacher"))
    for target in (output, run.get("checkpoint", output)):
        check_output(target, inputs)

    started = time.perf_counter()
    init_pipeline = None
    if "init" in options:
        init = options["init"] = KeyedVectors.load(options["init"])
        options["freeze"] = init if freeze_all else [typed_key(init, word) for word in freeze]
        options.setdefault("vector_size", init.vector_size)
        if model_name == "encoder" and not (reading["tokenizer"] or reading["phrases"]):
            init_pipeline = table_of(init).pipeline
    if walking is None:
        kind, tags = kind_of(model_class), options.get("tags")
        source, added = open_data(kind, paths, reading, tags, init_pipeline)
    else:
        shared = {"seed": options.get("seed"), "progress": run.get("progress")}
        source, added = open_walks(paths, walking, reading, **shared), {}
    model: Model[Any] = model_class(source, **options | added | taught)
    corpus = source if isinstance(source, Corpus) else None
    run["validation"] = validation
    if validation and corpus:
        like = {name: reading[name] for name in ("encoding", "column")}
        run["validation"] = open_corpus([validation], pipeline_of(corpus), **like)
    if ray is None and replicas is None:
        model.train(**run)
        # An encoder may have read the corpus's source by itself.
        tokens = corpus.n_tokens if corpus and not unread(corpus) else sum(model.counts.values())
    else:
        from wordkiln.distributed.driver import train_on_ray

        tokens = train_on_ray(model, shards, replicas, ray or None, Run(**run))
    save_model(model, output, format)
    _report(model, tokens, output, time.perf_counter() - started, as_json)


command.params += [*graph_flags, *encoder_flags]
command.params += model_flags(lambda _, name: name not in ("init", "freeze", *_CORPUS_OPTIONS))


def _report(model: Model[Any], tokens: int, output: str, seconds: float, as_json: bool) -> None:
    kind, words = type(model).__name__, len(state_of(model).vocabulary)
    if as_json:
        history = [asdict(epoch) for epoch in model.history]
        facts = {"output": output, "model": kind, "words": words, "tokens": tokens}
        print_json({**facts, "seconds": seconds, "options": model.options, "history": history})
        return
    print_line(f"Trained {kind} on {tokens:,} tokens in {seconds:.1f} s: {words:,} words.")
    if scored := [epoch for epoch in model.history if epoch.validation_loss is not None]:
        best = min(scored, key=lambda epoch: epoch.validation_loss or 0)
        print_line(
            f"Lowest validation loss: {best.validation_loss:.4f}, "
            f"after epoch {best.number + 1} of {len(model.history)}."
        )
    print_line(f"Wrote {output}.")
