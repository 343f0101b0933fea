import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("MOCAPTION_DATA"):
        pytest.skip("MOCAPTION_DATA does not name a folder of real motion")
    return Path(os.environ["MOCAPTION_DATA"]).resolve()
