"""Pings from the NPUs' own ports."""

from __future__ import annotations

from .._facts.typed import TypedDict
from .._host.errors import Gaps, Refusal
from .._host.tools import Runner
from .._npu.install import locate
from .output import parse_ping
from .tool import HccnTool

# The default of 4096 bytes fails on a smaller MTU.
_PAYLOAD = 64


class PingRequest(TypedDict):
    physical_id: int
    address: str


class Ping(PingRequest):
    sent: int | None
    received: int | None
    error: str | None


def ping_all(runner: Runner, pings: list[PingRequest]) -> list[Ping]:
    install = locate(runner.files, Gaps())
    tool = HccnTool(runner.with_libraries(install.library_folders), install)

    def ping(request: PingRequest) -> Ping:
        try:
            sent, received = _count(tool, request["physical_id"], request["address"])
        except Refusal as error:
            return {**request, "sent": None, "received": None, "error": str(error)}
        return {**request, "sent": sent, "received": received, "error": None}

    return runner.each(ping, pings)


def _count(tool: HccnTool, physical_id: int, address: str) -> tuple[int, int]:
    target = ("-inet6", "-g", "ipv6_address") if ":" in address else ("-g", "address")
    # The exit status is 1 for any lost packet, so the summary decides.
    answer = tool.ask("-i", physical_id, "-ping", *target, address, "pkt", _PAYLOAD)
    try:
        return parse_ping(answer.text)
    except ValueError:
        raise answer.failure() if answer.status else answer.unknown() from None
