"""Asks a scheduler for a job, and finds its nodes in the inventory."""

from __future__ import annotations

from typing import TypedDict

from ...module_utils._host.errors import Refusal
from .._diagnosis.scheduled import Aliases, ScheduledJob
from .._diagnosis.since import local_text
from .._diagnosis.slurm_job import SLURM_ID, slurm_job
from .._diagnosis.workload import workload_job
from .._fleet.host import Host
from .._fleet.identity import Identity, identity_of
from .._fleet.play import Play
from .._fleet.settings import KubeAccess, NodeNames
from .._kubernetes.api import Api, credentials
from .._kubernetes.nodes import all_nodes, match, name_of

_SECONDS_FOR_SLURM = 120


class SlurmHost(TypedDict):
    npufleet_slurm_host: str | None


class NamesAndAddress(NodeNames):
    ansible_host: str | None


def names_of_inventory(play: Play) -> tuple[list[Identity], Aliases]:
    """Returns those of the whole inventory, to tell a host outside the run from an unknown one."""
    own = play.each(play.inventory, lambda: play.read(NamesAndAddress))
    identities = [identity_of(Host(name), settings) for name, settings in own.items()]
    return identities, Aliases(identities, {name: settings["ansible_host"] for name, settings in own.items()})


def _ask_slurm(play: Play, job: str, since: float | None) -> ScheduledJob:
    head = play.read(SlurmHost)["npufleet_slurm_host"] or ""
    try:
        answer = play.call("_slurm_job", {"root": play.root_of(head), "timeout": _SECONDS_FOR_SLURM, "job": job})
    except Refusal as error:
        raise Refusal(f"Slurm on {head}: {error}") from None
    if not answer["runs"]:
        raise Refusal(
            ". ".join([f"diagnose_job: Slurm on {head} knows no node on which {job} has run", *answer["troubles"]])
        )
    found = slurm_job(job, answer["runs"], since)
    found.notes += (f"Slurm may have had other runs of it: {why}" for why in answer["troubles"] if "sacct" in why)
    return found


def ask_scheduler(play: Play, name: str, since: float | None) -> tuple[ScheduledJob, dict[str, str | None]]:
    """Also returns the host of each of the job's nodes."""
    (identities, aliases), matched = names_of_inventory(play), {}
    if slurm := SLURM_ID.fullmatch(name):
        job = _ask_slurm(play, slurm[1], since)
    else:
        namespace, __, workload = name.partition("/")
        api = Api(credentials(play.read(KubeAccess), play.environment()))
        job = workload_job(namespace, workload, api.items(f"/api/v1/namespaces/{namespace}/pods"))
        matched = {name_of(node): host for host, node in match(identities, all_nodes(api), {}).nodes.items()}
    if since and job.until and since > job.until:
        raise Refusal(f"diagnose_since is after the end of the job {name}, which was at {local_text(job.until)}")
    return job, {
        node: matched.get(node) or aliases.find(node) or aliases.find(job.addresses.get(node, node))
        for node in job.nodes
    }
