"""What the host's name and the site's variables lead to."""

from __future__ import annotations

import ipaddress
import posixpath
import re
from dataclasses import replace

from .._facts.host import NetworkFacts
from .._facts.state import Interface
from .._facts.transport import SiteVariable
from .._host.files import HostFiles
from .._host.network import gateway_interfaces
from .._host.sysfs import SysfsFolder
from .._host.tools import Runner
from .._transport.environment import PATH_NAMES

_DNS_SECONDS, _NOT_FOUND = 5, 2
_ADDRESS = re.compile(r"^[0-9a-f]*[.:][0-9a-f.:]+", re.MULTILINE)


def name_addresses(runner: Runner, name: str | None) -> list[str] | None:
    files = runner.files
    # The kernel's name comes second, since a probe in a container would get the container's.
    if not name or name.startswith("localhost"):
        name = SysfsFolder(files, "/proc/sys/kernel").text("hostname") or name
    if not name:
        return None
    rows = (line.partition("#")[0].lower().split() for line in (files.read("/etc/hosts", "utf-8") or "").splitlines())
    listed = [row[0] for row in rows if name.lower() in row[1:] and _ADDRESS.fullmatch(row[0])]
    if listed:
        return listed
    getent = files.program("/usr/bin/getent", "/bin/getent")
    if not getent:
        return None
    answer = replace(runner, timeout=min(runner.timeout, _DNS_SECONDS)).run(getent, ["ahosts", "--", name])
    if answer.status not in (0, _NOT_FOUND):
        raise answer.failure()
    return sorted(set(_ADDRESS.findall(answer.stdout)))


def down_interfaces(files: HostFiles) -> list[str]:
    folder = SysfsFolder(files, "/sys/class/net")
    return [name for name in files.names(folder.path) if folder.text(f"{name}/operstate") in ("down", "lowerlayerdown")]


def ipv6_addresses(files: HostFiles) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    text = SysfsFolder(files, "/proc/net").text("if_inet6") or ""
    # The fourth column is the scope.
    for digits, interface in re.findall(r"^([0-9a-f]{32}) \w+ \w+ 00 \w+ +(\S+)", text, re.MULTILINE):
        found.setdefault(interface, []).append(str(ipaddress.IPv6Address(int(digits, 16))))
    return found


def addressed_interfaces(files: HostFiles, network: NetworkFacts) -> list[Interface]:
    folder, routed = SysfsFolder(files, "/sys/class/net"), gateway_interfaces(files)
    names = sorted({*network["subnets"], *ipv6_addresses(files)})
    return [
        {"name": name, "mtu": folder.number(f"{name}/mtu"), "has_gateway": name in routed}
        for name in sorted(names, key=lambda name: folder.number(f"{name}/ifindex") or 0)
    ]


def missing_paths(files: HostFiles, environment: dict[str, SiteVariable]) -> dict[str, str]:
    """Returns the absolute paths that variables name and the host lacks. Only a job can resolve a relative one."""
    values = {name: environment[name]["value"] for name in PATH_NAMES if name in environment}
    paths = {
        name: posixpath.join(value, PATH_NAMES[name]) if PATH_NAMES[name] else value
        for name, value in values.items()
        if value.startswith("/")
    }
    return {name: path for name, path in paths.items() if not files.exists(path)}
