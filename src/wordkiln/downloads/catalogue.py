"""What can be fetched by name.

gensim-data's sizes, licences and checksums are those of its list.json. fastText publishes neither
checksums nor exact sizes: those given here are what other projects have recorded of its files.
"""

from dataclasses import dataclass, field, replace

from wordkiln.downloads.languages import ALIGNED, CRAWL, WIKIPEDIA
from wordkiln.errors import OptionError, did_you_mean
from wordkiln.io.pickling import public

_GENSIM_DATA = "https://github.com/RaRe-Technologies/gensim-data/releases/download"
_FASTTEXT = "https://dl.fbaipublicfiles.com/fasttext"
_PDDL, _BY_SA = "PDDL 1.0", "CC BY-SA 3.0"


@public()
@dataclass(frozen=True)
class Published:
    """A published file that `pretrained` can fetch.

    Attributes:
        name: The name that `pretrained` takes.
        size: The size of the download in bytes, or None if it is not known.
        licence: The licence under which the file is published.
        description: What the file holds.
        url: The address of the file.
        checksum: The checksum, as "md5:..." or "sha256:...", or None if it is not known.
        languages: The language codes that can take the place of XX in the name.
    """

    name: str
    size: int | None
    licence: str
    description: str
    url: str = field(repr=False)
    checksum: str | None = field(default=None, repr=False)
    languages: tuple[str, ...] = field(default=(), repr=False)


def _gensim(name: str, size: int, md5: str, licence: str, description: str) -> Published:
    url = f"{_GENSIM_DATA}/{name}/{name}.gz"
    return Published(name, size, licence, description, url, f"md5:{md5}")


def _fasttext(
    name: str,
    path: str,
    description: str,
    size: int | None = None,
    sha256: str | None = None,
    languages: tuple[str, ...] = (),
) -> Published:
    checksum = sha256 and f"sha256:{sha256}"
    return Published(name, size, _BY_SA, description, f"{_FASTTEXT}/{path}", checksum, languages)


