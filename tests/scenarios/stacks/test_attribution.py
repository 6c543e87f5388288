"""Where `ergon report` says that native code's CPU time went, against the program's own clock and perf."""

import http.server
import re
import shutil
import threading
from collections import Counter

import pytest
from runtimes import NO_LEAK_CHECK, find
from support import UNHOOKED
from symbols import PROGRAMS, build_id, compiled, needs_libiberty, split_off, symbol_addresses, tool

SHORT = "gcc -O2 -g -DRUN_NS=100000000"


def record(ergon, *command, options=(), **variables):
    """Returns the CPU time of each part, as the program measured it."""
    arguments = ("run", "-q", "-o", "run", "--stacks=997", *UNHOOKED, *options, "--", *command)
    result = ergon(*arguments, env=NO_LEAK_CHECK | variables)
    assert result.returncode == 0, result.stderr
    times = Counter()
    for name, ns in re.findall(r"^(.*)\t(\d+)$", result.stdout, re.MULTILINE):
        times[name] += int(ns)
    return times


def sampled(ergon, by="function"):
    rows = ergon.report("--by", by).rows
    return {row[by]: row for row in rows if row["metric"] == "task-clock" and row["total"]}


def notes(ergon):
    return ergon.report("--by", "function").warned("no-symbols")


def assert_within_interval(row, ns):
    """Twice the 95% interval is four standard deviations. The interval is of the total."""
    assert row["method"] == "sampled"
    margin = row["ci_high"] - row["ci_low"]
    assert abs(row["self"] - ns) <= margin < row["total"], (row, ns)


@pytest.mark.parametrize(
    ("source", "command"),
    [
        ("timed.c", "gcc -O2 -g"),
        ("timed.cpp", "g++ -O2 -g -fuse-ld=gold"),
        ("timed.cpp", "clang++ -O2 -g"),
        pytest.param("timed.rs", "rustc -O -g -Csymbol-mangling-version=v0", marks=needs_libiberty),
        pytest.param("timed.rs", "rustc -O -g", marks=needs_libiberty),
    ],
)
def test_functions_that_time_themselves_are_within_their_intervals(ergon, tmp_path, source, command):
    times = record(ergon, compiled(tmp_path, source, command))
    rows = sampled(ergon)
    assert len(times) >= 2
    for name, ns in times.items():
        assert_within_interval(rows[name], ns)


def test_lines_are_within_their_intervals_and_need_no_binary_afterwards(ergon, tmp_path):
    program = compiled(tmp_path, "timed.c")
    times = record(ergon, program)
    program.unlink()
    rows = sampled(ergon, "line")
    source = (PROGRAMS / "timed.c").read_text().splitlines()
    assert len(times) == 3
    for name, ns in times.items():
        number = next(number for number, text in enumerate(source, 1) if f"line: {name}" in text)
        assert_within_interval(rows[f"{PROGRAMS}/timed.c:{number}"], ns)


@pytest.mark.parametrize("options", [[], ["--no-archive"]])
def test_a_run_holds_no_bytes_of_the_stack(ergon, tmp_path, options):
    record(ergon, compiled(tmp_path, "secret.c"), options=options)
    assert "keep_secret" in sampled(ergon)
    files = [path for path in (tmp_path / "run").rglob("*") if path.is_file()]
    stored = b"".join(path.read_bytes() for path in files)
    # The secret is 4 KiB of noise, another for each sample, so no compression could hide it.
    samples = ergon.report("--by", "function").run["samples"]["on_cpu"]
    assert samples > 100 and len(stored) < 20_000 + 50 * samples and b"SECRET" not in stored


def test_the_vdso_has_its_functions(ergon, tmp_path):
    record(ergon, compiled(tmp_path, "secret.c"), "clock")
    rows = sampled(ergon)
    in_clock = sum(rows[name]["self"] for name in ("clock_gettime", "[vdso]", "[kernel]") if name in rows)
    assert in_clock > 0.6 * rows["[all]"]["total"] and not notes(ergon)


def test_a_program_that_is_deleted_and_replaced_keeps_its_own_names(ergon, tmp_path):
    compiled(tmp_path, "timed.c", SHORT)
    compiled(tmp_path, "timed.c", f"{SHORT} -Dcloned=renamed", name="second")
    compiled(tmp_path, "timed.c", f"{SHORT} -Dcloned=deleted", name="third")
    script = "./program; mv second program; ./program; exec 3<third; rm third; /proc/self/fd/3"
    record(ergon, "sh", "-c", script)
    assert {"cloned", "renamed", "deleted"} <= set(sampled(ergon)) and not notes(ergon)


