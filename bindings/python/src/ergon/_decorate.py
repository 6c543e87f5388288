"""ergon.span as a decorator.

Each wrapper is of the same kind as its function, since frameworks choose how to call one by inspecting it."""

from __future__ import annotations

import functools
import inspect
import sys
import types
from collections.abc import AsyncGenerator, Callable, Generator
from typing import Any

from . import Span, active, span

Function = Callable[..., Any]


def _wrap_function(function: Function, guard: Span) -> Function:
    # `with` would bind these two on each call.
    begin, end = guard._begin, guard.__exit__

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        try:
            # Inside, since a KeyboardInterrupt is raised just after a call.
            begin()
            return function(*args, **kwargs)
        finally:
            end()

    return wrapper


def _wrap_generator(function: Function, guard: Span) -> Function:
    def wrapper(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        with guard:
            return (yield from function(*args, **kwargs))

    return wrapper


def _wrap_coroutine(function: Function, guard: Span) -> Function:
    async def wrapper(*args: Any, **kwargs: Any) -> Any:
        with guard:
            return await function(*args, **kwargs)

    return wrapper


def _first_step(inner: AsyncGenerator[Any, Any]) -> Any:
    """Hides `inner` from the event loop, which would close it and its wrapper at the same time."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(None, lambda _: None)
    try:
        return inner.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)


def _wrap_async_generator(function: Function, guard: Span) -> Function:
    async def wrapper(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        inner = function(*args, **kwargs)
        step = _first_step(inner)
        with guard:
            while True:
                try:
                    # In a list, so that this frame does not keep it alive after the consumer has let it go.
                    item = [await step]
                except StopAsyncIteration:
                    return
                try:
                    step = inner.asend((yield item.pop()))
                except BaseException as error:
                    step = inner.athrow(error)

    return wrapper


def _wrap(function: Function, guard: Span) -> Function:
    flags = function.__code__.co_flags if hasattr(function, "__code__") else 0
    if flags & inspect.CO_COROUTINE:
        return _wrap_coroutine(function, guard)
    if flags & inspect.CO_ASYNC_GENERATOR:
        return _wrap_async_generator(function, guard)
    if flags & inspect.CO_ITERABLE_COROUTINE:
        return types.coroutine(_wrap_generator(function, guard))
    if flags & inspect.CO_GENERATOR:
        return _wrap_generator(function, guard)
    return _wrap_function(function, guard)


def decorate(function: Any, guard: Span | None) -> Any:
    if isinstance(function, (staticmethod, classmethod)):
        return type(function)(decorate(function.__func__, guard))
    # A wrapper would hide the methods of any other callable, and only in a recorded run.
    if not isinstance(function, (types.FunctionType, types.MethodType, types.BuiltinFunctionType)):
        raise TypeError(
            f"ergon.span takes a name or a function, not {type(function).__name__!r}; "
            "put it nearest the def, or use it in a with statement"
        )
    if not active():
        return function
    return functools.wraps(function)(_wrap(function, guard or span(function.__qualname__)))
