import os
from pathlib import Path

import pytest
from hypothesis import settings
from reading_tools import Reader

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

DATA = Path(os.environ.get("GAMMASIFT_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture
def outside():
    """Look up a file of outside data, or skip."""

    def find(name):
        if not (DATA / name).exists():
            pytest.skip("the outside data is absent; GAMMASIFT_DATA names its folder")
        return DATA / name

    return find


@pytest.fixture
def reader(tmp_path):
    return Reader(tmp_path)
