"""The examples of the manual, and the files that they name: made up, or from ../shared/data."""

import csv
import gzip
import json
import lzma
import re
from itertools import permutations

import numpy as np

import wordkiln as wk

REAL = {
    "articles.txt": "corpus/prose.txt",
    "glove.txt": "vectors/glove.6B.50d.top20k.txt",
    "questions-words.txt": "eval/questions-words.txt",
    "wordsim353.csv": "eval/wordsim353.csv",
    "bias": "bias",
    "banking77": "banking77",
    "baskets.txt": "baskets/baskets.txt.xz",
    "categories.csv": "baskets/categories.csv.xz",
    "edges.tsv": "blogcatalog/edges.tsv.xz",
    "interests.tsv": "blogcatalog/labels.tsv.xz",
    "reviews.csv": "imdb/reviews.csv.xz",
}
UNKNOWN = {"goverment", "qwzx", "wordkiln", "zorblax"}  # the examples count on their absence
PAIRS = [("woman", "man"), ("she", "he"), ("queen", "king"), ("girl", "boy"), ("mother", "father")]
JOBS = ["nurse", "engineer", "teacher", "pilot", "dancer", "judge"]
COMMON = ["the", "of", "a", "is", "it", "in", "and", "one", "my", "to"]
TOPICS = {
    "family": [word for pair in PAIRS for word in pair],
    "jobs": JOBS,
    "films": ["actress", "boring", "film", "lead", "music", "police"],
    "war": ["war", "army", "battle", "soldier", "river", "crossed", "america"],
    "card_arrival": ["card", "arrived", "waiting", "week", "delivery", "track"],
    "lost_or_stolen_card": ["card", "lost", "stolen", "wallet", "thief", "freeze"],
    "exchange_rate": ["exchange", "rate", "currency", "euro", "dollar", "abroad"],
}


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def link_real_files(folder, data):
    for name, source in REAL.items():
        if source.endswith(".xz"):
            (folder / name).write_bytes(lzma.decompress((data / source).read_bytes()))
        else:
            (folder / name).symlink_to(data / source)
    split_articles(folder)
    write_shards(folder, mixed_texts(data))
    fill_cache(folder, wk.load(data / "fasttext" / "lid.176.ftz"))


