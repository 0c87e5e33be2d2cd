"""A test never skips. One that this machine cannot run is left out and named, or in CI fails the run."""

import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.lab import faults
from tests.lab.fleet import Fleet
from tests.lab.host import LabHost
from tests.lab.software import has_compiler

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

CAPTURES = os.environ.get("NPUFLEET_CAPTURES")
_AVAILABLE = {"root": os.geteuid() == 0, "compiler": has_compiler(), "captures": CAPTURES and Path(CAPTURES).is_dir()}
_LACKING = [marker for marker, available in _AVAILABLE.items() if not available]
# These start first, so that the run does not end with one busy core.
_LONGEST = ("test_scenarios.py", "test_rollout_failures.py", "test_rollout_playbook.py", "test_installation.py")


def pytest_configure():
    if _LACKING and os.environ.get("NPUFLEET_REQUIRE_ALL"):
        raise pytest.UsageError(f"Every test must run, but this machine lacks: {', '.join(_LACKING)}")
    # The lab's files get the modes that they have on a real host.
    os.umask(0o022)
    # With it, Python reads each pipelined module one byte at a time.
    os.environ.pop("PYTHONUNBUFFERED", None)


def pytest_collection_modifyitems(config, items):
    left_out = [item for item in items if any(map(item.get_closest_marker, _LACKING))]
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if item not in left_out]
    items.sort(key=lambda item: _LONGEST.index(item.path.name) if item.path.name in _LONGEST else len(_LONGEST))


def pytest_terminal_summary(terminalreporter, config):
    for line in config.getini("markers"):
        if line.partition(":")[0] in _LACKING:
            terminalreporter.write_line(f"Left out, marked {line}", yellow=True)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped:
        report.outcome = "failed"
    return report


@pytest.fixture(autouse=True)
def _no_site_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("MC_", "UCX_", "NCCL_", "HCCL_", "GLOO_", "OMP_", "GOMP_")):
            monkeypatch.delenv(name)


@pytest.fixture
def lab(tmp_path):
    def build(product=None, name="n01", planted=None, **description):
        host = LabHost.build(tmp_path / name, **({"product": product} if product else {}), **description)
        faults.plant(host, planted or {})
        return host

    return build


@pytest.fixture
def fleet_of(tmp_path):
    yield lambda hosts, **groups: Fleet.build(tmp_path, {"hosts": hosts, "groups": groups})
    if (tmp_path / "hosts").is_dir():
        Fleet(tmp_path).stop()


@pytest.fixture
def open_folder():
    """Every login can reach it, which is not so for pytest's own folder, for TMPDIR or for the checkout."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.fixture
def capture():
    return lambda name: Path(CAPTURES, name).read_text()
