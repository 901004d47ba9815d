"""A static model's folder, as model2vec and sentence-transformers save it: a matrix, a tokenizer of
Hugging Face's, and a few options."""

import json
import statistics
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import Any

import numpy as np

from wordkiln.errors import FormatError, WordkilnError, import_extra
from wordkiln.formats.keys import Key
from wordkiln.formats.kiln import Arrays, KilnFile
from wordkiln.formats.stored import StoredVectors
from wordkiln.io.streams import damaged, reading
from wordkiln.runtime.checks import Whole
from wordkiln.runtime.memory import Floats, aligned_zeros

ENCODING_SETTINGS = "config_sentence_transformers.json"
_DEFAULT_MAX_LENGTH = 512  # model2vec's, where the config gives none


@dataclass(frozen=True, eq=False, repr=False)
class StaticTokenizer:
    """A static model's tokenizer. Called with a text, it gives the keys that the model averages."""

    definition: str  # the content of tokenizer.json
    max_length: int | None  # in tokens
    normalize: bool  # whether the model scales a text's vector to length 1

    @cached_property
    def settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = json.loads(self.definition)
        return settings

    @cached_property
    def _library(self) -> Any:
        definition = json.dumps({**self.settings, "padding": None, "truncation": None})
        return compiled_tokenizer(import_extra("tokenizers", "model2vec"), definition)

    @cached_property
    def _tokens(self) -> list[str]:
        ids: dict[str, int] = self._library.get_vocab()
        if sorted(ids.values()) != list(range(len(ids))):
            raise ValueError("the ids of its tokens have gaps")
        return sorted(ids, key=ids.__getitem__)

    @cached_property
    def keys(self) -> list[Key]:
        """The tokens by id, without the mark for a space if every one starts with it."""
        marked = any(all(token[:1] == mark for token in self._tokens) for mark in " ▁")
        return [token[marked:] for token in self._tokens]

    @cached_property
    def unknown_id(self) -> int:
        """The id that counts in no mean, or -1."""
        model = self.settings["model"]
        token = model.get("unk_token")
        found = self._library.token_to_id(token) if token else model.get("unk_id")
        return -1 if found is None else int(found)

    @cached_property
    def most_characters(self) -> int | None:
        """model2vec first cuts a text to this, so as not to tokenize much past `max_length`."""
        return self.max_length and self.max_length * int(statistics.median(map(len, self._tokens)))

    def ids(self, texts: list[str]) -> list[list[int]]:
        # The library takes only valid Unicode.
        valid = [text.encode("utf-8", "replace").decode() for text in texts]
        encode = getattr(self._library, "encode_batch_fast", self._library.encode_batch)
        return [each.ids for each in encode(valid, add_special_tokens=False)]

    def __call__(self, text: str) -> list[Key]:
        ids = self.ids([text[: self.most_characters]])[0][: self.max_length]
        return [self.keys[id] for id in ids if id != self.unknown_id]

    def to_file(self) -> tuple[dict[str, Any], Arrays]:
        """What goes under "static_tokenizer" in a kiln file's metadata, and its array."""
        arrays = {"tokenizer": np.frombuffer(self.definition.encode(), np.uint8)}
        return {"max_length": self.max_length, "normalize": self.normalize}, arrays

    @classmethod
    def from_file(cls, file: KilnFile) -> "StaticTokenizer | None":
        if (entry := file.metadata.get("static_tokenizer")) is None:
            return None
        with file.interpreting():
            definition = file.array("tokenizer", np.uint8, None).tobytes().decode()
            return cls(definition, _max_length(entry), bool(entry["normalize"]))


def _max_length(options: dict[str, Any]) -> int | None:
    length = options.get("max_length", _DEFAULT_MAX_LENGTH)
    return None if length is None else Whole(1)("max_length", length)


def _text(path: Path) -> str:
    with reading(path) as stream:
        return stream.read().decode("utf-8-sig")


def _settings(path: Path, default: Any) -> Any:
    return json.loads(_text(path)) if path.is_file() else default


def no_table(source: object, kind: str = "a transformer") -> FormatError:
    return FormatError(
        f"{source} is a neural network ({kind}), not a table of vectors. model2vec's distill can "
        "make a table from a text encoder."
    )


