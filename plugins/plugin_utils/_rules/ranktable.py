"""Rules about /etc/hccl_rootinfo.json."""

from __future__ import annotations

from .._fleet.host import Host
from .._fleet.text import listed
from .._ranktable.host_file import judge_host_file
from .engine import FAIL, WARN, Hit, Outcome, RuleSet, npus

RULES = RuleSet(about=npus, reads=("npu.ranktable", "npu.devices"), fixed_by=("ranktable",))

_QUARANTINE = "Move the file aside, or run converge with ranktable_quarantine: true."


@RULES.for_host("ranktable-generation", _QUARANTINE, codes=("EI0014",))
def _generation(host: Host) -> Outcome:
    """On A5, `/etc/hccl_rootinfo.json` is not a valid 2.0 rootinfo file. Older generations warn of an invalid table."""
    verdict, generation = judge_host_file(host), host.generation
    if verdict.invalid and generation:
        path, evidence = host.npu["ranktable"]["path"], listed(verdict.invalid, 3, "; ")
        if generation.reads_rootinfo:
            versions = " or ".join(generation.ranktable_versions)
            rule = f"{path} must be absent or {versions} and valid on {generation.name}"
            yield Hit(f"{rule}, or multi-card jobs die with EI0014", evidence)
        else:
            yield Hit(f"{path} is not a valid table for this generation", evidence, WARN)


@RULES.for_host("ranktable-stale", f"Generate the file again. Or: {_QUARANTINE}")
def _stale(host: Host) -> Outcome:
    """A valid host ranktable names ids or addresses that the chips do not have. It fails on A5, and warns elsewhere."""
    verdict = judge_host_file(host)
    severity = FAIL if host.generation and host.generation.reads_rootinfo else WARN
    if verdict.stale and not verdict.invalid:
        yield Hit("The host's ranktable does not match its hardware", listed(verdict.stale, 3, "; "), severity)
    elif verdict.uncovered and not verdict.invalid:
        yield Hit("The host's ranktable leaves out some NPUs", f"physical ids {listed(verdict.uncovered)}", WARN)
