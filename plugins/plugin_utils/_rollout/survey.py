"""Where each host stands: at its target, due, in the middle of a roll, or to be left alone."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass

from ...module_utils._host.errors import Refusal
from ...module_utils._rollout.journal import Journal, PlannedHost, Step, is_unfinished
from .._converge.pending import pending, refusals
from .._driver import state as driver
from .._driver.package import misfit, verify_on_controller
from .._fleet.host import Host
from .._fleet.settings import options
from . import gates
from .drains.scheduler import Node, Occupation
from .settings import RollSettings
from .targets import Target

DUE, AT_TARGET, NO_TARGET, HELD, UNREACHABLE = "due", "at-target", "no-target", "held", "unreachable"
_WRITERS = ("cdi_", "hccn_", "ranktable_", "transport_")
# The digests in release 0.1.0's plans and journals cover these, whatever their values. Never add to them.
_FIRST_SETTINGS = (
    *("cdi_state", "cdi_driver_mount", "cdi_mount_rootinfo", "cdi_extra_mounts", "cdi_configure_runtimes"),
    *("cdi_allow_restart", "hccn_ports", "hccn_defaults", "hccn_rails", "hccn_host_index", "hccn_allow_partial"),
    *("hccn_mend_file", "hccn_allow_busy", "ranktable_quarantine", "ranktable_jobs", "ranktable_verify"),
    *("ranktable_server_id", "transport_devices", "transport_matrix", "transport_use_tent", "transport_tent_file"),
    *("transport_ucx_prefix", "transport_path_diversity", "transport_source_ports", "transport_hccl_interface"),
    *("transport_hccl_traffic_class", "transport_hccl_service_level", "transport_hccl_base_port"),
    *("deployer", "from_target"),
)


def digest_of(value: object) -> str:
    return f"sha256:{hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()}"


@dataclass
class RollSubject:
    """All that is known of a host when the roll is planned."""

    host: Host
    target: Target | None = None
    journal: Journal | None = None
    node: Node | None = None
    domain: str | None = None
    # Why it cannot be rolled, whatever its state.
    obstacle: str | None = None
    # What a driver's installer would remove.
    removals: Sequence[str] = ()
    occupation: Occupation | None = None

    @property
    def counts(self) -> bool:
        """Whether it counts for the budget. Login and storage hosts take no jobs, so they must not widen a share."""
        return bool(self.target or self.host.failure or self.host.has_npus or self.is_unfinished)

    @property
    def is_unfinished(self) -> bool:
        """Whether an earlier roll has taken it out of service, or has not finished its soak."""
        return bool((self.journal and is_unfinished(self.journal)) or (self.node and self.node.is_ours))

    @property
    def is_out_for_us(self) -> bool:
        is_drained = self.journal and Step.DRAIN <= Step(self.journal["step"]) <= Step.RELEASE
        return bool(is_drained or (self.node and self.node.is_ours))

    @property
    def is_untouched(self) -> bool:
        """Whether earlier rolls have at most drained it. Our drain without a journal proves nothing."""
        return not self.is_unfinished or bool(self.journal and Step(self.journal["step"]) is Step.DRAIN)


def processes_of(host: Host) -> str:
    """Names what uses the NPUs, if a process does. NPUs that cannot be asked are faulty, not busy."""
    return driver.users(host) if not host.failure and host.system["processes"] else ""


def work_of(host: Host, target: Target | None) -> list[str]:
    packages = [package.kind for package in driver.due(host, target.packages if target else ())]
    return [*packages, *pending(host, host.settings["npufleet_converge_roles"])]


def unfitness(host: Host, target: Target, generation: str, is_resumed: bool) -> str | None:
    """Returns why a host cannot begin its turn. A resumed one is not gated, since it is in the middle of a change."""
    if host.failure:
        return host.failure
    if host.npu["generation"] != generation:
        return f"it is {host.npu['generation']} now, and was planned as another generation"
    fault = None if is_resumed else gates.before([host], {host.name: work_of(host, target)}).get(host.name)
    return fault and f"the gate before its turn: {fault}"


def _target_digest(host: Host, target: Target) -> str:
    """Returns a digest of the packages and settings. Newer variables count only if set, which keeps old approvals."""
    packages = [(one.kind, one.version, one.checksum) for one in (*target.packages, *target.rollback_drivers)]
    settings = {
        name: value
        for name, value in host.settings.items()
        if name in _FIRST_SETTINGS or (name.startswith(_WRITERS) and value != options()[name].get("default"))
    }
    return digest_of([packages, settings])


def _obstacle(subject: RollSubject, work: list[str]) -> str | None:
    node = subject.node
    if subject.obstacle or subject.is_unfinished:
        return subject.obstacle
    if node and node.obstacle:
        return node.obstacle
    # A host without a driver has no plan for anything else yet.
    if "driver" in work and not subject.host.npu["installed_driver_version"]:
        return None
    return next(iter(refusals(subject.host, subject.host.settings["npufleet_converge_roles"])), None)


def survey(subjects: Sequence[RollSubject]) -> dict[str, PlannedHost]:
    """Returns each host's record in the plan. What converge would fix is no fault, also on a host without a target."""
    probed = [one for one in subjects if one.counts and not one.host.failure]
    work = {one.host.name: work_of(one.host, one.target) for one in probed}
    faults = gates.before([one.host for one in probed if not one.is_unfinished], work)
    return {
        one.host.name: _record(one, work[one.host.name] if one.target else [], faults.get(one.host.name))
        for one in subjects
    }


