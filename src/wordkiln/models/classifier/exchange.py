"""Classifiers from and to fastText's files."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from wordkiln.data.pipeline import Pipeline
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.state import State
from wordkiln.errors import OptionError, warn
from wordkiln.formats import fasttext
from wordkiln.formats.fasttext import END, LABEL_PREFIX, LOSSES, MODELS, Arguments, FastTextModel
from wordkiln.formats.keys import Key
from wordkiln.io.atomic import PathLike, replacing
from wordkiln.io.streams import damaged, writing
from wordkiln.limits import MAX_NGRAM, MAX_VOCABULARY
from wordkiln.models.classifier.weights import ClassifierWeights, Features, label_tree
from wordkiln.runtime.memory import Floats, require_memory

# Negative sampling predicts as one-vs-all does.
OBJECTIVES = {"softmax": "softmax", "hs": "hierarchical", "ns": "one-vs-all", "ova": "one-vs-all"}


def state_from_fasttext(path: PathLike, model: FastTextModel) -> State[ClassifierWeights]:
    found, words = model.arguments, len(model.words)
    objective = {LOSSES[loss]: ours for loss, ours in OBJECTIVES.items()}.get(found.loss)
    labels, counts = tuple(name for name, _ in model.labels), [n for _, n in model.labels]
    if all(label.startswith(LABEL_PREFIX) for label in labels):
        labels = tuple(label.removeprefix(LABEL_PREFIX) for label in labels)
    is_sound = (
        objective
        and 0 < len(set(labels)) == len(labels)
        and 0 < len(set(model.words)) == words
        and 0 <= min(model.counts.min(), *counts) <= max(counts) < 2**50
        and max(found.word_ngrams, found.maxn) <= MAX_NGRAM
        and found.bucket <= MAX_VOCABULARY
    )
    if not is_sound or model.outputs is None:
        raise damaged(path, "its options or its dictionary are impossible")
    require_memory(4 * found.bucket, f"{path}", "It may be damaged.")
    has_characters = found.bucket and found.maxn >= max(found.minn, 1)
    features = Features(
        max(1, found.word_ngrams) if found.bucket else 1,
        *((max(found.minn, 1), found.maxn) if has_characters else (1, 0)),
        found.bucket,
    )
    keys: list[Key] = list(model.words)
    end = model.inputs[[keys.index(END)]] if END in keys else np.zeros((1, found.dim), np.float32)
    label_counts = np.array(counts, np.int64)
    weights = ClassifierWeights(
        *(features, keys, labels, label_counts, end, model.inputs[:words], model.inputs[words:]),
        np.arange(found.bucket, dtype=np.int32)
        if model.kept_buckets is None
        else model.kept_buckets,
        model.outputs,
        label_tree(label_counts) if objective == "hierarchical" else None,
        is_plain=True,
        from_fasttext=True,
        missing_rows_count=not model.is_pruned,
    )
    if not weights.are_finite():
        raise damaged(path, "it holds NaN or infinity")
    options = {"vector_size": found.dim, "objective": objective, **vars(features)}
    options |= {"min_count": max(0, found.min_count), "epochs": max(1, found.epoch)}
    vocabulary = Vocabulary(keys, model.counts)
    chosen = frozenset({"epochs", "min_count"})
    return State("Classifier", options, chosen, vocabulary, Pipeline("whitespace"), weights, ())


def obstacle_to_fasttext(state: State[ClassifierWeights], can_prune: bool = False) -> str | None:
    """Why fastText could not predict the same."""
    weights = state.weights
    if not weights.is_plain:
        return (
            "fastText cuts text only at whitespace, and this model's tokenizer does more. Prepare "
            'the texts first, and train with tokenizer="fasttext"'
        )
    if not (weights.missing_rows_count or can_prune):
        return "it came from a pruned .ftz, whose lost rows a .bin cannot leave out. Keep that file"
    for kind, names in (("label", map(str, weights.labels)), ("word", weights.keys)):
        for name in names:
            is_one_token = isinstance(name, str) and len(name.encode(errors="replace").split()) == 1
            if not is_one_token or "\0" in str(name) or str(name).startswith(LABEL_PREFIX):
                return f"fastText cannot have the {kind} {name!r}. Spell it as one plain token"
    if len(set(map(str, weights.labels))) < len(weights.labels):
        return "two of its labels are spelt alike. Make them all strings"
    if weights.tree is not None and not np.array_equal(
        weights.tree, label_tree(weights.label_counts)
    ):
        return "updates changed its labels' counts, from which fastText builds the tree. Train anew"
    return None


def save_as_fasttext(
    state: State[ClassifierWeights], path: PathLike, prefix: str = LABEL_PREFIX
) -> None:
    if obstacle := obstacle_to_fasttext(state):
        raise OptionError(f"This model cannot be saved in fastText's format: {obstacle}.")
    if state.pipeline not in (Pipeline("whitespace"), Pipeline("fasttext")):
        warn("fastText does not tokenize. Give it text in lower case and without punctuation.")
    if state.weights.curve is not None:
        warn(
            "fastText will give the same labels, but its file cannot hold all of this model's "
            "calibration, so the probabilities will differ."
        )
    with replacing(path) as draft, writing(draft, path) as stream:
        fasttext.write_model(stream, fasttext_file(state, prefix))


def fasttext_file(state: State[ClassifierWeights], prefix: str = LABEL_PREFIX) -> FastTextModel:
    """The model in fastText's terms. Only the buckets that were seen have rows."""
    weights, options, features = _uncalibrated(state.weights), state.options, state.weights.features
    loss = {ours: loss for loss, ours in OBJECTIVES.items()}[options["objective"]]
    found = Arguments(
        dim=weights.outputs.shape[1],
        epoch=options["epochs"],
        min_count=options["min_count"],
        word_ngrams=features.word_ngrams,
        loss=LOSSES[loss],
        model=MODELS["supervised"],
        bucket=features.bucket,
        minn=features.min_n if features.max_n else 0,
        maxn=features.max_n,
    )
    words, counts, rows = list(map(str, weights.keys)), state.vocabulary.counts, weights.words
    if END in words:
        rows = np.where(np.array(words, object)[:, None] == END, weights.end, rows)
    else:
        words, rows = [END, *words], np.concatenate([weights.end, rows])
        counts = np.append(weights.label_counts.sum(), counts)
    labels = zip(weights.labels, weights.label_counts.tolist(), strict=True)
    return FastTextModel(
        found,
        words,
        counts,
        int(counts.sum()),
        np.concatenate([rows, weights.ngrams]),
        weights.outputs,
        tuple((f"{prefix}{label}", count) for label, count in labels),
        weights.buckets,
        is_pruned=not weights.missing_rows_count,
    )


def _uncalibrated(weights: ClassifierWeights) -> ClassifierWeights:
    """Plain rows that give the same scores. fastText has no biases, so those become one more
    dimension, in which every input row, and therefore every mean of rows, is 1."""
    outputs, biases = weights.scoring
    if not biases.any():
        return replace(weights, outputs=outputs)
    buckets, width = weights.features.bucket, outputs.shape[1]
    require_memory(8 * buckets * (width + 1), "fastText's rows", "Lower bucket.")
    ngrams = np.zeros((buckets, width + 1), np.float32)
    ngrams[weights.buckets, :width], ngrams[:, width] = weights.ngrams, 1
    return replace(
        weights,
        end=np.insert(weights.end, width, 1, axis=1),
        words=np.insert(weights.words, width, 1, axis=1),
        ngrams=ngrams,
        buckets=np.arange(buckets, dtype=np.int32),
        outputs=np.column_stack([outputs, biases]),
    )


def every_bucket(weights: ClassifierWeights) -> Iterator[Floats]:
    """A row for each bucket, in blocks."""
    return fasttext.with_zero_rows(weights.ngrams, weights.buckets, weights.features.bucket)
