"""A login that is not root, over a real sshd, with and without `become`."""

import shutil
import subprocess

import pytest

from tests.lab.fleet import Fleet
from tests.lab.programs import OLDEST_CONTROLLER, OLDEST_HOST_PYTHON
from tests.lab.ssh_host import SshHost, start_fleet
from tests.support import evidence, write_cdi

# The host's own /etc lets its one user become root without a password.
SU = "".join(f"{step} sufficient pam_permit.so\n" for step in ("auth", "account", "session"))


@pytest.fixture
def python(open_folder):
    """A copy that every login can run, wherever and under whatever umask the programs were installed."""
    copy = open_folder / "python"
    unused = shutil.ignore_patterns("include", "share", "site-packages", "*.a")
    shutil.copytree(OLDEST_HOST_PYTHON.parents[1], copy, symlinks=True, ignore=unused)
    subprocess.run(["chmod", "-R", "a+rX", copy], check=True, timeout=60)
    return copy / "bin/python"


@pytest.fixture
def fleet(open_folder, python):
    variables = {
        "ansible_connection": "ssh",
        "ansible_user": "ops",
        "ansible_ssh_common_args": f"-F {open_folder}/ssh_config",
        "ansible_ssh_args": "",
        "ansible_become_method": "su",
        "ansible_python_interpreter": str(python),
        "ansible_remote_tmp": "/dev/shm/ansible",
        "npufleet_root": "/",
    }
    host = {"product": "A2", "cards": [0], "addressed": True, "vars": variables}
    built = Fleet.build(open_folder, {"hosts": {"n01": host}})
    yield built
    built.stop()


@pytest.mark.root
def test_the_gate_names_what_the_login_cannot_read_and_passes_with_become(fleet):
    host = SshHost(fleet["n01"].folder)
    write_cdi(host)
    start_fleet(fleet)
    host.write("/etc/passwd", host.read("/etc/passwd") + "ops:x:1000:1000::/dev/shm:/bin/sh\n")
    host.write("/etc/pam.d/su", SU)
    host.path("/etc/hccn.conf").chmod(0o640)
    (host.hardware / "launches").chmod(0o666)

    result = fleet.play("gate", tools=OLDEST_CONTROLLER)
    assert (result.returncode, "Traceback" in result.stdout) == (2, False), result.stdout
    assert "/etc/hccn.conf: Permission denied (this login is not root; use become)" in evidence(
        fleet.report, "probe-error"
    )
    result = fleet.play("gate", "--become", tools=OLDEST_CONTROLLER)
    assert (result.returncode, fleet.report["verdict"]) == (0, "pass"), result.stdout