_WIKI = _PDDL, "GloVe: 400,000 lower-cased words of Wikipedia and Gigaword"
_TWEETS = _PDDL, "GloVe: 1.2 million lower-cased words of tweets"
_CATALOGUE = (
    _gensim("glove-wiki-gigaword-50", 69_182_535, "c289bc5d7f2f02c6dc9f2f9b67641813", *_WIKI),
    _gensim("glove-wiki-gigaword-100", 134_300_434, "40ec481866001177b8cd4cb0df92924f", *_WIKI),
    _gensim("glove-wiki-gigaword-200", 264_336_934, "59652db361b7a87ee73834a6c391dfc1", *_WIKI),
    _gensim("glove-wiki-gigaword-300", 394_362_229, "29e9329ac2241937d55b852e8284e89b", *_WIKI),
    _gensim("glove-twitter-25", 109_885_004, "50db0211d7e7a2dcd362c6b774762793", *_TWEETS),
    _gensim("glove-twitter-50", 209_216_938, "c168f18641f8c8a00fe30984c4799b2b", *_TWEETS),
    _gensim("glove-twitter-100", 405_932_991, "b04f7bed38756d64cf55b58ce7e97b15", *_TWEETS),
    _gensim("glove-twitter-200", 795_373_100, "e52e8392d1860b95d5308a525817d8f9", *_TWEETS),
    _gensim(
        "word2vec-google-news-300", 1_743_563_840, "a5e5354d40acb95f9ec66d5977d140ef",
        "none stated", "word2vec: 3 million words and phrases of Google News",
    ),
    _gensim(
        "word2vec-ruscorpora-300", 208_427_381, "9bdebdc8ae6d17d20839dd9b5af10bc4",
        "CC BY 4.0", "word2vec: 185,000 Russian lemmas with part-of-speech tags",
    ),
    _gensim(
        "conceptnet-numberbatch-17-06-300", 1_225_497_562, "fd642d457adcd0ea94da0cd21b150847",
        "CC BY-SA 4.0", "ConceptNet Numberbatch: 1.9 million terms",
    ),
    _gensim(
        "fasttext-wiki-news-subwords-300", 1_005_007_116, "de2bb3a20c46ce65c9c131e1ad9a77af",
        _BY_SA, "fastText: 1 million words of Wikipedia and news",
    ),
    _fasttext(
        "wiki-news-300d-1M.vec", "vectors-english/wiki-news-300d-1M.vec.zip",
        "fastText: 1 million words of Wikipedia and news", 681_808_098,
    ),
    _fasttext(
        "wiki-news-300d-1M-subword.vec", "vectors-english/wiki-news-300d-1M-subword.vec.zip",
        "fastText: the same, trained with n-grams",
    ),
    _fasttext(
        "crawl-300d-2M.vec", "vectors-english/crawl-300d-2M.vec.zip",
        "fastText: 2 million words of Common Crawl", 1_523_785_255,
    ),
    _fasttext(
        "crawl-300d-2M-subword.bin", "vectors-english/crawl-300d-2M-subword.zip",
        "fastText: the same, with n-grams",
    ),
    _fasttext(
        "cc.XX.300.vec", "vectors-crawl/cc.XX.300.vec.gz",
        "fastText: Common Crawl and Wikipedia (English: 1.3 GB)", languages=CRAWL,
    ),
    _fasttext(
        "cc.XX.300.bin", "vectors-crawl/cc.XX.300.bin.gz",
        "fastText: the same, with n-grams (English: 4.5 GB)", languages=CRAWL,
    ),
    _fasttext(
        "wiki.XX.vec", "vectors-wiki/wiki.XX.vec", "fastText: Wikipedia", languages=WIKIPEDIA
    ),
    _fasttext(
        "wiki.XX.bin", "vectors-wiki/wiki.XX.zip",
        "fastText: the same, with n-grams", languages=WIKIPEDIA,
    ),
    _fasttext(
        "wiki.XX.align.vec", "vectors-aligned/wiki.XX.align.vec",
        "fastText: Wikipedia, with all languages in one space", languages=ALIGNED,
    ),
    _fasttext(
        "lid.176.bin", "supervised-models/lid.176.bin", "A classifier that tells 176 languages",
        131_266_198, "7e69ec5451bc261cc7844e49e4792a85d7f09c06789ec800fc4a44aec362764e",
    ),
    _fasttext(
        "lid.176.ftz", "supervised-models/lid.176.ftz", "The same classifier, compressed",
        938_013, "8f3472cfe8738a7b6099e8e999c3cbfae0dcd15696aac7d7738a8039db603e83",
    ),
)  # fmt: skip


def list_pretrained() -> list[Published]:
    """List the published files that `pretrained` knows by name. Nothing is fetched.

    Returns:
        An entry for each name, with its size and licence.
    """
    return list(_CATALOGUE)


def published(name: str) -> Published:
    """The file of this name, in whatever case it is typed."""
    files = [entry for entry in _CATALOGUE if not entry.languages]
    files += (_in_language(entry, code) for entry in _CATALOGUE for code in entry.languages)
    for file in files:
        if file.name.lower() == name.lower():
            return file
    if "XX" in name:
        hint = f" Put a language in place of XX, as in {name.replace('XX', 'en')!r}."
    elif "/" in name:
        hint = " A model of the Hugging Face hub is named 'hf://owner/name'."
    elif name and (longer := [repr(file.name) for file in files if file.name.startswith(name)]):
        hint = f" Did you mean {' or '.join(longer[:4])}?"
    else:
        hint = did_you_mean(name, [file.name for file in files])
    raise OptionError(
        f"No pretrained vectors are called {name!r}.{hint} wordkiln.list_pretrained() has the "
        "names, and so has the command 'wordkiln pretrained'."
    )


def _in_language(entry: Published, code: str) -> Published:
    name, url = entry.name.replace("XX", code), entry.url.replace("XX", code)
    return replace(entry, name=name, url=url, languages=())
