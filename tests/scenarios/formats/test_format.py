"""Runs written from docs/format.md alone, so that the reader is held to the page and not to the writer."""

import json
import random
import struct

import pytest
import zstandard
from forge import SAMPLER, Run, begin, block, end, fields, sized, typed
from nodes.test_archive import blocks_of, take_number

EVENTS = ["cycles", "instructions", "LLC-loads", "LLC-load-misses"]


def counts(cycles, instructions, loads=0, misses=0, missed_ns=0):
    return typed(8, 0b101111, cycles, instructions, loads, misses, missed_ns)


def meta_entries():
    return [
        (2, fields(7, 1, 0, 1000, 5000, 1, "somewhere", "aarch64", "prog", "0.1.0", 0, 0)),
        *((3, fields(index, 1, 1, name, name, "", 0, 0, 0, "", 0)) for index, name in enumerate(EVENTS)),
        (4, fields(1, "outer")),
        (4, fields(2, "inner")),
        (5, fields(1, 0, 1)),
        (8, fields("prog")),
        (99, b"a kind from a later release"),
        (10, fields(1, 0, 9000, 1, 12345)),
    ]


def spans_payload(records):
    """Two ticks to the nanosecond, by the block's start and close; the stored rate is wrong on purpose."""
    slots = [fields(0, 2, 0, index, 0) for index in range(4)] + [fields(1, 0, 1, 0, 0), fields(2, 0, 0, 0, 0)]
    prologue = fields(7, 0, "main", 10_000, 1000, 5000, 9 << 32, 100, 0, 0, 6) + b"".join(slots) + fields(0)
    return struct.pack("<QQQ", 0, 26_000, 9000) + prologue + b"".join(records)


def write_run(directory, entries, payload):
    process = directory / "run/host-somewhere/7"
    process.mkdir(parents=True, exist_ok=True)
    (directory / "run/ergon-run").write_text(
        "ergon run format 1\nid 0x1\ncreated_ns 5\ncreator_pid 7\nlater 1\n"
    )
    (process / "meta").write_bytes(b"".join(block(*entry) for entry in entries))
    (process / "0-0.seg").write_bytes(block(1, payload))


def nested(missed_ns=0):
    return [
        *(begin(200, 1), counts(100, 50), begin(400, 2), counts(999, 999), typed(4, 600), typed(5, 800)),
        *(
            counts(300, 900, 40, 10, missed_ns),
            end(2000),
            end(20),
            typed(11, 1, 1000, 7, 0, 700, 200),
            typed(6, 60),
        ),
    ]


def test_a_run_written_from_the_specification(ergon):
    write_run(ergon.directory, meta_entries(), spans_payload(nested()))
    report = ergon.report()
    assert (report.run["complete"], report.warnings, report.run["own_ns"]) == (True, [], 300)
    assert [report[unit, "time"]["total"] for unit in ("inner", "outer", "[all]")] == [1000, 1210 + 500, 1740]
    assert (report["outer", "cycles"]["total"], report["outer", "cycles"]["self"]) == (400, 100)
    report.assert_adds_up()


def test_the_short_forms_mean_the_same_as_the_long_ones(ergon):
    records = nested()
    records[1] = struct.pack("<B6H", 25 << 3, 0b101111, 100, 50, 0, 0, 0)
    records[4] = struct.pack("<BH", 26 << 3, 600)
    documents = []
    for each in (nested(), records):
        write_run(ergon.directory, meta_entries(), spans_payload(each))
        documents.append(ergon.report().document)
    assert documents[0] == documents[1]


def test_ratios_appear_when_both_events_do(ergon):
    write_run(ergon.directory, meta_entries(), spans_payload(nested()))
    ratios = {(r["unit"], r["ratio"]): (r["total"], r["self"]) for r in ergon.report().document["ratios"]}
    assert ratios["outer", "IPC"] == (2.375, 0.5)
    assert ratios["outer", "LLC-load-miss-rate"] == (0.25, None)
    lines = ergon("report", "--sort", "IPC").stdout.splitlines()
    assert lines[4].split()[-2:] == ["IPC", "LLC-load-miss-rate"]
    assert (lines[5].split()[0], lines[5].split()[-2:]) == ("inner", ["3.00", "25.0%"])


