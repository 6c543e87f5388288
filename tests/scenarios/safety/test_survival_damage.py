"""A report uses all that is sound in a damaged run, and names the files that are not."""

import json
import os
import random
import shutil
import struct

import pytest
from forge import crc32c
from formats.test_replay import replay
from live import running, wait_for
from support import Ergon
from surviving import ROTATED, SAMPLED, one_sensor
from warning_codes import DAMAGE

# Each thread's shift is one block, and so one segment of the second lane.
SHIFTS = 5
SHIFT = 1000
WORK = " ".join(f"thread [ repeat:{SHIFT} [ b:s{i} e:s{i} ] ] join" for i in range(SHIFTS))
CALLS = {f"s{i}": SHIFT for i in range(SHIFTS)} | {"main": 1, "child": 1, "last": 1}
JOULES = 30


def record(directory, *options, ending="", status=0):
    variables, counter = one_sensor(directory)
    heat = f"system:echo {JOULES}000000 > new && mv new '{counter.path}'"
    steps = [
        "b:main",
        *WORK.split(),
        heat,
        *f"sleep:30000 e:main fork [ b:child e:child ] wait b:last e:last {ending}".split(),
    ]
    options = [*ROTATED, *SAMPLED, "--segment-size", "4K", *options]
    Ergon(directory).record(steps, None, options, status, env=variables)
    return directory / "run"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return {
        "raw": record(tmp_path_factory.mktemp("raw"), "--no-archive"),
        "killed": record(tmp_path_factory.mktemp("killed"), "--no-archive", ending="raise:9", status=-9),
        "archived": record(tmp_path_factory.mktemp("archived")),
    }


@pytest.fixture
def copy_of(runs, ergon):
    def copy(kind):
        shutil.rmtree(ergon.directory / "run", ignore_errors=True)
        return shutil.copytree(runs[kind], ergon.directory / "run")

    return copy


def flip(data, at):
    return data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :]


def block_starts(data):
    at = 0
    while at < len(data):
        yield at
        at += 16 + struct.unpack_from("<I", data, at + 8)[0]


def cut_inside_a_block(data, at):
    return data[: at + (data.startswith(b"ERGB") and at in block_starts(data))]


# What a bad disk, a bad copy or a lost write does at a place in a file.
HARMS = {
    "flipped": flip,
    "cut": cut_inside_a_block,
    "zeroed": lambda data, at: data[: max(at - 16, 0)].ljust(len(data), b"\0"),
    "overwritten": lambda data, at: data[:at] + random.Random(at).randbytes(200) + data[at + 200 :],
}


