"""Warnings as codes and fields: the table, and what the outputs make of them."""

import json
import re

import pytest
from support import SOURCE
from warning_codes import ROWS, WORDINGS, find_warnings

# Half of a mark, a whole one, and the syntax of the table.
HOSTILE = "\x1e{x:%s}\x1e[forged:\x1e"


def test_each_row_is_raised_by_a_function_that_knows_its_syntax():
    sources = "".join(path.read_text() for path in SOURCE.glob("src/**/*.c"))
    assert set(re.findall(r"\bWARN_([A-Z\d_]+)\b", sources)) == {name for _, name, _ in ROWS}
    assert not re.findall(r"(?:heap_format|log_message)\(\s*WARN_\w+|snprintf\([^;]*\bWARN_\w+", sources)


def test_a_function_that_raises_warnings_is_given_no_words():
    raisers = "warnings_add|event_add_note|event_set_unavailable|sensor_explain|sampler_warn"
    worded = (
        rf'\b(?:(?:{raisers})\([^,;]*,|(?:recorder_warn|hook_warn|HOOK_WARN_ONCE|msprof_warn)\()\s*"(?!%s")'
    )
    assert [path.name for path in SOURCE.glob("src/**/*.c") if re.search(worded, path.read_text())] == []


def test_the_list_has_every_code_and_the_manuals_example(ergon):
    assert [line.split()[0] for line in ergon("list", "--warnings").stdout.splitlines()] == list(WORDINGS)
    listed = ergon("list", "--warnings", "ranks-*").stdout
    assert f"'ranks-*'\n{listed}```" in (SOURCE / "docs/warnings.md").read_text()


def test_json_has_the_words_and_the_code_as_the_manual_shows_them(ergon):
    report = ergon.profile("b:a e:a e:step e:step")
    example = re.search(r"```json\n(.*?)```", (SOURCE / "docs/warnings.md").read_text(), re.DOTALL)
    assert report.diagnostics == [json.loads(example[1])]
    assert report.document["warnings"] == [warning["text"] for warning in report.document["diagnostics"]]
    assert f"ergon: {report.warnings[0]}\n" in ergon("report", "run").stderr


def test_a_users_text_is_never_taken_for_marks(ergon):
    ergon("run", "-o", "run", "--", *ergon.steps("b:a e:a"), f"e:{HOSTILE}", f"warn:say{HOSTILE}")
    own, stray = ergon.report().diagnostics
    assert (own["code"], own["text"], own["fields"], own["causes"]) == (
        "from-program",
        f"say{HOSTILE}",
        {},
        [],
    )
    assert (stray["code"], stray["fields"], stray["causes"]) == (
        "stray-end",
        {"unit": HOSTILE, "times": 1},
        [],
    )


def test_a_code_from_a_newer_release_is_reported_like_any_other(ergon):
    newer = "\x1e[not-yet-invented:\x1e#count:3\x1e}_of_\x1e?unknown:\x1e{what:them\x1e}"
    ergon("run", "-o", "run", "--", *ergon.steps("b:a e:a"), f"warn:{newer}")
    assert ergon.report().diagnostics == [
        {
            "code": "not-yet-invented",
            "text": "3_of_them",
            "fields": {"count": 3, "what": "them"},
            "causes": [],
            "incomplete": False,
        }
    ]


@pytest.mark.parametrize(("code", "fields"), [("no-such-code", {}), ("stray-end", {"no_such_field": 1})])
def test_a_check_of_what_is_not_in_the_table_fails(code, fields):
    with pytest.raises(AssertionError):
        find_warnings([], code, **fields)
