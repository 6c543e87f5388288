"""ergon's declarations against NVIDIA's headers, and its calls against NVIDIA's libraries, with no GPU."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from cuda_support import STAND_IN, THREADS, Cuda
from runtimes import CACHE, NO_LEAK_CHECK
from support import SANITIZED, SOURCE, clean_environment

OURS = [SOURCE / "src/devices/cuda/abi.h", SOURCE / "tests/programs/cuda/stand_in_abi.h"]
TOOLKITS = sorted(
    {
        path.resolve()
        for path in [*Path("/usr/local").glob("cuda*"), *CACHE.glob("cuda-cupti-*/targets/*")]
        if (path / "include/cupti.h").exists() and (path / "include/cuda.h").exists()
    }
)

each_toolkit = pytest.mark.parametrize(
    "toolkit",
    TOOLKITS
    or [pytest.param(None, marks=pytest.mark.skip(reason="needs CUPTI, which 'make deps' installs"))],
    ids=str,
)


def preprocess(*arguments):
    command = ["cc", "-E", "-P", f"-I{SOURCE}/src", "-xc", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def our_declarations():
    """Without those of the C library."""
    text = preprocess(OURS[1])
    return text[text.index("typedef int CUdevice;") :]


def structs(text):
    """Each struct's name, and its fields."""
    for body, name in re.findall(
        r"typedef struct \{(.*?)\} (\w+_?[A-Za-z]\d*);(?=\s*(?:typedef|enum|CU))", text, re.S
    ):
        body = re.sub(r"union \{.*?\}", "", body, flags=re.S)
        fields = [field for field in re.findall(r"(\w+)(?:\[\d+\])?\s*[,;]", body) if "unused" not in field]
        yield name, fields


def generations(name, theirs):
    """The structs of NVIDIA's that one of ours stands for."""
    if name == "cuLaunchKernel_params":
        return [name, "cuLaunchCooperativeKernel_params"]
    stem, first = re.fullmatch(r"(.*?)(\d*)", name).groups()
    numbers = re.findall(rf"\}}\s*{stem}(\d*);", theirs)
    return [stem + number for number in numbers if int(number or 0) >= int(first or 0)]


def comparisons(ours, theirs):
    """Triples of what ergon has, a relation, and what NVIDIA has."""
    for name in re.findall(r"(\w+) = \d", ours):
        if re.search(rf"\b{name}\b", theirs):
            yield name, "==", name
    yield "(size_t)CU_STREAM_PER_THREAD", "==", "(size_t)CU_STREAM_PER_THREAD"
    for names in re.findall(r"typedef (?:uint32_t|int|unsigned long long) ([\w, ]+);", ours):
        for name in names.split(", "):
            if re.search(rf"\b{name}\b", theirs):
                yield f"sizeof({name})", "==", f"sizeof({name})"
    for name in ("CUuuid", "CUlaunchAttribute", "CUlaunchConfig"):
        yield f"sizeof({name})", "==", f"sizeof({name})"
    for name, fields in structs(ours):
        for other in generations(name, theirs):
            for field in fields:
                if field == "end" and name.endswith("_Params"):
                    yield f"offsetof({name}, end)", "<=", f"{name}_STRUCT_SIZE"
                    continue
                yield f"offsetof({name}, {field})", "==", f"offsetof({other}, {field})"
                yield f"sizeof((({name} *)0)->{field})", "==", f"sizeof((({other} *)0)->{field})"


def evaluate(directory, expressions):
    """Their values under ergon's declarations."""
    lines = "".join(f'printf("%zu ", (size_t)({expression}));' for expression in expressions)
    program = f'#include <stdio.h>\n#include "{OURS[1]}"\nint main(void) {{ {lines} }}'
    subprocess.run(
        ["cc", f"-I{SOURCE}/src", "-xc", "-", "-o", directory / "ours"], input=program, text=True, check=True
    )
    return subprocess.check_output([directory / "ours"], text=True).split()


def has_range_profiler(toolkit):
    return (toolkit / "include/cupti_range_profiler.h").exists()


