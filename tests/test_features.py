from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from mocaption.datasets.synthetic import ACTIONS, perform
from mocaption.errors import MocaptionError
from mocaption.motion import Motion
from mocaption.motion.features import channel_count, features, patches

actions = st.sampled_from(sorted(ACTIONS))


@given(actions, st.floats(-180, 180), st.tuples(*[st.floats(-20, 20)] * 3), st.floats(0.5, 2))
def test_place_heading_and_size_change_nothing(action, degrees, offset, scale):
    motion = perform(action)
    turn = Rotation.from_euler("y", degrees, degrees=True).as_matrix()
    moved = replace(motion, positions=scale * motion.positions @ turn.T + offset)
    np.testing.assert_allclose(features(moved, 10), features(motion, 10), atol=2e-3)


@given(actions)
def test_a_mirror_image_turns_and_travels_the_other_way(action):
    motion = perform(action)
    turning_height_and_travel = features(motion, 10)[:, :5]
    mirrored = features(motion.mirrored(), 10)[:, :5]
    np.testing.assert_allclose(mirrored, turning_height_and_travel * [-1, 1, -1, 1, 1], atol=1e-4)


def test_walking_forward_has_forward_speed_at_any_frame_rate():
    slow, fast = (features(perform("walk", fps=fps), 10) for fps in (20, 120))
    assert slow.shape[1] == channel_count(fingers=False)
    assert slow[:, 4].mean() > 0.5
    assert fast[:, 4].mean() == pytest.approx(slow[:, 4].mean(), rel=0.03)


def test_fingers_are_read_only_by_a_model_that_wants_them():
    body = perform("walk")
    hands = Motion(
        np.concatenate([body.positions, body.positions[:, [20] * 15 + [21] * 15] + 0.05], 1), body.fps
    )
    assert features(hands, 10, fingers=True).shape[1] == channel_count(fingers=True)
    np.testing.assert_array_equal(features(hands, 10), features(body, 10))
    with pytest.raises(MocaptionError, match="finger"):
        features(body, 10, fingers=True)


@given(st.integers(2, 500), st.integers(1, 32), st.integers(2, 40))
def test_patches_span_the_motion_and_skip_frames_only_past_the_limit(frames, length, limit):
    seen = patches(np.arange(frames)[:, None], length, limit)
    assert len(seen) <= limit
    assert (seen.min(), seen.max()) == (0, frames - 1)
    assert len(np.unique(seen)) == min(frames, length * limit)
