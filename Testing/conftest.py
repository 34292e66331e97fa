import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real scanner files, which may not be redistributed."""
    folder = os.environ.get("LIVERUS_REAL_DATA")
    if not folder:
        pytest.skip("LIVERUS_REAL_DATA does not name the folder of real files")
    return Path(folder).resolve()
