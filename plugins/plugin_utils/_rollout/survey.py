"""Where each host stands: at its target, due, in the middle of a roll, or to be left alone."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass

from ...module_utils._host.errors import Facts, Refusal
from ...module_utils._rollout.journal import STEPS
from .._converge.pending import pending, refusals
from .._driver import state as driver
from .._driver.package import misfit, verify_on_controller
from .._fleet.host import Host
from . import gates
from .scheduler import Node
from .targets import Target

DUE, AT_TARGET, NO_TARGET, HELD, UNREACHABLE = "due", "at-target", "no-target", "held", "unreachable"
_OUT_OF_SERVICE = STEPS[1:5]
_WRITERS = ("cdi_", "hccn_", "ranktable_", "transport_", "deployer", "from_target")


def digest_of(value: object) -> str:
    return f"sha256:{hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()}"


@dataclass
class Subject:
    """All that is known of a host when the roll is planned."""

    host: Host
    target: Target | None = None
    roles: Sequence[str] = ()
    journal: Facts | None = None
    node: Node | None = None
    domain: str | None = None
    # Why it cannot be rolled, whatever its state.
    obstacle: str | None = None

    @property
    def counts(self) -> bool:
        """Towards the budget. Login and storage hosts would widen a share, although they take no jobs."""
        return bool(self.target or self.host.failure or self.host.has_npus or self.is_unfinished)

    @property
    def is_unfinished(self) -> bool:
        """An earlier roll has taken it out of service, or has not seen its soak out."""
        begun = self.journal and self.journal["step"] not in (STEPS[0], STEPS[-1])
        return bool(begun or (self.node and self.node.is_ours))

    @property
    def is_out_for_us(self) -> bool:
        return bool((self.journal and self.journal["step"] in _OUT_OF_SERVICE) or (self.node and self.node.is_ours))


def work_of(host: Host, target: Target, roles: Sequence[str]) -> list[str]:
    packages = [package.kind for package in driver.due(host, target.packages)]
    return [*packages, *pending(host, roles)]


def _target_digest(host: Host, target: Target) -> str:
    packages = [(one.kind, one.version, one.checksum) for one in (*target.packages, *target.rollback_drivers)]
    return digest_of([packages, {name: value for name, value in host.settings.items() if name.startswith(_WRITERS)}])


def _obstacle(subject: Subject, work: list[str]) -> str | None:
    node = subject.node
    if subject.obstacle or subject.is_unfinished:
        return subject.obstacle
    if node and node.obstacle:
        return node.obstacle
    # A host without a driver has no plan for anything else yet.
    has_no_driver = "driver" in work and not subject.host.npu["installed_driver_version"]
    return None if has_no_driver else next(iter(refusals(subject.host, subject.roles)), None)


def survey(subjects: Sequence[Subject]) -> dict[str, Facts]:
    """Each host's record in the plan."""
    probed = [subject for subject in subjects if not subject.host.failure]
    work = {one.host.name: work_of(one.host, one.target, one.roles) if one.target else [] for one in probed}
    faults = gates.before([one.host for one in probed if work[one.host.name] and not one.is_unfinished], dict(work))
    return {one.host.name: _record(one, work.get(one.host.name, []), faults.get(one.host.name)) for one in subjects}


def _record(subject: Subject, work: list[str], fault: str | None) -> Facts:
    host, target, node = subject.host, subject.target, subject.node
    reason = None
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
        "target": target and _target_digest(host, target),
    }


def package_problems(subject: Subject, settings: Facts) -> list[str]:
    """What would stop a host that is due, and can be told before any is touched."""
    host, target = subject.host, subject.target
    if target is None:
        return []
    packages, problems = driver.due(host, target.packages), []
    before = subject.journal["before"] if subject.journal and subject.is_unfinished else None
    previous = before["versions"]["driver"] if before else driver.running(host, "driver")
    if settings["rollout_rollback"] and previous and any(package.kind == "driver" for package in packages):
        way_back = target.way_back(previous)
        packages += filter(None, [way_back])
        problems += [] if way_back else [f"rollout_rollback needs driver {previous} among rollback_drivers"]
    for package in packages:
        problems += filter(None, [misfit(package, host)])
        try:
            verify_on_controller(package)
        except Refusal as error:
            raise Refusal(f"rollout_targets.{host.npu['generation']}: {error}") from None
    for package in target.packages:
        expected = host.expected.get(f"{package.kind}_version")
        if expected and expected.lower() != package.version.lower():
            problems.append(f"npufleet_expect asks for {package.kind} {expected}, and the target is {package.version}")
    return problems
