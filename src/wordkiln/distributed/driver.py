"""`train`, from the checks to the finished model."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cache, partial
from typing import Any, TypeVar, cast

from wordkiln.data.corpus import Corpus, Source, warn_about
from wordkiln.data.sources.mistakes import require_words
from wordkiln.data.tokenizers import BY_CHUNK
from wordkiln.distributed.parts import Parts
from wordkiln.distributed.replicas import Recipe, Replicas, ReplicaSchedule, SpreadText
from wordkiln.distributed.session import checked_address, connected
from wordkiln.distributed.shards import Shards, ShardSchedule
from wordkiln.distributed.text import read, remote_ids
from wordkiln.engine.blocks import BlockJob
from wordkiln.errors import OptionError, OptionTypeError
from wordkiln.io.atomic import PathLike
from wordkiln.limits import MAX_REPLICAS
from wordkiln.models.base import Model, data_of, job_of, learn, source_of, training
from wordkiln.models.registry import KINDS, kind_of
from wordkiln.models.run import Callback, Run, Task
from wordkiln.runtime.checks import Whole

Supported = TypeVar("Supported", bound=Model[Any])

_DEFAULT_SHARDS = 4


def train(
    model: Supported,
    shards: int | None = None,
    address: str | None = None,
    *,
    replicas: int | None = None,
    progress: bool | None = None,
    callbacks: Iterable[Callback] = (),
    checkpoint: PathLike | None = None,
    checkpoint_seconds: float = 300,
    validation: Corpus | Source | None = None,
    patience: int | None = None,
) -> Supported:
    """Train a model on Ray, with `replicas` for speed or with `shards` for memory.

    The model's `workers` is the number of threads of each replica or shard.

    Args:
        model: An untrained model.
        shards: How many actors share a skip-gram or GloVe model: a power of two, by default 4. The
            result is bit-identical to local training with `deterministic=True`.
        address: The cluster's "host:port", or "auto". By default, the Ray that this program is
            connected to, or that of RAY_ADDRESS, or else a local one that lasts for this call.
        replicas: How many actors each hold the whole model and train a part of the text. Usually
            one for each node. For `Word2Vec`, `FastText`, `Doc2Vec` and `Classifier`.
        progress: Whether to show a progress bar. By default one is shown on a terminal or in a
            notebook.
        callbacks: Functions that are called as `callback(model, epoch)` after every epoch.
        checkpoint: A file to save to as training goes, and to resume from if it exists.
        checkpoint_seconds: How often the state is saved. A lost worker costs at most this much
            work, with or without a `checkpoint`.
        validation: Held-out text, whose loss is added to the model's `history`.
        patience: Stop after this many epochs without a lower validation loss.

    Returns:
        The same model, now trained.

    Raises:
        ClusterError: The cluster cannot be reached, or cannot do the work.
        OptionError: The model cannot be trained in the way that is asked for.
        MissingExtraError: Ray is not installed.
    """
    run = Run(progress, callbacks, checkpoint, checkpoint_seconds, validation, patience)
    train_on_ray(model, shards, replicas, address, run)
    return model


def train_on_ray(
    model: Model[Any], shards: int | None, replicas: int | None, address: str | None, run: Run
) -> int:
    """Returns the number of tokens, which the corpus would have to read its files to tell."""
    if not isinstance(model, Model):
        raise OptionTypeError(
            f'model must be an untrained model, such as Word2Vec("articles/"), not {model!r:.60}.'
        )
    if replicas is None:
        shards = Whole(1)("shards", _DEFAULT_SHARDS if shards is None else shards)
        train_there = partial(_train_shards, shards, options_for(model, "shards"))
    elif shards is None:
        run = replace(run, replicas=Whole(1, MAX_REPLICAS)("replicas", replicas))
        train_there = partial(_train_replicas, options_for(model, "replicas"))
    else:
        raise OptionError("Give replicas, for speed, or shards, for room; not both.")
    address = checked_address(address)
    with training(model):
        source = source_of(model)
        with connected(address):
            return train_there(model, source, run)


def options_for(model: Model[Any], mode: str) -> dict[str, Any]:
    """The options that "replicas" or "shards" settle. A model that does not suit is refused."""
    kind, options = kind_of(type(model)), model.options

    def misfits(mode: str) -> str | None:
        if (needs := getattr(kind, mode)) is None:
            return kind.name
        unfit = [f"{n}={options[n]!r}" for n in needs if options[n] not in (None, *needs[n])]
        return f"{kind.name} with {' and '.join(unfit)}" if unfit else None

    if found := misfits(mode):
        able = ", ".join(name for name, each in KINDS.items() if getattr(each, mode) is not None)
        other = "shards" if mode == "replicas" else "replicas"
        advice = "Use one machine" if misfits(other) else f"Pass {other}="
        raise OptionError(f"{mode.title()} cannot train {found}; they are for {able}. {advice}.")
    if mode == "replicas" and options.get("deterministic"):
        raise OptionError("Replicas do not give the same bytes each time. Drop deterministic=True.")
    settled = {n: values[0] for n, values in getattr(kind, mode).items() if options[n] is None}
    # The model's options must say how it was trained.
    return settled | ({"deterministic": mode == "shards"} if "deterministic" in options else {})


def _train_shards(
    shards: int, options: dict[str, Any], model: Model[Any], source: Any, run: Run
) -> int:
    def make_schedule(settled: Model[Any], task: Task[Any], weights: Any) -> ShardSchedule[Any]:
        job = cast(BlockJob[Any], job_of(settled, task, weights))
        cluster = Shards(job.examples, job.deal(), remote_ids(job.data), shards, model.workers)
        return ShardSchedule(job, stack.enter_context(closing(cluster)), run.checkpoint_seconds)

    data, pipeline = read(source, model.workers) if isinstance(source, Corpus) else (source, None)
    with ExitStack() as stack:
        learn(model, data, pipeline, run, options, make_schedule)
    return data.n_tokens if isinstance(source, Corpus) else 0


def _train_replicas(options: dict[str, Any], model: Model[Any], source: Any, run: Run) -> int:
    def make_schedule(settled: Model[Any], task: Task[Any], weights: Any) -> ReplicaSchedule[Any]:
        recipe, ids = Recipe.of(settled, task), text.n_tokens + text.n_sentences
        return ReplicaSchedule(cluster, recipe, weights, ids, run.checkpoint_seconds)

    tokenizer = getattr(model, "tokenizer", None)
    # Documents are numbered through the whole text, so the driver reads them and keeps them.
    has_documents = kind_of(type(model)).reads == "documents"
    read_here = cache(partial(data_of, model, source))
    parts = Parts(source, run.replicas, tokenizer, read_here, not has_documents)
    with closing(Replicas(parts, model.workers)) as cluster:
        text: Any = read_here()[0] if has_documents else SpreadText(cluster)
        if not has_documents:
            read_here.cache_clear()
        if not parts.is_read_here and parts.pipeline and isinstance(source, Corpus):
            require_words(text, parts.pipeline.tokenizer)
            cut_by_us = parts.pipeline.tokenizer in BY_CHUNK
            warn_about(text, cut_by_us=cut_by_us, from_files=parts.are_files)
        learn(model, text, parts.pipeline_for(text), run, options, make_schedule)
    return int(text.n_tokens)
