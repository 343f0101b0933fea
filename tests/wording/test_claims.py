import pytest

from mocaption.motion.description.event import Event
from mocaption.wording.claims import borne_out


def events_of(*actions):
    return [Event(start, start + 1, "body", action) for start, action in enumerate(actions)]


@pytest.mark.parametrize(
    ("caption", "shown_by", "not_by"),
    [
        ("a person turns around", ["turns around {way}"], ["curves {way}"]),
        ("a person runs in a curve", ["runs forward", "curves {way}"], ["runs forward"]),
        ("a person walks off and walks back", ["walks forward", "turns {way}"], ["walks forward"]),
        ("a person walks backwards", ["walks backward"], ["runs backward"]),
        ("a person jumps", ["leaps"], ["leans forward"]),
        ("a person stands with the arms out", ["holds {arm} out sideways"], ["stands in place"]),
        ("a person puts their hands to their face", ["brings {hand} to the head"], ["holds {hand} in front"]),
        ("a person has their arms in the air", ["raises {arm} overhead"], ["holds {arm} out sideways"]),
        ("a person sits on the floor", ["sits on the ground"], ["is lying face up"]),
        ("a person picks something up from the ground", ["bends over"], ["raises {hand}"]),
        ("a person lies face up", ["lies face up"], ["lies face down"]),
        (
            "a person walks forward, then walks backwards",
            ["walks forward", "walks backward"],
            ["walks backward", "walks forward"],
        ),
    ],
)
def test_a_claim_needs_its_event(caption, shown_by, not_by):
    assert borne_out(caption, events_of(*shown_by))
    assert not borne_out(caption, events_of(*not_by))


@pytest.mark.parametrize("caption", ["a person does sit-ups", "a person plays the violin", "a person runs"])
def test_what_the_describer_cannot_tell_is_let_through(caption):
    assert borne_out(caption, events_of("is lying face up"))
