"""One set of words turns every switch on or off, in a variable or an input file."""

import pytest

OFF = ["false", "No", "OFF", "0"]
SWITCHES = ["START_PAUSED", "QUIET", "NO_ARCHIVE", "STRICT", "SAMPLE", "EXCLUDE_KERNEL", "MSPROF"]
READ_BY_HOOKS = ["ITT_ONEDNN", "PYTORCH_UNTRIED", "ROCM_SERIALISE"]


def plan(ergon, *options, **variables):
    result = ergon("run", "--dry-run", *options, env=variables)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("word", OFF)
def test_a_run_with_every_switch_off_is_an_ordinary_one(ergon, word):
    variables = {f"ERGON_{name}": word for name in SWITCHES}
    assert plan(ergon, **variables) == plan(ergon)
    result = ergon("run", "-o", "run", "--", *ergon.steps("b:work e:work"), env=variables)
    assert "work" in result.stderr
    assert list(ergon.directory.glob("run/*/summary"))


@pytest.mark.parametrize("word", ["true", "Yes", "ON", "1"])
def test_each_word_for_on_is_the_flag(ergon, word):
    (ergon.directory / "input.yaml").write_text(f"start_paused: {word}\n")
    flagged = plan(ergon, "--start-paused")
    assert flagged != plan(ergon)
    assert plan(ergon, ERGON_START_PAUSED=word) == plan(ergon, "-i", "input.yaml") == flagged


@pytest.mark.parametrize("name", SWITCHES + READ_BY_HOOKS)
def test_any_other_word_stops_the_run_before_it_starts(ergon, name):
    result = ergon("run", "--", "touch", "ran", env={f"ERGON_{name}": "never"})
    assert result.returncode == 125
    assert f"ERGON_{name} cannot be 'never'" in result.stderr
    assert not list(ergon.directory.iterdir())


@pytest.mark.parametrize("name", ["ERGON", "ERGON_MSPROF"])
@pytest.mark.parametrize("word", ["false", "never"])
def test_without_the_launcher_only_a_word_for_on_records(ergon, name, word):
    result = ergon.execute(*ergon.steps("b:a e:a print:done"), env={name: word})
    assert result.stdout == "done\n"
    assert result.stderr.count(f"{name} cannot be") == (word == "never")
    assert not list(ergon.directory.iterdir())
