"""The parts of _suspend.c and _greenlets.c that are shorter in Python."""

from __future__ import annotations

import sys
import types
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from typing import Any

from . import _core

# sys.monitoring sets the others aside for debuggers, coverage, profilers and optimisers.
FREE_TOOLS = (4, 3)


def resumable_types() -> tuple[type, ...]:
    async def coroutine() -> None:
        pass

    async def generator() -> AsyncGenerator[None, None]:
        yield

    steps: list[Any] = [coroutine().__await__(), generator().asend(None), generator().aclose()]
    for step in steps:
        step.close()
    return (types.GeneratorType, types.CoroutineType, types.AsyncGeneratorType, *map(type, steps))


def monitor(code: types.CodeType, on_yield: Callable[..., None], on_resume: Callable[..., None]) -> None:
    monitoring = vars(sys)["monitoring"]
    events = monitoring.events
    for tool in FREE_TOOLS:
        if monitoring.get_tool(tool) is None:
            # Another thread may come first.
            with suppress(ValueError):
                monitoring.use_tool_id(tool, "ergon")
        if monitoring.get_tool(tool) == "ergon":
            monitoring.register_callback(tool, events.PY_YIELD, on_yield)
            monitoring.register_callback(tool, events.PY_RESUME, on_resume)
            monitoring.set_local_events(tool, code, events.PY_YIELD | events.PY_RESUME)
            return
    _core.warn(
        f"spans that are open at a yield of {code.co_name}() may hold its consumer's work, because other "
        "tools have sys.monitoring's ids 3 and 4; run without one of them"
    )


def trace_greenlets(greenlet: Any, on_switch: Callable[[object], None]) -> None:
    """Tells `on_switch` which greenlet this thread runs, now and at each switch. None is its main one."""

    def tell(running: Any) -> None:
        on_switch(None if running.parent is None else running)

    def trace(event: str, origin_and_target: tuple[Any, Any]) -> None:
        tell(origin_and_target[1])
        if previous is not None:
            previous(event, origin_and_target)

    previous = greenlet.settrace(trace)
    tell(greenlet.getcurrent())
