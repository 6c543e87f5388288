"""The options for sampling, ranks, the size cap and segments."""

import pytest


def plan(ergon, options="", **variables):
    result = ergon("run", "--dry-run", *options.split(), env=variables)
    assert result.returncode == 0, result.stderr
    return dict(line.split(": ", 1) for line in result.stdout.splitlines() if ": " in line)


@pytest.mark.parametrize(
    ("options", "lines"),
    [
        (
            "",
            {"sample": "no", "ranks": "all", "max-size": "1G", "segment-size": "16M", "segment-age": "60 s"},
        ),
        ("--sample", {"sample": "yes", "sample-period": "50 ms"}),
        ("--sample-period 2.5", {"sample": "yes", "sample-period": "2.5 ms"}),
        ("--ranks 7,0,5-6,4,9", {"ranks": "0,4-7,9"}),
        ("--max-size 1.5G", {"max-size": "1536M", "segment-size": "16M"}),
        ("--max-size 64KiB", {"max-size": "64K", "segment-size": "4K"}),
        ("--max-size 1MB", {"max-size": "1000000", "segment-size": "62500"}),
        ("--max-size 2t --segment-size 1m", {"max-size": "2T", "segment-size": "1M"}),
        ("--max-size none", {"archive": "yes", "max-size": "none"}),
        ("--segment-age .25", {"segment-age": "0.25 s"}),
        ("--no-archive", {"archive": "no", "max-size": "none"}),
    ],
)
def test_a_flag_its_variable_and_its_key_give_the_same_plan(ergon, options, lines):
    expected = plan(ergon, options)
    assert lines.items() <= expected.items()
    pairs = [(*option.split(), "1")[:2] for option in options.split("--")[1:]]
    assert (
        plan(ergon, **{f"ERGON_{key.upper().replace('-', '_')}": value for key, value in pairs}) == expected
    )
    (ergon.directory / "in.yaml").write_text(
        "".join(f"{key}: {value}\n" for key, value in [("comment", "x"), *pairs])
    )
    assert plan(ergon, "-i in.yaml") == expected


@pytest.mark.parametrize(
    "options",
    [
        *(f"--max-size {size}" for size in ("63K", "0", "-1G", "1X", "G", "1.2.3M", "1e9", "99999999999T")),
        *(f"--ranks {ranks}" for ranks in ("3-1", "1,", "a", "-1", "1-2-3", "4294967296")),
        *(f"--sample-period {period}" for period in ("0", "50ms", "60001")),
        "--segment-size 1K",
        "--segment-size none",
        "--segment-age 0",
        "--max-size 1G --no-archive",
        "--on-segment true --no-archive",
    ],
)
def test_a_bad_value_is_refused_by_name(ergon, options):
    result = ergon("run", *options.split(), "--", "true")
    assert (result.returncode, options.split()[0] in result.stderr) == (125, True)
    assert not list(ergon.directory.iterdir())


def test_a_bad_value_in_a_file_is_given_its_line(ergon):
    (ergon.directory / "in.yaml").write_text("ranks: [0, 4-7]\nmax_size: 1\n")
    assert "in.yaml:2: max_size" in ergon("run", "-i", "in.yaml", "--dry-run").stderr


def test_no_archive_outranks_a_variable(ergon):
    assert plan(ergon, "--no-archive", ERGON_MAX_SIZE="1M", ERGON_ON_SEGMENT="true") == plan(
        ergon, "--no-archive"
    )


@pytest.mark.parametrize("limit", ["--segment-size=4K", "--segment-age=0.001", "--segment-size=1G"])
def test_a_segment_closes_by_size_or_age(ergon, limit):
    # A span takes at least 6 bytes, so each round fills a block of 256 KiB.
    ergon.record(
        "repeat:4 [ repeat:44000 [ b:a e:a ] sleep:2000 ]", "time", ["--no-archive", "--no-stacks", limit]
    )
    segments = len(list(ergon.directory.glob("run/*/*/*.seg")))
    assert segments == 1 if limit.endswith("1G") else segments >= 4
    assert ergon.report().calls == {"a": 176_000}
