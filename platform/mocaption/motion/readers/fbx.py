"""FBX, through ufbx. A child process does the parsing, so that no file can crash a batch or a server."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mocaption.errors import MocaptionError
from mocaption.motion.readers import scene
from mocaption.motion.readers.options import ReadOptions, check_fps
from mocaption.motion.readers.recording import Recording, Source

_WORKER = Path(__file__).with_name("fbx_worker.py")
_UP_AXES = ("x", "-x", "y", "-y", "z", "-z", "y")  # ufbx's CoordinateAxis, whose last is "unknown"
BASE_TIMEOUT_SECONDS = 20  # and one more for each megabyte


def read(source: Source, options: ReadOptions) -> Recording:
    description, keys = _parse(source.stream.read(), options)
    nodes = [
        scene.Node(node["name"], node["parent"], *map(np.array, node["transform"]))
        for node in description["nodes"]
    ]
    animations, used = [], 0
    for entry in description["animations"]:
        tracks = {}
        for node, path, count in entry["tracks"]:
            width = 1 + len(scene.REST[path])
            rows = keys[used : used + count * width].reshape(count, width)
            used += rows.size
            if count:
                tracks[node, path] = scene.Track(rows[:, 0], rows[:, 1:])
        animations.append(
            scene.Animation(entry["name"], tracks, entry["span"], check_fps(description["fps"]))
        )
    bones = {index for index, node in enumerate(description["nodes"]) if node["is_bone"]}
    recording = scene.record("FBX", nodes, bones or set(range(len(nodes))), animations, options)
    return replace(recording, usual_up=_UP_AXES[description["up"]])


def _parse(content: bytes, options: ReadOptions) -> tuple[Any, np.ndarray]:
    command = [sys.executable, "-P", str(_WORKER), str(options.max_frames)]
    timeout = BASE_TIMEOUT_SECONDS + len(content) // 1_000_000
    try:
        child = subprocess.run(command, input=content, capture_output=True, timeout=timeout, check=False)
    except subprocess.TimeoutExpired as error:
        raise MocaptionError(f"the FBX parser did not finish in {timeout} s") from error
    if child.returncode:
        last_words = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise MocaptionError(f"the FBX parser crashed: {last_words or f'status {child.returncode}'}")
    head, _, keys = child.stdout.partition(b"\n")
    description = json.loads(head)
    if "error" in description:
        raise MocaptionError(f"can't be read as FBX: {description['error']}")
    return description, np.frombuffer(keys)
