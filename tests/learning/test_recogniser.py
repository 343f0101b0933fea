from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mocaption.config import RecogniserConfig
from mocaption.datasets.synthetic import ACTIONS, perform
from mocaption.models.recogniser import Recogniser, features, likeness
from mocaption.motion import Motion
from mocaption.motion.description import find_events
from mocaption.motion.signature import PARTS, signature
from mocaption.training.corpus import Sample
from mocaption.training.recognition import change_of_code, fit_recogniser
from mocaption.training.wordings import event_actions

CONFIG = RecogniserConfig(code=64)
CAPTIONS = {"walk": "a person walks forward", "kick": "a person kicks", "wave": "a person waves a hand"}


def clips(captions, count=6, rough=False):
    motions = [(action, seed, perform(action, seed=seed)) for action in captions for seed in range(count)]
    samples = [
        Sample("", "", 20, "train", f"{action}{seed}", [captions[action]], "", True, rough=rough)
        for action, seed, _ in motions
    ]
    return samples, np.stack([features(signature(m), find_events(m), event_actions()) for *_, m in motions])


def expected(recogniser, action, term):
    motion = perform(action, seed=99)
    code = recogniser.code(signature(motion), find_events(motion))
    return recogniser.expectations(code)[recogniser.columns[term]]


@pytest.fixture(scope="module")
def fitted():
    return fit_recogniser(*clips(CAPTIONS), event_actions(), CONFIG)


def test_it_expects_the_action_of_a_new_performance_and_no_other(fitted):
    recogniser = Recogniser.from_bytes(fitted[0].to_bytes())
    table = np.array([[expected(recogniser, action, f"#{name}") for name in CAPTIONS] for action in CAPTIONS])
    assert ((table > 0.5) == np.eye(3)).all()


def test_a_training_clips_code_is_that_of_a_fit_without_its_recording(fitted):
    recogniser, codes = fitted
    column = recogniser.columns["#walk"]
    walks = np.repeat([1.0, 0, 0], 6) - recogniser.average[column]
    kernel = likeness(recogniser.points, recogniser.points)
    without_first = kernel[0, 1:] @ np.linalg.solve(kernel[1:, 1:] + CONFIG.noise * np.eye(17), walks[1:])
    assert (codes[0] @ recogniser.basis)[column] == pytest.approx(without_first, abs=0.01)


def test_rough_captions_teach_words_but_not_wording():
    (samples, rows), (rough, rough_rows) = (
        clips(CAPTIONS),
        clips({"jump": "a person leaps aloft"}, rough=True),
    )
    recogniser, _ = fit_recogniser(samples + rough, np.vstack([rows, rough_rows]), event_actions(), CONFIG)
    assert expected(recogniser, "jump", "#jump") > 0.5
    assert "leaps aloft" not in recogniser.columns


def test_fine_tuning_learns_a_new_action_and_keeps_the_old(fitted):
    base, _ = fitted
    tuned, _ = fit_recogniser(*clips({"jump": "a person boings"}, count=3), event_actions(), CONFIG, base)
    assert expected(tuned, "jump", "#boing") > 0.4 > 0.2 > expected(tuned, "walk", "#boing")
    assert all(expected(tuned, action, f"#{action}") > 0.5 for action in CAPTIONS)
    walk = perform("walk", seed=99)
    old, new = (each.code(signature(walk), find_events(walk)) for each in (base, tuned))
    assert np.linalg.norm(new @ change_of_code(base, tuned) - old) < 0.3 * np.linalg.norm(old)


def test_clips_past_the_limit_still_get_codes():
    recogniser, codes = fit_recogniser(*clips(CAPTIONS), event_actions(), replace(CONFIG, max_clips=12))
    walks = (codes @ recogniser.basis)[:, recogniser.columns["#walk"]]
    assert len(recogniser.points) == 12
    assert walks[:6].min() > walks[6:].max()


@given(st.sampled_from(sorted(ACTIONS)), st.floats(0, 6), st.floats(0.6, 1.4), st.integers(2, 80))
def test_a_signature_ignores_place_heading_and_size(action, angle, size, frames):
    motion = perform(action, seconds=4)
    motion = replace(motion, positions=motion.positions[:frames])
    cos, sin = np.cos(angle), np.sin(angle)
    moved = Motion(
        size * motion.positions @ [[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]] + [3, 0, -2], motion.fps
    )
    assert len(signature(motion)) == sum(length for length, _ in PARTS.values())
    np.testing.assert_allclose(signature(moved), signature(motion), atol=0.02)
    assert {event.action for event in find_events(motion)} <= set(event_actions())
