import json
from datetime import UTC

import pytest
from hypothesis import given
from hypothesis import strategies as st

from database.hashing import LONG_AGO
from mocaption.database import Entry, Rejection, read_entries
from mocaption.errors import MocaptionError

TEXT = st.text(st.characters(exclude_categories=["Cc", "Cs"]), max_size=20).filter(str.strip)


@given(entry=st.builds(Entry, TEXT, TEXT, TEXT, st.datetimes(timezones=st.just(UTC))))
def test_any_exported_entry_reads_back(tmp_path_factory, entry):
    file = tmp_path_factory.getbasetemp() / "exported.jsonl"
    file.write_text(json.dumps({"id": entry.id, **entry.as_json()}))
    assert read_entries(str(file)) == ([entry], [])


def test_a_spreadsheet_reads(tmp_path):
    file = tmp_path / "moves.csv"
    text = (
        '\ufeffMy moves\r\nCaption;Low-level;Added\r\n\r\na plié;"knees bend;\r\n heels stay";2020-01-01\r\n'
    )
    file.write_bytes(text.encode())
    assert read_entries(str(file)) == ([Entry("a plié", "knees bend; heels stay", "moves.csv", LONG_AGO)], [])


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"low_level": None}, "low_level is missing"),
        ({"caption": " "}, "caption is missing"),
        ({"caption": ["a", "b"]}, "caption must be text"),
        ({"low_level": "x" * 4001}, "low_level has 4,001 characters; the limit is 4,000"),
        ({"caption": "a \x1b[2J"}, "caption holds a control character or broken Unicode"),
        ({"caption": "a \ud83d"}, "caption holds a control character or broken Unicode"),
        ({"added": "1/2/2024"}, "added is '1/2/2024', not a time like 2030-01-31T12:00:00Z"),
    ],
)
def test_a_bad_row_is_rejected_with_its_line_and_the_rest_are_kept(tmp_path, change, reason):
    good, file = {"caption": "a kick", "low_level": "leg out"}, tmp_path / "moves.jsonl"
    file.write_text(f"{json.dumps(good)}\n\n{json.dumps(good | change)}\n")
    entries, rejections = read_entries(str(file), source="karate")
    assert [(entry.caption, entry.source) for entry in entries] == [("a kick", "karate")]
    assert rejections == [Rejection(f"{file}: line 3", reason)]


@pytest.mark.parametrize(
    ("text", "message"),
    [("caption\na kick\n", "low_level"), ("caption,low_level\n", "no rows"), ("", "empty")],
)
def test_a_useless_file_is_refused_by_name(tmp_path, text, message):
    (tmp_path / "moves.csv").write_text(text)
    with pytest.raises(MocaptionError, match=rf"moves\.csv: .*{message}"):
        read_entries(str(tmp_path / "moves.csv"))


def test_a_users_entries_are_never_taken_for_training_entries(tmp_path):
    file = tmp_path / "gym.csv"
    file.write_text("caption,low_level,source\na kick,leg out,training\n")
    entries, [rejection] = read_entries(str(file))
    assert not entries
    assert "choose another with --source" in rejection.reason
    with pytest.raises(MocaptionError, match="kept for a model's own entries"):
        read_entries(str(file), source="training")
