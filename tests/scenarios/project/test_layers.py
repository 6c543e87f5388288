"""The folders of src/ use each other in the order that docs/architecture.md gives, and never in a cycle.

A file uses a folder if it includes one of its headers, or if its object file needs one of its symbols. The
second kind catches `extern` declarations, and headers that declare another folder's functions.
"""

import graphlib
import json
import re
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import pytest
from support import BUILD, SOURCE

SRC = SOURCE / "src"
ORDER = re.findall(r"^\| `src/(\w+)/` \|", (SOURCE / "docs/architecture.md").read_text(), re.MULTILINE)
FILES_MAX = 32

# Hooks prove that the public API is enough.
ONLY = {"hooks": {"base", "hooks"}}

# The outputs that draw a result table, and all that they may see of the analysis.
TABLE_OUTPUTS = {"output", "output/report", "output/html", "output/compare"}
RESULT_HEADERS = {
    "analysis/load/facts.h",
    *(f"analysis/query/{name}.h" for name in ("result", "query", "spread", "activity", "curves")),
    *(f"analysis/compare/{name}.h" for name in ("series", "comparison")),
}


class Use(NamedTuple):
    file: str  # these two are relative to src/
    used: str
    symbol: str = ""  # empty for an include

    @property
    def folders(self):
        return str(Path(self.file).parent), str(Path(self.used).parent)


def layer(path):
    return path.split("/")[0]


def includes(file, text):
    return [
        Use(file, path)
        for quote, path in re.findall(r'^\s*#\s*include\s*(["<])([^">]+)', text, re.MULTILINE)
        if quote == '"' or layer(path) in ORDER
    ]


def calls(sources):
    """Takes each object file's source. Exported symbols are left out: they are the public API, or libc's."""
    listing = subprocess.run(["readelf", "-sW", *sources], check=True, text=True, capture_output=True).stdout
    definitions, needs = defaultdict(set), set()
    for part in listing.split("\nFile: ")[1:]:
        file = sources[part.partition("\n")[0]]
        for visibility, section, name in re.findall(
            r"(?:GLOBAL|WEAK) +(\w+).* (\w+) (\S+)$", part, re.MULTILINE
        ):
            if section == "UND":
                needs.add((file, name))
            elif visibility == "HIDDEN" or name.startswith("ergon_private_"):
                definitions[name].add(file)
    found = []
    for file, name in sorted(needs):
        # Two binaries may each have a function of one name. The nearer one is meant.
        near = [used for used in definitions[name] if layer(used) == layer(file)]
        found += [Use(file, used, name) for used in near or definitions[name]]
    return found


def against_the_order(uses):
    return [
        use
        for use in uses
        if ".." in use.used
        or layer(use.used) not in ONLY.get(layer(use.file), ORDER[: ORDER.index(layer(use.file)) + 1])
    ]


def in_a_cycle(uses):
    """Returns the uses that make up one cycle among the subfolders of a layer, if there is any."""
    graph = defaultdict(set)
    for folder, used in (use.folders for use in uses):
        if folder != used and layer(folder) == layer(used):
            graph[folder].add(used)
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1]
        return [use for use in uses if use.folders in zip(cycle[1:], cycle, strict=False)]
    return []


def past_the_result(uses):
    return [
        use
        for use in uses
        if use.folders[0] in TABLE_OUTPUTS
        and not use.symbol
        and layer(use.used) == "analysis"
        and use.used not in RESULT_HEADERS
    ]


@pytest.fixture(scope="module")
def objects():
    """The source of each object file that the targets under src/ have built."""
    found = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        built = Path(entry["directory"], re.search(r" -o (\S+)", entry["command"])[1]).resolve()
        if source.is_relative_to(SRC) and built.is_relative_to(BUILD / "src") and built.exists():
            found[str(built)] = str(source.relative_to(SRC))
    assert "probe/api/spans.c" in found.values()
    return found


@pytest.fixture(scope="module")
def uses(objects):
    found = calls(objects)
    assert any(use.folders == ("cli", "base") for use in found)
    for path in sorted(SRC.rglob("*")):
        if path.suffix in (".c", ".h", ".S"):
            found += includes(str(path.relative_to(SRC)), path.read_text())
    return found


def test_every_folder_has_a_place_in_the_order():
    assert sorted(ORDER) == sorted(path.name for path in SRC.iterdir() if path.is_dir())


def test_a_folder_uses_only_those_above_it(uses):
    assert against_the_order(uses) == []


def test_no_subfolders_use_each_other_in_a_cycle(uses):
    assert in_a_cycle(uses) == []


def test_outputs_see_only_the_result_table(uses):
    assert past_the_result(uses) == []


def test_no_target_compiles_the_sources_of_another_layer(objects):
    compiled = [Use(str(Path(built).relative_to(BUILD / "src")), source) for built, source in objects.items()]
    borrowed = [Use(layer(use.file) + "/CMakeLists.txt", use.used) for use in compiled]
    assert [use for use in borrowed if layer(use.file) != layer(use.used)] == []


def test_no_folder_is_crowded():
    folders = [path for path in SRC.rglob("*") if path.is_dir()]
    counts = {str(folder): sum(path.is_file() for path in folder.iterdir()) for folder in folders}
    assert {folder: count for folder, count in counts.items() if count > FILES_MAX} == {}


@pytest.mark.parametrize(
    ("check", "file", "line"),
    [
        (against_the_order, "format/read/a.c", '#include "analysis/fold/fold.h"'),
        (against_the_order, "format/read/a.c", "#  include <analysis/fold.h>"),
        (against_the_order, "base/a.c", '#include "base/../cli/run.h"'),
        (against_the_order, "hooks/mpi/a.c", '#include "probe/thread/thread.h"'),
        (past_the_result, "output/html/a.c", '#include "analysis/load/profile.h"'),
    ],
)
def test_a_forbidden_include_is_found(check, file, line):
    assert len(check(includes(file, f'#include <stdio.h>\n#include "base/util.h"\n{line}\n'))) == 1


def test_a_cycle_of_three_is_found():
    ring = [Use("node/a/x.c", "node/b/x.h"), Use("node/b/x.c", "node/x.h"), Use("node/x.c", "node/a/x.h")]
    assert in_a_cycle([*ring, Use("node/c/x.c", "node/a/x.h")]) == ring
    assert in_a_cycle(ring[:2]) == []


def test_a_call_with_no_include_is_found(tmp_path):
    texts = {
        "base/low.c": "int high(void); int low(void) { return high(); }",
        "cli/high.c": "int high(void) { return 1; }",
    }
    sources = {str(tmp_path / f"{layer(file)}.o"): file for file in texts}
    for built, file in sources.items():
        command = ["cc", "-xc", "-c", "-fvisibility=hidden", "-o", built, "-"]
        subprocess.run(command, input=texts[file], text=True, check=True)
    assert against_the_order(calls(sources)) == [Use("base/low.c", "cli/high.c", "high")]
