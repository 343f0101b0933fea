from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mocaption.datasets.synthetic import ACTIONS, perform
from mocaption.errors import MocaptionError
from mocaption.motion import Motion
from mocaption.motion.body import heading
from mocaption.timing import Piece, cut_take
from mocaption.timing.splicing import splice


def take(*parts, blend=0.5, fps=20):
    return splice([perform(action, seconds=seconds, fps=fps) for action, seconds in parts], blend)


@pytest.mark.parametrize("blend", [0, 0.5])
def test_cuts_fall_where_the_action_changes(blend):
    motion = take(("walk", 7.3), ("wave", 4.2), ("run", 9), ("stand", 20), ("sidestep", 5), blend=blend)
    pieces = cut_take(replace(motion, start=60.0), 12)
    assert [piece.start - 60 for piece in pieces] == pytest.approx([0, 7.3, 11.5, 20.5, 40.5], abs=0.5)
    assert [piece.still for piece in pieces] == [False, False, False, True, False]


@pytest.mark.parametrize("action", ["walk", "run", "jump", "kick", "squat", "spin", "turn"])
def test_a_short_clip_of_one_action_stays_whole(action):
    assert cut_take(perform(action), 12) == [Piece(0, 4, still=False)]


def test_a_trackers_jitter_is_still_stillness():
    motion = perform("stand", seconds=30)
    noise = np.random.default_rng(0).normal(0, 0.005, motion.positions.shape)
    assert cut_take(replace(motion, positions=motion.positions + noise), 12) == [Piece(0, 30, still=True)]


def test_a_brief_movement_in_long_stillness_is_kept():
    before, during, after = cut_take(perform("kick", seconds=20), 12)
    assert (before.still, during.still, after.still) == (True, False, True)
    assert during.start < 9.8 < 10.2 < during.end


def test_two_frames_are_one_piece():
    assert cut_take(Motion(perform("walk").positions[:2], 120), 12) == [Piece(0, 2 / 120, still=False)]


def test_too_low_a_limit_is_refused():
    with pytest.raises(MocaptionError, match="at least 4 s"):
        cut_take(perform("walk"), 1)


@given(
    parts=st.lists(st.tuples(st.sampled_from(ACTIONS), st.floats(1.6, 25)), min_size=1, max_size=4),
    longest=st.floats(4, 15),
    fps=st.sampled_from([7.5, 12.5, 29.97]),
    start=st.floats(0, 1000),
)
def test_pieces_tile_the_take_with_none_too_long_or_short(parts, longest, fps, start):
    motion = replace(take(*parts, fps=fps), start=start)
    pieces = cut_take(motion, longest)
    assert (pieces[0].start, pieces[-1].end) == (motion.start, motion.end)
    assert all(before.end == after.start for before, after in pairwise(pieces))
    assert all(piece.end - piece.start > 1.4 for piece in pieces)
    assert all(piece.still or piece.end - piece.start <= longest + 1e-9 for piece in pieces)


def test_a_splice_carries_over_place_and_heading():
    joined = splice([perform("turn", seed=1), perform("walk", seed=2)])
    assert len(joined) == 160
    assert heading(joined)[80] == pytest.approx(heading(joined)[79], abs=1e-4)
    assert np.linalg.norm((joined["pelvis"][80] - joined["pelvis"][79])[::2]) < 0.1


def test_a_blend_spreads_the_jump_in_pose():
    hard, soft = (take(("sit", 4), ("stand", 4), blend=blend).positions for blend in (0, 0.5))
    assert np.abs(soft[80] - soft[79]).max() < np.abs(hard[80] - hard[79]).max() / 5
