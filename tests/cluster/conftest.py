import pytest

from cluster.rig import Rig


@pytest.fixture(scope="module")
def rig(tiny_model):
    """Starts after the model is trained, so that the two don't compete for cores."""
    with Rig() as started:
        yield started
