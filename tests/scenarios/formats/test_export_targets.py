"""Where an export goes: links, pipes, and files that are there already."""

import os

import pytest


@pytest.fixture
def folded(ergon):
    ergon.record("b:work sleep:100 e:work")
    return lambda target: ergon("export", "run", "--format", "folded", "-o", target)


def test_a_link_stays_and_its_target_keeps_its_mode(ergon, folded):
    target = ergon.directory / "target"
    target.write_text("old")
    target.chmod(0o600)
    (ergon.directory / "link").symlink_to("target")
    assert folded("link").returncode == 0
    assert (ergon.directory / "link").is_symlink() and "work " in target.read_text()
    assert target.stat().st_mode & 0o777 == 0o600


def test_a_dash_is_stdout(ergon, folded):
    assert "work " in folded("-").stdout and os.listdir(ergon.directory) == ["run"]


def test_a_pipe_is_written_as_it_is(ergon, folded):
    os.mkfifo(ergon.directory / "pipe")
    with os.fdopen(os.open(ergon.directory / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        assert folded("pipe").returncode == 0 and "work " in pipe.read()
