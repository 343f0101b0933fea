import json
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mocaption.datasets.puppet import Puppet
from mocaption.datasets.synthetic import ACTIONS, perform
from mocaption.motion import Motion
from mocaption.motion.description import describe, find_events
from mocaption.text import swap_sides

seeds = st.integers(0, 2**32 - 1)


def flailing(seed):
    """Every joint swings at random, so that many events overlap and compete for a place in the text."""
    random = np.random.default_rng(seed)
    puppet = Puppet(random.integers(2, 400), fps=20, tempo=1)
    curves = [*vars(puppet.left).values(), *vars(puppet.right).values()]
    for curve in (*curves, puppet.heading, puppet.lean, puppet.forward_speed, puppet.leftward_speed):
        curve += random.exponential(0.6) * np.sin(random.uniform(0, 7) * puppet.clock + random.uniform(0, 7))
    return Motion(puppet.positions(), puppet.fps)


motions = st.builds(flailing, seeds) | st.builds(perform, st.sampled_from(ACTIONS), seed=seeds)


def placed(motion, radians, scale, shift):
    cos, sin = np.cos(radians), np.sin(radians)
    return replace(
        motion, positions=motion.positions @ [[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]] * scale + shift
    )


@given(motions, st.floats(-np.pi, np.pi), st.floats(0.3, 100), st.tuples(*[st.floats(-20, 20)] * 3))
def test_moving_turning_and_scaling_change_nothing(motion, radians, scale, shift):
    assert describe(placed(motion, radians, scale, shift)) == describe(motion)


@given(motions)
def test_mirroring_swaps_the_sides_and_nothing_else(motion):
    assert describe(motion.mirrored()) == swap_sides(describe(motion))


def test_mirroring_holds_when_two_limbs_start_different_things_at_once():
    puppet = Puppet(60, fps=20, tempo=1)
    puppet.left.shoulder_forward += 3
    puppet.right.shoulder_outward += 1.5
    motion = Motion(puppet.positions(), puppet.fps)
    text = describe(motion)
    assert {"left", "right"} <= set(text.split())
    assert describe(motion.mirrored()) == swap_sides(text)


@given(motions)
def test_the_text_is_short_plain_words(motion):
    text = describe(motion)
    assert re.fullmatch(r"[a-z]+(,? [a-z]+)*", text)
    assert len(text.split()) <= 48


@given(motions, st.floats(0, 1000), st.sampled_from([12, 20, 29.97, 120]))
def test_events_lie_in_order_inside_the_clip(motion, start, fps):
    motion = replace(motion.resampled(fps), start=start)
    events = find_events(motion)
    assert [event.start for event in events] == sorted(event.start for event in events)
    assert all(motion.start <= event.start < event.end <= motion.end + 1e-9 for event in events)


@pytest.mark.filterwarnings("error")
@given(seeds, st.integers(2, 40), st.sampled_from([1, 20, 240]))
def test_any_cloud_of_points_gets_some_words(seed, frames, fps):
    assert describe(Motion(np.random.default_rng(seed).normal(size=(frames, 22, 3)), fps))


def test_real_motion_is_invariant_too(real_data):
    rows = map(json.loads, (real_data / "cmu/captions.jsonl").read_text().splitlines())
    for row in (row for row in rows if row["split"] == "val"):
        motion = Motion(np.load(real_data / "cmu" / row["motion"]), row["fps"]).cut(row["start"], row["end"])
        text = describe(motion)
        assert describe(placed(motion, 1.0, 1.3, (4, 1, -7))) == text, row["id"]
        assert describe(motion.mirrored()) == swap_sides(text), row["id"]
