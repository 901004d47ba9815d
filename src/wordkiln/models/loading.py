"""Opening any of our own files as what was saved."""

from collections.abc import Mapping
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

from wordkiln.data.tokenizers import Tokenizer, checked_tokenizer
from wordkiln.errors import FormatError, warn
from wordkiln.formats.fasttext import holds_classifier, looks_like_fasttext, read_model
from wordkiln.formats.kiln import KilnFile, holds_kiln, kiln_in_memory, read_kiln
from wordkiln.formats.pickles import looks_like_pickle
from wordkiln.io.atomic import PathLike
from wordkiln.io.pickling import public
from wordkiln.io.streams import reading, split_member
from wordkiln.models.registry import KINDS
from wordkiln.vectors.files import table_from_kiln
from wordkiln.vectors.keyed import KeyedVectors, keyed


def load(path: PathLike, *, mmap: bool | None = None, tokenizer: Tokenizer | None = None) -> Any:
    """Open a model, vectors, an index or a corpus as what was saved.

    Args:
        path: A file that a `save` method wrote, ours or gensim's, or fastText's .bin or .ftz.
            Whatever else `KeyedVectors.load` opens gives `KeyedVectors`.
        mmap: Whether to map the file. By default one of up to 1 GiB is read, and its checksums are
            verified. A mapped file must not be written over while it is in use.
        tokenizer: What cuts strings into tokens. A file cannot hold a function, so a model that was
            trained with one needs it again.

    Returns:
        The object that was saved, such as a `Word2Vec`, `KeyedVectors` or a `Corpus`.

    Raises:
        FileError: The file cannot be read.
        FormatError: The file is damaged, or of a format or kind that is unknown.

    Examples:
        >>> import wordkiln as wk
        >>> wk.KeyedVectors(["cat", "dog"], [[1, 0], [0, 1]]).save("pets.kiln")
        >>> wk.load("pets.kiln")
        <KeyedVectors: 2 keys, 2 dimensions>
    """
    if holds_kiln(path):
        return _opened(read_kiln(path, mmap), tokenizer)
    if split_member(path)[0].is_file():  # not a folder, nor a pipe, which can be read only once
        with reading(path) as stream:
            if holds_classifier(start := stream.read(256)):
                from wordkiln.models.classifier.model import classifier_from_fasttext

                return classifier_from_fasttext(path, read_model(path, stream, start), tokenizer)
            if looks_like_pickle(start) or looks_like_fasttext(start):
                from wordkiln.models.foreign import read_foreign

                if file := read_foreign(path, stream, start):
                    return _opened(file, tokenizer)
    return KeyedVectors.load(path, mmap=mmap, tokenizer=tokenizer)


@public()
def from_contents(
    kind: str,
    metadata: Mapping[str, Any],
    arrays: Mapping[str, Any],
    *,
    tokenizer: Tokenizer | None = None,
) -> Any:
    """Rebuild an object from the contents of a kiln file. Pickles call this.

    Args:
        kind: The name of the object's class, such as "Word2Vec".
        metadata: The metadata of the file.
        arrays: The arrays of the file, by name. They are not copied.
        tokenizer: The tokenizer, if it is a function, which a file cannot hold.

    Returns:
        The object, as `load` would return it.

    Raises:
        FormatError: The kind is unknown, or the contents do not fit it.
    """
    return _opened(kiln_in_memory(kind, metadata, arrays), tokenizer)


def _opened(file: KilnFile, tokenizer: Tokenizer | None) -> Any:
    path = file.path
    file = replace(file, tokenizer=None if tokenizer is None else checked_tokenizer(tokenizer))
    if "gensim" in file.metadata and file.kind != "KeyedVectors":
        raise FormatError(f"{path} holds a {file.kind} of the drop-in's. Use that class's load.")
    if file.kind not in KINDS:
        raise FormatError(f"{path} holds a {file.kind!r}, which is unknown here. Upgrade wordkiln.")
    with file.interpreting():
        unfinished = not file.metadata.get("checkpoint", {}).get("finished", True)
    if unfinished:
        warn(f"{path} is a checkpoint of training that has not finished.")
    if reader := KINDS[file.kind].reader:
        return resolve_name(reader)(file)
    from wordkiln.models.base import model_from_file  # vectors open without the training code

    return model_from_file(KINDS[file.kind].model_class, file)


def vectors_from_file(file: KilnFile) -> KeyedVectors:
    return keyed(table_from_kiln(file))
