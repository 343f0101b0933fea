"""Plant a known action, and find it in the words."""

import re
from dataclasses import replace

import numpy as np
import pytest

from mocaption.datasets.puppet import Puppet
from mocaption.datasets.synthetic import ACTIONS, perform
from mocaption.errors import MocaptionError
from mocaption.motion import Motion
from mocaption.motion.description import describe, find_events
from mocaption.motion.skeleton import INDEX, PARENTS

STEPS = "for (several|many) steps"
EXPECTED = {
    "walk": f"walks forward {STEPS}",
    "run": f"runs forward {STEPS}",
    "backwards": f"walks backward {STEPS}",
    "sidestep": "steps sideways to the {side}",
    "turn": f"walks forward {STEPS} and turns to the {{side}}",
    "circle": f"walks forward {STEPS} and goes round in a circle to the {{side}}",
    "spin": "spins to the {side}",
    "jump": "jumps up",
    "squat": "crouches down( briefly|, then stands up)",
    "sit": "sits down",
    "bow": "bends over( briefly|, then straightens up)",
    "wave": r"stands in place and waves the {side} hand from side to side \w+ times",
    "raise_arm": "stands in place and raises the {side} arm overhead",
    "punch": "stands in place and (holds the {side} hand in front and )?thrusts the {side} arm out quickly",
    "kick": "stands in place and kicks the {side} leg forward",
    "stand": "stands still",
}


def assert_told(motion, action, side="left"):
    text = describe(motion)
    assert re.fullmatch(EXPECTED[action].format(side=side), text), text


def in_a_row(*motions):
    """One take, in which each motion begins where the last one ended."""
    parts = [motions[0].positions]
    for motion in motions[1:]:
        parts.append(motion.positions + (parts[-1][-1, 0] - motion.positions[0, 0]) * (1, 0, 1))
    return Motion(np.concatenate(parts), motions[0].fps)


def posed(seconds=3):
    return Puppet(20 * seconds, fps=20, tempo=1)


def tipped(positions, radians):
    """Pitched forward about the pelvis, and set down on the floor."""
    x, y, z = np.moveaxis(positions - positions[:, :1], -1, 0)
    cos, sin = np.cos(radians)[..., None], np.sin(radians)[..., None]
    turned = np.stack([x, y * cos - z * sin, y * sin + z * cos], axis=-1)
    turned[..., 1] -= turned[..., 1].min(axis=1, keepdims=True)
    return turned


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("action", ACTIONS)
def test_each_action_is_told_and_nothing_else(action, side):
    for seed in range(4):
        assert_told(perform(action, side, seconds=3 + seed / 2, seed=seed), action, side)


@pytest.mark.parametrize("fps", [12, 24, 30, 60, 240])
def test_the_frame_rate_does_not_matter(fps):
    for action in ACTIONS:
        assert_told(perform(action, fps=fps), action)


@pytest.mark.parametrize("action", ACTIONS)
def test_a_centimetre_of_noise_adds_and_hides_nothing(action):
    motion = perform(action)
    noise = np.random.default_rng(0).normal(0, 0.01, motion.positions.shape)
    assert_told(replace(motion, positions=motion.positions + noise), action)


@pytest.mark.parametrize(("arms", "trunk"), [(0.85, 0.85), (1.2, 0.85), (0.85, 1.2), (1.2, 1.2)])
def test_other_proportions_are_told_alike(arms, trunk):
    stretch = dict.fromkeys(("spine1", "spine2", "spine3", "neck"), trunk)
    stretch |= {f"{side}_{joint}": arms for side in ("left", "right") for joint in ("elbow", "wrist")}
    for action in ACTIONS:
        motion = perform(action)
        positions = motion.positions.copy()
        for joint in motion.joints[1:]:
            parent = PARENTS[INDEX[joint]]
            bone = motion[joint] - motion.positions[:, parent]
            positions[:, INDEX[joint]] = positions[:, parent] + bone * stretch.get(joint, 1)
        assert_told(replace(motion, positions=positions), action)


