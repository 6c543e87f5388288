"""Writes seeded random programs for tests/programs/drive.c, and works out what ergon must report of them.

Threads take turns by semaphores, so a program is one known sequence of steps. The model is a list of who did
what, under which path and in which phase. Every view is a sum over that list.
"""

import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field

FAULTS, BYTES = "page-faults", "bytes"
FEATURES = ("threads", "misuse", "async", "assists", "phases", "pauses", "counter", "long")
FIXED_FAULTS = 3
TOKENS = 8


@dataclass(eq=False)
class Span:
    """Or `times` spans that are alike, or an assist, which has the path of the span that it assists."""

    thread: "Thread"
    path: tuple
    kind: str = "span"
    times: int = 1
    assisted: "Span | None" = None
    is_open: bool = True
    phases: set = field(default_factory=set)  # those in which it ran unpaused
    counts: Counter = field(default_factory=Counter)


@dataclass(eq=False)
class Thread:
    number: int
    phase: str = "other"
    missed: list = field(
        default_factory=list
    )  # the phases, and None for each pause or resume, since its turn
    steps: list = field(default_factory=list)
    stack: list = field(default_factory=list)

    @property
    def path(self):
        return self.stack[-1].path if self.stack else ()

    @property
    def own_spans(self):
        """Those above the innermost assist."""
        first = max((i + 1 for i, span in enumerate(self.stack) if span.kind != "span"), default=0)
        return self.stack[first:]


