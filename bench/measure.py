"""What every benchmark is given, and what it gives back."""

import json
import os
import statistics
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workers import Command, Worker, interleave

EVENTS = ["task-clock", "page-faults", "context-switches", "cpu-migrations"]
ROUNDS = 41
SPANS = 1_000_000
SLOW_SPANS = 20_000


@dataclass
class Result:
    measure: str
    value: str
    target: str = ""
    met: bool | None = None


@dataclass
class Bench:
    build: Path
    scratch: Path

    @property
    def binary(self) -> Path:
        return self.build / "bin/ergon"

    def program(self, tool: str) -> Path:
        return self.build / "bench" / f"with_{tool}"

    def launched(self, output: str, options: Sequence[str], *command: str | Path) -> Command:
        return [self.binary, "run", "-q", "-o", output, *options, "--", *command]

    def profiled(
        self, events: list[str], *command: str | Path, output: str = "run", options: Sequence[str] = ()
    ) -> Command:
        return self.launched(output, [*options, "-e", ",".join(events)], *command)

    def ergon(self, events: list[str], request: str = f"{SPANS} 0") -> Worker:
        return Worker(self.profiled(events, self.program("ergon")), request)

    def ask_once(self, command: Command, request: str, variables: Mapping[str, str] | None = None) -> float:
        """Starts a worker for one round, and gives its answer."""
        environment = {**os.environ, **(variables or {})}
        line = f"{request}\n".encode()
        done = subprocess.run(
            command, cwd=self.scratch, env=environment, input=line, capture_output=True, check=True
        )
        return float(done.stdout)

    def report(self, output: str = "run", *options: str) -> Any:
        command: Command = [self.binary, "report", self.scratch / output, "--format", "json"]
        return json.loads(subprocess.check_output([*command, *options]))

    def recorded_spans(self, output: str = "run") -> int:
        return int(self.report(output)["run"]["spans"])

    def compare(
        self, ours: Worker, theirs: Worker, rounds: int = ROUNDS, warm_up: int = 1
    ) -> tuple[float, str]:
        """Returns ergon's time over the other's, and both in words. Every span must have reached the run.

        These are means, because a median would hide a write that stalls now and then."""
        times = interleave({"ours": ours, "theirs": theirs}, rounds, self.scratch)
        if self.recorded_spans() != (rounds + 1) * int(ours.request.split()[0]):
            raise RuntimeError("the run does not hold every span")
        our_ns, their_ns = statistics.mean(times["ours"]), statistics.mean(times["theirs"])
        return our_ns / their_ns, f"{our_ns:,.1f} ns against {their_ns:,.1f}"

    def speedup(self, measure: str, events: list[str], peer: Worker, least: float) -> Result:
        ratio, times = self.compare(self.ergon(events), peer)
        target = f"at least {least:g} x" if least > 1 else "faster"
        return Result(measure, f"{1 / ratio:.1f} x faster ({times})", target, 1 / ratio >= least)


def cost(command: Command, directory: Path) -> tuple[float, float]:
    """Seconds and peak MiB. GNU time is between, or this process's own memory would count."""
    timed: Command = ["/usr/bin/time", "-o", directory / "cost", "-f", "%e %M", *command]
    subprocess.run(timed, cwd=directory, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    seconds, kib = (directory / "cost").read_text().split()
    return float(seconds), int(kib) / 1024
