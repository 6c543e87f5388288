"""ergon run -i FILE: the three formats, their keys, bad files, and passes."""

import json
import os
import random
import re
import signal
import socket
import time

import pytest
from support import SANITIZED

YAML = """\
jobs:
  - pmc_groups: [[page-faults, task-clock], [context-switches]]
    pmc_group_interval: 3
    kernel_include_regex: 'conv|größe'
    kernel_iteration_range: "[1, [4-6]]"
"""

JSON = """\
{
  "jobs": [{
    "pmc_groups": [["page-faults", "task-clock"], ["context-switches"]],
    "pmc_group_interval": 3,
    "kernel_include_regex": "conv|größe",
    "kernel_iteration_range": "[1, [4-6]]"
  }]
}
"""

FLAGS = (
    "-g page-faults,task-clock -g context-switches --interval 3 --rotate sequence"
    " --include conv|größe --iterations 1,4-6"
)

TEXT = "pmc: page-faults task-clock\npmc: context-switches\n"
TWO_JOBS = "jobs:\n- pmc: [page-faults, task-clock]\n- pmc: [context-switches]\n"


def run_file(ergon, content, *options, name="in.yaml", **more):
    (ergon.directory / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return ergon("run", "-i", name, *options, **more)


def plan(ergon, content, *options, **more):
    result = run_file(ergon, content, "--dry-run", *options, **more)
    assert result.returncode == 0, result.stderr
    return result.stdout


def plan_of_flags(ergon, flags):
    result = ergon("run", "--dry-run", *flags.split())
    assert result.returncode == 0, result.stderr
    return result.stdout


def refusal(ergon, content, name="in.yaml"):
    result = run_file(ergon, content, "--", "echo", "started", name=name)
    assert (result.returncode, result.stdout) == (125, ""), result.stderr
    assert os.listdir(ergon.directory) == [name]
    assert result.stderr.count("\n") == 1
    return result.stderr


@pytest.mark.parametrize(
    "save",
    [
        pytest.param(str.encode, id="clean"),
        pytest.param(lambda text: text.encode("utf-8-sig"), id="utf-8-mark"),
        pytest.param(lambda text: text.encode("utf-16-le"), id="utf-16-le"),
        pytest.param(lambda text: text.encode("utf-16-be"), id="utf-16-be"),
        pytest.param(lambda text: f"\ufeff{text}".encode("utf-16-be"), id="utf-16-be-mark"),
        pytest.param(lambda text: text.replace("\n", "\r\n").encode("utf-16"), id="notepad"),
        pytest.param(lambda text: text.replace("\n", "\r").encode(), id="cr"),
        pytest.param(lambda text: text.replace("\n", ' # it\'s a "note"\n').encode(), id="comments"),
        pytest.param(lambda text: "# café\n".encode("latin-1") + text.encode(), id="latin-1-comment"),
        pytest.param(lambda text: text.replace(" ", "\xa0").rstrip().encode(), id="pasted"),
    ],
)
def test_a_file_gives_the_same_plan_however_it_is_saved_or_named(ergon, save):
    expected = plan_of_flags(ergon, FLAGS)
    for name, text in (("a.YML", YAML), ("yaml.conf", YAML), ("a.Json", JSON), ("json", JSON)):
        assert plan(ergon, save(text), name=name) == expected, name
    for name in ("a.TXT", "text"):
        assert plan(ergon, save(TEXT), name=name) == plan(ergon, TWO_JOBS), name


def test_utf_16_carries_characters_beyond_16_bits(ergon):
    assert "include: 🔥\n" in plan(ergon, "include: 🔥".encode("utf-16"))


def test_json_may_have_tabs_and_comments_but_not_inside_strings(ergon):
    text = '// a\n{\t/* "b\n */ "include":\t"x//y/*z*/#", "$schema": "s" # c\n}'
    assert plan(ergon, text, name="in") == plan_of_flags(ergon, "--include x//y/*z*/#")


def test_json_may_be_spaced_in_any_way_and_end_a_list_with_a_comma(ergon):
    text = '\t{"seed"\n\t/* a */\n:3,"pmc":\n["cs",],\n"include"\t:"a",}'
    assert plan(ergon, text, name="in.json") == plan_of_flags(ergon, "--seed 3 -e cs --include a")


def test_any_string_that_pythons_json_writes_is_read_back(ergon):
    chance = random.Random(3)
    pieces = [*"ab#/*:,'\"{}[]&!%- éü中🔥", "//", "/*", "*/", "\\d", "\\\\"]
    names = ["\\Q" + "".join(chance.choices(pieces, k=8)) + "\\E" for _ in range(100)]
    for options in ({}, {"ensure_ascii": False, "indent": "\t"}, {"separators": (",", "\n:")}):
        text = json.dumps({"jobs": [{"include": name} for name in names]}, **options)
        assert re.findall(r"^include: (.*)", plan(ergon, text, name="in.json"), re.M) == names


def test_a_file_may_come_from_a_pipe_or_a_variable(ergon):
    expected = plan(ergon, YAML)
    assert ergon("run", "--dry-run", "--input", "/dev/stdin", input=JSON).stdout == expected
    assert ergon("run", "--dry-run", env={"ERGON_INPUT": "in.yaml"}).stdout == expected


@pytest.mark.parametrize("three", ['"3"', "3.0", '"3.0"', "3e0", '" 3 "'])
def test_a_whole_number_may_be_quoted_or_have_a_point(ergon, three):
    expected = plan_of_flags(ergon, FLAGS)
    assert plan(ergon, YAML.replace(": 3", f": {three}")) == expected
    assert plan(ergon, JSON.replace(": 3", f": {three}"), name="in.json") == expected


def test_an_amount_may_have_an_exponent(ergon):
    expected = plan_of_flags(ergon, "--sample --sample-period 2.5 --max-size 1G --segment-age 0.07")
    text = '{"sample": true, "sample_period": 2.5E+00, "max_size": 1.073741824e9, "segment_age": 7e-2}'
    assert plan(ergon, text) == plan(ergon, text, name="in.json") == expected


def test_a_seed_keeps_all_its_64_bits(ergon):
    assert f"seed: {2**64 - 1}\n" in plan(ergon, json.dumps({"seed": 2**64 - 1}), name="in.json")


@pytest.mark.parametrize("ranges", ["[1, [4-6]]", '["[1]", "[4-5]", 6.0]', "1, 4-6", "[1, 4, 5, 6]"])
def test_iterations_may_be_a_string_or_a_list(ergon, ranges):
    assert plan(ergon, f"kernel_iteration_range: {ranges}") == plan_of_flags(ergon, "--iterations 1,4-6")


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("in.json", r'"\bconv\d+\_\w\x2e\.\b"'),
        ("in.json", r'"\\bconv\\d+\\_\\w\\x2e\\.\\b"'),
        ("in.yaml", r'"\bconv\d+\_\w\x2e\.\b"'),
        ("in.yaml", r'"\\bconv\\d+\\_\\w\\x2e\\.\\b"'),
        ("in.yaml", r"'\bconv\d+\_\w\x2e\.\b'"),
        ("in.yaml", r"\bconv\d+\_\w\x2e\.\b"),
        ("in.yaml", "|\n  " + r"\bconv\d+\_\w\x2e\.\b" + "\n"),
    ],
)
def test_a_patterns_backslashes_mean_what_its_author_meant(ergon, name, written):
    text = f'{{"include": {written}}}' if name == "in.json" else f"include: {written}"
    assert plan(ergon, text, name=name) == plan_of_flags(ergon, r"--include \bconv\d+\_\w\x2e\.\b")


