"""The describer's events, and everyday ways to tell them."""

import tomllib
from functools import cache
from importlib import resources


@cache
def wordings() -> dict[str, list[str]]:
    """By each event's action, and under "" what the describer never reports."""
    return tomllib.loads(resources.files(__package__).joinpath("wordings.toml").read_text("utf-8"))["events"]


def event_actions() -> list[str]:
    return list(filter(None, wordings()))
