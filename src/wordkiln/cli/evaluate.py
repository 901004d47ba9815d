"""wordkiln evaluate"""

import re
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import click

from wordkiln import evaluate
from wordkiln.cli.analogy import method_option
from wordkiln.cli.common import json_option, print_json, print_line, print_table, restrict_option
from wordkiln.cli.files import kiln_file
from wordkiln.cli.predict import classifier_at, classifier_result
from wordkiln.cli.texts import COLUMN, open_corpus, progress_option, reading_options
from wordkiln.errors import FormatError
from wordkiln.io.tables import read_rows
from wordkiln.models.language.queries import LanguageModel, language_of
from wordkiln.models.loading import load
from wordkiln.vectors.keyed import KeyedVectors

Result = tuple[dict[str, Any], str]  # for JSON, and for people

_NUMBER_FIELD = re.compile(r"""(^|[\s,;|"])[-+−]?[.,]?\d[\d.,eE+-]*($|[\s,;|"])""")


@click.command("evaluate")
@click.argument("path", metavar="VECTORS")
@click.argument("files", metavar="[FILE]...", nargs=-1)
@click.option("--analogies", metavar="FILE", multiple=True, help="A file of analogy questions.")
@click.option("--pairs", "--word-pairs", metavar="FILE", multiple=True, help="Rated word pairs.")
@click.option("--text", metavar="TEXT", multiple=True, help="For a language model's perplexity.")
@click.option("--health", is_flag=True, help="Look for collapse, hubs and untrained rows.")
@click.option("--stability", metavar="VECTORS", multiple=True, help="Another run to compare with.")
@click.option("--held-out", metavar="TEXT", multiple=True, help="Baskets to hide an item of.")
@click.option("--labels", metavar="TABLE", multiple=True, help="Texts to predict the labels of.")
@click.option("--label", type=COLUMN, help="The column with the labels.")
@click.option("-n", "--topn", type=int, default=10, help="For --stability and --held-out.  [10]")
@restrict_option
@method_option
@click.option("--case-sensitive", is_flag=True, help='Tell "Paris" from "paris".')
@click.option("--sections", is_flag=True, help="Also list each section of the analogies.")
@reading_options
@progress_option
@json_option
def command(
    path: str,
    files: tuple[str, ...],
    analogies: tuple[str, ...],
    pairs: tuple[str, ...],
    text: tuple[str, ...],
    health: bool,
    stability: tuple[str, ...],
    held_out: tuple[str, ...],
    labels: tuple[str, ...],
    label: str | None,
    topn: int,
    restrict_vocab: int | None,
    method: str,
    case_sensitive: bool,
    sections: bool,
    encoding: str | None,
    column: str | None,
    progress: bool | None,
    as_json: bool,
) -> None:
    """Score vectors on test sets, on your own texts or on their own; or a language model on text.

    A FILE holds rated pairs if most of its lines have a number, and otherwise analogy questions.
    For word pairs, --column is the heading of the ratings. For a classifier, a FILE has __label__
    lines, or is a table with --column and --label; --sections lists each label.
    """
    if (files or labels) and (model := classifier_at(path)):
        if analogies or pairs or text or health or stability or held_out:
            raise click.UsageError("Score a classifier and its vectors in separate commands.")
        table = {"column": column, "label": label, "encoding": encoding}
        _print([classifier_result(model, f, sections, **table) for f in files + labels], as_json)
        return
    tasks = [(file, _has_ratings(file)) for file in files]
    tasks += [(file, False) for file in analogies] + [(file, True) for file in pairs]
    needs_vectors = bool(tasks or health or stability or held_out or labels)
    if not needs_vectors and not text:
        raise click.UsageError(
            "Give a file of analogies or of word pairs, or --text, --health, --stability, "
            "--held-out or --labels."
        )
    if encoding and not (text or held_out or labels):
        raise click.UsageError("--encoding applies only to --text, --held-out and --labels.")
    if bool(labels) != (label is not None) or (labels and column is None):
        raise click.UsageError("--labels TABLE, --label COLUMN and --column go together.")

    def scores(kv: KeyedVectors) -> Iterator[Result]:
        matching: dict[str, Any] = {"case_insensitive": not case_sensitive}
        reading: dict[str, Any] = {"column": column, "encoding": encoding or "utf-8"}
        for file, rated in tasks:
            if rated:
                found = evaluate.word_pairs(kv, file, restrict_vocab, column=column, **matching)
                yield _result(file, "word_pairs", found)
            else:
                right = evaluate.analogies(kv, file, restrict_vocab, method=method, **matching)
                yield _result(file, "analogies", right)
        if health:
            yield _result(path, "health", evaluate.health(kv))
        if stability:
            runs = [kv, *map(KeyedVectors.load, stability)]
            same = evaluate.stability(runs, topn, restrict_vocab=restrict_vocab, progress=progress)
            yield _result(path, "stability", same)
        for file in held_out:
            hits = evaluate.held_out(
                _recommender_at(path) or kv, file, topn, progress=progress, **reading
            )
            yield _result(file, "held_out", hits)
        for file in labels:
            told = evaluate.labels(
                kv, file, "" if label is None else label, progress=progress, **reading
            )
            yield _result(file, "labels", told)

    results = _perplexities(path, text, encoding, column) if text else []
    if needs_vectors:
        results += scores(KeyedVectors.load(path))
    _print(results, as_json, sections)


def _recommender_at(path: str) -> Any:
    file = kiln_file(path)
    return load(path) if file and file.kind == "Recommender" else None


def _print(results: list[Result], as_json: bool, sections: bool = False) -> None:
    if as_json:
        print_json([facts for facts, _ in results])
        return
    for facts, summary in results:
        for line in f"{facts['file']}: {summary}".split("\n"):
            print_line(line)
        print_table(
            (
                f"  {name}",
                f"{part['accuracy']:6.1%}",
                f"{part['correct']:,} of {part['answered']:,}",
            )
            for name, part in (facts.get("sections", {}) if sections else {}).items()
        )


def _has_ratings(path: str) -> bool:
    lines = [row.line for row in read_rows(path, 3)]
    if any(line.startswith(": ") for line in lines):  # a section of questions
        return False
    return 2 * sum(bool(_NUMBER_FIELD.search(line)) for line in lines) >= len(lines)


def _result(file: str, task: str, score: Any) -> Result:
    coverage = {"coverage": score.coverage} if hasattr(score, "coverage") else {}
    return {"file": file, "task": task, **asdict(score), **coverage}, str(score)


def _perplexities(
    path: str, texts: tuple[str, ...], encoding: str | None, column: str | None
) -> list[Result]:
    model = load(path)
    if not isinstance(model, LanguageModel):
        raise FormatError(f"{path} holds a {type(model).__name__}. --text needs a language model.")
    results = []
    for text in texts:
        corpus = open_corpus([text], language_of(model).pipeline, encoding=encoding, column=column)
        perplexity, tokens = model.perplexity(corpus), corpus.n_tokens
        known = language_of(model).vocabulary.index
        coverage = sum(count for word, count in corpus.counts.items() if word in known) / tokens
        facts = {"perplexity": perplexity, "tokens": tokens, "coverage": coverage}
        summary = f"perplexity {perplexity:.1f}; {coverage:.1%} of {tokens:,} tokens are known"
        results.append(({"file": text, "task": "perplexity", **facts}, summary))
    return results
