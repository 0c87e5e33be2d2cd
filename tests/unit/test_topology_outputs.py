"""Outputs: from the graph to each scheduler's format."""

import re
from collections import Counter

import pytest
import yaml
from ClusterShell.NodeSet import NodeSet
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._host.errors import Refusal
from plugins.plugin_utils._labels.keys import keys_by_host, label_keys, topology_keys
from plugins.plugin_utils._topology import blocks, resources, slurm
from plugins.plugin_utils._topology.graph import Graph, Place
from tests.graphs import settings_of


def graph(*places):
    return Graph({f"n{at}": Place(f"n{at}", f"n{at}", **place) for at, place in enumerate(places, 1)})


@st.composite
def graphs(draw):
    def place(leaf, domain, rack):
        tiers = [f"Leaf {leaf}", f"spine/{leaf // 2}", "core"][: 1 + leaf // 2] if leaf is not None else []
        return {"tiers": tiers, "domain": domain, "sub_domain": domain and rack and f"{domain}-{rack}"}

    one = st.builds(place, st.none() | st.integers(0, 5), *[st.sampled_from([None, "a", "B"])] * 2)
    return graph(*draw(st.lists(one, min_size=1, max_size=30)))


def test_the_files_of_slurm():
    chips = {"chip": "910B3", "devices": ["/dev/davinci0", "/dev/davinci1", "/dev/davinci4"]}
    files = slurm.files(
        graph(*[{"tiers": ["l1", "s"], "domain": "a", **chips}] * 2, {"tiers": ["l2", "s"], "domain": "b"}, {}),
        "tree",
        [],
    )
    assert files["topology.conf"].splitlines()[1:] == [
        "SwitchName=npufleet-root Switches=no-topology,s",
        "SwitchName=no-topology Nodes=n4",
        "SwitchName=s Switches=l[1-2]",
        "SwitchName=l1 Nodes=n[1-2]",
        "SwitchName=l2 Nodes=n3",
    ]
    assert files["gres.conf"] == "NodeName=n[1-2] Name=npu Type=910b3 File=/dev/davinci[0-1,4]\n"
    tree, block = yaml.safe_load(files["topology.yaml"])
    assert (list(tree), tree["cluster_default"]) == (["topology", "cluster_default", "tree"], True)
    assert block["block"] == {
        "block_sizes": [1, 2, 4],
        "blocks": [
            {"block": "a", "nodes": "n[1-2]"},
            {"block": "b", "nodes": "n3"},
            {"block": "no-topology", "nodes": "n4"},
        ],
    }


def test_blocks_are_split_to_the_given_sizes():
    text = slurm.files(graph({"domain": "a"}, *[{"domain": "b"}] * 5, {}), "block", [2, 8], True)["topology.conf"]
    assert text.splitlines()[1:] == [
        *("BlockName=b.1 Nodes=n[2-3]", "BlockName=b.2 Nodes=n[4-5]", "BlockName=b.3 Nodes=n6", "BlockName=a Nodes=n1"),
        *("BlockName=no-topology Nodes=n7", "BlockSizes=2,8"),
    ]


def in_racks(domains, others=0):
    racks = [(pod, rack) for pod, own in enumerate(domains) for rack, size in enumerate(own) for _node in range(size)]
    return graph(*({"domain": f"p{pod}", "sub_domain": f"p{pod}-{rack}"} for pod, rack in racks), *[{}] * others)


@pytest.mark.parametrize(
    ("domains", "others", "sizes", "count"),
    [
        ([[8] * 8] * 2, 0, [8, 64], 16),
        ([[8] * 3, [8] * 8], 3, [8, 64, 128], 12),
        ([[8] * 7 + [7], [8] * 8, [8] * 8], 0, [8, 64], 24),
        ([[2, 2, 2]] * 2, 0, [6, 12], 2),
        ([[2], [2], [2]], 0, [2, 4, 8], 3),
        ([[2], [2], [8]], 1, [2], 4),
    ],
)
def test_the_usual_blocks_are_the_finest_in_which_jobs_fit(domains, others, sizes, count):
    found = blocks.layout(in_racks(domains, others), [])
    assert (found.sizes, len(found.blocks), found.warning) == (sizes, count, None)


@pytest.mark.parametrize(
    ("domains", "sizes", "cost"),
    [
        ([[2, 2]] * 3, [2, 4, 8], None),
        ([[2, 2, 2]] * 2, [2, 8], "a larger block joins parts of two"),
        ([[3, 3]] * 2, [4, 8], "Slurm may refuse jobs of 4, 7, 8 nodes"),
    ],
)
def test_given_sizes_that_do_not_fit_are_kept_with_a_warning(domains, sizes, cost):
    found = blocks.layout(in_racks(domains), sizes)
    warning = f"topology_block_sizes {sizes} does not fit the domains: {cost}. Unset it for sizes that fit"
    assert (found.sizes[: len(sizes)], found.warning) == (sizes, cost and warning)


@given(st.lists(st.lists(st.integers(1, 9), min_size=1, max_size=6), min_size=1, max_size=5), st.integers(0, 5))
def test_the_usual_blocks_hold_every_node_once_and_refuse_no_job(domains, others):
    fleet = in_racks(domains, others)
    found = blocks.layout(fleet, [])
    assert sorted(name for _name, names in found.blocks for name in names) == sorted(fleet.hosts)
    counts = {at: len(names) for at, (_name, names) in enumerate(found.blocks)}
    assert (list(blocks.refused_jobs(found, counts)), 0 in counts.values()) == ([], False)


@pytest.mark.parametrize(
    ("places", "sizes", "cause"),
    [
        ([{}], [], "no host is in an accelerator domain"),
        ([{"domain": "no-topology"}, {}], [], "two of Slurm's blocks would be named no-topology"),
        ([{}], [1, 65536], "32768 times the first"),
        *(([{}], bad, "power of two") for bad in ([2, 6], [4, 4], [0, 2])),
    ],
)
def test_blocks_that_slurm_would_refuse_are_refused(places, sizes, cause):
    with pytest.raises(Refusal, match=cause):
        slurm.files(graph(*places), "block", sizes)


@given(st.sets(st.from_regex(r"[ab]([0-9]{1,2}-?[c]?)?[0-9]{0,11}", fullmatch=True), min_size=1, max_size=12))
def test_a_hostlist_gives_back_its_names_and_has_ranges_only_at_the_end(names):
    text = slurm.hostlist(names)
    assert (set(NodeSet(text)), re.search(r"\][^,]", text)) == (names, None)


@given(graphs())
def test_slurms_tree_has_one_root_and_every_host_once(found):
    rows = slurm.switches(found)
    assert sorted(name for row in rows for name in NodeSet(row.get("nodes"))) == sorted(found.hosts)
    assert sorted(name for row in rows for name in NodeSet(row.get("children"))) == sorted(
        row["switch"] for row in rows[1:]
    )


@given(graphs())
def test_hypernodes_form_a_forest_that_holds_every_placed_host(found):
    specs = {item["metadata"]["name"]: item["spec"] for item in resources.hypernodes(found)}
    parents = Counter()
    for name, spec in specs.items():
        assert re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", name)
        assert len({member["type"] for member in spec["members"]}) == 1
        for member in spec["members"]:
            child = member["selector"]["exactMatch"]["name"]
            parents[child] += 1
            assert member["type"] == "Node" or specs[child]["tier"] < spec["tier"]
    assert set(parents.values()) <= {1}
    assert set(parents) - set(specs) == {name for name, place in found.hosts.items() if place.tiers or place.domain}


def test_kueues_levels_are_the_label_keys_from_the_widest():
    found = graph({"tiers": ["l1", "s", "c"], "domain": "a"}, {"tiers": ["l2", "t"]})
    topologies = resources.kueue_topologies(found, label_keys(settings_of(node_labels_presets="topograph")))
    assert [[level["nodeLabel"] for level in item["spec"]["levels"]] for item in topologies] == [
        ["fabric.topograph.run/tier-1", "fabric.topograph.run/tier-0", "kubernetes.io/hostname"],
        ["accelerator.topograph.run/domain", "kubernetes.io/hostname"],
    ]


def test_kueue_takes_the_keys_that_all_hosts_share():
    def levels(**presets):
        keys = topology_keys(
            keys_by_host({host: settings_of(node_labels_presets=own) for host, own in presets.items()})
        )
        return resources.kueue_topologies(Graph({"a": Place("a", tiers=["leaf"])}), keys)[0]["spec"]["levels"]

    assert levels(a="topograph", b="topograph,mindcluster")[0] == {"nodeLabel": "fabric.topograph.run/tier-0"}
    with pytest.raises(Refusal, match=r"the key of tier_0.* differs between a and b"):
        levels(a="topograph", b="mindcluster")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("}", "", "is damaged"),
        ('"partial"', '"other"', "it lacks 'partial'"),
        ('"tiers"', '"other"', "is damaged.*other"),
        ('"schema": 1', '"schema": 2', "is not a npufleet-topology of schema 1"),
    ],
)
def test_a_graph_that_cannot_be_read_whole_is_refused(old, new, cause):
    with pytest.raises(Refusal, match=f"^topology.json .*{cause}"):
        Graph.from_text(Graph({"a": Place("a")}).text().replace(old, new))
