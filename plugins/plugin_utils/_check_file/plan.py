"""The plan of the role node_check."""

from __future__ import annotations

import json
from collections.abc import Iterator

from ...module_utils._facts.node_check import InstalledCheck
from ...module_utils._facts.typed import Untyped
from ...module_utils._host.errors import Refusal
from ...module_utils._node_check.installed import PATH
from .._fleet.host import Host
from .._fleet.identity import HostNames
from .._fleet.text import amount
from .._plan.plan import Call, Change, Plan
from . import sources

_POLICY = ("gate_rules", "gate_skip_rules", "gate_severity", "gate_waivers")
# These steer one run or give it consent, so they must not make the copy stale. The check takes them as unset.
_OF_A_RUN = (
    *("npufleet_root", "npufleet_report_dir", "npufleet_ignore_variables", "npufleet_converge_roles", "from_target"),
    *("probe_query_tls", "probe_use_targets", "node_labels_forget", "node_check_state", "npufleet_rack"),
    *("cdi_quarantine", "cdi_configure_runtimes", "cdi_allow_restart", "transport_quarantine"),
    *("hccn_allow_busy", "hccn_allow_split", "hccn_mend_file"),
    *("ranktable_quarantine", "ranktable_jobs", "ranktable_verify"),
)
_LEAST_SECONDS, _MOST_SECONDS = 5, 600
_ABSENT: InstalledCheck = {"code": None, "settings": None, "defect": None}
_STALE = "The node check differs from the plan"


def is_installed(host: Host) -> bool:
    return bool(host.system.get("node_check", _ABSENT)["code"])


def values_of(host: Host) -> Untyped:
    """Returns the host's name, expectations and policy, as the check holds them."""
    own = {
        name: value
        for name, value in host.settings.items()
        if name in _POLICY or not (name.startswith("gate_") or name in _OF_A_RUN)
    }
    # Another host's waiver must not make this copy stale.
    names, waivers = HostNames([host]), host.settings["gate_waivers"]
    return {
        **own,
        "name": host.name,
        # Only of these does it matter whether their default was spelt out.
        "given": [name for name in host.settings["given"] if name.startswith("cdi_") and name in own],
        "gate_waivers": [one for one in waivers if one["hosts"] is None or any(map(names.find, one["hosts"]))],
    }


def _mistakes(host: Host) -> Iterator[str]:
    seconds = host.settings["node_check_timeout"]
    if not _LEAST_SECONDS <= seconds <= _MOST_SECONDS:
        yield f"node_check_timeout takes {_LEAST_SECONDS} to {_MOST_SECONDS} seconds, not {seconds:g}"
    try:
        amount("node_check_max_drained", host.settings["node_check_max_drained"], 1)
    except Refusal as error:
        yield str(error)


def plan(host: Host) -> Plan:
    """Returns the plan. Without node_check_state, a check is renewed where it is, and not installed."""
    held, state = host.system.get("node_check", _ABSENT), host.settings["node_check_state"]
    is_ours = is_installed(host)
    if state == "absent":
        changes = [Change(f"{PATH} exists, but node_check_state is absent", _STALE, "warn", is_minor=True)]
        return Plan(changes=changes, calls=[Call("_node_check", {})]) if is_ours else Plan()
    if not (is_ours or state):
        return Plan()
    problems = list(_mistakes(host))
    if held["defect"] and not is_ours:
        problems.append(f"{held['defect']}. Move it aside")
    if problems:
        fix = "Correct what the evidence names."
        return Plan(problems, changes=[Change(problem, _STALE, "warn", fix) for problem in problems])

    values = json.dumps(values_of(host), sort_keys=True)
    stamp = {"code": sources.digest(), "settings": sources.short_digest(values), "values": values}
    # No job notices a stale copy, so the gate only warns, and a roll drains no host for it.
    changes = [Change(evidence, _STALE, "warn", is_minor=True) for evidence in _differences(held, stamp)]
    return Plan(
        changes=changes, calls=[Call("_node_check", {"stamp": stamp, "sources": sources.packed()})] if changes else []
    )


def _differences(held: InstalledCheck, stamp: dict[str, str]) -> Iterator[str]:
    if not held["code"]:
        yield f"{PATH} does not exist"
        return
    if held["defect"]:
        yield held["defect"]
    if held["code"] != stamp["code"]:
        yield f"{PATH} is from another release"
    if held["settings"] != stamp["settings"]:
        yield f"{PATH} has other expectations or another policy than this run"