@pytest.mark.parametrize(
    ("missed_ns", "total", "method"), [(750, 1200, "estimated"), (1000, None, "unavailable")]
)
def test_time_without_a_counter_is_scaled_and_marked(ergon, missed_ns, total, method):
    write_run(ergon.directory, meta_entries(), spans_payload(nested(missed_ns)))
    row = ergon.report()["inner", "cycles"]
    assert (row["total"], row["method"], row["min"], row["ci_low"]) == (total, method, None, None)


def test_forged_contents_with_good_checksums_never_crash_the_reader(ergon):
    mutations = random.Random(1)

    def mutate(data):
        data = bytearray(data)
        for _ in range(mutations.choice([0, 1, 1, 4])):
            at = mutations.randrange(len(data))
            data[at : at + mutations.randrange(2)] = mutations.choice(
                [b"\0", b"\xff" * 9, mutations.randbytes(1)]
            )
        return bytes(data)

    for _ in range(150):
        entries = [
            (kind, mutate(data) if mutations.random() < 0.1 else data) for kind, data in meta_entries()
        ]
        write_run(ergon.directory, entries, mutate(spans_payload(nested())))
        options = mutations.choice([["--tree"], ["--by", "thread"], ["--by", "path", "--format", "json"]])
        result = ergon("report", "run", *options)
        assert result.returncode == 0, result.stderr
        result = ergon(
            "report", "run", "--by", "phase", "--slowest", "2", "--from", "500ns", "--to", "1500ns"
        )
        assert result.returncode == 0 or "ran for only" in result.stderr, result.stderr


def write_steps(directory, later):
    """Each step is 10 ms of `solve` and 30 ms of its own, drawing 100 W. `later` adds all that format 2 has
    room for."""
    run = Run(directory)
    process = run.process()
    process.counter("bytes")
    process.slots += [fields(99, 0, 0, 0, 0), fields(0, 99, 0, 0, 0)] * later  # a role, and a source
    process.device(0, "")
    key, value = process.unit("shape"), process.unit("[64, 3]")

    def more(*records):
        process.records += records if later else []

    for step in range(60):
        process.begin("step")
        more(typed(20, key, value), sized(33, 1, step, 0, 0, 0), sized(1000, "anything"), sized(12, 99, 0, 1))
        process.now += 30_000_000
        if later:
            more(sized(1001, 5, ticks=process.ticks()))
        process.begin("solve")
        more(typed(21, key, 1 << 40))
        process.now += 10_000_000
        process.counted(7)
        process.end()
        start_ns = process.now - 5_000_000
        process.records.append(
            sized(11, process.path("io"), start_ns, process.pid, 0, 5_000_000, 0, *[3] * later)
        )
        launch = (process.path("step", "scale"), process.pid, 0, 1, 0, step + 1, 1, start_ns, 1000, 0, 0, 0)
        process.dispatches.append(sized(17, *launch, *[0, 1, 300] * later))
        if step % 25 == 0:
            process.close_block()
            more(sized(32, 1, key, value))
        process.end()
    if later:
        process.entries += [(29, fields(1, 0, key, value)), (33, fields(1, 2, 0, 77, "world"))]
    process.write()
    sampler = run.process(role=SAMPLER)
    package = sampler.channel("package-0")
    for tick in range(49):
        sampler.sample(process.start_ns + tick * 50_000_000, {package: tick * 5_000_000})
    sampler.write()
    if later:
        other = run.process(role=9)
        other.entries.pop()
        other.write()
        (other.directory / "0-0.seg").write_bytes(block(99, fields(0, process.now, 1, 1, 1, 0, 1, 0, 1000)))


