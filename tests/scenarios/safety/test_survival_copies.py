"""No file is counted twice, and no file keeps a report from ending."""

import json
import os
import re
import shutil
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest
from comparing import Diff
from forge import block, fields
from live import running, wait_for
from support import Report
from surviving import preloading
from test_survival_damage import (  # noqa: F401 (fixtures)
    CALLS,
    JOULES,
    WORK,
    block_starts,
    copy_of,
    name_of,
    program_of,
    runs,
    sampler_of,
)

# ruff: noqa: F811 (fixtures)


def drawn(ergon):
    result = ergon("export", "run", "--format", "chrome", "-o", "-")
    names = [
        event["name"] for event in json.loads(result.stdout)["traceEvents"] if event.get("cat") == "cpu_op"
    ]
    return {unit: names.count(unit) for unit in CALLS}


@pytest.mark.parametrize("kind", ["raw", "archived"])
def test_a_file_that_holds_itself_twice_counts_once(ergon, copy_of, kind):
    run = copy_of(kind)
    whole = ergon.report()
    for file in run.glob("host-*/**/*"):
        if file.is_file():
            file.write_bytes(file.read_bytes() * 2)
    report = ergon.report()
    assert report.calls == drawn(ergon) == CALLS
    assert (report.rows, report.run) == (whole.rows, whole.run)


def test_a_repeated_entry_of_a_meta_file_counts_once(ergon):
    script = "phase:x b:a touch:50 e:a pause resume phase:y b:a touch:20 e:a pause sleep:2000 resume"
    ergon.record(script, options=["--no-archive"])
    whole = [ergon.report("--by", view).rows for view in ("unit", "phase")]
    for meta in ergon.directory.glob("run/*/*/meta"):
        data = meta.read_bytes()
        starts = [*block_starts(data), len(data)]
        entries = [data[start:end] for start, end in zip(starts, starts[1:], strict=False)]
        meta.write_bytes(b"".join([*entries[:-1], *entries[1:]]))
    assert [ergon.report("--by", view).rows for view in ("unit", "phase")] == whole


def test_a_repeated_item_of_a_summary_does_not_make_up_for_a_lost_one(ergon, copy_of):
    (summary,) = copy_of("archived").glob("*/summary")
    data = summary.read_bytes()
    starts = [*block_starts(data), len(data)]
    items = [data[start:end] for start, end in zip(starts, starts[1:], strict=False)]
    for index in range(len(items) - 2):
        summary.write_bytes(b"".join([*items[: index + 1], items[index], *items[index + 2 :]]))
        report = ergon.report()
        assert report.calls == CALLS and report.warned("summary-*", state="is damaged")
        assert report["[all]", "energy"]["total"] == JOULES


@pytest.mark.parametrize("kind", ["raw", "archived"])
def test_a_copied_host_is_left_out(ergon, copy_of, kind):
    (host,) = copy_of(kind).glob("host-*")
    whole = {view: ergon.report("--by", view) for view in ("unit", "node")}
    shutil.copytree(host, f"{host} (copy)")
    host.with_name(f"{host.name}.link").symlink_to(host)
    for view in whole:
        report = ergon.report("--by", view)
        assert (report.rows, report.run) == (whole[view].rows, whole[view].run)
        assert report.warned("*copy*", file="(copy)") and report.warned("*copy*", file=".link")
    assert drawn(ergon) == CALLS


def test_copied_processes_and_lanes_are_left_out(ergon, copy_of):
    run = copy_of("raw")
    whole = ergon.report()
    program, sampler = program_of(run), sampler_of(run)
    shutil.copytree(program, f"{program}.bak")
    shutil.copytree(sampler, sampler.with_name("4999999"))
    for name in ("01-2.seg", "7-0.seg"):
        shutil.copy(program / "1-2.seg", program / name)
    report = ergon.report()
    assert report.rows == whole.rows and report.run["complete"] and drawn(ergon) == CALLS
    assert all(report.warned("*copy*", file=name) for name in (".bak", "4999999", "7-0.seg"))


def test_a_copied_repeat_is_no_evidence(ergon):
    ergon("bench", "-o", "base", "--warmup", "0", "--runs", "2", "--", *ergon.steps("b:a e:a"), check=True)
    shutil.copytree(ergon.directory / "base/1", ergon.directory / "base/3")
    (ergon.directory / "base/latest").symlink_to("2")
    diff = Diff(ergon, sides=("base", "base"))
    assert diff.document["base"]["runs"] == 2 and diff.warned(
        "run-is-a-copy", file="base/latest", other="base/2"
    )


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a directory away")
def test_another_users_host_is_left_out(ergon, copy_of):
    (host,) = copy_of("archived").glob("host-*")
    ergon.record("b:planted e:planted", output="other")
    planted = next(ergon.directory.glob("other/host-*")).rename(host.with_name("host-planted"))
    os.chown(planted, 65534, 65534)
    report = ergon.report()
    assert report.calls == CALLS and report.warned("foreign-host", file="host-planted")


def replace_with(make):
    def harm(file):
        file.unlink()
        make(file)

    return harm


def append_false_headers(file):
    """Each would cost the checksum of a megabyte."""
    header = b"ERGB" + struct.pack("<IIHH", 0, 1 << 20, 1, 0)
    file.write_bytes(file.read_bytes() + header * 150_000)


