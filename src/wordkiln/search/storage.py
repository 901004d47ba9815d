"""A collection as the contents of a file. See docs/file-format.md."""

from dataclasses import replace
from functools import cache
from importlib.metadata import version
from typing import Any

from wordkiln.data.languages import NO_LANGUAGE
from wordkiln.data.pipeline import Pipeline, lost_tokenizer
from wordkiln.formats.kiln import Arrays, KilnFile
from wordkiln.runtime.checks import OneOf, Whole
from wordkiln.search.collection import Collection
from wordkiln.search.segment import Segment
from wordkiln.search.terms import LANGUAGES, Analyzer
from wordkiln.vectors.files import table_from_kiln, table_to_kiln


@cache
def _stemmer_version() -> str:
    return version("PyStemmer")


def collection_to_kiln(collection: Collection) -> tuple[dict[str, Any], Arrays]:
    """The word vectors lie where any file has them, so `KeyedVectors.load` opens them too."""
    metadata, arrays = table_to_kiln(collection.table)
    entry, pipeline_arrays = collection.analyzer.pipeline.to_file()
    metadata["keywords"] = {
        "pipeline": entry,
        "language": collection.analyzer.language,
        "stemmer": _stemmer_version(),
    }
    metadata["segments"] = len(collection.segments)
    parts = {f"segments.{n}.": each.to_arrays() for n, each in enumerate(collection.segments)}
    for prefix, part in {"keywords.": pipeline_arrays, **parts}.items():
        arrays |= {prefix + name: array for name, array in part.items()}
    return metadata, arrays


def collection_from_kiln(file: KilnFile) -> Collection:
    with file.interpreting():
        keywords = file.metadata["keywords"]
        language = OneOf(*LANGUAGES)("language", keywords["language"])
        n_segments = Whole(0, len(file.arrays))("segments", file.metadata["segments"])
        is_stale = language != NO_LANGUAGE and keywords["stemmer"] != _stemmer_version()
        # A tokenizer that the caller gives takes the place of whichever could not be saved.
        vectors_lack_it = (file.metadata.get("pipeline") or {"tokenizer": ""})["tokenizer"] is None
        vectors_lack_it &= "static_tokenizer" not in file.metadata
        keywords_take_it = keywords["pipeline"]["tokenizer"] is None or not vectors_lack_it
    table = table_from_kiln(file if vectors_lack_it else replace(file, tokenizer=None))
    own = replace(_part(file, "keywords."), metadata=keywords)
    pipeline = Pipeline.from_file(own if keywords_take_it else replace(own, tokenizer=None))
    analyzer = Analyzer(pipeline or Pipeline(), language)
    segments = [
        Segment.from_file(_part(file, f"segments.{number}."), table.width)
        for number in range(n_segments)
    ]
    if is_stale and analyzer.pipeline.tokenizer is not lost_tokenizer:
        segments = [_stemmed_again(segment, analyzer) for segment in segments]
    return Collection(analyzer, table, tuple(segments))


def _part(file: KilnFile, prefix: str) -> KilnFile:
    named = file.arrays.items()
    own = {name.removeprefix(prefix): array for name, array in named if name.startswith(prefix)}
    return replace(file, arrays=own)


def _stemmed_again(segment: Segment, analyzer: Analyzer) -> Segment:
    """Another release of the stemmer may give other stems, which would miss the saved ones."""
    texts = [segment.contents.text(row) for row in range(segment.n_rows)]
    postings, lengths = analyzer.index(*analyzer.read(texts, None))
    return Segment(replace(segment.contents, postings=postings, lengths=lengths))