@pytest.mark.parametrize(("action", "text"), [("walk", "steps in place"), ("run", "runs in place")])
def test_an_animation_without_root_motion_is_in_place(action, text):
    motion = perform(action)
    assert describe(replace(motion, positions=motion.positions - motion.positions[:, :1] * (1, 0, 1))) == text


def test_a_body_that_glides_does_not_walk():
    puppet = posed()
    puppet.forward_speed += 1
    assert describe(Motion(puppet.positions(), 20)) == "moves forward"


def test_walking_up_stairs_is_a_climb_and_no_jump():
    walk = perform("walk")
    rise = np.linspace(0, 1.2, len(walk))[:, None, None] * (0, 1, 0)
    text = describe(replace(walk, positions=walk.positions + rise))
    assert text == "walks forward for several steps and climbs up to a higher level"


@pytest.mark.parametrize(
    ("degrees", "text"), [(90, "is lying face down"), (-90, "is lying face up"), (180, "is upside down")]
)
def test_a_tipped_body(degrees, text):
    assert describe(Motion(tipped(posed().positions(), np.radians(np.full(60, degrees))), 20)) == text


def test_a_back_flip():
    puppet = posed()
    turned = puppet.eased(0.35, 0.65)
    height = np.maximum(1.2 - 4.9 * puppet.from_middle**2, 0)[:, None, None] * (0, 1, 0)
    motion = Motion(tipped(puppet.positions(), -2 * np.pi * turned) + height, 20)
    assert "flips upside down backward in the air" in describe(motion)


def test_a_hop_names_the_leg_that_it_is_on():
    puppet = posed()
    puppet.right.knee_bend += 1.2 * puppet.held(0.25, 0.75)
    puppet.clearance += np.maximum(0.2 - 4.9 * puppet.from_middle**2, 0)
    assert describe(Motion(puppet.positions(), 20)) == "hops on the left leg"


def test_what_both_arms_do_is_said_once():
    puppet = posed()
    for limb in (puppet.left, puppet.right):
        limb.shoulder_outward += 1.5 * puppet.held(0.1, 0.9)
    assert describe(Motion(puppet.positions(), 20)) == "stands in place and holds both arms out sideways"


def test_a_windmilling_arm_goes_in_circles():
    puppet = posed(seconds=4)
    puppet.right.shoulder_forward += 2 * np.pi * puppet.clock
    assert "swings the right arm in circles four times" in describe(Motion(puppet.positions(), 20))


def test_events_come_in_order_and_repeats_are_counted():
    jump = perform("jump", seconds=2)
    text = describe(in_a_row(perform("walk"), jump, jump, jump, perform("sit")))
    assert text == "walks forward for several steps, then jumps up three times, then sits down"


def test_events_are_timed_in_seconds_of_the_file():
    take = in_a_row(perform("stand", seconds=6), perform("kick", seconds=2), perform("stand"))
    kick = next(event for event in find_events(take.cut(start=3)) if event.part == "leg")
    assert (kick.side, kick.phrase) == ("left", "kicks the left leg forward")
    assert 6.5 < kick.start < 7 < kick.end < 7.5


def test_an_hour_is_told_briefly_and_says_that_there_is_more():
    medley = in_a_row(*(perform(action) for action in ACTIONS))
    hour = Motion(np.tile(medley.positions, (57, 1, 1)), medley.fps)
    text = describe(hour)
    assert hour.duration > 3600
    assert len(text.split()) <= 48
    assert text.endswith(", among other movements")


def test_fingers_are_ignored():
    wave = perform("wave")
    fingers = np.repeat(wave["left_wrist"][:, None], 30, axis=1) - (0, 5, 0)
    assert describe(Motion(np.concatenate([wave.positions, fingers], axis=1), wave.fps)) == describe(wave)


def test_joints_all_in_one_place_are_refused():
    with pytest.raises(MocaptionError, match="not a body"):
        describe(Motion(np.zeros((10, 22, 3)), 20))
