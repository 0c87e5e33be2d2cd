"""Slurm's files, fitted to the nodes and the gres.conf that a site already has."""

import pytest

from plugins.module_utils._host.errors import Refusal
from plugins.module_utils._host.files import HostFiles
from plugins.module_utils._slurm import site
from plugins.module_utils._slurm.files import install
from plugins.plugin_utils._topology import slurm_site
from plugins.plugin_utils._topology.graph import Graph, Place
from tests.graphs import settings_of
from tests.support import runner

NPUS = {"chip": "910B3", "devices": ["/dev/davinci0", "/dev/davinci1"]}
OURS = "# BEGIN npufleet.ascend\nNodeName=n[1-2] Name=npu Type=910b3 File=/dev/davinci[0-7]\n# END npufleet.ascend\n"


def tree(hosts, nodes):
    """`hosts` and `nodes` have the other names of each. Every host is on a switch of its own name."""
    graph = Graph({name: Place(name, tiers=[f"of-{name}"], aliases=aliases) for name, aliases in hosts.items()})
    found = {
        "nodes": {name: {"aliases": aliases} for name, aliases in nodes.items()},
        "release": [26, 5],
        "topology": None,
    }
    texts, warnings = slurm_site.files(graph, found, settings_of(topology_install=["topology.conf"]))
    rows = (line.removeprefix("SwitchName=").split(" Nodes=") for line in texts["topology.conf"].splitlines())
    return {row[0].removeprefix("of-"): row[1] for row in rows if len(row) == 2}, warnings


@pytest.mark.parametrize(
    ("hosts", "nodes", "expected"),
    [
        ({"n1.dc": []}, {"n1": [], "cpu1": [], "cpu2": []}, {"n1.dc": "n1", "no-topology": "cpu[1-2]"}),
        ({"n1": []}, {"n1.dc": []}, {"n1": "n1.dc"}),
        ({"N1": []}, {"n1": []}, {"N1": "n1"}),
        ({"first": ["n1"]}, {"n1": []}, {"first": "n1"}),
        ({"n1.dc": []}, {"npu1": ["n1"]}, {"n1.dc": "npu1"}),
        ({"10.0.0.2": []}, {"10": ["10.0.0.1"], "b": ["10.0.0.2"]}, {"10.0.0.2": "b", "no-topology": "10"}),
        ({"n1.a": ["n1"], "n1.b": ["n1"]}, {"n1.a": [], "n1": []}, {"n1.a": "n1.a", "n1.b": "n1"}),
    ],
)
def test_hosts_get_slurms_names_and_its_other_nodes_join_the_tree(hosts, nodes, expected):
    assert tree(hosts, nodes) == (expected, [])


@pytest.mark.parametrize(("host", "nodes"), [("n2", []), ("n2", ["n2.a", "n2.b"]), ("n2.a", ["n2.b"])])
def test_a_host_without_one_clear_node_is_left_out_and_named(host, nodes):
    placed, warnings = tree({"n1": [], host: []}, {name: [] for name in ("n1", *nodes)})
    assert (host in placed, [warning.partition(",")[0] for warning in warnings]) == (
        False,
        [f"Slurm has no node for {host}"],
    )


@pytest.mark.parametrize(
    ("hosts", "cause"),
    [(["n1.a", "n1.b"], "n1.a, n1.b all match Slurm's node n1"), (["x"], "no node for x; its nodes are n1")],
)
def test_names_that_clash_or_all_miss_are_refused(hosts, cause):
    with pytest.raises(Refusal, match=cause):
        tree({name: [] for name in hosts}, {"n1": []})


@pytest.fixture
def gres(tmp_path):
    def fitted(text, second=NPUS, types=("",), **others):
        for name, content in {"gres.conf": text, **others}.items():
            (tmp_path / name).write_bytes(content.encode())
        found = {
            "nodes": {name: {"aliases": [], "npu_types": list(types)} for name in ("n1", "n2")},
            "release": [26, 5],
            "topology": None,
            "npu_lines": site.npu_lines(HostFiles(str(tmp_path)), "/"),
        }
        graph = Graph({"n1": Place("n1", **NPUS), "n2": Place("n2", **second)})
        texts, warnings = slurm_site.files(graph, found, settings_of(topology_install=["gres.conf"]))
        return texts["gres.conf"], warnings

    return fitted


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("Name=npu File=/dev/davinci[0-1]\n", ""),
        ("Name=npu Count=2\n" + OURS, ""),
        ("\ufeffNodeName=n[2-9] Name=npu Type=x File=/dev/davinci0\r\n", "n1"),
        ('nodename = "n2" \\\r\n\tNAME=npu  # theirs', "n1"),
        ("include more\n", "n1"),
        ("Include /mo*\nInclude none*\n", "n1"),
        ("# Name=npu\nName=nic File=/dev/npu\nNodeName=n3 Name=npu\nName=npu2\n" + OURS, "n[1-2]"),
    ],
)
def test_nodes_whose_npus_the_site_declares_are_left_to_it(gres, text, left):
    written, warnings = gres(text, more="NodeName=n2 Name=npu\n")
    assert written == (left and f"NodeName={left} Name=npu Type=910b3 File=/dev/davinci[0-1]\n")
    assert ["has its own Name=npu" in warning for warning in warnings] == [True] * (left != "n[1-2]")


