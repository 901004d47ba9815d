"""wordkiln demo"""

import os
import re
import sysconfig
import time
from collections.abc import Iterator
from pathlib import Path

import click

import wordkiln
from wordkiln.cli.common import json_option, print_json, print_line, print_table
from wordkiln.cli.files import check_output
from wordkiln.cli.texts import progress_option
from wordkiln.data.corpus import Corpus
from wordkiln.errors import CorpusError
from wordkiln.formats.endings import output_format

_WORDS = ("month", "thread", "directory", "float", "server", "windows", "mouse", "unicode")
_NEIGHBOURS = 6
# Other people's packages; and tests and generated tables, which are large and hold little prose.
_SKIPPED = {"site-packages", "dist-packages", "test", "tests", "idle_test", "encodings"}
_DOCSTRING = re.compile(rb'"""([^"]*+(?:"(?!"")[^"]*+)*+)"""')
_COMMENT = re.compile(rb"# (.+(?:\n[ \t]*# .+)*)")
_EXAMPLE = re.compile(rb">>>.*(?:\n[ \t]*\S.*)*")
_WORD = re.compile(rb"[a-z]{2,}")
_FEWEST_WORDS = 4  # fewer are a label, not a sentence


@click.command("demo")
@click.argument("words", metavar="[WORD]...", nargs=-1)
@click.option(
    "-o",
    "--output",
    metavar="MODEL",
    help="Also save the model, or for .txt, .vec and .bin its vectors.",
)
@progress_option
@json_option
def command(
    words: tuple[str, ...], output: str | None, progress: bool | None, as_json: bool
) -> None:
    """Train on the text in Python's own library, and show neighbours.

    The text is the docstrings and comments of the standard library, so nothing is downloaded.
    """
    if output is not None:
        check_output(output, [])
        output_format(output)
    library = Path(sysconfig.get_path("stdlib"))
    texts = list(dict.fromkeys(_prose(library)))
    if not texts:
        raise CorpusError(
            f"{library} holds no Python sources. Try wordkiln train on your own text."
        )
    corpus, started = Corpus(texts), time.perf_counter()
    model = wordkiln.Word2Vec(corpus, vector_size=64, min_count=20, epochs=20)
    model.train(progress=progress)
    seconds, vectors = time.perf_counter() - started, model.wv
    if output is not None:
        if (format := output_format(output)) == "kiln":
            model.save(output)
        else:
            vectors.save(output, format)
    asked = [word.lower() for word in words] or [word for word in _WORDS if word in vectors]
    nearest = {
        word: [str(key) for key, _ in vectors.most_similar(word, topn=_NEIGHBOURS)]
        for word in asked
    }
    if as_json:
        facts = {"tokens": corpus.n_tokens, "words": len(vectors), "seconds": seconds}
        print_json({**facts, "neighbours": nearest})
        return
    print_line(
        f"Trained Word2Vec on {corpus.n_tokens:,} tokens of Python's docstrings and comments "
        f"in {seconds:.1f} s."
    )
    click.echo()
    print_table((word, ", ".join(found)) for word, found in nearest.items())
    click.echo("\nNow with your own text: wordkiln train TEXT -o model.kiln")


def _prose(library: Path) -> Iterator[str]:
    """Each docstring and each block of comments. Parsing would take longer than training."""
    for folder, subfolders, names in os.walk(library):
        subfolders[:] = sorted(set(subfolders) - _SKIPPED)
        for name in sorted(name for name in names if name.endswith(".py")):
            source = Path(folder, name).read_bytes()
            for passage in _DOCSTRING.findall(source) + _COMMENT.findall(source):
                words = _WORD.findall(_EXAMPLE.sub(b"", passage).lower())
                if len(words) >= _FEWEST_WORDS:
                    yield b" ".join(words).decode()
