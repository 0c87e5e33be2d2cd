"""A real slurmctld and slurmd judge the files: by the jobs that they admit, and the NPUs that they register."""

import pytest

from plugins.module_utils._host.errors import Refusal
from plugins.module_utils._slurm.files import describe, install
from plugins.plugin_utils._topology import slurm_site
from plugins.plugin_utils._topology.graph import Graph, Place
from tests.graphs import settings_of
from tests.support import runner

pytestmark = pytest.mark.root

NODES = [*(f"n{number:02}" for number in range(1, 13)), "cpu1", "cpu2"]


def publish(fleet, places, **variables):
    head = runner(fleet["head"])
    graph = Graph({place.name: place for place in places})
    texts, warnings = slurm_site.files(graph, describe(head, "/etc/slurm", True), settings_of(**variables))
    install(head, "/etc/slurm", texts, check_mode=False)
    return warnings


def refused(slurm, most, *options):
    return [nodes for nodes in range(1, most + 1) if not slurm.admits(f"--nodes={nodes}", *options)]


def in_racks(*domains):
    """Each domain is the sizes of its racks."""
    racks = [(pod, rack) for pod, own in enumerate(domains) for rack, size in enumerate(own) for _node in range(size)]
    return [
        Place(name, tiers=[f"leaf{pod}"], domain=f"pod{pod}", sub_domain=f"pod{pod}-{rack}")
        for name, (pod, rack) in zip(NODES, racks, strict=False)
    ]


@pytest.mark.parametrize("file", ["topology.conf", "topology.yaml"])
def test_blocks_admit_a_job_of_every_size(fleet_of, file):
    fleet = fleet_of({"head": {}})
    slurm = fleet.slurm.start(NODES, "block")
    variables = {"topology_install": [file], "topology_slurm_plugin": "block"}
    for domains in ([[2, 2, 2], [2, 2, 2]], [[2, 2, 2, 2], [2, 1]], [[2], [2], [8]]):
        places = in_racks(*domains)
        publish(fleet, places, **variables)
        assert refused(slurm, 15) == [15]
        assert refused(slurm, len(places), f"--exclude={','.join(NODES[len(places) :])}") == []
        assert slurm.admits("--nodelist=cpu[1-2]")

    publish(fleet, in_racks([2, 2, 2], [2, 2, 2]), **variables, topology_block_sizes=[2, 8])
    assert refused(slurm, 14) == []
    # The jobs that the warning for these sizes names.
    publish(fleet, in_racks([3, 3], [3, 3]), **variables, topology_block_sizes=[4, 8])
    assert refused(slurm, 12, "--exclude=cpu[1-2]") == [4, 7, 8]


def test_a_tree_in_yaml_joins_all_nodes_and_blocks_never_reach_the_tree_plugin(fleet_of):
    fleet = fleet_of({"head": {}})
    slurm = fleet.slurm.start(NODES[:3])
    with pytest.raises(Refusal, match="TopologyPlugin=topology/tree, but topology_slurm_plugin is block"):
        publish(fleet, in_racks([2]), topology_install=["topology.conf"], topology_slurm_plugin="block")
    publish(fleet, in_racks([1], [1]), topology_install=["topology.yaml"])
    assert ("leaf1" in slurm.run("scontrol", "show", "topology"), refused(slurm, 3)) == (True, [])


def test_every_slurmd_registers_its_npus_beside_the_sites_own_lines(fleet_of):
    gres = {"n01": "npu:2", "n02": "npu:ascend:2", "n03": "npu:2", "n04": "npu:theirs:2"}
    fleet = fleet_of({**{name: {"product": "A2", "cards": [0, 1]} for name in gres}, "head": {}})
    site = {
        "gres.conf": "nodename=n03 name=npu \\\n  File=/dev/davinci[0-1]  # by hand\nInclude more.conf\n",
        "more.conf": "NodeName=n04 Name=npu Type=theirs File=/dev/davinci[0-1]\n",
    }
    slurm = fleet.slurm.start([*gres, "cpu1"], gres=gres, files=site)
    places = [Place(name, chip="910B3", devices=["/dev/davinci0", "/dev/davinci1"]) for name in gres]
    assert len(publish(fleet, places, topology_install=["gres.conf"])) == 2

    assert {name: slurm.npus_of(name) for name in gres} == dict.fromkeys(gres, "/dev/davinci[0-1]")
    assert slurm.admits("--nodes=4", "--gres=npu:2")
    assert slurm.admits("--nodelist=n02", "--gres=npu:ascend:2")
