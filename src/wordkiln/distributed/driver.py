"""`train`, from the checks to the finished model."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from wordkiln.data.corpus import Corpus, Source, warn_about
from wordkiln.data.tokenizers import BY_CHUNK
from wordkiln.distributed.parts import Parts
from wordkiln.distributed.replicas import Replicas, ReplicaTrainer, SpreadText
from wordkiln.distributed.session import checked_address, connected
from wordkiln.distributed.shards import Shards, ShardTrainer
from wordkiln.distributed.text import read, remote_ids
from wordkiln.engine.blocks import BlockJob
from wordkiln.engine.merging import MakeReplica
from wordkiln.errors import OptionError, OptionTypeError
from wordkiln.io.atomic import PathLike
from wordkiln.limits import MAX_REPLICAS
from wordkiln.models.base import Model, data_of, learn, source_of
from wordkiln.models.classifier.model import Classifier, classifier_replicas
from wordkiln.models.glove.model import GloVe, glove_job
from wordkiln.models.run import Callback, Run, Task
from wordkiln.models.word2vec.fasttext import FastText
from wordkiln.models.word2vec.model import Word2Vec, skipgram_job, word2vec_replicas
from wordkiln.runtime.checks import Whole

Supported = TypeVar("Supported", bound=Word2Vec | GloVe | Classifier)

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
    """Train a model on Ray, and return it: with `replicas` for speed, or with `shards` for room.

    The other keyword arguments are those of `model.train`, and the model's `workers` is the number
    of threads of each replica or shard.

    Args:
        replicas: How many actors each hold the whole model and train a part of the text. Usually
            one for each node. For `Word2Vec`, `FastText` and `Classifier`.
        shards: How many actors share a skip-gram or GloVe model: a power of two, by default 4. The
            result has the bytes of local training with `deterministic=True`.
        address: The cluster's "host:port", or "auto". By default, the Ray that this program is
            connected to, or that of RAY_ADDRESS, or else a local one that lasts for this call.
        checkpoint_seconds: Also the most work that a lost worker costs, with or without a
            `checkpoint`.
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
        training = partial(_train_shards, _job_maker(model), shards)
    elif shards is None:
        replicas = Whole(1, MAX_REPLICAS)("replicas", replicas)
        training = partial(_train_replicas, replica_maker(model), replicas)
    else:
        raise OptionError("Give replicas, for speed, or shards, for room; not both.")
    address, source = checked_address(address), source_of(model)
    with connected(address):
        return training(model, source, run)


def _train_shards(
    make_job: Callable[..., BlockJob[Any]], shards: int, model: Model[Any], source: Any, run: Run
) -> int:
    def make_trainer(settled: Model[Any], task: Task[Any], weights: Any) -> ShardTrainer[Any]:
        job, ids = make_job(settled, task, weights), remote_ids(task.data)
        cluster = Shards(job.examples, job.deal(weights), ids, shards, model.workers)
        return ShardTrainer(job, stack.enter_context(closing(cluster)), run.checkpoint_seconds)

    # The model's options must say how it was trained.
    changes = {"deterministic": True} if isinstance(model, Word2Vec) else {}
    data, pipeline = read(source, model.workers) if isinstance(source, Corpus) else (source, None)
    with ExitStack() as stack:
        learn(model, data, pipeline, run, changes, make_trainer)
    return data.n_tokens if isinstance(source, Corpus) else 0


def _train_replicas(
    maker: Callable[..., MakeReplica], replicas: int, model: Model[Any], source: Any, run: Run
) -> int:
    def make_trainer(settled: Model[Any], task: Task[Any], weights: Any) -> ReplicaTrainer[Any]:
        make = maker(settled, task, weights)
        return ReplicaTrainer(cluster, make, weights, text, run.checkpoint_seconds)

    tokenizer = model.tokenizer if isinstance(model, Classifier) else None
    parts = Parts(source, replicas, tokenizer, partial(data_of, model, source))
    with closing(Replicas(parts, model.workers)) as cluster:
        text = SpreadText(cluster)
        if not parts.is_read_here and parts.pipeline and isinstance(source, Corpus):
            cut_by_us = parts.pipeline.tokenizer in BY_CHUNK
            warn_about(text, cut_by_us=cut_by_us, from_files=parts.are_files)
        run = replace(run, replicas=replicas)
        learn(model, text, parts.pipeline, run, None, make_trainer)
    return text.n_tokens


def _job_maker(model: Model[Any]) -> Callable[..., BlockJob[Any]]:
    found = type(model).__name__
    if isinstance(model, GloVe):
        return glove_job
    if isinstance(model, Word2Vec) and not isinstance(model, FastText):
        if (model.architecture, model.objective) == ("skipgram", "negative"):
            return skipgram_job
        found += f" with architecture={model.architecture!r} and objective={model.objective!r}"
    advice = "Pass replicas=" if isinstance(model, Word2Vec | Classifier) else "Use one machine"
    raise OptionError(
        f"Shards train skip-gram with negative sampling, and GloVe, not {found}. {advice}."
    )


def replica_maker(model: Model[Any]) -> Callable[..., MakeReplica]:
    if not isinstance(model, Word2Vec | Classifier):
        advice = "Pass shards=" if isinstance(model, GloVe) else "Use one machine"
        raise OptionError(
            f"Replicas train Word2Vec, FastText and Classifier, not {type(model).__name__}. "
            f"{advice}."
        )
    if model.deterministic:
        raise OptionError("Replicas do not give the same bytes each time. Drop deterministic=True.")
    if isinstance(model, Classifier):
        return classifier_replicas
    if model.objective == "softmax":
        raise OptionError("Replicas cannot train objective='softmax'. Use another objective.")
    return word2vec_replicas
