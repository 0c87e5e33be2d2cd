"""Sources: from hosts, fabrics and Nodes to the graph."""

import re

import pytest
from ClusterShell.NodeSet import NodeSet
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._host.errors import Refusal
from plugins.module_utils._topology import ibnetdiscover
from plugins.module_utils._topology.probe import probe_neighbours
from plugins.plugin_utils._fleet.files import read_on_controller
from plugins.plugin_utils._topology import inputs
from plugins.plugin_utils._topology.accelerator import accelerator_of
from plugins.plugin_utils._topology.graph import Graph
from plugins.plugin_utils._topology.tiers import merge
from tests.graphs import discovered, graph_of, groups_of, named, node, placed
from tests.lab import infiniband, software
from tests.support import probe, runner

CLIQUE = "nvidia.com/gpu.clique"
# Two rails for each of three racks, two spines, and storage on a leaf of its own.
CABLES = [
    *((f"leaf{n // 4}-{rail}", f"n{n:02} mlx5_{rail}") for n in range(12) for rail in (0, 1)),
    *(("storage", f"n{n:02} mlx5_9") for n in range(12)),
    *((f"spine{s}", f"leaf{rack}-{rail}") for s in (0, 1) for rack in range(3) for rail in (0, 1)),
]


def switch(*names):
    return min(f"S-{infiniband.guid(name)}" for name in names)


def on_infiniband(names, cables=CABLES, **variables):
    fabric = ibnetdiscover.parse("saved", infiniband.ibnetdiscover(cables))
    variables = {"topology_provider": "infiniband", "topology_infiniband_hcas": "mlx5_[01]", **variables}
    return graph_of([named(name, **variables) for name in names], fabrics=[fabric], **variables)


def test_super_pods_racks_and_rails_make_one_graph(lab):
    hosts = [
        discovered(lab("A3", "n01", cards=[0], super_pod=4, rack="r1-"), topology_upper_tiers=["spine", "core"]),
        discovered(lab("A3", "n02", cards=[0], super_pod=5, rack="r1-")),
        discovered(lab("A3", "n03", cards=[0], rack="r2-")),
        discovered(lab("A5", "n04", cards=[0], super_pod=4, chassis=2, hcas=1, lldp={"ens0": "tor", "eno1": "office"})),
        discovered(lab("310P", "n05", cards=[0])),
    ]
    graph = graph_of(hosts)
    assert {name: (place.tiers, place.domain, place.sub_domain) for name, place in graph.hosts.items()} == {
        "n01": (["r1-leaf-0", "spine", "core"], "a3-sp-4", None),
        "n02": (["r1-leaf-0", "spine", "core"], "a3-sp-5", None),
        "n03": (["r2-leaf-0"], None, None),
        "n04": (["tor"], "a5-sp-4", "a5-sp-4-rack-2"),
        "n05": ([], None, None),
    }
    assert graph.hosts["n01"].rails == {"npu0": "r1-leaf-0", "npu1": "r1-leaf-1"}
    assert graph.hosts["n05"].gaps == ["its NPUs have no ports; it has no HCA, and topology_interfaces is not set"]
    assert (graph.partial, Graph.from_text(graph.text())) == (None, graph)


def test_a_host_that_could_not_be_read_makes_the_view_partial(lab):
    silent = lab("A2", "n02", cards=[0])
    silent.misbehave("-lldp", "print", status=1, stderr="dsmi failed")
    hosts = [discovered(lab("A2", cards=[0])), discovered(silent), named("n03")]
    graph = graph_of(hosts)
    assert graph.partial.startswith("n02, n03 could not be read")
    assert ("dsmi failed" in graph.hosts["n02"].gaps[0], graph.hosts["n03"].gaps) == (True, ["unreachable"])
    assert graph_of(hosts, topology_max_missing=2).partial is None


@given(st.integers(1, 5), st.integers(3, 8), st.integers(3, 6), st.data())
def test_one_dead_or_crossed_cable_changes_no_group_and_no_name(racks, rails, size, data):
    links = {
        f"{rack}.{host}": {f"leaf{rack}-{rail}": 1 for rail in range(rails)}
        for rack in range(racks)
        for host in range(size)
    }
    whole = {host: group[0] for host, group in merge(links).items()}
    assert whole == {host: f"leaf{host[0]}-0" for host in links}
    own = links[data.draw(st.sampled_from(sorted(links)))]
    del own[data.draw(st.sampled_from(sorted(own)))]
    own.update(data.draw(st.sampled_from([{}, *({f"leaf{rack}-0": 1} for rack in range(racks))])))
    assert {host: group[0] for host, group in merge(links).items()} == whole


