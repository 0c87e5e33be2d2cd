"""The node check on the oldest Python of a host, which has neither Ansible nor PyYAML."""

import subprocess

import pytest

from plugins.module_utils._node_check import episodes
from tests.integration.outputs import succeeded
from tests.lab import faults
from tests.lab.programs import OLDEST_CONTROLLER, OLDEST_HOST_PYTHON
from tests.node_check import PATH, report
from tests.support import NPU_SPEC, findings, gate

_IMPORT_ALL = """
import importlib, sys, zipfile
sys.path.insert(0, sys.argv[1])
names = [name[:-3] for name in zipfile.ZipFile(sys.argv[1]).namelist() if name.endswith(".py") and "__" not in name]
for name in names:
    if not name.endswith("spec_text"):
        importlib.import_module(name.replace("/", "."))
print(len(names), sorted({"ansible", "jinja2", "yaml"} & set(sys.modules)))
"""
_FAULTS = {
    "n01": {"alarm": 0, "link_down": [1], "hca_down": "mlx5_1", "edited": [NPU_SPEC, "/dev/davinci1", "/dev/gone"]},
    "n02": {"chip_off_driver": 1, "file": ["/etc/environment", "HCCL_IF_IP=10.9.9.9\n"]},
}


@pytest.mark.compiler
def test_on_the_oldest_python_it_finds_what_the_gate_does(fleet_of):
    ordinary = {"cards": [0, 1], "hcas": 2, "runtimes": {"dockerd": "28.3.0"}}
    variables = {"transport_devices": ["mlx5_0", "mlx5_1"], "node_check_state": "present"}
    rails = {"hccn_rails": [{"subnet": "10.1.0.0/24", "physical_ids": [0, 1]}]}
    hosts = {
        "n01": {**ordinary, "product": "A2", "vars": rails},
        "n02": {**ordinary, "product": "A5", "rootinfo": True},
    }
    fleet = fleet_of(hosts, all=variables)
    interpreter = f"ansible_python_interpreter={OLDEST_HOST_PYTHON}"
    output = succeeded(fleet.play("converge", "-e", interpreter, tools=OLDEST_CONTROLLER)).stdout
    assert (PATH in output, fleet.report["findings"]) == (True, [])

    command = [OLDEST_HOST_PYTHON, "-I", "-c", _IMPORT_ALL, fleet["n01"].path(PATH)]
    count, foreign = subprocess.check_output(command, text=True, timeout=120).split(maxsplit=1)
    assert (int(count) > 100, foreign) == (True, "[]\n")
    for host in fleet:
        assert str(OLDEST_HOST_PYTHON).encode() in host.path(PATH).read_bytes()
        faults.plant(host, _FAULTS[host.name])
        of_gate = findings(gate(host, probe_health=True, **variables, **hosts[host.name].get("vars", {})))
        of_gate.pop("node-check-drift", None)
        assert (findings(report(host)), len(of_gate) > 1) == (of_gate, True)
        assert host.path(episodes.PATH).exists()
