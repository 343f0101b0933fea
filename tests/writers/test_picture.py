import io
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from mocaption.datasets.synthetic import perform
from mocaption.motion.body import standardised
from mocaption.motion.skeleton import INDEX
from mocaption.results import Segment, Word
from mocaption.writers import to_png
from mocaption.writers.phrases import COLOURS, Phrase, find_phrases
from mocaption.writers.sheet import Sheet
from mocaption.writers.tableau import stage


def pixels(result, motion):
    return imread(io.BytesIO(to_png(result, motion)))[..., :3]


def columns_in(image, colour):
    return np.flatnonzero((np.abs(image - to_rgb(colour)).max(axis=-1) < 0.01).any(axis=0))


def staged(action):
    motion = standardised(perform(action))
    return stage(Phrase(0, motion.end, [], COLOURS[0]), motion), motion


@pytest.mark.parametrize(
    "expected",
    [
        ["a person walks,", "turns left", "and then sits down"],
        ["a person sways back and forth", "while waving"],
        ["then a person jumps up and down"],
    ],
)
def test_a_caption_is_cut_between_its_actions(take, expected):
    (phrases,) = find_phrases(take(" ".join(expected))[0])
    assert [phrase.text for phrase in phrases] == expected
    assert (phrases[0].start, phrases[-1].end) == (0, 3)


def test_words_without_times_are_one_phrase(take):
    result = replace(take("walks")[0], segments=[Segment(1, 2, "walks, then sits", [])])
    ((phrase,),) = find_phrases(result)
    assert (phrase.text, phrase.start, phrase.end) == ("walks, then sits", 1, 2)


def test_phrases_run_left_to_right_in_their_colours(take):
    image = pixels(*take("a person walks", "and kicks", start=100))
    walking, kicking, unused = (columns_in(image, colour) for colour in COLOURS[:3])
    assert walking.min() < kicking.min()
    assert walking.max() < kicking.max()
    assert not len(unused)


def test_poses_on_the_spot_stand_apart_and_catch_the_peak():
    tableau, motion = staged("jump")
    x = tableau.poses[..., 0]
    assert tableau.path is None
    assert (x.min(axis=1)[1:] > x.max(axis=1)[:-1]).all()
    assert tableau.poses[:, INDEX["pelvis"], 1].max() == pytest.approx(motion["pelvis"][:, 1].max(), abs=0.03)


def test_travelling_poses_follow_their_path():
    tableau, _ = staged("run")
    assert len(tableau.poses) >= 5
    assert (np.diff(tableau.shadows[:, 0]) > 0.3).all()
    assert all((tableau.path == shadow).all(axis=1).any() for shadow in tableau.shadows)


def test_an_hour_fits_on_one_sheet(hour):
    height, width, _ = pixels(*hour).shape
    assert height < 2 * width


@pytest.mark.parametrize(
    "segments", [[], [Segment(3, 3, "nods", [Word("nods", 3, 3)])], [Segment(0, 3, "", [])]]
)
def test_a_result_with_little_to_say_still_shows_the_motion(take, segments):
    result, motion = take("walks")
    assert len(columns_in(pixels(replace(result, segments=segments), motion), COLOURS[0]))


@pytest.mark.filterwarnings("error")
def test_markup_and_letters_that_the_font_lacks_are_drawn_as_text(take, markup):
    assert len(columns_in(pixels(*take(f"{markup} 走", name="\udcff$\\bad$")), COLOURS[0]))


@given(st.text("iW $\n", max_size=80))
def test_wrapped_text_fits_and_shows_what_it_leaves_out(text):
    sheet = Sheet(200)
    lines = sheet.wrap(text, size=20, width=150, max_lines=3)
    assert all(sheet.measure(line, 20) <= 150 for line in lines)
    whole, kept = "".join(text.split()), "".join(lines).replace(" ", "")
    assert kept == whole or (kept.endswith("…") and whole.startswith(kept[:-1]))