@given(st.sets(st.sampled_from([f"n{number:02}" for number in range(12)]), min_size=1))
def test_infiniband_names_hold_whichever_hosts_are_ours_and_other_leaves_are_no_tier(names):
    graph = on_infiniband(names)
    leaves = {name: switch(*(f"leaf{int(name[1:]) // 4}-{rail}" for rail in (0, 1))) for name in names}
    assert {name: place.tiers for name, place in graph.hosts.items()} == {
        name: [leaves[name], switch("spine0", "spine1")] for name in names
    }


def test_storage_stays_apart_by_hca_and_an_absent_host_is_named():
    graph = on_infiniband(["n00", "n11", "ghost"], topology_infiniband_hcas="mlx5_9")
    assert groups_of(graph) == {switch("storage"): ["n00", "n11"]}
    assert graph.hosts["ghost"].gaps == ["ibnetdiscover shows none of its HCAs"]


def test_a_host_sweeps_the_fabric_and_is_known_by_its_guid(lab):
    guid = ":".join(re.findall("....", infiniband.guid("localhost HCA-1")))
    host = lab(hcas=[{"link_layer": "InfiniBand", "guid": guid}])
    software.install_ibnetdiscover(host, infiniband.ibnetdiscover([("leaf", "localhost HCA-1")]))
    member = discovered(host)
    member.survey["neighbours"] = probe_neighbours(runner(host), False, False, ["mlx5_0:1"])
    assert graph_of([member], topology_provider="infiniband").hosts["n01"].rails == {"mlx5_0": switch("leaf")}


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: "", "is not the output of ibnetdiscover: it is empty"),
        (lambda text: text[: text.rindex("Switch")], "is cut short"),
        (lambda text: text.replace('[2]\t"', "[2] ", 1), r"line \d+: this is no link"),
    ],
)
def test_a_broken_capture_is_refused(spoil, cause):
    with pytest.raises(Refusal, match=cause):
        ibnetdiscover.parse("saved", spoil(infiniband.ibnetdiscover(CABLES)))


def test_a_capture_reads_the_same_as_windows_saves_it(tmp_path):
    text = infiniband.ibnetdiscover(CABLES)
    saved = text.replace("\n\n", "\n").replace("\n", " \r\n").replace("\t", "  ").rstrip()
    (tmp_path / "saved").write_bytes(saved.encode("utf-8-sig"))
    assert ibnetdiscover.parse("saved", read_on_controller(tmp_path / "saved")) == ibnetdiscover.parse("saved", text)


@pytest.mark.captures
def test_a_real_fabric_gives_its_host_groups(capture):
    def graph(hosts, name="example.out"):
        fabric = ibnetdiscover.parse(name, capture(f"ibnetdiscover/{name}"))
        return graph_of([named(host) for host in NodeSet(hosts)], fabrics=[fabric], topology_provider="infiniband")

    found = graph("a05-p1-dgx-01-c[03-04],a06-p1-dgx-02-c[01-18],b05-p1-dgx-05-c[01-18]")
    assert sorted(str(NodeSet.fromlist(hosts)) for hosts in groups_of(found).values()) == [
        "a05-p1-dgx-01-c[03-04]",
        "a06-p1-dgx-02-c[01-04,07,10-12,14,16,18]",
        "b05-p1-dgx-05-c[01-18]",
    ]
    assert (list(groups_of(found, 1)), groups_of(found, 2)) == (["S-2c5eab0300c25f00"], {})
    assert sum(bool(place.gaps) for place in found.hosts.values()) == 7
    assert [len(hosts) for hosts in groups_of(graph("b07-p1-dgx-07-c[01-04]")).values()] == [4]
    assert groups_of(graph("n01", "example-bad.out")) == {}


@pytest.mark.parametrize(
    ("provider", "accelerator", "cause"),
    [
        ("dra", {}, "dra needs"),
        ("dra", {"source": "nvidia-smi"}, "dra needs"),
        ("dra", {"source": "kubernetes-label"}, "key is ''"),
        ("ascend", {"source": "kubernetes-label", "kubernetes_label": {"key": "  "}}, "key is ''"),
        ("ascend", {"kubernetes_label": {"key": "a"}}, "source is ''"),
        ("ascend", {"source": "nvlink"}, "not one of"),
        ("ascend", {"source": "none", "kubernetesLabel": {}}, "no option kubernetesLabel"),
        ("ascend", None, "as maps"),
        ("ascend", ["none"], "as maps"),
    ],
)
def test_an_incomplete_accelerator_is_refused(provider, accelerator, cause):
    with pytest.raises(Refusal, match=cause):
        accelerator_of(provider, accelerator, True)


