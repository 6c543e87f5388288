"""Builds the programs of tests/programs/symbols, and changes their binaries."""

import re
import shutil
import subprocess

import pytest
from support import BUILD, SOURCE

PROGRAMS = SOURCE / "tests" / "programs" / "symbols"

needs_libiberty = pytest.mark.skipif(
    "IBERTY_LIBRARY-NOTFOUND" in (BUILD / "CMakeCache.txt").read_text(), reason="needs libiberty-dev"
)


def tool(*command, **options):
    if not shutil.which(command[0]):
        pytest.skip(f"needs {command[0]}, which 'make deps' installs")
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def compiled(directory, source, command="gcc -O2 -g", name="program"):
    tool(*command.split(), PROGRAMS / source, "-o", directory / name, cwd=directory)
    return directory / name


def build_id(binary):
    return re.search(r"Build ID: (\w+)", tool("readelf", "-n", binary))[1]


def split_off(binary, debug_file):
    """Strips the binary, and leaves a link to the file that has what was stripped."""
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    tool("objcopy", "--only-keep-debug", "--compress-debug-sections", binary, debug_file)
    tool("objcopy", "--strip-all", f"--add-gnu-debuglink={debug_file}", binary)


def symbol_addresses(binary):
    lines = tool("nm", "--defined-only", binary).splitlines()
    return {line.split()[2]: int(line.split()[0], 16) for line in lines}


def sections(binary):
    """Each one's address, offset and size."""
    found = re.findall(r"\] (\.\S+) +\w+ +(\w+) (\w+) (\w+)", tool("readelf", "-SW", binary))
    return {name: [int(number, 16) for number in numbers] for name, *numbers in found}
