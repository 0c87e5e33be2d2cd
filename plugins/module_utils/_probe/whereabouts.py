"""Reads what leads a technician to a server. No rule needs it, so what cannot be read is only left out."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import replace

from .._facts.host import Whereabouts
from .._facts.rdma import RdmaFacts
from .._host.errors import Refusal
from .._host.sysfs import SysfsFolder
from .._host.tools import Runner
from .._topology.probe import lldp_peers

_SECONDS, _MAX_CHARACTERS = 3, 100
_PLACEHOLDER = re.compile(
    r"(?i)to be filled.*|default string|not \w+|none|unknown|n/a|.*serial number|0?123456789?0?|\W*0*"
)
_ADDRESS = re.compile(r"^IP Address +: ([1-9]\d{0,2}(?:\.\d{1,3}){3})$", re.MULTILINE)


def _bmc_address(runner: Runner) -> str | None:
    # Only a loaded driver has this entry. Without one, opening the device could load it.
    if not runner.files.names("/sys/class/ipmi"):
        return None
    program = runner.files.find_program("ipmitool")
    # It fails on a BMC that lacks one of the later settings, when it has printed the address already.
    found = _ADDRESS.search(runner.run(program, ["lan", "print"]).stdout) if program else None
    return found[1] if found else None


def _cables(runner: Runner, rdma: RdmaFacts) -> dict[str, str]:
    ends = [
        (hca["name"], name)
        for hca in rdma["devices"]
        for netdev in hca["netdevs"]
        for name in (netdev["bond"]["members"] if netdev["bond"] else [netdev["name"]])
    ]
    peers = lldp_peers(runner) if ends else {}
    return {f"{hca} on {name}": " ".join(peers[name])[:_MAX_CHARACTERS] for hca, name in ends if name in peers}


def read_whereabouts(runner: Runner, rdma: RdmaFacts) -> Whereabouts:
    quick, dmi = replace(runner, timeout=min(runner.timeout, _SECONDS)), SysfsFolder(runner.files, "/sys/class/dmi/id")
    serials = (dmi.text(name) or "" for name in ("product_serial", "chassis_serial"))
    serial = next((it[:_MAX_CHARACTERS] for it in serials if not _PLACEHOLDER.fullmatch(it)), None)
    found: Whereabouts = {"serial": serial, "bmc_address": None, "cables": {}}
    with suppress(Refusal):
        found["bmc_address"] = _bmc_address(quick)
    with suppress(Refusal):
        found["cables"] = _cables(quick, rdma)
    return found
