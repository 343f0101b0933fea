"""An embedded database under other processes, threads and kill -9."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from database.hashing import HashingModel, captions, entry
from mocaption.database import TRAINING, CaptionDatabase, lease, open_database, open_store
from mocaption.errors import MocaptionError

PRELUDE = """
import itertools, os, signal, sys
from database.hashing import HashingModel, entry
from mocaption.database import open_database
from mocaption.database.edge import EdgeStore

location, name = sys.argv[1] or None, sys.argv[2]

def die_after(method):
    original = getattr(EdgeStore, method)
    setattr(EdgeStore, method, lambda *a, **k: (original(*a, **k), os.kill(os.getpid(), signal.SIGKILL)))
"""
WRITER = """
database = open_database(location, HashingModel())
for number in {numbers}:
    database.add([entry(f"{{name}} {{number}}")])
    print(name, number, flush=True)
"""


@pytest.fixture
def location(tmp_path):
    return str(tmp_path / "db")


@pytest.fixture
def start():
    children = []

    def start(script, location, name=""):
        command = [sys.executable, "-c", PRELUDE + script, location or "", name]
        environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
        children.append(subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True))
        return children[-1]

    yield start
    for child in children:
        child.kill()
        child.wait()
        child.stdout.close()


@pytest.mark.parametrize("named", [True, False], ids=["named", "default"])
def test_racing_processes_create_one_database_and_lose_no_write(start, location, named):
    location = location if named else None
    writers = [start(WRITER.format(numbers="range(15)"), location, name) for name in "abc"]
    assert [writer.wait(60) for writer in writers] == [0, 0, 0]
    with open_database(location, HashingModel()) as database:
        assert database.stats().sources == {"mine": 45, TRAINING: 2}


def test_no_acknowledged_write_is_lost_to_a_kill(start, location):
    acknowledged = set()
    for round_number, delay in enumerate((0, 0.013, 0.11)):
        writers = [
            start(WRITER.format(numbers="itertools.count()"), location, f"{n}{round_number}") for n in "ab"
        ]
        acknowledged |= {writer.stdout.readline().strip() for writer in writers}
        time.sleep(delay)
        for writer in writers:
            writer.kill()
            acknowledged |= {line.strip() for line in writer.stdout if line.endswith("\n")}
    with open_database(location, HashingModel()) as database:
        queries = [f"limbs {caption}" for caption in acknowledged]
        assert {matches[0].entry.caption for matches in database.search(queries, 1)} == acknowledged


def test_a_kill_while_seeding_leaves_no_database(start, location):
    assert (
        start("die_after('insert'); open_database(location, HashingModel('other'))", location).wait(60) == -9
    )
    assert open_store(location).current() is None
    with open_database(location, HashingModel()) as database:
        assert captions(database) == ["first walks", "first waves"]


@pytest.mark.parametrize("step", ["insert", "publish"])
def test_a_kill_while_reindexing_leaves_the_old_database(start, location, step):
    with open_database(location, HashingModel()) as database:
        database.add([entry("kick")])
        script = (
            f"die_after({step!r}); open_database(location, HashingModel()).reindex(HashingModel('second'))"
        )
        assert start(script, location).wait(60) == -9
        assert captions(database) == ["first walks", "first waves", "kick"]
        database.reindex(HashingModel("second"))
        assert captions(database) == ["kick", "second walks", "second waves"]
    assert len(os.listdir(Path(location, "generations"))) == 1


def test_reindexing_under_a_busy_writer_loses_nothing(start, location):
    writer = start(WRITER.format(numbers="itertools.count()"), location, "a")
    acknowledged = [writer.stdout.readline().strip()]
    with open_database(location, HashingModel()) as database:
        database.reindex(HashingModel())
        assert writer.poll() is None
        writer.kill()
        acknowledged += [line.strip() for line in writer.stdout if line.endswith("\n")]
        assert set(acknowledged) <= set(captions(database))


def test_a_process_that_searches_without_pause_lets_a_writer_in(start, location):
    with open_database(location, HashingModel()) as database:
        writer = start(WRITER.format(numbers="[1]"), location, "kick")
        while writer.poll() is None:
            database.search(["legs"], 1)
        assert database.search(["limbs kick 1"], 1)[0][0].entry.caption == "kick 1"


def test_a_forked_child_does_not_keep_the_database_locked(start, location):
    script = """
import time
database = open_database(location, HashingModel())
parent = os.getpid()
if os.fork() == 0:
    while os.getppid() == parent:
        time.sleep(0.05)
    os._exit(0)
print("forked", flush=True)
signal.pause()
"""
    assert start(script, location).stdout.readline() == "forked\n"
    with open_database(location, HashingModel()) as database:
        assert database.add([entry("kick")]).added == 1


def test_a_suspended_holder_ends_in_a_message_and_not_a_hang(start, location, monkeypatch):
    script = "held = open_database(location, HashingModel()); os.kill(os.getpid(), signal.SIGSTOP)"
    os.waitpid(start(script, location).pid, os.WUNTRACED)
    monkeypatch.setattr(lease, "WAIT_SECONDS", 0.1)
    with (
        open_database(location, HashingModel()) as database,
        pytest.raises(MocaptionError, match="suspended"),
    ):
        database.search(["legs"], 1)


def test_threads_may_share_a_database_or_open_their_own(location):
    model = HashingModel()
    with (
        open_database(location, model) as shared,
        CaptionDatabase(open_store(location), model.embedder) as own,
    ):

        def add_and_find(number):
            database = own if number % 3 == 0 else shared
            report = database.add([entry(f"move {number}"), entry("common")])
            assert database.search([f"limbs move {number}"], 1)[0][0].entry.caption == f"move {number}"
            return report.added

        with ThreadPoolExecutor(4) as pool:
            assert sum(pool.map(add_and_find, range(24))) == 25
