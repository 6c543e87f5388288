"""The hooks in ergon list."""

import re


def hooks(ergon, *pattern):
    result = ergon("list", *pattern, env={"COLUMNS": 200})
    assert (result.returncode, result.stderr) == (0, "")
    assert "No event matches" not in result.stdout
    table = re.search(r"^hook +records\n((?:.+\n)+)", result.stdout, re.MULTILINE)
    return [line.split()[0] for line in table[1].splitlines()] if table else []


def test_every_hook_that_a_run_attaches_is_listed(ergon):
    attached = re.search(r"^hooks: (.*)$", ergon("run", "--dry-run").stdout, re.MULTILINE)[1].split(",")
    assert hooks(ergon) == hooks(ergon, "hooks") == attached


def test_a_pattern_filters_the_hooks(ergon):
    assert hooks(ergon, "TORCH") == hooks(ergon, "py*") == ["pytorch"]
    assert hooks(ergon, "task-clock") == []
