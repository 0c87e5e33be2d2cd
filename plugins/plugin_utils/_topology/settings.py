"""The variables of the role topology."""

from __future__ import annotations

from .._fleet.settings import FleetSize, KubeAccess, NodeNames


class FleetTopology(KubeAccess, FleetSize):
    """Those that have one value for a whole run."""

    npufleet_report_dir: str
    npufleet_slurm_host: str | None
    topology_hosts: object
    topology_max_missing: str
    topology_provider: str
    topology_accelerator: object
    topology_node_selector: dict[str, object]
    topology_slurm_plugin: str
    topology_block_sizes: list[int]
    topology_install: list[str]
    topology_slurm_dir: str


class HostTopology(NodeNames):
    """Those of one host."""

    topology_tiers: list[str]
    topology_upper_tiers: list[str]
    topology_domain: str | None
    topology_sub_domain: str | None
    topology_interfaces: list[str]
    topology_infiniband_hcas: list[str]
    topology_infiniband_hosts: list[str]
    topology_infiniband_files: list[str]
    topology_timeout: int
