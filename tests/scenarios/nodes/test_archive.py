"""Long runs: segments are folded and compressed while the program runs, and the oldest are dropped."""

import os
import random
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

import pytest
import zstandard
from live import running, wait_for

SMALL = ["--segment-size", "4K"]
STEP = "b:step repeat:40000 [ b:a b:b jitter e:b e:a ] e:step"


def files_of(directory):
    return sorted(path for path in directory.rglob("*") if path.is_file())


def apparent_size(directory):
    return int(subprocess.check_output(["du", "-sb", directory]).split()[0])


def keeps_only_open_segments(run):
    """In the first lane of the program and of the stack sampler."""
    directories = [segment.parent for segment in run.glob("*/*/0-*.seg")]
    return len(directories) == len(set(directories)) == 2


def blocks_of(data):
    at = 0
    while at < len(data):
        length, kind = struct.unpack_from("<IH", data, at + 8)
        yield kind, data[at + 16 : at + 16 + length]
        at += 16 + length


def take_number(data, at):
    value = shift = 0
    while data[at] & 128:
        value, shift, at = value | (data[at] & 127) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1


def archived_blocks(run):
    """The payloads of the blocks in the volumes, as docs/format.md has them."""
    items = []
    for volume in sorted(run.glob("*/detail-*"), key=lambda path: int(path.name.split("-")[1])):
        for payload in (payload for kind, payload in blocks_of(volume.read_bytes()) if kind == 21):
            offset, at = take_number(payload, 0)
            items += [] if offset else [b""]
            items[-1] += zstandard.decompress(payload[take_number(payload, at)[1] :])
    for item in items:
        at = item.index(0) + 1
        for _ in range(3):
            at = take_number(item, at)[1]
        yield from (payload for _, payload in blocks_of(item[at:]))


def node_process_of(launcher):
    for child in Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text().split():
        try:
            if (
                "(ergon-node) Z" not in (stat := Path(f"/proc/{child}/stat").read_text())
                and "(ergon-node)" in stat
            ):
                return int(child)
        except OSError:
            continue
    return None


def test_a_finished_run_has_a_few_files_and_is_smaller(ergon):
    script = "repeat:30 [ thread [ repeat:3000 [ b:a e:a ] ] ] join repeat:5 [ fork [ b:c e:c ] ] wait"
    report = ergon.profile(script)
    run = ergon.directory / "run"
    assert [path.name for path in files_of(run)] == ["ergon-run", "detail-0", "summary"]
    assert (report.calls, report.run["complete"]) == ({"a": 90_000, "c": 5}, True)
    assert apparent_size(run) < sum(map(len, archived_blocks(run))) / 2


def test_the_cap_holds_and_totals_stay_whole(ergon):
    """A volume may pass its quarter of the cap by a segment, so the cap is that of several."""
    report = ergon.profile(f"b:all repeat:60 [ {STEP} ] e:all", options=["--max-size", "1M"])
    run = ergon.directory / "run"
    assert 2**19 < apparent_size(run) <= 2**20 and len(files_of(run)) <= 7
    assert report.calls == {"all": 1, "step": 60, "a": 2_400_000, "b": 2_400_000}
    assert report.run["complete"] and report.warnings == [] and report.run["archive"]["dropped_segments"] > 0
    report.assert_adds_up()
    sequences = [struct.unpack_from("<Q", payload)[0] for payload in archived_blocks(run)]
    assert sequences[0] > 0 and sequences == list(range(sequences[0], sequences[-1] + 1))
    assert "oldest detail was dropped" in ergon("report", "run").stdout


def test_a_cap_that_the_totals_exceed_is_told(ergon):
    report = ergon.profile("names:30000", options=["--max-size", "64K"])
    assert len(report.calls) == 30_000 and report.warned("over-max-size")


