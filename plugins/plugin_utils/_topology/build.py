"""Builds the graph from a provider, an accelerator source and the inventory."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypedDict

from ...module_utils._facts.typed import NotRequired
from ...module_utils._host.errors import Refusal
from ...module_utils._topology.ibnetdiscover import Fabric
from ...module_utils._topology.probe import Neighbours
from .._fleet.host import Host
from .._fleet.identity import identity_of
from .._fleet.settings import settings_from
from .._fleet.text import amount, counted, listed
from .._kubernetes.kinds import NodeObject
from .._kubernetes.nodes import Matches, match, name_of
from . import providers
from .accelerator import ASCEND, LABEL, NVIDIA_SMI, Accelerator, domains_of
from .graph import Graph, Place, complete_tiers
from .providers import Member
from .settings import FleetTopology, HostTopology
from .silence import why_no_switch

_NOT_ASKED: Neighbours = {"lldp": {}, "clique": None, "fabrics": [], "errors": []}
_NO_TIERS = {
    "infiniband": "ibnetdiscover shows none of its HCAs",
    "inventory": "it has no topology_tiers",
}


class Survey(TypedDict):
    """A host's own variables, and what it has said of its neighbours if it was asked."""

    settings: HostTopology
    neighbours: NotRequired[Neighbours]
    failure: NotRequired[str]


@dataclass(frozen=True)
class Sources:
    settings: FleetTopology
    # By host. One that has left the play has none.
    surveys: Mapping[str, Survey]
    accelerator: Accelerator
    # None where Kubernetes was not asked.
    nodes: Sequence[NodeObject] | None = None
    saved_fabrics: Sequence[Fabric] = ()
    partial: str | None = None

    @property
    def needs_facts(self) -> bool:
        return self.settings["topology_provider"] == "ascend" or self.accelerator.source in (ASCEND, NVIDIA_SMI)


def _member(host: Host, survey: Survey | None) -> Member:
    survey = survey or {"settings": settings_from({}, HostTopology)}
    settings = survey["settings"]
    identity = identity_of(host, settings)
    place = Place(identity.names[0], aliases=list(identity.names[1:]))
    if not host.failure:
        place.chip = next((chip["name"] for chip in host.chips.values() if chip["name"]), None)
        place.devices = [chip["node"] for chip in host.serving.values() if chip["node"]]
    return Member(host, settings, survey.get("neighbours", _NOT_ASKED), identity, place)


def _why_unseen(member: Member, sources: Sources) -> str | None:
    """Returns what could not be read of a host. A reading that failed is no evidence that it has moved."""
    survey = sources.surveys.get(member.host.name)
    if not survey or (member.host.failure and sources.needs_facts):
        return member.host.failure or "its variables could not be read"
    if "failure" in survey:
        return survey["failure"]
    if member.host.failure:
        return None
    errors = [error["why"] for error in member.seen["errors"] if error["what"] == "clique"]
    if sources.needs_facts:
        errors += member.host.errors("listing")
    if sources.accelerator.source == ASCEND and not member.place.domain:
        errors += [error for error in member.host.errors("chip") if "super_pod" in error]
    if sources.settings["topology_provider"] == "ascend" and not member.place.tiers:
        errors += [*member.host.errors("port"), *(error["why"] for error in member.seen["errors"])]
    return next(iter(errors), None)


def _why_no_tiers(member: Member, provider: str) -> str | None:
    return why_no_switch(member) if provider == "ascend" else _NO_TIERS.get(provider)


def _add_tiers(members: Sequence[Member], sources: Sources) -> None:
    provider = sources.settings["topology_provider"]
    if provider == "dra":
        return
    if provider == "ascend":
        providers.by_lldp(members)
    elif provider == "infiniband":
        errors = [
            f"{one.host.name}: {error['why']}"
            for one in members
            for error in one.seen["errors"]
            if error["what"] == "fabrics"
        ]
        fabrics = [*sources.saved_fabrics, *(fabric for member in members for fabric in member.seen["fabrics"])]
        if errors or not fabrics:
            cause = listed(errors, 3, "; ") if errors else "no host that was probed has an active InfiniBand port"
            raise Refusal(f"cannot read the fabric: {cause}. topology_infiniband_files takes saved output")
        hcas = {pattern for it in sources.surveys.values() for pattern in it["settings"]["topology_infiniband_hcas"]}
        providers.by_infiniband(members, fabrics, sorted(hcas))
    for member in members:
        place = member.place
        place.tiers = place.tiers or list(member.settings["topology_tiers"])
        if place.tiers:
            place.tiers += member.settings["topology_upper_tiers"]
        if not all(tier.strip() for tier in place.tiers):
            raise Refusal(f"{member.host.name}: a name in topology_tiers or topology_upper_tiers is blank")


def _require_unique_names(graph: Graph) -> None:
    hosts = defaultdict(list)
    for name, place in graph.hosts.items():
        hosts[place.name].append(name)
    for name, namesakes in hosts.items():
        if len(namesakes) > 1:
            raise Refusal(f"{listed(namesakes)} are all named {name}; set npufleet_node_name")


def build_graph(hosts: Sequence[Host], sources: Sources) -> Graph:
    settings, accelerator = sources.settings, sources.accelerator
    everyone = [_member(host, sources.surveys.get(host.name)) for host in sorted(hosts, key=lambda host: host.name)]
    selector = settings["topology_node_selector"]
    found = Matches() if sources.nodes is None else match((one.identity for one in everyone), sources.nodes, selector)
    left_out = dict.fromkeys(sorted(found.unselected), "topology_node_selector leaves its Node out")
    if selector:
        left_out.update(found.unmatched)
    members = [member for member in everyone if member.host.name not in left_out]
    graph = Graph({member.host.name: member.place for member in members}, left_out, domain_label=accelerator.key)

    _add_tiers(members, sources)
    for member in members:
        place, node = member.place, found.nodes.get(member.host.name)
        if sources.nodes is None:
            place.node = place.name.lower()
        elif node:
            place.node = name_of(node)
        place.domain, place.sub_domain = domains_of(accelerator, member, node)
        cause = _why_unseen(member, sources)
        place.is_seen = not cause
        no_tiers = None if cause or place.tiers else _why_no_tiers(member, settings["topology_provider"])
        no_label = node and accelerator.source == LABEL and not place.domain and f"its Node lacks {accelerator.key}"
        place.gaps = [gap for gap in (cause, no_tiers, no_label, found.unmatched.get(member.host.name)) if gap]
    complete_tiers(graph)
    _require_unique_names(graph)

    if accelerator.source in (LABEL, NVIDIA_SMI) and not any(member.place.domain for member in members):
        wanted = f"a Node with the label {accelerator.key}" if accelerator.key else "an NVLink domain in nvidia-smi"
        unmatched = f"; {counted(len(found.unmatched), 'host')} matched no Node" if found.unmatched else ""
        raise Refusal(f"found no accelerator domain: none of {counted(len(members), 'host')} has {wanted}{unmatched}")
    if not members:
        raise Refusal("no host is left for the topology; check topology_hosts and topology_node_selector")
    unseen = [member.host.name for member in members if not member.place.is_seen]
    is_too_few = len(unseen) > amount("topology_max_missing", settings["topology_max_missing"], len(members))
    graph.partial = sources.partial or (
        f"{listed(unseen, 5)} could not be read, which topology_max_missing does not allow" if is_too_few else None
    )
    return graph
