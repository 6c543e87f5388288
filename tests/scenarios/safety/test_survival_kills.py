"""Whenever the program or ergon dies, each finished span is counted once and the open ones are shown so."""

import os
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from killing import LAUNCHER, NODE, PROGRAM, Range
from support import SANITIZED

# A sanitized process takes ten times as long to start.
KILLS = int(os.environ.get("KILL_TRIALS", 100 if SANITIZED else 200))
CRASHES = 8 if SANITIZED else 20
AT_ONCE = 4

STAGES = {
    "flush": f"{PROGRAM} write *.seg",
    "segment close": f"{PROGRAM} create *-[1-9].seg",
    "fold: volume": f"{NODE} write */detail-*",
    "fold: summary": f"{NODE} * */summary*",
    "fold: removal": f"{NODE} unlink* *.seg",
}
IN_PROGRAM = [f"{PROGRAM} *"] * 3 + [STAGES["flush"], STAGES["segment close"]]
IN_NODE = [f"{NODE} *"] * 3 + [pattern for stage, pattern in STAGES.items() if "fold" in stage]
ANYWHERE = IN_PROGRAM + IN_NODE + [f"{LAUNCHER} *"] * 2

# Who is killed, and which steps may set the moment.
CASES = [((PROGRAM,), IN_PROGRAM), ((LAUNCHER, NODE), ANYWHERE), ((LAUNCHER, NODE, PROGRAM), ANYWHERE)] * 3
CASES += [((LAUNCHER,), IN_PROGRAM), ((NODE,), IN_NODE)]


@pytest.fixture(scope="module")
def kills(tmp_path_factory):
    return Range(tmp_path_factory.mktemp("kills"))


def land(kills, count, draw):
    """A step may never come, or come after its victims have ended. Then the seed's next draw is tried."""

    def until_one_lands(seed):
        chance = random.Random(seed)
        trials = (kills.run(f"{seed}-{attempt}", draw(chance)) for attempt in range(50))
        return next(trial for trial in trials if trial.hit)

    pool = ThreadPoolExecutor(AT_ONCE)
    try:
        return list(pool.map(until_one_lands, range(count)))
    finally:
        pool.shutdown(cancel_futures=True)


def test_kills_at_any_moment_lose_and_repeat_no_span(kills):
    trials = land(kills, KILLS, lambda chance: kills.draw(chance, *chance.choice(CASES)))
    landed = {stage: sum(trial.was_held_in(pattern) for trial in trials) for stage, pattern in STAGES.items()}
    assert min(landed.values()) >= KILLS // 100, landed
    victims = Counter(frozenset(trial.hit) for trial in trials)
    assert all(victims[frozenset(names)] >= KILLS // 50 for names, _ in CASES), victims


@pytest.mark.parametrize("ending", ["segfault", "abort", "_exit"])
def test_a_crash_at_any_moment_loses_and_repeats_no_span(kills, ending):
    trials = land(kills, CRASHES, lambda chance: kills.draw(chance, (PROGRAM,), IN_PROGRAM, ending))
    assert any(not trial.has_returned and trial.workers[0][2] for trial in trials)