def make_up_files(folder, code):
    """Texts that each keep to a topic. Every word quoted in `code` is given one."""
    quoted = set(re.findall(r"[a-z]+", " ".join(re.findall(r'"(.*?)"', code)).lower()))
    rest = sorted(quoted.difference(UNKNOWN, COMMON, ["united", "states"], *TOPICS.values()))
    topics = TOPICS | {f"topic_{n}": rest[n::12] for n in range(12)}
    random = np.random.default_rng(0)

    def texts(count, length, names=tuple(topics)):
        for name in random.choice(names, count):
            words = [*random.choice(topics[name], length), *random.choice(COMMON, length // 3)]
            yield " ".join(random.permutation(words)).capitalize() + ".", name

    lines = [f"{text} ({number})" for number, (text, _) in enumerate(texts(1_500, 18))]
    lines[::100] = ["The army crossed the United States of America."] * 15  # a phrase
    write_lines(folder / "articles.txt", lines)
    split_articles(folder)
    for name, count in ("train", 900), ("test", 150):
        rows = texts(count, 6, list(TOPICS)[-3:])
        write_table(folder / "banking77" / f"{name}.csv", ["text", "category"], rows)
    rows = ((len(name) % 2, text) for text, name in texts(600, 30))
    write_table(folder / "reviews.csv", ["label", "text"], rows)

    centres = {word: random.normal(size=50) for word in COMMON}
    for words in topics.values():
        centres |= dict.fromkeys(words, random.normal(size=50))
    matrix = np.array(list(centres.values())) + random.normal(size=(len(centres), 50))
    matrix *= 0.4  # about as long as the real ones
    wk.KeyedVectors(list(centres), matrix).save(folder / "glove.txt", "glove")

    questions = (" ".join(first + second) for first, second in permutations(PAIRS, 2))
    write_lines(folder / "questions-words.txt", [": family", *questions])
    rows = [(*pair, 9 - n) for n, pair in enumerate([*PAIRS, *zip(JOBS, COMMON, strict=False)])]
    write_table(folder / "wordsim353.csv", ["Word 1", "Word 2", "Human (mean)"], rows)
    make_up_bias_lists(folder / "bias")
    make_up_baskets(folder, random)
    make_up_graph(folder)
    samples = [text for text, _ in texts(20, 6)] + ["Guten Morgen"] * 20
    sources = ["tickets"] * 10 + ["wikipedia"] * 10 + ["foreign"] * 20
    write_shards(folder, list(zip(sources, samples, strict=True)))
    fill_cache(folder, wk.Classifier(samples, ["en"] * 20 + ["de"] * 20, epochs=20).train())


def mixed_texts(data):
    """Test tickets, among sentences of Wikipedia and of books in other languages."""
    with (data / "banking77/test.csv").open(encoding="utf-8", newline="") as file:
        pairs = [("tickets", row["text"]) for row in csv.DictReader(file)]
    files = [("wikipedia", data / "corpus/prose.txt")]
    for source, path in files + [("foreign", path) for path in sorted(data.glob("text/*.txt"))]:
        text = path.read_text("utf-8")[-700_000 if source == "wikipedia" else -100_000 :]
        sentences = (" ".join(part.split()) for part in re.split(r"(?<=[.。।])", text))
        pairs += [(source, sentence) for sentence in sentences if len(sentence) > 30]
    return pairs


def write_shards(folder, pairs):
    (folder / "shards").mkdir()
    records = [{"id": n, "source": source, "text": text} for n, (source, text) in enumerate(pairs)]
    for shard in range(4):
        with gzip.open(folder / f"shards/{shard}.jsonl.gz", "wt", 1, encoding="utf-8") as file:
            file.writelines(json.dumps(record) + "\n" for record in records[shard::4])


def fill_cache(folder, language_identifier):
    """With WORDKILN_CACHE set to "cache", `pretrained` finds these and fetches nothing."""
    (folder / "cache").mkdir()
    language_identifier.save(folder / "cache" / "lid.176.ftz.kiln")
    wk.KeyedVectors.load(folder / "glove.txt").save(folder / "cache/glove-wiki-gigaword-50.kiln")


def make_up_bias_lists(folder):
    female, male = zip(*PAIRS, strict=True)
    test = {
        "first_target": {"name": "Male names", "words": male},
        "second_target": {"name": "Female names", "words": female},
        "first_attribute": {"name": "Career", "words": JOBS[:3]},
        "second_attribute": {"name": "Family", "words": JOBS[3:]},
    }
    lists = {
        "definitional_pairs": PAIRS[:3],
        "equalize_pairs": PAIRS[3:],
        "gender_specific_seed": female,
        "gender_specific_full": female + male,
        "professions": JOBS,
        "weat": [test],
    }
    for name, content in lists.items():
        write_lines(folder / f"{name}.json", [json.dumps(content)])


def make_up_baskets(folder, random):
    """Twenty aisles of ten products. A basket is filled from one aisle."""
    products = np.arange(1_000, 1_200).reshape(20, 10)
    baskets = (
        random.choice(products[aisle], 4, False) for aisle in random.integers(20, size=4_000)
    )
    write_lines(folder / "baskets.txt", (" ".join(map(str, basket)) for basket in baskets))
    rows = ((product, f"AISLE {n}") for n, aisle in enumerate(products) for product in aisle)
    write_table(folder / "categories.csv", ["product", "category"], rows)


def make_up_graph(folder):
    """Three groups of friends, each with one interest."""
    pairs = permutations(range(1, 25), 2)
    write_lines(folder / "edges.tsv", (f"{a}\t{b}" for a, b in pairs if a < b and a % 3 == b % 3))
    write_lines(folder / "interests.tsv", (f"{node}\t{node % 3}" for node in range(1, 25)))


def split_articles(folder):
    lines = (folder / "articles.txt").read_text("utf-8").split("\n")[:-1]
    for start in range(0, len(lines), 100):
        write_lines(folder / "articles" / f"{start:05}.txt", lines[start : start + 100])


def write_lines(path, lines):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")


def write_table(path, header, rows):
    path.parent.mkdir(exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
