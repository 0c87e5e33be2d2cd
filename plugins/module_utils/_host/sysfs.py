"""Attributes in sysfs, where an unreadable one is ordinary."""

from __future__ import annotations

import os
import posixpath
import re

from .._facts.common import PcieHop, PcieLink
from .files import HostFiles

PCI_ADDRESS = re.compile(r"[0-9a-f]{4,}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]")


class SysfsFolder:
    def __init__(self, files: HostFiles, path: str) -> None:
        self._files = files
        self.path = files.resolve(path)
        self.name = posixpath.basename(self.path)
        self._local = files.local(self.path)

    def text(self, attribute: str) -> str | None:
        """Returns the attribute, or None if it is absent or the kernel refuses it, as for an empty GID slot."""
        try:
            with open(os.path.join(self._local, attribute), encoding="utf-8", errors="replace") as stream:
                text = stream.read().strip()
        except OSError:
            return None
        if text:
            self._files.note(f"{self.path}/{attribute}", text)
        return text or None

    def number(self, attribute: str, base: int = 10) -> int | None:
        try:
            return int(self.text(attribute) or "", base)
        except ValueError:
            return None

    def leading_number(self, attribute: str) -> float | None:
        match = re.match(r"\d+(\.\d+)?", self.text(attribute) or "")
        if not match:
            return None
        number = float(match.group())
        return int(number) if number.is_integer() else number

    def pcie_link(self) -> PcieLink:
        uplinks = {}
        # Above a function is a switch's downstream port, and above that its upstream port.
        switch = self.child("../..")
        while PCI_ADDRESS.fullmatch(switch.name):
            hop = switch._pcie_hop()
            if hop["width"]:
                uplinks[switch.name] = hop
            switch = switch.child("../..")
        return {**self._pcie_hop(), "uplinks": uplinks}

    def _pcie_hop(self) -> PcieHop:
        bridge = self.child("..")
        return {
            "speed_gts": self.leading_number("current_link_speed"),
            "max_speed_gts": self.leading_number("max_link_speed"),
            "width": self.number("current_link_width"),
            "max_width": self.number("max_link_width"),
            "slot_speed_gts": bridge.leading_number("max_link_speed"),
            "slot_width": bridge.number("max_link_width"),
        }

    def names(self, folder: str) -> list[str]:
        return self._files.names(f"{self.path}/{folder}")

    def numbered(self, folder: str) -> list[int]:
        return sorted(int(name) for name in self.names(folder) if name.isdigit())

    def child(self, path: str) -> SysfsFolder:
        return SysfsFolder(self._files, f"{self.path}/{path}")

    def link_name(self, link: str) -> str | None:
        """Returns the last part of a link's target, such as a driver's name."""
        self._files.note(f"{self.path}/{link}")
        path = os.path.join(self._local, link)
        return os.path.basename(os.readlink(path).rstrip("/")) if os.path.islink(path) else None

    def numa_node(self) -> int | None:
        node = self.number("numa_node")
        return None if node == -1 else node
