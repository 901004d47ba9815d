"""wordkiln duplicates"""

from typing import Any

import click

from wordkiln.cli.common import print_json, print_line, print_table, shortened
from wordkiln.cli.texts import progress_option, reading_options, source_of_files
from wordkiln.data.sources.texts import texts_of
from wordkiln.data.tokenizers import NAMED
from wordkiln.search.duplicates import DEFAULT_THRESHOLD, duplicates


@click.command("duplicates")
@click.argument("paths", metavar="TEXTS...", nargs=-1, required=True)
@click.option(
    "--threshold",
    default=DEFAULT_THRESHOLD,
    show_default=True,
    help="The share of their word pairs that near copies have in common.",
)
@click.option("--tokenizer", type=click.Choice(list(NAMED)), default="words", show_default=True)
@click.option("--workers", type=int, help="By default one for each core.")
@reading_options
@progress_option
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each group.")
def command(
    paths: tuple[str, ...], encoding: str | None, column: str | None, as_json: bool, **options: Any
) -> None:
    """List the groups of near copies among the lines or rows of TEXTS, which count from 0.

    "-" is standard input.
    """
    source = source_of_files(paths)
    snippets: list[str] = []

    def texts() -> Any:  # standard input can be read only once
        for text in texts_of(source, column, encoding=encoding):
            snippets.append(shortened(text if isinstance(text, str) else " ".join(map(str, text))))
            yield text

    groups = duplicates(texts(), **options)
    for group in groups:
        if as_json:
            print_json({"positions": group, "snippets": [snippets[at] for at in group]})
        else:
            print_table((at, snippets[at]) for at in group)
            print_line("")
    if not as_json:
        copies = sum(len(group) - 1 for group in groups)
        print_line(f"{copies:,} of {len(snippets):,} texts are near copies of an earlier one.")
