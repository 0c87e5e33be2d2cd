"""Rules about the node check."""

from __future__ import annotations

from ...module_utils._node_check.episodes import OWN_FAULT
from .._check_file.plan import is_installed, plan
from .._fleet.host import Host
from .._history.sightings import Sighting
from .drift import drift_of
from .engine import WARN, Hit, Outcome, RuleSet
from .history import when

SEEN = "node-check-seen"
_RECORD = ("system.check_record",)


RULES = RuleSet()


@RULES.for_host(
    "node-check-drift",
    "Run converge.",
    about=lambda host: is_installed(host) or host.settings["node_check_state"],
    reads=("system.node_check",),
    remedy="converge",
    fixed_by=("node_check",),
    declared=("node_check_state",),
)
def _drift(host: Host) -> Outcome:
    """Warns of a node check that is from another release, has other expectations or another policy, has been changed,
    or is absent although `node_check_state` asks for it."""
    yield from drift_of(plan(host))


def _has_record(host: Host) -> bool:
    return "check_record" in host.system


def _story(sighting: Sighting) -> str:
    episode, first, ended = sighting.episode, sighting.first, sighting.ended
    span = f"from {when(first)} to {when(ended)}" if ended else f"since {when(first)}"
    part = f"NPU {episode['part']}" if isinstance(episode["part"], int) else episode["part"] or "the host"
    what = f"code {episode['code']}" if episode["code"] else episode["rule"]
    return f"{span} UTC, {what} on {part}: {episode['cause']}"


def _untold(host: Host) -> list[Sighting]:
    """Returns the newest first, since a long list of evidence is cut."""
    return [it for it in reversed(host.sightings) if not (it.taken and it.taken["is_told"])]


@RULES.for_host(
    SEEN,
    "Look at the jobs that ran on the host at that time. If the fault returns, test the part under load.",
    about=_has_record,
    reads=_RECORD,
    is_momentary=True,
)
def _seen(host: Host) -> Outcome:
    """Warns once of a fault or a chip's error code that the node check has seen, and that has gone since."""
    for sighting in _untold(host):
        episode, part = sighting.episode, sighting.episode["part"]
        codes = (chip["error_codes"] or () for key, chip in host.chips.items() if key == part)
        stands = not sighting.ended and any(episode["code"] in own for own in codes)
        if episode["cause"] and episode["rule"] != OWN_FAULT and not stands:
            yield Hit(
                "The node check has seen a fault between two gates",
                _story(sighting),
                WARN,
                devices=() if part is None else (part,),
                symptom_of=() if sighting.ended else (episode["rule"],),
            )


@RULES.for_host(
    "node-check-broken",
    "Fix what the evidence names, and run /usr/local/sbin/npufleet-check as root.",
    about=_has_record,
    reads=_RECORD,
    is_momentary=True,
)
def _broken(host: Host) -> Outcome:
    """Warns of a node check that has failed by its own fault, or cannot keep its record. Slurm notices neither."""
    trouble = host.system["check_record"]["trouble"]
    if trouble and is_installed(host):
        yield Hit("The node check's record cannot be used", trouble, WARN)
    for sighting in host.sightings:
        is_news = sighting in _untold(host) or (is_installed(host) and not sighting.ended)
        if sighting.episode["rule"] == OWN_FAULT and is_news:
            yield Hit("The node check could not judge the host", _story(sighting), WARN)
