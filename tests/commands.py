"""Running the installed command, as a user does."""

import json
import subprocess
import sys

COMMAND = [sys.executable, "-m", "mocaption.jobs.cli"]


def mocaption(*arguments, timeout=600, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=timeout, **options
    )


def rows(json_lines):
    return [json.loads(line) for line in json_lines.splitlines()]
