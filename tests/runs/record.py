"""Records the stored runs of the built ergon's format, and their reports, into tests/runs/format-N.

Run it once for a new format, after `make test`, as root or where user namespaces are allowed.
It leaves the runs that are there, since a released format's must stay.
tests/scenarios/formats/test_stored_runs.py knows the work below.
"""

import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "scenarios"))

from launchers import by_variables  # noqa: E402
from sensors import Sysfs  # noqa: E402
from stored import STORED, current_format, reports_of  # noqa: E402
from support import BUILD, Ergon, clean_environment  # noqa: E402

HOST = "node1"

WORK = """
    counter:bytes
    thread [ b:ready e:ready post:0
        repeat:3 [ await:1 assist:0 touch:4 allocate:40 b:packet touch:1 allocate:5 e:packet assisted post:0 ]
    ] await:0
    repeat:3 [
        b:step touch:2 allocate:1 ab:1:request phase:stw
        b:collect touch:10 allocate:100 current:0 post:1 await:0 e:collect
        phase:other ae:1 e:step
    ] join
    b:walk touch:1 allocate:10 b:walk touch:2 allocate:20 e:walk e:walk
    pause b:warm touch:9 allocate:9 e:warm resume
    e:stray warn:remark
    fork [ b:child allocate:70 e:child ] wait
    b:heat system:./heat sleep:200000 e:heat
"""

# A block is written once it is 250 ms old, so this fills two segments and leaves the rest in the buffer.
UNFINISHED = f"""
    {WORK} b:last ab:2:never
    repeat:2 [ repeat:20 [ b:tick allocate:3 e:tick ] sleep:300000 b:tick allocate:3 e:tick ]
    repeat:8 [ b:tick allocate:3 e:tick ]
"""
SAMPLED = "-e page-faults,task-clock --sample"
SEGMENTS = "--segment-age 0.1"


def command(options, program, script):
    return [BUILD / "bin/ergon", "run", "-q", "-o", "run", *options.split(), "--", program, *script.split()]


def record(ergon, options, script, program="./drive", status=0):
    result = ergon.execute(
        *command(options, program, script), env={"ERGON_SYSFS_ROOT": "sys", "LD_LIBRARY_PATH": BUILD / "lib"}
    )
    assert result.returncode == status, result.stderr
    return ergon.directory / "run"


def archived(ergon):
    return record(ergon, SAMPLED, WORK)


def killed(ergon):
    return record(ergon, f"{SAMPLED} {SEGMENTS} --no-archive", f"{UNFINISHED} raise:9", status=-9)


def live(ergon):
    """A copy of a run in progress: its summary has open spans, and the fold goes on in a segment."""
    with subprocess.Popen(
        command(f"{SAMPLED} {SEGMENTS}", "./drive", f"{UNFINISHED} tid input"),
        cwd=ergon.directory,
        env=clean_environment(ERGON_SYSFS_ROOT="sys"),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as job:
        process = ergon.directory / f"run/host-{HOST}/{int(job.stdout.readline())}"
        # The archiver leaves only the last segment of each lane.
        while len(list(process.glob("*.seg"))) > len(list(process.glob("*.buf"))):
            time.sleep(0.01)
        ergon.execute("cp", "-rL", "run", "copy", check=True)
    for lock in ergon.directory.glob("copy/*/*.lock"):
        lock.unlink()
    return ergon.directory / "copy"


def rotated(ergon, more=""):
    script = "repeat:40 [ b:outer touch:1 b:inner touch:3 e:inner e:outer b:skipped e:skipped ]"
    return record(ergon, f"-g page-faults -g minor-faults --interval 1 --exclude skipped {more}", script)


def handed(ergon):
    rotated(ergon, "--on-segment ./keep")
    return ergon.directory / "kept"


def kernels(ergon):
    options = "-e SQ_1 -g SQ_3 -g SQ_4 --rotate sequence"
    return record(ergon, options, "scale " * 20 + "device:1 " + "sum " * 4, "./made_up_backend")


def job(ergon):
    """Rank r touches r + 1 pages. The last of three has a node to itself."""
    for rank, host in enumerate((HOST, HOST, "node2")):
        socket.sethostname(host)
        words = command("-e page-faults", "./drive", f"b:solve touch:{rank + 1} e:solve")
        ergon.execute(*words, env=by_variables(rank, 3), check=True)
    return ergon.directory / "run"


def sampled(ergon):
    """Its program has no lines, which would name the folder that it was built in."""
    return record(
        ergon,
        "-e task-clock --stacks=200",
        "b:busy spin:300000 e:busy b:asleep sleep:300000 e:asleep",
        "./bare",
    )


def prepare(place):
    """All that a run names is relative to `place`."""
    for program in ("drive", "made_up_backend"):
        (place / program).symlink_to(BUILD / "tests/programs" / program)
    subprocess.run(["objcopy", "--strip-debug", place / "drive", place / "bare"], check=True)
    energy = Sysfs(place / "sys").zone(0, "package-0").path
    scripts = {"heat": f"echo 30000000 > new && mv new '{energy}'", "keep": 'cp "$1" kept'}
    for name, line in scripts.items():
        (place / name).write_text(f"#!/bin/sh\n{line}\n")
        (place / name).chmod(0o755)


def store(make, folder):
    socket.sethostname(HOST)
    with tempfile.TemporaryDirectory() as place:
        prepare(Path(place))
        ergon = Ergon(Path(place))
        run = make(ergon)
        folder.mkdir(parents=True)
        shutil.move(run, folder / "run")
    for name, text in reports_of(Ergon(folder)).items():
        (folder / name).write_text(text)


def main():
    if "--inside" not in sys.argv:
        namespace = ["unshare", "--uts"] + ([] if Path("/proc/self").owner() == "root" else ["-r"])
        sys.exit(subprocess.call([*namespace, sys.executable, "-B", __file__, "--inside"]))
    version = STORED / f"format-{current_format()}"
    for make in (archived, killed, live, rotated, handed, kernels, job, sampled):
        folder = version / make.__name__
        if folder.exists():
            print(f"{folder} is kept; remove it to record it again")
        else:
            store(make, folder)


if __name__ == "__main__":
    main()
