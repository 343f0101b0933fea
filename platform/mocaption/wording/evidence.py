"""Wordings that a caption may use only where a measured event shows them."""

import re
from collections.abc import Collection, Mapping
from functools import lru_cache

ROTATION = r"^(?:turns|curves|spins|goes round)"


class Evidence:
    def __init__(self, rules: Mapping[str, str]) -> None:
        """`rules` maps the pattern of a wording to that of the events which show it."""
        self._needs = lru_cache(maxsize=2**15)(
            lambda caption: [shown for said, shown in rules.items() if re.search(said, caption, re.I)]
        )

    def allows(self, caption: str, actions: Collection[str]) -> bool:
        return all(any(re.search(shown, action) for action in actions) for shown in self._needs(caption))
