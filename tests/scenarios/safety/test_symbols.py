"""A program that was linked with an earlier libergon must load with this one."""

import subprocess

from support import BUILD, SOURCE

LIST = SOURCE / "tests" / "fixtures" / "libergon.symbols"


def listed():
    return {line for line in LIST.read_text().splitlines() if not line.startswith("#")}


def exported():
    """A symbol may cease to be its name's default version. ERGON_PRIVATE is for one release."""
    table = subprocess.check_output(["nm", "-D", "--defined-only", BUILD / "lib/libergon.so.0"], text=True)
    kinds = {"T": "function", "i": "function", "B": "variable", "D": "variable"}
    return {
        f"{name.replace('@@', '@')} {kinds.get(kind, kind)}"
        for _, kind, name in map(str.split, table.splitlines())
        if kind != "A" and not name.endswith("@ERGON_PRIVATE")
    }


def test_no_exported_symbol_has_gone():
    assert listed() and listed() - exported() == set()


def test_every_exported_symbol_is_listed():
    assert exported() - listed() == set(), f"add these to {LIST}"
