"""Vectors on the Hugging Face hub. A model's list of files and its settings tell what to fetch."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wordkiln.errors import DownloadError, FormatError, OptionError, did_you_mean, import_extra
from wordkiln.formats.model2vec import ENCODING_SETTINGS, model_files, no_table, steps_of
from wordkiln.io.streams import ending_of

SCHEME = "hf://"

_NAME = re.compile(r"hf://(\w[\w.-]*/\w[\w.-]*)(?:@([^/]+))?(?:/(.*))?")
_VECTOR_ENDINGS = (".kiln", ".vec", ".txt", ".bin", ".ftz", ".model", ".kv", ".w2v", ".zip")
_BY_PRODUCT = re.compile(r"(?i)readme|licen[cs]e|notice|requirements|merges|vocab|tokenizer|spiece")
_NETWORK = re.compile(r"\.(safetensors|onnx|gguf|pth?|ckpt|h5|msgpack)$|pytorch_model.*\.bin$")


@dataclass(frozen=True)
class HubName:
    """hf://owner/name, then perhaps @revision, then perhaps /file."""

    repository: str
    revision: str | None = None
    file: str | None = None

    @classmethod
    def parse(cls, name: str) -> "HubName":
        if not (match := _NAME.fullmatch(name)):
            raise OptionError(f"A model of the hub is named 'hf://owner/name', not {name!r}.")
        return cls(match[1], match[2], match[3] or None)

    def __str__(self) -> str:
        revision = f"@{self.revision}" if self.revision else ""
        return SCHEME + self.repository + revision + (f"/{self.file}" if self.file else "")


class _Repository:
    """The files of one commit, which are fetched into `folder`."""

    def __init__(self, name: HubName, folder: Path, progress: bool) -> None:
        self.name, self._folder, self._progress = name, folder, progress
        self._api = import_extra("huggingface_hub", "pretrained").HfApi()
        with self._errors():
            info = self._api.model_info(
                name.repository, revision=name.revision, files_metadata=True
            )
        self._commit = info.sha
        self.checksums: dict[str, str | None] = {
            file.rfilename: file.lfs and file.lfs.sha256 for file in info.siblings or ()
        }

    def fetch(self, file: str, *, quietly: bool = False) -> Path:
        # The client passes arguments of its own to the bar, so only its own kind of bar will do.
        class Hidden(import_extra("huggingface_hub.utils", "pretrained").tqdm):  # type: ignore[misc]
            def __init__(self, *arguments: Any, **options: Any) -> None:
                super().__init__(*arguments, **options | {"disable": True})

        with self._errors():
            path = self._api.hf_hub_download(
                self.name.repository,
                file,
                revision=self._commit,
                local_dir=self._folder,
                tqdm_class=None if self._progress and not quietly else Hidden,
            )
        expected = self.checksums[file]  # The client itself compares only the sizes.
        if expected and import_extra("pooch", "pretrained").file_hash(path) != expected:
            Path(path).unlink()
            raise DownloadError(f"{file} of {self.name} has a wrong sha256 checksum. Try again.")
        return Path(path)

    def settings(self, file: str, kind: type) -> Any:
        """The content of a small JSON file, or an empty `kind` if there is no such."""
        if file not in self.checksums:
            return kind()
        try:
            content = json.loads(self.fetch(file, quietly=True).read_bytes())
        except ValueError as error:
            raise FormatError(f"{file} of {self.name} is not JSON: {error}.") from error
        return content if isinstance(content, kind) else kind()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        errors = import_extra("huggingface_hub.errors", "pretrained")
        try:
            yield
        except errors.RepositoryNotFoundError as error:
            raise DownloadError(
                f"The hub has no model {self.name.repository} that is open to you. Check the name. "
                "For a private or gated model, set HF_TOKEN to a token with access."
            ) from error
        except Exception as error:  # its HTTP libraries have errors of no common kind
            reason = str(error).strip().partition("\n")[0] or type(error).__name__
            raise DownloadError(f"Cannot fetch {self.name}: {reason.rstrip('.')}.") from error


def fetch_from_hub(name: HubName, folder: Path, progress: bool) -> Path:
    """The file to read, which may lie in an archive, or the folder of a static model."""
    repository = _Repository(name, folder, progress)
    if name.file is None and (needed := _static_files(repository)):
        for file in needed:
            repository.fetch(file)
        return folder
    chosen = _vector_file(repository)
    for file in repository.checksums:
        if file.startswith(f"{chosen}.") and file.endswith(".npy"):  # gensim's large arrays
            repository.fetch(file)
    repository.fetch(chosen)
    return folder / (name.file or chosen)


def _static_files(repository: _Repository) -> list[str]:
    """The files of a static model, if it is one. A model that declares another kind is refused."""
    steps = steps_of(repository.settings("modules.json", list), repository.name)
    kind = repository.settings("config.json", dict).get("model_type")
    if steps or kind == "model2vec":
        repository.settings(ENCODING_SETTINGS, dict)  # The folder's reader looks at it.
        needed = model_files(steps)
        return needed if set(needed) <= set(repository.checksums) else []
    if kind and _has_network(repository):
        raise no_table(repository.name, kind)
    return []


def _has_network(repository: _Repository) -> bool:
    return any(map(_NETWORK.search, repository.checksums))


def _vector_file(repository: _Repository) -> str:
    name, files = repository.name, list(repository.checksums)
    if name.file is not None:
        # The name may go on into an archive.
        named = [file for file in files if f"{name.file}/".startswith(f"{file}/")]
        if not named or ".." in Path(name.file).parts:
            raise OptionError(f"There is no {name}.{did_you_mean(name.file, files)}")
        files = named
    found = [file for file in files if not _NETWORK.search(file)]
    if name.file is None:
        found = [
            file
            for file in found
            if ending_of(file) in _VECTOR_ENDINGS and not _BY_PRODUCT.match(file.rpartition("/")[2])
        ]
        found = [file for file in found if file.endswith(".kiln")] or found
    if not found:
        raise FormatError(
            f"{name} is no static model of model2vec's kind, and no file of wordkiln, word2vec, "
            f"GloVe, fastText or gensim. No weights were fetched. It holds: {_listed(files)}."
        )
    # Beside a network's weights, a lone .txt or .bin is seldom a table of vectors.
    if name.file is None and (len(found) > 1 or _has_network(repository)):
        raise OptionError(
            f"It is not clear which file of {name} holds vectors. If one does, name it: "
            f"{_listed([f'{name}/{file}' for file in found])}."
        )
    return found[0]


def _listed(names: list[str]) -> str:
    return (", ".join(names[:20]) or "nothing") + (", ..." if len(names) > 20 else "")
