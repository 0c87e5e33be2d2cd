"""Joins each host's facts with its target, its journal, its node and its domain."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypedDict

from ...module_utils._host.errors import Refusal
from ...module_utils._rollout.journal import Journal
from .._fleet.host import Host
from .._fleet.identity import identity_of
from .domains import domains_of
from .drains.scheduler import Occupation, Scheduler
from .settings import HostRollSettings
from .survey import RollSubject, processes_of
from .targets import parse_targets


class Reading(TypedDict, total=False):
    """A host's journal and what a new driver would remove there, or why they could not be read."""

    journal: Journal | None
    removals: list[str]
    failure: str


def subjects_of(
    hosts: Sequence[Host],
    own: Mapping[str, HostRollSettings],
    readings: Mapping[str, Reading],
    scheduler: Scheduler,
    domain_by: str,
) -> list[RollSubject]:
    nodes, unmatched = scheduler.match([identity_of(host, own[host.name]) for host in hosts])
    named = {name: settings["rollout_domain"] for name, settings in own.items()}
    domains = {**named, **domains_of([host for host in hosts if not host.failure], named, domain_by)}
    subjects = []
    for host in hosts:
        settings, read = own[host.name], readings.get(host.name, {})
        try:
            targets = parse_targets(settings["rollout_targets"])
        except Refusal as error:
            raise Refusal(f"{host.name}: {error}") from None
        unread = None if "journal" in read else f"its journal cannot be read: {read.get('failure')}"
        subjects.append(
            RollSubject(
                host,
                None if host.failure else targets.get(host.npu["generation"]),
                read.get("journal"),
                nodes.get(host.name),
                domains[host.name],
                unread or unmatched.get(host.name),
                read.get("removals", ()),
            )
        )
    return subjects


def find_jobs(subjects: Sequence[RollSubject], scheduler: Scheduler) -> list[str]:
    """Gives each subject its occupation. Returns a note if the scheduler refuses, since a plan needs no jobs."""
    nodes = {one.host.name: one.node.name for one in subjects if one.node and one.target}
    try:
        listed = scheduler.occupations(list(nodes.values()))
    except Refusal as error:
        return [f"The order takes no account of jobs, which could not be read: {error}"]
    for one in subjects:
        one.occupation = listed.get(nodes.get(one.host.name, ""))
        if not one.occupation and (processes := processes_of(one.host)):
            one.occupation = Occupation(processes, is_listed=False)
    return []
