"""wordkiln search"""

import re
from pathlib import Path

import click

from wordkiln.cli.common import print_json, print_line, print_table, shortened
from wordkiln.cli.files import kiln_file
from wordkiln.cli.texts import COLUMN
from wordkiln.data.sources.texts import Text, texts_of
from wordkiln.errors import FormatError
from wordkiln.formats.keys import Key
from wordkiln.formats.kiln import read_kiln
from wordkiln.io.streams import reading
from wordkiln.search.collection import METHODS
from wordkiln.search.index import TextIndex, collection_of, index_from_file
from wordkiln.search.terms import Analyzer

_SNIPPET_WORDS, _WORDS_BEFORE_A_MATCH = 14, 3


@click.command("search")
@click.argument("path", metavar="INDEX")
@click.argument("words", metavar="[QUERY]...", nargs=-1)
@click.option(
    "--queries", metavar="FILE", help='A query in each line or row; "-" is standard input.'
)
@click.option("--column", type=COLUMN, help="Of the queries, in a table.")
@click.option("-n", "--topn", type=int, default=10, show_default=True, help="Texts for each query.")
@click.option("--method", type=click.Choice(METHODS), default=METHODS[0], show_default=True)
@click.option("--among", metavar="KEY", multiple=True, help="Give only these keys.")
@click.option("--exclude", metavar="KEY", multiple=True, help="Never give these keys.")
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each text found.")
def command(
    path: str,
    words: tuple[str, ...],
    queries: str | None,
    column: str | None,
    topn: int,
    method: str,
    among: tuple[str, ...],
    exclude: tuple[str, ...],
    as_json: bool,
) -> None:
    """List the texts of an index that answer QUERY best: key, score and a snippet."""
    if bool(words) == (queries is not None):
        raise click.UsageError("Give either a QUERY or --queries.")
    index = index_at(path, mmap=True)
    asked = (
        [" ".join(words)] if queries is None else [text[:] for text in texts_of(queries, column)]
    )
    found = index.search_batch(
        asked,
        topn,
        method=method,
        among=[_typed_key(index, key) for key in among] or None,
        exclude=[_typed_key(index, key) for key in exclude] or None,
    )
    analyzer = collection_of(index).analyzer
    for query, hits in zip(asked, found, strict=True):
        rows = [(key, score, _snippet(index.text(key), query, analyzer)) for key, score in hits]
        if as_json:
            for rank, (key, score, snippet) in enumerate(rows, 1):
                hit = {"key": key, "score": round(score, 6), "snippet": snippet}
                print_json({"query": query, "rank": rank, **hit})
            continue
        if queries is not None:
            print_line(f"> {query}")
        print_table((key, f"{score:7.4f}", snippet) for key, score, snippet in rows)
        if not rows:
            click.echo("Nothing was found.", err=True)


def index_at(path: str, mmap: bool) -> TextIndex:
    with reading(Path(path)):  # which reports a missing file
        file = kiln_file(path)
    if file is None or file.kind != "TextIndex":
        raise FormatError(f"{path} is not an index of texts. 'wordkiln index' makes one.")
    return index_from_file(file if mmap else read_kiln(path, mmap=False))


def _typed_key(index: TextIndex, word: str) -> Key:
    return int(word) if word not in index and re.fullmatch(r"-?[0-9]{1,30}", word) else word


def _snippet(text: str, query: Text, analyzer: Analyzer) -> str:
    """The stretch of the text that has the most of the query's words, and else its start."""

    def terms_in(some: Text) -> set[int]:
        tokens = analyzer.pipeline.tokenize(some)
        return set(analyzer.terms_of([each for each in tokens if each not in analyzer.stop_words]))

    words, wanted, start = text.split(), terms_in(query), 0
    if len(words) > _SNIPPET_WORDS:
        matched = {word: terms_in(word) & wanted for word in set(words)}
        starts = [at - _WORDS_BEFORE_A_MATCH for at, word in enumerate(words) if matched[word]]

        def count_at(start: int) -> int:
            return len(
                set().union(*(matched[word] for word in words[start : start + _SNIPPET_WORDS]))
            )

        start = max([0, *(at for at in starts if at > 0)], key=count_at)
    return "..." * (start > 0) + shortened(" ".join(words[start:]))
