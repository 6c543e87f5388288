"""The stack sampler on perf: its rate, its ranks and processes, and time in the kernel and off the CPU.

tests/programs/sampler/known_time.c prints what its own clocks and the scheduler say of its time.
"""

import math
import os
import resource
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from launchers import by_variables, node_processes, wait_until
from support import SANITIZED, Ergon, clean_environment

MS = 1_000_000
NO_LEAK_CHECK = {"ASAN_OPTIONS": "detect_leaks=0"}  # it fails in a pid namespace


@pytest.fixture(autouse=True)
def needs_perf(perf):
    if not Path("/proc/self/schedstat").exists():
        pytest.skip("this kernel has no schedstat")


def workload(ergon, words):
    return [ergon.build / "tests/programs/known_time", *words.split()]


def figures(printed):
    return {name: int(value) for name, value in map(str.split, printed.splitlines())}


def record(ergon, words, *options, through=(), **more):
    result = ergon("run", "-q", "-o", "run", *options, "--", *through, *workload(ergon, words), **more)
    assert (result.returncode, result.stderr) == (0, "")
    return figures(result.stdout)


class Samples:
    def __init__(self, ergon, by="function"):
        self.report = ergon.report("--by", by)

    def rows(self, function="[all]", metric="task-clock", **keys):
        keys = {"unit": "[all]"} | keys if function == "[all]" else keys
        wanted = {"function": function, "metric": metric} | keys
        return [row for row in self.report.rows if all(row[key] == value for key, value in wanted.items())]

    def time(self, *row, column="total", **keys):
        return sum(found[column] or 0 for found in self.rows(*row, **keys))

    def count(self, *row, **keys):
        return self.time(*row, column="measured", **keys)

    def assert_near(self, expected, *row, slack=10 * MS, **keys):
        """Within 4 standard deviations of as many samples as it has."""
        margin = 4 * expected / math.sqrt(max(self.count(*row, **keys), 1)) + slack
        assert self.time(*row, **keys) == pytest.approx(expected, abs=min(margin, expected / 2 + slack))


def has_samples(ergon):
    return ergon("report", "run", "--by", "function").returncode == 0


@contextmanager
def paused(ergon, words, *options, through=()):
    """`ergon run` of a workload that goes on at each line of its input."""
    process = subprocess.Popen(
        [
            *ergon.prefix,
            ergon.binary,
            "run",
            "-q",
            "-o",
            "run",
            *options,
            "--",
            *through,
            *workload(ergon, words),
        ],
        cwd=ergon.directory,
        env=clean_environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
        start_new_session=True,
    )
    try:
        yield process
        if process.returncode is None:
            process.communicate(timeout=60)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def next_figure(process, goes_on=True):
    if goes_on:
        process.stdin.write(b"\n")
    return int(process.stdout.readline().split()[1])


@pytest.mark.parametrize(
    ("options", "env", "line"),
    [
        ("", {}, "at a rate that falls"),
        ("--stacks=250", {"ERGON_NO_STACKS": 1}, "250 Hz"),
        ("--stacks", {"ERGON_STACKS": "off"}, "at a rate that falls"),
        ("--no-stacks", {"ERGON_STACKS": 250}, "no"),
        ("", {"ERGON_STACKS": 0}, "no"),
        ("-i job.yaml", {"ERGON_NO_STACKS": 1}, "40 Hz"),
    ],
)
def test_the_most_direct_setting_gives_the_rate(ergon, options, env, line):
    (ergon.directory / "job.yaml").write_text("jobs:\n  - stacks: 40\n")
    assert f"\nstacks: {line}\n" in ergon("run", "--dry-run", *options.split(), env=env).stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--stacks=20000", "a rate from 10 to 10000"),
        ("--stacks 99", "as in --stacks=99"),
        ("--stacks --no-stacks", "leave out one of them"),
    ],
)
def test_a_wrong_rate_is_refused(ergon, options, cause):
    result = ergon("run", *options.split(), "--", "true")
    assert result.returncode == 125 and cause in result.stderr


