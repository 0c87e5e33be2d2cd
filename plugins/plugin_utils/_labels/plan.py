"""Sorts a fleet's labels by their target, with each host's own settings."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from ...module_utils._host.errors import Refusal
from .._fleet.host import Host
from .._fleet.identity import Identity, identity_of
from .._fleet.settings import Settings, agreed
from .._fleet.text import listed
from .._report.document import Coverage
from .._topology.graph import Graph
from . import nfd
from .coverage import coverage_of, groups_by_host
from .keys import keys_by_host, topology_keys
from .values import Wanted, wanted_labels

_SHARED = ("npufleet_kubeconfig", "npufleet_kube_context", "topology_node_selector", "node_labels_max_tainted")


class LabelSettings(Settings, total=False):
    """With the variables that are in no spec, because their templates may use facts."""

    node_labels_extra: object
    gate_checks: object


@dataclass(frozen=True)
class Verdicts:
    passed: Sequence[str] = ()
    blocked: Sequence[str] = ()
    coverage: Sequence[Coverage] = ()
    extra_variables: Collection[str] = ()


@dataclass
class Plan:
    # For the API: its hosts, what each that is to change should have, and the settings of the one call.
    identities: list[Identity] = field(default_factory=list)
    wanted: dict[str, Wanted] = field(default_factory=dict)
    shared: Settings | None = None
    # For Node Feature Discovery, by host.
    shares: dict[str, nfd.Share] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def plan(
    hosts: Sequence[Host], settings: Mapping[str, LabelSettings], graph: Graph | None, verdicts: Verdicts, now: datetime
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
        agreed({identity.host: settings[identity.host] for identity in found.identities}, _SHARED)
        found.shared = settings[found.identities[0].host]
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
    hosts: Sequence[Host], settings: Mapping[str, LabelSettings], graph: Graph | None, verdicts: Verdicts
) -> dict[str, Wanted]:
    """Of a host that was not probed, only a block counts."""
    passes = {**dict.fromkeys(verdicts.passed, True), **dict.fromkeys(verdicts.blocked, False)}
    groups = groups_by_host(verdicts.coverage, [host for host in hosts if passes.get(host.name) and not host.failure])
    keys, wanted = keys_by_host({host.name: settings[host.name] for host in hosts}), {}
    if graph and keys:
        topology_keys(keys)
    for host in hosts:
        own = settings[host.name]
        try:
            coverage = coverage_of(groups.get(host.name), own, verdicts.extra_variables, own.get("gate_checks"))
        except Refusal as error:
            raise Refusal(f"{host.name}: {error}") from None
        if not host.failure or passes.get(host.name) is False:
            extra = own.get("node_labels_extra", {})
            labels = wanted_labels(host, keys[host.name], extra, graph, passes.get(host.name))
            wanted[host.name] = replace(labels, coverage=coverage)
    return wanted