def expand_without_end(file):
    """Pieces of one item, which would take 50 GB. A zstd frame of four run-length blocks is 512 KiB."""
    size = 512 << 10
    runs_of_zeros = b"".join(
        (last | 2 | size // 4 << 3).to_bytes(3, "little") + b"\0" for last in (0, 0, 0, 1)
    )
    frame = struct.pack("<IBI", 0xFD2FB528, 0xA0, size) + runs_of_zeros
    file.write_bytes(b"".join(block(18, fields(i * size, 1 << 40) + frame) for i in range(100_000)))


ENDLESS = {
    "sparse": lambda file: os.truncate(file, 1 << 40),
    "pipe": replace_with(os.mkfifo),
    "device": replace_with(lambda file: file.symlink_to("/dev/zero")),
    "loop": replace_with(lambda file: file.symlink_to(file)),
    "directory": replace_with(os.mkdir),
    "headers": append_false_headers,
}


@pytest.mark.parametrize("harm", ENDLESS)
@pytest.mark.parametrize("kind", ["killed", "archived"])
def test_no_file_keeps_a_report_from_ending(ergon, copy_of, kind, harm):
    for file in [file for file in copy_of(kind).glob("host-*/**/*") if file.is_file()]:
        ENDLESS[harm](file)
    result = ergon("report", "run", "--format", "json", timeout=30)
    assert result.returncode == 0
    calls = {row["unit"]: row["calls"] for row in json.loads(result.stdout)["rows"] if row["unit"] in CALLS}
    assert calls == (CALLS if harm in ("sparse", "headers") else {})
    assert calls or "cannot be read" in result.stdout
    assert ergon("export", "run", "--format", "chrome", "-o", "-", timeout=30).returncode in (0, 2)


def test_an_item_cannot_take_all_memory(ergon, copy_of):
    (summary,) = copy_of("archived").glob("*/summary")
    expand_without_end(summary)
    report = ergon.report()
    assert report.calls == CALLS and report.warned("summary-*", file=name_of(summary), state="is damaged")


def test_blocks_after_a_hole_are_found(ergon, copy_of):
    segment = program_of(copy_of("raw")) / "1-2.seg"
    data = segment.read_bytes()
    with segment.open("wb") as file:
        file.seek((1 << 39) + 4090)
        file.write(data)
    assert ergon.report().calls == CALLS


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_segment_is_removed_only_once_what_stands_for_it_is_on_the_disk(ergon):
    calls = "trace=fsync,pwrite64,rename,renameat,renameat2,unlink,unlinkat"
    ergon.prefix = ["strace", "-f", "-y", "-qq", "-s0", "-o", "calls", "-e", calls]
    until_archived = "system:while [ -e run/*/*/1-0.seg ]; do sleep 0.05; done"
    steps = ["b:main", *WORK.split(), until_archived, "e:main"]
    ergon.record(steps, options=["--segment-size", "4K"], env={"ASAN_OPTIONS": "detect_leaks=0"})
    unsynced = set()
    synced = []
    removed = 0
    has_summary = False
    for line in (ergon.directory / "calls").read_text().splitlines():
        if match := re.search(r"(pwrite64|fsync)\(\d+<(.*?)>", line):
            name = re.sub(r"host-.*", "host", os.path.basename(match[2]))
            if match[1] == "fsync":
                unsynced.discard(name)
                synced.append(name)
            elif name.startswith(("summary", "detail")):
                unsynced.add(name)
        elif re.search(r'rename.*/summary"', line):
            # The first stands for nothing.
            assert not unsynced - {"host"} or not has_summary, line
            has_summary = True
            unsynced.add("host")
        elif re.search(r'unlink.*\.seg"', line):
            assert not unsynced and {"summary.new", "detail-0", "meta"} <= set(synced), line
            removed += 1
    # Besides the program's, there are those of stack samples.
    assert removed > 6


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_short_command_without_segments_waits_for_no_disk(ergon):
    ergon.prefix = ["strace", "-f", "-y", "-qq", "-o", "calls", "-e", "trace=fsync,getdents64"]
    ergon("run", "-q", "-o", "run", "--", "true", env={"ASAN_OPTIONS": "detect_leaks=0"}, check=True)
    calls = (ergon.directory / "calls").read_text()
    assert "getdents64" in calls and "fsync" not in calls


def test_a_segment_that_is_archived_under_a_reader_is_not_called_damaged(ergon):
    """The reader lists one segment. There are several by the time that it opens that one, and then none."""

    def has(name):
        return list(ergon.directory.glob(name))

    script = "repeat:60000 [ b:a e:a ] input repeat:200000 [ b:a e:a ] system:>ready input"
    holds = preloading("hold_reader") | {"HOLD_1": "*/summary", "HOLD_2": "*.seg"}
    with (
        running(ergon, script, "-e", "time", "--segment-size", "4K", "--no-stacks") as program,
        ThreadPoolExecutor() as pool,
    ):
        wait_for(lambda: has("run/*/*/*.seg"))
        reader = pool.submit(ergon, "report", "run", "--format", "json", env=holds)
        (held,) = wait_for(lambda: has("held-1"))
        program.stdin.write(b"x")
        wait_for(lambda: has("ready"))
        held.unlink()
        (held,) = wait_for(lambda: has("held-2"))
        wait_for(lambda: not has("run/*/*/0-[01].seg"))
        held.unlink()
        report = Report(json.loads(reader.result().stdout))
    assert report.calls["a"] == 260_000 and not report.warned("*", file=".seg")
