"""Which build of the kernels runs."""

import os
from functools import cache

from wordkiln._native.kernels import can_run
from wordkiln.errors import OptionError

_FASTEST_FIRST = ("avx512", "avx2", "neon", "sse2", "scalar")


def usable_instruction_sets() -> list[str]:
    return [name for name in _FASTEST_FIRST if can_run(name)]


def instruction_set() -> str:
    """Name the instruction set whose kernels are in use.

    Returns:
        "avx512", "avx2", "neon", "sse2" or "scalar". It is the fastest that this processor has,
            unless the environment variable WORDKILN_SIMD names another.

    Raises:
        OptionError: WORDKILN_SIMD names a set that this processor cannot run.
    """
    return _chosen(os.environ.get("WORDKILN_SIMD", ""))


@cache  # in a virtual machine, each question to the processor is slow
def _chosen(asked: str) -> str:
    usable = usable_instruction_sets()
    name = asked.strip().lower() or usable[0]
    if name not in usable:
        raise OptionError(f"WORDKILN_SIMD is {name!r}, but this machine runs {', '.join(usable)}.")
    return name