def test_the_type_is_that_of_slurm_conf(gres):
    assert gres("", types=["Ascend910"]) == ("NodeName=n[1-2] Name=npu Type=Ascend910 File=/dev/davinci[0-1]\n", [])
    written, (warning,) = gres("", types=["a", "b"])
    assert (written, "several types of npu for n1, n2" in warning) == ("", True)


def test_a_node_that_was_not_read_keeps_its_line_while_slurm_expects_npus_of_it(gres):
    assert "NodeName=n2 Name=npu Type=910b3 File=/dev/davinci[0-7]\n" in gres(OURS, second={})[0]
    assert "n2" not in gres(OURS, second={}, types=[])[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Include gres.conf\n", "in a circle"),
        ("Include absent\n", "absent, which is not there"),
        ("NodeName=n[1- Name=npu\n", r"gres.conf: cannot read NodeName=n\[1-"),
    ],
)
def test_a_gres_conf_that_cannot_be_read_whole_is_refused(gres, text, cause):
    with pytest.raises(Refusal, match=cause):
        gres(text)


@pytest.mark.parametrize(
    ("text", "types"),
    [
        ("(null)", []),
        ("npu:8", [""]),
        ("nic:a:2,npu:910b:8(S:0,1)", ["910b"]),
        ("npu:a:no_consume:4,npu:b:4", ["a", "b"]),
    ],
)
def test_the_types_of_a_nodes_npus(text, types):
    assert site._npu_types(text) == types


@pytest.mark.parametrize(
    ("text", "file", "outcome"),
    [
        ("topologyplugin = topology/tree # now\n", "topology.conf", "taken"),
        ("#TopologyPlugin=topology/tree\n", "topology.conf", "Slurm ignores topology.conf until"),
        (
            "ClusterName=lab\nInclude %c.conf\n",
            "topology.conf",
            "TopologyPlugin=topology/block, but topology_slurm_plugin is tree",
        ),
        ("Include lab.conf\n", "gres.conf", "taken"),
        ("Include lab.conf\nPartitionName=a Topology=tree\n", "topology.yaml", "taken"),
        ("PartitionName=a Topology=block\nNodeName=n1 Topology=tree:s1,own:b1", "topology.yaml", "block, own, which"),
    ],
)
def test_a_topology_must_be_what_slurm_conf_expects(tmp_path, text, file, outcome):
    (tmp_path / "slurm.conf").write_text(text)
    (tmp_path / "lab.conf").write_text("TopologyPlugin=topology/block\n")
    found = {
        "nodes": {"n1": {"aliases": [], "npu_types": []}},
        "release": [26, 5],
        "topology": site.topology_use(HostFiles(str(tmp_path)), "/"),
        "npu_lines": {"site": [], "ours": []},
    }
    try:
        said = slurm_site.files(Graph({"n1": Place("n1")}), found, settings_of(topology_install=[file]))[1]
    except Refusal as error:
        said = [str(error)]
    assert outcome in (said or ["taken"])[0]


@pytest.mark.parametrize("failing", ["reconfigure", "show"])
def test_files_that_slurm_does_not_survive_are_taken_back(lab, failing):
    head = lab()
    head.write("/etc/slurm/topology.conf", "old\n")
    head.write("/usr/bin/scontrol", f'#!/bin/sh\n[ "$1" != {failing} ]\n', 0o755)
    with pytest.raises(Refusal, match="The old files are back"):
        install(runner(head), "/etc/slurm", {"topology.conf": "new\n", "gres.conf": "new\n"}, check_mode=False)
    assert (head.read("/etc/slurm/topology.conf"), head.path("/etc/slurm/gres.conf").exists()) == ("old\n", False)


def test_a_slurm_before_25_05_gets_no_block_below_the_first_size():
    def fitted(release, cpus, file="topology.conf", **variables):
        racks = {"n1": "a", "n2": "a", "n3": "a", "n4": "b", "n5": "b"}
        graph = Graph({name: Place(name, domain="pod", sub_domain=rack) for name, rack in racks.items()})
        found = {"release": release, "topology": None, "nodes": {name: {"aliases": []} for name in (*racks, *cpus)}}
        settings = settings_of(topology_install=[file], topology_slurm_plugin="block", **variables)
        texts, warnings = slurm_site.files(graph, found, settings)
        return texts[file], "; ".join(warnings)

    text, warning = fitted([25, 5], ["c1"])
    assert ("BlockName=no-topology Nodes=c1\n" in text, warning) == (True, "")
    text, warning = fitted([24, 11], ["c1"])
    assert ("Nodes=n[4-5]\nBlockSizes=2,4" in text, warning.startswith("c1 are too few")) == (True, True)
    text, warning = fitted([24, 11], ["c1", "c2"])
    assert ("Nodes=c[1-2]\nBlockSizes=2,4" in text, warning) == (True, "")
    assert "ignores topology.yaml" in fitted([24, 11], [], "topology.yaml")[1]
    with pytest.raises(Refusal, match="the block b would have fewer than 3 nodes"):
        fitted([24, 11], [], topology_block_sizes=[3])
