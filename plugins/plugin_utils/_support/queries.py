"""The calls whose answers go into a support bundle. Each only reads."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._npu.smi_tool import address_of
from .._fleet.host import Host

_OF_THE_HOST = {
    # Not the maker's own strings, in which a site may keep a login.
    "dmidecode": ["-t bios -t system -t baseboard -t chassis -t slot"],
    "lspci": ["-vvv"],
    "ipmitool": ["sel list last 500"],
    # A host that has crashed has its last words in the boot before.
    "journalctl": ["-k -b -1 -q --no-pager -n 5000 -o short-iso"],
}


def _of_chips(host: Host) -> Iterator[str]:
    yield "info"
    for chip in host.npu["devices"]:
        address = " ".join(map(str, address_of(chip, host.generation)))
        has_hccs = host.generation and host.generation.hccs
        yield from (f"info -t {query} -i {chip['card_id']}" for query in ("board", "ecc"))
        yield from (f"info -t {query} {address}" for query in ("board", "health", *(["hccs"] if has_hccs else [])))


def _of_ports(host: Host) -> Iterator[str]:
    """Never asks for TLS, since that query writes to hccn.conf."""
    for chip in host.npu["devices"]:
        own = f"-i {chip[host.generation.node_id if host.generation else 'physical_id']}"
        if chip["port"]:
            yield from (f"{own} -{query} -g" for query in ("link", "link_stat", "stat", "optical", "lldp"))
        if chip["ub"]:
            yield f"-g -dev_info {own}"
            for port in chip["ub"]["ports"]:
                queries = ("link_stat", "stat", *(["optical"] if port["media"] == "Optical" else []))
                yield from (f"-g -{query} {own} -u {port['die']} -p {port['port']}" for query in queries)


def queries_for(host: Host) -> dict[str, list[str]]:
    return {"npu-smi": list(dict.fromkeys(_of_chips(host))), "hccn_tool": list(_of_ports(host)), **_OF_THE_HOST}
