"""The names and lines that addresses get, against binutils and llvm-symbolizer."""

import lzma
import os
import platform
import random
import re
import shutil
import string
from pathlib import Path

import pytest
from support import BUILD
from symbols import build_id, compiled, needs_libiberty, sections, split_off, symbol_addresses, tool

SYMBOLIZE = BUILD / "tests" / "programs" / "symbols" / "symbolize"
LIBRARY = "gcc -O2 -g -shared -fPIC"
X86 = platform.machine() == "x86_64"


def request(binary, addresses):
    return " ".join([str(binary), *(a if isinstance(a, str) else f"{a:x}" for a in addresses)]) + "\n"


def frames(ergon, binary, addresses):
    """For each address, pairs of a function and FILE:LINE, innermost first."""
    result = ergon.execute(SYMBOLIZE, input=request(binary, addresses))
    assert (result.returncode, result.stderr) == (0, "")
    rows = [line.split("\t") for line in result.stdout.splitlines()]
    return [list(zip(row[::2], row[1::2], strict=True)) for row in rows]


def functions(ergon, binary, addresses):
    return [each[-1][0] for each in frames(ergon, binary, addresses)]


def code_addresses(binary, count):
    start, _, size = sections(binary)[".text"]
    return random.Random(0).sample(range(start, start + size), min(count, size))


def llvm_lines(binary, addresses):
    def place(text):
        file, line, _ = text.rsplit(":", 2)
        return ":0" if line == "0" else f"{os.path.normpath(file)}:{line}"

    text = tool("llvm-symbolizer", "-e", binary, input="".join(f"{a:#x}\n" for a in addresses))
    return [[place(line) for line in each.splitlines()[1::2]] for each in text.strip().split("\n\n")]


def lines(ergon, binary, addresses):
    return [[line for _, line in each] for each in frames(ergon, binary, addresses)]


def replace_with_pipe(path):
    path.unlink()
    os.mkfifo(path)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return compiled(tmp_path_factory.mktemp("library"), "library.c", LIBRARY)


@pytest.fixture
def copy(library, tmp_path):
    return Path(shutil.copy(library, tmp_path))


@pytest.mark.parametrize(
    "command",
    [
        "g++ -O2 -gdwarf-5",
        "g++ -O2 -gdwarf-4 -gz",
        "g++ -O2 -g -flto",
        "g++ -O2 -gdwarf-4 -gsplit-dwarf",
        "clang++ -O2 -gdwarf-4",
        "clang++ -O2 -gdwarf-5 -gsplit-dwarf",
        "clang++ -O2 -gdwarf-5",
    ],
)
def test_lines_and_inlined_functions_are_llvms(ergon, tmp_path, command):
    program = compiled(tmp_path, "timed.cpp", command)
    addresses = code_addresses(program, 1000)
    assert lines(ergon, program, addresses) == llvm_lines(program, addresses)
    found = frames(ergon, program, addresses)
    inlined = {name for each in found for name, _ in each[:-1]}
    real = {each[-1][0] for each in found}
    assert "solver::Grid<float>::relax" in inlined and "solver::norm<float>" in real
    assert "solver::(anonymous namespace)::smooth<char>" in inlined & real


@pytest.mark.parametrize("compiler", ["gcc -gdwarf-5", "gcc -gdwarf-4 -gz -fuse-ld=gold", "clang -gdwarf-5"])
def test_a_function_that_the_linker_dropped_lends_no_lines(ergon, tmp_path, compiler):
    def body(name, count):
        return f"int {name}(void) {{\n" + "v = v * 3 + 1;\n" * count + "return 0; }\n"

    (tmp_path / "a.c").write_text("volatile long v;\n" + body("unused", 600) + body("main", 30))
    command = f"{compiler} -fPIE -pie -ffunction-sections"
    whole = compiled(tmp_path, tmp_path / "a.c", command, name="whole")
    pruned = compiled(tmp_path, tmp_path / "a.c", f"{command} -Wl,--gc-sections", name="pruned")
    assert "unused" not in symbol_addresses(pruned)
    in_whole, in_pruned = (range(symbol_addresses(each)["main"], 1 << 32)[:400] for each in (whole, pruned))
    assert lines(ergon, pruned, in_pruned) == llvm_lines(whole, in_whole)


def test_what_dwz_moved_to_a_shared_file_is_found(ergon, tmp_path):
    program = compiled(tmp_path, "timed.cpp", "g++ -O2 -g")
    addresses = code_addresses(program, 1000)
    before = frames(ergon, program, addresses)
    tool("dwz", "-m", "shared", "-r", program, shutil.copy(program, tmp_path / "twin"), cwd=tmp_path)
    assert ".gnu_debugaltlink" in sections(program)
    assert frames(ergon, program, addresses) == before
    replace_with_pipe(tmp_path / "shared")
    assert functions(ergon, program, [symbol_addresses(program)["main"]]) == ["main"]


