"""Seeded random programs, from the recorder to the report, against a plain model."""

import random
from collections import Counter

import pytest
from support import exact_faults


class Model:
    """Writes a program, and keeps each span's path, faults and whether any of it was unpaused."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.steps, self.stack, self.spans = [], [], []
        self.paused = False
        for _ in range(400):
            self.random.choices([self.begin, self.end, self.touch, self.toggle, self.idle], [8, 8, 6, 1, 1])[
                0
            ]()
        while self.stack:
            self.end()

    def begin(self):
        unit = self.random.choice("abcde")
        path = (*self.stack[-1]["path"], unit) if self.stack else (unit,)
        self.stack.append({"path": path, "total": 0, "self": 0, "seen": not self.paused})
        self.steps.append(f"b:{unit}")

    def end(self):
        if self.stack:
            self.spans.append(self.stack.pop())
            self.steps.append(f"e:{self.spans[-1]['path'][-1]}")

    def touch(self):
        pages = self.random.choice([1, 1, 2, 30])
        self.steps.append(f"touch:{pages}")
        if self.stack and not self.paused:
            self.stack[-1]["self"] += pages
            for span in self.stack:
                span["total"] += pages

    def toggle(self):
        self.paused = not self.paused
        self.steps.append("pause" if self.paused else "resume")
        for span in self.stack:
            span["seen"] |= not self.paused

    def idle(self):
        """Enough empty spans to change how faults are read, and now and then to fill the buffer."""
        self.steps += [f"repeat:{self.random.choice([300, 30000])}", "[", "b:idle", "e:idle", "]"]

    def expected(self, by):
        calls, total, own = Counter(), Counter(), Counter()
        for span in (span for span in self.spans if span["seen"]):
            *callers, unit = span["path"]
            key = ";".join(span["path"]) if by == "path" else unit
            calls[key] += 1
            own[key] += span["self"]
            total[key] += span["total"] if by == "path" or unit not in callers else 0
        return {key: (calls[key], total[key], own[key]) for key in calls}


@exact_faults
@pytest.mark.parametrize("seed", range(25))
def test_a_random_program_reports_what_the_model_says(ergon, seed):
    model = Model(seed)
    ergon.record(model.steps, "page-faults,task-clock")
    for by in ("unit", "path"):
        report = ergon.report("--by", by)
        rows = (report[unit, "page-faults"] for unit in report.calls if not unit.endswith("idle"))
        assert {row["unit"]: (row["calls"], row["total"], row["self"]) for row in rows} == model.expected(by)
        report.assert_adds_up()
