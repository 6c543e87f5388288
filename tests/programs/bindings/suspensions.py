"""Programs whose spans are open while a task or generator is suspended. The argument names one.

Work is in page faults. `bystander` and the consumers do work that belongs to no span."""

import asyncio
import contextlib
import ctypes
import gc
import os
import sys
import threading
import time
import types

if sys.argv[1] != "late_import":
    import ergon

touch = ctypes.CDLL(os.environ["TOUCH_LIBRARY"]).touch_pages


async def work(pages):
    """Does `pages` twice, while the other tasks take turns."""
    touch(pages)
    await asyncio.sleep(0)
    touch(pages)


async def bystander():
    for _ in range(8):
        await work(100)


def beside_others(*coroutines):
    async def main():
        await asyncio.gather(bystander(), *coroutines)

    asyncio.run(main())


def sleeps():
    async def job(name, seconds):
        with ergon.span(name):
            await asyncio.sleep(seconds)

    async def stream():
        with ergon.span("stream"):
            await asyncio.sleep(0.02)
            yield

    async def consume():
        async for _ in stream():
            await asyncio.sleep(0.5)

    beside_others(job("quick", 0.05), job("slow", 0.5), consume())


def awaits():
    shared = ergon.span("shared")
    library = ctypes.CDLL(None)

    async def nested():
        with ergon.span("outer"):
            await work(100)
            with ergon.span("inner"):
                await work(200)
                # As a hook's spans are, such as PyTorch's operators.
                unit = library.ergon_name(b"native")
                library.ergon_begin(unit)
                touch(300)
                library.ergon_end(unit)
            with ergon.span("no await"):
                touch(100)

    async def same_object(pages):
        with shared:
            await work(pages)

    async def offloads():
        def on_a_thread(token):
            with ergon.assist(token):
                touch(500)

        with ergon.span("offloads"):
            await asyncio.get_running_loop().run_in_executor(None, on_a_thread, ergon.current())

    async def assists():
        with ergon.async_span("assisted") as span, ergon.assist(span.token):
            await work(100)

    async def recurse(depth):
        with ergon.span("deep"):
            await (recurse(depth - 1) if depth > 1 else work(100))

    class Awaitable:
        def __await__(self):
            with ergon.span("awaitable"):
                yield from work(100).__await__()

    async def awaits_an_object():
        await Awaitable()

    # Pages in what a pool needs.
    beside_others(asyncio.to_thread(int))
    beside_others(nested(), same_object(100), same_object(200), offloads(), assists(), awaits_an_object())
    with ergon.paused():
        beside_others(recurse(70))
    beside_others(recurse(70))


def wrappers():
    @contextlib.contextmanager
    def managed(name):
        with ergon.span(name):
            yield

    @contextlib.contextmanager
    def delegated():
        yield from managed.__wrapped__("delegated")

    @contextlib.asynccontextmanager
    async def managed_async(name):
        with ergon.span(name):
            await work(50)
            yield
            await work(50)

    class Timer:
        def __enter__(self):
            self.span = ergon.span("class")
            self.span.__enter__()

        def __exit__(self, *error):
            self.span.__exit__(*error)

    async def around_await(manager):
        with manager:
            await work(100)

    async def around_async_with():
        async with managed_async("async"):
            await work(100)

    async def stacked():
        async with contextlib.AsyncExitStack() as stack:
            stack.enter_context(ergon.span("stack"))
            await stack.enter_async_context(managed_async("stacked"))
            await work(100)

    def produce():
        with managed("in generator"):
            touch(100)
            yield

    managers = managed("manager"), delegated(), Timer()
    beside_others(*map(around_await, managers), around_async_with(), stacked())
    with managed("synchronous"):
        touch(100)
    for _ in produce():
        touch(1000)


def yields():
    def produce(name):
        with ergon.span(name):
            for _ in range(99):
                touch(2)
                with contextlib.suppress(KeyError):
                    yield

    def delegate():
        with ergon.span("delegates"):
            yield from produce("delegate")

    async def stream():
        with ergon.span("stream"):
            for _ in range(2):
                await work(100)
                yield

    async def consume():
        async for _ in stream():
            await work(300)

    # Long enough for the interpreter to specialise the loops.
    for _ in produce("looped"):
        touch(10)
    for _ in zip(produce("zipped"), produce("zipped"), range(1000)):  # noqa: B905, as Python 3.9 runs it
        touch(10)
    with ergon.span("consumer"):
        steps = delegate()
        for _ in steps:
            touch(10)
            with contextlib.suppress(StopIteration):
                steps.throw(KeyError())
    moved = produce("moved")
    next(moved)
    thread = threading.Thread(target=list, args=(moved,))
    thread.start()
    thread.join()
    beside_others(consume(), consume())


def interruptions():
    @types.coroutine
    def suspend():
        yield

    async def clean_up():
        with ergon.span("inner"):
            try:
                await asyncio.Event().wait()
            finally:
                await work(100)

    async def cancelled():
        with ergon.span("cancelled"):
            try:
                await clean_up()
            finally:
                touch(300)

    async def cancel():
        task = asyncio.ensure_future(cancelled())
        await work(100)
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()

    async def stream():
        with ergon.span("broken off"):
            try:
                yield
            finally:
                await work(100)

    async def break_off():
        async for _ in stream():
            break
        await work(100)

    @ergon.span("dropped coroutine")
    async def coroutine():
        try:
            await suspend()
        finally:
            touch(100)

    def generator():
        with ergon.span("dropped generator"):
            try:
                yield
            finally:
                touch(100)

    async def async_generator():
        with ergon.span("dropped stream"):
            try:
                yield
            finally:
                touch(100)

    beside_others(cancel(), break_off())
    dropped = [coroutine(), coroutine(), generator(), async_generator()]
    for steps in dropped:
        with contextlib.suppress(StopIteration):
            (steps.asend(None) if hasattr(steps, "asend") else steps).send(None)
        touch(1000)
    dropped[0].close()
    del dropped, steps
    gc.collect()


def greenlets():
    import greenlet

    @ergon.span("task")
    def task(pages):
        for _ in range(2):
            with ergon.span("turn"):
                touch(pages)
                main.switch()
                touch(pages)

    switches = []
    greenlet.settrace(lambda *event: switches.append(event))
    main = greenlet.getcurrent()
    tasks = [greenlet.greenlet(lambda: task(100)), greenlet.greenlet(lambda: task(200))]
    with ergon.span("main"):
        for turn in tasks * 3:
            turn.switch()
            touch(100)
    assert len(switches) == 12


def late_import():
    async def main():
        import ergon

        with ergon.span("late"):
            await work(100)
            time.sleep(0.01)

    beside_others(main())


def out_of_order():
    first, second = ergon.span("first"), ergon.span("second")
    first.__enter__()
    second.__enter__()
    first.__exit__()
    second.__exit__()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
