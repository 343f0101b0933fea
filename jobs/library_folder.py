"""A captioned library's output folder: numbered parts, each written in one step, and what they are parts of.

Readers of Parquet folders skip names that start with an underscore or a dot, so the folder is one table.
"""

import dataclasses
import io
import json
import re
import typing
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import pyarrow as pa
from pyarrow import parquet

from mocaption import storage
from mocaption.errors import MocaptionError
from mocaption.results import Failure, Result
from mocaption.writers.formats import jsonl_lines

RECIPE, FAILURES = "_library.json", "_failures.ndjson"
_PART = re.compile(r"part-(\d+)\.(parquet|jsonl)")
_SCALARS = {str: pa.string(), float: pa.float64(), int: pa.int64(), bool: pa.bool_()}

TableFormat = Literal["parquet", "jsonl"]


def row_schema() -> pa.Schema:
    """A Result's fields and a Failure's. Those that a row lacks are null."""
    return pa.schema(_columns(Result) | _columns(Failure))


def _columns(record: Any) -> dict[str, pa.DataType]:
    return {name: _arrow_type(hint) for name, hint in typing.get_type_hints(record).items()}


def _arrow_type(hint: Any) -> pa.DataType:
    if dataclasses.is_dataclass(hint):
        return pa.struct(_columns(hint))
    if hint in _SCALARS:
        return _SCALARS[hint]
    (inner,) = set(typing.get_args(hint)) - {type(None)}
    return pa.list_(_arrow_type(inner)) if typing.get_origin(hint) is list else _arrow_type(inner)


@dataclass(frozen=True)
class LibraryFolder:
    location: str
    format: TableFormat

    def check(self, recipe: Mapping[str, Any], overwrite: bool) -> set[int]:
        """The parts that this job has written. Another's output is refused, unless it may be replaced."""
        names = [name for name in storage.list_names(self.location) if not name.startswith(".")]
        if names and RECIPE not in names:
            raise MocaptionError(
                f"{self.location} holds files that no library job wrote: choose another output"
            )
        if overwrite or not names:
            return set()
        earlier = json.loads(storage.read_bytes(self._path(RECIPE)))
        if changed := [key for key in recipe if earlier.get(key) != recipe[key]]:
            raise MocaptionError(
                f"{self.location} holds another job's captions (it differs in: {', '.join(changed)}): "
                "choose another output, or add --overwrite"
            )
        return {int(part[1]) for part in map(_PART.fullmatch, names) if part}

    def begin(self, recipe: Mapping[str, Any], overwrite: bool) -> None:
        """After `check`. The recipe changes last, so a kill never leaves it with another's parts."""
        for name in storage.list_names(self.location):
            unfinished = name.startswith("part-") and name.endswith(".partial")
            if name == FAILURES or unfinished or (overwrite and _PART.fullmatch(name)):
                storage.remove(self._path(name))
        storage.write_bytes(self._path(RECIPE), json.dumps(recipe, indent=2).encode())

    def write(self, number: int, outcomes: Sequence[Result | Failure]) -> None:
        if self.format == "jsonl":
            content = "".join(jsonl_lines(outcomes)).encode()
        else:
            table = pa.Table.from_pylist([_as_row(outcome) for outcome in outcomes], row_schema())
            parquet.write_table(table, buffer := io.BytesIO())
            content = buffer.getvalue()
        storage.write_bytes(self._part(number), content)

    def finish(self, parts: int) -> tuple[int, list[Failure]]:
        """Count the rows of every attempt, and list the failed ones in a file, which marks the job's end."""
        rows, failures = 0, []
        for row in self._rows(parts):
            rows += 1
            if row.get("error") is not None:
                failures.append(Failure(row["id"], row["error"]))
        storage.write_bytes(self._path(FAILURES), "".join(jsonl_lines(failures)).encode())
        return rows, failures

    def _rows(self, parts: int) -> Iterator[dict[str, Any]]:
        for number in range(parts):
            content = storage.read_bytes(self._part(number))
            if self.format == "jsonl":
                yield from map(json.loads, content.splitlines())
            else:
                yield from parquet.ParquetFile(pa.BufferReader(content)).read(["id", "error"]).to_pylist()

    def _part(self, number: int) -> str:
        return self._path(f"part-{number:06}.{self.format}")

    def _path(self, name: str) -> str:
        return storage.join(self.location, name)


def _as_row(outcome: Result | Failure) -> dict[str, Any]:
    """Parquet's text is UTF-8, and a file's name need not be."""
    return {
        name: value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value
        for name, value in asdict(outcome).items()
    }
