import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from database.hashing import HashingModel
from mocaption.jobs.cli.db import app


@pytest.fixture
def db(tmp_path, monkeypatch):
    monkeypatch.setattr("mocaption.models.folder.ModelFolder", HashingModel)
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
    (tmp_path / "partly.csv").write_text("caption,low_level\na hop,\na nod,head dips\n")
    result = db("add", "absent.csv", "partly.csv", "moves.csv", "--format", "jsonl")
    assert result.exit_code == 1
    assert json.loads(result.stdout) == {"added": 3, "duplicates": 0, "rejected": 1}
    assert "partly.csv: line 2: low_level is missing" in caplog.text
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


def test_without_a_model_nothing_is_created(db, monkeypatch, tmp_path):
    monkeypatch.delenv("MOCAPTION_MODEL")
    assert "--model DIR" in str(db("add", "moves.csv").exception)
    assert "there is no database here" in str(db("stats", "--db", "typo").exception)
    assert not (tmp_path / "typo").exists()


def test_the_database_needs_neither_torch_nor_ray():
    script = "import sys, mocaption.database; print({'torch', 'ray', 'qdrant_client'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