@pytest.mark.parametrize(("option", "is_sampled"), [("--no-stacks", False), ("--no-archive", True)])
def test_only_no_stacks_turns_it_off(ergon, option, is_sampled):
    record(ergon, "compute 1 30000", option)
    assert has_samples(ergon) == is_sampled


def test_a_short_program_gets_hundreds_of_samples_and_a_long_one_fewer_a_second(ergon):
    known = record(ergon, "compute 1 600000")
    samples = Samples(ergon)
    assert 200 <= samples.count() <= 330
    samples.assert_near(known["major_part"], "major_part")

    shutil.rmtree(ergon.directory / "run")
    known = record(ergon, "compute 1 3800000")
    samples = Samples(ergon)
    assert samples.count("minor_part") < 0.7 * 400 * known["minor_part"] / 1e9
    for function in ("major_part", "minor_part"):
        samples.assert_near(known[function], function)


def test_a_program_whose_period_is_the_rate_is_not_locked_on_to(ergon):
    known = record(ergon, "periodic 400 1000", "--stacks=1000")
    samples = Samples(ergon)
    cpu_ns = known["user"] + known["system"]
    assert samples.count() == pytest.approx(cpu_ns / MS, rel=0.25)
    samples.assert_near(cpu_ns / 4, "minor_part")


def test_an_ordinary_users_time_in_the_kernel_is_in_its_unit_and_in_no_function(unprivileged):
    known = record(unprivileged, "kernel 10 20000")
    samples = Samples(unprivileged, "unit,function")
    # The sanitizer checks each buffer that is read.
    samples.assert_near(known["read_zeros"], "[kernel]", unit="reads", slack=(100 if SANITIZED else 10) * MS)
    samples.assert_near(known["system"], "[kernel]", slack=60 * MS)
    assert samples.time("[kernel]", unit="computes") < known["read_zeros"] / 3
    assert SANITIZED or samples.time("read_zeros") < known["read_zeros"] / 8


def test_threads_that_share_cpus_and_move_between_them_get_no_kernel_time_for_it(unprivileged):
    known = record(unprivileged, "moves 200 1500")
    samples = Samples(unprivileged)
    assert samples.time("[kernel]") < known["system"] + known["user"] / 6
    assert samples.time() < 1.2 * (known["user"] + known["system"])


def test_where_the_kernel_may_be_sampled_it_is_under_its_caller(ergon):
    if "modes=uk" not in ergon("run", "--dry-run", "-e", "page-faults").stdout:
        pytest.skip("this user may not sample the kernel")
    known = record(ergon, "kernel 5 20000")
    samples = Samples(ergon)
    samples.assert_near(known["read_zeros"], "read_zeros")
    samples.assert_near(known["read_zeros"], "[kernel]", slack=(80 if SANITIZED else 30) * MS)
    assert samples.time("read_zeros", column="self") < known["read_zeros"] / 8


def test_time_asleep_goes_to_the_function_that_waited(ergon):
    known = record(ergon, "sleeps 3 400000")
    samples = Samples(ergon)
    for function in ("long_wait", "short_wait"):
        samples.assert_near(known[function], function, "off-cpu")
    assert samples.time() < 100 * MS


def test_short_waits_between_long_computations_have_their_stacks(ergon):
    known = record(ergon, "seldom-sleeps 12 10000", "--stacks=500")
    Samples(ergon).assert_near(known["short_wait"], "short_wait", "off-cpu")


def test_waits_for_a_cpu_are_the_schedulers_whether_preempted_or_just_woken(ergon):
    known = record(ergon, "crowd 60 2000", "--stacks=1000")
    samples = Samples(ergon)
    samples.assert_near(known["runnable"], "[all]", "cpu-wait")
    assert samples.time("short_wait", "off-cpu") < 1.3 * known["short_wait"]


