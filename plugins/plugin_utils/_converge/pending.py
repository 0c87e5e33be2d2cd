"""The roles of converge, and what their plans say of a host."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator

from ...module_utils._host.cdi_files import MARK
from .._cdi import plan as cdi
from .._cdi.npu import PATH as NPU_SPEC
from .._check_file import plan as node_check
from .._fleet.host import Host
from .._hccn import plan as hccn
from .._plan.plan import Plan
from .._ranktable import plan as ranktable
from .._transport import plan as transport

# In the order in which they are applied. The CDI spec mounts hccn.conf and the ranktable, so their roles go first.
PLANS: dict[str, Callable[[Host], Plan]] = {
    "hccn": hccn.plan,
    "ranktable": ranktable.plan,
    "cdi": cdi.plan,
    "transport": transport.plan,
    "node_check": node_check.plan,
}


def _plans(host: Host, roles: Collection[str]) -> Iterator[tuple[str, Plan]]:
    return ((role, plan(host)) for role, plan in PLANS.items() if role in roles)


def pending(host: Host, roles: Collection[str] = tuple(PLANS)) -> list[str]:
    """Returns the roles that would refuse, or change something that is worth a turn of the roll."""
    plans = _plans(host, roles)
    return [role for role, plan in plans if plan.problems or not all(change.is_minor for change in plan.changes)]


def refusals(host: Host, roles: Collection[str]) -> list[str]:
    return [f"{role}: {problem}" for role, plan in _plans(host, roles) for problem in plan.problems]


def has_work(host: Host, roles: Collection[str]) -> bool:
    return any(plan.problems or plan.changes for __, plan in _plans(host, roles))


def managed_paths(host: Host) -> list[str]:
    """Returns each file that the roles may replace, move or remove. hccn.conf and runtimes' files have backups."""
    return [NPU_SPEC, MARK, host.npu["ranktable"]["path"], *transport.managed_paths(host)]
