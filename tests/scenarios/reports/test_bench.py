"""ergon bench, and the report of its directory."""

import os
import platform
import signal
import subprocess

import pytest
from comparing import forge_bench
from forge import MS
from live import Terminal, wait_for
from sensors import Sysfs
from support import clean_environment, exact_faults
from warning_codes import is_printed

# Each run of it has the next number, from 1, as $n.
COUNTING = "echo >>count; n=$(wc -l <count); "


def bench(ergon, *arguments, runs=2, warmup=0, **more):
    return ergon("bench", "-o", "run", "--runs", str(runs), "--warmup", str(warmup), *arguments, **more)


def entries(ergon):
    return sorted(os.listdir(ergon.directory / "run"))


@exact_faults
def test_warm_ups_are_thrown_away_and_the_rest_give_means_and_intervals(ergon):
    script = COUNTING + f"{ergon.drive} b:a touch:${{n}}0 e:a print:ran"
    result = bench(ergon, "-e", "page-faults", "--", "sh", "-c", script, runs=3, warmup=2)
    assert (result.returncode, result.stdout) == (0, "ran\n" * 5)
    assert "3 runs" in result.stderr and "40 +-62%" in result.stderr and "ergon:" not in result.stderr
    assert entries(ergon) == ["1", "2", "3", "ergon-bench"]
    report = ergon.report()
    row = report["a", "page-faults"]
    assert [row[key] for key in ("calls", "total", "self", "min", "max")] == [1, 40, 40, 30, 50]
    margin = 4.303 * 10 / 3**0.5  # t from a printed table
    assert (row["ci_low"], row["ci_high"]) == pytest.approx((40 - margin, 40 + margin), abs=0.01)
    assert (report.run["runs"], report.run["complete"], report.warnings) == (3, True, [])
    assert ergon.report(directory="run/2")["a", "page-faults"]["total"] == 40


def test_by_default_it_makes_eleven_runs_in_a_directory_that_is_then_the_newest(ergon):
    ergon.record("b:older e:older")
    result = ergon("bench", "-q", "--", *ergon.steps("b:a e:a print:ran"))
    assert (result.returncode, result.stdout, result.stderr) == (0, "ran\n" * 11, "")
    assert "ergon-runs/0001: 10 runs" in ergon("report").stdout
    headers = [
        ergon("report", place, "--format", "csv").stdout.split()[0] for place in ("run", "ergon-runs/0001")
    ]
    assert headers[0] == headers[1]
    ergon("run", "-q", "--", *ergon.steps("b:later e:later"))
    assert "later" in ergon("report").stdout


def test_its_report_sorts_filters_and_counts_an_absent_unit_as_zero(ergon):
    runs = [{"top/big": 9 * MS, "often": [MS] * 3, "rare": 4 * MS}, {"top/big": 7 * MS, "often": [MS] * 3}]
    forge_bench(ergon.directory / "run", runs)
    assert ergon.report().calls == {"big": 1, "often": 3, "rare": 0.5, "top": 1}
    assert ergon.report()["rare", "time"]["total"] == 2 * MS
    assert list(ergon.report().calls) == ["big", "often", "rare", "top"]
    assert list(ergon.report("--sort", "calls", "--top", "1").calls) == ["often"]
    assert list(ergon.report("--sort", "total", "--exclude", "big").calls) == ["top", "often", "rare"]
    assert list(ergon.report("--by", "path", "--filter", "^top").calls) == ["top;big", "top"]


@pytest.mark.parametrize(
    "arguments",
    [
        "report --slowest 1",
        "report --format mmtk",
        "report --sort time.p50",
        "export --format rocprof-csv -o out",
    ],
)
def test_what_needs_one_run_points_to_a_repeat_for_which_it_works(ergon, arguments):
    forge_bench(ergon.directory / "run", [{"a": MS}] * 2, kernel="k")
    result = ergon(*arguments.split(), "run")
    assert result.returncode == 2 and "such as run/1" in result.stderr
    assert ergon(*arguments.split(), "run/1").returncode == 0


def test_it_takes_groups_and_the_passes_of_an_input_file(ergon):
    (ergon.directory / "in.yaml").write_text("jobs:\n- pmc: [page-faults]\n- pmc: [context-switches]\n")
    result = bench(ergon, "-i", "in.yaml", "--", *ergon.steps("b:a e:a print:ran"), warmup=1)
    assert (result.returncode, result.stdout) == (0, "ran\n" * 6)
    assert [ergon.report()["a", event]["measured"] for event in ("page-faults", "context-switches")] == [1, 1]
    groups = ["-g", "page-faults", "-g", "context-switches", "--interval", "1", "-o", "rotated"]
    assert bench(ergon, *groups, "--", *ergon.steps("repeat:40 [ b:a touch:1 e:a ]")).returncode == 0
    assert ergon.report(directory="rotated")["a", "page-faults"]["method"] == "estimated"


def test_each_repeat_is_sampled(ergon):
    sysfs = Sysfs(ergon.directory / "sys")
    counter = sysfs.zone(0, "package-0").path
    script = COUNTING + f"echo $((n * n * 1000000)) 1<>{counter}"
    assert bench(ergon, "--sample", "--", "sh", "-c", script, warmup=1, env=sysfs.env).returncode == 0
    assert ergon.report()["[all]", "energy"]["total"] == (3 + 5) / 2


