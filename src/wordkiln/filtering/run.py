"""`wordkiln.filter`."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

from wordkiln.data.labelled import Label
from wordkiln.data.sources.files import is_archive
from wordkiln.data.sources.texts import checked_column
from wordkiln.data.tokenizers import BY_CHUNK
from wordkiln.errors import OptionError, OptionTypeError, warn
from wordkiln.filtering.blocks import Layout
from wordkiln.filtering.journal import Journal, fingerprint
from wordkiln.filtering.pipeline import Settings, run_jobs
from wordkiln.filtering.reading import FORMATS, Reading
from wordkiln.filtering.report import FilterReport, Tally, report_of
from wordkiln.filtering.rule import Rule
from wordkiln.filtering.shards import check_outputs, find_shards, plan_jobs, size_of
from wordkiln.io.atomic import PathLike
from wordkiln.io.pickling import public
from wordkiln.io.records import Column
from wordkiln.io.text import checked_encoding, name_of
from wordkiln.limits import MAX_WORKERS
from wordkiln.models.base import state_of
from wordkiln.models.classifier.model import Classifier
from wordkiln.models.loading import load
from wordkiln.runtime.checks import OneOf, Whole, flag
from wordkiln.runtime.progress import Progress


@public()
def filter(
    source: Any,
    output: Any,
    model: Classifier | PathLike,
    *,
    keep: Label | Iterable[Label] | None = None,
    drop: Label | Iterable[Label] | None = None,
    threshold: float | None = None,
    column: Column | None = None,
    add: bool | str = False,
    dropped: Any = None,
    set_aside: Any = None,
    format: str | None = None,
    encoding: str = "utf-8",
    workers: int | None = None,
    address: str | None = None,
    progress: bool | None = None,
) -> FilterReport:
    """Copy the records of a data set that a classifier gives the wanted labels.

    Each shard (each file of the data set) keeps its format, its order and its other fields. An
    output file appears only when it is whole. After a kill or an error, the same call goes on with
    the shards that are left.

    Args:
        source: A file, a folder, a pattern, a list of those, an address, a binary stream, or "-"
            for standard input. Files hold JSON Lines, Parquet, CSV, TSV or lines of text, and may
            be compressed.
        output: A folder, which gets a file for each shard under the same name; or one file, a
            binary stream or "-", which gets the records of all shards.
        model: A `Classifier`, or the path of one, which may be fastText's.
        keep: A label or a list of them. Only records that have one of them are kept.
        drop: A label or a list of them. Records that have one of them are left out.
        threshold: The probability from which a record has a label. Without it, a record has the
            labels that `predict` gives. Without `keep` and `drop`, records are kept whose likeliest
            label reaches it.
        column: The field of the text; by default "text". Dots lead into nested fields.
        add: True adds the likeliest label and its probability as the fields "label" and "score". A
            name such as "language" adds them as "language" and "language_score".
        dropped: A second output, for the records that are left out.
        set_aside: An output for bad records, which otherwise stop the run.
        format: "jsonl", "parquet", "csv", "tsv" or "text". By default the file's name decides, and
            for a pipe its first line.
        encoding: That of the source. The output is UTF-8.
        workers: The number of threads; by default one for each core. On a cluster, for each shard.
        address: A Ray cluster to run on: "host:port", "auto" or "local".
        progress: Whether to show a bar; by default only on a terminal or in a notebook.

    Returns:
        The counts of records, in all and by label.

    Raises:
        FormatError: A shard is damaged, or has a bad record. The message names the file and line.
        OptionError: The model lacks a label, or there is nothing to do.
        FileError: An output cannot be written, or would overwrite an input.

    Examples:
        >>> import io
        >>> import wordkiln as wk
        >>> model = wk.Classifier(["good film", "bad film"], ["good", "bad"]).train()
        >>> source, kept = io.BytesIO(b'{"text": "good"}\\n{"text": "bad"}\\n'), io.BytesIO()
        >>> wk.filter(source, kept, model, keep="good").kept
        1
        >>> kept.getvalue()
        b'{"text": "good"}\\n'
    """
    classifier = classifier_of(model)
    labels, rule = tuple(classifier.label_counts), Rule.of(classifier, keep, drop, threshold)
    if rule.keeps_all and not add:
        raise OptionError("There is nothing to do. Pass keep=, drop=, threshold= or add=True.")
    column = checked_column(column, "column")
    layout = Layout("text" if column is None else column, _added_names(add), labels)
    format = None if format is None else OneOf(*FORMATS)("format", format)
    reading = Reading(layout, column, format, checked_encoding(encoding))
    workers = None if workers is None else Whole(1, MAX_WORKERS)("workers", workers)
    if (pipeline := state_of(classifier).pipeline) and pipeline.tokenizer not in BY_CHUNK:
        workers = 1  # a tokenizer in Python holds the GIL, and may not be safe for threads
    with ExitStack() as stack:
        shards = find_shards(source, format, stack)
        outputs = {"output": output, "dropped": dropped, "set_aside": set_aside}
        jobs, is_folder = plan_jobs(source, shards, outputs)
        check_outputs(source, jobs, also_read=[model])
        # The files of an archive are read through one stream.
        are_packed = any(is_archive(name_of(shard)) for shard in shards)
        if address is not None and (are_packed or not is_folder):
            raise OptionError(
                "On a cluster the output must be a folder, and the source no archive."
            )
        identity = fingerprint(classifier), rule, reading
        journal = Journal.within(output, identity) if is_folder else None
        earlier = [journal and journal.finished(job) for job in jobs]
        left = [job for job, tally in zip(jobs, earlier, strict=True) if not tally]
        total, to_do = sum(map(size_of, shards)), sum(size_of(s) for j in left for s in j.shards)
        settings = Settings(classifier, rule, reading, journal)
        if journal:
            stack.enter_context(journal.kept_until_done(jobs))
        with Progress(progress, total, "B", total - to_do) as bar:
            if address is None or not left:
                tallies = run_jobs(left, settings, workers, bar.advance, are_packed)
            else:
                from wordkiln.filtering.cluster import run_on_cluster

                tallies = run_on_cluster(left, settings, address, workers, bar.advance)
    tallies += [tally for tally in earlier if tally]
    report = report_of(Tally.total(len(labels), tallies), labels, len(shards))
    if report.set_aside > report.read / 2:
        warn("Most records were set aside as bad. Run without set_aside= to see what is wrong.")
    return report


def classifier_of(model: Any) -> Classifier:
    found = load(model) if isinstance(model, str | os.PathLike) else model
    found = getattr(found, "classifier", found)  # the fastText stand-in holds one
    if not isinstance(found, Classifier):
        raise OptionTypeError(
            f"model must be a Classifier or the path of one, not a {type(found).__name__}."
        )
    return found


def _added_names(add: bool | str) -> tuple[str, ...]:
    if isinstance(add, str) and add:
        return add, f"{add}_score"
    return ("label", "score") if flag("add", add) else ()
