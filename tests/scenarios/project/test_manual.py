"""Runs the commands of the README and the guides, and follows the links of every page.

A block of `sh` is run whole. In a block that starts with `$ `, each such line is a command, and the words
below it must be in its output. So must the figures that the work fixes: a table's calls and verdicts,
and every figure of an output that has no table. A comment on the line above a block changes that:

    <!-- file: NAME -->                     it is saved under that name
    <!-- skip: REASON -->                   it is not run
    <!-- skip: REASON; unless: COMMAND -->  it is run by itself, where the command succeeds
"""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import pytest
from hooks.test_mpi_hook import OPEN_MPI_SETTINGS
from support import BUILD, SANITIZED, SOURCE

from devices import POCL

README = SOURCE / "README.md"
RUN_PAGES = [README, *sorted(SOURCE.glob("docs/guides/*.md"))]
ALL_PAGES = [README, *sorted(SOURCE.glob("docs/**/*.md"))]

# Python modules, programs and files.
NEEDS = {
    "README.md": ["torchvision"],
    "pytorch.md": ["torch"],
    "runtime.md": ["guile-3.0"],
    "mpi.md": ["mpirun", "lmp"],
    "gpu.md": ["/usr/include/CL/cl.h", POCL["OCL_ICD_VENDORS"]],
}

