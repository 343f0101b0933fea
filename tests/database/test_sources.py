import json
import time
from datetime import UTC

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from database.hashing import LONG_AGO
from mocaption.database import Entry, Rejection, fetching, read_source
from mocaption.database.terms import caption_for
from mocaption.errors import MocaptionError

TEXT = st.text(st.characters(exclude_categories=["Cc", "Cs"]), max_size=20).filter(str.strip)


def read_entries(location, source=None):
    drafts, rejections = read_source(location, source)
    return [draft.entry() for draft in drafts], rejections


def pairs(file, content=None):
    if content is not None:
        file.write_text(content)
    drafts, rejections = read_source(str(file))
    assert not rejections
    return [(draft.caption, draft.low_level) for draft in drafts]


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
    [("a kick\na bow\n", "a column 'caption'"), ("caption,low_level\n", "no rows"), ("", "empty")],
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


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "a.txt",
            "# mine\n1. a man waves, then bows\n\nnote: he hops\n",
            [("a man waves, then bows", None), ("note: he hops", None)],
        ),
        (
            "a.txt",
            "Burpee\nJumping jacks\n",
            [("a person does a burpee", None), ("a person does jumping jacks", None)],
        ),
        (
            "a.txt",
            "Plié: knees bend\nPush-up - arms bend\n",
            [("a person does a plié", "knees bend"), ("a person does a push-up", "arms bend")],
        ),
        ("a.txt", "caption,low_level\na kick,leg out\n", [("a kick", "leg out")]),
        (
            "a.csv",
            "Exercise\nName;Description\nLunge;knee bends\n",
            [("a person does a lunge", "knee bends")],
        ),
        ("a.csv", "```csv\ncaption\na kick\n```\n", [("a kick", None)]),
        ("a.csv", "caption\na man waves, then bows\n", [("a man waves, then bows", None)]),
        (
            "a.jsonl",
            '{"motion": "a.bvh", "captions": ["a kick", "a hop"]}',
            [("a kick", None), ("a hop", None)],
        ),
    ],
)
def test_lists_and_tables(tmp_path, name, content, expected):
    assert pairs(tmp_path / name, content) == expected


def test_parquet(tmp_path):
    table = pa.table(
        {"Caption": ["a kick", "a bow"], "low_level": ["leg out", None], "added": [LONG_AGO] * 2}
    )
    parquet.write_table(table, tmp_path / "moves.parquet")
    assert pairs(tmp_path / "moves.parquet") == [("a kick", "leg out"), ("a bow", None)]
    assert read_source(str(tmp_path / "moves.parquet"))[0][0].added == LONG_AGO


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.parquet", "PAR1 and no more", "can't be read"),
        ("a.json", '["a kick", "a bow"]', "not a JSON object"),
        ("a.bvh", "HIERARCHY\nROOT Hips\n", "not a format of text"),
        ("a.html", "<p>Only prose.</p>", "no terms"),
    ],
)
def test_what_is_no_source_is_refused(tmp_path, name, content, message):
    with pytest.raises(MocaptionError, match=f"{name}: .*{message}"):
        pairs(tmp_path / name, content)


def test_a_humanml3d_folder_gives_its_captions_alone(tmp_path):
    (texts := tmp_path / "HumanML3D" / "texts").mkdir(parents=True)
    (texts.parent / "train.txt").write_text("000001\n")
    (texts / "000001.txt").write_text("wave #2#wave/VERB 2/NUM#0.0#0.0\nhops#hop/VERB#1.5#nan\n")
    (texts / "000002.txt").write_bytes(b"\xff")
    drafts, [rejection] = read_source(f"{texts.parent}/")
    assert [(draft.caption, draft.source) for draft in drafts] == [
        ("wave #2", "HumanML3D"),
        ("hops", "HumanML3D"),
    ]
    assert str(rejection) == f"{texts}/000002.txt: this is not UTF-8 text; save it as UTF-8"


@pytest.mark.parametrize(
    ("term", "caption"),
    [
        ("Arabesque (a-ra-BESK)", "a person does an arabesque"),
        ("One-leg hop", "a person does a one-leg hop"),
        ("Bench Press", "a person does a bench press"),
        ("Handspring", "a person does a handspring"),
        ("Walking lunge", "a person does a walking lunge"),
        ("Walking backwards", "a person is walking backwards"),
        ("Rope skipping", "a person does rope skipping"),
        ("Squats", "a person does squats"),
        ("jumps up", "a person jumps up"),
        ("How to do a cartwheel", "a person does a cartwheel"),
        ("Touch your toes", "Touch your toes"),
        ("A man bows", "A man bows"),
    ],
)
def test_a_term_becomes_a_sentence(term, caption):
    assert caption_for(term) == caption


def test_a_url_is_followed_and_read_by_its_type(web):
    page = (200, {"Content-Type": "text/html; charset=utf-8"}, b"<h2>Bow</h2>the trunk bends")
    web.answer = lambda request: page if request.path == "/moved" else (302, {"Location": "/moved"}, b"")
    [draft], _ = read_source(f"{web.url}/my%20moves?token=secret")
    assert (draft.caption, draft.source) == ("a person does a bow", "my moves")
    assert "secret" not in draft.origin


def trickle():
    while True:
        yield b"a"
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda _: (404, {}, b"a page"), "answered 404"),
        (lambda _: (200, {}, b"a" * 2000), "larger than the limit"),
        (lambda _: (200, {"Content-Length": "500"}, b"cut short"), "download failed"),
        (lambda _: (200, {}, trickle()), "took over 0.1 s"),
    ],
)
def test_a_bad_download_is_refused(web, monkeypatch, answer, message):
    monkeypatch.setattr(fetching, "MAX_BYTES", 1000)
    monkeypatch.setattr(fetching, "DOWNLOAD_SECONDS", 0.1)
    web.answer = answer
    with pytest.raises(MocaptionError, match=rf"moves\.txt: .*{message}"):
        read_source(f"{web.url}/moves.txt?token=secret")
