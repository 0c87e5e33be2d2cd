"""Rules about the parts that `diagnose` has named. Only a diagnosis opens the incidents of the first two."""

from __future__ import annotations

from collections.abc import Mapping

from ...module_utils._facts.repair import Part
from .._fleet.host import Host
from .._history.blame import WINDOW, killed_jobs
from .burn_in import NONE_REQUIRED
from .engine import WARN, Hit, Outcome, RuleSet
from .links import uses_fabric
from .rdma import ports_for_jobs

RULES = RuleSet()

_ASKS = (NONE_REQUIRED, ("probe_health", "true"))
_TOO_MANY_JOBS = 3


def _is_loaded(host: Host) -> bool:
    return bool(host.burn_in and not host.burn_in["errors"])


def _with_host(passed: Mapping[Part, bool]) -> Mapping[Part, bool]:
    return {**passed, None: all(passed.values())} if passed else {}


def _chips_passed(host: Host) -> Mapping[Part, bool]:
    tests = host.burn_in["chips"] if host.burn_in and _is_loaded(host) else []
    failed = {it["device"] for it in tests if it["verdict"] not in ("good", "doubtful", "uncompared")}
    good = {it["device"] for it in tests} - failed
    return _with_host({key: key in good for key in host.chips})


def _links_passed(host: Host) -> Mapping[Part, bool]:
    tests = host.burn_in["ports"] if host.burn_in and _is_loaded(host) else []
    good = {it["device"] for it in tests if it["verdict"] == "good" and not it["unsteady"]}
    passed: dict[Part, bool] = {key: key in good for key in (host.ports if uses_fabric(host) else ())}
    for port in ports_for_jobs(host):
        hca = port.partition(":")[0]
        passed.update({port: port in good, hca: passed.get(hca, True) and port in good})
    return _with_host(passed)


@RULES.for_host(
    "job-hardware",
    "Reset the chip, or read the BMC's log where no chip is named. Replace the part if it kills another job.",
    about=_is_loaded,
    reads=("npu.devices.health",),
    remedy="reset",
    needs_load=True,
    under_load=_chips_passed,
    asks_for=(("burn_in_tests", "chips"), *_ASKS),
)
def _hardware(_host: Host) -> Outcome:
    """After `diagnose`: a fault of a chip or of the host has killed a job. It blocks until a burn-in and its gate pass
    that chip, or all chips of the host."""
    return ()


@RULES.for_host(
    "job-link",
    "Clean or replace its cable and optics, and read the switch's log for that port.",
    about=_is_loaded,
    reads=("npu.devices.port.link", "rdma.devices"),
    needs_load=True,
    under_load=_links_passed,
    asks_for=(("burn_in_tests", "ports,hcas"), *_ASKS),
)
def _link(_host: Host) -> Outcome:
    """After `diagnose`: a chip's port, an HCA or the host's network has killed a job. It blocks until a burn-in and its
    gate pass that link, or all links of the host."""
    return ()


@RULES.for_host(
    "job-repeat",
    "Look for what these jobs have in common. If it is the host, take it out with quarantine, and soak it.",
    about=lambda host: host.culprits,
    reads=("npu.devices",),
    is_momentary=True,
)
def _repeat(host: Host) -> Outcome:
    """After `diagnose`: warns of a host that was the culprit of three jobs in 30 days. A job's own errors, such as an
    exception, do not count."""
    jobs = killed_jobs(host.culprits, host.read_at) if host.culprits else []
    for it in jobs if len(jobs) >= _TOO_MANY_JOBS else ():
        evidence = f"{len(jobs)} jobs in {WINDOW.days} days: {it['time'][:16]} UTC, {it['story']}"
        yield Hit("The host is the culprit of job after job", evidence, WARN)


OF_HARDWARE, OF_LINK = RULES.rules[:2]
