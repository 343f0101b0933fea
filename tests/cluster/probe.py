"""Shipped with a job, inside a copy of the package, to watch its training workers and to hold them still.

It works through files beside that copy, in the folder that `folder.txt` names.
"""

import hashlib
import json
import time
from pathlib import Path

import ray

from mocaption import storage

FOLDER = Path(Path(__file__).with_name("folder.txt").read_text())


def note(name, line):
    with (FOLDER / name).open("a") as file:
        print(line, file=file)


def audit(location):
    """Note whether the model that a kill at this moment would leave is whole."""
    output = location.partition("/model/")[0] + "/model"
    if "/tensorboard/" in location or not storage.exists(f"{output}/model.json"):
        return
    index = json.loads(storage.read_bytes(f"{output}/model.json"))
    parts = {f"{output}/parts-{index['id']}/{name}": checksum for name, checksum in index["files"].items()}
    whole = all(
        storage.exists(part) and hashlib.sha256(storage.read_bytes(part)).hexdigest() == checksum
        for part, checksum in parts.items()
    )
    note("audits", whole)


def write_bytes(location, content, write=storage.write_bytes):
    if location.endswith("history.jsonl") and content.count(b"\n") == 2:
        note("arrivals", "saving the second epoch")
        while (FOLDER / "hold").exists():
            time.sleep(0.1)
    write(location, content)
    audit(location)


def remove(location, remove=storage.remove):
    remove(location)
    audit(location)


storage.write_bytes, storage.remove = write_bytes, remove
note("nodes", ray.get_runtime_context().get_node_id())
