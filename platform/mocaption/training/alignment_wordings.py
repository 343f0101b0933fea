"""The ways in which the aligner is shown a phrase, since users write more tersely than its training text."""

import re
from functools import lru_cache

from mocaption.timing.phrases import split_phrases, telling_words

# The kinematic description never says why. But where a caption does, the measured movement tells when:
# whoever picks something up does so while stooping. These wordings are model-written.
_EVERYDAY = {
    r"bends over": ("picks something up", "bends down", "bows"),
    r"crouches down": ("picks something up", "squats", "ducks"),
    r"reaches down": ("picks something up", "puts something down"),
    r"thrusts .* quickly": ("punches",),
    r"whips .* shoulder": ("throws something",),
    r"goes upside down|flips upside down": ("does a cartwheel", "does a flip"),
    r"(steps|climbs) up to": ("goes up steps", "climbs"),
    r"(steps|climbs) down to": ("goes down steps",),
    r"leaps|hops": ("jumps",),
    r"runs": ("jogs",),
    r"turns .*left": ("turns left",),
    r"turns .*right": ("turns right",),
    r"turns around": ("turns around",),
}
_PARTICLES = ("up", "down")  # "stands up" is not a kind of "stands"


@lru_cache(maxsize=2**16)
def actions(text: str) -> tuple[str, ...]:
    return tuple(phrase.action for phrase in split_phrases(text))


@lru_cache(maxsize=2**16)
def wordings(action: str, measured: bool) -> tuple[str, ...]:
    """Equally likely choices: the action twice, its verb alone, and everyday words for a measured one."""
    everyday = [
        w for movement, some in _EVERYDAY.items() if measured and re.match(movement, action) for w in some
    ]
    return action, action, _gist(action), *everyday


def _gist(action: str) -> str:
    if not (telling := telling_words(action)):
        return action
    following = action.partition(telling[0])[2].split()[:2]
    return " ".join([telling[0], *(word for word in following if word in _PARTICLES)])