def test_the_escapes_that_programs_write_are_decoded(ergon):
    expected = plan_of_flags(ergon, '--include é"/🔥')
    assert plan(ergon, json.dumps({"include": 'é"/🔥'}), name="in.json") == expected
    assert plan(ergon, r'include: "\xE9\"\/\U0001F525"') == expected


def test_a_backslash_doubled_in_single_quotes_gets_a_notice(ergon):
    result = run_file(ergon, r"include: 'conv\\d'", "--dry-run")
    assert result.returncode == 0
    assert "in.yaml:1: include: this pattern looks for a real backslash" in result.stderr


def test_yaml_anchors_and_merges_work(ergon):
    text = "shared: &s {pmc: [cs], seed: 1}\njobs:\n- {<<: *s, seed: 2}\n- *s\n"
    assert plan(ergon, text) == plan(ergon, "jobs: [{pmc: [cs], seed: 2}, {pmc: [cs], seed: 1}]")


def test_a_quoted_event_keeps_its_commas(ergon):
    event = "software/config=2,name=faults2/"
    expected = plan_of_flags(ergon, f"-e cs,{event}")
    assert plan(ergon, f'pmc: [cs, "{event}"]') == expected
    assert plan(ergon, f"pmc: cs {event}", name="in.txt") == expected


