import pytest
from hypothesis import given
from hypothesis import strategies as st

from mocaption.timing.phrases import split_phrases
from mocaption.training.alignment_wordings import wordings


@pytest.mark.parametrize(
    ("text", "actions"),
    [
        ("a person walks, then turns left, then sits down", ["walks", "turns left", "sits down"]),
        ("The tall man is running and jumps.", ["running", "jumps"]),
        ("someone waves up and down, left and right", ["waves up and down left and right"]),
        ("she shakes her arms and legs before sitting", ["shakes her arms and legs", "sitting"]),
        ("He kneels. The man then stands up", ["kneels", "stands up"]),
        ("first a person bows, and then, finally, leaves", ["bows", "leaves"]),
        ("a jump followed by a roll", ["a jump", "a roll"]),
        ("a person walks by a table while waving", ["walks by a table while waving"]),
        ("a person walks and then", ["walks"]),
        ("a person", ["a person"]),
        ("", []),
    ],
)
def test_a_sentence_splits_where_a_new_action_starts(text, actions):
    assert [phrase.action for phrase in split_phrases(text)] == actions


def test_a_link_ends_the_phrase_before_it():
    first, second = split_phrases("a person walks, then sits")
    assert (first.words, second.words) == (("a", "person", "walks,", "then"), ("sits",))


@given(st.lists(st.sampled_from(["a", "person", "then", "and", "by", ",", "runs,", "up.", "is", "走"])))
def test_no_word_is_lost_and_no_action_is_empty(words):
    phrases = split_phrases(" ".join(words))
    assert [word for phrase in phrases for word in phrase.words] == words
    assert all(phrase.first < phrase.stop for phrase in phrases)


def test_training_shortens_a_phrase_to_its_verb_but_keeps_the_particle():
    assert "walks" in wordings("slowly walks forward", measured=False)
    assert set(wordings("stands back up again", measured=False)) == {"stands back up again", "stands up"}


def test_only_measured_phrases_get_everyday_words():
    assert "picks something up" in wordings("bends over briefly", measured=True)
    assert "picks something up" not in wordings("bends over briefly", measured=False)
