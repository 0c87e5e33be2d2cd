"""Applies the plans of the roles hccn, ranktable, cdi, transport and node_check, together or each alone."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TypedDict

from ansible.errors import AnsibleError

from ...module_utils._facts.typed import Untyped
from ...module_utils._host.errors import Refusal
from .._ansible.actions import UnreachableError
from .._check.sight import judge
from .._check_file.plan import is_installed
from .._converge.apply import Applier
from .._converge.pending import PLANS, has_work
from .._driver.state import is_running
from .._fleet.host import Host, plain
from .._fleet.play import Play
from .._fleet.probes import PROBES, load_hosts, probed_host
from .._fleet.settings import Folders, Settings, settings_from, variable_names
from .._fleet.store import Slot
from .._fleet.text import counted
from .._hccn.fleet import check_plan
from .._incidents import ledger
from .._rules.catalogue import RULES
from .._rules.policy import check_policy
from . import changes, probe
from .handover import CONVERGE_FAILURES
from .step import SKIPPED, Result, fleet_step, host_step

_MAX_LINES = 20


class RoleChoice(TypedDict):
    npufleet_converge_roles: list[str]


# The roles to apply, by host.
DUE = Slot[list[str]]("host's roles")


@fleet_step
def plan(play: Play, *, allowed: Collection[str] = tuple(PLANS)) -> Result:
    """Finds the hosts that have work. In check mode, every host tells what a real run would do."""
    hosts, is_due = load_hosts(play, play.batch), False
    # A wrong choice of roles has failed the host's probe, and must stop the others too.
    choices = play.each((one.name for one in hosts if one.failure), lambda: play.read_early(RoleChoice, ()))
    choices.update({one.name: one.settings for one in hosts if not one.failure})
    wanted = sorted({role for own in choices.values() for role in own["npufleet_converge_roles"] if role in allowed})
    CONVERGE_FAILURES.drop(*play.batch)
    notes = check_network(play, hosts, by_roles=True) if "hccn" in wanted else []
    DUE.clear()
    for one in hosts:
        roles = [role for role in one.settings.get("npufleet_converge_roles", ()) if role in wanted]
        if play.is_check or (not one.failure and has_work(one, roles)):
            DUE.put(roles, one.name)
            is_due = True
    return {"roles": wanted, "is_due": is_due, "notes": notes}


@host_step
def apply(play: Play, *, is_planned: bool) -> Result:
    """Applies the host's roles, and probes the result. One role's refusal does not stop the others."""
    if not is_planned:
        raise Refusal("Nothing was planned, because `when` is false for the first host. Choose hosts with the play")
    roles = DUE.find(play.host_name)
    if roles is None:
        return SKIPPED
    applier, failures = _applier(play), []
    # A host whose task breaks off is still in the play for the gate, while it waits for the playbook's rescue.
    CONVERGE_FAILURES.put([] if play.is_check else ["its task did not finish"], play.host_name)
    for name in PLANS:
        try:
            if name == "node_check" and _awaits_roll(play, applier.host):
                applier.notes.append("Its node check is left as it is, until a roll brings the expected version")
            elif name in roles:
                applier.apply_role(name)
            elif name == "node_check" and applier.changed:
                applier.renew_check()
        except Refusal as error:
            failures.append(f"{name}: {error}")
            if isinstance(error, UnreachableError):
                break
    result = _keep(play, applier)
    if not play.is_check:
        # The gate fails the host with them.
        CONVERGE_FAILURES.put(failures, play.host_name)
        probe.run(play, "change")
        return {**result, "notes": [*applier.notes, *failures]}
    return {**result, "failed": True, "msg": "; ".join(failures)} if failures else result


@host_step
def apply_one(play: Play, *, role: str, advance: bool = False) -> Result:
    """Applies one role. With `advance`, the role transport draws the paths of the next epoch."""
    applier = _applier(play)
    try:
        applier.apply_role(role, advance)
        if applier.changed and not _awaits_roll(play, applier.host):
            applier.renew_check()
    except Refusal as error:
        status = "unreachable" if isinstance(error, UnreachableError) else "failed"
        return {**_keep(play, applier), status: True, "msg": str(error)}
    return _keep(play, applier)


@host_step
def install_check(play: Play) -> Result:
    """Applies the role node_check, which a play has named. No gate follows, so it says what the check will find."""
    applier = _applier(play)
    host = applier.host
    host.settings["node_check_state"] = host.settings["node_check_state"] or "present"
    check_policy([host], RULES, is_narrow=True, remembered=host.settings["node_labels_forget"])
    sight = judge(host, may_be_busy=True)
    applier.apply_role("node_check")
    if sight.blocking and host.settings["node_check_state"] == "present":
        applier.notes.append(f"The check blocks this host as it is now: {sight.cause}")
    return _keep(play, applier)


def _awaits_roll(play: Play, host: Host) -> bool:
    """Returns whether a renewed check would drain the host for a version that a roll has yet to install."""
    pinned = {kind: str(host.expected.get(f"{kind}_version") or "").lower() for kind in ("driver", "firmware")}
    unmet = {(kind, version) for kind, version in pinned.items() if version and not is_running(host, kind, version)}
    if not (unmet and is_installed(host)) or host.settings["node_check_state"] == "absent":
        return False
    target = probe.targets_of(play).get(host.npu["generation"])
    return any((kind, version.lower()) in unmet for kind, version in (target.versions if target else {}).items())


def _applier(play: Play) -> Applier:
    one = probed_host(play.host_name)
    if one.failure:
        raise Refusal(one.failure)
    return Applier(one, play.call, play.is_check)


def _keep(play: Play, applier: Applier) -> Result:
    """Returns the task's result, and stores the facts as the changes have left them, for the next role's plan."""
    if applier.changed:
        with PROBES.changing(play.host_name) as stored:
            stored["facts"] = applier.host.record()["facts"]
    return changes.on_host(play, applier.result())


@fleet_step
def check_variables(play: Play, *, roles: list[str]) -> Result:
    play.preflight(RoleChoice, tuple(roles))
    return {}


@fleet_step
def plan_network(play: Play) -> Result:
    return {"notes": check_network(play, load_hosts(play, play.batch))}


def check_network(play: Play, hosts: Sequence[Host], by_roles: bool = False, drains: bool = False) -> list[str]:
    """Refuses a device network plan that is wrong for the fleet as a whole, and returns what is not applied.

    With `by_roles`, only hosts that have hccn in npufleet_converge_roles change. With `drains`, none runs a job then.
    """
    probed = {one.name: one for one in hosts if not one.failure}
    others, unreadable = _declared_by_others(play, probed, by_roles)
    settings = {**others, **{name: one.settings for name, one in probed.items()}} if by_roles else {}
    in_other_batches = set(play.live_hosts) - set(play.batch)
    history = ledger.read(ledger.folder_of(play.read(Folders)))
    problems, notes = check_plan(
        list(probed.values()),
        others,
        unreadable=unreadable,
        failed=set(play.hosts) - set(probed) - in_other_batches,
        in_other_batches=in_other_batches,
        without_role={name for name, own in settings.items() if "hccn" not in own["npufleet_converge_roles"]},
        drains=drains,
        remembered={name: entry["addresses"] for name, entry in history.hosts.items() if "addresses" in entry},
    )
    if problems:
        heading = f"The device network plan has {counted(len(problems), 'problem')}, so no host was changed:"
        raise Refusal("\n".join([heading, *problems[:_MAX_LINES]]))
    return [*history.troubles, *notes][:_MAX_LINES]


def _declared_by_others(
    play: Play, probed: Collection[str], by_roles: bool
) -> tuple[dict[str, Settings], dict[str, str]]:
    """Returns the network's variables of each host that was not probed, and why those of some cannot be read."""
    found, unreadable, in_pattern = {}, {}, play.hosts_matching()

    def read(variables: Untyped) -> Settings:
        names = [name for name in variable_names(Settings, variables) if _is_of_network(name, by_roles)]
        return settings_from(plain(play.templated({name: variables[name] for name in names})), Settings)

    for name in play.inventory:
        try:
            if name in in_pattern and name not in probed:
                # The play's own variables count for the hosts of its pattern, also for those that --limit leaves out.
                with play.as_host(name):
                    found[name] = read(play.variables)
            elif name not in probed:
                found[name] = read(play.variables["hostvars"][name])
        except (Refusal, AnsibleError) as error:
            unreadable[name] = str(error)
    return found, unreadable


def _is_of_network(name: str, by_roles: bool) -> bool:
    if name in Settings.__annotations__:
        return name.startswith("hccn_") or name == "set_hostname" or (by_roles and name == "npufleet_converge_roles")
    # It is one of the deployer's.
    return True
