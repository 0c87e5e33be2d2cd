"""Slurm's topology.conf, topology.yaml and gres.conf."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

import yaml
from ansible.module_utils.basic import missing_required_lib

from ...module_utils._host.errors import Facts
from .._kubernetes.names import label_value
from .graph import Graph

try:
    from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet
except ImportError:
    HAS_CLUSTERSHELL = False
else:
    HAS_CLUSTERSHELL = True

HEADER = "# Written by npufleet.ascend.publish.\n"
UNPLACED, ROOT = "no-topology", "npufleet-root"
_NODE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]*")


def hostlist(names: Iterable[str]) -> str:
    if not HAS_CLUSTERSHELL:
        raise ValueError(missing_required_lib("ClusterShell"))
    names = list(names)
    for name in names:
        if not _NODE_NAME.fullmatch(name):
            raise ValueError(f"{name!r} cannot be a name in Slurm; set npufleet_node_name")
    # Slurm takes a range only at the end of a name, and of a number that fits 32 bits.
    stems: dict[str, list[str]] = defaultdict(list)
    whole: list[str] = []
    for name in sorted(names):
        stem = name.rstrip("0123456789")
        (stems[stem] if stem and 0 < len(name) - len(stem) < 10 else whole).append(name)
    folded = (NodeSet.fromlist(own, resolver=RESOLVER_NOGROUP) for own in stems.values())
    return ",".join([*map(str, folded), *whole])


def switches(graph: Graph) -> list[dict[str, str]]:
    """From the top down. One root joins all, since a job cannot span two trees."""
    nodes, children, tops = defaultdict(list), defaultdict(set), set()
    for place in graph.hosts.values():
        path = [label_value(tier) for tier in place.tiers] or [UNPLACED]
        nodes[path[0]].append(place.name)
        tops.add(path[-1])
        for child, parent in zip(path, path[1:]):
            children[parent].add(child)
    if ROOT in nodes or ROOT in children or UNPLACED in children:
        raise ValueError(f"{ROOT} and {UNPLACED} cannot be the names of your switches")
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


def _power_of_two(at_least: int) -> int:
    return 1 << (at_least - 1).bit_length()


def _check_sizes(sizes: Sequence[int]) -> None:
    steps = ((larger // smaller, larger % smaller) for smaller, larger in zip(sizes, sizes[1:]))
    if any(size < 1 for size in sizes) or any(rest or step < 2 or step != _power_of_two(step) for step, rest in steps):
        raise ValueError(f"topology_block_sizes is {list(sizes)}; each must be the one before times a power of two")


def blocks(graph: Graph, sizes: Sequence[int]) -> Facts | None:
    """Slurm joins neighbours into larger blocks, so empty ones fill each domain up to the same number."""
    _check_sizes(sizes)
    domains: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for place in graph.hosts.values():
        if place.domain:
            domains[place.domain][place.sub_domain or place.domain].append(place.name)
    if not domains:
        return None
    counts = [len(names) for parts in domains.values() for names in parts.values()]
    is_nested = any(place.sub_domain for place in graph.hosts.values())
    base = sizes[0] if sizes else max(counts) if is_nested else min(counts)

    def pieces(name: str, names: list[str]) -> list[tuple[str, list[str]]]:
        if not sizes or len(names) <= base:
            return [(name, names)]
        return [(f"{name}.{at // base + 1}", names[at : at + base]) for at in range(0, len(names), base)]

    rows = {
        domain: [piece for name in sorted(parts) for piece in pieces(name, parts[name])]
        for domain, parts in domains.items()
    }
    slots = _power_of_two(max(map(len, rows.values())))
    entries = [
        {"block": label_value(name), **({"nodes": hostlist(names)} if names else {})}
        for domain, own in sorted(rows.items())
        for name, names in (*own, *((f"{domain}.empty{slot}", []) for slot in range(len(own), slots)))
    ]
    usual = sorted({base, base * slots}) if is_nested else [base << step for step in range(len(entries).bit_length())]
    return {"block_sizes": list(sizes) or usual, "blocks": entries}


def _lines(entries: Iterable[dict[str, str]]) -> str:
    words = {"switch": "SwitchName", "children": "Switches", "block": "BlockName", "nodes": "Nodes"}
    return "".join(" ".join(f"{words[key]}={value}" for key, value in entry.items()) + "\n" for entry in entries)


def _gres(graph: Graph) -> str:
    alike = defaultdict(list)
    for place in graph.hosts.values():
        if place.devices:
            alike[label_value((place.chip or "unknown").lower()), tuple(sorted(place.devices))].append(place.name)
    return "".join(
        f"NodeName={hostlist(names)} Name=npu Type={chip}"
        f" File=/dev/{hostlist(path.rpartition('/')[2] for path in paths)}\n"
        for (chip, paths), names in sorted(alike.items())
    )


def files(graph: Graph, plugin: str, sizes: Sequence[int]) -> dict[str, str]:
    tree, block = switches(graph), blocks(graph, sizes)
    if plugin == "tree":
        conf = _lines(tree)
    elif block:
        outside = hostlist(place.name for place in graph.hosts.values() if not place.domain)
        conf = f"# In no domain: {outside}\n" * bool(outside) + _lines(block["blocks"])
        conf += f"BlockSizes={','.join(map(str, block['block_sizes']))}\n"
    else:
        raise ValueError("topology_slurm_plugin is block, but no host is in an accelerator domain")
    forms = {"tree": {"switches": tree}, "block": block}
    topologies = [
        {"topology": name, "cluster_default": name == plugin, name: form} for name, form in forms.items() if form
    ]
    return {
        "topology.conf": HEADER + conf,
        "topology.yaml": HEADER + yaml.safe_dump(topologies, sort_keys=False, explicit_start=True, width=1 << 30),
        "gres.conf": _gres(graph),
    }