def _record(subject: RollSubject, work: list[str], fault: str | None) -> PlannedHost:
    host, target, node = subject.host, subject.target, subject.node
    reason = fault
    if host.failure:
        status, reason = UNREACHABLE, host.failure
    elif target is None and subject.is_unfinished:
        status, reason = HELD, f"its last roll is unfinished, and {host.npu['generation']}, as it is now, has no target"
    elif target is None:
        status = NO_TARGET
    elif not (work or subject.is_unfinished or (subject.obstacle and subject.node)):
        status = AT_TARGET
    else:
        reason = _obstacle(subject, work) or fault
        status = HELD if reason else DUE
    # A host that merely has no plan still serves its jobs.
    is_down = status == UNREACHABLE or bool(fault) or bool(node and not node.in_service and not node.is_ours)
    return {
        "generation": None if host.failure else host.npu["generation"],
        "domain": subject.domain,
        "status": status,
        "reason": reason,
        "down": is_down or (status != DUE and subject.is_out_for_us),
        "work": work,
        "versions": None if host.failure else driver.versions(host),
        "target": _target_digest(host, target) if target else None,
    }


def package_problems(subject: RollSubject, settings: RollSettings) -> list[str]:
    """Returns the problems with a due host's packages that can be found before any host is touched."""
    host, target = subject.host, subject.target
    if target is None:
        return []
    packages, problems = driver.due(host, target.packages), []
    before = subject.journal["before"] if subject.journal and subject.is_unfinished else None
    previous = before["versions"]["driver"] if before else driver.running(host, "driver")
    if settings["rollout_rollback"] and previous and any(package.kind == "driver" for package in packages):
        if way_back := target.way_back(previous):
            packages.append(way_back)
        else:
            problems.append(f"rollout_rollback needs driver {previous} among rollback_drivers")
    for package in packages:
        if cause := misfit(package, host):
            problems.append(cause)
        try:
            verify_on_controller(package)
        except Refusal as error:
            raise Refusal(f"rollout_targets.{host.npu['generation']}: {error}") from None
    for package in target.packages:
        expected = host.expected.get(f"{package.kind}_version")
        if expected and str(expected).lower() != package.version.lower():
            advice = f"Change its {package.kind}_version, which adopt may have written into fleet.yml"
            problems.append(
                f"npufleet_expect asks for {package.kind} {expected}, and the target is {package.version}. {advice}"
            )
    return problems