BAD_YAML = [
    ("jobs:\n- pmc: [cs\n- pmc: [faults]\n", 3, "starts on line 2"),
    ("jobs:\n\t- pmc: [cs]\n", 2, "indent with spaces"),
    ("seed: 1\r\nclock: auto\r\nseed: 2\r\n", 3, "duplicate key 'seed'"),
    ("include: a\nkernel-include-regex: b\n", 2, "means the same as 'include' on line 1"),
    ("jobs:\n- pmc_group_interval: -2\n", 2, "a whole number from 1"),
    ("\ninterval: 0\n", 2, "a whole number from 1"),
    ("interval: 2.5\n", 1, "a whole number from 1"),
    ("interval: 1.000\n", 1, "a whole number from 1"),
    ("interval: [1]\n", 1, "found a list"),
    ("jobs:\n- pmc: [cs]\n  pmc_groups: [[faults]]\n", 3, "both 'pmc' and 'pmc_groups'"),
    ("\nkernel_exclude_regex: 'a(b'\n", 2, "missing closing parenthesis"),
    ("include: [gs]\n", 1, "one pattern in quotes"),
    ("include: [gs]emm\n", 1, "single quotes"),
    ("include: *gemm\n", 1, "single quotes"),
    ("exclude: !gemm\n", 1, "single quotes"),
    ("include: “gemm”\n", 1, "curly quotes"),
    ("\ninclude: größe\n".encode("latin-1"), 2, "save the file as UTF-8"),
    ("kernel_iteration_range:\n- 1\n- 9-3\n", 3, "runs backwards"),
    ("pmc:\n- cs\n- cycles:zz\n", 3, "cycles:zz"),
    ("\npmc: [cs, cpu/event=1,umask=2/]\n", 2, 'put it in quotes: "cpu/event=1,umask=2/"'),
    ("pmc_groups: [[cpu/event=1,umask=2,inv/]]\n", 1, 'put it in quotes: "cpu/event=1,umask=2,inv/"'),
    ("pmc_groups: [['cs;faults']]\n", 1, "more than one name"),
    ("pmc: [[cs], [faults]]\n", 1, "belong under 'pmc_groups'"),
    ("jobs:\n- pmc: [cs]\n- pmc: [cs/name=a/, faults/name=a/]\n", 3, "twice"),
    ("jobs:\n- pmc_grups: [[cs]]\n", 2, "did you mean 'pmc_groups'?"),
    ("hip_trase: true\n", 1, "did you mean 'hip_trace'?"),
    ("job:\n- pmc: [cs]\n", 1, "did you mean 'jobs'?"),
    ("rotate: random\n", 1, "balanced or sequence"),
    ("strict: perhaps\n", 1, "true or false"),
    ("hooks: [pytroch]\n", 1, "did you mean 'pytorch'?"),
    ("output_file: out_%pdi%\n", 1, "did you mean %pid%?"),
    ("output_format: [cvs]\n", 1, "csv, json"),
    ("input: other.yaml\n", 1, "cannot name another"),
    ("jobs:\n  pmc: [cs]\n", 2, "expected a list"),
    ("jobs:\n- cs\n", 2, "expected keys and values"),
    ("jobs:\n" + "- {}\n" * 257, 258, "at most 256 jobs"),
    ("seed: 1\n---\nseed: 2\n", 2, "second YAML document"),
    ("jobs: &a [*a]\n", 1, "inside its own anchor"),
    ("```yaml\nseed: 1\n```\n", 1, "Markdown fence"),
    ("# nothing\n", 1, "no jobs"),
    (b"\x7fELF\x02\x01", 1, "not text"),
]