def test_idle_threads_have_their_names_and_take_little_room(ergon):
    known = record(ergon, "idle 500 1500000", "--no-archive")
    Samples(ergon).assert_near(known["long_wait"], "long_wait", "off-cpu", slack=known["long_wait"] / 10)
    threads = ergon.report("--by", "thread,function").document["groups"]
    assert len({group["thread"] for group in threads if "(idler," in group["heading"]}) == 500
    # A byte for each of their samples would be 190 KB.
    assert sum(file.stat().st_size for file in ergon.directory.glob("run/*/*/*.seg")) < 100_000


def test_a_program_that_switches_all_the_time_keeps_its_totals_and_its_later_waits(unprivileged):
    known = record(unprivileged, "switches 60000 400000")
    samples = Samples(unprivileged)
    samples.assert_near(known["user"] + known["system"], slack=60 * MS)
    samples.assert_near(known["system"], "[kernel]", slack=100 * MS)
    samples.assert_near(known["runnable"], "[all]", "cpu-wait", slack=100 * MS)
    samples.assert_near(known["long_wait"], "long_wait", "off-cpu", slack=100 * MS)
    samples.assert_near(known["major_part"], "major_part")


@pytest.mark.parametrize("kind", ["threads", "forks"])
def test_the_time_of_what_lives_for_less_than_a_period_is_kept(ergon, kind):
    known = record(ergon, f"{kind} 300 500")
    assert 300 * 0.5 * MS <= Samples(ergon).time() <= 1.5 * (known["user"] + known["system"])


@pytest.mark.parametrize("user", ["ergon", "unprivileged"])
def test_threads_that_live_for_less_than_a_period_have_their_functions(request, user):
    ergon = request.getfixturevalue(user)
    known = record(ergon, "short-threads 900 1000")
    samples = Samples(ergon)
    assert samples.time("[no stack]") < samples.time() / 3
    assert 0.95 * (known["major_part"] + known["minor_part"]) < samples.time()
    assert samples.time() < 1.2 * (known["user"] + known["system"])
    major_ns, minor_ns = samples.time("major_part"), samples.time("minor_part")
    assert major_ns + minor_ns > (known["major_part"] + known["minor_part"]) / 2
    assert major_ns / (major_ns + minor_ns) == pytest.approx(
        known["major_part"] / (known["major_part"] + known["minor_part"]), abs=0.15
    )


def test_an_ordinary_users_short_processes_have_their_time_in_the_kernel(unprivileged):
    known = record(unprivileged, "short-processes 700 1200")
    samples = Samples(unprivileged)
    placed_ns = samples.time() - samples.time("[no stack]") - samples.time("[lost]")
    assert placed_ns > samples.time() / 2
    cpu_ns = known["user"] + known["system"]
    assert 0.95 * (known["major_part"] + known["reads"]) < samples.time() < 1.2 * cpu_ns
    least, most = known["reads"] / cpu_ns, 1 - known["major_part"] / cpu_ns
    assert least - 0.2 < samples.time("[kernel]") / placed_ns < most + 0.15
    assert samples.time("major_part") / placed_ns > known["major_part"] / cpu_ns / 2


def test_the_time_of_threads_that_do_nothing_is_kept(unprivileged):
    known = record(unprivileged, "empty-threads 8000")
    cpu_ns = known["user"] + known["system"]
    assert Samples(unprivileged).time() == pytest.approx(cpu_ns, rel=0.5 if SANITIZED else 0.25, abs=50 * MS)


@pytest.mark.parametrize("microseconds", [20, 100])
def test_the_span_that_starts_threads_has_its_own_time_and_not_theirs(ergon, microseconds):
    known = record(ergon, f"serves 4000 {microseconds}")
    samples = Samples(ergon, "unit,function")
    assert samples.time(unit="accept", column="ci_low") < 1.25 * known["accept"]
    assert samples.time(unit="accept", column="ci_high") > known["accept"] / 2
    if samples.report.warned("stacks-sampled-in-bursts"):
        unseen_ns = Samples(ergon, "thread,function").time("[no stack]", thread="0")
        assert samples.time(unit="request", column="ci_high") >= samples.time(unit="request") + unseen_ns


