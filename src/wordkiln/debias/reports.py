"""Every measure, before and after debiasing, side by side."""

import os
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from wordkiln.debias.directions import basis_of_pairs
from wordkiln.debias.measures import (
    FREQUENT,
    Clustering,
    Weat,
    check_same_words,
    mean_bias,
    run_clustering,
    run_weat,
)
from wordkiln.errors import OptionError, OptionTypeError, UnknownWordError
from wordkiln.formats.keys import Key
from wordkiln.formats.word_lists import WeatTest, read_weat
from wordkiln.io.atomic import PathLike
from wordkiln.vectors.lookup import Lookup, Pairs, VectorsLike, Words, as_vectors


@dataclass(frozen=True)
class Report:
    """What debiasing removed, and what it left. `print` shows it as a table.

    Attributes:
        n_words: The number of words whose direct bias was measured.
        direct_bias_before: Their direct bias before debiasing.
        direct_bias_after: Their direct bias afterwards, along the old direction.
        direct_bias_refitted: Their direct bias along the direction that the pairs define
            afterwards, or None if the pairs no longer differ.
        clustering: The result of the clustering test.
        weat_before: The result of each association test before debiasing, by name.
        weat_after: The same results afterwards.
        skipped: The tests that have a list of which no word is known.
        missing: The words that the vectors lack, by the name of their list.
    """

    n_words: int
    direct_bias_before: float
    direct_bias_after: float
    direct_bias_refitted: float | None
    clustering: Clustering
    weat_before: dict[str, Weat]
    weat_after: dict[str, Weat]
    skipped: list[str]
    missing: dict[str, list[Key]]

    def __str__(self) -> str:
        refitted = self.direct_bias_refitted
        lines = [
            _line("before", "after", ""),
            _line(
                f"{self.direct_bias_before:.4f}",
                f"{self.direct_bias_after:.4f}",
                f"Direct bias of {self.n_words:,} words",
            ),
            _line(
                "", "-" if refitted is None else f"{refitted:.4f}", "  with the direction refitted"
            ),
            _line(
                f"{self.clustering.before:.1%}",
                f"{self.clustering.after:.1%}",
                f"Clustering of the {self.clustering.n_words:,} most biased words (50% is chance)",
            ),
            _line(
                f"{self.clustering.neighbours_before:.1%}",
                f"{self.clustering.neighbours_after:.1%}",
                "  whose nearest neighbour is from the same side",
            ),
        ]
        if self.weat_before:
            lines += ["", _line("before", "after", "WEAT effect size (p-value)")]
        for name, old in self.weat_before.items():
            cells = (
                f"{r.effect_size:+.2f} ({r.p_value:#.2g})" for r in (old, self.weat_after[name])
            )
            coverage = f"{sum(old.sizes)} of {sum(old.sizes) + len(old.missing)} words"
            lines.append(_line(*cells, f"{name} [{coverage}]"))
        notes = [f"Skipped, since a list has no known word: {name}" for name in self.skipped]
        for name, words in self.missing.items():
            shown = ", ".join(map(repr, words[:5])) + (", ..." if len(words) > 5 else "")
            notes.append(f"Missing from {name}: {len(words):,} ({shown})")
        return "\n".join(lines + ([""] if notes else []) + notes)


def _line(*cells: str) -> str:
    before, after, label = cells
    printable = "".join(c if c.isprintable() else repr(c)[1:-1] for c in label)
    return f"{before:>15}  {after:>15}  {printable}".rstrip()


def report(
    before: VectorsLike,
    after: VectorsLike,
    definitional_pairs: Pairs,
    equalize_pairs: Pairs = (),
    keep: Words = (),
    *,
    words: Words | None = None,
    weat: Mapping[str, WeatTest] | PathLike | None = None,
    method: str = "pca",
) -> Report:
    """Measure the bias of vectors before and after debiasing.

    Args:
        before: The vectors before debiasing.
        after: The vectors after debiasing.
        definitional_pairs: The pairs that defined the bias, as they were given to `hard`.
        equalize_pairs: The pairs that were equalized.
        keep: The words that were kept.
        words: Words that should be neutral, such as professions; by default the first 50,000. Those
            in the three lists above are left out.
        weat: Tests by name, or the path of a JSON file of them.
        method: "pca" or "mean", as in `direction`.

    Returns:
        All measures side by side. Missing words are listed there, and raise no warning.

    Raises:
        OptionError: The two sets differ in their keys, or no neutral word is left to measure.
        UnknownWordError: The vectors know none of the definitional pairs, or none of `words`.
    """
    before, after = as_vectors(before, "before"), as_vectors(after, "after")
    check_same_words(before, after)
    lookup = Lookup(before, quiet=True)
    defining = lookup.pairs("definitional_pairs", definitional_pairs)
    neutral = lookup.others(
        defining,
        lookup.pairs("equalize_pairs", equalize_pairs, required=False),
        lookup.words("keep", keep, required=False),
    )
    measured = frequent = np.flatnonzero(neutral[:FREQUENT])
    if words is not None:
        measured = lookup.words("words", words)
        measured = measured[neutral[measured]]
    if not len(measured):
        raise OptionError("Every word to measure is kept or in a pair. Name neutral words.")
    basis = basis_of_pairs(before, defining, 1, method)
    try:
        refitted = mean_bias(after, measured, basis_of_pairs(after, defining, 1, method))
    except OptionError:  # the pairs no longer differ
        refitted = None

    tests = read_weat(weat) if isinstance(weat, str | os.PathLike) else weat or {}
    if not isinstance(tests, Mapping) or any(len(test) != 4 for test in tests.values()):
        raise OptionTypeError("weat must map each test's name to its four lists, or be a path.")
    old, new, skipped = {}, {}, []
    for name, test in tests.items():
        try:
            old[name], new[name] = (
                run_weat(Lookup(kv, quiet=True), test, 100_000, 1) for kv in (before, after)
            )
        except UnknownWordError:
            skipped.append(name)
    return Report(
        n_words=len(measured),
        direct_bias_before=mean_bias(before, measured, basis),
        direct_bias_after=mean_bias(after, measured, basis),
        direct_bias_refitted=refitted,
        clustering=run_clustering(before, after, basis[0], frequent, 500, 1),
        weat_before=old,
        weat_after=new,
        skipped=skipped,
        missing=lookup.missing,
    )
