"""The network between the hosts of one lab folder, as pings see it."""

import glob
import os
import re

from . import hardware


def _ports(folder):
    return {chip["physical"]: chip["port"] for chip in hardware.load(folder)["chips"] if chip["port"]}


def _carries(source, target, payload):
    if not all(port["link"] == "UP" and port["forwards"] and payload < port["mtu"] for port in (source, target)):
        return False
    return source["switch"] == target["switch"] or not (source.get("no_uplink") or target.get("no_uplink"))


def ping(folder, arguments):
    match = re.fullmatch(r"-i (\d+) -ping (?:-g address|-inet6 -g ipv6_address) (\S+)(?: pkt (\d+))?", arguments)
    if not match:
        return 1, "", "Get unknown option.\n"
    source, address = _ports(folder)[int(match[1])], match[2]
    everyone = glob.glob(os.path.join(glob.escape(folder), "../../*/hardware"))
    targets = [
        port
        for other in everyone
        for port in _ports(other).values()
        if address in (port["address"], port["IPv6address"])
    ]
    received = 3 - source.get("loses", 0) if targets and _carries(source, targets[0], int(match[3] or 4096)) else 0
    replies = (f"recv seq={seq},time=0.05ms\n" if seq < received else f"recv time out seq={seq}\n" for seq in range(3))
    summary = f"3 packets transmitted, {received} received, {(3 - received) / 3:.2%} packet loss\n"
    return int(received < 3), f"device {match[1]} PING {address}\n{''.join(replies)}{summary}", ""
