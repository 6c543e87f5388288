"""Finds warnings in ergon's JSON by their codes, which must be in the table."""

import re
from pathlib import Path

TABLE = (Path(__file__).resolve().parents[2] / "src/base/warnings/table.h").read_text()
ROWS = re.findall(r"(?ms)^(WARNING|CAUSE|CONTEXT)\((\w+),(.*?)\);$", TABLE)
CODES = {name.lower().replace("_", "-") for kind, name, _ in ROWS if kind != "CONTEXT"} | {"uncoded"}
FIELDS = {"cause", "remedy", *re.findall(r"\{(\w+):", "".join(wording for _, _, wording in ROWS))}


def has_value(found, wanted):
    """A number must be equal. Text must hold `wanted`, or each of a tuple."""
    if isinstance(wanted, tuple):
        return all(has_value(found, part) for part in wanted)
    return wanted in found if isinstance(found, str) and isinstance(wanted, str) else found == wanted


def find(diagnostics, *codes, **fields):
    """Those that have one of `codes`, as their own or as a cause, and all of `fields`."""
    assert codes and set(codes) <= CODES and fields.keys() <= FIELDS, f"not in the table: {codes} {fields}"
    return [
        diagnostic
        for diagnostic in diagnostics
        if {diagnostic["code"], *diagnostic["causes"]} & set(codes)
        and all(has_value(diagnostic["fields"].get(name), wanted) for name, wanted in fields.items())
    ]