def test_every_repeat_starts_as_a_run_would(ergon):
    script = "echo $LD_PRELOAD $ASAN_OPTIONS; ls /proc/self/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status"
    alone = ergon("run", "-q", "--", "sh", "-c", script).stdout
    assert bench(ergon, "--", "sh", "-c", script, warmup=1).stdout == alone * 3


def test_input_from_a_file_is_rewound_and_a_pipe_is_warned_of(ergon):
    (ergon.directory / "data").write_text("skipped kept\n")
    with open(ergon.directory / "data", "rb", buffering=0) as data:
        data.seek(len("skipped "))
        assert bench(ergon, "--", "cat", stdin=data, warmup=1).stdout == "kept\n" * 3
    out, into = os.pipe()
    os.write(into, b"once")
    os.close(into)
    assert is_printed("stdin-is-pipe", ergon("bench", "--runs", "1", "--", "cat", stdin=out).stderr)
    os.close(out)


@pytest.mark.parametrize(("ending", "cause"), [("exit 3", "status 3"), ("kill -KILL $$", "signal 9")])
def test_a_failing_command_stops_it_and_does_not_count(ergon, ending, cause):
    result = bench(ergon, "--", "sh", "-c", COUNTING + f"[ $n -lt 3 ] || {ending}", runs=5)
    assert result.returncode == 2 and "run 3 of 5" in result.stderr and cause in result.stderr
    assert entries(ergon) == ["1", "2", "ergon-bench", "unfinished"]
    assert ergon.report().warned("bench-incomplete", runs=2, planned=5) and not ergon.report().run["complete"]
    assert ergon("report", "run/unfinished").returncode == 0


def test_a_child_that_outlives_a_repeat_is_recorded_in_it(ergon):
    late = f"(until [ -e go ]; do sleep 0.02; done; exec {ergon.drive} b:late e:late) >/dev/null 2>&1 &"
    result = bench(ergon, "--", "sh", "-c", late)
    (ergon.directory / "go").touch()
    assert result.returncode == 0
    wait_for(lambda: ergon.report().calls == {"late": 1})


def test_a_failed_warm_up_leaves_nothing_to_compare(ergon):
    result = bench(ergon, "--", "false", warmup=1)
    assert result.returncode == 2 and "warm-up 1 of 1" in result.stderr
    result = ergon("diff", "run", "run")
    assert result.returncode == 2 and "no finished run" in result.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupt_keeps_the_finished_repeats(ergon, number):
    script = COUNTING + "[ $n -lt 3 ] || { touch waiting; exec cat; }"
    with subprocess.Popen(
        [ergon.binary, "bench", "-o", "run", "--warmup", "0", "--", "sh", "-c", script],
        cwd=ergon.directory,
        env=clean_environment(),
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_for((ergon.directory / "waiting").exists)
        os.killpg(process.pid, number)
        assert process.wait() == -number
        assert number == signal.SIGKILL or "run: 2 runs" in process.stderr.read()
    assert ergon.report().run["runs"] == 2


def test_a_terminal_is_told_how_far_it_has_got(ergon):
    with Terminal([ergon.binary, "bench", "--runs", "2", "--", "true"], ergon.directory) as terminal:
        assert terminal.finish() == 0
        assert "warm-up 1 of 1" in terminal.output and "run 2 of 2, about " in terminal.output


def test_nothing_is_overwritten(ergon):
    assert bench(ergon, "--", "true").returncode == 0
    assert "overwrites nothing" in bench(ergon, "--", "true").stderr
    assert ergon("run", "-o", "run", "--", "true").returncode == 125
    assert bench(ergon, "-o", "run/1", "--", "true").returncode == 2
    assert entries(ergon) == ["1", "2", "ergon-bench"]


@pytest.mark.parametrize(
    ("arguments", "env", "cause"),
    [
        ("--runs 0 -- true", {}, "from 1"),
        ("--warmup -1 -- true", {}, "from 0"),
        ("--runs 2", {}, "'ergon bench -- ./a.out'"),
        ("-e page-fault -- true", {}, "page-faults"),
        ("-- no-such-program", {}, "could not start"),
        ("-- true", {"OMPI_COMM_WORLD_RANK": 0, "OMPI_COMM_WORLD_SIZE": 2}, "one rank"),
    ],
)
def test_bad_input_names_its_cause_and_leaves_no_bench(ergon, arguments, env, cause):
    result = ergon("bench", *arguments.split(), env=env)
    assert result.returncode == 2 and cause in result.stderr
    assert not list(ergon.directory.glob("ergon-runs/*"))


def test_a_bench_of_a_newer_format_is_refused(ergon):
    forge_bench(ergon.directory / "run", [{"a": MS}])
    (ergon.directory / "run/ergon-bench").write_text("ergon bench format 2\n")
    result = ergon("report", "run")
    assert result.returncode == 2 and "newer ergon" in result.stderr


def test_a_run_records_its_machine_with_or_without_the_launcher(ergon):
    ergon.record("b:a e:a")
    ergon.execute(*ergon.steps("b:a e:a"), env={"ERGON": 1, "ERGON_OUTPUT": "alone"})
    (machine,) = ergon.report().run["machines"]
    assert ergon.report(directory="alone").run["machines"] == [machine]
    assert (machine["architecture"], machine["kernel"]) == (platform.machine(), platform.release())
    assert machine["cpus"] == os.cpu_count()
    with open("/proc/cpuinfo") as cpus:
        assert f": {machine['cpu_model'].split(' part ')[-1]}\n" in cpus.read()
