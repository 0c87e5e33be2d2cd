"""Reads the output of ibnetdiscover."""

from __future__ import annotations

import io
import re

from .._facts.typed import TypedDict
from .._host.errors import Refusal, excerpt

_NODE = re.compile(r'(Switch|Ca|Rt)\s+\d+\s+"([SHR]-[0-9a-fA-F]+)"')
_LINK = re.compile(r'\[\d+\][^"]*"([SHR]-[0-9a-fA-F]+)"[^#]*(?:#[^"]*"([^"]*)")?')


class Fabric(TypedDict):
    switches: dict[str, list[str]]  # Each switch's peers among them
    ends: list[list[str]]  # Each HCA's GUID, description and switch


def parse(source: str, text: str) -> Fabric:
    if "\0" in text:
        raise Refusal(f"{source} holds NUL bytes, as a UTF-16 file does; save it as UTF-8")
    switches: dict[str, list[str]] = {}
    ends, node = [], None
    # A node chooses its own description, so only the usual line ends count.
    for number, line in enumerate(map(str.strip, io.StringIO(text, newline=None)), 1):
        header, link = _NODE.match(line), _LINK.match(line)
        if header:
            node = header[2]
            if header[1] == "Switch":
                switches.setdefault(node, [])
        elif line.startswith("[") and not (link and node):
            raise Refusal(f"{source}, line {number}: this is no link of ibnetdiscover: {excerpt(line)}")
        elif link and node in switches:
            if link[1].startswith("H"):
                ends.append([link[1][2:].lower(), link[2] or "", node])
            elif link[1].startswith("S"):
                switches[node].append(link[1])
    if node is None:
        raise Refusal(f"{source} is not the output of ibnetdiscover: {excerpt(text) or 'it is empty'}")
    unlisted = sorted({peer for peers in switches.values() for peer in peers} - set(switches))
    if unlisted:
        raise Refusal(f"{source} is cut short: it links to {unlisted[0]}, and does not list that switch")
    return {"switches": switches, "ends": ends}
