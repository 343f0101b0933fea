"""No job overwrites another's output unasked."""

from dataclasses import asdict

import pytest
from pyarrow import parquet

from mocaption.config import load_config
from mocaption.datasets import read_dataset
from mocaption.errors import MocaptionError
from mocaption.jobs.library_folder import LibraryFolder
from mocaption.jobs.train.run_folder import RunFolder
from mocaption.results import Failure, Result, Retrieved, Segment, Word

RESULT = Result(
    id="a",
    duration=1.0,
    caption="a person walks",
    confidence=0.5,
    low_level="the legs step",
    retrieved=[Retrieved("someone walks", 0.9, "training")],
    segments=[Segment(0.0, 1.0, "a person walks", [Word("walks", 0.25, 0.75)])],
)


def test_a_parquet_row_is_the_whole_result_or_the_failure(tmp_path):
    LibraryFolder(str(tmp_path), "parquet").write(0, [RESULT, Failure("b\udcff", "b: empty")])
    good, bad = parquet.read_table(tmp_path).to_pylist()
    assert good == asdict(RESULT) | {"error": None}
    assert {name: value for name, value in bad.items() if value} == {"id": "b\\udcff", "error": "b: empty"}


@pytest.mark.parametrize("form", ["parquet", "jsonl"])
def test_a_library_continues_only_its_own_output(tmp_path, form):
    folder, failure = LibraryFolder(str(tmp_path), form), Failure("b", "b: empty")
    folder.begin({"model": "one"}, overwrite=False)
    folder.write(0, [RESULT, failure])
    assert folder.check({"model": "one"}, overwrite=False) == {0}
    assert folder.finish(parts=1) == (2, [failure])
    with pytest.raises(MocaptionError, match=r"another job's captions \(it differs in: model\)"):
        folder.check({"model": "two"}, overwrite=False)

    (tmp_path / "notes.txt").touch()
    folder.begin({"model": "two"}, overwrite=True)
    assert folder.check({"model": "two"}, overwrite=False) == set()
    assert (tmp_path / "notes.txt").exists()


def test_a_library_never_replaces_files_that_are_not_a_librarys(tmp_path):
    (tmp_path / "part-000000.parquet").touch()
    with pytest.raises(MocaptionError, match="no library job wrote"):
        LibraryFolder(str(tmp_path), "parquet").check({}, overwrite=True)


def test_a_run_continues_only_its_own_output(synthetic, tmp_path):
    def config(*overrides):
        return load_config("tiny", [f"data.path={synthetic}", f"output={tmp_path}", *overrides])

    folder, dataset = RunFolder(str(tmp_path)), read_dataset(str(synthetic))
    folder.begin(config(), dataset)
    assert not folder.check(config("train.workers=2"), dataset)
    folder.finish()
    assert folder.check(config(), dataset)
    with pytest.raises(MocaptionError, match=r"holds another run \(seed: 0\)"):
        folder.check(config("seed=1"), dataset)
    assert not folder.check(config("seed=1", "overwrite=true"), dataset)