@pytest.mark.parametrize("damage", ["stripped", "truncated"])
def test_a_binary_with_no_symbols_has_a_row_for_each_function_and_one_note(ergon, tmp_path, damage):
    program = compiled(tmp_path, "timed.c", SHORT)
    starts = {at for name, at in symbol_addresses(program).items() if name.startswith(("caller", "cloned"))}
    tool(*(["strip"] if damage == "stripped" else ["truncate", "-s", "-3000"]), program)
    record(ergon, program)
    rows = sampled(ergon)
    busy = {name for name, row in rows.items() if (row["self"] or 0) > rows["[all]"]["total"] / 8}
    assert busy - {"[kernel]"} == {f"program+{start:#x}" for start in starts}
    (note,) = notes(ergon)
    assert note["fields"]["binaries"].startswith("program (")
    assert ("stripped" in note["text"]) == (damage == "stripped")


def test_a_debug_file_is_found_by_build_id_under_the_programs_own_root(ergon, private_mounts, tmp_path):
    private_mounts("mount -t tmpfs none /usr/lib/debug")
    # Its root goes with it, so it must still be there when its first sample is named.
    program = compiled(tmp_path, "timed.c", "gcc -O2 -g -DRUN_NS=700000000")
    identity = build_id(program)
    split_off(program, tmp_path / "debug" / ".build-id" / identity[:2] / f"{identity[2:]}.debug")
    record(ergon, "unshare", "-m", "sh", "-c", "mount --bind debug /usr/lib/debug && ./program")
    assert {"inlined", "cloned"} <= set(sampled(ergon))


@pytest.fixture
def debuginfod(tmp_path):
    """A server on loopback for the files under tmp_path/served. Gives its URL, and what it was asked for."""
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=tmp_path / "served")

        def log_message(self, *_):
            asked.append(self.path)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


@pytest.mark.parametrize("options", [[], ["--debuginfod"]])
def test_debuginfod_is_contacted_only_when_asked_for(ergon, tmp_path, debuginfod, options):
    if "libdebuginfod.so.1" not in tool("/sbin/ldconfig", "-p"):
        pytest.skip("needs libdebuginfod1, which 'make deps' installs")
    url, asked = debuginfod
    program = compiled(tmp_path, "timed.c", SHORT)
    path = f"/buildid/{build_id(program)}/debuginfo"
    split_off(program, tmp_path / f"served{path}")
    variables = {"DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": tmp_path / "cache", "no_proxy": "127.0.0.1"}
    record(ergon, program, options=options, **variables)
    if options:
        assert path in asked and "cloned" in sampled(ergon) and not notes(ergon)
        assert any("timed.c:" in line for line in sampled(ergon, "line"))
    else:
        assert not asked and "cloned" not in sampled(ergon)


def test_shares_of_lammps_agree_with_perfs(perf, tmp_path):
    lammps = find("lammps", "/usr/bin/lmp")
    if not shutil.which("perf"):
        pytest.skip("needs linux-perf, which 'make deps' installs")
    # Both watch the same execution. perf's own time is not LAMMPS's.
    sampler = ["perf", "record", "-qNB", "--no-bpf-event", "-o", "perf.data", "-ecpu-clock:u", "-F1009", "--"]
    script = [lammps, "-in", PROGRAMS / "melt.lmp", "-var", "steps", "200", "-log", "none"]
    record(perf, *sampler, *script, DEBUGINFOD_URLS="", OMP_NUM_THREADS=1)
    listing = perf.execute(
        "perf", "script", "-i", "perf.data", "-F", "ip,sym", env={"DEBUGINFOD_URLS": ""}
    ).stdout
    theirs = Counter(re.findall(r"LAMMPS_NS::\S+", listing))
    ours = {name: row["self"] or 0 for name, row in sampled(perf).items() if name.startswith("LAMMPS_NS::")}
    assert theirs.total() > 200
    for name, count in theirs.most_common(2):
        share = count / theirs.total()
        deviation = (2 * share * (1 - share) / theirs.total()) ** 0.5
        assert ours[name] / sum(ours.values()) == pytest.approx(share, abs=4 * deviation)
