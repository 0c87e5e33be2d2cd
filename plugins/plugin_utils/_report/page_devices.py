"""A host's chips, HCAs and ports, as gate.html shows them. They travel as lists, since there may be 65,536."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import timezone
from typing import NamedTuple

from ...module_utils._facts.npu import Chip, Port, UbPort
from ...module_utils._facts.rdma import Hca
from .._fabric.ports import cable_of
from .._faults.codes import faults_of
from .._faults.remedies import fix_for
from .._fleet.host import Host
from .._history.parts import ub_ports
from .._rules.links import is_addressed

_UNREAD = "not read"


class PageLink(NamedTuple):
    name: str
    state: str
    address: str
    # The switch and its port, and how these are known where the switch does not say so now.
    cable: str
    source: str
    about: str


class PageDevice(NamedTuple):
    # As a finding names it: a physical id, which may be unread, or an HCA's name.
    id: int | str | None
    health: str
    about: str
    faults: Sequence[str] = ()
    links: Sequence[PageLink] = ()


def _known(*values: tuple[str, object]) -> str:
    return ", ".join(layout.format(value) for layout, value in values if value is not None)


def _last_cable(host: Host, key: int) -> tuple[str, str] | None:
    seen = [(old.time, old.cable) for old in (host.past or {}).get(f"NPU {key} port", ()) if old.cable]
    if host.baseline and key in host.baseline.ports and (cable := cable_of(host.baseline.ports[key])):
        seen.append((host.baseline.read_at, " ".join(cable)))
    if not seen:
        return None
    time, last = max(seen)
    return last, f"last seen {time.astimezone(timezone.utc):%Y-%m-%d %H:%M} UTC"


def _cable(host: Host, key: int | None, port: Port | None) -> tuple[str, str]:
    if port and (cable := cable_of(port)):
        return " ".join(cable), ""
    last, planned = (None, None) if key is None else (_last_cable(host, key), (host.cabling or {}).get(key))
    if planned:
        cable_text = " ".join(planned)
        return cable_text, "planned" + (f"; {last[1]} on {last[0]}" if last and last[0] != cable_text else "")
    return last or ("", "")


def _optic(link: Port | UbPort) -> str | None:
    optics = link.get("optics")
    return optics["serial"] or " and ".join(optics.get("cages", ())) or None if optics else None


def _links(host: Host, chip: Chip) -> Iterator[PageLink]:
    if port := chip["port"]:
        address = " ".join(filter(None, (port["address"], port.get("ipv6_address"))))
        cable, source = _cable(host, chip["physical_id"], port)
        about = _known(("{:g} Gb/s", port["speed_mbps"] and port["speed_mbps"] / 1000), ("optic {}", _optic(port)))
        yield PageLink("Port", port["link"] or _UNREAD, address, cable, source, about)
    for link in ub_ports(chip):
        about = _known(("{} Gb/s", link["speed_gbps"]), ("{}", link["media"]), ("optic {}", _optic(link)))
        yield PageLink(f"UB port {link['die']}/{link['port']}", link["link"], "", "", "", about)


def _chip(host: Host, chip: Chip) -> PageDevice:
    addresses = [address for one in chip["ub"]["interfaces"] for address in one["addresses"]] if chip["ub"] else []
    about = _known(
        ("logic id {}", chip["logic_id"]),
        ("slot {}", chip.get("slot")),
        ("serial {}", chip.get("serial")),
        ("PCI {}", chip["bus_id"]),
        ("address {}", " ".join(addresses) or None),
    )
    faults = [
        f"{fault.code}: {fault.meaning}. {fix_for(fault.remedy, '')}".strip()
        for fault in (faults_of(chip) if chip["error_codes"] else ())
    ]
    return PageDevice(chip["physical_id"], chip["health"] or _UNREAD, about, faults, list(_links(host, chip)))


def _lost_chip(host: Host, key: int) -> PageDevice:
    before = host.baseline.chips.get(key) if host.baseline else None
    about = _known(("slot {}", before.get("slot")), ("serial {}", before.get("serial"))) if before else ""
    cable, source = _cable(host, key, None)
    links = [PageLink("Port", _UNREAD, "", cable, source, "")] if cable else []
    return PageDevice(key, "missing", about and f"In the baseline: {about}", links=links)


def _hca(hca: Hca) -> PageDevice:
    links = [
        PageLink(
            f"Port {port['number']}",
            port["state"] or _UNREAD,
            port["best_gid"]["address"] if port["best_gid"] else "",
            "",
            "",
            _known(("{:g} Gb/s", port["rate_gbps"]), ("{}", port["link_layer"])),
        )
        for port in hca["ports"]
    ]
    netdevs = " ".join(netdev["name"] for netdev in hca["netdevs"]) or None
    about = _known(("{}", netdevs), ("firmware {}", hca["firmware_version"]), ("PCI {}", hca["bus_id"]))
    return PageDevice(hca["name"], "", about, links=links)


def lost_chips(host: Host) -> list[int]:
    """Returns the physical ids that a host with too few chips lacks, as far as anything tells them."""
    if len(host.chips) < len(host.npu["devices"]):
        return []
    stored = (key for key, values in host.stored_ports.items() if is_addressed(values))
    named = {*stored, *(host.cabling or ()), *(host.baseline.chips if host.baseline else ())} - host.chips.keys()
    count = max(host.expected["npu_count"] or 0, len(host.npu["pci"]))
    # Where some slots are empty by design, the ids have gaps that are no loss.
    counted = set(range(count)) - host.chips.keys() if max(host.chips, default=0) < count else set()
    return sorted(named or counted)


def devices_of(host: Host, lost: Sequence[int]) -> list[PageDevice]:
    chips = [*(_chip(host, chip) for chip in host.npu["devices"]), *(_lost_chip(host, key) for key in lost)]
    chips.sort(key=lambda chip: -1 if chip.id is None else int(chip.id))
    return [*chips, *map(_hca, host.hcas.values())]
