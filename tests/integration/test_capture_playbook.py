import json
import subprocess
import sys

import pytest

from tests.integration.outputs import succeeded
from tests.lab.fleet import Fleet
from tests.lab.programs import VERSIONS
from tests.lab.software import has_compiler
from tests.support import PROJECT, findings, gate


@pytest.mark.parametrize("versions", VERSIONS)
def test_the_gate_finds_a_captured_hosts_faults_in_its_replay(fleet_of, tmp_path, versions):
    tools, python = VERSIONS[versions]
    faults = {"alarm": 1, "stale_address": 0}
    fleet = fleet_of({"quokka-07": {"product": "A2", "cards": [0, 1], "hcas": 1, "addressed": True, "faults": faults}})
    host = fleet["quokka-07"]
    host.write("/etc/hccn.conf", host.read("/etc/hccn.conf") + "key={{ 6 * 7 }}\n")
    before = host.fingerprint()
    succeeded(fleet.play("capture", "-e", f"ansible_python_interpreter={python}", tools=tools))
    assert host.fingerprint() == before
    (bundle,) = (fleet.folder / "npufleet-report").iterdir()
    assert bundle.stat().st_mode & 0o777 == 0o600
    text = bundle.read_text()
    assert [value for value in ("quokka", "=10.20.0.", "leaf-0") if value in bundle.name + text] == []
    assert "key={{ 6 * 7 }}" in text
    assert bool(json.loads(text)["dcmi"].get("calls")) == has_compiler()

    command = [sys.executable, "-m", "tests.lab", "replay", bundle, tmp_path / "replay"]
    subprocess.run(command, cwd=PROJECT, check=True, timeout=300)
    replayed = Fleet(tmp_path / "replay")
    assert replayed.play("gate").returncode == 2
    assert findings(replayed.report) == findings(gate(host))
    assert {"npu-health", "hccn-file-live"} <= set(findings(replayed.report))
