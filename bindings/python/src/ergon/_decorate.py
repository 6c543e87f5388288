"""ergon.span as a decorator.

A suspended generator or coroutine must leave no span open, as the thread goes on to other work. Each wrapper
is of the same kind as its function, since frameworks choose how to call one by inspecting it."""

from __future__ import annotations

import functools
import inspect
import sys
import types
from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import AbstractContextManager
from typing import Any

from . import Span, active, assist, async_span, span

Function = Callable[..., Any]


class _Steps(Generator[Any, Any, Any]):
    """A generator or coroutine, each step of which runs inside `guard`."""

    def __init__(self, inner: Any, guard: AbstractContextManager[None]) -> None:
        self._inner = inner
        self._guard = guard

    def __await__(self) -> _Steps:
        return self

    def send(self, value: Any) -> Any:
        with self._guard:
            return self._inner.send(value)

    def throw(self, *error: Any) -> Any:
        with self._guard:
            return self._inner.throw(*error)

    def close(self) -> None:
        with self._guard:
            self._inner.close()


def _wrap_function(function: Function, guard: Span) -> Function:
    # `with` would bind these two on each call.
    begin, end = guard.__enter__, guard.__exit__

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        try:
            # Inside, since a KeyboardInterrupt is raised just after a call.
            begin()
            return function(*args, **kwargs)
        finally:
            end()

    return wrapper


def _wrap_generator(function: Function, guard: Span) -> Function:
    """Each resumption is a span, so the consumer's work between them is left out."""

    def wrapper(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        return (yield from _Steps(function(*args, **kwargs), guard))

    return wrapper


def _wrap_coroutine(function: Function, guard: Span) -> Function:
    """A call is one async span, which its steps assist: its time has the waits, and its counts do not."""

    async def wrapper(*args: Any, **kwargs: Any) -> Any:
        with async_span(guard.name) as whole:
            return await _Steps(function(*args, **kwargs), assist(whole.token))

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
    """Each resumption is measured as a coroutine is."""
    take = _wrap_coroutine(lambda step: step, guard)

    async def wrapper(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        inner = function(*args, **kwargs)
        step = _first_step(inner)
        while True:
            try:
                # In a list, so that this frame does not keep it alive after the consumer has let it go.
                item = [await take(step)]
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
