"""firewalld's permanent zones, as rules for new TCP connections."""

from __future__ import annotations

import re
from itertools import chain
from typing import Iterator, Sequence
from xml.etree import ElementTree

from .._host.errors import Refusal
from .._host.files import HostFiles, assignments
from .packet_filters import ACCEPT, DROP, EVERY_PORT, Filter, FilterRule, port_ranges

# A file of the site's replaces the shipped one.
FOLDERS = ("/usr/lib/firewalld", "/etc/firewalld")
# NetworkManager tells firewalld the zone of each of its connections.
CONNECTIONS = ("/etc/sysconfig/network-scripts/ifcfg-*", "/etc/NetworkManager/system-connections/*")
CONNECTION_KEY = re.compile(r"""^(DEVICE|interface-name|ZONE|zone)[ \t]*=[ \t]*["']?([^\s"']+)""", re.MULTILINE)
SETTINGS = "/etc/firewalld/firewalld.conf"
DEFAULTS = "firewall/config/__init__.py"
DEFAULT_BACKEND = re.compile(r"""^FALLBACK_FIREWALL_BACKEND *= *["'](\w+)["']""", re.MULTILINE)


def backend(files: HostFiles) -> str:
    """Returns the configured back end, or else firewalld's own default, which distributions change."""
    named = assignments(files.read(SETTINGS) or "").get("FirewallBackend", "").lower()
    if named in ("iptables", "nftables"):
        return named
    for path in files.matching(f"/usr/lib/python*/*-packages/{DEFAULTS}"):
        # A release that has no such default knows only iptables.
        return str(next(iter(DEFAULT_BACKEND.findall(files.read(path) or "")), "iptables"))
    return "nftables"


class Zones:
    def __init__(self, files: HostFiles) -> None:
        self._files = files
        names = {name[: -len(".xml")] for folder in FOLDERS for name in files.names(f"{folder}/zones", "*.xml")}
        self._zones = {name: self._definition("zones", name) for name in sorted(names)}
        self._default = assignments(files.read(SETTINGS) or "").get("DefaultZone", "public")
        self._zone_of = {
            one.get("name"): name for name, zone in self._zones.items() for one in zone.findall("interface")
        }
        for path in chain.from_iterable(map(files.matching, CONNECTIONS)):
            keys = {key.lower(): value for key, value in CONNECTION_KEY.findall(files.read(path) or "")}
            if "zone" in keys:
                self._zone_of[keys.get("device") or keys.get("interface-name")] = keys["zone"]

    def filter_on(self, interface: str) -> Filter:
        """Returns the interface's rules. A zone that names the packet's source comes before the interface's zone."""
        by_source = ((name, _sources(zone)) for name, zone in self._zones.items())
        openings = [rule for name, sources in by_source if sources for rule in self._openings(name, sources)]
        return Filter([*openings, *self._openings(self._zone_of.get(interface, self._default), ()), FilterRule(DROP)])

    def _openings(self, name: str, sources: Sequence[str]) -> Iterator[FilterRule]:
        zone = self._zones.get(name, ElementTree.Element("zone"))
        if zone.get("target", "ACCEPT" if name == "trusted" else "") == "ACCEPT":
            yield FilterRule(ACCEPT, sources=sources)
        yield FilterRule(ACCEPT, self._ports(zone), sources=sources)
        for rich in zone.findall("rule"):
            if rich.find("accept") is not None and rich.get("family") != "ipv6":
                is_for_any_port = all(part.tag in ("source", "destination", "accept", "log", "audit") for part in rich)
                yield FilterRule(
                    ACCEPT, EVERY_PORT if is_for_any_port else self._ports(rich), (), _sources(rich) or sources
                )

    def _ports(self, holder: ElementTree.Element) -> list[tuple[int, int]]:
        parts = [holder, *(self._definition("services", one.get("name", "")) for one in holder.findall("service"))]
        if any(part.find("protocol[@value='tcp']") is not None for part in parts):
            return list(EVERY_PORT)
        ports = (port.get("port", "") for part in parts for port in part.findall("port[@protocol='tcp']"))
        return list(port_ranges(" ".join(ports)))

    def _definition(self, kind: str, name: str) -> ElementTree.Element:
        for folder in reversed(FOLDERS):
            path = f"{folder}/{kind}/{name}.xml"
            text = self._files.read(path)
            if text is not None:
                try:
                    return ElementTree.fromstring(text)
                except ElementTree.ParseError as error:
                    raise Refusal(f"{path} is not valid XML: {error}") from None
        return ElementTree.Element(kind)


def _sources(holder: ElementTree.Element) -> list[str]:
    """Returns the source addresses. A set, a MAC address or an inverted source counts as any peer."""
    return ["any" if one.get("invert") else one.get("address", "any") for one in holder.findall("source")]
