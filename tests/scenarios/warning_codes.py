"""Finds warnings by their codes and fields, which must be in the table."""

import fnmatch
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

Diagnostic = dict[str, Any]

TABLE = (Path(__file__).resolve().parents[2] / "src/base/warnings/table.h").read_text()
ROWS = re.findall(r"(?ms)^(WARNING|CAUSE|CONTEXT)\(\s*(\w+),(.*?)\);$", TABLE)
WORDINGS = {name.lower().replace("_", "-"): wording for kind, name, wording in ROWS if kind != "CONTEXT"}
FIELDS = {"cause", "remedy", *re.findall(r"\{(\w+):", TABLE)}

# Every way in which a reader finds a file of the run to be damaged or missing.
DAMAGE = (
    "file-damaged",
    "file-unreadable",
    "segment*",
    "blocks-missing",
    "buffer-damaged",
    "buffer-gone",
    "meta-missing",
    "meta-torn",
    "summary-*",
    "marker-unusable",
)


def expand(patterns: Iterable[str]) -> set[str]:
    """A code may be a pattern, such as "cuda-*"."""
    found = {pattern: fnmatch.filter([*WORDINGS, "uncoded"], pattern) for pattern in patterns}
    assert found and all(found.values()), f"not in the table: {found}"
    return {code for codes in found.values() for code in codes}


def has_value(found: object, wanted: object) -> bool:
    if isinstance(wanted, tuple):
        return all(has_value(found, part) for part in wanted)
    return wanted in found if isinstance(found, str) and isinstance(wanted, str) else found == wanted


def find_warnings(diagnostics: list[Diagnostic], *codes: str, **fields: object) -> list[Diagnostic]:
    """Those that have one of `codes`, as their own or as a cause, and all of `fields`.

    A number must be equal. Text must hold what is given, or each part of a tuple."""
    wanted = expand(codes)
    assert fields.keys() <= FIELDS, f"not in the table: {fields}"
    return [
        diagnostic
        for diagnostic in diagnostics
        if {diagnostic["code"], *diagnostic["causes"]} & wanted
        and all(has_value(diagnostic["fields"].get(name), value) for name, value in fields.items())
    ]


def is_printed(code: str, text: str) -> bool:
    """For output that has no codes: whether a line of it has the words that the table gives this one."""
    literals = re.findall(r'"((?:[^"\\]|\\.)*)"', WORDINGS[code])
    words = [part for literal in literals for part in re.split(r"\{\w+:|\}|%[.\dlz]*[%sdufx]", literal)]
    return any(all(part in line for part in words) for line in text.splitlines())
