"""A spaCy pipeline that has the vectors."""

from __future__ import annotations

import shutil
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from wordkiln.errors import OptionError, import_extra
from wordkiln.export.shared import exportable, text_keys, write_folder
from wordkiln.io.atomic import PathLike
from wordkiln.vectors.keyed import table_of
from wordkiln.vectors.lookup import VectorsLike

if TYPE_CHECKING:
    from spacy.language import Language


def spacy(kv: VectorsLike, folder: PathLike | None = None, *, language: str = "en") -> Language:
    """Make a blank spaCy pipeline with a copy of the vectors.

    If the words are lower-cased, "Cat" and "CAT" share the row of "cat".

    Args:
        kv: The vectors, or a model that has them.
        folder: If given, the pipeline is also written there, for `spacy.load`.
        language: The code of the language by whose rules spaCy tokenizes. "xx" suits any.

    Returns:
        The pipeline.

    Raises:
        OptionError: spaCy cannot load the language.
        MissingExtraError: spaCy is not installed.
        FileError: The folder cannot be written.
    """
    kv = exportable(kv)
    keys = text_keys(kv, "spaCy")
    library = import_extra("spacy", "spacy")
    try:
        nlp = library.blank(language)
    except ImportError as error:
        raise OptionError(
            f'spaCy cannot load the language {language!r} ("xx" suits any): {error}'
        ) from error
    row_of = {key: row for row, key in enumerate(keys)}
    if not table_of(kv).has_capitals:
        # spaCy can look vectors up by lower case, but forgets that setting when it saves them.
        # The words themselves come last, since its search names a row by the last of its keys.
        forms = ((f, row) for key, row in row_of.items() for f in (key.capitalize(), key.upper()))
        row_of = {form: row for form, row in forms if form not in row_of} | row_of
    strings = nlp.vocab.strings
    vectors = library.vectors.Vectors(strings=strings, data=kv.vectors.copy(), name="wordkiln")
    for key, row in row_of.items():
        vectors.add(strings.add(key), row=row)
    nlp.vocab.vectors = vectors
    if folder is not None:
        with TemporaryDirectory() as scratch:
            nlp.to_disk(scratch)
            files = [path for path in Path(scratch).rglob("*") if path.is_file()]
            movers = {str(file.relative_to(scratch)): partial(shutil.move, file) for file in files}
            write_folder(folder, movers)
    return nlp
