"""An LTTng recording for the length of a benchmark."""

import os
import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from workers import Unavailable

# The program waits for the consumer, as ergon's does for the disk, so that neither drops events.
ENVIRONMENT = {"LTTNG_UST_ALLOW_BLOCKING": "1"}

# Where LTTng does not use perf's spelling.
CONTEXTS = {"page-faults": "page-fault"}


def lttng(*arguments: str) -> bool:
    return subprocess.run(["lttng", "--no-sessiond", *arguments], capture_output=True).returncode == 0


@contextmanager
def daemon() -> Iterator[None]:
    if not shutil.which("lttng-sessiond"):
        raise Unavailable("lttng-tools is missing")
    if lttng("list"):
        yield
        return
    with subprocess.Popen(["lttng-sessiond", "--no-kernel", "--quiet"]) as process:
        try:
            for _ in range(100):
                if not lttng("list"):
                    time.sleep(0.1)
            yield
        finally:
            process.terminate()


@contextmanager
def recording(directory: Path, contexts: Sequence[str]) -> Iterator[None]:
    name = f"ergon-bench-{os.getpid()}"
    where = ["--userspace", f"--session={name}"]
    steps = [
        ["create", name, f"--output={directory / 'lttng'}"],
        ["enable-channel", *where, "--blocking-timeout=inf", "--subbuf-size=1M", "--num-subbuf=8", "spans"],
        ["enable-event", *where, "--channel=spans", "bench:*"],
        *(
            ["add-context", *where, "--channel=spans", f"--type=perf:thread:{CONTEXTS.get(event, event)}"]
            for event in contexts
        ),
        ["start", name],
    ]
    with daemon():
        try:
            for step in steps:
                if not lttng(*step):
                    raise Unavailable(f"'lttng {' '.join(step)}' failed")
            yield
        finally:
            lttng("destroy", name)
