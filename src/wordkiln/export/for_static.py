"""One folder that model2vec and sentence-transformers both load. Writing it needs neither."""

import json
from functools import partial
from pathlib import Path

from safetensors import SafetensorError
from safetensors.numpy import save_file

from wordkiln.errors import FormatError
from wordkiln.export.shared import exportable, text_keys, write_folder
from wordkiln.export.static_tokenizer import tokenizer_json
from wordkiln.formats.model2vec import StaticTokenizer
from wordkiln.io.atomic import PathLike
from wordkiln.runtime.checks import flag
from wordkiln.vectors.keyed import table_of
from wordkiln.vectors.lookup import VectorsLike


def static_model(kv: VectorsLike, folder: PathLike, *, normalize: bool = False) -> None:
    """Write a folder that model2vec and sentence-transformers can load.

    The model's vector for a text is the mean of its known words, as in `kv.embed`.

    Args:
        kv: The vectors, or a model that has them.
        folder: The folder to write.
        normalize: Whether the model scales each text's vector to length 1.

    Raises:
        FormatError: A static model cannot hold one of the keys.
        FileError: The folder cannot be written.
    """
    kv = exportable(kv)
    keys = text_keys(kv, "A static model")
    own = (pipeline := table_of(kv).text_pipeline).tokenizer
    max_length = own.max_length if isinstance(own, StaticTokenizer) else None
    normalize = flag("normalize", normalize) or (isinstance(own, StaticTokenizer) and own.normalize)
    if "" in kv:
        raise FormatError("A static model cannot hold the empty key.")
    modules = [("", "StaticEmbedding")]
    if normalize:
        modules.append(("1_Normalize", "Normalize"))
    documents = {
        "tokenizer.json": tokenizer_json(keys, pipeline),
        "config.json": {
            "model_type": "model2vec",
            "architectures": ["StaticModel"],
            "hidden_dim": kv.vector_size,
            "normalize": normalize,
            "max_length": max_length,
        },
        "modules.json": [
            {"idx": n, "name": str(n), "path": path, "type": f"sentence_transformers.models.{kind}"}
            for n, (path, kind) in enumerate(modules)
        ],
    }

    def write_matrix(path: Path) -> None:
        try:
            save_file({"embeddings": kv.vectors}, path)
        except SafetensorError as error:
            raise OSError(str(error)) from error

    writers = {name: partial(_write_json, document) for name, document in documents.items()}
    write_folder(folder, {"model.safetensors": write_matrix, **writers})


def _write_json(document: object, path: Path) -> None:
    path.write_text(json.dumps(document, ensure_ascii=False), "utf-8")