def test_work_between_runs_of_frequent_starts_is_sampled_all_along(ergon):
    known = record(ergon, "alternates 25 20000")
    samples = Samples(ergon)
    assert not samples.report.warned("stacks-sampled-in-bursts")
    assert samples.time("major_part") == pytest.approx(known["major_part"], rel=0.25)


def event_count(node):
    links = []
    for descriptor in Path(f"/proc/{node}/fd").iterdir():
        with suppress(OSError):
            links.append(descriptor.readlink().name)
    return links.count("anon_inode:[perf_event]")


@pytest.mark.skipif(SANITIZED, reason="the sanitizer's own work makes a thread's start seem cheap")
def test_frequent_starts_copy_no_events_and_an_exec_and_an_orphan_are_found_afterwards(ergon):
    with paused(ergon, "churns 1 400000", through=["sh", "-c", '"$@" | cat', "sh"]) as process:
        (node,) = wait_until(lambda: node_processes(ergon))
        wait_until(lambda: has_samples(ergon))
        wait_until(lambda: event_count(node) == os.sysconf("SC_NPROCESSORS_CONF"))  # those of the rings
        known = figures(process.communicate(b"\n", timeout=60)[0].decode())
    samples = Samples(ergon)
    samples.assert_near(known["orphan"], "live_as_orphan", slack=100 * MS)
    samples.assert_near(known["major_part"] + known["minor_part"], "compute", slack=100 * MS)
    assert any(
        "exe" in group["heading"] for group in Samples(ergon, "process,function").report.document["groups"]
    )


@pytest.mark.skipif(SANITIZED, reason="the sanitizer's library must be the first to load")
def test_short_processes_have_their_time_and_functions_on_a_machine_with_many_cpus(ergon):
    if not {0, 1} <= os.sched_getaffinity(0) or resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 20000:
        pytest.skip("needs the first two CPUs, and 20,000 descriptors")
    env = {"LD_PRELOAD": ergon.build / "tests/programs/libmany_cpus.so", "FAKE_CPUS": 64}
    known = record(ergon, "short-processes 1200 600", through=["taskset", "-c", "0"], env=env)
    samples = Samples(ergon)
    assert samples.report.warned("stacks-sampled-in-bursts")
    assert samples.time() == pytest.approx(known["user"] + known["system"], rel=0.25)
    assert samples.time("major_part") == pytest.approx(known["major_part"], rel=0.7)


def test_a_few_short_processes_keep_their_own_time(ergon):
    record(ergon, "forks 4 500")
    threads = ergon.report("--by", "thread,function").document["groups"]
    assert len({group["thread"] for group in threads if group["thread"]}) >= 4


def test_a_process_that_outlives_the_command_is_sampled_no_longer_than_it_is_counted(ergon):
    script = 'setsid -f sh -c \'sleep 0.1; exec "$@"\' sh "$@"'
    assert record(ergon, "compute 1 100000", through=["sh", "-c", script, "sh"])["major_part"]
    samples = Samples(ergon)
    assert samples.time("major_part") <= max(samples.time("[all]", "wall") - 90 * MS, 0)


@pytest.mark.skipif(SANITIZED, reason="the sanitizer keeps freed memory")
def test_memory_is_flat_with_threads_and_processes_in_turn(ergon):
    report = 'grep RssAnon "/proc/$(pgrep -P $PPID -x ergon-node)/status"'
    script = f'for n in 3000 4000; do "$0" threads $n && "$0" forks $((n / 4)); sleep 0.3; {report}; done'
    printed = ergon("run", "-q", "-o", "run", "--", "sh", "-c", script, *workload(ergon, "")).stdout
    before, after = (int(line.split()[1]) for line in printed.splitlines() if line.startswith("RssAnon"))
    assert after - before < 2048


def test_it_follows_children_and_an_exec_by_any_thread(ergon):
    known = record(ergon, "thread-execs 1 200000", through=["sh", "-c", '"$@"; true', "sh"])
    samples = Samples(ergon)
    samples.assert_near(known["before_exec"], "become_computer")
    samples.assert_near(known["major_part"] + known["minor_part"], "compute")


