"""The runs that are kept in tests/runs, a folder for each format version."""

import re

from support import SOURCE

STORED = SOURCE / "tests" / "runs"
VIEWS = ("unit", "path", "thread", "phase", "rank", "node", "device")


def current_format():
    return int(
        re.search(r"#define FORMAT_VERSION (\d+)", (SOURCE / "src/format/record/layout.h").read_text())[1]
    )


def reports_of(ergon):
    """The text of each report of `run`, by the name of its stored file."""
    options = {f"by-{view}.csv": ["--by", view, "--format", "csv"] for view in VIEWS}
    options["report.json"] = ["--format", "json"]
    return {name: ergon("report", "run", *more, check=True).stdout for name, more in options.items()}
