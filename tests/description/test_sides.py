import pytest
from hypothesis import given
from hypothesis import strategies as st

from mocaption.text import swap_sides


@pytest.mark.parametrize(
    ("text", "mirrored"),
    [
        ("raises the left hand, then the right", "raises the right hand, then the left"),
        ("Left foot, RIGHT foot", "Right foot, LEFT foot"),
        ("drifts leftward, then rightwards", "drifts rightward, then leftwards"),
        ("a left-handed throw, a righthand turn", "a right-handed throw, a lefthand turn"),
        ("Clockwise, then counterclockwise", "Counterclockwise, then clockwise"),
        ("turns right after a step", "turns left after a step"),
        ("walks to the right before stopping", "walks to the left before stopping"),
        ("looks left and right before crossing", "looks right and left before crossing"),
        ("turns left at a right angle", "turns right at a right angle"),
        ("puts the right behind the left", "puts the left behind the right"),
    ],
)
def test_sides_are_swapped_both_ways(text, mirrored):
    assert swap_sides(text) == mirrored
    assert swap_sides(mirrored) == text


@pytest.mark.parametrize(
    "spelling",
    ["counter-clockwise", "counter clockwise", "anticlockwise", "anti-clockwise", "anti clock wise"],
)
def test_every_spelling_of_counterclockwise(spelling):
    assert swap_sides(f"walks {spelling}.") == "walks clockwise."


@pytest.mark.parametrize(
    "text",
    [
        "stands upright, frightened of the leftovers",
        "bends the right-angled arm to a right angle",
        "jumps right after landing",
        "sits and right away stands",
        "stops right before the wall",
        "gets right back up",
        "goes right back to the start",
        "carries on where he left off",
    ],
)
def test_other_meanings_are_left_alone(text):
    assert swap_sides(text) == text


@given(st.lists(st.sampled_from(["left", "Right", "clockwise", "upright", "turns", "the", "arm", "-", "é"])))
def test_swapping_twice_restores_the_text(words):
    text = " ".join(words)
    assert swap_sides(swap_sides(text)) == text