def test_it_follows_a_program_to_cpus_that_ergon_was_kept_off(ergon):
    cpus = os.sched_getaffinity(0)
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    known = record(Ergon(ergon.directory, prefix=["taskset", "-c", str(min(cpus))]), "widens 1 200000")
    Samples(ergon).assert_near(known["major_part"], "major_part")


def test_samples_meet_their_spans_in_a_pid_namespace(ergon):
    inside = ["unshare", "--pid", "--fork", "--mount-proc"]
    if ergon.execute(*inside, "true").returncode != 0:
        pytest.skip("needs the right to make a pid namespace")
    record(ergon, "kernel 2 30000", through=inside, env=NO_LEAK_CHECK)
    assert Samples(ergon, "unit,function").time("major_part", unit="computes") > 60 * MS


@pytest.mark.parametrize("is_ergon_inside", [True, False])
def test_samples_meet_their_spans_in_a_time_namespace(ergon, is_ergon_inside):
    inside = ["unshare", "--time", "--monotonic", "100000", "--fork"]
    if ergon.execute(*inside, "true").returncode != 0:
        pytest.skip("needs the right to make a time namespace")
    if is_ergon_inside:
        record(Ergon(ergon.directory, prefix=inside), "kernel 2 30000")
    else:
        record(ergon, "kernel 2 30000", through=inside)
    samples = Samples(ergon, "unit,function")
    assert samples.time("major_part", unit="computes") > 60 * MS
    assert samples.time("major_part", unit="reads") == 0


def test_a_later_pass_is_sampled_but_not_added_to_the_first(ergon):
    (ergon.directory / "jobs.txt").write_text("pmc: page-faults\npmc: task-clock\n")
    second = ["sh", "-c", 'test -e ran && exec "$@"; : > ran', "sh"]
    record(ergon, "compute 1 100000", "-i", "jobs.txt", "--no-archive", through=second)
    assert any(b"major_part" in meta.read_bytes() for meta in ergon.directory.glob("run/*/*/meta"))
    assert Samples(ergon).time("major_part") == 0


def start_rank(ergon, rank, size, words, *options, prefix=()):
    command = [ergon.binary, "run", "-q", "-o", "run", *options, "--", *workload(ergon, words)]
    return subprocess.Popen(
        [*ergon.prefix, *prefix, *command],
        cwd=ergon.directory,
        env=clean_environment(**by_variables(rank, size), **NO_LEAK_CHECK),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )


def finish(ranks):
    for rank in ranks:
        rank.communicate(b"\n", timeout=60)
        assert rank.returncode == 0


def sampled_ranks(ergon, function):
    return {int(row["rank"]) for row in Samples(ergon, "rank,function").rows(function) if row["total"]}


def test_64_ranks_share_one_ring_for_each_cpu_within_a_small_limit(unprivileged):
    limited = ["prlimit", "--memlock=65536"]
    ranks = []
    try:
        for rank in range(64):
            options = ["--ranks=1-63", "--stacks=400"]
            ranks.append(start_rank(unprivileged, rank, 64, "pauses 0 15000", *options, prefix=limited))
            assert ranks[-1].stdout.readline()
        (node,) = node_processes(unprivileged)
        assert (
            0
            < Path(f"/proc/{node}/maps").read_text().count("[perf_event]")
            <= os.sysconf("SC_NPROCESSORS_CONF")
        )
    finally:
        finish(ranks)
    assert sampled_ranks(unprivileged, "minor_part") == set(range(1, 64))


def test_a_rank_in_a_pid_namespace_of_its_own_is_sampled(ergon):
    inside = ["unshare", "--pid", "--fork", "--mount-proc"]
    if ergon.execute(*inside, "true").returncode != 0:
        pytest.skip("needs the right to make a pid namespace")
    ranks = []
    try:
        for rank, prefix in enumerate([(), inside]):
            ranks.append(start_rank(ergon, rank, 2, "pauses 0 50000", prefix=prefix))
            assert ranks[-1].stdout.readline()
        assert not ergon.report("--by", "function").warned("stack-sampler-died")
    finally:
        finish(reversed(ranks))
    assert sampled_ranks(ergon, "minor_part") == {0, 1}