class Program:
    def __init__(self, seed, features, length=400):
        self.random = random.Random(seed)
        self.features = features
        self.threads = [Thread(number) for number in range(4 if "threads" in features else 1)]
        self.thread = self.threads[0]
        self.spans, self.work, self.misuses = [], [], Counter()
        self.lent, self.requests = {}, {}
        self.phase, self.paused, self.times = "other", False, 1

        # Only a thread itself can read the counter, so it is lost to a span that another thread pauses.
        self.pauses_others = self.random.random() < 0.5
        self.counter_is_whole = "counter" in features

        moves = {self.begin: 16, self.end: 15, self.touch: 10, self.fixed: 2, self.loop: 1}
        more = {
            "threads": {self.switch: 5},
            "misuse": {self.stray_end: 1, self.skip_ends: 1},
            "async": {self.request: 3},
            "assists": {self.lend: 4, self.assist: 4},
            "phases": {self.enter_phase: 2},
            "pauses": {self.toggle: 2},
            "counter": {self.allocate: 10},
        }
        for feature in features:
            moves |= more.get(feature, {})
        for move in self.random.choices(list(moves), list(moves.values()), k=length):
            move()
        self.finish()

    def say(self, *steps):
        self.thread.steps += steps

    def see(self, spans):
        for span in spans if not self.paused else ():
            span.phases.add(span.thread.phase)

    def push(self, step, path, **more):
        self.say(step)
        self.spans.append(Span(self.thread, path, times=self.times, **more))
        self.thread.stack.append(self.spans[-1])
        self.see(self.spans[-1:])

    def begin(self, unit=None):
        unit = unit or self.random.choice("abcde")
        self.push(f"b:{unit}", (*self.thread.path, unit))

    def is_assisted(self, spans):
        return any(span.assisted in spans for thread in self.threads for span in thread.stack)

    def pop(self):
        self.thread.stack[-1].is_open = False
        return self.thread.stack.pop()

    def end(self):
        if self.thread.stack and not self.is_assisted(self.thread.stack[-1:]):
            span = self.pop()
            self.say(f"e:{span.path[-1]}" if span.kind == "span" else "assisted")

    def count(self, step, metric, amount):
        self.say(f"{step}:{amount}")
        if self.paused:
            return
        self.work.append((self.thread, self.thread.phase, self.thread.path, metric, amount * self.times))
        for span in self.thread.own_spans:
            span.counts[metric] += amount * self.times // span.times

    def touch(self):
        self.count("touch", FAULTS, self.random.choice([1, 1, 2, 30]))

    def allocate(self):
        self.count("allocate", BYTES, self.random.choice([1, 127, 128, 70_000, 2**33]))

    def fixed(self):
        """Each call costs the same, so an estimate of them must be right."""
        self.begin("fixed")
        self.count("touch", FAULTS, FIXED_FAULTS)
        self.end()

    def loop(self):
        """Enough spans to change how faults are read, and in a long program to fill the buffer."""
        self.times = self.random.choice([2, 300, *[25_000] * 2 * ("long" in self.features)])
        self.say(f"repeat:{self.times}", "[")
        self.begin()
        if "counter" in self.features and self.random.random() < 0.5:
            self.count("allocate", BYTES, 5)
        self.begin()
        self.end()
        self.end()
        self.say("]")
        self.times = 1

    def switch(self, to=None):
        to = to or self.random.choice(self.threads)
        if to is not self.thread:
            self.say(f"post:{to.number}", f"await:{self.thread.number}")
            self.thread = to
        missed, to.missed = to.missed, []
        if missed:
            # Until its next span boundary, a thread's counts are in the earlier phase. Its time is not.
            self.touch()
            for span in to.stack if None not in missed and not self.paused else ():
                span.phases.update(missed)
            to.phase = self.phase
            self.see(to.stack)
            self.fixed()

    def stray_end(self):
        unit = self.random.choice("abcde")
        if not any(span.path[-1:] == (unit,) for span in self.thread.stack):
            self.say(f"e:{unit}")
            self.misuses["stray-end", unit] += 1

    def skip_ends(self):
        spans = self.thread.own_spans[-3:]
        if not spans or self.is_assisted(spans):
            return
        unit = spans[0].path[-1]
        self.say(f"e:{unit}")
        while (inner := self.pop().path[-1]) != unit:
            self.misuses["end-skipped", inner] += 1

    def request(self, slot=None):
        """Begins an async span, or ends one that any thread began."""
        slot = slot or TOKENS + self.random.randrange(4)
        if slot not in self.requests:
            unit = self.random.choice("xy")
            self.say(f"ab:{slot}:{unit}")
            self.spans.append(Span(self.thread, (*self.thread.path, unit), "async"))
            self.requests[slot] = self.lent[slot] = self.spans[-1]
            self.see(self.spans[-1:])
        elif not self.is_assisted([self.requests[slot]]):
            self.say(f"ae:{slot}")
            self.requests.pop(slot).is_open = False

    def lend(self):
        if self.thread.stack:
            slot = self.random.randrange(TOKENS)
            self.say(f"current:{slot}")
            self.lent[slot] = self.thread.stack[-1].assisted or self.thread.stack[-1]

    def assist(self):
        slots = [slot for slot, span in self.lent.items() if span.is_open or "misuse" in self.features]
        if not slots:
            return
        slot = self.random.choice(slots)
        span = self.lent[slot]
        if span.is_open:
            self.push(f"assist:{slot}", span.path, kind="assist", assisted=span)
        else:
            self.say(f"assist:{slot}")
            self.touch()
            self.say("assisted")
            self.misuses["bad-assist", None] += 1

    def tell_others(self, news):
        for thread in self.threads:
            thread.missed += [news] * (thread is not self.thread)

    def enter_phase(self):
        self.phase = self.thread.phase = self.random.choice(["other", "stw", "sweep"])
        self.tell_others(self.phase)
        self.say(f"phase:{self.phase}")
        self.see(self.thread.stack)

    def toggle(self):
        if any(thread.stack for thread in self.threads if thread is not self.thread):
            if not self.pauses_others:
                return
            self.counter_is_whole = False
        self.paused = not self.paused
        self.tell_others(None)
        self.say("pause" if self.paused else "resume")
        self.see([*self.requests.values(), *(span for thread in self.threads for span in thread.stack)])

    def finish(self):
        while any(thread.stack for thread in self.threads):
            self.switch()
            self.end()
        self.switch(self.threads[0])
        for slot in list(self.requests):
            self.request(slot)

    @property
    def steps(self):
        """Each thread prints its id, in order. All start before the first move, and end after the last."""
        steps = ["counter:bytes"] * ("counter" in self.features) + ["tid"]
        for thread in self.threads[1:]:
            steps += ["thread", "[", "tid", "post:0", f"await:{thread.number}", *thread.steps, "]", "await:0"]
        return [*steps, *self.threads[0].steps, *(f"post:{t.number}" for t in self.threads[1:]), "join"]


@dataclass
class Row:
    calls: int = 0
    total: Counter = field(default_factory=Counter)
    own: Counter = field(default_factory=Counter)
    each_call: list = field(default_factory=list)


def expected_rows(programs, by, names):
    """The rows of a view, by their keys. `names` gives the id that each thread printed."""

    def key(thread, phase, path):
        first = {"thread": (names[thread],), "phase": (phase,)}.get(by, ())
        return (*first, ";".join(path) if by == "path" else path[-1])

    rows = defaultdict(Row)
    for program in programs:
        for span in (span for span in program.spans if span.kind != "assist"):
            for row in {key(span.thread, phase, span.path) for phase in span.phases}:
                rows[row].calls += span.times
                rows[row].each_call.append(span.counts)
        for thread, phase, path, metric, amount in (work for work in program.work if work[2]):
            rows[key(thread, phase, path)].own[metric] += amount
            for row in {key(thread, phase, path[: depth + 1]) for depth in range(len(path))}:
                rows[row].total[metric] += amount
    return dict(rows)
