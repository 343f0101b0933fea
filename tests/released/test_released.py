"""What a release stored keeps opening, and gives that release's answers. write.py made the files."""

import json
import tarfile
from dataclasses import asdict
from pathlib import Path

import pytest

from mocaption import Captioner
from mocaption.database import TRAINING, Entry, open_database
from mocaption.datasets.synthetic import perform
from mocaption.models.folder import ModelFolder
from mocaption.models.saving import save_model

RELEASED = Path(__file__).parent / "format1"
ANSWERS = json.loads((RELEASED / "answers.json").read_text())


@pytest.fixture(scope="module")
def model():
    return ModelFolder(str(RELEASED / "model"), "cpu")


@pytest.fixture
def captioner(model, tmp_path):
    with tarfile.open(RELEASED / "database.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    with Captioner(model, open_database(str(tmp_path / "database"), model)) as opened:
        yield opened


def by_id(entries):
    return {entry.id: entry.as_json() for entry in entries}


def released_entries(training):
    return {key: row for key, row in ANSWERS["entries"].items() if (row["source"] == TRAINING) == training}


def assert_searches_as_released(database):
    (matches,) = database.search([ANSWERS["query"]], len(ANSWERS["matches"]))
    assert [match.entry.id for match in matches] == list(ANSWERS["matches"])
    assert [match.score for match in matches] == pytest.approx(list(ANSWERS["matches"].values()), abs=0.01)


def test_the_database_lists_and_ranks_as_it_did(captioner):
    assert by_id(captioner.database.entries()) == ANSWERS["entries"]
    assert_searches_as_released(captioner.database)


def test_the_model_times_words_as_it_did_and_captions(captioner):
    assert by_id(captioner.model.entries()) == released_entries(training=True)
    (aligned,) = captioner.align(perform("turn"), ANSWERS["text"])
    words = [asdict(word) for segment in aligned.segments for word in segment.words]
    assert words == [pytest.approx(word, abs=0.01) for word in ANSWERS["words"]]
    (result,) = captioner.caption(perform("run"))
    assert result.caption
    assert "runs" in result.retrieved[0].caption


def test_the_database_takes_entries_and_keeps_them_through_a_reindex(captioner, bench, tmp_path):
    database, new = captioner.database, Entry("a swimmer does backstroke", "both arms circle", "pool.txt")
    users = released_entries(training=False)
    report = database.add([new, *map(Entry.from_json, users.values())])
    assert (report.added, report.duplicates) == (1, 2)

    _, other, bank = bench.build("tiny")
    save_model(str(tmp_path / "other"), other, bank.entries, bank.vectors, {})
    database.reindex(ModelFolder(str(tmp_path / "other"), "cpu"))
    assert by_id(database.entries()) == users | by_id([new, *bank.entries])
    assert database.search([new.low_level], 1)[0][0].entry == new

    database.remove(ids=[new.id])
    database.reindex(captioner.model)
    assert by_id(database.entries()) == ANSWERS["entries"]
    assert_searches_as_released(database)
