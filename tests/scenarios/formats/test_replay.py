"""Every block of a run, through tests/programs/replayed.c."""

import json
import re
import subprocess

import pytest
import zstandard
from launchers import wait_until
from support import clean_environment

SPANS = 200_000
WORK = f"repeat:{SPANS} [ b:a jitter e:a ]"
SMALL = ["--segment-size", "4K"]
WHOLE = {"readings": 0, "gaps": 0, "backwards": 0, "dropped": 0, "unfinished": 0, "damage": ""}


def replay(ergon):
    return json.loads(ergon.execute(ergon.build / "tests/programs/replayed", "run", check=True).stdout)


@pytest.mark.parametrize("options", [[], ["--no-archive"]])
def test_each_span_comes_once_from_every_thread_and_process(ergon, options):
    ergon.record(f"fork [ {WORK} ] thread [ {WORK} ] {WORK} join wait", options=SMALL + options)
    assert replay(ergon) == WHOLE | {"begins": 3 * SPANS}


def test_a_killed_programs_tail_comes_too(ergon):
    ergon.record(f"{WORK} raise:9", options=SMALL, status=-9)
    assert replay(ergon) == WHOLE | {"begins": SPANS, "unfinished": 1}


def test_samples_come_too(ergon):
    ergon.record("b:a sleep:20000 e:a", options=["--sample", "--sample-period", "5"])
    found = replay(ergon)
    assert found["readings"] > 0
    assert found | {"readings": 0} == WHOLE | {"begins": 1}


def test_dropped_detail_is_no_damage(ergon):
    ergon.record(f"repeat:10 [ {WORK} ]", options=["--max-size", "64K"])
    found = replay(ergon)
    assert found["dropped"] == ergon.report().run["archive"]["dropped_segments"] > 0
    assert found["begins"] < 10 * SPANS
    assert found["damage"] == ""


def test_damage_to_a_volume_costs_one_segment(ergon):
    ergon.record(WORK, options=SMALL)
    [volume] = ergon.directory.glob("run/*/detail-0")
    data = bytearray(volume.read_bytes())
    # A segment starts with its process's name. The stack sampler has far fewer than the program.
    segments = [found.start() + 16 for found in re.finditer(rb"ERGB.{8}\x15\0", data, re.DOTALL)]
    frames = [bytes(data[data.index(b"\x28\xb5\x2f\xfd", at) :]) for at in segments]
    items = [zstandard.ZstdDecompressor().decompressobj().decompress(frame) for frame in frames]
    names = [item.partition(b"\0")[0] for item in items]
    data[segments[names.index(max(names, key=names.count))] + 4] ^= 1
    volume.write_bytes(data)
    found = replay(ergon)
    assert (found["gaps"], found["backwards"]) == (1, 0)
    assert SPANS / 2 < found["begins"] < SPANS
    assert "detail-0 is damaged" in found["damage"]


def test_what_a_killed_archiver_appended_is_not_read(ergon):
    ergon.record(WORK, options=SMALL)
    [volume] = ergon.directory.glob("run/*/detail-0")
    volume.write_bytes(volume.read_bytes() + b"junk" + volume.read_bytes())
    assert replay(ergon) == WHOLE | {"begins": SPANS}


def test_segments_that_are_archived_during_a_replay_are_found_there(ergon):
    # The shell keeps the job open, and the program stops itself with its last segment still raw.
    steps = " ".join(map(str, ergon.steps(f"{WORK} raise:19")))
    command = [
        ergon.binary,
        "run",
        "-q",
        "-o",
        "run",
        "--",
        "sh",
        "-c",
        f"{steps} & read -r _; kill -9 $!; wait",
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": ergon.directory, "text": True}
    with subprocess.Popen(command, env=clean_environment(), **pipes) as job:
        wait_until(lambda: list(ergon.directory.glob("run/*/*/*.seg")) and replay(ergon)["begins"] == SPANS)
        with subprocess.Popen([ergon.build / "tests/programs/replayed", "run", "wait"], **pipes) as reader:
            assert reader.stdout.readline() == "waiting\n"
            job.communicate()
            wait_until(lambda: not list(ergon.directory.glob("run/*/*/*.seg")))
            found = json.loads(reader.communicate()[0])
    assert found == WHOLE | {"begins": SPANS, "unfinished": 2}
