import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mocaption.errors import MocaptionError
from mocaption.results import Description, Failure, Result, Retrieved, Segment, Word
from mocaption.writers import FORMATS, write

SEGMENT = Segment(0.0, 2.5, "walks, then sits", [Word("walks", 0.0, 1.0)])
RESULT = Result(
    "a.bvh", 2.5, "walks, then sits", 0.8, "sits down", [Retrieved("sits", 0.9, "kit")], [SEGMENT]
)
FAILURE = Failure("b.bvh", "b.bvh: the file is empty")


def written(outcomes, kind, format_name):
    stream = io.StringIO()
    write(outcomes, kind, format_name, stream)
    return stream.getvalue()


def test_text_gives_the_caption_and_leaves_failures_to_standard_error():
    assert written([FAILURE, RESULT], Result, "text") == "a.bvh: walks, then sits\n"


def test_json_lines_hold_every_field():
    result, failure = map(json.loads, written([RESULT, FAILURE], Result, "jsonl").splitlines())
    assert list(result) == ["id", "duration", "caption", "confidence", "low_level", "retrieved", "segments"]
    assert result["segments"][0]["words"] == [{"word": "walks", "start": 0.0, "end": 1.0}]
    assert failure == {"id": "b.bvh", "error": "b.bvh: the file is empty"}


def test_csv_has_the_same_columns_when_a_failure_comes_first():
    assert written([FAILURE, RESULT], Result, "csv").splitlines() == [
        "id,start,end,caption,confidence,low_level,error",
        "b.bvh,,,,,,b.bvh: the file is empty",
        'a.bvh,0.0,2.5,"walks, then sits",0.8,sits down,',
    ]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", " =1+1"])
def test_a_formula_stays_text_in_a_spreadsheet(text):
    (row,) = csv.DictReader(io.StringIO(written([Description(text, 1.0, text)], Description, "csv")))
    assert row["id"] == row["low_level"] == f"'{text}"


@pytest.mark.parametrize("format_name", FORMATS)
@given(st.text() | st.just("undecodable\udcff\r\n\x1b[2J"))
def test_any_name_makes_one_encodable_line(format_name, name):
    lines = written([Description(name, 1.0, "jumps up")], Description, format_name).encode().splitlines()
    assert len(lines) == 1 + (format_name == "csv")


@pytest.mark.parametrize("format_name", FORMATS)
def test_each_outcome_is_written_before_the_next_is_made(format_name):
    stream, seen = io.StringIO(), []

    def outcomes():
        yield RESULT
        seen.append(stream.getvalue())

    write(outcomes(), Result, format_name, stream)
    assert RESULT.id in seen[0]


def test_an_unknown_format_lists_the_known_ones():
    with pytest.raises(MocaptionError, match="choose from text, jsonl, csv"):
        written([], Result, "xml")
