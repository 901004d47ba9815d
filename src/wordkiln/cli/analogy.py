"""wordkiln analogy"""

import click

from wordkiln.cli.common import json_option, print_ranking, restrict_option, topn_option
from wordkiln.cli.files import typed_key
from wordkiln.vectors.keyed import KeyedVectors

method_option = click.option(
    "--method",
    type=click.Choice(["3cosadd", "3cosmul"], case_sensitive=False),
    default="3cosadd",
    show_default=True,
    help="How an analogy is answered.",
)


@click.command("analogy")
@click.argument("path", metavar="VECTORS")
@click.argument("words", metavar="A B C", nargs=3)
@method_option
@topn_option
@restrict_option
@json_option
def command(
    path: str,
    words: tuple[str, str, str],
    method: str,
    topn: int,
    restrict_vocab: int | None,
    as_json: bool,
) -> None:
    """A is to B as C is to what? For example: man king woman."""
    vectors = KeyedVectors.load(path)
    a, b, c = (typed_key(vectors, word) for word in words)
    answers = vectors.analogy(a, b, c, topn, method=method, restrict_vocab=restrict_vocab)
    print_ranking(answers, "similarity", as_json)
