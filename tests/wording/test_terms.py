import pytest

from mocaption.wording.fluency import neutral, reads_well
from mocaption.wording.terms import actions_in, terms_of


@pytest.mark.parametrize(
    ("caption", "actions"),
    [
        ("Someone is JOGGING, then hopped twice.", {"run", "jump"}),
        ("a person does jumping jacks", {"jumping_jacks"}),
        ("a person carries a box and puts it down", {"carry", "put_down"}),
        ("a person stands back up while dancing", {"rise", "dance"}),
        ("a person holds a runway pose", set()),
    ],
)
def test_actions_are_found_in_any_regular_form(caption, actions):
    assert actions_in(caption) == actions


def test_an_unlisted_action_is_its_first_telling_word():
    assert (
        terms_of("a person juggles").actions == terms_of("someone is slowly juggling").actions == {"#juggl"}
    )


def test_things_are_what_no_skeleton_shows():
    assert terms_of("a person picks a heavy rope from the ground with the left hand").things == {"~rop"}


@pytest.mark.parametrize(
    "caption",
    [
        "a person looks around and looks around",
        "a person sits down, sits down on a low platform",
        "a person is climbing up and down and down",
        "a person is jumping in the air and jumping",
        "a person stirring something",
        "the lays down on the floor",
        "a person walks to the",
        "",
    ],
)
def test_stutters_and_fragments_do_not_read_well(caption):
    assert not reads_well(caption)


@pytest.mark.parametrize(
    "caption", ["a person walks forward, turns around and walks back", "a person lifts a box and drops it"]
)
def test_a_word_may_return_with_something_new(caption):
    assert reads_well(caption)


def test_a_skeleton_has_no_sex():
    assert neutral("a man holds his hands in front of him") == "a person holds their hands in front of them"
