"""What the gate and the history know against each part of a job's hosts."""

from __future__ import annotations

import math
from collections.abc import Iterator
from datetime import datetime

from .._fabric.link_signs import Link, drops, links_of
from .._fabric.ports import cable_of
from .._faults.codes import fault_of
from .._fleet.host import Host
from .._fleet.text import printable
from .._incidents.review import Review
from .._rules.chip_health import LINK_CODES
from .._rules.engine import FAIL
from .._rules.links import uses_fabric
from .document import CONFIGURATION, HARDWARE, NETWORK
from .inquiry import Sign

# How long a server or a chip may have been away before it shows that it has started.
_BOOT_SECONDS, _RESET_SECONDS = 600, 120
_RISES = {
    "link_downed": (NETWORK, "its link dropped"),
    "hbm_uncorrected": (HARDWARE, "its HBM had an uncorrectable error"),
    "ddr_uncorrected": (HARDWARE, "its DDR had an uncorrectable error"),
}


def signs_of(host: Host, review: Review) -> list[Sign]:
    timed = [] if host.failure else [*_outages(host), *_starts(host), *_events(host)]
    down_since = {sign.part: sign.since for sign in timed if sign.until is None}
    # A link that went down after the job had died did not kill it.
    found = (
        sign._replace(since=sign.since or down_since.get(sign.part)) if sign.kind == NETWORK else sign
        for sign in _incidents(host, review)
    )
    return [Sign(_whole(it.part), it.kind, printable(it.text), it.since, it.until) for it in (*timed, *found)]


def _whole(part: int | str | None) -> int | str | None:
    return part.partition(":")[0] if isinstance(part, str) else part


def _incidents(host: Host, review: Review) -> Iterator[Sign]:
    """Each blocking finding is an incident by now, unless it is momentary."""
    for incident in review.incidents[host.name].values():
        rule, basis = review.rule(incident["rule"]), incident["basis"]
        if not (rule and (rule.finds or rule.codes) and incident["severity"] == FAIL):
            continue
        verb = "finds" if basis["seen"] == host.read_at.isoformat() else "has found"
        times = (basis["since"], basis["seen"]) if incident["closed"] else ()
        text = f"the gate {verb} {rule.id}: {incident['message']}"
        yield Sign(basis["part"], rule.finds or CONFIGURATION, text, *map(_seconds, times))


def _seconds(time: str) -> float:
    return datetime.fromisoformat(time).timestamp()


def _clock(seconds: float, layout: str = "%H:%M:%S") -> str:
    return datetime.fromtimestamp(seconds).strftime(layout)


def _probed_at(host: Host) -> float:
    return (host.asked_at or host.read_at).timestamp()


def _asked_at(host: Host, chips_time: int | None) -> float:
    """Returns when a chip was asked, by our clock. Its own counts if it lies within the time of the probe."""
    if chips_time is None:
        return host.read_at.timestamp()
    return chips_time if _probed_at(host) <= chips_time <= host.read_at.timestamp() else _probed_at(host)


def _switch_port(host: Host, link: Link) -> str:
    """A link that is down has no LLDP, so the history or the plan stands in."""
    if link.physical_id not in host.ports:
        return f", on {link.name}"
    earlier = (tuple(old.cable.split(" ", 1)) for old in (host.past or {}).get(link.part, ()) if old.cable)
    cable = cable_of(host.ports[link.physical_id]) or next(earlier, (host.cabling or {}).get(link.physical_id))
    return f", on {' port '.join(filter(None, cable))}" if cable else ""


def _outages(host: Host) -> Iterator[Sign]:
    for link in links_of(host) if uses_fabric(host) else ():
        history = link.facts.get("link_history")
        for drop in drops(host, link, math.inf):
            since = _asked_at(host, history["now"] if history else None) - drop.seconds_ago
            until = since + drop.seconds if link.is_up or drop.seconds < drop.seconds_ago else None
            text = f"its link dropped at {_clock(since)}{_switch_port(host, link)}"
            yield Sign(link.physical_id, NETWORK, text, since, until)


def _starts(host: Host) -> Iterator[Sign]:
    """Yields the boot, and each later reset of a chip, which begins its link's history anew."""
    uptime = host.system["machine"].get("uptime_seconds") if "machine" in host.system else None
    if uptime is None:
        return
    boot = _probed_at(host) - uptime
    yield Sign(None, HARDWARE, f"its host started again at {_clock(boot)}", boot - _BOOT_SECONDS, boot)
    for key, port in host.ports.items():
        history = port.get("link_history")
        if history and history["now"] and history["first_up_at"]:
            start = _asked_at(host, history["now"]) - history["now"] + history["first_up_at"]
            if start > boot + _BOOT_SECONDS:
                yield Sign(key, HARDWARE, f"its chip started again at {_clock(start)}", start - _RESET_SECONDS, start)


def _events(host: Host) -> Iterator[Sign]:
    for event in host.events:
        kind, words = _RISES.get(event.what, ("", ""))
        if event.kind == "fault":
            fault, is_of_link = fault_of(event.what), event.what in LINK_CODES
            kind = NETWORK if is_of_link else HARDWARE
            is_grave = uses_fabric(host) if is_of_link else fault.remedy
            words = f"its chip reported {fault.code} ({fault.meaning})" if is_grave else ""
        # Only the node check knows the moment. A gate knows that it was after the gate before.
        since = event.time if event.episode else event.since
        if words and since:
            first, last = (_clock(it.timestamp(), "%Y-%m-%d %H:%M:%S") for it in (since, event.time))
            when = f"at {last}" if event.episode else f"between {first} and {last}"
            yield Sign(event.part.device, kind, f"{words} {when}", since.timestamp(), event.time.timestamp())
