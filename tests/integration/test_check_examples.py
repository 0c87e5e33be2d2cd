"""The examples for NHC and for node-problem-detector, against the contracts of their sources."""

import json
import subprocess

import pytest

from tests.lab import faults
from tests.lab.ssh_host import SshHost
from tests.node_check import PATH, PROLOG, check, install
from tests.support import PROJECT

A2 = {"product": "A2", "cards": [0], "ports": False}
# NHC's `die` hands its words to a helper through eval, in single quotes.
_NHC = """
log() { :; }
die() { shift; eval printf %s "'$*'"; }
. "$1"
check_npufleet --root "$2" --quick
"""


def test_nhc_dies_only_for_a_blocked_host(lab):
    host = lab(**A2)
    host.write("/usr/sbin/slurmd", "", 0o755)
    assert "node_check_max_drained cannot work here" in install(host)["warnings"][0]

    def nhc():
        command = ["/bin/bash", "-c", _NHC, "nhc", PROJECT / "examples/nhc/npufleet.nhc", host.root]
        variables = {"NPUFLEET_CHECK": str(host.path(PATH)), "HOSTNAME_S": "n01"}
        result = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=120, check=False)
        return result.returncode, result.stdout.partition(" An NPU")[0]

    assert nhc() == (0, "")
    faults.plant(host, {"alarm": 0})
    assert nhc() == (1, "npufleet-check: npu-health:")
    host.path(PATH).write_bytes(host.path(PATH).read_bytes()[:-100])
    assert nhc() == (0, "")


@pytest.mark.compiler
def test_a_wedged_driver_fails_a_prolog_within_the_deadline(lab):
    """Past its deadline the check would answer 0, as for any fault of its own."""
    host = lab(**A2)
    install(host, node_check_timeout=15)
    faults.plant(host, {"dcmi": "hangs"})
    host.misbehave("npu-smi", "hang")
    assert check(host, **PROLOG).returncode == 2


@pytest.mark.root
def test_the_detectors_monitor(fleet_of):
    monitor = json.loads((PROJECT / "examples/node-problem-detector/npufleet-monitor.json").read_text())
    (rule,), limits = monitor["rules"], monitor["pluginConfig"]
    lab_host = fleet_of({"n01": A2})["n01"]
    assert 25 < int(rule["timeout"].removesuffix("s")) <= int(limits["timeout"].removesuffix("s"))
    assert rule["condition"] in [condition["type"] for condition in monitor["conditions"]]
    install(lab_host)
    faults.plant(lab_host, {"alarm": 0})
    host = SshHost(lab_host.folder)
    host.start()
    sick = host.run(rule["path"], *rule["args"])
    assert (sick.returncode, sick.stdout[:12]) == (1, "npu-health: ")
    assert len(sick.stdout.strip().encode()) <= limits["max_output_length"]
    # A pod that is not privileged must not call every node sick.
    assert host.run("setpriv", "--bounding-set=-sys_admin", rule["path"], *rule["args"]).returncode == 2
