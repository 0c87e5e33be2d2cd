"""Pings from the NPUs' own ports."""

from __future__ import annotations

from .._host.errors import Facts, Gaps, HostError
from .._host.tools import Runner
from .._npu.install import locate
from .output import parse_ping
from .tool import HccnTool

# The default of 4096 bytes fails on a smaller MTU.
_PAYLOAD = 64


def ping_all(runner: Runner, pings: list[Facts]) -> list[Facts]:
    install = locate(runner.files, Gaps())
    tool = HccnTool(runner.with_libraries(install.library_folders), install)

    def ping(request: Facts) -> Facts:
        result = {**request, "sent": None, "received": None, "error": None}
        target = ("-inet6", "-g", "ipv6_address") if ":" in request["address"] else ("-g", "address")
        try:
            # The exit status is 1 for any lost packet, so the summary decides.
            answer = tool.ask("-i", request["physical_id"], "-ping", *target, request["address"], "pkt", _PAYLOAD)
        except HostError as error:
            return {**result, "error": str(error)}
        try:
            return {**result, **parse_ping(answer.text)}
        except ValueError:
            return {**result, "error": str(answer.failure() if answer.status else answer.unknown())}

    return runner.each(ping, pings)
