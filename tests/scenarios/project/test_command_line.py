"""Help, typos, closed pipes and man pages."""

import os
import re
import shlex
import shutil
import signal
import subprocess

import pytest
from support import BUILD, SOURCE

COMMANDS = ("run", "report", "export", "import", "top", "bench", "diff", "list", "doctor", "help")
PAGES = BUILD / "share" / "man"


def section(help_text, name):
    return help_text.split(f"\n{name}:\n")[1].split("\n\n")[0].splitlines()


def options(help_text):
    return re.findall(r"^  (?:-., |    )(--[\w-]+)", help_text, re.MULTILINE)


def test_the_first_help_lists_every_command(ergon):
    asked, bare = ergon("--help"), ergon()
    assert tuple(line.split()[0] for line in section(asked.stdout, "Commands")) == COMMANDS
    assert (asked.returncode, asked.stderr, ergon("help").stdout) == (0, "", asked.stdout)
    assert (bare.returncode, bare.stdout, bare.stderr) == (2, "", asked.stdout)


def test_the_version_is_the_projects(ergon):
    version = re.search(r"CMAKE_PROJECT_VERSION:STATIC=(.*)", (BUILD / "CMakeCache.txt").read_text())[1]
    assert ergon("--version").stdout == ergon("-V").stdout == f"ergon {version}\n"


@pytest.mark.parametrize("command", COMMANDS)
def test_help_fits_a_terminal_and_its_examples_parse(ergon, command):
    result = ergon(command, "--help")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.startswith(f"Usage: ergon {command} ")
    assert result.stdout == ergon(command, "-h").stdout == ergon("help", command).stdout
    assert [line for line in result.stdout.splitlines() if len(line) > 80] == []

    examples = section(result.stdout, "Examples")
    assert len(examples) >= 2
    for example in examples:
        # Options are taken in order, so help comes only if all before it were accepted.
        words = shlex.split(re.split(r" (?:--|>|&&) ", example.split(f"ergon {command}")[1] + " ")[0])
        assert ergon(command, *words, "--help").stdout == result.stdout, example


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_in_the_manual(ergon, command):
    manual = "".join(page.read_text() for page in (SOURCE / "docs").glob("*.md"))
    assert [
        o for o in options(ergon("help", command).stdout) if not re.search(rf"{o}(?![\w-])", manual)
    ] == []


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("repot", "'report'"),
        ("doc", "'doctor'"),
        ("--report", "'report'"),
        ("version", "--version"),
        ("-v", "--version"),
        ("help exprot", "'export'"),
        ("run --sampel -- touch started", "--sample"),
        ("run --dry_run", "--dry-run"),
        ("run --stri -- touch started", "--strict"),
        ("run --rotate seq -- touch started", "'sequence'"),
        ("run --hooks pytoch -- touch started", "'pytorch'"),
        ("run -e cycels -- touch started", "'cycles'"),
        ("bench --warm-up 2 -- touch started", "--warmup"),
        ("report -format csv", "--format"),
        ("report --json", "--format json"),
        ("report --by=pth", "'path'"),
        ("export --format perfeto", "'perfetto'"),
        ("export --html", "--format html"),
        ("diff --fail-abov=time=5", "--fail-above"),
        ("top --dealy 1", "--delay"),
        ("import --optype", "--op-type"),
        ("list --al", "--all"),
        ("doctor hardwre", "'hardware'"),
        ("doctor rapl", "'powercap perf-power'"),
    ],
)
def test_a_typo_gets_one_line_with_a_suggestion(ergon, typed, meant):
    result = ergon(*typed.split())
    assert (result.returncode, result.stdout) == (125 if typed.startswith("run") else 2, "")
    assert re.fullmatch(rf"ergon: .*did you mean {meant}\?\n", result.stderr)
    assert not list(ergon.directory.iterdir())


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("./a.out", "'ergon run -- ./a.out'"),
        ("-e cycles run", "options go after its name"),
        ("report --zzz", "see 'ergon report --help'"),
        ("report --top", "--top needs a value"),
        ("report --tree=1", "--tree takes no value"),
    ],
)
def test_a_mistake_with_nothing_near_gets_advice(ergon, typed, advice):
    result = ergon(*typed.split())
    assert (result.returncode, advice in result.stderr, "did you mean" in result.stderr) == (2, True, False)


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


PRINTERS = (
    "--help",
    "--version",
    "run --help",
    "run --dry-run",
    "list faults",
    "doctor limits",
    "doctor --format json clock",
    "report run",
    "report run --format csv",
    "report run --format json",
    "export run --format chrome -o -",
    "export run --format html -o -",
    "top -n 1 run",
    "diff run run --format json",
)


# Python ignores SIGPIPE, and passes that on unless it restores signals.
@pytest.mark.parametrize("restored", [True, False], ids=["by default", "with SIGPIPE ignored"])
def test_a_closed_pipe_ends_ergon_in_silence(ergon, closed_pipe, restored):
    ergon.record("b:a e:a", "time")
    for line in PRINTERS:
        streams = {"capture_output": False, "stdout": closed_pipe, "stderr": subprocess.PIPE}
        result = ergon(*line.split(), restore_signals=restored, **streams)
        expected = 125 if line.startswith("run") and not restored else -signal.SIGPIPE
        assert (result.returncode, result.stderr) == (expected, ""), line


def test_a_summary_that_nobody_reads_leaves_the_commands_status(ergon, closed_pipe):
    result = ergon("run", "-o", "run", "--", "sh", "-c", "exit 3", capture_output=False, stderr=closed_pipe)
    assert (result.returncode, ergon.report().run["exit_status"]) == (3, 3)


@pytest.mark.parametrize(
    ("where", "cause"), [(">/dev/full", "No space left"), (">&-", "Bad file descriptor")]
)
def test_any_other_failure_to_write_is_an_error(ergon, where, cause):
    result = ergon.execute("sh", "-c", f'"$0" list faults {where}', ergon.binary)
    assert (result.returncode, cause in result.stderr) == (2, True)


@pytest.fixture
def mandoc():
    if not shutil.which("mandoc"):
        pytest.skip("needs mandoc, which 'make deps' installs")

    def run(*arguments):
        result = subprocess.run(["mandoc", *arguments], cwd=PAGES, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return re.sub(".\b", "", result.stdout)

    return run


def test_the_man_pages_are_clean(mandoc):
    pages = sorted(PAGES.glob("man1/*"))
    assert {page.stem for page in pages} == {"ergon", *(f"ergon-{command}" for command in COMMANDS)}
    assert mandoc("-Tlint", "-Wall", *pages, "man3/ergon.3") == ""


@pytest.mark.parametrize("command", COMMANDS)
def test_a_man_page_has_every_word_of_the_help(ergon, mandoc, command):
    page = iter(mandoc("-Tascii", "-Owidth=1000", f"man1/ergon-{command}.1").split())
    words = ergon("help", command).stdout.split()
    assert [w for w in words if w not in ("Usage:", "Options:", "Examples:") and w not in page] == []


def test_every_call_of_the_header_has_a_man_page(mandoc):
    calls = re.findall(r"^ERGON_API [^(;]*?(\w+)\(", (SOURCE / "include/ergon/ergon.h").read_text(), re.M)
    assert "ergon_begin" in calls
    for call in calls:
        assert f"{call}(" in mandoc("-Tascii", f"man3/{call}.3")