BAD_JSON = [
    ('{\n"seed": 1\n"clock": "auto"}', 3, "not valid JSON"),
    ('{"pmc": ["cs"\n"faults"]}', 2, "not valid JSON"),
    ('{\n"output": None}', 2, "double quotes are missing at 'None'"),
    ('{\n"seed": }', 2, "not valid JSON"),
    ("{\n'seed': 1}", 2, "double quotes"),
    ('{"seed": 1}\n{"seed": 2}', 2, "not valid JSON"),
    ('{"seed": 1,\n/* a\nb */ "seed": 2}', 3, "duplicate"),
    ('{\n/* "seed": 1}', 2, "never ends"),
    ('{"jobs": [{"pmc": [], "stats": {"a": [[], null, "]\\""]}},\n{"interval":\n\n-1}]}', 4, "from 1"),
    ('{"pmc": [\n"cs",\n7]}', 3, "expected the name of an event, not 7"),
    ('{\n"include": true}', 2, "one pattern"),
    ('{\n"include": "\\u0008"}', 2, "for a word boundary"),
    ('{\n"include": "a\\u0000b"}', 2, "zero character"),
    ('{"seed": 1,\r"sede": 1}'.encode("utf-16"), 2, "did you mean 'seed'?"),
]

BAD_TEXT = [
    ("pmc: cs\n\npcm: faults\n", 3, "expected 'pmc:'"),
    ("# a\npmc: cs cycles:zz\n", 2, "cycles:zz"),
]


@pytest.mark.parametrize(
    ("name", "content", "line", "cause"),
    [
        pytest.param(name, *case, id=f"{name}-{number}")
        for name, cases in (("in.yaml", BAD_YAML), ("in.json", BAD_JSON), ("in.txt", BAD_TEXT))
        for number, case in enumerate(cases)
    ],
)
def test_a_bad_file_gets_its_line_and_cause_and_nothing_runs(ergon, name, content, line, cause):
    message = refusal(ergon, content, name)
    assert message.startswith(f"ergon: {name}:{line}: ")
    assert cause in message


def nested(depth):
    return '{"stats": ' + "[" * (depth - 1) + "]" * (depth - 1) + "}"


@pytest.mark.parametrize("name", ["in.yaml", "in.json"])
def test_the_limits_are_16_mib_and_64_levels(ergon, name):
    assert "larger than 16 MiB" in refusal(ergon, "{}".ljust(2**24 + 1), name)
    assert "more than 64 levels" in refusal(ergon, nested(65), name)
    assert plan(ergon, "{}".ljust(2**24), name=name) == plan(ergon, nested(64), name=name)


def aliases(levels, width):
    return "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * width}]\n" for i in range(levels))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        pytest.param("in.yaml", aliases(30, 9), "100000 values", id="wide-aliases"),
        pytest.param("in.yaml", aliases(70, 1), "64 levels", id="deep-aliases"),
        pytest.param("in.yaml", "".join(f"%TAG !t{i}! t:\n" for i in range(200_000)), "1000 %TAG", id="tags"),
        pytest.param("in.yaml", "[" * 1_000_000, "64 levels", id="deep-yaml"),
        pytest.param("in.json", "[" * 1_000_000, "64 levels", id="deep-json"),
        pytest.param("in.json", "[" + "1," * 1_000_000, "100000 values", id="wide-json"),
        pytest.param("in.txt", "pmc: cs\n" * 200_000, "100000 values", id="long-text"),
    ],
)
def test_a_file_that_would_take_long_is_refused_at_once(ergon, name, content, cause):
    start = time.monotonic()
    assert cause in refusal(ergon, content, name)
    assert time.monotonic() - start < 10


