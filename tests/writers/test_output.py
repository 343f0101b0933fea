import csv
import io
import os
import re
import subprocess
import sys

import pytest
import typer
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from mocaption.errors import MocaptionError
from mocaption.jobs.cli.output import OutputOption, ResultFormat, ResultFormatOption, print_results
from mocaption.results import Failure
from mocaption.writers import render, save, to_srt
from mocaption.writers.names import FileNames

FAILURE = Failure("b.bvh", "the file is empty")


def run(outcomes, *arguments):
    app = typer.Typer()

    @app.command()
    def caption(output_format: ResultFormatOption = ResultFormat.TEXT, output: OutputOption = None):
        print_results(outcomes, output_format, output)

    return CliRunner().invoke(app, list(map(str, arguments)))


def never_asked():
    raise AssertionError("the work began before the output was checked")
    yield


@pytest.mark.parametrize("format_name", ResultFormat)
def test_a_file_gets_what_would_be_printed_and_a_failure_sets_the_status(take, tmp_path, format_name):
    outcomes, path = [FAILURE, take("walks é")], tmp_path / f"new/out.{format_name}"
    printed = run(outcomes, "--format", format_name)
    saved = run(outcomes, "--format", format_name, "--output", path.as_uri())
    assert printed.stdout_bytes == path.read_bytes() != b""
    assert (printed.exit_code, saved.exit_code, saved.stdout) == (1, 1, "")
    assert printed.stderr == "error: b.bvh: the file is empty\n"


def test_text_lists_several_segments_under_the_summary(take):
    assert run([take("walks", "kicks\n", start=3597)]).stdout.splitlines() == [
        "take: walks",
        "  [59:57.0 - 1:00:00.0] walks",
        "  [1:00:00.0 - 1:00:03.0] kicks\\n",
    ]


def test_csv_has_a_row_for_each_segment(take):
    rows = csv.DictReader(io.StringIO(run([take("walks", '=1,"2"\n\n')], "--format", "csv").stdout))
    assert [(row["id"], row["start"], row["end"], row["caption"]) for row in rows] == [
        ("take", "0.0", "3.0", "walks"),
        ("take", "3.0", "6.0", '\'=1,"2"\\n\\n'),
    ]


@pytest.mark.parametrize("format_name", ["srt", "vtt", "png"])
def test_a_second_result_is_refused_before_anything_is_written(take, tmp_path, format_name):
    for destination in ([], ["--output", tmp_path / f"one.{format_name}"]):
        refused = run([take("walks"), take("kicks", name="next")], "--format", format_name, *destination)
        assert "next is a second; give --output FOLDER" in str(refused.exception)
        assert (refused.stdout_bytes, os.listdir(tmp_path)) == (b"", [])


def test_a_folder_gets_a_file_for_each_result(take, tmp_path):
    names = ["walk", "Walk", "walk", "../walk", "a/walk"]
    takes = [take(f"caption {index}", name=name) for index, name in enumerate(names)]
    written = save([FAILURE, *takes], "srt", tmp_path / "subtitles")
    assert [os.path.basename(path) for path in written[:3]] == ["walk.srt", "Walk~2.srt", "walk~3.srt"]
    files = {str(path): path.read_text() for path in tmp_path.rglob("*.*")}
    assert files == {path: to_srt(result) for path, (result, _) in zip(written, takes, strict=True)}


@given(st.lists(st.text() | st.sampled_from(["a", "A", "a~2", "..", "-rf", "nul", "\udcff", "x" * 300])))
def test_any_ids_get_safe_and_distinct_names(ids):
    names = list(map(FileNames("srt").claim, ids))
    assert len({name.lower() for name in names}) == len(ids)
    assert all(re.fullmatch(r"(?!nul\.)\w[\w.~-]{,120}\.srt", name, re.ASCII) for name in names)


def test_an_interrupted_run_leaves_the_old_file(take, tmp_path):
    def outcomes():
        yield take("walks")
        raise KeyboardInterrupt

    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        save(outcomes(), "csv", path)
    assert (path.read_text(), os.listdir(tmp_path)) == ("old", ["out.csv"])


def test_a_link_is_written_through(take, tmp_path):
    (tmp_path / "link.srt").symlink_to(tmp_path / "real.srt")
    save([take("walks")], "srt", tmp_path / "link.srt")
    assert "walks" in (tmp_path / "real.srt").read_text()


def test_only_failures_make_no_subtitles(tmp_path):
    assert save([FAILURE], "srt", tmp_path / "out.srt") == os.listdir(tmp_path) == []


def test_a_wrong_destination_is_refused_before_the_work(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for output, cause in [
        (tmp_path, "a folder, but html"),
        (tmp_path / "pipe", "not a plain"),
        ("", "empty"),
    ]:
        with pytest.raises(MocaptionError, match=cause):
            save(never_asked(), "html", output)
    with pytest.raises(MocaptionError, match="choose from text, jsonl, csv, html, srt, vtt, png"):
        render(never_asked(), "gif")


def test_a_png_never_goes_to_a_terminal(monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    with pytest.raises(MocaptionError, match="--output FILE"):
        print_results(never_asked(), ResultFormat.PNG)


def test_importing_the_writers_loads_nothing_heavy():
    code = "import sys, mocaption.writers; print(*{'numpy', 'matplotlib', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""
