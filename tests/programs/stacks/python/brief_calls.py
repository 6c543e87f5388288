"""Calls that are over before a sampler can read the heap. Prints the CPU time of the one before each wait."""

import ctypes
import sys
from time import sleep, thread_time_ns

library = ctypes.PyDLL(sys.argv[1])
native_left, native_right = library.native_left, library.native_right


def left():
    native_left()


def right():
    native_right()


def work():
    for _ in range(8000):
        pass


def rest():
    sleep(0.0001)


while thread_time_ns() < 250_000_000:
    left()
    right()
worked = 0
while worked < 100_000_000:
    start = thread_time_ns()
    work()
    worked += thread_time_ns() - start
    rest()
print(worked)
