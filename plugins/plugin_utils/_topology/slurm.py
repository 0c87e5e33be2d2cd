"""Slurm's topology.conf, topology.yaml and gres.conf."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import yaml
from ansible.module_utils.basic import missing_required_lib

from ...module_utils._facts.typed import TypedDict
from ...module_utils._host.errors import Refusal
from .._kubernetes.names import label_value
from .blocks import layout
from .graph import UNPLACED, Graph

try:
    from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet, NodeSetException
except ImportError:
    HAS_CLUSTERSHELL = False
else:
    HAS_CLUSTERSHELL = True

HEADER = "# Written by npufleet.ascend.publish.\n"
ROOT = "npufleet-root"
_NODE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]*")

# The type of a node's NPUs, and their files.
Gres = tuple[str, str]


class Blocks(TypedDict):
    block_sizes: list[int]
    blocks: list[dict[str, str]]


def hostlist(names: Iterable[str]) -> str:
    if not HAS_CLUSTERSHELL:
        raise Refusal(missing_required_lib("ClusterShell"))
    names = list(names)
    for name in names:
        if not _NODE_NAME.fullmatch(name):
            raise Refusal(f"{name!r} cannot be a name in Slurm; set npufleet_node_name")
    # Slurm takes a range only at the end of a name, and of a number that fits 32 bits.
    stems: dict[str, list[str]] = defaultdict(list)
    whole: list[str] = []
    for name in sorted(names):
        stem = name.rstrip("0123456789")
        (stems[stem] if stem and 0 < len(name) - len(stem) < 10 else whole).append(name)
    folded = (NodeSet.fromlist(own, resolver=RESOLVER_NOGROUP) for own in stems.values())
    return ",".join([*map(str, folded), *whole])


def expanded(names: str, path: str) -> list[str]:
    try:
        return list(NodeSet(names, resolver=RESOLVER_NOGROUP))
    except NodeSetException as error:
        raise Refusal(f"{path}: cannot read NodeName={names}: {error}") from None


def switches(graph: Graph) -> list[dict[str, str]]:
    """Returns the switches from the top down. One root joins all, since a job cannot span two trees."""
    nodes, children, tops = defaultdict(list), defaultdict(set), set()
    for place in graph.hosts.values():
        path = [label_value(tier) for tier in place.tiers] or [UNPLACED]
        nodes[path[0]].append(place.name)
        tops.add(path[-1])
        for child, parent in zip(path, path[1:]):
            children[parent].add(child)
    if ROOT in nodes or ROOT in children or UNPLACED in children:
        raise Refusal(f"{ROOT} and {UNPLACED} cannot be the names of your switches")
    if len(tops) > 1:
        children[ROOT], tops = tops, {ROOT}
    order = sorted(tops)
    for switch in order:
        order += sorted(children.get(switch, ()))
    return [
        {
            "switch": name,
            **({"nodes": hostlist(nodes[name])} if name in nodes else {"children": hostlist(children[name])}),
        }
        for name in order
    ]


def blocks(graph: Graph, sizes: Sequence[int], takes_short: bool) -> Blocks | None:
    found = layout(graph, sizes, takes_short)
    if found is None:
        return None
    entries = [{"block": label_value(name), "nodes": hostlist(names)} for name, names in found.blocks]
    return {"block_sizes": found.sizes, "blocks": entries}


def _lines(entries: Iterable[dict[str, str]]) -> str:
    words = {"switch": "SwitchName", "children": "Switches", "block": "BlockName", "nodes": "Nodes"}
    return "".join(" ".join(f"{words[key]}={value}" for key, value in entry.items()) + "\n" for entry in entries)


def gres_in(graph: Graph) -> dict[str, Gres]:
    places = [place for place in graph.hosts.values() if place.devices]
    folded = {
        paths: "/dev/" + hostlist(path.rpartition("/")[2] for path in paths)
        for paths in {tuple(place.devices) for place in places}
    }
    return {
        place.name: (label_value((place.chip or "unknown").lower()), folded[tuple(place.devices)]) for place in places
    }


def gres_text(gres: Mapping[str, Gres]) -> str:
    alike = defaultdict(list)
    for node, own in gres.items():
        alike[own].append(node)
    return "".join(
        f"NodeName={hostlist(names)} Name=npu Type={chip} File={paths}\n"
        for (chip, paths), names in sorted(alike.items())
    )


def files(graph: Graph, plugin: str, sizes: Sequence[int], takes_short: bool = False) -> dict[str, str]:
    """Returns the text of each file. Every Slurm that reads topology.yaml takes short blocks."""
    tree = switches(graph)
    if plugin == "tree":
        conf = _lines(tree)
    elif block := blocks(graph, sizes, takes_short):
        conf = _lines(block["blocks"]) + f"BlockSizes={','.join(map(str, block['block_sizes']))}\n"
    else:
        raise Refusal("topology_slurm_plugin is block, but no host is in an accelerator domain")
    forms = {"tree": {"switches": tree}, "block": blocks(graph, sizes, takes_short=True)}
    topologies = [
        {"topology": name, "cluster_default": name == plugin, name: form} for name, form in forms.items() if form
    ]
    return {
        "topology.conf": HEADER + conf,
        "topology.yaml": HEADER + yaml.safe_dump(topologies, sort_keys=False, explicit_start=True, width=1 << 30),
        "gres.conf": gres_text(gres_in(graph)),
    }