@pytest.mark.parametrize(
    ("path", "cause"), [("missing", "No such file"), (".", "Is a directory"), ("/dev/zero", "not text")]
)
def test_a_file_that_cannot_be_read_is_named(ergon, path, cause):
    result = ergon("run", "-i", path, "--", "true")
    assert result.returncode == 125
    assert f"{path}:" in result.stderr
    assert cause in result.stderr


def test_no_damaged_file_crashes_the_reader(ergon):
    chance = random.Random(7)
    pieces = [bytes([byte]) for byte in b"[]{}:,\"'\\#/*&!%-|> \t\r\n\0\xff\xd8"]
    pieces += [b"&a ", b"*a", b"<<: ", b"null", b"1e999", b"\\u", b"/*", b"output: %", b"---\n"]
    statuses = set()
    for _ in range(60 if SANITIZED else 300):
        name, text = chance.choice([("in.yaml", YAML), ("in.json", JSON), ("in.txt", TEXT)])
        data = bytearray(text.encode(chance.choice(["utf-8"] * 4 + ["utf-16"])))
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(data) + 1)
            data[at : at + chance.choice([0, 0, 1, 5, 999])] = chance.choice(pieces)
        name = chance.choice([name, "in"])
        result = run_file(ergon, bytes(data), "--dry-run", name=name)
        refused = result.returncode == 125 and re.search(rf"^ergon: {name}:\d+: ", result.stderr, re.M)
        assert result.returncode == 0 or refused, (data, result.stderr)
        statuses.add(result.returncode)
    assert statuses == {0, 125}


def test_every_option_has_a_key(ergon):
    values = {
        "output": "x",
        "events": "cs",
        "group": "faults",
        "interval": 2,
        "rotate": "sequence",
        "seed": 5,
        "include": "a",
        "exclude": "b",
        "iterations": "2-3",
        "work-events": "task-clock,0,0",
        "phase-events": "cs,0,-1",
        "scope": "thread",
        "hooks": "none",
        "counter-read": "syscall",
        "clock": "monotonic",
        "buffer-dir": "buffers",
        "sample-period": 20,
        "stacks": 200,
        "start-after": 0.5,
        "duration": "2s",
        "ranks": "0,4-7",
        "max-size": "1.5G",
        "segment-size": 8192,
        "segment-age": 0.5,
        "msprof-spans": "step",
        "msprof-devices": 3,
        "msprof-metrics": "Memory",
        "msprof-mask": 130,
        "msprof-output": "npu",
    }
    switches = ("exclude-kernel", "start-paused", "strict", "quiet", "dry-run", "sample", "msprof")
    switches += ("debuginfod",)
    flags = [f"--{key}={value}" for key, value in values.items()] + [f"--{key}" for key in switches]
    expected = plan_of_flags(ergon, " ".join(flags))
    keys = values | dict.fromkeys(switches, True) | {"no-archive": False, "no-stacks": False}
    offered = re.findall(r"^  (?:-\w,|   ) --([\w-]+)", ergon("run", "--help").stdout, re.M)
    assert set(keys) == set(offered) - {"input", "help", "on-segment", "pid", "chip"}  # --chip needs CUPTI
    for document in (keys, {"jobs": [{key.replace("-", "_"): value for key, value in keys.items()}]}):
        assert run_file(ergon, json.dumps(document), name="in.json").stdout == expected


def test_a_flag_beats_the_job_which_beats_the_top_level_which_beats_the_variable(ergon):
    text = (
        "{seed: 2, include: top, exclude: top, jobs: [{seed: 3, include: job, iterations: '', rotate: ''}]}"
    )
    variables = {f"ERGON_{name}": 1 for name in ("SEED", "INCLUDE", "EXCLUDE", "ITERATIONS", "ROTATE")}
    assert plan(ergon, text, "--seed", "4", env=variables | {"ERGON_EVENTS": "cs"}) == plan_of_flags(
        ergon, "--seed 4 --include job --exclude top -e cs"
    )


