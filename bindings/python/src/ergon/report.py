"""A run's results, as `ergon report` gives them."""

from __future__ import annotations

import json
import os
import subprocess
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypedDict

if TYPE_CHECKING:
    import pandas

__all__ = ["Report", "ReportError", "Row", "load"]

_SAMPLED = ("function", "line", "thread", "process")  # these can have rows from stack samples
_DTYPES = {
    "unit": "string",
    "metric": "string",
    "calls": "int64",
    "measured": "int64",
    **dict.fromkeys(("total", "self", "min", "max", "ci_low", "ci_high"), "float64"),
    "method": "string",
}


class ReportError(Exception):
    """The run could not be read. The message says why."""


class _Key(TypedDict, total=False):
    thread: str
    process: str
    function: str
    line: str
    rank: str
    node: str
    phase: str
    device: str


class Row(_Key):
    """One unit and metric, and the keys that `by` names. What is not known is None."""

    unit: str
    metric: str
    calls: int | None
    measured: int
    total: float | None
    self: float | None
    min: float | None
    max: float | None
    ci_low: float | None
    ci_high: float | None
    method: str


@dataclass(frozen=True)
class Report:
    by: str
    document: dict[str, Any] = field(repr=False)  # all of the JSON report

    @property
    def run(self) -> dict[str, Any]:
        """The run's header, with `complete`, the command and the events."""
        return dict(self.document["run"])

    @property
    def warnings(self) -> list[str]:
        return list(self.document["warnings"])

    @property
    def diagnostics(self) -> list[dict[str, Any]]:
        """The same warnings, each with its `code`, `text` and `fields`."""
        return list(self.document["diagnostics"])

    @property
    def rows(self) -> list[Row]:
        return list(self.document["rows"])

    def to_pandas(self) -> pandas.DataFrame:
        """Returns the rows, with dtypes that do not depend on them. What is not known is NaN."""
        try:
            import pandas
        except ImportError as error:
            raise ImportError("to_pandas() needs pandas; install it, or use Report.rows") from error
        keys = [key for key in self.by.split(",") if key not in ("unit", "path")]
        dtypes = dict.fromkeys(keys, "string") | _DTYPES
        if any(key in _SAMPLED for key in keys):
            dtypes["calls"] = "float64"  # samples count none
        rows = self.document["rows"]
        return pandas.DataFrame(
            {name: pandas.Series([row[name] for row in rows], dtype=dtype) for name, dtype in dtypes.items()}
        )


def load(
    directory: str | os.PathLike[str] | None = None,
    *,
    by: str = "unit",
    command: str | os.PathLike[str] = "ergon",
) -> Report:
    """Reads the run in `directory`, or the newest one, by the dimensions that `by` lists as --by does.

    `command` is the ergon program that does it.
    """
    arguments = [os.fspath(command), "report", "--format", "json", "--by", by]
    if directory is not None:
        arguments += ["--", os.fspath(directory)]
    try:
        result = subprocess.run(arguments, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except OSError as error:
        raise ReportError(
            f"cannot start {arguments[0]}: {error.strerror}; put ergon on the PATH, or pass command="
        ) from error
    if result.returncode != 0:
        reason = result.stderr.decode(errors="replace").strip()
        raise ReportError(reason or f"{arguments[0]} ended with status {result.returncode}")
    try:
        document = json.loads(result.stdout)
    except ValueError as error:
        raise ReportError(f"{arguments[0]} did not print JSON; is it the ergon command?") from error
    if not isinstance(document, dict) or document.get("schema") != 1:
        raise ReportError(f"{arguments[0]} did not print schema 1; install the package of the same release")
    return Report(by, document)