@each_toolkit
def test_each_declaration_agrees_with_nvidias_headers(toolkit, tmp_path):
    # CUPTI's headers include these, of C++ and of the CUDA runtime. Nothing here needs them.
    for name in ("string", "builtin_types.h", "cuda_runtime_api.h", "generated_cuda_runtime_api_meta.h"):
        (tmp_path / name).touch()
    headers = [
        "cupti",
        "cupti_target",
        "cupti_profiler_target",
        "cupti_profiler_host",
        "cupti_range_profiler",
    ]
    source = tmp_path / "theirs.c"
    source.write_text(
        "".join(f"#include <{name}.h>\n" for name in headers if (toolkit / f"include/{name}.h").exists())
    )
    flags = ["-include", "stdbool.h", f"-I{tmp_path}", "-isystem", toolkit / "include"]
    ours, theirs = our_declarations(), preprocess(*flags, "-dD", source)

    compared = list(comparisons(ours, theirs))
    values = evaluate(tmp_path, [expression for expression, _, _ in compared])
    checks = [
        f'_Static_assert({value} {relation} {other}, "");'
        for value, (_, relation, other) in zip(values, compared, strict=True)
    ]
    # C refuses a second declaration of a function, or of a function's type, unless it agrees with the first.
    checks += re.findall(r"typedef \w+ \(\*[^;]*;", ours)
    functions = {name: line for line, name in re.findall(r"(CU(?:pti)?[rR]esult (\w+)\([^;]*;)", ours)}
    absent = {name for name in functions if not re.search(rf"\b{name}\b", theirs)}
    checks += [line for name, line in functions.items() if name not in absent]
    source.write_text(source.read_text() + "\n".join(checks))
    result = subprocess.run(["cc", "-fsyntax-only", *flags, source], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr

    # Only what came with a later release has been passed over.
    absent |= {name for name in re.findall(r"(\w+) = \d", ours) if name not in theirs}
    absent |= {name for name, _ in structs(ours) if not generations(name, theirs)}
    later = "GetStructSize" + ("" if has_range_profiler(toolkit) else "|Host|RangeProfiler|_TYPE_")
    assert [name for name in absent if not re.search(later, name)] == []
    assert len(list(structs(ours))) == ours.count("typedef struct {")


def library_of(toolkit):
    found = sorted(toolkit.glob("lib*/libcupti.so.[1-9][0-9]"))
    if SANITIZED or not found:
        pytest.skip("needs libcupti, and an ergon without a sanitizer")
    return found[0]


def crashes_without_ergon(library, variables):
    probe = f"import ctypes; ctypes.CDLL('{library}').cuptiGetVersion(ctypes.byref(ctypes.c_int()))"
    return subprocess.run([sys.executable, "-c", probe], env=clean_environment(**variables)).returncode < 0


def on_the_stand_in_driver(toolkit):
    """The variables for this CUPTI. That of CUDA 13.2 needs a table that others would call into."""
    library = library_of(toolkit)
    variables = STAND_IN | NO_LEAK_CHECK | {"ERGON_CUPTI_LIBRARY": library}
    if crashes_without_ergon(library, variables):
        variables["STAND_IN_EMPTY_TABLE"] = 1
    return variables


@each_toolkit
def test_each_release_gives_its_metrics_or_says_that_it_has_none(ergon, toolkit):
    result = ergon("list", "--chip", "GH100", "dram__bytes_read", env=on_the_stand_in_driver(toolkit))
    if has_range_profiler(toolkit):
        assert re.search(r"^dram__bytes_read.sum +1 +byte ", result.stdout, re.MULTILINE), result.stderr
    else:
        assert (result.returncode, "need the CUPTI of CUDA 12.6" in result.stderr) == (2, True)


@each_toolkit
def test_a_release_that_crashes_with_no_driver_is_told_of(ergon, toolkit):
    library = library_of(toolkit)
    result = ergon("list", "--chip", "GH100", "dram__bytes_read", env={"ERGON_CUPTI_LIBRARY": library})
    assert result.returncode in (0, 2)
    assert ("CUPTI crashes" in result.stderr) == crashes_without_ergon(library, {})


@each_toolkit
def test_each_release_is_accepted_until_it_needs_a_real_driver(ergon, toolkit):
    report = Cuda(ergon, on_the_stand_in_driver(toolkit)).profile("b:a k:first e:a", "-e", THREADS)
    assert report.calls == {"a": 1}
    assert report.warned("cupti-call-failed", call="cuptiSubscribe", result="CUPTI_ERROR_")


@each_toolkit
def test_doctor_loads_each_release_with_or_without_a_driver(ergon, toolkit):
    library = library_of(toolkit)
    result = ergon("doctor", "cupti", env={"ERGON_CUPTI_LIBRARY": library, "COLUMNS": 500})
    assert f"{library} loads" in result.stdout
