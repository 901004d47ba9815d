"""Files of every released format version still open, whole. Never change the files in saved/.

For a new format version, run this module as a program, and commit the folder that it writes.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import wordkiln as wk
from wordkiln.formats.kiln import FORMAT_VERSION

SAVED = Path(__file__).parent / "saved"
TEXT = [
    "new york has a river and a park",
    "a cat and a dog",
    "the dog likes new york",
    "café 7",
] * 3
TEXT += ["a rare park"]


def objects():
    corpus = wk.Corpus(TEXT, phrases=wk.Phrases(min_count=4, threshold=0.1))
    small = {"min_count": 2, "vector_size": 3}
    frozen = {"init": wk.KeyedVectors(["cat", 5], [[1, 2, 3], [0, 1, 0]]), "freeze": ["cat"]}
    models = {
        "word2vec": wk.Word2Vec(corpus, objective="hierarchical", negative=2, **small, **frozen),
        "fasttext": wk.FastText(corpus, bucket=40, **small),
        "encoder": wk.TextEncoder(corpus, teacher=np.eye(len(TEXT)), **small),
        "glove": wk.GloVe(corpus, **small),
        "ppmi": wk.PPMI(corpus, **small),
        "lsa": wk.LSA(corpus, **small),
        "neural": wk.NeuralLM(corpus, **small),
        "ngram": wk.NGramLM(corpus, min_count=2),
    }
    found = {name: model.train() for name, model in models.items()}
    labels = [["pet"], ["city", 7], [], ["city"]] * 60
    found["classifier"] = wk.Classifier(TEXT[:4] * 60, labels, bucket=40, **small).train()
    found["mixture"] = wk.MixtureLM(models["neural"], models["ngram"], weight=0.25)
    return found | {"corpus": corpus, "vectors": frozen["init"], "subwords": models["fasttext"].wv}


def facts(thing):
    """What a user can see of it: (exact values, numbers)."""
    exact, numbers, one_sided = {}, [], wk.LSA | wk.Classifier | wk.TextEncoder
    if isinstance(thing, wk.Corpus):
        return {"sentences": list(thing), "phrases": thing.phrases}, numbers
    if hasattr(thing, "history"):
        exact |= {"options": thing.options, "counts": list(map(list, thing.counts.items()))}
        numbers += [epoch.loss for epoch in thing.history]
    if isinstance(thing, wk.Classifier):
        exact["labels"] = [label for label, _ in thing.predict("New York has")]
        numbers += [*thing.thresholds.values(), *dict(thing.predict("", topn=3)).values()]
    if hasattr(thing, "predict"):
        numbers += [chance for _, chance in thing.predict("New York has", topn=3)]
    if hasattr(thing, "embedding") and not isinstance(thing, one_sided):
        numbers += thing.embedding("output").vectors.ravel().tolist()
    if isinstance(vectors := getattr(thing, "wv", thing), wk.KeyedVectors):
        exact["keys"] = vectors.index_to_key
        numbers += [
            *vectors.vectors.ravel().tolist(),
            *vectors.embed("Cat new york rivers").tolist(),
        ]
    return exact, numbers


@pytest.mark.parametrize(
    "path", sorted(SAVED.glob("v*/*.kiln")), ids=lambda p: p.parent.name + p.stem
)
def test_it_opens_whole(path):
    thing = wk.load(path)
    exact, numbers = facts(thing)
    saved_exact, saved_numbers = json.loads(path.with_suffix(".json").read_text("utf-8"))
    # A later release may have more options.
    assert exact.pop("options", {}).items() >= saved_exact.pop("options", {}).items()
    assert exact == saved_exact
    np.testing.assert_allclose(numbers, saved_numbers, rtol=1e-4, atol=1e-6)
    if isinstance(thing, wk.Classifier):
        assert thing.update(["a new cat"] * 2, ["pet"] * 2).forgotten < 0.5
    elif hasattr(thing, "update"):
        assert thing.update(["a rare cat"]).added == ["rare"]


def test_every_version_has_files():
    assert all(any((SAVED / f"v{v}").glob("*.kiln")) for v in range(1, FORMAT_VERSION + 1))


if __name__ == "__main__":
    folder = SAVED / f"v{FORMAT_VERSION}"
    folder.mkdir()
    for name, thing in objects().items():
        thing.save(folder / f"{name}.kiln")
        (folder / f"{name}.json").write_text(json.dumps(facts(thing)) + "\n", "utf-8")
