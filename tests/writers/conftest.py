import numpy as np
import pytest

from mocaption.datasets.synthetic import ACTIONS, perform
from mocaption.motion import Motion
from mocaption.results import Result, Retrieved, Segment, Word


def _segment(caption, start, end):
    words = caption.split()
    times = np.linspace(start, end, len(words) + 1).tolist()
    return Segment(
        start, end, caption, [Word(*timed) for timed in zip(words, times, times[1:], strict=False)]
    )


def _take(*captions, name="take", actions=("walk", "kick"), start=0.0, seconds=3.0):
    starts = [start + index * seconds for index in range(len(captions))]
    clips = [perform(action, seconds=seconds).positions for action in actions[: len(captions)]]
    positions = np.concatenate([clips[index % len(clips)] for index in range(len(captions))])
    motion = Motion(positions, fps=20, start=start)
    segments = [_segment(caption, at, at + seconds) for caption, at in zip(captions, starts, strict=True)]
    retrieved = [Retrieved(captions[0], 0.75, "notes.txt")]
    return Result(name, motion.duration, captions[0], 0.8, "moves the legs", retrieved, segments), motion


@pytest.fixture(scope="session")
def take():
    """Makes a result and its motion, with a segment for each caption and evenly timed words."""
    return _take


@pytest.fixture(scope="session")
def hour():
    return _take(*(f"a person does thing {number}" for number in range(400)), actions=ACTIONS, seconds=9.0)


@pytest.fixture(scope="session")
def markup():
    return "=1+1 <b>bold</b> &amp; a --> b </script><script>alert(1)</script> {\\an8} \\N\n\n$x^$ <!--"
