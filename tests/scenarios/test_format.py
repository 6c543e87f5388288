"""Runs written from docs/format.md alone, so that the reader is held to the page and not to the writer."""

import random
import struct

import pytest
from forge import block, fields, typed

EVENTS = ["cycles", "instructions", "LLC-loads", "LLC-load-misses"]


def begin(ticks, unit):
    return struct.pack("<I", 1 | unit << 1 | ticks << 13)


def end(ticks):
    return struct.pack("<H", 0b010 | ticks << 3)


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


def test_ratios_appear_when_both_events_do(ergon):
    write_run(ergon.directory, meta_entries(), spans_payload(nested()))
    ratios = {(r["unit"], r["ratio"]): (r["total"], r["self"]) for r in ergon.report().document["ratios"]}
    assert ratios["outer", "IPC"] == (2.375, 0.5)
    assert ratios["outer", "LLC-load-miss-rate"] == (0.25, None)
    lines = ergon("report", "--sort", "IPC").stdout.splitlines()
    assert lines[3].split()[-2:] == ["IPC", "LLC-load-miss-rate"]
    assert (lines[4].split()[0], lines[4].split()[-2:]) == ("inner", ["3.00", "25.0%"])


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
