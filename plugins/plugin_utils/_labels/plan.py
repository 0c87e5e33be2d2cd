"""Sorts a fleet's labels by their target, with each host's own settings."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from ...module_utils._host.errors import Refusal
from ...module_utils._labels.standing import Coverage
from .._fleet.host import Host
from .._fleet.identity import Identity, identity_of
from .._fleet.settings import agreed
from .._fleet.text import listed
from .._report.coverage import Group
from .._report.document import Assessment, GateRun
from .._topology.graph import Graph
from . import nfd
from .keys import keys_by_host, topology_keys
from .settings import ApiSettings, LabelSettings
from .values import Wanted, wanted_labels


@dataclass(frozen=True)
class Verdicts:
    passed: Sequence[str] = ()
    blocked: Sequence[str] = ()
    coverage: Sequence[Group] = ()
    # For a pass that comes without its coverage, as in a roll.
    run: GateRun = field(default_factory=GateRun)


@dataclass
class LabelPlan:
    # For the API: its hosts, what each that is to change should have, and the settings of the one call.
    identities: list[Identity] = field(default_factory=list)
    wanted: dict[str, Wanted] = field(default_factory=dict)
    shared: ApiSettings | None = None
    # For Node Feature Discovery, by host.
    shares: dict[str, nfd.Share] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # Hosts that were not probed and may keep a pass: in a file that never expires, or as their variables are unread.
    unending: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)


def plan(
    hosts: Sequence[Host], settings: Mapping[str, LabelSettings], graph: Graph | None, verdicts: Verdicts, now: datetime
) -> LabelPlan:
    found, unread = LabelPlan(), [host.name for host in hosts if host.name not in settings]
    hosts = [host for host in hosts if host.name in settings and settings[host.name]["node_labels_target"] != "none"]
    wanted = _wanted(hosts, settings, graph, verdicts, now)
    for host in hosts:
        own = settings[host.name]
        if own["node_labels_target"] == "api":
            if own["node_labels_pass_hours"] is not None:
                raise Refusal(f"{host.name}: node_labels_pass_hours needs the target nfd, and the target is api")
            found.identities.append(identity_of(host, own))
            if host.name in wanted:
                found.wanted[host.name] = wanted[host.name]
        elif host.name in wanted:
            found.shares[host.name] = nfd.share(host.name, wanted[host.name], own, now)
    if found.identities:
        found.shared = agreed({identity.host: settings[identity.host] for identity in found.identities}, ApiSettings)
    unseen = [host.name for host in hosts if host.failure and host.name in found.shares]
    if unseen:
        found.notes.append(f"{listed(unseen, 5)}: not probed, so its pass ends at once or after node_labels_pass_hours")
    found.unending = [name for name in unseen if settings[name]["node_labels_pass_hours"] is None]
    found.unread = unread
    return found


def _wanted(
    hosts: Sequence[Host], settings: Mapping[str, LabelSettings], graph: Graph | None, verdicts: Verdicts, now: datetime
) -> dict[str, Wanted]:
    """Returns the wanted labels by host. A host that was not probed is there only if it is blocked."""
    passes = {**dict.fromkeys(verdicts.passed, True), **dict.fromkeys(verdicts.blocked, False)}
    groups = {name: group for group in verdicts.coverage for name in group["hosts"]}
    bare = [host for host in hosts if passes.get(host.name) and not host.failure and host.name not in groups]
    if bare:
        for group in Assessment(bare, verdicts.run).coverage():
            groups.update({name: {**group, "blocked_by": []} for name in group["hosts"]})
    keys, wanted = keys_by_host({host.name: settings[host.name] for host in hosts}), {}
    if graph and keys:
        topology_keys(keys)
    for host in hosts:
        own = settings[host.name]
        coverage = Coverage(asked_at=(host.asked_at or now).isoformat(), now=now.isoformat())
        if found := groups.get(host.name):
            coverage = coverage._replace(
                blocked_by=found["blocked_by"], cleared=found["cleared"], closed=found["closed"]
            )
        if not host.failure or passes.get(host.name) is False:
            extra = own["node_labels_extra"]
            labels = wanted_labels(host, keys[host.name], extra, graph, passes.get(host.name))
            wanted[host.name] = replace(labels, coverage=coverage)
    return wanted
