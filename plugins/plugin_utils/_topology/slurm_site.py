"""Fits the graph to one site's Slurm, which has its own names, other nodes, and maybe NPUs in its gres.conf."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

import yaml

from ...module_utils._host.errors import Refusal
from ...module_utils._slurm.site import ConfiguredNode, GresLines, Site, TopologyUse
from .._fleet.identity import short_name
from .._fleet.text import listed
from . import blocks, slurm
from .graph import Graph, Place
from .settings import FleetTopology
from .slurm import Gres, expanded


def _node_of_each_host(graph: Graph, nodes: Mapping[str, ConfiguredNode]) -> dict[str, str]:
    def known_as(node: str) -> list[str]:
        return [name.lower() for name in (node, *nodes[node]["aliases"])]

    # The surest first: how a host's name is read, and under which names a node is looked up.
    ways: list[tuple[Callable[[str], str], Callable[[str], Iterable[str]]]] = [
        (str, lambda node: [node]),
        (str.lower, known_as),
        (lambda name: short_name(name.lower()), known_as),
        (str.lower, lambda node: map(short_name, known_as(node))),
    ]
    matched: dict[str, str] = {}
    for read, keys in ways:
        free, claims = defaultdict(set), defaultdict(list)
        for node in set(nodes) - set(matched.values()):
            for key in keys(node):
                free[key].add(node)
        for host in sorted(set(graph.hosts) - set(matched)):
            place = graph.hosts[host]
            found = [free[read(name)] for name in (place.name, *place.aliases) if len(free[read(name)]) == 1]
            if found:
                claims[min(found[0])].append(host)
        for node, hosts in claims.items():
            if len(hosts) > 1:
                raise Refusal(f"{listed(hosts)} all match Slurm's node {node}; set npufleet_node_name")
            matched[hosts[0]] = node
    return matched


def _with_nodes(graph: Graph, nodes: Mapping[str, ConfiguredNode]) -> tuple[Graph, list[str]]:
    """Returns a graph of exactly Slurm's nodes, and warnings. Slurm refuses a job on nodes that its topology lacks."""
    matched = _node_of_each_host(graph, nodes)
    # A host with nothing to publish, such as the controller, need not be a node.
    placed = [host for host, place in graph.hosts.items() if place.tiers or place.domain or place.devices]
    unknown = [host for host in placed if host not in matched]
    cause = f"Slurm has no node for {listed(unknown, 8)}"
    if unknown and unknown == placed:
        raise Refusal(f"{cause}; its nodes are {listed(sorted(nodes), 4)}. Set npufleet_node_name")
    places = {
        matched[host]: replace(place, name=matched[host]) for host, place in graph.hosts.items() if host in matched
    }
    places.update({node: Place(node) for node in sorted(nodes) if node not in places})
    return Graph(places), [f"{cause}, so its files leave them out. See npufleet_node_name"] if unknown else []


def _gres(graph: Graph, nodes: Mapping[str, ConfiguredNode], lines: GresLines) -> tuple[dict[str, Gres], list[str]]:
    """Returns the type and files that we may declare for each node, and warnings."""
    # A node whose NPUs were not read keeps its line. Without one, Slurm would only count them.
    earlier = {
        node: (line["type"], line["file"])
        for line in lines["ours"]
        for node in expanded(line["nodes"] or "", line["path"])
        if node in nodes and nodes[node]["npu_types"] and line["type"] and line["file"]
    }
    wanted, warnings = {**earlier, **slurm.gres_in(graph)}, []
    # slurmd stops on a second line for the same files, and on lines with and without a type.
    theirs = defaultdict(list)
    for line in lines["site"]:
        named = expanded(line["nodes"], line["path"]) if line["nodes"] else list(wanted)
        for node in named:
            if wanted.pop(node, None):
                theirs[line["path"]].append(node)
    for path, names in theirs.items():
        warnings.append(
            f"{path} has its own Name=npu for {listed(sorted(names), 8)}, so we declare no NPUs for them."
            " Remove those lines to have ours"
        )
    mixed = sorted(node for node in wanted if len(nodes[node]["npu_types"]) > 1)
    if mixed:
        warnings.append(f"slurm.conf has several types of npu for {listed(mixed, 8)}; declare their files in gres.conf")
    # slurmd ignores a line whose type is not that of slurm.conf, but takes any where that has none.
    return {
        node: ("".join(nodes[node]["npu_types"]) or chip, paths)
        for node, (chip, paths) in wanted.items()
        if node not in mixed
    }, warnings


def _check_use(use: TopologyUse, texts: Mapping[str, str], plugin: str) -> list[str]:
    """Refuses a topology that is not what slurm.conf expects, on which slurmctld would stop. Returns warnings."""
    if "topology.yaml" in texts:
        lacking = set(use["names"]) - {item["topology"] for item in yaml.safe_load(texts["topology.yaml"])}
        if lacking:
            raise Refusal(f"slurm.conf uses the topology {listed(sorted(lacking))}, which our topology.yaml lacks")
    elif "topology.conf" in texts and use["plugin"] != plugin:
        if use["plugin"] in (None, "default", "flat", "none"):
            return [f"Slurm ignores topology.conf until slurm.conf has TopologyPlugin=topology/{plugin}"]
        raise Refusal(f"slurm.conf has TopologyPlugin=topology/{use['plugin']}, but topology_slurm_plugin is {plugin}")
    return []


def _check_full(graph: Graph, sizes: Sequence[int]) -> list[str]:
    """Refuses a block with fewer nodes than the first size, on which an older Slurm would stop. Returns warnings."""
    found = blocks.layout(graph, sizes, takes_short=False)
    laid = dict(found.blocks) if found else {}
    short = [name for name, nodes in laid.items() if sizes and len(nodes) < sizes[0]]
    if short:
        raise Refusal(
            f"the block {listed(short, 5)} would have fewer than {sizes[0]} nodes, on which Slurm before 25.05 stops;"
            " unset topology_block_sizes"
        )
    outside = sorted(
        {place.name for place in graph.hosts.values()} - {node for nodes in laid.values() for node in nodes}
    )
    cause = f"{listed(outside, 8)} are too few for a block of Slurm before 25.05"
    return [f"{cause}, so jobs get them only in a partition of their own"] if outside else []


def files(graph: Graph, site: Site, settings: FleetTopology) -> tuple[dict[str, str], list[str]]:
    """Returns the files of topology_install, and warnings."""
    graph, warnings = _with_nodes(graph, site["nodes"])
    plugin, sizes = settings["topology_slurm_plugin"], settings["topology_block_sizes"]
    is_recent = site["release"] >= [25, 5]
    written = slurm.files(graph, plugin, sizes, takes_short=is_recent)
    texts = {name: text for name, text in written.items() if name in settings["topology_install"]}
    read = {name: text for name, text in texts.items() if is_recent or name != "topology.yaml"}
    warnings += _check_use(site["topology"], read, plugin) if site["topology"] else []
    if "topology.yaml" in texts and not is_recent:
        warnings.append("Slurm before 25.05 ignores topology.yaml; install topology.conf")
    if "topology.conf" in texts and plugin == "block" and not is_recent:
        warnings += _check_full(graph, sizes)
    if "gres.conf" in texts and site["npu_lines"]:
        gres, more = _gres(graph, site["nodes"], site["npu_lines"])
        texts["gres.conf"], warnings = slurm.gres_text(gres), warnings + more
    return texts, warnings
