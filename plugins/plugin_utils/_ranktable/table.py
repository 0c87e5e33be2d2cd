"""The fields of a valid ranktable that we read or write."""

from __future__ import annotations

from ...module_utils._facts.typed import NotRequired, TypedDict


class TableDevice(TypedDict, total=False):
    device_id: str
    super_device_id: str
    device_ip: str
    rank_id: str


class Server(TypedDict):
    server_id: str
    host_ip: NotRequired[str]
    device: list[TableDevice]


class PodMember(TypedDict):
    server_id: str


class Pod(TypedDict):
    super_pod_id: str
    server_list: list[PodMember]


class RankAddress(TypedDict):
    addr_type: str
    addr: str


class Level(TypedDict):
    rank_addr_list: list[RankAddress]


class Rank(TypedDict):
    # A host's own file need not number its ranks.
    rank_id: NotRequired[int]
    device_id: int
    level_list: list[Level]


class Table(TypedDict, total=False):
    version: str
    status: str
    # Versions 1.0 and 1.2.
    server_count: str
    server_list: list[Server]
    super_pod_list: list[Pod]
    # Version 2.0.
    topo_file_path: str
    rank_count: int
    rank_list: list[Rank]
