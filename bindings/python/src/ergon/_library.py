"""Finds the libergon that this process records with."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import suppress

from . import _core

SONAME = "libergon.so.0"


def _is_requested() -> bool:
    switch = os.environ.get("ERGON") or os.environ.get("ERGON_MSPROF") or "0"
    return "ERGON_PLAN" in os.environ or switch.lower() not in ("0", "false", "no", "off")


def _candidates() -> Iterator[str]:
    if chosen := os.environ.get("ERGON_LIBRARY"):
        yield chosen
        return
    yield SONAME
    commands = (os.path.join(folder, "ergon") for folder in os.get_exec_path() if os.path.isabs(folder))
    prefixes = [os.path.dirname(os.path.dirname(os.path.realpath(c))) for c in commands if os.path.isfile(c)]
    for prefix in (*prefixes, sys.prefix):
        for folder in ("lib", "lib64"):
            if os.path.exists(path := os.path.join(prefix, folder, SONAME)):
                yield path


def attach() -> None:
    """A copy that is loaded already comes first, since a process has one recorder."""
    if not _is_requested():
        return
    with suppress(OSError):
        return _core.attach(None)
    reason = ""
    for path in _candidates():
        try:
            return _core.attach(os.fsencode(path))
        except OSError as error:
            reason = str(error)
    # Not through `warnings`, which the program may have made into errors.
    message = f"ergon: not recording Python spans: {reason}; set ERGON_LIBRARY to the path of {SONAME}\n"
    with suppress(OSError):
        os.write(2, message.encode(errors="backslashreplace"))
