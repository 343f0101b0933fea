"""One real service for the page's tests and then the API's, whose last test stops it."""

from types import SimpleNamespace

import pytest

from service.running import Service

# The reader is the quickest to start, so it is the stage that these tests scale.
SCALING = ["max_replicas=2", "target_requests=1", "scale_up_seconds=0", "scale_down_seconds=0"]


@pytest.fixture(scope="session")
def place(tiny_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    return SimpleNamespace(
        folder=folder, db=folder / "db", flags=["--model", tiny_model, "--db", folder / "db"]
    )


@pytest.fixture(scope="session")
def service(place):
    with Service(*place.flags, *(f"stages.read.{setting}" for setting in SCALING)) as running:
        yield running