def steps_of(modules: list[Any], source: object) -> dict[str, str]:
    """The folder of each step in a modules.json. A step that a table cannot do is refused."""
    listed = [step for step in modules if isinstance(step, dict)]
    steps = {str(step.get("type")).rpartition(".")[2]: str(step.get("path", "")) for step in listed}
    if "Transformer" in steps:
        raise no_table(source)
    if others := [kind for kind in steps if kind not in ("StaticEmbedding", "Normalize")]:
        raise FormatError(
            f"{source} is no static model: it has a {others[0]} step, without which its vectors "
            "would be wrong. Open it with sentence-transformers."
        )
    return steps


def model_files(steps: dict[str, str]) -> list[str]:
    """Where the matrix and the tokenizer lie in the folder."""
    home = PurePosixPath(steps.get("StaticEmbedding", ""))
    return [str(home / name) for name in ("model.safetensors", "tokenizer.json")]


def read_static_model(folder: Path) -> tuple[StoredVectors, StaticTokenizer]:
    try:
        return _read(folder)
    except (MemoryError, FormatError, OSError, ImportError):
        raise
    except Exception as error:  # tokenizers and safetensors raise errors of no common kind
        reason = str(error) if isinstance(error, WordkilnError) else f"{error!r:.200}"
        raise damaged(folder, reason) from error


def _matrix(folder: Path, path: Path) -> Floats:
    from safetensors import deserialize, safe_open

    with safe_open(path, "numpy") as file:

        def floats(name: str) -> Floats:
            if (dtype := file.get_slice(name).get_dtype()) == "BF16":
                # NumPy lacks this type, which is the upper half of a float32.
                raw = dict(deserialize(path.read_bytes()))[name]  # type: ignore[no-untyped-call]
                halves = np.frombuffer(raw["data"], "<u2").reshape(raw["shape"])
                return (halves.astype(np.uint32) << 16).view(np.float32)
            if dtype.startswith("F8"):
                raise FormatError(f"{path} holds 8-bit floats. Save the model with 16 or 32 bits.")
            # Rows that start on a cache line, in huge pages, are quicker to add up.
            numbers = aligned_zeros(*file.get_slice(name).get_shape())
            numbers[...] = file.get_tensor(name)
            return numbers

        names = set(file.keys())
        if not (found := names & {"embeddings", "embedding.weight"}) or len(names) > 3:
            raise no_table(folder, "such as a transformer")
        matrix = floats(min(found))
        if "mapping" in names:  # Tokens share rows.
            matrix = matrix[file.get_tensor("mapping")]
        return matrix * floats("weights")[:, None] if "weights" in names else matrix


def _read(folder: Path) -> tuple[StoredVectors, StaticTokenizer]:
    steps = steps_of(_settings(folder / "modules.json", []), folder)
    if not steps and (folder / "0_StaticEmbedding").is_dir():
        steps = {"StaticEmbedding": "0_StaticEmbedding"}
    weights, vocabulary = (folder / name for name in model_files(steps))
    if not (weights.is_file() and vocabulary.is_file()):
        raise FormatError(
            f"{folder} is a folder, but no static model, which has model.safetensors and "
            "tokenizer.json. Name the file of vectors."
        )
    encoding = _settings(folder / ENCODING_SETTINGS, {})
    prompt = encoding.get("prompts", {}).get(encoding.get("default_prompt_name"))
    if prompt or encoding.get("truncate_dim"):
        raise FormatError(
            f"{folder} puts a prompt before each text, or cuts its vectors short, which a table "
            f"does not do. To go without, delete {ENCODING_SETTINGS}."
        )
    matrix = _matrix(folder, weights)
    # A folder of sentence-transformers has no config.json, and cuts no text short.
    options = {"normalize": "Normalize" in steps}
    options |= _settings(folder / "config.json", {"max_length": None})
    definition = _text(vocabulary)
    tokenizer = StaticTokenizer(definition, _max_length(options), bool(options.get("normalize")))
    if matrix.ndim != 2 or not matrix.shape[1] or len(matrix) != len(tokenizer.keys):
        shape = f"its matrix has the shape {matrix.shape}"
        raise damaged(folder, f"its tokenizer has {len(tokenizer.keys):,} tokens, and {shape}")
    return StoredVectors(tokenizer.keys, matrix), tokenizer


def compiled_tokenizer(library: ModuleType, definition: str) -> Any:
    """What cuts texts by this tokenizer.json. From version 1.0 on, that must be compiled."""
    tokenizer = library.Tokenizer.from_str(definition)
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
