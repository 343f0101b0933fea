import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mocaption.errors import MocaptionError
from mocaption.tables import parse_rows, read_rows
from readers.bodies import table

CELL = st.text(st.sampled_from('ab é,;\t"\n'), min_size=1).map(lambda text: f"x{text}x")


@given(rows=st.lists(st.tuples(CELL, CELL)), separator=st.sampled_from(",;\t"))
def test_any_cells_survive_any_separator(rows, separator):
    content = table(["ID", "Low Level"], rows, separator).encode("utf-8-sig")
    assert [(row["id"], row["low_level"]) for _, row in parse_rows(content, ("id",))] == rows


def test_rows_know_their_lines():
    assert list(parse_rows(b'Title\n\nid,text\n1,"a\nb"\n\n2,\n', ("id",))) == [
        (4, {"id": "1", "text": "a\nb"}),
        (7, {"id": "2"}),
    ]
    assert list(parse_rows(b'{"ID": 1}\r\n \r\n{"id": 2, "x": null}', ("id",))) == [
        (1, {"id": 1}),
        (3, {"id": 2}),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b" \n", "the file is empty"),
        (b"name\nx\n", "no header row with a column 'id'"),
        (b"id,ID\n1,2\n", "more than once"),
        (b"id,text\n1,a, b\n", "line 2 has 3 cells"),
        (b'id,text\n1,"a\n2,b\n', "line 2 has a stray quote"),
        (b"id\n" + b"x" * (csv.field_size_limit() + 1), "too long a cell"),
        (b'{"id": 1}\n{"id": 2\n{"id": 3}', "line 2 is not valid JSON"),
        (b'{"id": 1}\n{"name": 2}', "line 2 has no 'id'"),
        ("id\né".encode("cp1252"), "not UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_names_the_file_and_the_cause(tmp_path, content, cause):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(MocaptionError, match=rf"a\.csv: .*{cause}"):
        list(read_rows(str(tmp_path / "a.csv"), ("id",)))
