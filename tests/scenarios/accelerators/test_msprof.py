"""Driving CANN's profiler. All but the last test use the stand-in in tests/programs/msprof/."""

import ctypes.util
import importlib.util
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from support import BUILD, SANITIZED, exact_faults
from warning_codes import find_warnings

STAND_IN = BUILD / "tests/programs/msprof/libcann_stand_in.so"
STUB = BUILD / "tests/programs/msprof/libcann_stub.so"
STEP = ("--msprof-spans", "^step$")


class Cann:
    """An installation of the stand-in, and the calls that were made to it."""

    def __init__(self, ergon):
        self.ergon = ergon
        self.libraries = ergon.directory / "lib64"
        self.log = ergon.directory / "calls"
        self.env = {"LD_LIBRARY_PATH": self.libraries, "CANN_LOG": self.log, "CANN_READY": 1}
        self.install(libmsprofiler=STAND_IN, libascendcl=STAND_IN)

    def install(self, **libraries):
        shutil.rmtree(self.libraries, ignore_errors=True)
        self.libraries.mkdir()
        for name, target in libraries.items():
            (self.libraries / f"{name}.so").symlink_to(target)

    def lines(self):
        lines = self.log.read_text().splitlines() if self.log.exists() else []
        assert not [line for line in lines if line.split()[1] == "WRONG"]
        return [tuple(line.split(" ", 1)) for line in lines]

    def calls(self):
        return [call for _, call in self.lines()]

    def outline(self):
        """Starts, stops and stamps."""
        return " ".join(call for call in self.calls() if call.startswith(("start", "stop", "+", "-")))

    def run(self, script, *options, **env):
        self.result = self.ergon.record(script, options=options or ["--msprof"], env=self.env | env)
        assert self.result.stderr == ""
        return self.outline()

    def warnings(self):
        return self.ergon.report().warned("msprof-*")

    def assert_one_warning(self, code, **fields):
        warnings = self.warnings()
        assert len(warnings) == 1 and find_warnings(warnings, code, **fields), warnings


@pytest.fixture
def cann(ergon):
    return Cann(ergon)


def test_each_chosen_span_is_a_run_inside_one_initialisation(cann, ergon):
    cann.run("b:load e:load repeat:2 [ b:step b:op e:op e:step ] b:steps e:steps", *STEP)
    run = ["create 1 0x8f", "start 0", "+step", "+op", "-op", "-step", "stop 0", "destroy"]
    assert cann.calls() == ["loaded", f"init {ergon.directory}/run/msprof", *run, *run, "finalize"]
    assert ergon.report().calls == {"load": 1, "step": 2, "op": 2, "steps": 1}
    assert ergon.report().warnings == []


@pytest.mark.parametrize("more", [{}, {"ERGON": 1}])
def test_the_variable_alone_is_enough_in_a_linked_program(cann, ergon, more):
    result = ergon.execute(*ergon.steps("b:a e:a b:b e:b"), env=cann.env | {"ERGON_MSPROF": 1} | more)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    assert cann.outline() == "start 0 +a -a +b -b stop 0"
    assert cann.calls()[1] == f"init {ergon.directory}/ergon-runs/0001/msprof"
    assert cann.calls()[-1] == "finalize"


@pytest.mark.parametrize(
    "env",
    [{}, {"ERGON": 1, "ERGON_MSPROF_SPANS": "a"}, {"ERGON_MSPROF": 0}, {"ERGON": 0, "ERGON_MSPROF": 1}],
)
def test_off_it_loads_nothing(cann, ergon, env):
    result = ergon.execute(*ergon.steps("mb:0:0 b:a e:a me:0 mfinish"), env=cann.env | env)
    assert (result.returncode, result.stderr, cann.calls()) == (0, "", [])


def test_nothing_is_loaded_before_a_run_and_a_pattern_that_never_matched_is_named(cann):
    cann.run("b:a e:a", *STEP)
    assert cann.calls() == []
    cann.assert_one_warning("msprof-no-span-matched", pattern="^step$")