def test_events_beside_groups_stay_on_whichever_the_file_gives(ergon):
    expected = plan_of_flags(ergon, "-e task-clock -g cs -g faults")
    assert plan(ergon, "pmc: [task-clock]", "-g", "cs", "-g", "faults") == expected
    assert plan(ergon, "{events: task-clock, group: [[cs], [faults]]}") == expected
    assert plan(ergon, "pmc_groups: [[cs], [faults]]", "-e", "task-clock", "--rotate", "balanced") == expected


def test_a_typed_slip_is_an_error_beside_a_files_held_names(ergon):
    text = "pmc_groups: [[TCC_HIT], [cs]]"
    assert "held for a device" in plan(ergon, text)
    result = run_file(ergon, text, "-e", "task-clok", "--dry-run")
    assert result.returncode == 125
    assert "did you mean 'task-clock'?" in result.stderr


def test_rocprofv3s_other_keys_get_one_notice(ergon):
    text = "jobs:\n- {stats: true, output_format: [CSV, pftrace]}\n- {stats: true, kernel-rename: true}\n"
    result = run_file(ergon, text, "-q", "--", "true")
    assert result.returncode == 0
    assert re.fullmatch(r"ergon: in.yaml: .*: stats, output_format pftrace, kernel-rename\n", result.stderr)


def test_the_first_job_that_names_an_output_decides_unless_a_flag_does(ergon):
    text = "jobs:\n- {}\n- {output_directory: d/, output_file: f}\n- {output_file: g}\n"
    result = run_file(ergon, text, "-q", "--", "true")
    assert re.fullmatch(r"ergon: in.yaml:4: .* the first decides\n", result.stderr)
    assert run_file(ergon, text, "-q", "-o", "flag", "--", "true").stderr == ""
    runs = {str(path.parent.relative_to(ergon.directory)) for path in ergon.directory.rglob("ergon-run")}
    assert runs == {"d/f", "flag"}


def test_placeholders_are_expanded_for_a_run_but_not_in_its_plan(ergon):
    path = "%hostname%/%job%.%rank%.%size%.%r_%env{WHO}%-$ENV{WHO}/%tag%_%arg1%_%ppid%_%pid%"
    text = f"output_directory: '{path}'"
    assert f"output: {path}\n" in plan(ergon, text)
    variables = {"SLURM_JOB_ID": 77, "OMPI_COMM_WORLD_RANK": 2, "OMPI_COMM_WORLD_SIZE": 4, "WHO": "me"}
    pid = run_file(ergon, text, "--", "/bin/sh", "-c", "printf $PPID", env=variables).stdout
    directory = ergon.directory / socket.gethostname() / "77.2.4.2_me-me" / f"sh_-c_{os.getpid()}_{pid}"
    assert (directory / "ergon-run").exists()


def test_the_output_flag_keeps_what_is_not_a_placeholder(ergon):
    ergon.record("b:a e:a", output="5%speedup%x%{y}%env{WHO}%", env={"WHO": "%pid%"})
    assert os.listdir(ergon.directory) == ["5%speedup%x%{y}%pid%"]


def test_an_unset_variable_does_not_make_the_output_absolute(ergon):
    result = ergon.record("b:a e:a", output=f"%env{{NOT_SET}}%{ergon.directory}/run", status=125)
    assert "NOT_SET is not set" in result.stderr
    assert os.listdir(ergon.directory) == []


def test_output_formats_are_written_into_the_run(ergon):
    text = "{output_file: run, output_format: [csv, json], pmc: [page-faults]}"
    assert run_file(ergon, text, "-q", "--", *ergon.steps("b:a e:a")).stderr == ""
    for form in ("csv", "json"):
        printed = ergon("report", "run", "--format", form, text=False, errors=None).stdout
        assert (ergon.directory / "run" / f"report.{form}").read_bytes() == printed


def test_each_job_is_a_pass_into_one_run_with_one_summary(ergon):
    result = run_file(ergon, TWO_JOBS, "--", *ergon.steps("b:a e:a print:ran"))
    assert (result.returncode, result.stdout) == (0, "ran\nran\n")
    assert re.findall(r"starting pass (.*)", result.stderr) == ["1 of 2", "2 of 2"]
    assert result.stderr.count("wall time") == 1
    assert os.listdir(ergon.directory / "ergon-runs") == ["0001"]


