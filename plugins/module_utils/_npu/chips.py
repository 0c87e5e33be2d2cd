"""The record that DCMI and npu-smi both fill in."""

from __future__ import annotations

from .._host.errors import Facts

HEALTH_STATES = ("OK", "Warning", "Alarm", "Critical")

_FIELDS = (
    *("logic_id", "physical_id", "card_id", "chip_id", "node", "name", "npu_name", "board_id", "mainboard_id"),
    *("health", "error_codes", "bus_id", "numa_node", "memory_mib", "memory_used_mib", "pids"),
    *("firmware_version", "firmware_compatible", "super_pod", "port", "ub"),
)
_NO_SUPER_POD = 0xFFFFFFFF
_MAX_SERVERS_IN_POD = 48
# Clear on the boards of a pod, whose chassis is a rack.
_SERVER_BOARD_BITS = 0xE0


def new_chip(card_id: int, chip_id: int) -> Facts:
    return {**dict.fromkeys(_FIELDS), "card_id": card_id, "chip_id": chip_id}


def chip_label(chip: Facts) -> str:
    return f"card {chip['card_id']} chip {chip['chip_id']}"


def super_pod(values: Facts, fields: tuple[str, ...], mainboard_id: int | None) -> Facts:
    is_racked = mainboard_id is not None and not mainboard_id & _SERVER_BOARD_BITS
    values = {**values, "rack": values.get("chassis_id") if is_racked else None}
    pod = {field: values[field] for field in fields}
    return {**pod, "member": pod["id"] != _NO_SUPER_POD and pod.get("server_index", 0) < _MAX_SERVERS_IN_POD}
