"""Sorts a fleet's labels by their target, with each host's own settings."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from ...module_utils._host.errors import Facts, Refusal
from .._fleet.host import Host
from .._fleet.identity import Identity, identity_of
from .._fleet.settings import agreed
from .._fleet.text import listed
from .._topology.graph import Graph
from . import nfd
from .coverage import coverage_of, groups_by_host
from .keys import TOPOLOGY, label_keys
from .values import Wanted, wanted_labels

# Variables that are in no spec, because their templates may use facts.
EXTRA, CHECKS = "node_labels_extra", "gate_checks"
_SHARED = ("npufleet_kubeconfig", "npufleet_kube_context", "topology_node_selector", "node_labels_max_tainted")


@dataclass(frozen=True)
class Verdicts:
    passed: Sequence[str] = ()
    blocked: Sequence[str] = ()
    coverage: Sequence[Facts] = ()
    extra_variables: Collection[str] = ()


@dataclass
class Plan:
    # For the API: its hosts, what each that is to change should have, and the settings of the one call.
    identities: list[Identity] = field(default_factory=list)
    wanted: dict[str, Wanted] = field(default_factory=dict)
    shared: Facts = field(default_factory=dict)
    # For Node Feature Discovery, by host.
    shares: dict[str, Facts] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def plan(
    hosts: Sequence[Host], settings: Mapping[str, Facts], graph: Graph | None, verdicts: Verdicts, now: datetime
) -> Plan:
    found, unread = Plan(), [host.name for host in hosts if host.name not in settings]
    hosts = [host for host in hosts if host.name in settings and settings[host.name]["node_labels_target"] != "none"]
    wanted = _wanted(hosts, settings, graph, verdicts)
    for host in hosts:
        own = settings[host.name]
        if own["node_labels_target"] == "api":
            if own["node_labels_pass_hours"] is not None:
                raise Refusal(f"{host.name}: node_labels_pass_hours needs the target nfd, and the target is api")
            found.identities.append(identity_of(host, own))
            found.wanted.update({host.name: wanted[host.name]} if host.name in wanted else {})
        elif host.name in wanted:
            found.shares[host.name] = nfd.share(host.name, wanted[host.name], own, now)
    if found.identities:
        found.shared = agreed({identity.host: settings[identity.host] for identity in found.identities}, _SHARED)
    if unread:
        found.notes.append(f"{listed(unread, 5)}: not probed, and a variable cannot be read, so even a pass stays")
    unseen = [host.name for host in hosts if host.failure and host.name in found.shares]
    if unseen:
        found.notes.append(
            f"{listed(unseen, 5)}: not probed. Where the files cannot be written, a pass stays until"
            " node_labels_pass_hours ends it"
        )
    return found


def _wanted(
    hosts: Sequence[Host], settings: Mapping[str, Facts], graph: Graph | None, verdicts: Verdicts
) -> dict[str, Wanted]:
    """Of a host that was not probed, only a block counts."""
    passes = {**dict.fromkeys(verdicts.passed, True), **dict.fromkeys(verdicts.blocked, False)}
    groups = groups_by_host(verdicts.coverage, [host for host in hosts if passes.get(host.name) and not host.failure])
    keys, known, wanted = {}, {}, {}
    for host in hosts:
        own = settings[host.name]
        choice = repr((own["node_labels_presets"], own["node_labels_keys"]))
        try:
            if choice not in known:
                known[choice] = keys[host.name] = label_keys(own)
            coverage = coverage_of(groups.get(host.name), own, verdicts.extra_variables, own.get(CHECKS))
        except Refusal as error:
            raise Refusal(f"{host.name}: {error}") from None
        if not host.failure or passes.get(host.name) is False:
            labels = wanted_labels(host, known[choice], own.get(EXTRA, {}), graph, passes.get(host.name))
            wanted[host.name] = replace(labels, coverage=coverage)
    if graph and keys:
        # A scheduler compares these labels between Nodes.
        places = {
            name: {
                f"the key of {label}, from node_labels_presets and node_labels_keys,": own.get(label)
                for label in TOPOLOGY
            }
            for name, own in keys.items()
        }
        agreed(places, next(iter(places.values())))
    return wanted