def test_the_default_run_waits_for_a_device_and_takes_it(cann):
    del cann.env["CANN_READY"]
    script = "b:main b:early e:early acl:aclInit acl:aclrtSetDevice:5 b:op e:op e:main"
    assert cann.run(script) == "start 5 +op -op stop 5"
    assert cann.warnings() == []


def test_a_program_that_never_sets_a_device_is_told_so(cann):
    del cann.env["CANN_READY"]
    assert cann.run("b:a e:a") == ""
    cann.assert_one_warning("msprof-no-device-set")


@pytest.mark.parametrize(
    ("script", "outline"),
    [
        ("mb:0:3,1,3 b:a e:a me:0 b:b e:b", "start 1,3 +a -a stop 1,3"),
        ("mb:0:0,1 mb:1:1 me:1 b:a e:a me:0", "start 0,1 +a -a stop 0,1"),
        ("mb:0:0 mb:1:0 me:0 me:0 me:5 b:a e:a me:1", "start 0 +a -a stop 0"),
        ("mb:0:0,1 b:a mb:1:1,2 me:0 e:a me:1", "start 0,1 +a -a stop 0,1 start 0,1,2 +a -a stop 0,1,2"),
        ("mb:0:0 me:0 mb:0:1 me:0", "start 0 stop 0 start 1 stop 1"),
        ("b:a mb:0:0 b:b me:0 e:b mb:0:0 e:a me:0", "start 0 +b -b stop 0 start 0 stop 0"),
        ("mb:0:0 thread [ b:a post:0 await:1 e:a ] await:0 me:0 post:1 join", "start 0 +a -a stop 0"),
        ("mb:0:2 thread [ me:0 ] join b:a e:a", "start 2 stop 2"),
        ("b:step b:step e:step b:a e:step", "start 0 +step +step -step +a -a -step stop 0"),
        ("thread [ b:step b:a ] join b:b e:b", "start 0 +step +a -a -step stop 0"),
        ("b:step b:a exit:0", "start 0 +step +a -a -step stop 0"),
        ("ab:0:step ab:1:a thread [ ae:0 ] join ae:1", "start 0 +step +a -step -a stop 0"),
        (
            "b:step current:0 thread [ assist:0 b:a e:a assisted ] join e:step",
            "start 0 +step +a -a -step stop 0",
        ),
        ("pause b:step e:step resume b:step pause b:a e:a e:step resume", "start 0 +step -step stop 0"),
        ("b:step mfinish e:step mb:0:0 b:step e:step mfinish", "start 0 +step -step stop 0"),
    ],
)
def test_runs_nest_overlap_and_cut_across_spans(cann, script, outline):
    assert cann.run(script, *STEP) == outline
    assert [call for call in cann.calls() if call.startswith(("init", "finalize"))][1:] == ["finalize"]
    assert cann.warnings() == []


def test_the_first_public_call_ends_the_default_run(cann):
    assert cann.run("b:a e:a mb:0:1 b:b e:b me:0 b:c e:c") == "start 0 +a -a stop 0 start 1 +b -b stop 1"


def test_none_leaves_runs_to_the_public_calls_which_may_take_the_options_devices(cann):
    options = ("--msprof-spans", "none", "--msprof-devices", "2,4-5")
    assert cann.run("b:none e:none mb:0 me:0", *options) == "start 2,4,5 stop 2,4,5"


def test_many_threads_share_runs_on_overlapping_devices(cann, ergon):
    threads = (
        f"thread [ repeat:150 [ mb:{i}:{i},{i + 1} b:a b:b e:b me:{i} e:a b:step e:step ] ]" for i in range(4)
    )
    outline = cann.run(" ".join(threads) + " join", *STEP).split()
    for begun, ended in (("start", "stop"), ("+a", "-a"), ("+b", "-b"), ("+step", "-step")):
        assert outline.count(begun) == outline.count(ended) > 0
    assert ergon.report().calls == {"a": 600, "b": 600, "step": 600}
    assert cann.warnings() == []


