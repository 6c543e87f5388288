"""PyTorch programs for test_pytorch.py. Importing torch is slow, so one process runs several.

Usage: pytorch_cases.py CASE...        each case runs inside a range of its own name
       pytorch_cases.py SCRIPT.py ...  runs a script under torch.profiler
Either way, the last line printed is JSON.
"""

import collections
import contextlib
import ctypes
import io
import json
import os
import runpy
import sys
import threading
from collections.abc import Callable
from typing import Any

import torch
from torch.profiler import ProfilerActivity, profile, record_function
from torch.utils._python_dispatch import TorchDispatchMode

PR_SET_THP_DISABLE = 41


def profiled(work: Callable[[], object]) -> dict[str, Any]:
    """The calls in torch.profiler's own tree of events, less those that pass their parent's call on."""
    with profile(activities=[ProfilerActivity.CPU]) as profiler:
        work()
    calls: collections.Counter[str] = collections.Counter()
    waiting = [(event, None) for event in profiler.profiler.kineto_results.experimental_event_tree()]
    for event, parent in waiting:
        name = event.name() if callable(event.name) else event.name
        calls[name] += name != parent
        waiting += [(child, name) for child in event.children]
    return {"calls": calls}


def on_a_thread(work: Callable[[], object]) -> None:
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()


def training() -> dict[str, Any]:
    model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.ReLU(), torch.nn.Linear(8, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    steps = record_function("steps")  # in PyTorch 1.13, making one runs operators

    def train() -> None:
        with steps:
            for _ in range(3):
                optimizer.zero_grad()
                model(torch.ones(4, 8)).sum().backward()
                optimizer.step()

    return profiled(train)


def threads() -> None:
    start = threading.Barrier(4)

    def work(calls: int) -> None:
        x = torch.ones(4)
        start.wait()
        with record_function("worker"):
            for _ in range(calls):
                x.cos()

    workers = [threading.Thread(target=work, args=(100 * n,)) for n in (1, 2, 3, 4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def exceptions() -> None:
    x = torch.ones(2, 3)
    for _ in range(5):
        with contextlib.suppress(RuntimeError), record_function("failing"):
            torch.matmul(x, x)
        x.tan()


def ranges() -> None:
    x = torch.ones(4)
    with record_function("outer"):
        for _ in range(2):
            with record_function("inner, naïve"):
                x.sin()


def future() -> None:
    x = torch.ones(4)
    result = torch.futures.Future()
    with record_function("pending") as pending:
        done = pending._call_end_callbacks_on_future(result)
    on_a_thread(lambda: result.set_result(1))
    done.wait()
    x.exp()


def collective() -> None:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
    x = torch.ones(4)
    works = [torch.distributed.all_reduce(torch.ones(4), async_op=True) for _ in range(3)]
    x.log()
    for work in works:
        work.wait()
    torch.distributed.destroy_process_group()


def scripted_function(x: torch.Tensor) -> torch.Tensor:
    return x.atan()


def torchscript() -> None:
    function = torch.jit.script(scripted_function)
    x = torch.ones(4)
    with torch.jit.optimized_execution(False):
        for _ in range(7):
            function(x)


def faults() -> None:
    x = torch.ones(4)
    x.neg_()
    with record_function("steady"):
        for _ in range(20000):
            x.neg_()


def pool() -> None:
    # Huge pages would take the place of most faults.
    ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0)

    def fill(name: str) -> None:
        torch.set_num_threads(2)
        torch.ones(1 << 20)  # starts this thread's pool
        with record_function(name):
            torch.ones(1 << 24)

    fill("on the main thread")
    on_a_thread(lambda: fill("on another thread"))


class PassOn(TorchDispatchMode):
    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        return operator(*args, **(kwargs or {}))


class Square(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.mm(x, x)


def passed_on() -> None:
    from torch.jit.mobile import _load_for_lite_interpreter

    x = torch.ones(4, 4)
    saved = torch.jit.script(Square())._save_to_buffer_for_lite_interpreter()
    lite = _load_for_lite_interpreter(io.BytesIO(saved))
    ways = {
        "autocast": (torch.autocast("cpu", dtype=torch.bfloat16), Square()),
        "mode": (PassOn(), Square()),
        "lite": (contextlib.nullcontext(), lite),
    }
    for name, (context, square) in ways.items():
        with record_function(name), context:
            for _ in range(6):
                square(x)


CASES = {
    case.__name__: case
    for case in (
        training,
        threads,
        exceptions,
        ranges,
        future,
        collective,
        torchscript,
        faults,
        pool,
        passed_on,
    )
}


def main() -> None:
    if sys.argv[1].endswith(".py"):
        del sys.argv[0]
        print(json.dumps(profiled(lambda: runpy.run_path(sys.argv[0], run_name="__main__"))))
        return
    results = {}
    for name in sys.argv[1:]:
        with record_function(name):
            results[name] = CASES[name]()
    print(json.dumps(results))


if __name__ == "__main__":
    main()