def spoil(file, harm, at=None):
    data = file.read_bytes()
    file.write_bytes(HARMS[harm](data, len(data) // 2 if at is None else at))


def program_of(run):
    return next(run.glob("*/*/1-0.seg")).parent


def sampler_of(run):
    return next(file for file in run.glob("*/*/0-0.seg") if file.read_bytes()[12] == 15).parent


def name_of(file):
    return str(file).rpartition("/run/")[2]


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("kind", ["raw", "killed", "archived"])
def test_harm_to_any_file_is_named_and_no_span_is_made_up(ergon, copy_of, kind, harm):
    run = copy_of(kind)
    chance = random.Random(f"{kind} {harm}")
    for file in sorted(run.glob("host-*/**/*")):
        if file.is_dir():
            continue
        whole = file.read_bytes()
        has_stack_samples = file.suffix == ".seg" and whole[12] == 32
        spoil(file, harm, chance.randrange(len(whole) - 1))
        report = ergon.report()
        # Only a report that needs samples reads them.
        harmed = ergon.report("--by", "function") if has_stack_samples else report
        assert harmed.warned(*DAMAGE, file=name_of(file)), (file, harmed.warnings)
        assert not harmed.run["complete"] or file.name.startswith("detail-"), file
        assert all(calls <= CALLS[unit] for unit, calls in report.calls.items() if unit in CALLS), file
        assert sum(report.calls.values()) >= sum(CALLS.values()) - SHIFT, (file, report.calls)
        file.write_bytes(whole)


@pytest.mark.parametrize("harm", [*HARMS, "emptied", "removed"])
def test_a_bad_segment_costs_only_its_own_spans(ergon, copy_of, harm):
    segment = program_of(copy_of("raw")) / "1-2.seg"
    if harm in HARMS:
        spoil(segment, harm)
    else:
        segment.write_bytes(b"") if harm == "emptied" else segment.unlink()
    report = ergon.report()
    assert report.calls == {unit: calls for unit, calls in CALLS.items() if unit != "s2"}
    assert {warning["fields"]["file"] for warning in report.warned("*", file=".seg")} == {name_of(segment)}
    assert not report.run["complete"] and report["[all]", "energy"]["total"] == JOULES
    report.assert_adds_up()


@pytest.mark.parametrize("name", ["1-0.seg", f"1-{SHIFTS - 1}.seg", "0-0.seg", "meta"])
def test_a_missing_first_or_last_file_is_told_by_its_process(ergon, copy_of, name):
    program = program_of(copy_of("raw"))
    (program / name).unlink()
    report = ergon.report()
    assert not report.run["complete"] and report.warned(*DAMAGE, file=name_of(program))
    assert sum(report.calls.values()) >= sum(CALLS.values()) - SHIFT


@pytest.mark.parametrize("data", [None, b"", b"ERGB"])
def test_a_launcher_that_has_lost_its_only_file_is_missed(ergon, copy_of, data):
    (meta,) = (file for file in copy_of("raw").glob("*/*/meta") if not any(file.parent.glob("*.seg")))
    replace(meta, data)
    report = ergon.report()
    assert report.calls == CALLS and not report.run["complete"] and report.warned(*DAMAGE, file=name_of(meta))


def test_an_empty_directory_is_in_the_making_only_while_it_is_new_and_its_pid_lives(ergon, copy_of):
    empty = program_of(copy_of("raw")).with_name(str(os.getpid()))
    empty.mkdir()
    assert ergon.report().run["complete"]
    os.utime(empty, (0, 0))
    assert ergon.report().warned("meta-missing", file=name_of(empty))


@pytest.mark.parametrize("options", [[], ["--no-archive"]])
def test_a_stray_segment_with_a_huge_index_delays_nobody(ergon, options):
    stray = "system:cd run/*/$PPID; touch 1-4000000000.seg 1-4294967295.seg"
    ergon.record(["b:main", *WORK.split(), "e:main", stray], options=options)
    report = ergon.report()
    assert sum(report.calls.values()) == SHIFTS * SHIFT + 1
    assert report.warned("segment-range-missing", file="1-1.seg", more=3999999998)


@pytest.fixture
def long_segment(ergon):
    ergon.record(
        "b:outer repeat:400000 [ b:a e:a ] e:outer b:last e:last", options=["--no-archive", "--no-stacks"]
    )
    return next(ergon.directory.glob("run/*/*/*.seg"))


def test_a_flipped_bit_loses_one_block_of_a_segment(ergon, long_segment):
    spoil(long_segment, "flipped")
    report = ergon.report()
    assert report.warned("file-damaged", file=long_segment.name) and not report.run["complete"]
    assert 350_000 < report.calls["a"] < 400_000
    assert (report.calls["outer [partial]"], report.calls["last"]) == (1, 1)
    report.assert_adds_up()


def test_a_truncated_segment_gives_its_whole_blocks(ergon, long_segment):
    spoil(long_segment, "cut")
    report = ergon.report()
    assert report.warned("file-damaged", file=long_segment.name) and 100_000 < report.calls["a"] <= 200_000


def test_every_byte_of_a_dead_writers_buffer_is_checked(ergon, copy_of):
    """On a slow machine, all before the last span may have come of age and left the buffer."""
    buffer = program_of(copy_of("killed")) / "0.buf"
    whole = buffer.read_bytes()
    for at in [*range(0, 88, 4), len(whole) - 1]:
        buffer.write_bytes(flip(whole, at))
        report = ergon.report()
        assert (
            report.warned("buffer-damaged", "file-damaged", file=name_of(buffer))
            and "last" not in report.calls
        ), at


@pytest.mark.parametrize("blocks_kept", [1, 0, None])
def test_telemetry_that_ends_early_at_a_blocks_edge_is_told(ergon, copy_of, blocks_kept):
    sampler = sampler_of(copy_of("raw"))
    for segment in sorted(sampler.glob("*.seg"))[0 if blocks_kept is None else 1 :]:
        segment.unlink()
    if blocks_kept is not None:
        data = (sampler / "0-0.seg").read_bytes()
        (sampler / "0-0.seg").write_bytes(data[: list(block_starts(data))[blocks_kept]])
    report = ergon.report()
    assert (
        report.calls == CALLS and not report.run["complete"] and report.warned(*DAMAGE, file=name_of(sampler))
    )


def test_a_bad_volume_leaves_the_totals_whole_and_the_other_segments_in_a_timeline(ergon):
    # The largest block must be a shift's, and one of stack samples can be larger.
    (volume,) = record(ergon.directory, "--no-stacks").glob("*/detail-0")
    whole = ergon.report()
    data = volume.read_bytes()
    starts = [*block_starts(data), len(data)]
    spoil(
        volume,
        "flipped",
        max(zip(starts[1:], starts, strict=False), key=lambda ends: ends[0] - ends[1])[0] - 1,
    )
    assert ergon.report().rows == whole.rows
    for view in ("unit", "rank", "node"):
        assert ergon.report("--by", view).warned(*DAMAGE, file=name_of(volume), effect="totals are whole")
    result = ergon("export", "run", "--format", "chrome", "-o", "-")
    drawn = [
        event["name"] for event in json.loads(result.stdout)["traceEvents"] if event.get("cat") == "cpu_op"
    ]
    assert sorted(drawn.count(f"s{i}") for i in range(SHIFTS)) == [0] + [SHIFT] * (SHIFTS - 1)
    assert name_of(volume) in result.stderr


def spoilt_summaries(whole):
    """Each item is lost alone, and with all that follow it. None stands for no file."""
    for start in block_starts(whole):
        yield from (flip(whole, start + 20), whole[:start])
    yield None


def replace(file, data):
    file.unlink(missing_ok=True) if data is None else file.write_bytes(data)


def in_any_order(report):
    """The threads and processes that are folded again come after the others."""
    return {key: pytest.approx(row, rel=1e-4, abs=1e-5) for key, row in report.index.items()}


@pytest.mark.parametrize("view", ["path", "thread"])
def test_a_damaged_summary_is_folded_again_from_the_detail(ergon, copy_of, view):
    (summary,) = copy_of("archived").glob("*/summary")
    whole = ergon.report("--by", view)
    assert whole.run["complete"] and ergon.report()["[all]", "energy"]["total"] == JOULES
    for data in spoilt_summaries(summary.read_bytes()):
        replace(summary, data)
        report = ergon.report("--by", view)
        assert report.index == in_any_order(whole)
        assert report.warned("summary-rebuilt", file=name_of(summary)) and not report.run["complete"]
        assert len(report.warnings) == len(whole.warnings) + 1, report.warnings


def test_a_timeline_needs_no_summary(ergon, copy_of):
    next(copy_of("archived").glob("*/summary")).unlink()
    result = ergon("export", "run", "--format", "chrome", "-o", "-")
    drawn = [
        event["name"] for event in json.loads(result.stdout)["traceEvents"] if event.get("cat") == "cpu_op"
    ]
    assert {unit: drawn.count(unit) for unit in CALLS} == CALLS and "summary is missing" in result.stderr


def test_a_lost_summary_of_a_capped_run_gives_the_detail_that_was_left(ergon):
    """The threads are few: each has a histogram in the summary, which could take the whole cap."""
    script = "repeat:60 [ thread [ repeat:10000 [ b:a jitter e:a ] ] join ] thread [ b:last e:last ] join"
    ergon.record(script, options=["--max-size", "256K", "--segment-size", "4K"])
    left = replay(ergon)["begins"]
    next(ergon.directory.glob("run/*/summary")).unlink()
    report = ergon.report()
    assert report.warned("summary-rebuilt-in-part", state="is missing") and not report.run["complete"]
    assert (report.calls["last"], report.calls["a"]) == (1, left - 1) and left < 600_000


def test_a_live_runs_damaged_summary_is_folded_from_its_volumes_and_segments(ergon):
    with running(ergon, f"b:main {WORK} input e:main", "--segment-size", "4K"):
        wait_for(lambda: ergon.report().run["archive"]["kept_segments"] == SHIFTS - 1)
        wait_for(lambda: len(list(ergon.directory.glob("run/*/*/1-*.seg"))) == 1)
        shutil.copytree(ergon.directory / "run", ergon.directory / "copy")
    (summary,) = ergon.directory.glob("copy/*/summary")
    for data in spoilt_summaries(summary.read_bytes()):
        replace(summary, data)
        report = ergon.report(directory="copy")
        assert report.calls == {f"s{i}": SHIFT for i in range(SHIFTS)} | {"main [open]": 1}
        assert report.warned("summary-*")


@pytest.mark.parametrize("kind", ["killed", "archived"])
@pytest.mark.parametrize("text", [None, b"", b"ergon run format 1\nid 0x", b"\xff" * 90])
def test_a_run_outlasts_its_marker(ergon, copy_of, kind, text):
    replace(copy_of(kind) / "ergon-run", text)
    report = ergon.report()
    assert report.calls == CALLS and report.warned("marker-unusable") and not report.run["complete"]


def test_a_run_that_has_lost_its_marker_is_not_overwritten(ergon, copy_of):
    (copy_of("archived") / "ergon-run").unlink()
    ergon.record("b:a e:a", status=125)
    assert ergon.report().calls == CALLS


@pytest.mark.parametrize(("old", "new"), [(b"\n", b"\r\n"), (b"ergon run", b"\xef\xbb\xbfergon run")])
def test_a_marker_saved_by_an_editor_still_opens(ergon, copy_of, old, new):
    marker = copy_of("archived") / "ergon-run"
    marker.write_bytes(marker.read_bytes().replace(old, new))
    report = ergon.report()
    assert report.calls == CALLS and report.run["complete"]


def test_a_bench_outlasts_its_marker(ergon):
    ergon("bench", "-o", "bench", "--warmup", "0", "--runs", "2", "--", *ergon.steps("b:a e:a"), check=True)
    (ergon.directory / "bench/ergon-bench").write_text("")
    result = ergon("report", "bench", "--format", "json")
    assert result.returncode == 0 and "ergon-bench is damaged" in result.stdout


@pytest.mark.parametrize(
    "command", ["report run", "export run --format chrome -o out", "top run -n 1", "diff run run"]
)
def test_a_newer_format_is_refused_by_version(ergon, copy_of, command):
    (copy_of("archived") / "ergon-run").write_text("ergon run format 99\n")
    result = ergon(*command.split())
    assert (result.returncode, result.stdout) == (2, "") and "format version 99" in result.stderr
    assert not (ergon.directory / "out").exists()


def test_a_newest_run_of_a_newer_format_is_not_passed_over(ergon):
    for _ in range(2):
        ergon("run", "-q", "--", *ergon.steps("b:a e:a"), check=True)
    marker = sorted(ergon.directory.glob("*/*/ergon-run"))[-1]
    marker.write_text(marker.read_text().replace("format ", "format 9"))
    result = ergon("report")
    assert result.returncode == 2 and "format version 9" in result.stderr


def test_a_handed_segment_of_a_newer_format_is_refused_by_version(ergon):
    ergon.record("b:a e:a", options=["--on-segment", 'cp "$1" kept'])
    data = bytearray((ergon.directory / "kept").read_bytes())
    data[16] = 99
    struct.pack_into("<I", data, 4, crc32c(data[8 : list(block_starts(data))[1]]))
    (ergon.directory / "kept").write_bytes(data)
    result = ergon("report", "kept")
    assert result.returncode == 2 and "format version 99" in result.stderr
