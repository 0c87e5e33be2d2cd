"""A login that is not root, over a real sshd, with and without `become`."""

import os
import tempfile

import pytest

from tests.lab.fleet import Fleet
from tests.lab.programs import OLDEST_CONTROLLER, OLDEST_HOST_PYTHON
from tests.lab.ssh_host import SshHost, start_fleet
from tests.support import evidence, write_cdi

# The host's own /etc lets its one user become root without a password.
SU = "".join(f"{step} sufficient pam_permit.so\n" for step in ("auth", "account", "session"))


@pytest.fixture
def fleet():
    """Outside pytest's own folder, which only its owner can enter."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        variables = {
            "ansible_connection": "ssh",
            "ansible_user": "ops",
            "ansible_ssh_common_args": f"-F {folder}/ssh_config",
            "ansible_ssh_args": "",
            "ansible_become_method": "su",
            "ansible_python_interpreter": "/run/python/bin/python",
            "ansible_remote_tmp": "/dev/shm/ansible",
            "npufleet_root": "/",
        }
        built = Fleet.build(
            folder, {"hosts": {"n01": {"product": "A2", "cards": [0], "addressed": True, "vars": variables}}}
        )
        try:
            yield built
        finally:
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
    # The tests' own Python may lie in root's home.
    assert host.run("mount", "-n", "--bind", "--mkdir", OLDEST_HOST_PYTHON.parents[1], "/run/python").returncode == 0

    result = fleet.play("gate", tools=OLDEST_CONTROLLER)
    assert (result.returncode, "Traceback" in result.stdout) == (2, False), result.stdout
    assert "/etc/hccn.conf: Permission denied (this login is not root; use become)" in evidence(
        fleet.report, "probe-error"
    )
    result = fleet.play("gate", "--become", tools=OLDEST_CONTROLLER)
    assert (result.returncode, fleet.report["verdict"]) == (0, "pass"), result.stdout