def test_lines_need_no_dwo_file(ergon, tmp_path):
    program = compiled(tmp_path, "timed.c", "gcc -O2 -g -gsplit-dwarf")
    main = [symbol_addresses(program)["main"]]
    before = frames(ergon, program, main)
    replace_with_pipe(next(tmp_path.glob("*.dwo")))
    assert frames(ergon, program, main) == before and "timed.c:" in before[0][0][1]


def name_symbols(ergon, directory, symbols):
    source = "".join(f'.type "{s}",%function\n"{s}": nop\n.size "{s}",.-"{s}"\n' for s in symbols)
    tool("gcc", "-shared", "-nostdlib", "-x", "assembler", "-", "-o", directory / "names", input=source)
    addresses = symbol_addresses(directory / "names")
    return functions(ergon, directory / "names", [addresses[symbol] for symbol in symbols])


def test_parts_and_clones_count_as_their_function_without_its_signature(ergon, tmp_path):
    names = {
        "solve.cold": "solve",
        "solve.constprop.0.isra.0": "solve",
        "solve.part.3.cold.12": "solve",
        "solve.llvm.1234567890": "solve",
        "solve._omp_fn.1": "solve._omp_fn.1",
        "nested.0": "nested",
        ".omp_outlined.": ".omp_outlined.",
        ".omp_outlined..1": ".omp_outlined..1",
        "_Z5solvei.omp_outlined.2.llvm.7": "solve.omp_outlined.2",
        "main.main.func1.2.1": "main.main.func1.2.1",
        "_ZN1a1bEv.12": "a::b",
        "runtime.mallocgc": "runtime.mallocgc",
        "_Z5solvei._omp_fn.0.cold": "solve._omp_fn.0",
        "_ZNKSt6vectorIiSaIiEE4sizeEv.isra.0": "std::vector<int, std::allocator<int> >::size",
        "_ZN1a1fIiEESt4pairIT_S2_ES2_": "a::f<int>",
        "_ZN1aclEi": "a::operator()",
        "_ZN1alsIiEERS_T_": "a::operator<< <int>",
        "_ZZN1a1gEiENKUldE_clEd": "a::g::{lambda#1}::operator()",
        "_ZN12_GLOBAL__N_11hEv": "(anonymous namespace)::h",
        "_ZN4core3fmt5write17h0123456789abcdefE.llvm.42": "core::fmt::write",
        "_Znot_a_name": "_Znot_a_name",
    }
    assert name_symbols(ergon, tmp_path, names) == list(names.values())


@needs_libiberty
def test_long_names_are_shortened_and_none_takes_for_ever(ergon, tmp_path):
    wide = "5tupleI" + "e" * 30 + "Z6kernelvEUlvE_E"
    doubling = "".join(f"S0_IS{digit}_S{digit}_E" for digit in string.digits[1:] + string.ascii_uppercase)
    deep = "_Z1fI" + "P" * 8000 + "iEvv"
    found = name_symbols(ergon, tmp_path, [f"_Z4loopI{wide}Evv", f"_Z1fI1aIiE{doubling}Evv", deep])
    assert found[0] == "loop<tuple<...> > [for kernel]"
    assert found[1].startswith("f<") and max(map(len, found)) <= 1024


def test_the_alias_that_programmers_call_is_chosen(ergon, library):
    at = symbol_addresses(library)
    assert functions(ergon, library, [at["__lib_grab"], at["bare"] + 4]) == ["grab", "bare"]


def test_libc_has_its_public_names_at_once_and_lines_later(ergon):
    libc = Path(tool("gcc", "-print-file-name=libc.so.6").strip()).resolve()
    identity = build_id(libc)
    debug_file = Path(f"/usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug")
    if not debug_file.exists():
        pytest.skip("needs libc6-dbg, which 'make deps' installs")
    names = ["malloc", "free", "write", "fopen", "pthread_mutex_lock", "_int_malloc"]
    at = {name.partition("@@")[0]: address for name, address in symbol_addresses(debug_file).items()}
    addresses = [at[name] + 8 for name in names]
    found = frames(ergon, libc, [*addresses, "lines", *addresses])
    assert found[: len(names)] == [[(name, ":0")] for name in names]
    for (frame,), name, theirs in zip(found[len(names) :], names, llvm_lines(libc, addresses), strict=True):
        assert (frame[0], Path(frame[1]).name) == (name, Path(theirs[0]).name)


