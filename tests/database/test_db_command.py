import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from database.knowing import KnowingModel
from mocaption.database import CaptionDatabase
from mocaption.jobs import importing
from mocaption.jobs.cli.db import app


@pytest.fixture
def db(tmp_path, monkeypatch):
    monkeypatch.setattr("mocaption.models.folder.ModelFolder", KnowingModel)
    monkeypatch.setenv("MOCAPTION_MODEL", "first")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "moves.csv").write_text("caption,low_level\na kick,leg snaps out\na bow,trunk bends\n")
    return lambda *arguments: CliRunner().invoke(app, arguments)


def test_add_search_and_remove(db):
    assert db("add", "moves.csv").stdout == "added: 2, duplicates: 0, rejected: 0\n"
    assert db("add", "moves.csv").stdout == "added: 0, duplicates: 2, rejected: 0\n"
    assert db("search", "leg snaps out").stdout.startswith("1.000  a kick  [moves.csv, ")
    match = json.loads(db("search", "leg snaps out", "-k", "1", "--format", "jsonl").stdout)
    assert db("remove", match["id"]).stdout == "removed: 1\n"
    assert "1 of the ids were not in the database" in str(db("remove", match["id"]).exception)
    assert "no entry has the source 'moves'" in str(db("remove", "--source", "moves").exception)
    assert "give either" in str(db("remove").exception)
    assert db("remove", "--source", "moves.csv").stdout == "removed: 1\n"
    assert json.loads(db("stats", "--format", "jsonl").stdout)["sources"] == {"training": 2}


def test_bad_rows_and_files_fail_the_command_but_not_the_rest(db, tmp_path, caplog):
    (tmp_path / "partly.csv").write_text("caption,low_level\n,legs hop\na nod,head dips\n")
    result = db("add", "absent.csv", "partly.csv", "moves.csv", "--format", "jsonl")
    assert result.exit_code == 1
    assert json.loads(result.stdout) == {"added": 3, "duplicates": 0, "rejected": 1}
    assert "partly.csv: line 2: caption is missing" in caplog.text
    assert "absent.csv: no such file" in caplog.text


def test_export_then_add_restores_everything(db):
    db("add", "moves.csv", "--db", "old")
    db("export", "all.jsonl", "--db", "old")
    assert db("add", "all.jsonl", "--db", "new").stdout == "added: 2, duplicates: 2, rejected: 0\n"
    assert db("export", "--db", "new").stdout == db("export", "--db", "old").stdout


def test_a_mismatched_database_can_be_exported_and_reindexed(db, monkeypatch):
    monkeypatch.setenv("MOCAPTION_DB", "shared")
    db("add", "moves.csv")
    assert "mocaption db reindex" in str(db("search", "legs", "--model", "second").exception)
    assert len(db("export", "--model", "second").stdout.splitlines()) == 4
    assert "4 entries\nmodel second" in db("reindex", "--model", "second").stdout
    assert "a kick" in db("search", "leg snaps out", "-k", "1", "--model", "second").stdout


def test_without_a_model_the_starter_is_used_unless_a_database_is_named(db, monkeypatch, tmp_path):
    monkeypatch.delenv("MOCAPTION_MODEL")
    db("add", "moves.csv")
    assert "4 entries\nmodel starter" in db("stats").stdout
    assert "there is no database here" in str(db("stats", "--db", "typo").exception)
    assert not (tmp_path / "typo").exists()


def test_bare_captions_are_expanded_and_can_be_undone_and_restored(db, tmp_path, caplog):
    caplog.set_level("INFO")
    (tmp_path / "bare.txt").write_text("a person does a pistol squat\na person does a zorbflip\n")
    assert db("add", "bare.txt").stdout == "added: 2, duplicates: 0, rejected: 0\n"
    assert "1 caption(s) are like nothing known" in caplog.text
    exported = db("export", "--source", "bare.txt").stdout
    assert "on one leg" in exported
    (tmp_path / "backup.jsonl").write_text(exported)
    assert db("remove", "--source", "bare.txt").stdout == "removed: 2\n"
    db("add", "backup.jsonl")
    assert db("add", "bare.txt").stdout == "added: 0, duplicates: 2, rejected: 0\n"
    assert db("export", "--source", "bare.txt").stdout == exported


def test_the_glossary_goes_in_whole(db):
    counts = json.loads(db("add", "--glossary", "--format", "jsonl").stdout)
    assert (counts["added"] >= 300, counts["duplicates"], counts["rejected"]) == (True, 0, 0)
    assert "model-written" in db("stats").stdout
    assert "--glossary" in str(db("add").exception)


def test_a_dry_run_foretells_the_report_and_creates_nothing(db, tmp_path, web):
    (tmp_path / "more.csv").write_text("caption,low_level\na kick,\na bow,trunk bends\na hop,\n,legs\n")
    before = set(tmp_path.rglob("*"))
    llm = ("--llm", "any", "--llm-url", web.url)
    assert db("add", "more.csv", "--dry-run", *llm).stdout == "added: 3, duplicates: 0, rejected: 1\n"
    assert (
        db("add", "more.csv", "--dry-run", "--db", "new").stdout == "added: 3, duplicates: 0, rejected: 1\n"
    )
    assert (set(tmp_path.rglob("*")), web.requests) == (before, [])

    db("add", "moves.csv")
    for model in ("first", "second"):  # The second has yet to get the first's entries.
        foretold = db("add", "more.csv", "--dry-run", "--model", model).stdout
        assert foretold == "added: 1, duplicates: 2, rejected: 1\n"
    assert db("add", "more.csv", "--model", "second").stdout == foretold


def test_an_interrupted_import_goes_on_where_it_stopped(db, tmp_path, monkeypatch):
    (tmp_path / "many.txt").write_text("".join(f"a person jumps {n} times\n" for n in range(10)))
    monkeypatch.setattr(importing, "PART", 4)
    add = CaptionDatabase.add

    def add_once(database, entries):
        if database.stats().entries > 2:
            raise KeyboardInterrupt
        return add(database, entries)

    with monkeypatch.context() as patch:
        patch.setattr(CaptionDatabase, "add", add_once)
        assert db("add", "many.txt").exit_code != 0
    assert db("add", "many.txt").stdout == "added: 6, duplicates: 4, rejected: 0\n"


def test_an_llms_bad_answers_are_rejected_with_the_reason(db, tmp_path, web, caplog):
    (tmp_path / "kicks.txt").write_text(
        "a person kicks with the left leg\na person kicks with the right leg\n"
    )
    web.answer = lambda request: request.completion("the right leg swings forward")
    result = db("add", "kicks.txt", "--llm", "any", "--llm-url", web.url)
    assert (result.exit_code, result.stdout) == (1, "added: 1, duplicates: 0, rejected: 1\n")
    assert "kicks.txt: line 1: the expansion contradicts the caption's left or right" in caplog.text


def test_the_database_needs_neither_torch_nor_ray():
    script = "import sys, mocaption.database; print({'torch', 'ray', 'qdrant_client'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