def test_spans_from_inside_cann_do_not_deadlock(cann):
    assert cann.run("mb:0:0 me:0 b:step e:step b:step", *STEP, CANN_HOOKED=1).count("stop") == 3


@pytest.mark.parametrize("fork", ["fork", "rawfork"])
def test_a_child_leaves_its_parents_run_alone(cann, fork):
    script = f"b:step {fork} [ b:step e:step e:step mb:0:1 me:0 mfinish ] wait b:a e:a e:step"
    assert cann.run(script, *STEP) == "start 0 +step +a -a -step stop 0"
    assert len({pid for pid, _ in cann.lines()}) == 1


def test_a_child_forked_before_any_run_has_its_own(cann):
    cann.run("fork [ mb:0:1 me:0 ] wait mb:0:2 me:0", *STEP)
    assert cann.outline() == "start 1 stop 1 start 2 stop 2"
    assert len({pid for pid, call in cann.lines() if call == "finalize"}) == 2


def test_acl_finalize_may_come_first(cann):
    assert cann.run("b:main b:a e:a acl:aclFinalize b:b e:b e:main") == "start 0 +main +a -a"
    assert cann.calls()[-2:] == ["aclFinalize", "destroy"]
    assert cann.warnings() == []


def test_long_names_are_cut_at_a_character(cann):
    name = "a" + "\u6607" * 60
    assert cann.run([f"b:{name}", f"e:{name}"]).split()[2] == "+a" + "\u6607" * 41


def test_deep_nesting_leaves_the_program_some_of_canns_stamps(cann):
    assert cann.run("repeat:200 [ b:a ] repeat:200 [ e:a ] b:b e:b").split().count("+a") == 64
    assert cann.outline().endswith("-a +b -b stop 0")
    assert cann.warnings() == []


def test_the_options_reach_cann_and_without_msproftx_there_are_no_stamps(cann, ergon):
    options = "--msprof-metrics memoryub --msprof-mask task-time,0x4 --msprof-output a/b --msprof-devices 7"
    assert cann.run("chdir:/ b:a e:a", *options.split()) == "start 7 stop 7"
    assert cann.calls()[1:3] == [f"init {ergon.directory}/a/b", "create 5 0x6"]


def test_msprofs_files_in_the_run_are_left_alone(cann, ergon):
    cann.run(
        ["b:a", "system:head -c 200000 /dev/zero > run/msprof/0-0.seg", "e:a"], "--msprof", "--max-size=64K"
    )
    assert (ergon.directory / "run/msprof/0-0.seg").stat().st_size == 200000
    assert (ergon.report().calls, ergon.report().warnings) == ({"a": 1}, [])


@exact_faults
def test_what_cann_costs_is_in_no_span(cann, ergon):
    script = "b:all repeat:3 [ b:step b:op touch:10 e:op mb:0:1 me:0 e:step ] mfinish e:all"
    assert cann.run(script, *STEP, CANN_FAULTS=50).count("start") == 6
    report = ergon.report()
    assert [report[unit, "page-faults"]["total"] for unit in ("all", "step", "op")] == [30, 30, 30]


def test_filters_and_iterations_choose_as_they_do_without_it(cann, ergon):
    assert cann.run("repeat:3 [ b:step e:step ]", *STEP, "--iterations", "2").count("start") == 3
    assert ergon.report()["step", "page-faults"]["measured"] == 1


@pytest.mark.skipif(SANITIZED, reason="an uninstrumented Python cannot load sanitized hooks")
def test_the_operators_of_an_unmodified_pytorch_program_are_stamps(cann, ergon):
    if not importlib.util.find_spec("torch"):
        pytest.skip("PyTorch is not installed")
    program = "import torch\nwith torch.profiler.record_function('step'):\n torch.ones(2).relu()"
    result = ergon("run", "-q", *STEP, "--", sys.executable, "-c", program, env=cann.env)
    assert result.returncode == 0, result.stderr
    assert re.fullmatch(r"start 0 \+step .*\+aten::relu .*-aten::relu .*-step stop 0", cann.outline())


