"""The record that DCMI and npu-smi both fill in."""

from __future__ import annotations

from .._facts.npu import Chip, SuperPod

HEALTH_STATES = ("OK", "Warning", "Alarm", "Critical")

_NO_SUPER_POD = 0xFFFFFFFF
_MAX_SERVERS_IN_POD = 48
# Clear on the boards of a pod, whose chassis is a rack.
_SERVER_BOARD_BITS = 0xE0


def new_chip(card_id: int, chip_id: int) -> Chip:
    return {
        "logic_id": None,
        "physical_id": None,
        "card_id": card_id,
        "chip_id": chip_id,
        "node": None,
        "name": None,
        "npu_name": None,
        "board_id": None,
        "mainboard_id": None,
        "health": None,
        "error_codes": None,
        "bus_id": None,
        "numa_node": None,
        "memory_mib": None,
        "memory_used_mib": None,
        "pids": None,
        "firmware_version": None,
        "firmware_compatible": None,
        "super_pod": None,
        "port": None,
        "ub": None,
    }


def chip_label(chip: Chip) -> str:
    return f"card {chip['card_id']} chip {chip['chip_id']}"


def super_pod(values: dict[str, int], fields: tuple[str, ...], mainboard_id: int | None) -> SuperPod:
    missing = [field for field in fields if field not in (*values, "rack")]
    if missing:
        raise ValueError(f"there is no {missing[0]}")
    pod: SuperPod = {"id": values["id"], "size": values["size"], "member": values["id"] != _NO_SUPER_POD}
    for field in ("server_index", "sdid", "type"):
        if field in fields:
            pod[field] = values[field]
    if "rack" in fields:
        is_racked = mainboard_id is not None and not mainboard_id & _SERVER_BOARD_BITS
        pod["rack"] = values.get("chassis_id") if is_racked else None
    pod["member"] &= pod.get("server_index", 0) < _MAX_SERVERS_IN_POD
    return pod
