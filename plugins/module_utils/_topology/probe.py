"""Asks the tools that know a host's neighbours: lldpctl, ibnetdiscover and nvidia-smi."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from functools import partial

from .._facts.common import Gap
from .._facts.typed import NotRequired, TypedDict, Untyped
from .._host.errors import Gaps, Refusal
from .._host.tools import Answer, Runner
from . import ibnetdiscover

_CLIQUE = re.compile(r"([0-9a-fA-F-]+), *([0-9]+)")
_MAX_FABRIC_BYTES = 64 * 1024 * 1024


class Neighbours(TypedDict):
    lldp: dict[str, str]  # The switch on each interface
    clique: str | None  # The NVLink domain
    fabrics: list[ibnetdiscover.Fabric]
    errors: list[Gap]  # `what` is one of the keys above
    lacks_lldpctl: NotRequired[bool]


def _ask(runner: Runner, name: str, *arguments: object) -> Answer | None:
    """Returns the program's answer, or None if it is not installed."""
    program = runner.files.find_program(name)
    return runner.run(program, arguments).checked() if program else None


def _port_of(peer: Untyped) -> str:
    """Returns the switch's name for its port. Where the id is a MAC address, the description has that name."""
    port = (peer.get("port") or [{}])[0]
    names = [it for it in port.get("id", ()) if it.get("type") != "mac"] or port.get("descr") or port.get("id")
    return str(names[0]["value"]) if names else ""


def lldp_peers(runner: Runner) -> dict[str, tuple[str, str]]:
    """Returns the switch and its port on each interface."""
    answer = _ask(runner, "lldpctl", "-f", "json0")
    if answer is None:
        return {}
    try:
        peers = (peer for part in json.loads(answer.stdout)["lldp"] for peer in part.get("interface", ()))
        ends = ((peer["name"], peer["chassis"][0], _port_of(peer)) for peer in peers)
        return {name: (str((switch.get("name") or switch["id"])[0]["value"]), port) for name, switch, port in ends}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise answer.unknown() from None


def _lldp(runner: Runner) -> dict[str, str]:
    return {name: switch for name, (switch, __) in lldp_peers(runner).items()}


def _clique(runner: Runner) -> str | None:
    answer = _ask(runner, "nvidia-smi", "--query-gpu=fabric.clusterUuid,fabric.cliqueId", "--format=csv,noheader")
    rows = {line.strip() for line in answer.stdout.splitlines() if line.strip()} if answer else set()
    if answer is None or all("N/A" in row for row in rows):
        return None
    match = _CLIQUE.fullmatch(min(rows))
    if len(rows) > 1 or not match:
        raise answer.unknown()
    # A GPU outside any NVLink domain may report a UUID of zeros.
    return f"{match[1]}.{match[2]}" if match[1].strip("0-") else None


def _fabric(runner: Runner, port: str) -> ibnetdiscover.Fabric:
    hca, __, number = port.partition(":")
    answer = _ask(replace(runner, max_output=_MAX_FABRIC_BYTES), "ibnetdiscover", "-C", hca, "-P", number or 1)
    if answer is None:
        raise Refusal("ibnetdiscover is not installed; it comes with infiniband-diags")
    return ibnetdiscover.parse(f"`{answer.command}`", answer.stdout)


def probe_neighbours(runner: Runner, lldp: bool, nvidia_smi: bool, infiniband_ports: list[str]) -> Neighbours:
    gaps = Gaps()
    switches = gaps.attempt("topology", "lldp", partial(_lldp, runner), None) if lldp else None
    clique = gaps.attempt("topology", "clique", partial(_clique, runner), None) if nvidia_smi else None
    # One after another: each is a sweep of the whole subnet.
    swept = [gaps.attempt("topology", "fabrics", partial(_fabric, runner, port), None) for port in infiniband_ports]
    fabrics = list(filter(None, swept))
    seen: Neighbours = {"lldp": switches or {}, "clique": clique, "fabrics": fabrics, "errors": gaps.errors}
    if switches == {} and not runner.files.find_program("lldpctl"):
        seen["lacks_lldpctl"] = True
    return seen
