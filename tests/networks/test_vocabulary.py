from hypothesis import given
from hypothesis import strategies as st

from mocaption.models.vocabulary import SLOTS, Vocabulary

VOCABULARY = Vocabulary.from_texts(["A person walks forward, then turns counter-clockwise."])


def round_trip(text, loans):
    return VOCABULARY.decode(VOCABULARY.encode(text, loans), loans)


def test_known_text_comes_back_tidied():
    assert round_trip("A  person turns, then WALKS.", {}) == "a person turns, then walks"


@given(st.from_regex(r"[a-zé]{9,14}", fullmatch=True))
def test_a_new_word_can_be_written_once_it_is_retrieved(word):
    loans = {}
    assert VOCABULARY.unknown in VOCABULARY.encode(f"a person {word}", loans)
    VOCABULARY.lend(f"A person {word.upper()}.", loans)
    assert round_trip(f"a person {word} forward", loans) == f"a person {word} forward"
    assert VOCABULARY.encode(word, loans)[0] not in VOCABULARY.unwritable(loans)


def test_slots_run_out_without_harm_and_unlent_ones_are_unwritable():
    assert set(VOCABULARY.unwritable({})) == {VOCABULARY.unknown, *VOCABULARY.slots}
    loans = {}
    VOCABULARY.lend(" ".join(f"word{number}" for number in range(20)), loans)
    assert len(loans) == len(SLOTS)
    assert VOCABULARY.unwritable(loans) == [VOCABULARY.unknown]


def test_a_caption_cannot_spell_a_control_token(bench):
    assert set(VOCABULARY.encode("<end> <slot0>")) == {VOCABULARY.unknown}
    decoder = bench.build("kit")[1].decoder
    assert decoder.end not in decoder.vocabulary.encode("a person <|endoftext|> walks")
