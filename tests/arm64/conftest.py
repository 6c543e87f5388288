from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import Guest, boot, build_root  # noqa: E402


@pytest.fixture(scope="session")
def arm64_root(tmp_path_factory: pytest.TempPathFactory) -> Path:
    root = tmp_path_factory.mktemp("arm64-root")
    build_root(root)
    return root


@pytest.fixture(scope="session")
def guest(
    request: pytest.FixtureRequest, arm64_root: Path, tmp_path_factory: pytest.TempPathFactory
) -> Guest:
    """The results of the JOBS of every selected module that uses this fixture."""
    users = [item for item in request.session.items if isinstance(item, pytest.Function)]
    modules = dict.fromkeys(item.module for item in users if "guest" in item.fixturenames)
    jobs = [job for module in modules for job in module.JOBS]
    for module in modules:
        if hasattr(module, "add_to_root"):
            module.add_to_root(arm64_root)
    return boot(arm64_root, jobs, tmp_path_factory.mktemp("arm64-guest"))
