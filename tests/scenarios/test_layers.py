"""Includes follow the order of the folders in docs/architecture.md."""

import re

import pytest
from support import SOURCE

ORDER = re.findall(r"^\| `src/(\w+)/` \|", (SOURCE / "docs/architecture.md").read_text(), re.MULTILINE)

# Hooks prove that the public API is enough.
ONLY = {"hooks": {"base", "hooks"}}


def offences(layer, text):
    allowed = ONLY.get(layer, ORDER[: ORDER.index(layer) + 1])
    return [
        path
        for quote, path in re.findall(r'^\s*#\s*include\s*(["<])([^">]+)', text, re.MULTILINE)
        if ".." in path
        or ((quote == '"' or path.split("/")[0] in ORDER) and path.split("/")[0] not in allowed)
    ]


def test_every_folder_has_a_place_in_the_order():
    assert sorted(ORDER) == sorted(path.name for path in (SOURCE / "src").iterdir() if path.is_dir())


@pytest.mark.parametrize("layer", ORDER)
def test_a_folder_includes_only_those_above_it(layer):
    files = [path for path in (SOURCE / "src" / layer).rglob("*") if path.suffix in (".c", ".h", ".S")]
    assert files
    assert [(str(path), found) for path in files if (found := offences(layer, path.read_text()))] == []


@pytest.mark.parametrize(
    ("layer", "line"),
    [
        ("format", '#include "analysis/fold/fold.h"'),
        ("format", "#  include <analysis/fold.h>"),
        ("base", '#include "base/../cli/run.h"'),
        ("hooks", '#include "probe/thread/thread.h"'),
    ],
)
def test_an_include_against_the_order_is_found(layer, line):
    assert len(offences(layer, f'#include <stdio.h>\n#include "base/util.h"\n{line}\n')) == 1