@pytest.mark.parametrize(
    "libraries",
    [
        {"libascendcl": STAND_IN},
        {"libacl_prof": STAND_IN},
        {"libmsprofiler": BUILD / "tests/programs/libno_flock.so", "libascendcl": STAND_IN},
        {"libmsprofiler": STUB, "libascendcl": STUB, "libacl_prof": STAND_IN},
    ],
)
def test_the_first_library_that_works_is_used(cann, libraries):
    cann.install(**libraries)
    assert cann.run("b:a e:a") == "start 0 +a -a stop 0"
    assert cann.warnings() == []


def test_a_stub_in_canns_own_place_is_not_even_called(cann, ergon):
    stub = ergon.directory / "devlib/linux/libascendcl.so"
    stub.parent.mkdir(parents=True)
    shutil.copy(STUB, stub)
    cann.install(libascendcl=stub)
    cann.run("b:a e:a")
    assert cann.result.stdout == ""
    cann.assert_one_warning("msprof-no-library", cause=("libascendcl.so", "stub"))


@pytest.mark.parametrize("launched", [False, True])
def test_a_missing_library_warns_once(cann, ergon, launched):
    if ctypes.util.find_library("ascendcl"):
        pytest.skip("CANN is installed where the loader always looks")
    cann.install()
    command = [
        *([ergon.binary, "run", "--"] if launched else []),
        *ergon.steps("repeat:3 [ b:a e:a mb:0:0 me:0 ]"),
    ]
    result = ergon.execute(*command, env=cann.env | {"ERGON_MSPROF": 1, "ERGON_OUTPUT": "run"})
    assert (result.returncode, result.stderr.count("msprof is off")) == (0, 1)
    assert "set_env.sh" in result.stderr
    assert ergon.report().calls == {"a": 3}


@pytest.mark.parametrize(
    ("failure", "starts", "code"),
    [
        ("aclprofInit:1:100002", 0, "msprof-call-failed"),
        ("aclprofInit:1:100003", 0, "msprof-call-failed"),
        ("aclprofInit:1:100042", 0, "msprof-call-failed"),
        ("aclprofCreateConfig:1:1", 0, "msprof-config-failed"),
        ("aclprofCreateConfig:2:1", 1, "msprof-config-failed"),
        ("aclprofStart:1:200007", 0, "msprof-call-failed"),
        ("aclprofStart:2:500005", 1, "msprof-call-failed"),
        ("aclprofStop:1:500005", 1, "msprof-call-failed"),
        ("aclprofStop:2:500005", 2, "msprof-call-failed"),
        ("aclprofDestroyConfig:1:100000", 1, "msprof-call-failed"),
        ("aclprofFinalize:1:500005", 4, "msprof-call-failed"),
        ("aclprofCreateStamp:2:1", 4, "msprof-stamps-lost"),
        ("aclprofSetStampTraceMessage:1:500005", 4, "msprof-stamps-lost"),
        ("aclprofRangeStart:3:500005", 4, "msprof-stamps-lost"),
        ("aclprofRangeStop:1:500005", 4, "msprof-stamps-lost"),
    ],
)
def test_a_failure_at_any_call_warns_once_and_the_program_goes_on(cann, ergon, failure, starts, code):
    call = failure.split(":")[0]
    outline = cann.run("repeat:2 [ b:step b:a mb:0:1 me:0 e:a e:step ]", *STEP, CANN_FAIL=failure)
    assert (outline.count("start"), outline.count("stop")) == (starts, starts)
    assert ("finalize" in cann.calls()) == (call not in ("aclprofInit", "aclprofFinalize"))
    fields = {
        "msprof-call-failed": {"call": call, "status": int(failure.split(":")[2])},
        "msprof-stamps-lost": {"call": call},
    }
    cann.assert_one_warning(code, **fields.get(code, {}))
    assert ergon.report().calls == {"step": 2, "a": 2}