FENCE = re.compile(r"^(?:<!-- ([^\n]*) -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# Figures and their units, verdicts, and the names of this machine's parts.
VARYING = re.compile(r"\(.*?\)|\S*\d\S*|\b([nmu]?s|[kMG]|rose|fell|no variance)\b")
FIXED_COLUMNS = {"calls", "verdict"}
HEADINGS = FIXED_COLUMNS | {"total", "self"}
# Columns, and words in a line, whose figures depend on timing.
UNSTEADY = {
    "mpi.md": ["verdict"],
    "pytorch.md": ["verdict"],
    "runtime.md": ["MarkObjects", "gc::"],
}
END = "-- end of a command --"


class Block(NamedTuple):
    page: Path
    line: int
    marks: dict
    language: str
    text: str

    def steps(self):
        """Each command, with the output that the page shows."""
        if not self.text.startswith("$ "):
            return [(self.text, "")] if self.language == "sh" else []
        return [step.partition("\n")[::2] for step in f"\n{self.text}".split("\n$ ")[1:]]


def blocks(page):
    text = page.read_text()
    for found in FENCE.finditer(text):
        marks = dict(mark.split(": ", 1) for mark in re.split("; (?=unless: )", found[1] or "") if mark)
        assert marks.keys() <= {"file", "skip", "unless"}, found[1]
        yield Block(page, text.count("\n", 0, found.start(2)) + 1, marks, found[2], found[3])


def is_installed(need):
    if need.startswith("/"):
        return os.path.exists(need)
    return shutil.which(need) or (need.isidentifier() and importlib.util.find_spec(need))


@pytest.fixture
def shell(ergon):
    """Runs a script as if at the top of a built source tree, with ergon installed."""
    if SANITIZED:
        pytest.skip("the pages' programs are not built with the sanitizers")
    (ergon.directory / "build").symlink_to(BUILD)
    (ergon.directory / "examples").symlink_to(SOURCE / "examples")
    env = OPEN_MPI_SETTINGS | POCL
    env |= {
        "PATH": f"{BUILD / 'bin'}:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "CPATH": SOURCE / "include",
        "LIBRARY_PATH": BUILD / "lib",
        "LD_LIBRARY_PATH": BUILD / "lib",
        "TMPDIR": ergon.directory,
        "POCL_CACHE_DIR": ergon.directory / "pocl-cache",
        # Waiting threads and ranks would spin on a busy machine.
        "OMP_WAIT_POLICY": "passive",
        "OMPI_MCA_mpi_yield_when_idle": 1,
    }
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return lambda script: ergon.execute(
        "bash", "-eo", "pipefail", "-c", script, env=env, capture_output=False, timeout=400, **streams
    )


def cells(line):
    return list(re.finditer(r"\S+(?: \S+)*", line))


def table_figures(text):
    """(unit, heading, cell) for each cell of each table. A cell belongs to the heading that it overlaps."""
    headings = []
    for line in text.splitlines():
        row = cells(line)
        if not row or HEADINGS & {cell[0] for cell in row}:
            headings = row
            continue
        for heading in headings[1:]:
            for cell in row[1:]:
                if cell.start() < heading.end() and heading.start() < cell.end():
                    yield row[0][0], heading[0], cell[0]


def missing_figures(shown, output, unsteady=()):
    steady = "\n".join(
        line for line in shown.splitlines() if not any(word in line for word in set(unsteady) - HEADINGS)
    )
    if not any(table_figures(shown)):
        printed = f" {' '.join(output.split())} "
        lines = [" ".join(line.split()) for line in steady.splitlines() if re.search(r"\d", line)]
        return [line for line in lines if f" {line} " not in printed]
    # ergon's own rows hold the noise of start-up.
    fixed = {f for f in table_figures(steady) if f[1] in FIXED_COLUMNS - set(unsteady) and f[0][0] != "["}
    return sorted(fixed - set(table_figures(output)))


def test_a_wrong_count_or_verdict_on_a_page_is_found_in_any_layout():
    shown = "unit  calls  total  verdict\na b      10   1 ms    FAILS\n"
    output = "name     total    verdict    calls\na b     2.5 ms      FAILS       10\n"
    assert missing_figures(shown, output) == []
    assert missing_figures(shown, output.replace("10", "11")) == [("a b", "calls", "10")]
    assert missing_figures(shown, output.replace("FAILS", "    -")) == [("a b", "verdict", "FAILS")]
    assert missing_figures("sum: 20\n", "sum: 2048\n") == ["sum: 20"]


def run_steps(shell, steps, page):
    result = shell("".join(f"{command}\necho '{END}'\n" for command, _ in steps))
    outputs = result.stdout.split(f"{END}\n")
    assert result.returncode == 0, f"$ {steps[len(outputs) - 1][0]}\n{outputs[-1]}"
    for (command, shown), output in zip(steps, outputs[:-1], strict=True):
        words = re.findall(r"\w(?:\S*\w)?", VARYING.sub("", shown))
        assert [word for word in words if word not in output] == [], f"$ {command}\n{output}"
        assert missing_figures(shown, output, UNSTEADY.get(page.name, ())) == [], f"$ {command}\n{output}"


def name(page):
    return str(page.relative_to(SOURCE))


@pytest.mark.parametrize("page", RUN_PAGES, ids=name)
def test_the_commands_of_a_page_give_what_it_shows(ergon, shell, page):
    for need in NEEDS.get(page.name, []):
        if not is_installed(need):
            pytest.skip(f"needs {need}, which 'make deps' installs")
    steps = []
    for block in blocks(page):
        if "file" in block.marks:
            (ergon.directory / block.marks["file"]).write_text(block.text)
        elif "skip" not in block.marks:
            steps += block.steps()
    assert steps
    run_steps(shell, steps, page)


MARKED = [block for page in RUN_PAGES for block in blocks(page) if "skip" in block.marks]


@pytest.mark.parametrize("block", MARKED, ids=lambda block: f"{name(block.page)}:{block.line}")
def test_a_block_that_needs_more(shell, block):
    if "unless" not in block.marks or shell(block.marks["unless"]).returncode != 0:
        pytest.skip(f"{name(block.page)}:{block.line}: {block.marks['skip']}")
    run_steps(shell, block.steps(), block.page)


def prose(page):
    return FENCE.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them of headings."""
    found = []
    for heading in re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE):
        found.append(re.sub(r"[^\w -]", "", re.sub(r"\]\(.*?\)", "", heading).lower()).replace(" ", "-"))
    return {a + (f"-{found[:i].count(a)}" if a in found[:i] else "") for i, a in enumerate(found)}


def links(page):
    """The file and the anchor of each relative link."""
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        if not re.match(r"\w+:", target):
            path, _, anchor = unquote(target).partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", ALL_PAGES, ids=name)
def test_every_relative_link_resolves(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_every_page_can_be_reached_from_the_readme():
    reached = [README]
    for page in reached:
        reached += {path for path, _ in links(page) if path in ALL_PAGES and path not in reached}
    assert set(ALL_PAGES) - set(reached) == set()