@pytest.mark.parametrize(
    "options", [["-e", "task-clock,page-faults"], ["-g", "page-faults", "-g", "task-clock"]]
)
def test_folding_in_many_steps_gives_what_one_fold_of_the_same_segments_does(perf, options):
    """The consumer keeps the raw files. The program waits for the archiver, which so takes several steps."""
    work = "repeat:50000 [ b:a b:a b:b e:b e:a e:a ] touch:50 "
    work += "current:0 thread [ assist:0 b:w touch:9 e:w assisted ] join"
    script = (
        f"b:whole ab:1:async {work} input counter:bytes b:late phase:stw allocate:5 {work} input "
        f"phase:other {work} e:late ae:1 {work} e:stray e:whole b:never {work}"
    )
    # Links, as the launcher may write its last entry after the last segment is handed over.
    keep = 'mkdir -p raw && (cd "$ERGON_RUN" && cp -RPlf . ../raw 2>/dev/null; true)'
    with running(perf, script, *options, *SMALL, "--on-segment", f"{keep} # $1") as process:
        for stage in (1, 2):
            wait_for(lambda stage=stage: perf.report().calls.get("w") == stage)
            wait_for(lambda: keeps_only_open_segments(perf.directory / "run"))
            process.stdin.write(b"x")
    raw = perf.directory / "raw"
    for path in [*raw.glob("*/summary*"), *raw.glob("*/detail-*"), *raw.glob("*/*/*.buf")]:
        path.unlink()
    for by in ("unit", "path", "thread", "phase"):
        archived, direct = perf.report("--by", by), perf.report("--by", by, directory="raw")
        assert direct.run["archive"]["kept_segments"] == 0
        assert (archived.rows, archived.warnings) == (direct.rows, direct.warnings)


def test_a_live_run_is_archived_and_reported(ergon):
    with running(ergon, f"b:outer repeat:5 [ {STEP} ] input e:outer", *SMALL):
        wait_for(lambda: ergon.report().calls.get("step") == 5)
        wait_for(lambda: keeps_only_open_segments(ergon.directory / "run"))
        report = ergon.report()
        assert report.calls == {"outer [open]": 1, "step": 5, "a": 200_000, "b": 200_000}
        assert report.warned("still-running") and report.run["archive"]["kept_segments"] > 5


def test_a_segment_closes_by_age(ergon):
    with running(ergon, "repeat:4 [ b:a sleep:260000 e:a ] input", "--segment-age", "0.1"):
        wait_for(lambda: ergon.report().run["archive"]["kept_segments"] >= 2)


def test_reports_made_while_the_archiver_works_never_lose_or_repeat_a_span(ergon):
    with running(ergon, f"repeat:30 [ fork [ {STEP} ] wait {STEP} sleep:20000 ] input", *SMALL):
        seen = 0
        while seen < 60:
            report = ergon.report()
            assert report.calls.get("step", 0) >= seen
            seen = report.calls.get("step", 0)
            assert 40_000 * seen <= report.calls.get("a", 0) <= 40_000 * (seen + 2)
            assert [code for code in report.codes if code not in ("still-running", "spans-never-ended")] == []


def test_each_segment_is_handed_over_once_and_can_be_reported(ergon):
    (ergon.directory / "kept").mkdir()
    consumer = 'echo "$1" >> log; cp "$1" kept/'
    report = ergon.profile(f"repeat:12 [ {STEP} ]", options=["--max-size", "128K", "--on-segment", consumer])
    kept = files_of(ergon.directory / "kept")
    assert (
        len(kept) == len((ergon.directory / "log").read_text().split()) == sum(report.run["archive"].values())
    )
    assert report.run["archive"]["dropped_segments"] > 0 and not list(ergon.directory.glob("run/*/handed"))
    parts = [ergon.report(directory=path) for path in kept]
    assert sum(part.calls.get(unit, 0) for part in parts for unit in ("b", "b [partial]")) == 480_000
    assert parts[0].warned("one-segment")


def test_the_path_is_added_to_a_command_that_does_not_name_it(ergon):
    ergon.record("b:a e:a", options=["--on-segment", "ls >> log"])
    assert (ergon.directory / "log").read_text().strip().endswith("-0-000000.seg")


