from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mocaption.results import Segment, Word
from mocaption.timing import align, merge_alike
from mocaption.timing.monotonic import boundaries

VERBS = ("walks", "jumps", "sits")


class Planted:
    """Frames that hold their own answer: a score for each verb, then the odds of a change."""

    def score(self, frames, phrases):
        return phrases @ frames[:, :-1].T, frames[:, -1]


def embed(texts):
    return np.array([[verb in text for verb in VERBS] for text in texts], dtype=float)


def planted(*lengths):
    return np.column_stack([5 * np.eye(3)[: len(lengths)].repeat(lengths, axis=0), np.full(sum(lengths), -9)])


def timed(frames, text, span):
    return align([frames], [text], [span], Planted(), embed)[0]


def test_planted_phrases_are_recovered_in_seconds_of_the_file():
    words = timed(planted(70, 12, 38), "A person walks, then jumps, then sits down.", (100.0, 112.0))
    starts = {word.word: word.start for word in words}
    assert starts["walks,"] < 100.1
    assert (starts["jumps,"], starts["sits"]) == pytest.approx((107.0, 108.2), abs=0.11)


def test_a_sharp_change_places_the_boundary_when_the_words_are_unknown():
    frames = planted(100)
    frames[23, -1] = 3
    assert timed(frames, "gyres then gimbles", (0, 10))[-1].start == 2.3


def test_with_no_evidence_two_phrases_share_the_clip():
    assert timed(planted(100), "gyres then gimbles", (0, 10))[-1].start == pytest.approx(5, abs=0.11)


@pytest.mark.parametrize("seed", range(5))
def test_boundaries_are_the_medians_over_every_division(seed):
    random = np.random.default_rng(seed)
    scores, changes = random.normal(size=(4, 14)), random.normal(size=14)
    mass = np.zeros((3, 15))
    for inner in combinations(range(14), 3):
        if np.diff([0, *inner, 14]).min() >= 2:
            fit = sum(row[a:b].sum() for row, (a, b) in zip(scores, pairwise([0, *inner, 14]), strict=True))
            mass[range(3), inner] += np.exp(fit + changes[list(inner)].sum())
    medians = [np.searchsorted(row.cumsum(), row.sum() / 2) for row in mass]
    assert boundaries(scores, changes, 2).tolist() == [0, *medians, 14]


def assert_tiles(words, text, start, end):
    assert [word.word for word in words] == text.split()
    assert (words[0].start, words[-1].end) == (start, end)
    assert all(word.start <= word.end for word in words)
    assert all(before.end == after.start for before, after in pairwise(words))


@given(
    words=st.lists(st.sampled_from([*VERBS, "a", "person", "then", "and", "-->", "up,", "é."]), min_size=1),
    frames=st.integers(2, 200),
    start=st.floats(0, 1e4),
    seconds=st.floats(0, 30),
    seed=st.integers(0, 99),
)
def test_any_words_tile_any_clip_in_order(words, frames, start, seconds, seed):
    noise = np.random.default_rng(seed).normal(0, 8, (frames, 4))
    text = " ".join(words)
    assert_tiles(timed(noise, text, (start, start + seconds)), text, start, start + seconds)


@pytest.mark.parametrize(("phrases", "frames"), [(250, 2), (3000, 50), (30, 36_000)])
def test_long_texts_and_long_takes(phrases, frames):
    text = ", then ".join(VERBS[index % 3] for index in range(phrases))
    assert_tiles(timed(planted(frames), text, (0, frames / 10)), text, 0, frames / 10)


def test_a_blank_text_has_no_words():
    assert timed(planted(10), " \n", (0, 1)) == []


def segment(caption, start, end):
    times = np.linspace(start, end, len(caption.split()) + 1).tolist()
    return Segment(start, end, caption, list(map(Word, caption.split(), times, times[1:])))


def test_neighbours_that_say_the_same_are_merged():
    captions = ["a person kicks a ball", "Someone kicks the ball.", "the man kicks ball", "a person sits"]
    segments = [segment(caption, 2.0 * i, 2.0 * i + 2) for i, caption in enumerate(captions)]
    merged, last = merge_alike(segments)
    assert (merged.start, merged.end, merged.caption, last) == (0, 6, captions[0], segments[-1])
    assert_tiles(merged.words, captions[0], 0, 6)


def test_other_sides_and_later_repeats_stay_apart():
    captions = ["a person turns left", "a person turns right", "a person turns left"]
    segments = [segment(caption, i, i + 1) for i, caption in enumerate(captions)]
    assert merge_alike(segments) == segments


def test_untimed_segments_merge_too():
    assert merge_alike([Segment(0, 1, "walks", []), Segment(1, 3, "walks", [])]) == [
        Segment(0, 3, "walks", [])
    ]
