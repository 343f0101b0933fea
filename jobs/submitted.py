"""A submitted job, as its driver runs it on the cluster."""

import inspect
import socket
from typing import Any

import typer

from mocaption import storage
from mocaption.errors import MocaptionError
from mocaption.motion.readers import ReadOptions

from .submission import Submission

THIS_CLUSTER = "auto"


def run() -> None:
    submission = Submission.received()
    _check_paths(submission)
    runners = {"train": _train, "evaluate": _evaluate, "caption": _caption, "db-add": _add_entries}
    runners[submission.kind](submission.parameters)


def _check_paths(submission: Submission) -> None:
    """An output's folder must be there already: one made here would be on a disk that nobody looks at."""
    folders = [storage.parent(path) for path in submission.writes if not storage.is_remote(path)]
    for path in [*submission.reads, *folders]:
        if not storage.is_remote(path) and not storage.exists(path):
            raise MocaptionError(
                f"the cluster cannot see {path} (it is not on the node {socket.gethostname()}): "
                "use an s3:// URL, or a folder that all nodes mount"
            )


def _train(parameters: dict[str, Any]) -> None:
    from mocaption.config import Config, build

    from .train.driver import train

    train(build(Config, parameters | {"address": THIS_CLUSTER}))


def _evaluate(parameters: dict[str, Any]) -> None:
    from .cli.evaluate import evaluate

    inspect.unwrap(evaluate)(**_with_read_options(parameters))  # the command, less its parsing of flags


def _caption(parameters: dict[str, Any]) -> None:
    from .library import LibraryJob, caption_library

    if caption_library(LibraryJob(**_with_read_options(parameters)), THIS_CLUSTER):
        raise typer.Exit(1)


def _add_entries(parameters: dict[str, Any]) -> None:
    from .cli.db_add import add

    add(**parameters, address=THIS_CLUSTER)


def _with_read_options(parameters: dict[str, Any]) -> dict[str, Any]:
    options = parameters["options"]
    options["joint_map"] = tuple(map(tuple, options["joint_map"]))  # JSON made lists of them
    return parameters | {"options": ReadOptions(**options)}
