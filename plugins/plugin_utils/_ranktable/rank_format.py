"""Version 2.0: ranks with their addresses by network layer. A host's rootinfo file has the same shape."""

from __future__ import annotations

import re

from .fields import PORTS, Fields, address_of, shown

_RANKS = range(1, 65537)
_IDS = range(65)
# The manual names only the first. HCCL's parser knows the next four, and a vendor sample has MESH.
_INNER_TYPES = "TOPO_FILE_DESC|1DMESH|2DMESH|A3_SERVER|A2_AX_SERVER|MESH"


def check(table: Fields, is_rootinfo: bool) -> None:
    table.text("status", required=False, pattern="completed", meaning='"completed"')
    table.text("topo_file_path", required=is_rootinfo, pattern=r".+", meaning="a path")
    ranks = list(table.objects("rank_list", _RANKS))
    count = table.integer("rank_count", _RANKS)
    if ranks and count not in (None, len(ranks)):
        table.refuse("rank_count", f"is {count}, but rank_list has {len(ranks)}")
    device_ids = [rank.integer("device_id", _IDS) for rank in ranks]
    if is_rootinfo:
        table.unique("device_id", device_ids)
    else:
        table.numbered_from_zero([rank.integer("rank_id", range(len(_RANKS))) for rank in ranks])

    sizes: dict[tuple[int, str], int] = {}
    peers = []
    for rank in ranks:
        local_id = rank.integer("local_id", _IDS)
        for key in ("device_port", "host_port"):
            rank.integer(key, PORTS, required=False)
        previous = -1
        for level in rank.objects("level_list", range(1, 9)):
            layer, instance, size = _level(level)
            if layer is None or instance is None:
                continue
            if layer <= previous:
                level.refuse("net_layer", f"is {layer} after {previous}; layers must increase")
            previous = layer
            if sizes.setdefault((layer, instance), size) != size:
                level.refuse(
                    "rank_addr_list", f"has {size} addresses, other ranks of {instance!r} {sizes[layer, instance]}"
                )
            if layer == 0 and local_id is not None:
                peers.append(f"{local_id} in {instance}")
    table.unique("local_id of layer 0", peers)


def _level(level: Fields) -> tuple[int | None, str | None, int]:
    layer = level.integer("net_layer", range(8))
    instance = level.text("net_instance_id", pattern=r".{1,1024}", meaning="1 to 1024 characters")
    if layer == 0:
        level.text("net_type", required=False, pattern=_INNER_TYPES, meaning="TOPO_FILE_DESC, which layer 0 needs")
    else:
        level.text("net_type", required=False, pattern=f"{_INNER_TYPES}|CLOS", meaning="TOPO_FILE_DESC or CLOS")
    level.text("net_attr", required=False)
    entries = list(level.objects("rank_addr_list", range(25)))
    for entry in entries:
        kind = entry.text("addr_type", pattern="EID|IPV4|IPV6", meaning="EID, IPV4 or IPV6")
        if kind == "EID":
            entry.text("addr", pattern=r"[0-9a-fA-F]{32}", meaning="32 hexadecimal digits")
        elif kind:
            address = entry.text("addr")
            if address is not None and (address_of(address) is None or (":" in address) != (kind == "IPV6")):
                entry.refuse("addr", f"is {shown(address)}, not an {kind} address")
        entry.text("plane_id", required=False)
        for port in entry.items("ports", range(1, 17)):
            if not isinstance(port, str) or not re.fullmatch(r"[0-9]+/[0-9]+|d2h", port):
                entry.refuse("ports", f"holds {shown(port)}, not DIE/PORT or d2h")
    return layer, instance, len(entries)
