"""A transformer that gives a vector for a text, run by ONNX Runtime as its own settings say."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln.errors import DownloadError, FileError, FormatError, import_extra, warn
from wordkiln.formats.model2vec import compiled_tokenizer
from wordkiln.runtime.memory import Floats
from wordkiln.runtime.threads import Pool

_HUB_NAME = re.compile(r"(?:hf://)?(\w[\w.-]*/\w[\w.-]*)(?:@([^/]+))?")
_NETWORKS = ("onnx/model.onnx", "model.onnx")
_SETTINGS = ["*config*.json", "modules.json"]
_POOLINGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean",  # it differs only in length
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
_TOKENS_IN_A_BATCH = 512  # more fall out of the cache


@dataclass(frozen=True)
class _Recipe:
    """What sentence-transformers does around the network."""

    pooling: str
    most_tokens: int
    prompt: str
    pools_prompt: bool
    lowers_case: bool
    has_more_layers: bool


class Transformer:
    """A folder, or a model of the Hugging Face hub, which is fetched on first use."""

    def __init__(self, name: str) -> None:
        self._name = name

    def encode(self, texts: list[str], pool: Pool) -> Floats:
        """Each thread runs batches of its own, so their number changes no result."""
        recipe, session = self._recipe, self._session
        # The tokenizer takes only valid Unicode.
        texts = [(recipe.prompt + text.strip()).encode(errors="replace").decode() for text in texts]
        encodings = [self._tokenizer.encode(t.lower() if recipe.lowers_case else t) for t in texts]
        ids = [each.ids or [0] for each in encodings]
        order = sorted(range(len(ids)), key=lambda number: -len(ids[number]))
        batches, start = [], 0
        while start < len(order):
            batches.append(order[start : start + 1 + _TOKENS_IN_A_BATCH // len(ids[order[start]])])
            start += len(batches[-1])
        parts = pool.map(lambda batch: self._run(session, [ids[n] for n in batch]), batches)
        return np.vstack(parts)[np.argsort(order)]

    def words(self) -> list[str]:
        """The tokens that are whole words, in the order of their ids."""
        tokenizer = self._tokenizer
        spelt = (tokenizer.decode([id]).strip() for id in range(tokenizer.get_vocab_size()))
        return [
            word
            for word in dict.fromkeys(spelt)
            if word.isalpha() and len(tokenizer.encode(word, add_special_tokens=False).ids) == 1
        ]

    def _run(self, session: Any, texts: list[list[int]]) -> Floats:
        lengths = np.array([len(text) for text in texts])
        mask = np.arange(lengths.max()) < lengths[:, None]
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = np.concatenate(texts)
        known = {
            "input_ids": ids,
            "attention_mask": mask.astype(np.int64),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.indices(ids.shape, np.int64)[1],
        }
        inputs = {each.name: known[each.name] for each in session.get_inputs()}
        if _gives_text_vectors(session):
            return np.asarray(session.run(["sentence_embedding"], inputs)[0], np.float32)
        tokens = session.run([session.get_outputs()[0].name], inputs)[0].astype(np.float32)
        if tokens.ndim != 3:
            raise FormatError(
                f"{self._name} gives no vectors for tokens, so it is no text encoder."
            )
        recipe = self._recipe
        if recipe.prompt and not recipe.pools_prompt:
            mask[:, : len(self._tokenizer.encode(recipe.prompt).ids) - 1] = False
        return _pooled(tokens, mask, lengths, recipe.pooling)

    @cached_property
    def _folder(self) -> Path:
        if (folder := Path(self._name).expanduser()).is_dir():
            return folder
        if not _HUB_NAME.fullmatch(self._name):
            raise FileError(
                f"The teacher {self._name} is no folder, and no name of the form owner/model."
            )
        networks = [f"{name}{end}" for name in _NETWORKS for end in ("", "_data", ".data")]
        return _fetched(self._name, [*_SETTINGS, "tokenizer.json", *networks])

    @cached_property
    def _network(self) -> Path:
        for path in (self._folder / name for name in _NETWORKS):
            if path.is_file():
                return path
        raise FormatError(
            f"The teacher {self._name} has no ONNX file ({' or '.join(_NETWORKS)}). Name an export "
            "of it, such as those of Xenova and onnx-community, or pass a function, such as "
            "SentenceTransformer(name).encode."
        )

    @cached_property
    def _session(self) -> Any:
        runtime, path = import_extra("onnxruntime", "teacher"), self._network
        options = runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        try:
            session = runtime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors are of no common kind
            raise FormatError(f"ONNX Runtime cannot open {path}: {error}") from error
        usual = {"input_ids", "attention_mask", "token_type_ids", "position_ids"}
        lacks_layers = self._recipe.has_more_layers and not _gives_text_vectors(session)
        if lacks_layers or not usual.issuperset(each.name for each in session.get_inputs()):
            raise FormatError(
                f"The ONNX file of {self._name} is not a whole text encoder: it needs other inputs "
                "or further layers. Pass a function, such as SentenceTransformer(name).encode."
            )
        return session

    @cached_property
    def _tokenizer(self) -> Any:
        import_extra("onnxruntime", "teacher")  # before anything is fetched
        library = import_extra("tokenizers", "teacher")
        cut = {"direction": "Right", "strategy": "LongestFirst", "stride": 0}
        settings = {"padding": None, "truncation": {"max_length": self._recipe.most_tokens, **cut}}
        try:
            definition = json.loads((self._folder / "tokenizer.json").read_bytes())
            return compiled_tokenizer(library, json.dumps(definition | settings))
        except Exception as error:  # it raises plain exceptions
            raise FormatError(f"Cannot read tokenizer.json of {self._name}: {error}") from error

    @cached_property
    def _recipe(self) -> _Recipe:
        _ = self._network
        config, home = _json(self._folder / "config.json"), self._home_of_settings()
        steps = {
            str(step.get("type")).rpartition(".")[2]: str(step.get("path"))
            for step in _json(home / "modules.json")
        }
        pooling = _json(home / steps.get("Pooling", "1_Pooling") / "config.json")
        modes = [mode for key, mode in _POOLINGS.items() if pooling.get(key)]
        mode = pooling.get("pooling_mode") or "+".join(modes) or "mean"
        if mode not in _POOLINGS.values():
            raise FormatError(f"{self._name} pools by {mode}. Pass its encode function instead.")
        own = _json(home / "sentence_bert_config.json")
        longest = _json(self._folder / "tokenizer_config.json").get("model_max_length", 512)
        most_tokens = min(longest, config.get("max_position_embeddings", 512))
        general = _json(home / "config_sentence_transformers.json")
        prompts = general.get("prompts") or {}
        names = ("document", "passage", "corpus", general.get("default_prompt_name"))
        return _Recipe(
            mode,
            int(own.get("max_seq_length") or most_tokens),
            next((prompts[name] for name in names if prompts.get(name)), ""),
            pooling.get("include_prompt", True),
            own.get("do_lower_case", False),
            not steps.keys() <= {"Transformer", "Pooling", "Normalize"},
        )

    def _home_of_settings(self) -> Path:
        """An export often lacks the settings, but names the model that it was made from."""
        if (self._folder / "modules.json").is_file():
            return self._folder
        original = str(_json(self._folder / "config.json").get("_name_or_path"))
        if _HUB_NAME.fullmatch(original) and not Path(self._name).expanduser().is_dir():
            try:
                return _fetched(original, _SETTINGS)
            except DownloadError as error:
                warn(f"{error} So {self._name} is taken to pool by the mean of its tokens.")
        return self._folder


def _gives_text_vectors(session: Any) -> bool:
    return any(output.name == "sentence_embedding" for output in session.get_outputs())


def _pooled(tokens: Floats, mask: NDArray[np.bool_], lengths: Any, pooling: str) -> Floats:
    if pooling in ("cls", "lasttoken"):
        return np.asarray(tokens[np.arange(len(tokens)), 0 if pooling == "cls" else lengths - 1])
    if pooling == "max":
        return np.asarray(np.where(mask[:, :, None], tokens, -np.inf).max(axis=1), np.float32)
    weights = mask * (np.arange(1, mask.shape[1] + 1) if pooling == "weightedmean" else 1)
    shares = (weights / weights.sum(axis=1, keepdims=True).clip(1)).astype(np.float32)
    return np.asarray(np.einsum("it,itd->id", shares, tokens))


def _json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes()) if path.is_file() else {}
    except ValueError as error:
        raise FormatError(f"{path} is not JSON: {error}.") from error


def _fetched(name: str, patterns: list[str]) -> Path:
    """The folder in the hub's own cache that has those of the model's files."""
    hub, match = import_extra("huggingface_hub", "teacher"), _HUB_NAME.fullmatch(name)
    assert match

    class Bar(import_extra("huggingface_hub.utils", "teacher").tqdm):  # type: ignore[misc]
        """Shown only on a terminal, and only for a download that takes a while."""

        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"disable": None, "delay": 2})

    try:
        options = {"revision": match[2], "allow_patterns": patterns, "tqdm_class": Bar}
        return Path(hub.snapshot_download(match[1], **options))
    except Exception as error:  # its HTTP libraries have errors of no common kind
        reason = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise DownloadError(
            f"{name} is no folder here, and cannot be fetched from the Hugging Face hub: {reason}."
        ) from error
