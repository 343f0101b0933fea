"""Plausible, captioned motion from a seed, for tests and the demo. No claim of quality may rest on it."""

import io
import json
from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import numpy as np

from mocaption import storage
from mocaption.datasets.puppet import Puppet
from mocaption.errors import MocaptionError
from mocaption.motion import Motion
from mocaption.text import swap_sides

FPS = 20
MIN_SECONDS = 1.0
GRAVITY = 9.8
SUBJECTS = ("a person", "someone", "the person")
SPLIT_CYCLE = ("train",) * 4 + ("val", "test") + ("train",) * 4


def _stride(puppet: Puppet, metres_per_second: float, strides_per_second: float, swing: float) -> np.ndarray:
    """Swing the limbs in a forward or backward gait. Returns its phase."""
    phase = 2 * np.pi * strides_per_second * puppet.clock
    for limb, shifted in ((puppet.left, phase), (puppet.right, phase + np.pi)):
        limb.hip_forward += swing * np.sin(shifted)
        limb.knee_bend += 1.6 * swing * np.maximum(np.cos(shifted) * np.sign(metres_per_second), 0)
        limb.shoulder_forward -= 0.8 * swing * np.sin(shifted)
    puppet.forward_speed += metres_per_second * puppet.tempo
    return phase


def _stand(puppet: Puppet) -> None:
    puppet.lean += 0.01 * np.sin(2 * puppet.clock)


def _walk(puppet: Puppet) -> None:
    _stride(puppet, 1.05, 0.9, 0.36)


def _walk_backwards(puppet: Puppet) -> None:
    _stride(puppet, -0.8, 0.8, 0.3)


def _run(puppet: Puppet) -> None:
    phase = _stride(puppet, 3.0, 1.4, 0.6)
    puppet.clearance += 0.08 * np.sin(phase) ** 4
    puppet.lean += 0.15
    for limb in (puppet.left, puppet.right):
        limb.elbow_bend += 1.2


def _sidestep(puppet: Puppet) -> None:
    apart = np.sin(np.pi * 0.9 * puppet.clock) ** 2
    puppet.leftward_speed += puppet.tempo * (0.3 + 0.6 * apart)
    for limb in (puppet.left, puppet.right):
        limb.hip_outward += 0.28 * apart


def _turn(puppet: Puppet) -> None:
    _walk(puppet)
    puppet.heading += np.pi / 2 * puppet.eased(0.4, 0.6)


def _circle(puppet: Puppet) -> None:
    _walk(puppet)
    puppet.heading += 2 * np.pi * puppet.progress


def _spin(puppet: Puppet) -> None:
    puppet.heading += 2 * np.pi * puppet.eased(0.15, 0.85)


def _crouch(puppet: Puppet, depth: np.ndarray) -> None:
    puppet.lean += 0.6 * depth
    for limb in (puppet.left, puppet.right):
        limb.hip_forward += 1.3 * depth
        limb.knee_bend += 2.1 * depth


def _jump(puppet: Puppet) -> None:
    half_flight = 0.23
    from_top = np.abs(puppet.from_middle)
    puppet.clearance += GRAVITY / 2 * np.maximum(half_flight**2 - from_top**2, 0)
    _crouch(puppet, 0.4 * np.exp(-(((from_top - 2 * half_flight) / 0.12) ** 2)))


def _squat(puppet: Puppet) -> None:
    _crouch(puppet, puppet.held(0.2, 0.8))


def _sit(puppet: Puppet) -> None:
    seated = puppet.eased(0.25, 0.55)
    for limb in (puppet.left, puppet.right):
        limb.hip_forward += np.pi / 2 * seated
        limb.knee_bend += np.pi / 2 * seated


def _bow(puppet: Puppet) -> None:
    puppet.lean += 1.2 * puppet.held(0.2, 0.8)


def _wave(puppet: Puppet) -> None:
    raised = puppet.held(0.05, 0.95)
    puppet.left.shoulder_outward += 1.6 * raised
    puppet.left.elbow_outward += raised * (1.3 + 0.5 * np.sin(2 * np.pi * 1.8 * puppet.clock))


def _raise_arm(puppet: Puppet) -> None:
    puppet.left.shoulder_forward += 2.9 * puppet.held(0.15, 0.85)


def _punch(puppet: Puppet) -> None:
    thrust = np.exp(-((puppet.from_middle * puppet.tempo / 0.14) ** 2))
    guard = puppet.held(0.05, 0.95)
    puppet.left.shoulder_forward += 1.5 * thrust
    puppet.left.elbow_bend += 2.1 * guard * (1 - thrust)