def outputs_of(ergon, name):
    report = json.loads(ergon("report", name, "--by", "path", "--format", "json", check=True).stdout)
    timeline = ergon("export", name, "--format", "chrome", "-o", "-", check=True)
    return report["rows"], report["warnings"], report["run"]["complete"], timeline.stdout, timeline.stderr


def test_what_a_later_release_adds_changes_no_figure(ergon):
    write_steps(ergon.directory / "run", later=False)
    write_steps(ergon.directory / "later", later=True)
    report = ergon.report()
    assert report.calls == dict.fromkeys(("step", "solve", "io", "scale"), 60) and report.run["complete"]
    assert [report["step", "time"]["self"], report["solve", "bytes"]["total"]] == [60 * 30_000_000, 60 * 7]
    assert report["step", "energy"]["total"] == pytest.approx(240)
    assert outputs_of(ergon, "later") == outputs_of(ergon, "run")


def test_device_work_of_a_later_kind_keeps_its_time(ergon):
    process = Run(ergon.directory / "run").process()
    process.device(0, "")
    work = (process.path("fill"), process.pid, 0, 1, 99, 0, 1, process.now, 1000, 0, 0, 0)
    process.dispatches.append(sized(17, *work))
    process.write()
    report = ergon.report()
    assert report.calls == {"fill": 1} and report.run["complete"]
    assert [row["total"] for row in report.document["rows"] if row["unit"] == "fill"] == [1000]


def test_a_record_that_is_longer_than_its_block_is_damage(ergon):
    process = Run(ergon.directory / "run").process()
    process.span("whole", 5)
    process.records.append(typed(22, 1000, 4000))
    process.write()
    report = ergon.report()
    assert report.calls == {"whole": 1} and not report.run["complete"]


def parts_of(data, has_tags):
    at = 0
    while at < len(data):
        tag, at = take_number(data, at) if has_tags else (None, at)
        length, at = take_number(data, at)
        yield tag, data[at : at + length]
        at += length


def test_a_summary_may_have_sections_and_fields_of_a_later_release(ergon):
    ergon.record("repeat:3 [ b:outer phase:one b:inner e:inner phase:two e:outer ]")
    asked = [[], ["--by", "phase"], ["--slowest", "2"]]
    before = [ergon.report(*options).document for options in asked]
    (path,) = ergon.directory.glob("run/*/summary")
    blocks = []
    for kind, payload in blocks_of(path.read_bytes()):
        if kind == 28:
            frame = payload[take_number(payload, take_number(payload, 0)[1])[1] :]
            item = b""
            for _, process in parts_of(zstandard.decompress(frame), has_tags=False):
                sections = [*parts_of(process, has_tags=True), (70, b"label sets"), (300, b"")]
                longer = b"".join(fields(tag, len(body) + 2) + body + b"\1\2" for tag, body in sections)
                item += fields(len(longer)) + longer
            payload = fields(0, len(item)) + zstandard.compress(item)
        blocks.append((kind, payload))
    assert 28 in dict(blocks)
    path.write_bytes(b"".join(block(*entry) for entry in blocks))
    assert [ergon.report(*options).document for options in asked] == before


def test_a_program_does_not_record_into_a_run_of_an_earlier_format(ergon):
    age = "sed -i 's/format [0-9]*/format 1/' run/ergon-run"
    result = ergon(
        "run",
        "--no-archive",
        "-o",
        "run",
        "--",
        "sh",
        "-c",
        f'{age}; exec "$@"',
        "sh",
        *ergon.steps("b:a e:a"),
    )
    assert result.returncode == 0
    report = ergon.report()
    assert not report.run["complete"] and report.calls == {}
    # The launcher of that format knows no marks, so it is sent plain words.
    stored = b"".join(path.read_bytes() for path in ergon.directory.glob("run/**/*") if path.is_file())
    assert b"(drive) was not recorded" in stored
