"""Functions of every kind, which time themselves. Each prints its name, its CPU time and its last line."""

import asyncio
import ctypes
import os
import sys
import threading
from time import sleep, thread_time_ns

NS = 50_000_000


def tell(name, ns, line=0):
    os.write(1, f"{name}\t{ns}\t{line}\n".encode())


def spin(name, ns=NS):
    start = thread_time_ns()
    while thread_time_ns() - start < ns:
        for _ in range(2000):
            pass
    tell(name, thread_time_ns() - start, sys._getframe(1).f_lineno)


class Outer:
    class Inner:
        def __init__(self):
            spin("Outer.Inner.__init__")

    @staticmethod
    def nesting(
        text="""
def misleading():
""",
    ):
        def inner():
            spin("Outer.nesting.<locals>.inner")

        inner()


def größe():
    spin("größe", NS // 2)


def 计算():
    spin("计算", NS // 2)


def 𠀀():
    spin("𠀀", NS // 2)


def two_lines():
    start = thread_time_ns()
    sum(range(2_000_000))
    middle = thread_time_ns()
    for _ in range(1_500_000): pass  # fmt: skip  # noqa: E701
    end = thread_time_ns()
    line = sys._getframe().f_lineno
    tell("first line", middle - start, line - 4)
    tell("second line", end - middle, line - 2)


def generator():
    yield
    spin("generator")


async def coroutine():
    await asyncio.sleep(0)
    spin("coroutine")


async def awaiting():
    await coroutine()


def in_thread():
    spin("in_thread")


def in_child():
    spin("in_child")


def recurse(depth):
    return recurse(depth - 1) if depth else spin("recurse")


def without_gil():
    start = thread_time_ns()
    library.native_spin(ctypes.c_long(NS))
    tell("without_gil", thread_time_ns() - start)


def called_back():
    spin("called_back")


def calling_c():
    library.native_calls_back(ctypes.CFUNCTYPE(None)(called_back))


def waiting():
    sleep(0.15)


def made_and_freed():
    """Each takes the addresses that the last one had."""
    for letter in "abc":
        names = {"spin": spin}
        exec(f"def made_{letter}(): spin('made_{letter}', {NS // 2})", names)
        names.pop(f"made_{letter}")()


library = ctypes.CDLL(sys.argv[1])
for work in (Outer.Inner, Outer.nesting, größe, 计算, 𠀀, two_lines, calling_c, waiting, made_and_freed):
    work()
list(generator())
asyncio.run(awaiting())
recurse(300)
if os.fork() == 0:
    in_child()
    os._exit(0)
os.wait()
threads = [threading.Thread(target=target) for target in (in_thread, without_gil)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
