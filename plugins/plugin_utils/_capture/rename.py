"""Replaces a capture's source ports and path factor. They are hashes of the host's name, and would betray it."""

from __future__ import annotations

import re

from ...module_utils._capture.format import Bundle, CapturedEntry
from ...module_utils._transport.paths import SOURCE_PORT_FILE, STATE_FILE
from .._transport.diversity import FIRST_PORT, MAX_PORTS, path_factor, source_ports

NAME = "captured"


def renamed(bundle: Bundle, name: str) -> Bundle:
    """Replaces each value that fits the host with the one that fits NAME, and any other with the lowest."""

    def text_of(path: str) -> str:
        entry = bundle["entries"].get(path)
        return "\n".join(entry.get("text", ())) if entry else ""

    stored = re.search(r'"epoch": *(\d+)', text_of(STATE_FILE))
    epoch = int(stored[1]) if stored else 0
    ports = dict(zip(source_ports(name, epoch, MAX_PORTS), source_ports(NAME, epoch, MAX_PORTS)))
    factors = {path_factor(name, epoch, 1): path_factor(NAME, epoch, 1)}

    def lines_of(path: str) -> list[str]:
        text = text_of(path)
        if path == SOURCE_PORT_FILE:
            text = re.sub(r"(?<=[=,])\d{5}\b", lambda match: str(ports.get(int(match[0]), FIRST_PORT)), text)
        elif "UCX_IB_ROCE_RANDOM_PATH=y" not in text:
            text = re.sub(r"(?<=UCX_IB_ROCE_PATH_FACTOR=)\d+", lambda match: str(factors.get(int(match[0]), 1)), text)
        return text.split("\n")

    entries: dict[str, CapturedEntry] = {
        path: {**entry, "text": lines_of(path)} if "text" in entry else entry
        for path, entry in bundle["entries"].items()
    }
    return {**bundle, "entries": entries}
