"""Programs that time one round on request, and the rounds that compare them."""

import os
import random
import statistics
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

Command = Sequence[str | Path]


class Unavailable(Exception):
    """A comparison cannot be made here; the message says why."""


@dataclass
class Worker:
    """A command that answers each line on its input with one number."""

    command: Command
    request: str
    environment: Mapping[str, str] = field(default_factory=dict)


@contextmanager
def started(worker: Worker, directory: Path) -> Iterator["subprocess.Popen[str]"]:
    try:
        process = subprocess.Popen(
            worker.command,
            cwd=directory,
            env={**os.environ, **worker.environment},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
    except FileNotFoundError as error:
        raise Unavailable(f"{Path(worker.command[0]).name} is missing") from error
    with process:
        yield process


def ask(process: "subprocess.Popen[str]", request: str) -> float:
    assert process.stdin and process.stdout
    try:
        os.write(process.stdin.fileno(), f"{request}\n".encode())
        return float(process.stdout.readline())
    except (BrokenPipeError, ValueError) as error:
        raise Unavailable(f"{process.args!s} gave no answer") from error


def interleave(
    workers: Mapping[str, Worker], rounds: int, directory: Path, warm_up: int = 1
) -> dict[str, list[float]]:
    """Times each worker once a round, in a shuffled order, so that all meet the machine in the same mood."""
    times: dict[str, list[float]] = {name: [] for name in workers}
    shuffler = random.Random(0)
    with ExitStack() as stack:
        processes = {
            name: stack.enter_context(started(worker, directory)) for name, worker in workers.items()
        }
        for _ in range(warm_up + rounds):
            for name in shuffler.sample(list(workers), len(workers)):
                times[name].append(ask(processes[name], workers[name].request))
    return {name: values[warm_up:] for name, values in times.items()}


def median_ratio(top: Sequence[float], bottom: Sequence[float]) -> float:
    return statistics.median(a / b for a, b in zip(top, bottom, strict=True))