def test_the_plan_of_several_jobs_is_the_plan_of_each(ergon):
    first, second = (plan_of_flags(ergon, f"-e {e}") for e in ("page-faults,task-clock", "context-switches"))
    assert plan(ergon, TWO_JOBS) == f"pass 1 of 2\n{first}\npass 2 of 2\n{second}"


def test_every_pass_starts_as_a_run_of_its_own_would(ergon):
    script = "echo $LD_PRELOAD $ASAN_OPTIONS; ls /proc/self/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status"
    command = ("-q", "--", "sh", "-c", script)
    hooked, bare = (ergon("run", "--hooks", hooks, *command).stdout for hooks in ("all", "none"))
    assert run_file(ergon, "jobs: [{}, {}, {hooks: none}]", *command).stdout == hooked + hooked + bare


def test_every_pass_reads_a_redirected_file_from_the_same_place(ergon):
    (ergon.directory / "data").write_text("skipped kept\n")
    with open(ergon.directory / "data", "rb", buffering=0) as data:
        data.seek(len("skipped "))
        assert run_file(ergon, TWO_JOBS, "--", "cat", stdin=data).stdout == "kept\nkept\n"


@pytest.mark.parametrize(
    ("ending", "status", "cause"),
    [
        ("exit 3", 3, "exited with status 3"),
        ("kill -KILL $$", -signal.SIGKILL, "was ended by signal 9"),
        ("kill -TERM $PPID", 0, "was interrupted by signal 15"),
    ],
)
def test_a_pass_that_fails_or_is_interrupted_is_the_last(ergon, ending, status, cause):
    script = f"echo ran; if [ -e mark ]; then {ending}; fi; touch mark"
    result = run_file(ergon, "jobs: [{}, {}, {}]", "--", "sh", "-c", script)
    assert (result.returncode, result.stdout) == (status, "ran\nran\n")
    assert f"pass 2 of 3 {cause}, so the later passes are not run" in result.stderr
    assert "[all]" in result.stderr


def test_a_later_pass_that_cannot_start_leaves_the_earlier_ones(ergon):
    script = ergon.directory / "once"
    script.write_text('#!/bin/sh\nrm "$0"\n')
    script.chmod(0o755)
    assert run_file(ergon, TWO_JOBS, "-o", "run", "--", script).returncode == 127
    assert ergon.report().event("page-faults")["available"]


def test_what_cannot_be_counted_is_told_once_and_strict_stops_the_first_pass(ergon):
    text = "pmc: cs\npmc: software/config=998/\npmc: software/config=998/ software/config=999/\n"
    told = run_file(ergon, text, "--", "true", name="in.txt").stderr
    assert re.findall(r"cannot count (.*?):", told) == ["software/config=998/, software/config=999/"]
    result = run_file(ergon, text, "--strict", "--", "echo", "started", name="in.txt")
    assert (result.returncode, result.stdout) == (125, "")


def test_scope_and_mmtk_lists_are_keys_too(ergon):
    content = """\
scope: process
start_paused: true
exclude_kernel: yes
work_events: faults,0,-1;cs,0,0
phase_events:
  - faults,0,-1
  - task-clock,0,0
"""
    assert plan(ergon, content) == plan_of_flags(
        ergon,
        "--scope process --start-paused --exclude-kernel --work-events faults,0,-1;cs,0,0"
        " --phase-events faults,0,-1 --phase-events task-clock,0,0",
    )


def test_a_switch_that_is_off_in_the_file_overrides_its_variable(ergon):
    assert "start-paused" not in plan(ergon, "start_paused: false\n", env={"ERGON_START_PAUSED": 1})


def test_a_malformed_mmtk_entry_is_told_with_its_line(ergon):
    error = refusal(ergon, "phase_events:\n  - cs,0,-1\n  - faults,0\n")
    assert "in.yaml:3: phase_events: entry 2 ('faults,0'): the cpu field is missing" in error