@pytest.mark.parametrize(
    "command",
    [LIBRARY, f"{LIBRARY} -fuse-ld=lld", "aarch64-linux-gnu-gcc -O2 -shared -fPIC"]
    + [f"{LIBRARY} -fcf-protection -Wl,-z,ibtplt"] * X86,
)
def test_plt_entries_are_named_as_objdump_does(ergon, tmp_path, command):
    if "lld" in command:
        tool("ld.lld", "--version")
    binary = compiled(tmp_path, "library.c", command)
    listing = tool(re.sub("gcc.*", "objdump", command), "-d", binary)
    entries = {name: int(at, 16) for at, name in re.findall(r"^(\w+) <(\S+@plt)>:", listing, re.MULTILINE)}
    names = [re.sub(r"\*ABS\*[^@]*", "indirect", name) for name in entries]
    assert {"random@plt", "strcmp@plt"} <= set(names) and ("indirect@plt" in names or "lld" in command)
    for into in (0, 4):
        assert functions(ergon, binary, [at + into for at in entries.values()]) == names


@pytest.mark.parametrize("how", ["stripped", "truncated", "static"])
def test_a_function_with_no_symbol_is_its_start_and_not_its_neighbour(ergon, tmp_path, copy, how):
    if how == "static":
        copy = compiled(tmp_path, "library.c", "gcc -O2 -static -Wl,--defsym=main=calls")
    at = symbol_addresses(copy)
    if how == "truncated":
        os.truncate(copy, sections(copy)[".debug_info"][1])
    else:
        tool("strip", copy)
    found = functions(ergon, copy, [at["hidden"] + 1, at["hidden"] + 20, at["after_bare"] + 1])
    assert found == [f"+{at[name]:x}" for name in ("hidden", "hidden", "after_bare")]
    if how != "static":
        assert functions(ergon, copy, [at["exported"] + 4, at["bare"] + 4]) == ["exported", "bare"]


def test_minidebuginfo_gives_names(ergon, tmp_path, copy):
    at = symbol_addresses(copy)
    tool("objcopy", "--only-keep-debug", copy, tmp_path / "mini")
    tool("objcopy", "--strip-all", "--keep-symbol=hidden", tmp_path / "mini")
    (tmp_path / "mini.xz").write_bytes(lzma.compress((tmp_path / "mini").read_bytes()))
    tool("objcopy", "--strip-all", f"--add-section=.gnu_debugdata={tmp_path}/mini.xz", copy)
    assert functions(ergon, copy, [at["hidden"], at["exported"]]) == ["hidden", "exported"]


@pytest.mark.parametrize("identity", ["sha1", "none"])
@pytest.mark.parametrize("place", ["program.debug", ".debug/program.debug", ".debug/program"])
def test_a_debug_link_is_followed_only_to_the_right_file(ergon, tmp_path, identity, place):
    binary = compiled(tmp_path, "library.c", f"{LIBRARY} -Wl,--build-id={identity}")
    hidden = symbol_addresses(binary)["hidden"]
    expected = [[("hidden", *llvm_lines(binary, [hidden])[0])]]
    split_off(binary, tmp_path / place)
    assert frames(ergon, binary, [hidden]) == expected
    compiled(tmp_path, "library.c", f"{LIBRARY} -Wl,--build-id={identity} -Dhidden=stale_", name=place)
    assert frames(ergon, binary, [hidden]) == [[(f"+{hidden:x}", ":0")]]
    replace_with_pipe(tmp_path / place)
    assert functions(ergon, binary, [hidden]) == [f"+{hidden:x}"]


@pytest.mark.parametrize("command", ["g++ -O2 -g", "g++ -O2 -gdwarf-4 -gz", "clang++ -O2 -g"])
def test_no_corrupt_binary_crashes_or_hangs(ergon, tmp_path, command):
    program = compiled(tmp_path, "timed.cpp", command)
    whole, parts = program.read_bytes(), sections(program)
    addresses = code_addresses(program, 20) + [parts[".plt"][0] + 32]
    places = [part[1:] for part in parts.values() if 0 < part[2] <= len(whole) - part[1]]
    places += [(0, 1024), (len(whole) - 2560, 2560)] * 4 + [parts[".debug_info"][1:]] * 8
    chance = random.Random(0)
    count = 150
    for number in range(count):
        data = bytearray(whole)
        for offset, size in chance.sample(places, 3):
            for _ in range(chance.choice([1, 3, 20])):
                data[offset + chance.randrange(size)] = chance.choice([0, 1, 127, 255, chance.randrange(256)])
        (tmp_path / f"{number}").write_bytes(data if number % 10 else data[: chance.randrange(len(data))])
    result = ergon.execute(
        SYMBOLIZE, input="".join(request(tmp_path / f"{number}", addresses) for number in range(count))
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.count("\n") == count * len(addresses)