@pytest.mark.parametrize(("limit", "share"), [("tiny", 0.4), ("the allowance", 0.85)])
def test_the_program_keeps_its_share_of_the_users_perf_pages(unprivileged, limit, share):
    allowance = int(Path("/proc/sys/kernel/perf_event_mlock_kb").read_text()) * 1024 * os.cpu_count()
    size = 65536 if limit == "tiny" else allowance
    # A user that no other test is.
    user = ["setpriv", f"--reuid={100_000 + os.getpid()}", "--regid=65534", "--clear-groups"]
    alone = Ergon(unprivileged.directory, unprivileged.build, ["prlimit", f"--memlock={size}", *user])
    if alone.execute("true").returncode != 0:
        pytest.skip("needs the right to set a limit and a user")
    printed = alone("run", "-q", "-o", "run", "--", *workload(alone, "allowance 1 100000")).stdout
    assert figures(printed)["allowance"] > share * allowance
    assert Samples(alone).time("major_part") > 0


def test_a_sampler_that_is_held_up_counts_what_it_lost_and_keeps_the_states_right(ergon):
    with paused(ergon, "pauses 2 400000") as process:
        first_ns = next_figure(process, goes_on=False)
        (node,) = node_processes(ergon)
        os.kill(node, signal.SIGSTOP)
        try:
            lost_ns = next_figure(process)
        finally:
            os.kill(node, signal.SIGCONT)
        time.sleep(0.2)
        last_ns = next_figure(process)
    samples = Samples(ergon)
    samples.assert_near(first_ns + lost_ns + last_ns)
    assert 0.5 * lost_ns < samples.time("[lost]") < 1.5 * lost_ns
    assert samples.time("major_part") > 0.7 * last_ns
    wall_ns = samples.time("[all]", "wall")
    assert sum(
        samples.time("[all]", metric) for metric in ("task-clock", "off-cpu", "cpu-wait")
    ) == pytest.approx(wall_ns, rel=0.2)


@pytest.mark.parametrize("victim", ["the node process", "ergon run and the program"])
def test_a_kill_loses_at_most_the_last_second(ergon, victim):
    with paused(ergon, "pauses 1 200000") as process:
        before_ns = next_figure(process, goes_on=False)
        time.sleep(1)
        (node,) = node_processes(ergon)
        if victim == "the node process":
            os.kill(node, signal.SIGKILL)
            wait_until(lambda: any(map(is_sampling, set(node_processes(ergon)) - {node})))
            after_ns = next_figure(process)
        else:
            os.killpg(process.pid, signal.SIGKILL)
            wait_until(lambda: not node_processes(ergon))
            after_ns = 0
    samples = Samples(ergon)
    samples.assert_near(before_ns, "minor_part")
    samples.assert_near(after_ns, "major_part")


def is_sampling(node):
    return "[perf_event]" in Path(f"/proc/{node}/maps").read_text()


def test_a_32_bit_program_has_its_innermost_frame(ergon):
    source = ".globl _start\n.type _start,@function\n_start: mov $400000000,%ecx\n1: dec %ecx\njnz 1b\n"
    (ergon.directory / "old.s").write_text(
        source + "mov $1,%eax\nxor %ebx,%ebx\nint $0x80\n.size _start,.-_start\n"
    )
    if ergon.execute("sh", "-c", "cc -m32 -nostdlib -static old.s -o old && ./old").returncode != 0:
        pytest.skip("cannot build and run a 32-bit x86 program here")
    assert ergon("run", "-q", "-o", "run", "--", "./old").returncode == 0
    samples = Samples(ergon)
    assert samples.time("_start", column="self") > 0.7 * samples.time()
