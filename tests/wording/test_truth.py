from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mocaption.motion.description.event import Event, Salience
from mocaption.text import swap_sides
from mocaption.wording.truth import Witness

WALK = Event(0, 2, "body", "walks forward")
LEFT_TURN = Event(2, 3, "body", "turns {way}", "left")
RIGHT_KICK = Event(3, 4, "leg", "kicks {leg} forward", "right", Salience.MAJOR)
EVENTS = [WALK, LEFT_TURN, RIGHT_KICK]

CASES = [
    (
        "a person turns right and kicks with the left foot",
        "a person turns left and kicks with the right foot",
    ),
    (
        "a person turns left, then kicks with the right leg",
        "a person turns left, then kicks with the right leg",
    ),
    ("a person spins clockwise", "a person spins counterclockwise"),
    ("a person turns right after they walk", "a person turns left after they walk"),
    ("a person waves with the left hand and walks", "a person waves and walks"),
    ("a person raises the left arm", None),
    ("a person turns left and then turns right", None),
    ("a person walks backwards", None),
    ("a person walks in place", None),
    ("a person sidesteps", None),
    ("a person walks up the stairs", None),
]


@pytest.mark.parametrize(("caption", "expected"), CASES)
def test_a_caption_is_corrected_or_refused(caption, expected):
    assert Witness(EVENTS).corrected(caption) == expected


@pytest.mark.parametrize(
    ("caption", "expected"),
    [
        ("a person walks, turns and kicks", "a person walks, turns to the left and kicks"),
        ("a person kicks, then walks", "a person kicks with the right leg, then walks"),
        ("a person walks and waves", "a person walks and waves"),
    ],
)
def test_a_clear_side_is_told(caption, expected):
    assert Witness(EVENTS).with_side(caption) == expected


def test_no_side_is_told_of_a_turn_each_way():
    assert (
        Witness([LEFT_TURN, replace(LEFT_TURN, side="right")]).with_side("a person turns") == "a person turns"
    )


@given(st.lists(st.sampled_from(EVENTS), min_size=1), st.sampled_from([caption for caption, _ in CASES]))
def test_a_correction_is_final_and_mirrors_with_the_motion(events, caption):
    corrected = Witness(events).corrected(caption)
    mirrored = Witness([replace(event, side=swap_sides(event.side)) for event in events])
    assert mirrored.corrected(swap_sides(caption)) == (corrected and swap_sides(corrected))
    assert corrected is None or Witness(events).corrected(corrected) == corrected
