"""Which spellings name the same label, and which name several labels at once."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from unicodedata import normalize

from wordkiln.errors import CorpusError
from wordkiln.formats.fasttext import LABEL_PREFIX

Label = str | int

SIMILAR_LABELS = ("refuse", "merge", "keep")

_SEPARATORS = (",", ";", "|", " ")
_WHOLE_FLOAT = re.compile(r"(-?\d+)\.0+")
_WORD_GAP = re.compile(r"[\s_]+|(?<=[^\W\d])-(?=[^\W\d])")
_TRUTH_VALUES = {"true": "1", "false": "0"}


def plain_form(label: Label) -> str:
    """Labels with the same plain form are surely one: files write 1 as "1", "1.0" or " 1"."""
    text = str(label)
    text = text.strip() if text.isascii() else normalize("NFC", text).strip("\ufeff\u200b").strip()
    number = _WHOLE_FLOAT.fullmatch(text) if text.endswith("0") else None
    return number[1] if number else text


def loose_form(label: Label) -> str:
    """Labels with the same loose form are probably one, but "US" and "us" may be two."""
    text = normalize("NFKC", plain_form(label)).casefold().removeprefix(LABEL_PREFIX)
    text = _WORD_GAP.sub(" ", text.strip("\"'").rstrip(".")).strip() or text
    return _TRUTH_VALUES.get(text, text)


@dataclass(frozen=True)
class Spelling:
    """How labels are to be read. See the options of `Classifier`."""

    similar: str = "refuse"  # one of SIMILAR_LABELS
    separator: str | None = None  # None is found from the labels, and "" is none


AS_SPELT = Spelling("keep", "")


@dataclass(frozen=True, eq=False)
class LabelIndex:
    """Finds a model's labels by any spelling of them.

    >>> index = LabelIndex(["spam", 7])
    >>> index.places("SPAM"), index.places("7.0"), index.places("7, spam"), index.places("ham")
    ((0,), (1,), (1, 0), ())
    """

    labels: Sequence[Label]
    spelling: Spelling = Spelling()

    def find(self, name: Label) -> int:
        """The place of the one label that `name` spells, or -1."""
        if (place := self._exact.get(name)) is None:
            place = self._plain.get(plain_form(name))
        if place is None and self.spelling.similar != "keep":
            place = self._loose.get(loose_form(name))
        return -1 if place is None else place

    def places(self, name: Label) -> tuple[int, ...]:
        """The places of the labels that `name` spells or lists. It is empty if one is unknown."""
        if (place := self.find(name)) >= 0:
            return (place,)
        for separator in self._separators():
            places = tuple(map(self.find, _parts(name, separator)))
            if places and min(places) >= 0:
                return places
        return ()

    def new_labels(self, counts: Mapping[Label, int]) -> Counter[Label]:
        """The labels that these names add, with their counts, in the order of their appearance.

        Each is spelt as it most often was. CorpusError is raised if the names are ambiguous.
        """
        unknown = {name: count for name, count in counts.items() if count and self.find(name) < 0}
        separator = self._separator_in(unknown)
        spellings: dict[str, Counter[Label]] = {}
        form = plain_form if self.spelling.similar == "keep" else loose_form
        for name, count in unknown.items():
            for part in _parts(name, separator) if separator else (name,):
                if self.find(part) < 0:
                    spellings.setdefault(form(part), Counter())[part] += count
        if self.spelling.similar == "refuse":
            _refuse_similar(spellings.values())
        return Counter({own.most_common(1)[0][0]: own.total() for own in spellings.values()})

    def _separators(self) -> Sequence[str]:
        given = self.spelling.separator
        return _SEPARATORS if given is None else [given] * bool(given)

    def _separator_in(self, counts: Mapping[Label, int]) -> str:
        """A mark separates labels if what follows it is also found alone or at the start.

        So "joy,anger" beside "anger" is two labels, while "Paris, France" and "Lyon, France" are
        one each.
        """
        if self.spelling.separator is not None:
            return self.spelling.separator
        for separator in _SEPARATORS:
            lists = {name: parts for name in counts if len(parts := _parts(name, separator)) > 1}
            if not lists:
                continue
            alone = {loose_form(name) for name in (*self.labels, *counts) if name not in lists}
            leading = alone | {loose_form(parts[0]) for parts in lists.values()}
            uses = Counter(loose_form(part) for parts in lists.values() for part in parts)
            leads = recurs = total = 0.0
            for name, parts in lists.items():
                forms, count = list(map(loose_form, parts)), counts[name]
                leads += count * sum(form in leading for form in forms[1:]) / len(forms[1:])
                recurs += count * sum(f in alone or uses[f] > 1 for f in forms) / len(forms)
                total += count
            if all(str(name).strip()[0] + str(name).strip()[-1] == "[]" for name in lists):
                is_in_doubt = separator != " "
            elif separator == " ":  # many a single label has spaces, such as "very positive"
                is_in_doubt = len(lists) > 2 and alone >= uses.keys()
            elif 2 * leads >= total and 3 * recurs >= 2 * total:
                return separator
            else:
                is_in_doubt = 4 * leads >= total
            if is_in_doubt:
                raise CorpusError(
                    f"{max(lists, key=counts.__getitem__)!r:.60} may be one label or several. Pass "
                    f'label_separator="{separator}" for several, or label_separator="" for one.'
                )
        return ""

    @cached_property
    def _exact(self) -> dict[Label, int]:
        return {label: place for place, label in enumerate(self.labels)}

    @cached_property
    def _plain(self) -> dict[str, int]:
        return {plain_form(label): place for label, place in reversed(self._exact.items())}

    @cached_property
    def _loose(self) -> dict[str, int]:
        """A form that two of the labels share finds neither."""
        forms = list(map(loose_form, self.labels))
        uses = Counter(forms)
        return {form: place for place, form in enumerate(forms) if uses[form] == 1}


def _parts(name: Label, separator: str) -> list[Label]:
    if not isinstance(name, str):
        return [name]
    if name.startswith("[") and name.endswith("]"):
        name = name[1:-1]
    return [part for each in name.split(separator) if (part := each.strip())]


def _refuse_similar(groups: Iterable[Counter[Label]]) -> None:
    for spellings in groups:
        distinct = {plain_form(name): name for name in spellings} if len(spellings) > 1 else {}
        if len(distinct) > 1:
            first, second, *_ = distinct.values()
            raise CorpusError(
                f"The labels {first!a:.60} and {second!a:.60} look alike. Spell them the same "
                'if they are one label. A Classifier can also be told: similar_labels="merge" '
                'makes them one, and similar_labels="keep" two.'
            )
