from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mocaption.motion.description.series import Span, bouts, labelled_spans, spans, swings, without_peaks


def test_spans_bridge_gaps_before_dropping_the_brief():
    mask = np.array([1, 1, 0, 1, 1, 0, 0, 0, 1], dtype=bool)
    assert spans(mask) == [(0, 2), (3, 5), (8, 9)]
    assert spans(mask, min_seconds=0.2, bridge_seconds=0.05) == [(0, 5)]


@given(st.lists(st.integers(0, 2), min_size=1))
def test_labelled_spans_cover_every_frame_once(labels):
    found = labelled_spans(np.array(labels), min_seconds=0.1)
    assert [frame for _, span in found for frame in range(*span)] == list(range(len(labels)))
    assert all(before[0] != after[0] for before, after in pairwise(found))


def test_swings_ignore_wavering_and_rests():
    assert swings(np.array([0, 0, 0.01, 1, 0.8, 2, 2.01, 2, 0]), min_size=0.5) == [(2, 6), (7, 9)]


@given(st.integers(0, 1000))
def test_a_signal_and_its_negative_swing_at_the_same_times(seed):
    walk = np.random.default_rng(seed).normal(size=100).cumsum()
    assert swings(walk, 2) == swings(-walk, 2)


def test_a_pause_ends_a_bout():
    moves = [Span(first, first + 5) for first in (0, 5, 10, 60, 65)]
    assert bouts(moves, min_count=3, max_seconds=1) == [((0, 15), 3)]


def test_cutting_peaks_keeps_steps():
    step = np.repeat([0.0, 1.0], 40)
    peak = np.where(abs(np.arange(80) - 15) < 4, 2, 0)
    assert np.array_equal(without_peaks(step + peak, seconds=1), step)
