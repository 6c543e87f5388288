"""Programs that use the Python package. The first argument names one."""

import asyncio
import contextlib
import ctypes
import inspect
import itertools
import os
import pickle
import sys
import threading
import types
import weakref

import ergon

touch = ctypes.CDLL(os.environ["TOUCH_LIBRARY"]).touch_pages


@ergon.span("failing")
def fail(pages):
    with ergon.span("inner"):
        touch(pages)
        raise KeyError(pages)


def serve(request, outer):
    with request, ergon.assist(request.token):
        touch(400)
    request.end()
    with ergon.assist(outer):
        touch(500)


def tour():
    """The tour that tests/scenarios/bindings.py describes."""
    with ergon.paused(), contextlib.suppress(KeyError):
        fail(800)
    with ergon.span("outer"):
        for _ in range(3):
            with contextlib.suppress(KeyError):
                fail(200)
                sys.exit("the exception was swallowed")
        touch(100)
        ergon.async_span("request").end()
        worker = threading.Thread(target=serve, args=(ergon.async_span("request"), ergon.current()))
        worker.start()
        worker.join()
    ergon.set_phase("stw")
    with ergon.span("collect"):
        touch(300)
    ergon.set_phase("other")
    if ergon.active():
        ergon.warn("toured")


def idle():
    def function():
        pass

    tour()
    assert ergon.span(function) is function
    assert (ergon.active(), ergon.current(), ergon.async_span("any").token) == (False, 0, 0)
    with open("/proc/self/maps") as maps:
        assert "libergon" not in maps.read()


def threads():
    shared = ergon.span("shared")
    everyone = threading.Barrier(4)

    def work():
        with shared:
            everyone.wait()
            with shared:
                touch(250)
            everyone.wait()

    workers = [threading.Thread(target=work) for _ in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def generators():
    @ergon.span("produce")
    def produce():
        for _ in range(3):
            with ergon.span("page"):
                touch(100)
            yield

    for _ in itertools.zip_longest(produce(), produce()):
        with ergon.span("consume"):
            touch(400)


def tasks():
    @ergon.span("child")
    async def child():
        await asyncio.sleep(0)
        touch(100)

    async def take_turns(pages):
        for _ in range(3):
            with ergon.span("step"):
                touch(pages)
            await asyncio.sleep(0)
        await child()

    @ergon.span("stream")
    async def stream():
        for _ in range(2):
            await asyncio.sleep(0)
            touch(150)
            yield

    async def unmeasured():
        async with ergon.async_span("block"):
            async for _ in stream():
                touch(1000)

    async def main():
        small, large = ergon.span("small")(take_turns), ergon.span("large")(take_turns)
        await asyncio.gather(small(100), large(300), small(100), unmeasured())

    asyncio.run(main())


@ergon.span
def add(first, /, second=2, *, third=3):
    """Adds."""
    return first + second + third


class Shape:
    @ergon.span
    def method(self):
        return self

    @ergon.span
    @classmethod
    def of_class(cls):
        return cls

    @ergon.span("static")
    @staticmethod
    def static(value):
        return value


def refuses(call, *arguments):
    try:
        call(*arguments)
    except TypeError:
        return True
    return False


def check_functions():
    assert (add(1), add(1, second=5, third=0)) == (6, 6)
    assert (add.__name__, add.__doc__) == ("add", "Adds.")
    assert str(inspect.signature(add)) == "(first, /, second=2, *, third=3)"
    assert pickle.loads(pickle.dumps(add)) is add
    shape = Shape()
    assert (shape.method(), shape.of_class(), shape.static(7)) == (shape, Shape, 7)
    with pickle.loads(pickle.dumps(ergon.span("copied"))):
        pass
    for wrong in (None, b"bytes", Shape):
        assert refuses(ergon.span, wrong) and refuses(ergon.span("name"), wrong)
        assert all(refuses(call, wrong) for call in (ergon.async_span, ergon.set_phase, ergon.warn))
    assert refuses(ergon.Span) and refuses(ergon.assist("token").__enter__)


def check_generators():
    closed = []

    @ergon.span("echo")
    def echo():
        try:
            sent = yield Shape()
            try:
                yield sent
            except KeyError as error:
                yield error.args
            return "result"
        finally:
            closed.append(True)

    assert inspect.isgeneratorfunction(echo)
    steps = echo()
    assert weakref.ref(next(steps))() is None
    assert (steps.send("sent"), steps.throw(KeyError(1))) == ("sent", (1,))
    try:
        next(steps)
        sys.exit("the generator went on")
    except StopIteration as stop:
        assert stop.value == "result"
    steps = echo()
    next(steps)
    steps.close()
    assert closed == [True, True]


async def check_coroutines(closed):
    @ergon.span("legacy")
    @types.coroutine
    def legacy():
        yield
        return "legacy"

    @ergon.span("waits")
    async def waits():
        try:
            await asyncio.Event().wait()
        finally:
            closed.append(await legacy())

    assert inspect.iscoroutinefunction(waits)
    task = asyncio.ensure_future(waits())
    await asyncio.sleep(0)
    task.cancel()
    await asyncio.wait([task])
    assert task.cancelled()

    @ergon.span("stream")
    async def stream():
        try:
            sent = yield Shape()
            try:
                yield sent
            except KeyError as error:
                yield error.args
        finally:
            await asyncio.sleep(0)
            closed.append("stream")

    assert inspect.isasyncgenfunction(stream)
    steps = stream()
    assert weakref.ref(await steps.asend(None))() is None
    assert (await steps.asend("sent"), await steps.athrow(KeyError(1))) == ("sent", (1,))
    await steps.aclose()
    left_to_the_loop = stream()
    await left_to_the_loop.asend(None)
    return left_to_the_loop


def transparent():
    check_functions()
    check_generators()
    closed = []
    asyncio.run(check_coroutines(closed))
    assert closed == ["legacy", "stream", "stream"]


def names():
    for name in sys.argv[2:]:
        with ergon.span(name):
            pass


if __name__ == "__main__":
    globals()[sys.argv[1]]()
