import json

import pytest
import typer
from typer.testing import CliRunner

from mocaption.evaluation import score_captions
from mocaption.jobs.cli.score import score

CAPTIONS = {"a": "a man walks far", "b": "a man runs fast", "c": "a man hops twice", "d": "a man sits"}


@pytest.fixture
def run(tmp_path):
    def write(name, rows):
        (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return str(tmp_path / name)

    clips = [
        {"id": key, "motion": f"{key}.npy", "fps": 20, "captions": [text], "split": "test"}
        for key, text in CAPTIONS.items()
    ]
    clips[-1]["split"] = "train"
    app = typer.Typer()
    app.command()(score)
    manifest = write("clips.jsonl", clips)
    return lambda rows, *flags: CliRunner().invoke(app, [manifest, write("said.jsonl", rows), *flags])


def test_failed_and_absent_predictions_count_as_empty(run):
    rows = [
        {"id": "a", "caption": "A man walked."},
        {"id": "b", "error": "no body"},
        {"id": "d", "caption": "x"},
    ]
    printed = json.loads(run(rows, "--format", "jsonl", "--protocol", "lemmatised").stdout)
    expected = score_captions([[CAPTIONS[key]] for key in "abc"], ["a man walks", "", ""], "lemmatised")
    assert printed.items() >= {"protocol": "lemmatised", "clips": 3, "missing": 2, **expected}.items()
    assert "CIDEr-D" in run(rows).stdout


@pytest.mark.parametrize(
    ("rows", "flags", "message"),
    [
        ([{"id": "a", "caption": "x"}] * 2, [], "said.jsonl: lines 1 and 2 both have the id 'a'"),
        ([{"id": "a", "text": "x"}], [], "said.jsonl: no row has a 'caption'"),
        ([{"id": "a", "caption": ["x"]}], [], "line 1: the caption must be text"),
        ([{"id": "a.npy", "caption": "x"}], [], "none of its ids, such as 'a.npy'"),
        ([{"id": "a", "caption": "x"}], ["--split", "dev"], "its splits are: test, train"),
    ],
)
def test_predictions_that_would_score_wrongly_are_refused(run, rows, flags, message):
    assert message in str(run(rows, *flags).exception)
