"""The first layout, which has no version: groups of instances, each with some devices of one server."""

from __future__ import annotations

from ...module_utils._host.strict_json import JsonObject
from .fields import Fields
from .table import Table

# In the place of a version.
GROUP_LIST = "group_list"
_COUNTS = range(1, 65537)


def check(table: Fields) -> None:
    table.text("status", pattern="completed", meaning='"completed"')
    groups = list(table.objects("group_list", _COUNTS))
    _check_count(table, "group_count", len(groups))
    for group in groups:
        instances = list(group.objects("instance_list", _COUNTS))
        _check_count(group, "instance_count", len(instances))
        servers = [
            instance.text("server_id", pattern=r".{1,64}", meaning="1 to 64 characters") for instance in instances
        ]
        devices = [
            (server, device.digits("device_id", range(64)), device.address("device_ip", len(set(servers)) > 1))
            for server, instance in zip(servers, instances)
            for device in instance.objects("devices", range(1, 65))
        ]
        # A cluster's tables count the devices and name the pods. Those written by hand number the ranks.
        _check_count(group, "device_count", len(devices), required=False)
        _check_count(group, "device_num", len(devices), required=False)
        group.unique("pod_name", [instance.text("pod_name", required=False) or None for instance in instances])
        group.numbered_from_zero([instance.digits("rank_id", range(2**32), required=False) for instance in instances])
        group.unique("device_id", [f"{key} of {server}" for server, key, __ in devices if key is not None])
        group.unique("device_ip", [address for *__, address in devices])


def _check_count(fields: Fields, key: str, listed: int, required: bool = True) -> None:
    count = fields.digits(key, _COUNTS, required)
    if listed and count not in (None, listed):
        fields.refuse(key, f"is {count}, but {listed} are listed")


def as_servers(table: JsonObject) -> Table:
    """Converts a valid table to the layout with servers, as far as it is compared with the hosts."""
    instances = (instance for group in table["group_list"] for instance in group["instance_list"])
    return {
        "version": GROUP_LIST,
        "server_list": [
            {
                "server_id": instance["server_id"],
                "device": [
                    {"device_id": device["device_id"], "device_ip": device.get("device_ip", "")}
                    for device in instance["devices"]
                ],
            }
            for instance in instances
        ],
    }
