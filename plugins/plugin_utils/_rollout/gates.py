"""The gate's rules, as they apply before a host's turn and after it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence

from ...module_utils._host.errors import Facts, excerpt
from .._fleet.host import Host
from .._rules.catalogue import RULES
from .._rules.engine import FAIL, UNKNOWN, Rule
from .._rules.judgement import Judgement
from .._rules.site import site_rules

# Jobs run before the drain, and again after the release.
_ABOUT_JOBS = ("npu-busy", "hccl-ports")
# By the start of a rule's id, the work that may mend it. A fault that no work mends keeps its host out of the roll.
_MENDED_BY = {
    "hccn-": {"hccn"},
    "link-address": {"hccn"},
    "link-health": {"hccn"},
    "ranktable-": {"ranktable"},
    "cdi-": {"cdi", "hccn", "ranktable", "driver"},
    "container-": {"cdi", "driver"},
    "transport-": {"transport"},
    "hccl-interface": {"transport"},
    "npu-expected": {"driver", "firmware"},
    "npu-firmware": {"driver", "firmware"},
    "npu-device-node": {"driver"},
}


def _blocking(hosts: Sequence[Host], rules: Iterable[Rule], counts: Callable[[str, str], bool]) -> dict[str, str]:
    """The first cause of each host."""
    causes: dict[str, str] = {}
    for finding in Judgement(hosts, rules).findings:
        for name in finding["hosts"] if finding["severity"] in (FAIL, UNKNOWN) else ():
            if counts(name, finding["rule"]):
                causes.setdefault(name, _cause(finding, name))
    return causes


def _cause(finding: Facts, name: str) -> str:
    return f"{finding['rule']}: {finding['message']} ({excerpt(finding['evidence'][name][0], 300)})"


def before(hosts: Sequence[Host], work: dict[str, Collection[str]]) -> dict[str, str]:
    """Peers differ in the middle of a roll, so they are compared only afterwards."""
    # Without a driver, little about the NPUs can be judged.
    blind = {host.name for host in hosts if "driver" in work[host.name] and not host.npu["installed_driver_version"]}

    def counts(name: str, rule: str) -> bool:
        mending = {part for start, parts in _MENDED_BY.items() if rule.startswith(start) for part in parts}
        return rule.startswith("rdma-") or not (name in blind or mending & set(work[name]))

    rules = (rule for rule in RULES if not rule.id.startswith(("peer-", *_ABOUT_JOBS)))
    return _blocking(hosts, rules, counts)


def after(hosts: Sequence[Host], peers: Sequence[Host], is_in_service: bool) -> dict[str, str]:
    names = {host.name for host in hosts}
    rules = (rule for rule in (*RULES, *site_rules(hosts)) if not (is_in_service and rule.id in _ABOUT_JOBS))
    return _blocking([*peers, *hosts], rules, lambda name, __: name in names)
