from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mocaption import Captioner, Failure, Motion
from mocaption.datasets.synthetic import ACTIONS, perform
from mocaption.results import Detail
from mocaption.takes import STILL
from mocaption.timing.splicing import splice


@pytest.fixture(scope="module")
def captioner(tiny_model):
    with Captioner.load(tiny_model) as captioner:
        yield captioner


def still(seconds):
    return Motion(np.repeat(perform("wave").positions[:1], 20 * seconds, axis=0), fps=20)


def assert_timed_in_order(result, motion):
    for segment in result.segments:
        assert [word.word for word in segment.words] == segment.caption.split()
        times = [
            segment.start,
            *(time for word in segment.words for time in (word.start, word.end)),
            segment.end,
        ]
        assert times == sorted(times)
        assert motion.start - 1e-3 <= segment.start < segment.end <= motion.end + 1e-3


@settings(max_examples=10)
@given(
    st.lists(st.sampled_from(sorted(ACTIONS)), min_size=1, max_size=5),
    st.sampled_from(Detail),
    st.integers(0, 500),
)
def test_every_word_is_timed_in_seconds_of_the_file(captioner, actions, detail, start):
    motion = replace(splice([perform(action) for action in actions], 0.3), start=start)
    (result,) = captioner.caption(motion, detail=detail)
    assert_timed_in_order(result, motion)
    if detail is not Detail.LIMBS:
        assert (result.segments[0].start, result.segments[-1].end) == pytest.approx(
            (start, motion.end), abs=1e-3
        )
        assert all(
            before.end == pytest.approx(after.start, abs=2e-3) for before, after in pairwise(result.segments)
        )


def test_a_long_take_is_cut_by_default_and_its_stillness_is_marked(captioner):
    take = splice([perform("walk", seconds=8), still(10), perform("run", seconds=8)], 0.3)
    (result,) = captioner.caption(take)
    (rest,) = [segment for segment in result.segments if segment.caption == STILL]
    assert (rest.start, rest.end) == pytest.approx((8, 18), abs=1)
    assert captioner.caption(take, detail="summary")[0].caption == result.caption


def test_a_very_long_takes_summary_comes_from_its_actions(captioner):
    take = splice([perform("walk", seconds=40), still(30), perform("wave", seconds=30)], 0.3)
    (actions,), (summary,) = (captioner.caption(take, detail=detail) for detail in ("actions", "summary"))
    assert summary.caption == actions.caption
    assert set(summary.caption.split()) <= {"then", *" ".join(s.caption for s in actions.segments).split()}
    assert "still" not in summary.caption
    assert len(summary.segments) == 1
    assert_timed_in_order(summary, take)
    assert captioner.caption(still(100))[0].caption == STILL


def test_a_users_sentence_keeps_its_words(captioner):
    motion, text = splice([perform("walk"), perform("wave")], 0.3), "The <b>dancer</b> strolls, then waves!"
    (result,) = captioner.align(motion, text)
    assert result.caption == text
    assert_timed_in_order(result, motion)
    assert "--text" in captioner.align(motion)[0].error
    assert "characters" in captioner.align(motion, " ")[0].error


def test_a_bad_input_keeps_its_place_among_the_results(captioner, tmp_path):
    no_body = Motion(np.zeros((40, 22, 3)), fps=20)
    outcomes = captioner.caption([perform("walk"), tmp_path / "missing.bvh", no_body, perform("run")])
    assert [isinstance(outcome, Failure) for outcome in outcomes] == [False, True, True, False]
    assert "missing.bvh" in outcomes[1].error
