"""The child process that parses one FBX file: its bytes on standard input, its keys on standard output.

ufbx's Python binding frees objects that are still in use, and crashes at exit. So every object taken from
it is kept until the end, and the process leaves without cleaning up.
"""

import json
import os
import sys
from array import array
from typing import Any

import ufbx

MEMORY_BYTES = 4 << 30
_kept: list[Any] = []


def _keep(value: Any) -> Any:
    _kept.append(value)
    return value


def _items(sequence: Any) -> list[Any]:
    return _keep(list(_keep(sequence)))


def convert(content: bytes, max_frames: int) -> tuple[dict[str, Any], array]:
    """A description of the scene, and all tracks' keys in its order, each as a time and a value."""
    scene = _keep(
        ufbx.load_memory(
            content,
            file_format=ufbx.FileFormat.FBX,
            ignore_geometry=True,
            ignore_embedded=True,
            load_external_files=False,
            inherit_mode_handling=ufbx.InheritModeHandling.COMPENSATE,
        )
    )
    settings = _keep(scene.settings)
    nodes = [
        {
            "name": node.name,
            "parent": -1 if (parent := _keep(node.parent)) is None else parent.typed_id,
            "transform": node.local_transform,
            "is_bone": _keep(node.bone) is not None,
        }
        for node in _items(scene.nodes)
    ]
    keys, animations = array("d"), []
    for stack in _items(scene.anim_stacks):
        if (stack.time_end - stack.time_begin) * settings.frames_per_second > max_frames:
            raise ValueError(f"{stack.name!r} has more than the limit of {max_frames:,} frames")
        baked = _keep(ufbx.bake_anim(scene, _keep(stack.anim), resample_rate=settings.frames_per_second))
        tracks = []
        for node in _items(baked.nodes):
            for path in ("translation", "rotation", "scale"):
                track = _items(getattr(node, f"{path}_keys"))
                tracks.append((node.typed_id, path, len(track)))
                for key in track:
                    keys.extend((key.time, *key.value))
        span = max(stack.time_begin, baked.key_time_min), min(stack.time_end, baked.key_time_max)
        animations.append({"name": stack.name, "span": span if span[0] < span[1] else None, "tracks": tracks})
    return {
        "fps": settings.frames_per_second,
        "up": settings.axes.up,
        "nodes": nodes,
        "animations": animations,
    }, keys


def main() -> None:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if resource.getrlimit(resource.RLIMIT_AS)[0] == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    try:
        description, keys = convert(sys.stdin.buffer.read(), max_frames=int(sys.argv[1]))
    except Exception as error:  # whatever it is, the parent reports it as this file's fault
        description, keys = {"error": str(error) or type(error).__name__}, array("d")
    sys.stdout.buffer.write(json.dumps(description).encode() + b"\n" + keys.tobytes())
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
