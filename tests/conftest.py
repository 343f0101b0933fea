import os
from pathlib import Path

import pytest
from hypothesis import settings

from commands import mocaption
from mocaption.datasets.synthetic import write_dataset

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("MOCAPTION_DATA"):
        pytest.skip("MOCAPTION_DATA does not name a folder of real motion")
    return Path(os.environ["MOCAPTION_DATA"]).resolve()


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """No test touches the user's own databases."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MOCAPTION_HOME", str(tmp_path_factory.mktemp("home")))
        patch.delenv("MOCAPTION_MODEL", raising=False)
        patch.delenv("MOCAPTION_DB", raising=False)
        yield


@pytest.fixture(scope="session")
def synthetic(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("synthetic"), clips=48)


@pytest.fixture(scope="session")
def tiny_model(synthetic, tmp_path_factory):
    """Trained as a user would, on two workers."""
    output = tmp_path_factory.mktemp("runs") / "tiny"
    run = mocaption("train", "tiny", f"data.path={synthetic}", f"output={output}", "train.workers=2")
    assert run.returncode == 0, run.stderr
    return output


@pytest.fixture(scope="session")
def bench(synthetic, tmp_path_factory):
    from small_parts import Bench  # imports torch, which most tests do without

    return Bench(synthetic, tmp_path_factory.mktemp("bench"))
