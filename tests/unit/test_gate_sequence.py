"""What gate, publish and export decide and refuse, through their task files."""

import json
import re

import pytest

from tests.sequence import LabSequence

pytestmark = pytest.mark.slow

A2 = {"product": "A2", "cards": [0], "addressed": True}
GATE = "/etc/kubernetes/node-feature-discovery/features.d/npufleet-gate"


def test_a_snapshot_gives_no_pings_that_it_lacks_and_a_later_schema_is_refused(fleet_of):
    fleet = fleet_of({"n01": A2}, all={"cdi_state": "absent"})
    run = LabSequence(fleet)
    assert run.playbook("collect", npufleet_report_dir="before") == {}
    fleet["n01"].launches()
    assert run.playbook("gate", gate_snapshots="before", gate_ping="true")
    assert "was collected without gate_ping" in run.output()
    assert (run.playbook("gate", gate_snapshots="before"), fleet.report["verdict"]) == ({}, "pass")
    (path,) = (fleet.folder / "before").iterdir()
    path.write_text(json.dumps({**json.loads(path.read_text()), "schema": 9}))
    assert "has schema 9" in run.playbook("gate", gate_snapshots="before")["n01"]
    assert (fleet.report["verdict"], fleet["n01"].launches()) == ("fail", [])


def test_a_dead_port_stays_blocked_until_a_run_pings_it(fleet_of):
    fleet = fleet_of(
        {
            "first": {"hcas": 1, "vars": {"node_labels_target": "none"}},
            **dict.fromkeys(("n01", "n02"), A2),
            "wrong": {"hcas": 1, "vars": {"probe_timeout": "soon"}},
        },
        all={"node_labels_target": "nfd", "cdi_state": "absent"},
    )
    fleet["n01"].write(GATE, "# blocked by: fabric-ping\nnpufleet.io/gate=fail\n")
    fleet["wrong"].write(GATE, "npufleet.io/gate=pass\n")

    run = LabSequence(fleet)
    assert run.playbook("publish") == {}
    assert "n01: still blocked by fabric-ping" in run.output()
    assert [re.sub("# blocked at: .*\n", "", fleet[name].read(GATE)) for name in ("n01", "n02", "wrong")] == [
        "# blocked by: fabric-ping\nnpufleet.io/gate=fail\n",
        "npufleet.io/gate=pass\n",
        "# blocked by: full-gate,host-unprobed\nnpufleet.io/gate=fail\n",
    ]
    assert not fleet["first"].path(GATE).exists()

    assert (run.playbook("publish", gate_ping="true"), run.warnings) == ({}, [])
    assert fleet["n01"].read(GATE) == "npufleet.io/gate=pass\n"


def test_an_export_with_a_byte_order_mark_equals_its_own_plan(fleet_of):
    fleet = fleet_of({"n01": {**A2, "rack": "机房"}})
    run, cables = LabSequence(fleet), fleet.folder / "npufleet-report/cables.csv"
    assert (run.playbook("export"), run.warnings) == ({}, [])
    assert cables.read_text(encoding="utf-8").startswith("\ufeffhost,")
    assert (run.playbook("export", gate_cabling_plan=str(cables)), run.warnings) == ({}, [])
