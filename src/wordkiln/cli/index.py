"""wordkiln index"""

from typing import Any

import click

from wordkiln.cli.common import json_option, print_json, print_line
from wordkiln.cli.files import check_output
from wordkiln.cli.search import index_at
from wordkiln.cli.texts import COLUMN, progress_option, source_of_files, text_files
from wordkiln.data.tokenizers import NAMED
from wordkiln.formats.endings import saved_format
from wordkiln.search.index import TextIndex
from wordkiln.vectors.keyed import KeyedVectors


@click.command("index")
@click.argument("texts", metavar="TEXTS...", nargs=-1, required=True)
@click.option("-o", "--output", metavar="FILE", required=True, help="The index, a .kiln file.")
@click.option("--add", is_flag=True, help="Add the texts to the index that FILE holds.")
@click.option(
    "--column", type=COLUMN, multiple=True, help="Of the text, in a table. Several are joined."
)
@click.option("--keys", type=COLUMN, help="Of the keys. By default texts are numbered from 0.")
@click.option("--encoding", default="utf-8", help="Of the text files; by default UTF-8.")
@click.option("--vectors", metavar="MODEL", help="By default an encoder is trained on the texts.")
@click.option("--weight", type=float, help="Of the vectors, from 0 to 1; by default chosen.")
@click.option("--language", help='To stem words in, or "none"; by default that of the texts.')
@click.option("--tokenizer", type=click.Choice(list(NAMED)), help='By default "words".')
@click.option("--workers", type=int, help="By default one for each core.")
@progress_option
@json_option
def command(
    texts: tuple[str, ...],
    output: str,
    add: bool,
    column: tuple[str, ...],
    keys: str | None,
    encoding: str,
    progress: bool | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Index each line or row of TEXTS for `wordkiln search`. "-" is standard input."""
    check_output(output, [options["vectors"], *text_files(texts)])
    saved_format(output, None, ("kiln",))
    source = source_of_files(texts)
    if add:
        if given := [name for name, value in options.items() if value is not None]:
            raise click.UsageError(f"The index is built already, so --{given[0]} cannot apply.")
        index = index_at(output, mmap=False)
        index.add(source, keys, column=column, encoding=encoding)
    else:
        options["vectors"] = options["vectors"] and KeyedVectors.load(options["vectors"])
        index = TextIndex(source, keys, column=column, encoding=encoding, **options)
        index.train(progress=progress)
    index.save(output)
    if as_json:
        facts = {"texts": len(index), "language": index.language, "weight": index.weight}
        print_json({"output": output, **facts})
    else:
        print_line(
            f"Wrote {output}: {len(index):,} texts, language {index.language}, "
            f"weight {index.weight}."
        )
