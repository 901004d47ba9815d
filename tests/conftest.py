from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The folder of real corpora, vectors and evaluation sets."""
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the data in ../shared/data")
    return SHARED_DATA
