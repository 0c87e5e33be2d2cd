"""What the facts of an NPU's links say about their health."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ...module_utils._facts.link import Gauge, Lanes, LinkHistory, Optics
from ...module_utils._facts.npu import Port, UbPort
from .._fleet.host import Host
from .._history.parts import ub_ports

# A sound link drops once, about 15 seconds after it has first come up.
_START_UP_SECONDS = 60
# The vendor's alarm. No module has a limit of its own for this.
_LOWEST_SNR_DB = 18


class Link(NamedTuple):
    physical_id: int
    # As evidence names it, and as the history does.
    name: str
    part: str
    facts: Port | UbPort
    lanes: Lanes | None = None

    @property
    def is_up(self) -> bool:
        return self.facts["link"] == "UP"

    @property
    def has_been_up(self) -> bool:
        """The link is up, or has been since its chip started."""
        history = self.facts.get("link_history")
        return self.is_up or bool(history and history["up_count"])


class Drop(NamedTuple):
    seconds_ago: float
    seconds: float


def links_of(host: Host) -> list[Link]:
    links = [Link(key, f"port {key}", f"NPU {key} port", port) for key, port in host.ports.items()]
    for key, chip in host.chips.items():
        for port in ub_ports(chip):
            name = f"NPU {key} UB port {port['die']}/{port['port']}"
            links.append(Link(key, name, name, port, port.get("lanes")))
    return links


def span(seconds: float) -> str:
    size, unit = next(((size, unit) for size, unit in ((3600, "h"), (60, "min")) if seconds >= 2 * size), (1, "s"))
    return f"{seconds / size:.0f} {unit}"


def _now(host: Host, history: LinkHistory) -> float:
    return host.read_at.timestamp() if history["now"] is None else history["now"]


def drops(host: Host, link: Link, hours: float) -> list[Drop]:
    """Returns the outages that reach into the last hours, without the one at start-up."""
    history = link.facts.get("link_history")
    if not history:
        return []
    now, first, found = _now(host, history), history["first_up_at"], []
    for index, outage in enumerate(history["outages"]):
        end = now if outage["up_at"] is None else outage["up_at"]
        is_start_up = index == 0 and first is not None and outage["up_at"] and end - first <= _START_UP_SECONDS
        if not is_start_up and now - end <= hours * 3600:
            found.append(Drop(max(now - outage["down_at"], 0), max(end - outage["down_at"], 0)))
    return found


def has_started_within(host: Host, link: Link, hours: float) -> bool:
    history = link.facts.get("link_history")
    return bool(history and history["first_up_at"] and _now(host, history) - history["first_up_at"] <= hours * 3600)


def _beyond_limits(gauge: Gauge) -> Iterator[str]:
    low, high, unit = gauge["low"], gauge["high"], gauge["unit"]
    for lane, value in enumerate(gauge["values"]):
        if value is None:
            continue
        if gauge["name"].endswith("SNR"):
            # It reads zero while the module does not measure it.
            limit = f"below {_LOWEST_SNR_DB}" if 0 < value < _LOWEST_SNR_DB else None
        elif low is not None and low == high:
            # A module that has no limits gives zeros.
            limit = None
        elif low is not None and value < low:
            limit = f"below its limit of {low:g}"
        else:
            limit = f"above its limit of {high:g}" if high is not None and value > high else None
        if limit:
            name = f"{gauge['name']} lane {lane}" if len(gauge["values"]) > 1 else gauge["name"]
            yield f"{name} is {value:g} {unit}, {limit}"


def _optic_faults(link: Link, optics: Optics, links: list[Link]) -> list[str]:
    faults = [fault for gauge in optics["gauges"] for fault in _beyond_limits(gauge)]
    if optics["high_power"] is False and any(gauge["name"] == "TxPower" for gauge in optics["gauges"]):
        faults.append("it is in low-power mode")
    if optics["present"] and not optics["flags"]:
        return faults
    found = ((other, other.facts.get("optics")) for other in links)
    modules = [(other, module) for other, module in found if module]
    # Two chips can share a module, and each then shows the flags of all its lanes.
    sharers = (other for other, module in modules if optics["serial"] and module["serial"] == optics["serial"])
    if optics["flags"] and (not link.is_up or all(other.is_up for other in sharers)):
        faults.append(f"it flags {', '.join(optics['flags'])}")
    # A link can be up without a module where the board has no cages.
    has_cages = optics["gauges"] or any(module["present"] for __, module in modules)
    if not optics["present"] and (has_cages or not link.is_up):
        faults.insert(0, "no module is detected")
    return faults


def optic_evidence(link: Link, links: list[Link]) -> str:
    """Says what is wrong with the link's optic, or returns an empty text. `links` are all those of its host."""
    optics = link.facts.get("optics")
    faults = _optic_faults(link, optics, links) if optics else []
    if not (optics and faults):
        return ""
    which = optics["serial"] or " and ".join(optics.get("cages", ()))
    return f"optic{f' {which}' if which else ''}: {'; '.join(faults)}"


def why_down(host: Host, link: Link, links: list[Link]) -> str:
    """Returns what is known of a link that is down, as a text that follows its name."""
    history = link.facts.get("link_history")
    since = [f"for {span(drop.seconds)}" for drop in drops(host, link, 0)[-1:]]
    never = ["never up since the chip started"] if history and not history["up_count"] else []
    row = (host.cabling or {}).get(link.physical_id) if link.physical_id in host.ports else None
    planned = [f"should be on {' '.join(row)}"] if row else []
    known = "; ".join(filter(None, [*(never or since), *planned, optic_evidence(link, links)]))
    return f" ({known})" if known else ""
