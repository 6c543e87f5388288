"""Kills processes of a run at a chosen moment, and holds the report against the program's own count."""

import json
import re
import shutil
import signal
import struct
from dataclasses import dataclass
from fnmatch import fnmatch

from support import Ergon, Report
from surviving import PROGRAMS, buffers_in_memory, id_of, one_sensor, preloading

PROGRAM, LAUNCHER, NODE = "tally", "ergon", "ergon-node"

# In a shift of each of tally.c's workers. The first fills a block, and starts another with its shift open.
LEAVES = (50_000, 300, 300)
FEW_LEAVES = (200, 400, 50)
SETUPS = {
    "plain": (LEAVES, "-e page-faults"),
    "sampled": (FEW_LEAVES, "-e page-faults --sample --sample-period 10"),
    "rotated": (FEW_LEAVES, "-g page-faults -g minor-faults --interval 50 --sample --sample-period 10"),
}

# What the end of an incomplete run may be blamed on.
EXPECTED_CAUSES = {
    "no-exit",
    "ended-by-signal",
    "no-process",
    "sampler-died",
    "sampler-restarted",
    "meta-torn",
    "meta-missing",
}
# ASan says this of a signal that comes before it knows a new thread's stack.
UNREADY_THREAD = re.compile(r"==\d+==WARNING: ASan is ignoring requested __asan_handle_no_return(.*\n){3}")


@dataclass(frozen=True)
class Plan:
    """`victims` are hit at the `step`th step that matches `pattern`, as kill_points.c has it."""

    setup: str
    victims: tuple = ()
    pattern: str = ""
    step: int = 0
    way: str = "before"
    delay_us: int = 0
    ending: str = ""


def spans_after(worker, leaves, calls):
    shifts, rest = divmod(calls, 2 * leaves + 2)
    spans = {
        f"shift{worker}": shifts,
        f"shift{worker} [open]": int(rest > 0),
        f"leaf{worker}": shifts * leaves + max(rest - 1, 0) // 2,
        f"leaf{worker} [open]": int(rest > 0 and rest % 2 == 0),
    }
    return {unit: count for unit, count in spans.items() if count}


class Trial:
    """One run, in `place`, with all its processes ended."""

    def __init__(self, place, plan, variables):
        self.plan = plan
        self.ergon = Ergon(place)
        leaves, options = SETUPS[plan.setup]
        place.mkdir()
        (place / "tally").write_bytes(struct.pack("=Q" + "Q16x" * len(leaves), 0, *leaves))
        number = signal.SIGUSR1 if plan.ending else signal.SIGKILL
        point = {"KILL_POINT": f"{plan.step} {plan.way} {plan.pattern}"} if plan.step else {}
        result = self.ergon.execute(
            *(PROGRAMS / "killer", str(int(number)), str(plan.delay_us), ",".join(plan.victims)),
            *(self.ergon.binary, "run", "-q", "-o", "run", "--segment-size", "4K", *options.split()),
            *("--", PROGRAMS / "tally", plan.ending),
            env=preloading("kill_points") | variables | point,
        )
        said = UNREADY_THREAD.sub("", result.stderr)
        assert (result.returncode, said) == (0, ""), (plan, said)
        self.hit = re.findall(r"^hit (.*)", result.stdout, re.M)
        self.spared = re.findall(r"^spared (.*)", result.stdout, re.M)
        self.moment = (place / "moment").read_text().strip() if self.hit else ""
        self.has_returned, *counts = struct.unpack("=10Q", (place / "tally").read_bytes())
        self.workers = [counts[at : at + 3] for at in range(0, len(counts), 3)]

    def __repr__(self):
        return f"{self.plan} at '{self.moment}' in {self.ergon.directory}"

    def check(self):
        place = self.ergon.directory
        has_begun = any(entered for _, entered, _ in self.workers)
        if has_begun or any(place.glob("run/host-*")):
            result = self.ergon("report", "run", "--format", "json")
            assert (result.returncode, result.stderr) == (0, ""), self
            self.check_report(Report(json.loads(result.stdout)))
            self.check_buffers()
        assert self.has_returned or PROGRAM in self.hit or not has_begun, self
        shutil.rmtree(place)

    def check_report(self, report):
        for worker, (leaves, entered, done) in enumerate(self.workers):
            spans = {unit: calls for unit, calls in report.calls.items() if str(worker) in unit}
            # They differ by the one call that was under way, if any.
            assert spans in (spans_after(worker, leaves, done), spans_after(worker, leaves, entered)), self
        assert all(re.fullmatch(r"(shift|leaf)\d( \[open])?", unit) for unit in report.calls), self
        # A process that calls _exit(0) between spans has lost nothing.
        has_recorded = self.plan.ending != "_exit" and any(done for _, _, done in self.workers)
        is_cut_off = any("[open]" in unit for unit in report.calls) or (
            has_recorded and not self.has_returned
        )
        if is_cut_off or (LAUNCHER in self.hit and PROGRAM in self.spared):
            assert not report.run["complete"], self
        causes = [diagnostic for diagnostic in report.diagnostics if diagnostic["incomplete"]]
        assert bool(causes) != report.run["complete"] and (self.hit or not causes), (self, causes)
        assert {cause["code"] for cause in causes} <= EXPECTED_CAUSES, (self, causes)
        report.assert_adds_up()

    def check_buffers(self):
        """One with no link is found only by a launcher, which does not wait for the program's child."""
        strays = buffers_in_memory(id_of(self.ergon.directory / "run"))
        for stray in strays:
            stray.unlink(missing_ok=True)
        assert not strays or LAUNCHER in self.hit or self.hit.count(PROGRAM) > 1, self

    def was_held_in(self, pattern):
        """Whether a process died at such a step, and so in the middle of what the step belongs to."""
        return (
            self.plan.way != "later" and fnmatch(self.moment, pattern) and self.moment.split()[0] in self.hit
        )


class Range:
    """Runs trials under `place`, having counted each process's steps in a run that nothing disturbs."""

    def __init__(self, place):
        self.place = place
        self.variables, _ = one_sensor(place)
        self.steps = {}
        for setup in SETUPS:
            trial = Trial(place / setup, Plan(setup), self.variables)
            self.steps[setup] = (place / setup / "steps").read_text().splitlines()
            trial.check()

    def draw(self, chance, victims, patterns, ending=""):
        setup = chance.choice(list(SETUPS))
        pattern = chance.choice(patterns)
        way = chance.choice(["before", "inside", "after", "later"])
        delay_us = chance.randrange(3000) if way == "later" else 0
        step = chance.randint(1, sum(fnmatch(step, pattern) for step in self.steps[setup]))
        return Plan(setup, victims, pattern, step, way, delay_us, ending)

    def run(self, name, plan):
        trial = Trial(self.place / name, plan, self.variables)
        trial.check()
        return trial
