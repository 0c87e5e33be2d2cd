"""How a run ends: whether it fails, and which hosts Ansible's recap shows as failed."""

from __future__ import annotations

from collections.abc import Mapping

from ...module_utils._facts.typed import NotRequired, TypedDict
from .._fleet.play import Play
from .._fleet.probes import PROBES
from .._fleet.store import Slot
from .._report import tower
from .step import Result, fleet_step, host_step


class RunVerdict(TypedDict):
    fails: bool
    headline: str
    # The hosts that we call failed, each with its message. A run that passes may have some.
    hosts: Mapping[str, str]
    # Where it has none of those, a role fails these in place of all.
    stand_ins: NotRequired[Mapping[str, str]]


VERDICT = Slot[RunVerdict]("run's verdict")
# By host: the result of the task that fails it.
MARKS = Slot[Result]("host's mark")


def blamed(play: Play) -> Mapping[str, str]:
    """Returns the hosts of the latest verdict. A run without one calls those failed that it could not probe."""
    if verdict := VERDICT.find():
        return verdict["hosts"]
    return {name: why for name in play.hosts if (why := (PROBES.find(name) or {}).get("failure"))}


@fleet_step
def conclude(play: Play) -> Result:
    """Returns whether the run fails, and the hosts that the playbook's last play fails."""
    verdict, live = VERDICT.find() or RunVerdict(fails=False, headline="", hosts={}), set(play.live_hosts)
    # Only Tower keeps a status for each host. Elsewhere a failure in the recap would contradict an exit code of 0.
    found = blamed(play) if verdict["fails"] or tower.is_job(play.variables) else {}
    # That play may clear its hosts' errors, so it must have none that has failed before.
    hosts = [name for name in found if name in live]
    for name in hosts:
        MARKS.put({"failed": True, "msg": found[name], "is_tolerated": not verdict["fails"]}, name)
    return {**verdict, "hosts": hosts}


@host_step
def mark(play: Play) -> Result:
    return MARKS.get(play.host_name)


@host_step
def fail_again(play: Play) -> Result:
    return {"failed": True, "msg": "It has failed above", "is_repeated": True}


@fleet_step
def enforce(play: Play, *, is_ours: bool) -> Result:
    """Returns the hosts that a role must fail. It cannot fail a play without them, so all may stand in."""
    verdict = VERDICT.get()
    if is_ours or not verdict["fails"]:
        return {"hosts": {}}
    for found in (verdict["hosts"], verdict.get("stand_ins", {})):
        if hosts := {name: found[name] for name in play.batch if name in found}:
            return {"hosts": hosts}
    return {"hosts": dict.fromkeys(play.batch, verdict["headline"])}
