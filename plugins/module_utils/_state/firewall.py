"""The TCP ports that a firewall closes. It reads saved rules, since listing the live ones can load modules."""

from __future__ import annotations

import re
from typing import Callable, Iterator

from .._facts.host import NetworkFacts
from .._facts.state import Firewall
from .._host.files import HostFiles, assignments
from . import firewalld, packet_filters
from .packet_filters import FilterRule, closed_ports

UFW_FILES = ("/etc/ufw/before.rules", "/etc/ufw/user.rules", "/etc/ufw/after.rules")
UFW_SWITCH, UFW_DEFAULTS = "/etc/ufw/ufw.conf", "/etc/default/ufw"
IPTABLES_FILES = {"iptables": "/etc/sysconfig/iptables", "netfilter-persistent": "/etc/iptables/rules.v4"}
NFTABLES_FILES = ("/etc/nftables.conf", "/etc/sysconfig/nftables.conf")


def firewalls(files: HostFiles, network: NetworkFacts) -> list[Firewall]:
    subnets = {name: network["subnets"].get(name, []) for name in filter(None, [network["default_interface"]])}
    subnets.update(network["subnets"])
    return [
        {"name": name, "closed": {one: closed_ports(rules_on(one), one, subnets[one]) for one in sorted(subnets)}}
        for name, rules_on in _in_use(files)
    ]


def _in_use(files: HostFiles) -> Iterator[tuple[str, Callable[[str], list[FilterRule]]]]:
    """Yields each active firewall's name, with a function that gives its rules for an interface."""

    def everywhere(rules: list[FilterRule]) -> Callable[[str], list[FilterRule]]:
        return lambda _interface: rules

    if _runs_or_starts(files, "firewalld"):
        yield "firewalld", firewalld.Zones(files).rules_on
    if _setting(files, UFW_SWITCH, "ENABLED") == "yes":
        yield "ufw", everywhere(_ufw(files))
    for unit, path in IPTABLES_FILES.items():
        if _runs_or_starts(files, unit):
            yield "iptables", everywhere(packet_filters.iptables(files.read(path) or "", ["INPUT"]))
    if _runs_or_starts(files, "nftables"):
        text = "\n".join(_with_includes(files, path) for path in NFTABLES_FILES)
        for rules in packet_filters.nftables(text):
            yield "nftables", everywhere(rules)


def _runs_or_starts(files: HostFiles, unit: str) -> bool:
    wants = (f"/etc/systemd/system/{target}.target.wants" for target in ("multi-user", "basic", "sysinit"))
    return bool(
        files.names("/run/systemd/units", f"invocation:{unit}.service")
        or files.exists(f"/run/{unit}.pid")
        or any(files.names(folder, f"{unit}.service") for folder in wants)
    )


def _setting(files: HostFiles, path: str, key: str) -> str:
    return assignments(files.read(path) or "").get(key, "").partition("#")[0].strip("\"' ").lower()


def _ufw(files: HostFiles) -> list[FilterRule]:
    text = "\n".join(files.read(path) or "" for path in UFW_FILES)
    # The chain `before` jumps to `user` only once it is loaded. ufw's own default is to drop.
    rules = packet_filters.iptables(text, ["ufw-before-input", "ufw-user-input", "ufw-after-input"])
    return [*rules, FilterRule(_setting(files, UFW_DEFAULTS, "DEFAULT_INPUT_POLICY") == "accept")]


def _with_includes(files: HostFiles, path: str) -> str:
    def included(match: re.Match[str]) -> str:
        return "\n".join(files.read(one) or "" for one in files.matching(match[1]))

    return re.sub(r'(?m)^[ \t]*include[ \t]+"(/[^"\n]+)"', included, files.read(path) or "")
