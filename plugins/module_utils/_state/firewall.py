"""The TCP ports that a firewall closes: now by its live rules, and after the next boot by its saved ones."""

from __future__ import annotations

import posixpath
import re
from dataclasses import replace
from typing import Callable, Iterator

from .._facts.host import NetworkFacts
from .._facts.state import Firewall
from .._host.files import HostFiles, assignments
from .._host.tools import Runner
from . import firewalld, packet_filters
from .packet_filters import ACCEPT, DROP, Filter, FilterRule, closed_ports

UFW_FILES = ("/etc/ufw/before.rules", "/etc/ufw/user.rules", "/etc/ufw/after.rules")
UFW_SWITCH, UFW_DEFAULTS = "/etc/ufw/ufw.conf", "/etc/default/ufw"
IPTABLES_FILES = {"iptables": "/etc/sysconfig/iptables", "netfilter-persistent": "/etc/iptables/rules.v4"}
NFTABLES_FILES = ("/etc/nftables.conf", "/etc/sysconfig/nftables.conf")
_HOOKS = ("input", "forward")
# A Kubernetes node may have megabytes of rules.
_SECONDS, _BYTES = 10, 32 << 20


def firewalls(files: HostFiles, network: NetworkFacts) -> list[Firewall]:
    return [
        {"name": name, "closed": {one: closed_ports(filter_on(one), one, own) for one, own in _subnets(network)}}
        for name, filter_on in _in_use(files)
    ]


def live_firewalls(runner: Runner, network: NetworkFacts) -> dict[str, list[Firewall]]:
    found: dict[str, list[Firewall]] = {hook: [] for hook in _HOOKS}
    for name, hook, live in _live_filters(replace(runner, timeout=min(runner.timeout, _SECONDS), max_output=_BYTES)):
        closed = {one: closed_ports(live, one, own) for one, own in _subnets(network)}
        if any(closed.values()):
            found[hook].append({"name": name, "closed": closed})
    return found


def firewalld_backend(files: HostFiles) -> str:
    return firewalld.backend(files) if _runs_or_starts(files, "firewalld") else "none"


def _subnets(network: NetworkFacts) -> list[tuple[str, list[str]]]:
    names = {*network["subnets"], *filter(None, [network["default_interface"]])}
    return [(name, network["subnets"].get(name, [])) for name in sorted(names)]


def _live_filters(runner: Runner) -> Iterator[tuple[str, str, Filter]]:
    """Yields each filter with its program and hook. A listing would load its modules, so those must be there."""
    files = runner.files
    has_nftables = files.exists("/sys/module/nf_tables")
    nft = files.find_program("nft") if has_nftables else None
    has_legacy = "filter" in (files.read("/proc/net/ip_tables_names") or "").split()
    names = ("iptables-save", "iptables-legacy-save", "iptables-nft-save") if has_nftables or has_legacy else ()
    for program in sorted({files.resolve(path) for path in map(files.find_program, names) if path}):
        name = posixpath.basename(program)
        # iptables-nft shows rules that nft wrote only in part, so it is the second choice.
        if (has_nftables and not nft) if "-nft-" in name else has_legacy:
            command = ["iptables-save"] if name.endswith("-multi") else []
            text = runner.run(program, [*command, "-t", "filter"]).checked().stdout
            yield from (("iptables", hook, packet_filters.iptables(text, [hook.upper()])) for hook in _HOOKS)
    if nft:
        text = runner.run(nft, ["list", "ruleset"]).checked().stdout
        yield from (("nftables", hook, one) for hook in _HOOKS for one in packet_filters.nftables(text, hook))


def _in_use(files: HostFiles) -> Iterator[tuple[str, Callable[[str], Filter]]]:
    """Yields each active firewall's name, with a function that gives its saved rules for an interface."""

    def everywhere(saved: Filter) -> Callable[[str], Filter]:
        return lambda _interface: saved

    if _runs_or_starts(files, "firewalld"):
        yield "firewalld", firewalld.Zones(files).filter_on
    if _setting(files, UFW_SWITCH, "ENABLED") == "yes":
        yield "ufw", everywhere(_ufw(files))
    for unit, path in IPTABLES_FILES.items():
        if _runs_or_starts(files, unit):
            yield "iptables", everywhere(packet_filters.iptables(files.read(path) or "", ["INPUT"]))
    if _runs_or_starts(files, "nftables"):
        text = "\n".join(_with_includes(files, path) for path in NFTABLES_FILES)
        for saved in packet_filters.nftables(re.sub(r'("[^"\n]*")|#.*', r"\1", text), "input"):
            yield "nftables", everywhere(saved)


def _runs_or_starts(files: HostFiles, unit: str) -> bool:
    wants = (f"/etc/systemd/system/{target}.target.wants" for target in ("multi-user", "basic", "sysinit"))
    return bool(
        files.names("/run/systemd/units", f"invocation:{unit}.service")
        or files.exists(f"/run/{unit}.pid")
        or any(files.names(folder, f"{unit}.service") for folder in wants)
    )


def _setting(files: HostFiles, path: str, key: str) -> str:
    return assignments(files.read(path) or "").get(key, "").partition("#")[0].strip("\"' ").lower()


def _ufw(files: HostFiles) -> Filter:
    text = "\n".join(files.read(path) or "" for path in UFW_FILES)
    # The chain `before` jumps to `user` only once it is loaded. ufw's own default is to drop.
    saved = packet_filters.iptables(text, ["ufw-before-input", "ufw-user-input", "ufw-after-input"])
    policy = ACCEPT if _setting(files, UFW_DEFAULTS, "DEFAULT_INPUT_POLICY") == "accept" else DROP
    return Filter([*saved.rules, FilterRule(policy)], saved.chain)


def _with_includes(files: HostFiles, path: str) -> str:
    def included(match: re.Match[str]) -> str:
        return "\n".join(files.read(one) or "" for one in files.matching(match[1]))

    return re.sub(r'(?m)^[ \t]*include[ \t]+"(/[^"\n]+)"', included, files.read(path) or "")
