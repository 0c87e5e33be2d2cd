"""The canonical graph, which is also the format of topology.json. Sources fill it; outputs read nothing else."""

from __future__ import annotations

import json
from collections import defaultdict
from dataclasses import dataclass, field, fields

from ...module_utils._host.edits import json_text
from ...module_utils._host.errors import Refusal
from .._fleet.text import listed

FILE, FORMAT, SCHEMA = "topology.json", "npufleet-topology", 1
# Slurm's switch or block for the nodes that have no other.
UNPLACED = "no-topology"
# It starts the name of an NPU's rail.
NPU_RAIL = "npu"


@dataclass
class Place:
    # The host's name in Slurm, and in Kubernetes unless it has no Node.
    name: str
    node: str | None = None
    # Nearest first.
    tiers: list[str] = field(default_factory=list)
    domain: str | None = None
    sub_domain: str | None = None
    # The switch on each of its ports.
    rails: dict[str, str] = field(default_factory=dict)
    # The rails for which it has a port, or has had one, and no switch.
    dark_rails: list[str] = field(default_factory=list)
    chip: str | None = None
    devices: list[str] = field(default_factory=list)
    is_seen: bool = True
    # Why it lacks tiers, a domain or a Node.
    gaps: list[str] = field(default_factory=list)
    # Other names that Slurm may have for it.
    aliases: list[str] = field(default_factory=list)


@dataclass
class Graph:
    hosts: dict[str, Place] = field(default_factory=dict)
    # Hosts that were not asked for, with the reason.
    left_out: dict[str, str] = field(default_factory=dict)
    # Why this is not the whole fleet's graph.
    partial: str | None = None
    # The Node label that the domains were read from.
    domain_label: str | None = None

    def text(self) -> str:
        hosts = {name: vars(place) for name, place in self.hosts.items()}
        return json_text({"format": FORMAT, "schema": SCHEMA, **vars(self), "hosts": hosts})

    @classmethod
    def from_text(cls, text: str, source: str = FILE) -> Graph:
        try:
            document = json.loads(text)
            if (document["format"], document["schema"]) != (FORMAT, SCHEMA):
                raise Refusal(f"{source} is not a {FORMAT} of schema {SCHEMA}; run the role topology again")
            document["hosts"] = {name: Place(**place) for name, place in document["hosts"].items()}
            return cls(*(document[one.name] for one in fields(cls)))
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise Refusal(f"{source} is damaged ({cause}); run the role topology again") from None


def complete_tiers(graph: Graph) -> None:
    """Makes the tiers a forest. What one host says is above a switch holds for all hosts below it."""
    parents: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    levels: dict[str, int] = {}
    for name, place in graph.hosts.items():
        for level, switch in enumerate(place.tiers):
            if levels.setdefault(switch, level) != level:
                raise Refusal(f"{name}: {switch} is its tier {level}, and elsewhere tier {levels[switch]}")
        for switch, parent in zip(place.tiers, place.tiers[1:]):
            parents[switch][parent].append(name)
    for switch, claims in parents.items():
        if len(claims) > 1:
            sides = "; ".join(f"{parent} for {listed(hosts, 3)}" for parent, hosts in claims.items())
            raise Refusal(f"the switch {switch} has more than one tier above it: {sides}")
    for place in graph.hosts.values():
        while place.tiers and place.tiers[-1] in parents:
            place.tiers.append(next(iter(parents[place.tiers[-1]])))
