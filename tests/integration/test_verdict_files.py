"""The verdict in the files of Node Feature Discovery, over several runs of publish."""

import re

from tests.integration.outputs import succeeded

GATE = "/etc/kubernetes/node-feature-discovery/features.d/npufleet-gate"


def test_a_dead_port_stays_blocked_until_a_run_pings_it(fleet_of):
    own = {"product": "A2", "cards": [0], "addressed": True}
    fleet = fleet_of(
        {
            "first": {"hcas": 1, "vars": {"node_labels_target": "none"}},
            **dict.fromkeys(("n01", "n02"), own),
            "wrong": {"hcas": 1, "vars": {"probe_timeout": "soon"}},
        },
        all={"node_labels_target": "nfd", "cdi_state": "absent"},
    )
    fleet["n01"].write(GATE, "# blocked by: fabric-ping\nnpufleet.io/gate=fail\n")
    fleet["wrong"].write(GATE, "npufleet.io/gate=pass\n")

    plain = fleet.play("publish")
    assert plain.returncode == 0, plain.stdout
    assert "n01: still blocked by fabric-ping" in plain.stdout
    assert [re.sub("# blocked at: .*\n", "", fleet[name].read(GATE)) for name in ("n01", "n02", "wrong")] == [
        "# blocked by: fabric-ping\nnpufleet.io/gate=fail\n",
        "npufleet.io/gate=pass\n",
        "# blocked by: full-gate,host-unprobed\nnpufleet.io/gate=fail\n",
    ]
    assert not fleet["first"].path(GATE).exists()

    succeeded(fleet.play("publish", "-e", "gate_ping=true"))
    assert fleet["n01"].read(GATE) == "npufleet.io/gate=pass\n"
