"""A program for test_pytorch_compile.py. With an argument, torch.profiler is on. It prints JSON."""

import collections
import contextlib
import json
import sys

import torch
from torch._dynamo.utils import counters
from torch.profiler import profile


def ask(x: torch.Tensor) -> torch.Tensor:
    return x.sum() * torch.autograd.profiler._is_profiler_enabled


def main() -> None:
    compiled = torch.compile(lambda x: x.sin().sum(), fullgraph=True)
    x = torch.ones(8, requires_grad=True)
    with torch._C._profiler._RecordFunctionFast("unconditional"):
        pass
    # A profiler that has come and gone must change nothing.
    with profile():
        pass
    with profile() if sys.argv[1:] else contextlib.nullcontext() as profiler:
        for _ in range(3):
            result = compiled(x)
            result.backward()
        told = [ask(x).item() > 0, torch.compile(ask, backend="eager", fullgraph=True)(x).item() > 0]
    events = profiler.profiler.kineto_results.events() if profiler else []
    output = {
        "result": result.item(),
        "told": told,
        "frames": counters["frames"],
        "events": collections.Counter(event.name() for event in events),
    }
    print(json.dumps(output))


main()
