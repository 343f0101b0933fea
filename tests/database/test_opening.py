import json
import shutil

import pytest

from database.hashing import LONG_AGO, HashingModel, captions, entry
from mocaption.database import TRAINING, CaptionDatabase, Entry, default_location, open_database, open_store
from mocaption.errors import MocaptionError


def default_captions(model_name, source="mine"):
    with open_database(None, HashingModel(model_name)) as database:
        return captions(database, source)


def test_the_stored_format_does_not_drift(tmp_path):
    """Databases in the field depend on these values. A change needs a new format, and a reader for this."""
    kick = Entry("a kick", "left leg out", "mine", LONG_AGO)
    assert kick.id == "e72743ec-30f7-cc4e-6db6-16ae1eb078d1"
    assert kick.as_json() == {
        "caption": "a kick",
        "low_level": "left leg out",
        "source": "mine",
        "added": "2020-01-01T00:00:00+00:00",
    }
    open_database(str(tmp_path), HashingModel()).close()
    assert json.loads((tmp_path / "mocaption-database.json").read_text()) == {
        "format": 1,
        "number": 1,
        "model": "first",
        "fingerprint": "first-encoder",
        "dimension": 32,
        "sealed": False,
    }
    assert [path.name for path in (tmp_path / "generations").iterdir()] == ["1-c10893f41c80"]


def test_a_database_is_seeded_only_once(tmp_path):
    with open_database(str(tmp_path), HashingModel()) as database:
        assert database.remove(source=TRAINING) == 2
    with open_database(str(tmp_path), HashingModel()) as database:
        assert database.search(["legs"], 1) == [[]]


def test_what_is_not_ours_is_refused_and_left_alone(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(MocaptionError, match="not a mocaption database"):
        open_database(str(tmp_path), HashingModel())
    with pytest.raises(MocaptionError, match=r"thesis\.txt: .*Not a directory"):
        open_database(str(tmp_path / "thesis.txt"), HashingModel())
    with pytest.raises(MocaptionError, match="not s3://"):
        open_store("s3://bucket/db")
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ('{"format": 2}', "format 2.*upgrade mocaption"),
        ('{"format": 1}', "damaged"),
        ("[]", "damaged"),
        ("{", "damaged"),
    ],
)
def test_a_newer_or_damaged_record_is_refused(tmp_path, record, message):
    (tmp_path / "mocaption-database.json").write_text(record)
    with pytest.raises(MocaptionError, match=message):
        open_database(str(tmp_path), HashingModel())


def test_a_lost_shard_is_an_error_and_not_an_empty_database(tmp_path):
    open_database(str(tmp_path), HashingModel()).close()
    shutil.rmtree(tmp_path / "generations")
    with (
        open_database(str(tmp_path), HashingModel()) as database,
        pytest.raises(MocaptionError, match="missing"),
    ):
        database.search(["legs"], 1)


def test_another_model_is_refused_on_opening(tmp_path):
    open_database(str(tmp_path), HashingModel()).close()
    with pytest.raises(MocaptionError, match="mocaption db reindex"):
        open_database(str(tmp_path), HashingModel("second"))


def test_a_folder_that_was_replaced_is_opened_afresh(tmp_path):
    location = str(tmp_path / "db")
    with open_database(location, HashingModel()) as long_lived:
        (tmp_path / "db").rename(tmp_path / "old")  # in one step: deleting would race with its closing
        with open_database(location, HashingModel()) as newer:
            long_lived.add([entry("kick")])
            assert captions(newer, "mine") == ["kick"]


def test_added_entries_reach_the_next_model_and_removed_ones_stay_away(tmp_path):
    kick, hop = entry("kick"), entry("hop")
    with open_database(None, HashingModel("first")) as first:
        assert first.store.location == str(tmp_path / "home/databases/first")
        first.add([kick, hop])
    with open_database(None, HashingModel("second", dimension=16)) as second:
        assert set(second.entries("mine")) == {kick, hop}
        assert captions(second, TRAINING) == ["second walks", "second waves"]
        second.remove(ids=[hop.id])
    assert default_captions("first") == default_captions("third") == ["kick"]


def test_a_database_replays_only_what_others_wrote(monkeypatch):
    monkeypatch.setattr("mocaption.database.journal.CHANGES_AT_ONCE", 2)
    with open_database(None, HashingModel()) as first, open_database(None, HashingModel("second")) as second:
        first.add(entry(f"move {n}") for n in range(5))
        assert not list(first.store.pending())
        second.add([entry("a bow")])
        assert [len(changes.added) for changes in second.store.pending()] == [2, 2, 2]
    with open_database(None, HashingModel("second")) as second:
        assert len(captions(second, "mine")) == 6


def test_a_model_that_stays_open_still_passes_its_entries_on():
    with open_database(None, HashingModel("first")) as first:
        first.add([entry("kick")])
        with open_database(None, HashingModel("second")) as second:
            second.remove(source="mine")
        first.add([entry("kick"), entry("hop")])
    assert default_captions("second") == default_captions("first") == ["hop", "kick"]


def test_entries_added_through_the_default_folders_path_are_passed_on():
    model = HashingModel()
    open_database(None, model).close()
    with CaptionDatabase(open_store(default_location(model.id)), model.embedder) as database:
        database.add([entry("kick")])
    assert default_captions("second") == ["kick"]


def test_a_deleted_default_database_is_rebuilt_with_the_users_entries():
    with open_database(None, HashingModel()) as database:
        database.add([entry("kick")])
        database.remove(source=TRAINING)
    shutil.rmtree(default_location("first"))
    assert default_captions("first", source=None) == ["first walks", "first waves", "kick"]


def test_a_named_database_keeps_to_itself(tmp_path):
    with open_database(str(tmp_path / "db"), HashingModel()) as database:
        database.add([entry("kick")])
    assert default_captions("first") == []
