import os
import re
import secrets
from pathlib import Path

import pytest
from hypothesis import settings

from wordkiln.runtime.cpu import usable_instruction_sets

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

# Without a token, a local Ray would write one into the home folder.
os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex())

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

# The reasons for which a test may skip under --strict-skips, as patterns.
EXPECTED_SKIPS = (
    # These libraries are too large for CI. The tests marked `heavy` cover them.
    r"examples need ((sentence_transformers|spacy|torch|umap)(, |$))+$",
    # The real data is no part of the repository.
    r"needs the data in \.\./shared/data",
)


@pytest.fixture(scope="session")
def data():
    """The folder of real corpora, vectors and evaluation sets."""
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the data in ../shared/data")
    return SHARED_DATA


@pytest.fixture(params=usable_instruction_sets())
def simd(request, monkeypatch):
    """Runs the test on each instruction set that this processor has."""
    monkeypatch.setenv("WORDKILN_SIMD", request.param)
    return request.param


def pytest_configure():
    # Ray reads this when it is imported. It then listens on loopback only.
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"


def pytest_addoption(parser):
    parser.addoption(
        "--strict-skips", action="store_true", help="fail a test that skips for an unlisted reason"
    )


def fail_unexpected_skip(report, config):
    if report.skipped and not hasattr(report, "wasxfail") and config.getoption("strict_skips"):
        reason = report.longrepr[-1]
        if not any(re.search(pattern, reason) for pattern in EXPECTED_SKIPS):
            report.outcome = "failed"
            report.longrepr = f"{reason}. Install what it needs, or list it in EXPECTED_SKIPS."
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    return fail_unexpected_skip((yield), item.config)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report(collector):
    return fail_unexpected_skip((yield), collector.config)