def test_segments_that_the_consumer_refuses_are_kept(ergon):
    report = ergon.profile(STEP, options=[*SMALL, "--on-segment", "echo no room >&2; exit 3 #"])
    assert report.warned("on-segment-failed", status=3) and report.calls["a"] == 40_000
    (handed,) = ergon.directory.glob("run/*/handed")
    assert len(list(handed.glob("*.seg"))) == report.run["archive"]["kept_segments"]
    assert "no room" in (handed / "output").read_text()


def test_the_program_does_not_wait_for_the_archiver(ergon):
    consumer = "while ! test -e finished; do sleep 0.05; done #"
    command = ["sh", "-c", '"$@" && touch finished', "sh", *ergon.steps(f"repeat:10 [ {STEP} sleep:60000 ]")]
    assert (
        ergon(
            "run", "-q", "-o", "run", "--max-size", "64K", "--on-segment", consumer, "--", *command
        ).returncode
        == 0
    )
    assert ergon.report().calls["step"] == 10 and apparent_size(ergon.directory / "run") <= 65_536


def test_killing_the_archiver_loses_and_repeats_nothing(ergon):
    chance = random.Random(1)
    consumer = 'echo "$1" >> log'
    with running(
        ergon, f"repeat:6 [ repeat:4 [ {STEP} ] input ]", *SMALL, "--no-stacks", "--on-segment", consumer
    ) as process:
        for _ in range(6):
            log = ergon.directory / "log"
            size = log.stat().st_size if log.exists() else 0
            wait_for(lambda size=size, log=log: log.exists() and log.stat().st_size > size)
            time.sleep(chance.uniform(0, 0.03))
            os.kill(wait_for(lambda: node_process_of(process)), signal.SIGKILL)
            process.stdin.write(b"x")
    report = ergon.report()
    assert (report.calls["a"], report.run["complete"]) == (24 * 40_000, True)
    handed = log.read_text().split()
    sequences = [struct.unpack_from("<Q", payload)[0] for payload in archived_blocks(ergon.directory / "run")]
    assert sequences == list(range(len(set(handed)))) and len(handed) == len(sequences)


def test_a_killed_programs_last_records_are_archived(ergon):
    ergon.record("b:open b:a e:a raise:9", options=["--no-stacks"], status=-9)
    report = ergon.report()
    assert (report.calls, report.run["complete"]) == ({"open [open]": 1, "a": 1}, False)
    assert len(files_of(ergon.directory / "run")) == 3
    assert len(list(archived_blocks(ergon.directory / "run"))) == 1


def test_many_changes_of_phase_stay_small(ergon):
    report = ergon.profile(
        "repeat:5000 [ phase:stw b:mark e:mark phase:other ]", options=["--max-size", "64K"]
    )
    assert {"name": "stw", "entries": 5000} in report.run["phases"] and report.warnings == []


def test_a_damaged_summary_is_named_and_the_rest_of_it_is_used(ergon):
    ergon.record("repeat:4 [ fork [ b:child e:child ] wait ]")
    (summary,) = ergon.directory.glob("run/*/summary")
    whole = summary.read_bytes()
    chance = random.Random(2)
    for cut in (False, True) * 10:
        at = chance.randrange(len(whole))
        summary.write_bytes(whole[:at] + (b"" if cut else bytes([whole[at] ^ 4]) + whole[at + 1 :]))
        report = ergon.report()
        assert report.warned("summary-*", state="is damaged") and not report.run["complete"]
        assert cut or report.calls["child"] >= 3


def test_a_full_disk_leaves_the_segments_as_they_are(private_mounts):
    ergon = private_mounts("mkdir -p small && mount -t tmpfs -o size=1M none small")
    fill = '"$@"; cat /dev/zero > small/filler 2>/dev/null; true'
    run = [ergon.binary, "run", "-q", "-o", "small/run", "--", "sh", "-c", fill, "sh", *ergon.steps(STEP)]
    assert ergon.execute("sh", "-c", '"$@" && cp -r small/run run', "sh", *run).returncode == 0
    assert ergon.report().calls["a"] == 40_000


def test_an_archived_run_can_be_moved(ergon):
    report = ergon.profile(STEP)
    shutil.move(ergon.directory / "run", ergon.directory / "elsewhere")
    assert ergon.report(directory="elsewhere").rows == report.rows
