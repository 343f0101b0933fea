"""mocaption train: a preset or a config file in, a model folder out."""

from typing import Annotated

import typer

PresetArgument = Annotated[
    str, typer.Argument(metavar="PRESET|FILE", help="compact, tiny, kit, humanml3d, both57m, or a YAML file.")
]
Overrides = Annotated[
    list[str] | None,
    typer.Argument(metavar="[KEY=VALUE]...", help="Such as data.path=... output=... train.workers=2"),
]


def train(preset: PresetArgument, overrides: Overrides = None) -> None:
    """Train a captioner. The same command again resumes a run that was stopped."""
    from mocaption.config import load_config

    from ..train import driver

    driver.train(load_config(preset, overrides or ()))
