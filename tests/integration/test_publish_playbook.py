import json
import re
from pathlib import Path

import ClusterShell
import pytest
from ClusterShell.NodeSet import NodeSet

from tests.integration.outputs import failed, recap, succeeded
from tests.lab import infiniband, software
from tests.lab.programs import VERSIONS


def graph_of(fleet):
    return json.loads((fleet.folder / "npufleet-report/topology.json").read_text())["hosts"]


@pytest.mark.root
def test_slurm_loads_the_tree_with_its_own_names_and_other_nodes(fleet_of):
    racks = {"n01": "r1-", "n02.dc.example": "r1-", "n10": "r2 ", "spare": "r2 "}
    hosts = {name: {"product": "A2", "cards": [0, 1], "rack": rack, "groups": ["npus"]} for name, rack in racks.items()}
    fleet = fleet_of(
        {**hosts, "duo": {"product": "310P", "cards": [0], "groups": ["npus"]}, "head": {}},
        npus={
            "topology_hosts": "npus",
            "topology_upper_tiers": ["spine"],
            "topology_install": ["topology.conf", "gres.conf"],
            "npufleet_slurm_host": "head",
            "node_labels_target": "none",
        },
    )
    slurm = fleet.slurm.start(["n01", "n02", "n10", "duo", "cpu1"], files={"gres.conf": "# The site's own\n"})

    def changes():
        result = fleet.play("publish", "-e", "npufleet_hosts=npus")
        warnings = re.findall(r"\[WARNING\]: ([^,]*)", result.stdout)
        assert (result.returncode, warnings) == (0, ["Slurm has no node for spare"]), result.stdout
        count = sum(recap(result).values())
        assert ("head: /etc/slurm/" if count else "Changes to Kubernetes and Slurm: none") in result.stdout
        return count

    assert changes() == 1
    assert slurm.admits("--nodes=5")
    assert (fleet.folder / "npufleet-report/topology.conf").read_text() == fleet["head"].read(
        "/etc/slurm/topology.conf"
    )

    rows = [
        dict(word.split("=") for word in line.split())
        for line in slurm.run("scontrol", "show", "topology").splitlines()
    ]
    loaded = {(int(row["Level"]), frozenset(NodeSet(row["Nodes"]))) for row in rows}
    below = {}
    places = {name.partition(".")[0]: place for name, place in graph_of(fleet).items() if name != "spare"}
    for name, place in {**places, "cpu1": {"tiers": []}}.items():
        for level, switch in (*enumerate(place["tiers"] or ["unplaced"]), (2, "root")):
            below.setdefault((level, switch), set()).add(name)
    assert loaded == {(level, frozenset(names)) for (level, _), names in below.items()}
    assert len(loaded) == 5
    assert fleet["head"].read("/etc/slurm/topology.conf.npufleet-previous").startswith("SwitchName=flat")
    assert {"# The site's own", "NodeName=n[01-02,10] Name=npu Type=910b3 File=/dev/davinci[0-1]"} <= set(
        fleet["head"].read("/etc/slurm/gres.conf").splitlines()
    )
    assert changes() == 0


@pytest.mark.parametrize("versions", VERSIONS)
def test_infiniband_is_swept_and_files_are_written_for_nfd(fleet_of, versions):
    tools, python = VERSIONS[versions]
    fleet = fleet_of(
        {name: {"hcas": [{"link_layer": "InfiniBand"}]} for name in ("n01", "n02")},
        all={
            "ansible_python_interpreter": str(python),
            "topology_provider": "infiniband",
            "topology_timeout": "",
            "node_labels_target": "nfd",
            "node_labels_extra": {"site.example/name": "{{ inventory_hostname }}"},
            "node_labels_keys": {"rdma": "site.example/{{ topology_provider }}"},
        },
    )
    cables = [("leaf", "n01 mlx5_0"), ("leaf", "n02 mlx5_0")]
    software.install_ibnetdiscover(fleet["n01"], infiniband.ibnetdiscover(cables))
    # The newest controller has no optional library, and the topology needs this one.
    libraries = fleet.folder / "libraries"
    libraries.mkdir()
    (libraries / "ClusterShell").symlink_to(Path(ClusterShell.__file__).parent)
    succeeded(fleet.play("publish", tools=tools, PYTHONPATH=str(libraries)))
    folder = "/etc/kubernetes/node-feature-discovery/features.d"
    assert fleet["n02"].read(f"{folder}/npufleet-topology") == f"npufleet.io/tier-0=S-{infiniband.guid('leaf')}\n"
    assert "site.example/infiniband=true\n" in fleet["n02"].read(f"{folder}/npufleet-hardware")
    assert "site.example/name=n02\n" in fleet["n02"].read(f"{folder}/npufleet-hardware")


def test_hosts_that_disagree_on_the_one_topology_are_named_before_any_probe(fleet_of):
    fleet = fleet_of({"n01": {}, "n02": {"vars": {"topology_install": ["topology.conf"]}}})
    result = fleet.play([{"hosts": "all", "gather_facts": False, "roles": ["npufleet.ascend.topology"]}])
    failed(result, "topology_install differs between n01 and n02")
    assert "npufleet.ascend.probe" not in result.stdout


def test_a_sites_label_that_cannot_be_worked_out_names_its_host_and_changes_none(fleet_of):
    own = {"node_labels_target": "nfd", "node_labels_extra": {"site.example/row": "{{ row }}"}}
    fleet = fleet_of({"n01": {"hcas": 1, "vars": {"row": 3}}, "n02": {"hcas": 1}}, all=own)
    before = [host.fingerprint() for host in fleet]
    play = [{"hosts": "all", "gather_facts": False, "roles": ["npufleet.ascend.node_labels"]}]
    failed(fleet.play(play), "n02: node_labels_extra: ", "'row' is undefined")
    assert [host.fingerprint() for host in fleet] == before
