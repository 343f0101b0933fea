import pytest

from database.knowing import KnowingModel
from mocaption.database import TRAINING, Entry
from mocaption.database.expansion import fault
from mocaption.database.offline import offline_expander


@pytest.mark.parametrize(
    ("caption", "expansion", "reason"),
    [
        ("a kick", " ... ", "is empty"),
        ("a kick", "leg " * 2000, "the limit is 4,000"),
        ("a kick", "the leg swings up up up up", "repeats itself"),
        ("a kick", "the leg swings forward and then it drops, " * 3, "repeats itself"),
        ("a kick", "Paris is the capital of France.", "is off topic"),
        ("a kick", "Sorry, I can't describe a leg.", "is off topic"),
        ("kicks to the left", "the right leg swings", "contradicts"),
        ("kicks with the left foot", "the right leg swings and the left arm rises", "contradicts"),
        ("walks clockwise", "the legs step anti-clockwise", "contradicts"),
    ],
)
def test_the_filter_names_the_fault(caption, expansion, reason):
    assert reason in fault(caption, expansion)


@pytest.mark.parametrize(
    ("caption", "expansion"),
    [
        ("kicks with the left foot", "the left knee lifts while the right leg stays straight"),
        ("sits right after a step", "the left leg steps, and the trunk stays upright"),
        ("waves the left hand and then the right hand", "the right arm swings"),
        ("marches", "the left knee lifts, then the right knee lifts, then the left knee lifts"),
    ],
)
def test_the_filter_passes_a_sound_expansion(caption, expansion):
    assert fault(caption, expansion) is None


@pytest.fixture(scope="module")
def expand():
    model = KnowingModel()
    model.training = [
        Entry(caption, low_level, TRAINING)
        for caption, low_level in [
            ("a person flicks the left foot", "swings the left leg forward"),
            ("a person trundles slowly", "walks forward slowly"),
            ("a man trundles along", "walks forward for four steps"),
            ("someone trundles along", "walks forward for five steps"),
            ("a person trundles along", "stands in place and raises both arms"),
        ]
    ]
    return lambda caption: offline_expander(model)([caption])[0]


def test_offline_the_neighbours_outvote_an_odd_one(expand):
    assert expand("a person trundles along").startswith("walks forward for f")


def test_offline_keeps_the_captions_side_and_pace(expand):
    assert expand("someone flicks the left foot") == "swings the left leg forward, or the like"
    assert expand("someone flicks the right foot") == "swings the right leg forward, or the like"
    assert expand("a pistol squat on the left leg").endswith("with the left leg, or the like")
    assert "slowly" not in (expand("a person trundles quickly") or "")


@pytest.mark.parametrize(
    "caption", ["a person does a zorbflip", "the stock market fell today", "a person", "?"]
)
def test_offline_does_not_pretend(expand, caption):
    assert expand(caption) is None