def _kick(puppet: Puppet) -> None:
    puppet.left.hip_forward += 1.4 * np.exp(-((puppet.from_middle * puppet.tempo / 0.2) ** 2))


@dataclass(frozen=True)
class _Action:
    animate: Callable[[Puppet], None]  # to the left, where it has a side
    phrases: tuple[str, ...]


_ACTIONS = {
    "walk": _Action(_walk, ("walks forward", "walks straight ahead")),
    "run": _Action(_run, ("runs forward", "runs straight ahead")),
    "wave": _Action(_wave, ("waves with the left hand", "waves their left hand")),
    "jump": _Action(_jump, ("jumps up", "jumps in place")),
    "turn": _Action(_turn, ("walks and turns left", "walks forward and turns to the left")),
    "kick": _Action(_kick, ("kicks with the left leg", "kicks forward with their left foot")),
    "squat": _Action(_squat, ("squats down", "does a squat")),
    "backwards": _Action(_walk_backwards, ("walks backwards", "takes some steps backwards")),
    "sidestep": _Action(_sidestep, ("sidesteps to the left", "steps sideways to the left")),
    "punch": _Action(_punch, ("punches with the left hand", "throws a punch with their left arm")),
    "sit": _Action(_sit, ("sits down", "sits down on a chair")),
    "bow": _Action(_bow, ("bows", "bends over and straightens up")),
    "raise_arm": _Action(_raise_arm, ("raises the left arm", "lifts their left arm above the head")),
    "circle": _Action(_circle, ("walks in a circle to the left", "walks a counterclockwise circle")),
    "spin": _Action(_spin, ("spins to the left", "spins counterclockwise on the spot")),
    "stand": _Action(_stand, ("stands still", "stands without moving")),
}
ACTIONS = tuple(_ACTIONS)


def perform(action: str, side: str = "left", seconds: float = 4.0, seed: int = 0, fps: float = FPS) -> Motion:
    """One of ACTIONS. The seed picks size, tempo, place and facing; "right" is the mirror image of "left"."""
    if action not in _ACTIONS:
        raise MocaptionError(f"there is no synthetic action {action!r}; choose from {', '.join(ACTIONS)}")
    if side not in ("left", "right"):
        raise MocaptionError(f"a side is left or right, not {side!r}")
    if not seconds >= MIN_SECONDS:
        raise MocaptionError(f"a synthetic action lasts at least {MIN_SECONDS:g} s, not {seconds}")
    random = np.random.default_rng(seed)
    puppet = Puppet(round(seconds * fps), fps, tempo=random.uniform(0.85, 1.15))
    puppet.heading += random.uniform(-np.pi, np.pi)
    _ACTIONS[action].animate(puppet)
    place = random.uniform(-2, 2, size=3) * (1, 0, 1)
    motion = Motion(puppet.positions() * random.uniform(0.88, 1.12) + place, fps)
    return motion if side == "left" else motion.mirrored()


def captions(action: str, side: str = "left", seed: int = 0) -> list[str]:
    """What a person might write of `perform(action, side)`, in each of its wordings."""
    random = np.random.default_rng(seed)
    sentences = [f"{random.choice(SUBJECTS)} {phrase}" for phrase in _ACTIONS[action].phrases]
    return sentences if side == "left" else [swap_sides(sentence) for sentence in sentences]


def write_dataset(folder: str | Path, clips: int, seed: int = 0) -> Path:
    """Write motion files and their manifest into a local folder, and return the manifest's path."""
    random = np.random.default_rng(seed)
    # Each split runs through the actions by itself, so that training has seen what the others hold.
    actions = {split: cycle(ACTIONS) for split in SPLIT_CYCLE}
    rows = []
    for index in range(clips):
        split = SPLIT_CYCLE[index % len(SPLIT_CYCLE)]
        action = next(actions[split])
        side, clip_seed = str(random.choice(("left", "right"))), int(random.integers(2**32))
        name = f"{index:04d}_{action}"
        content = io.BytesIO()
        np.save(content, perform(action, side, random.uniform(3, 5), clip_seed).positions)
        storage.write_bytes(str(Path(folder, "motions", f"{name}.npy")), content.getvalue())
        rows.append(
            {
                "id": name,
                "motion": f"motions/{name}.npy",
                "fps": FPS,
                "skeleton": "smpl22",
                "captions": captions(action, side, clip_seed),
                "split": split,
                "group": name,
            }
        )
    manifest = Path(folder, "manifest.jsonl")
    storage.write_bytes(str(manifest), "".join(json.dumps(row) + "\n" for row in rows).encode())
    return manifest