def test_an_impossible_device_id_costs_only_that_call(cann):
    assert cann.run("mb:0:64 mb:0:0,99 me:0 mb:0:1 me:0") == "start 1 stop 1"
    cann.assert_one_warning("msprof-bad-devices")


def test_an_output_directory_that_cannot_be_made_is_named(cann):
    assert cann.run(["system:touch file", "b:a", "e:a"], "--msprof-output", "file/npu") == ""
    cann.assert_one_warning("msprof-cannot-write", directory="file/npu")


def test_flags_variables_and_keys_give_the_same_plan(ergon):
    def plan(*options, **env):
        lines = ergon("run", "--dry-run", *options, env=env).stdout.splitlines()
        return [line for line in lines if line.startswith("msprof")]

    values = {"spans": "a|b", "devices": "0,2-3", "metrics": "8", "mask": "acl-api,msproftx", "output": "npu"}
    expected = ["msprof: yes", "msprof-spans: a|b", "msprof-devices: 0, 2, 3", "msprof-metrics: MemoryAccess"]
    expected += ["msprof-mask: 0x81", f"msprof-output: {ergon.directory}/npu"]
    variables = {f"ERGON_MSPROF_{name.upper()}": value for name, value in values.items()}
    (ergon.directory / "on.yaml").write_text(
        "{msprof_spans: a|b, msprof_devices: [0, 2-3], msprof_metrics: 8, msprof_mask: [acl-api, 0x80],"
        " msprof_output: npu}"
    )
    (ergon.directory / "off.yaml").write_text("{msprof: false, msprof_metrics: 8}")
    assert plan(*(f"--msprof-{name}={value}" for name, value in values.items())) == expected
    assert plan(ERGON_MSPROF=1, **variables) == plan("-i", "on.yaml") == expected
    assert plan(**variables) == plan("-i", "off.yaml", ERGON_MSPROF=1) == []
    assert not (ergon.directory / "npu").exists()


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("spans", "(", "parenthesis"),
        ("devices", "64", "0 to 63"),
        ("devices", "all", "0 to 63"),
        ("devices", "npu:0", "0 to 63"),
        ("metrics", "9", "PipeUtilization"),
        ("metrics", "Memory,L2Cache", "one of"),
        ("mask", "0", "other than 0"),
        ("mask", "task-time,,aicpu", "msproftx"),
        ("output", "/dev/null", "another directory"),
    ],
)
def test_a_bad_option_says_what_it_takes(cann, ergon, name, value, words):
    variable = f"ERGON_MSPROF_{name.upper()}"
    (ergon.directory / "in.yaml").write_text(f"msprof_{name}: '{value}'")
    typed = ergon("run", f"--msprof-{name}", value, "--", "true")
    filed = ergon("run", "-i", "in.yaml", "--", "true")
    alone = ergon.execute(*ergon.steps("b:a e:a"), env=cann.env | {"ERGON_MSPROF": 1, variable: value})
    assert (typed.returncode, filed.returncode, alone.returncode, cann.calls()) == (125, 125, 0, [])
    assert all(words in result.stderr for result in (typed, filed, alone))
    assert variable in alone.stderr and "in.yaml:1" in filed.stderr


def test_a_real_npu_gives_msprof_its_results(ergon):
    if not list(Path("/dev").glob("davinci[0-9]*")) or not os.environ.get("ASCEND_HOME_PATH"):
        pytest.skip("needs an Ascend NPU, and CANN with its set_env.sh sourced")
    script = "acl:aclInit acl:aclrtSetDevice:0 repeat:2 [ b:step b:op e:op e:step ] mb:0:0 me:0 mfinish"
    ergon.record(f"{script} acl:aclrtResetDevice:0 acl:aclFinalize", options=STEP)
    assert not ergon.report().warned("msprof-*")
    assert list(ergon.directory.glob("run/msprof/PROF_*/device_*"))