def test_dra_reads_its_default_label_or_the_given_one():
    hosts = [named(name, topology_tiers=["leaf"]) for name in ("n1", "n2", "n3")]
    nodes = [node("n1", {CLIQUE: "c.1", "own": "x"}), node("n2")]
    graph = graph_of(hosts, nodes, topology_provider="dra")
    assert [(place.domain, place.tiers, place.gaps) for place in graph.hosts.values()] == [
        ("c.1", [], []),
        (None, [], [f"its Node lacks {CLIQUE}"]),
        (None, [], ["no Node is named n3; set npufleet_node_name"]),
    ]
    own = {"source": " Kubernetes-Label", "kubernetes_label": {"key": "own "}}
    assert graph_of(hosts, nodes, topology_provider="dra", topology_accelerator=own).hosts["n1"].domain == "x"
    with pytest.raises(Refusal, match=f"found no accelerator domain.* {CLIQUE}"):
        graph_of(hosts, nodes[1:], topology_provider="dra")


@pytest.mark.parametrize(
    ("answer", "domain"), [("7ab4-11, 32766", "7ab4-11.32766"), ("[N/A], [N/A]", None), ("0000-00, 0", None)]
)
def test_nvidia_smi_names_the_clique(lab, answer, domain):
    host = lab()
    software.install_nvidia_smi(host, answer)
    assert probe_neighbours(runner(host), False, True, []) == {
        "lldp": {},
        "clique": domain,
        "fabrics": [],
        "errors": [],
    }


def test_hosts_find_their_nodes_by_annotation_variable_or_name():
    def instance(name, region, prefix="topograph.run"):
        return {f"{prefix}/instance": name, f"{prefix}/region": region}

    hosts = [
        named("a"),
        named("b", topology_instance="i-7", topology_region="west"),
        named("c", npufleet_node_name="Worker-C"),
        named("d"),
        named("e"),
        named("f", topology_instance="i-7"),
    ]
    nodes = [
        node("k1", {"pool": "npu"}, instance("a", "local", "topograph.nvidia.com")),
        node("k2", {"pool": "npu"}, instance("i-7", "west")),
        node("k3", {"pool": "npu"}, instance("i-7", "east")),
        node("worker-c", {"pool": "npu"}),
        node("d", {"pool": "cpu"}),
        node("e", {"pool": "npu"}, instance("other", "local")),
    ]
    graph = graph_of(hosts, nodes, topology_provider="inventory", topology_node_selector={"pool": "npu"})
    assert {name: place.node for name, place in graph.hosts.items()} == {"a": "k1", "b": "k2", "c": "worker-c"}
    assert [reason[:24] for reason in graph.left_out.values()] == [
        "topology_node_selector l",
        "the Node e is annotated ",
        "k2, k3 share its instanc",
    ]


@pytest.mark.parametrize(
    ("tiers", "cause"),
    [
        ((["leaf", "s1"], ["leaf", "s2"]), "leaf has more than one tier above it: s1 for n0; s2 for n1"),
        ((["leaf", "spine"], ["spine"]), "n1: spine is its tier 0, and elsewhere tier 1"),
        ((["leaf", " "],), "n0: a name in topology_tiers"),
    ],
)
def test_tiers_that_are_no_tree_are_refused(tiers, cause):
    with pytest.raises(Refusal, match=cause):
        graph_of([named(f"n{at}", topology_tiers=own) for at, own in enumerate(tiers)], topology_provider="inventory")


def test_each_group_names_the_source_of_its_own_fabric(lab, tmp_path):
    for name in ("a", "b"):
        (tmp_path / f"{name}.out").write_text(infiniband.ibnetdiscover([(f"leaf-{name}", f"{name} mlx5_0")]))
    own = {
        "a": {"topology_infiniband_files": [str(tmp_path / "a.out")]},
        "b": {"topology_infiniband_files": [str(tmp_path / "b.out")]},
        "c1": {"topology_infiniband_hosts": ["c2"]},
        "c2": {"topology_infiniband_hosts": ["c2"], "topology_infiniband_hcas": ["mlx5_1"]},
        "d1": {},
        "d2": {},
    }
    hcas = [{"link_layer": "InfiniBand"}] * 2
    hosts = [placed(probe(lab(name=name, hcas=hcas)), **variables) for name, variables in own.items()]
    declared = {host.name: host.survey["settings"] for host in hosts}
    for order in (hosts, [*hosts[2:], *hosts[:2]]):
        assert inputs.sweeps_of(order, declared) == {"c2": ["mlx5_1:1"], "d1": ["mlx5_0:1", "mlx5_1:1"]}
        assert len(inputs.saved_fabrics(host.survey for host in order)) == 2
    with pytest.raises(Refusal, match="topology_infiniband_hosts: c2 was not probed"):
        inputs.sweeps_of(hosts[:3], {name: declared[name] for name in list(own)[:3]})
