"""Time and counters per unit of work.

    with ergon.span("load"):
        ...

    @ergon.span
    def step(): ...

Unless the program runs under `ergon run` or with ERGON=1, nothing is recorded and libergon is not needed.
ergon.report reads the results.
"""

from __future__ import annotations

from typing import NewType

from . import _core, _library
from ._core import Span, active, current, pause, resume, set_phase, span, warn

__all__ = [
    "Span",
    "Token",
    "active",
    "assist",
    "async_span",
    "current",
    "pause",
    "paused",
    "resume",
    "set_phase",
    "span",
    "warn",
]

# One open span of this process, for assist(). 0 if there is none, or nothing is recorded.
Token = NewType("Token", int)


class async_span:
    """A span that begins now, may overlap others and may end on another thread.

    It measures time, and the counts of whatever assists it. It ends with end(), or with its `with` block."""

    __slots__ = ("_token",)

    def __init__(self, name: str, /) -> None:
        self._token = _core.async_begin(name)

    @property
    def token(self) -> Token:
        """For assist(). 0 once the span has ended."""
        return self._token

    def end(self) -> None:
        """Ends the span. Further calls do nothing."""
        if token := self._token:
            self._token = Token(0)
            _core.async_end(token)

    def __enter__(self) -> async_span:
        return self

    def __exit__(self, *error: object) -> None:
        self.end()

    async def __aenter__(self) -> async_span:
        return self

    async def __aexit__(self, *error: object) -> None:
        self.end()


class assist:
    """In its `with` block, this thread's counts go to another span, and new spans are that one's children."""

    __slots__ = ("_token",)

    def __init__(self, token: Token, /) -> None:
        self._token = token

    def __enter__(self) -> None:
        _core.assist_begin(self, self._token)

    def __exit__(self, *error: object) -> None:
        _core.assist_end(self)


class paused:
    """Its `with` block is left out of the results, on every thread. Pauses do not nest."""

    __slots__ = ()

    def __enter__(self) -> None:
        pause()

    def __exit__(self, *error: object) -> None:
        resume()


_library.attach()
