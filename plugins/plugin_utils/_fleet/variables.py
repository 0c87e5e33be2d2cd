"""The types of the roles' variables. `make docs` writes them from the argument specs."""

from __future__ import annotations

from typing import TypedDict


class CdiExtraMount(TypedDict):
    host_path: str
    container_path: str | None
    read_only: bool


class Expect(TypedDict):
    generation: str | None
    chip: str | None
    fabric: str | None
    containers: bool | None
    idle: bool | None
    min_driver_version: str | None
    npu_count: int | None
    driver_version: str | None
    firmware_version: str | None
    hcas: object
    device_fabric: bool | None


class GateWaiver(TypedDict):
    rule: str
    reason: str
    expires: object
    hosts: list[str] | None
    devices: list[str] | None


class HccnPort(TypedDict):
    physical_id: int
    address: str | None
    gateway: str | None
    netdetect: str | None
    ipv6_address: str | None
    ipv6_gateway: str | None
    ipv6_netdetect: str | None
    mtu: int | None
    tls: bool | None
    pfc: list[int] | None
    dscp_to_tc: dict[str, object] | None
    policy_routes: bool | None
    routed_networks: list[str] | None
    subnet_route: bool | None


class HccnDefaults(TypedDict):
    mtu: int | None
    tls: bool | None
    pfc: list[int] | None
    dscp_to_tc: dict[str, object] | None
    policy_routes: bool | None
    routed_networks: list[str] | None
    subnet_route: bool | None


class HccnRail(TypedDict):
    subnet: str
    gateway: str | None
    netdetect: str | None
    physical_ids: list[int] | None
    offset: int
    step: int | None
    prefix_length: int | None
    policy_routes: bool | None


class HccnIndexRule(TypedDict):
    source: str | None
    weights: list[int] | None
    block_size: int | None
    block_start: int | None
    block_gap: int | None


class RanktableJob(TypedDict):
    dest: str
    hosts: object
    devices: object
    version: str


class RolloutDrainOptions(TypedDict):
    force: bool
    delete_emptydir_data: bool
    terminate_grace_period: int | None


class BurnInVariables(TypedDict):
    burn_in_consent: bool
    burn_in_hosts: list[str]
    burn_in_tests: list[str]
    burn_in_required_tests: list[str] | None
    burn_in_duration: int
    burn_in_seconds: int
    burn_in_tolerance: float
    burn_in_floor: float
    burn_in_timeout: int
    burn_in_hca_traffic_class: int | None
    burn_in_soft_roce: bool


class HostVariables(TypedDict):
    cdi_state: str
    cdi_quarantine: bool
    cdi_driver_mount: str
    cdi_mount_rootinfo: bool
    cdi_extra_mounts: list[CdiExtraMount]
    cdi_configure_runtimes: bool
    cdi_allow_restart: bool
    npufleet_converge_roles: list[str]
    npufleet_report_dir: str
    npufleet_rack: str | None
    npufleet_expect: Expect | None
    gate_skip_rules: list[str]
    gate_rules: list[str]
    gate_severity: dict[str, object]
    gate_waivers: list[GateWaiver]
    gate_max_failed: object
    gate_codes: list[str]
    gate_log: str | None
    gate_ping: bool
    gate_cabling_plan: str | None
    gate_tasks: str | None
    gate_snapshots: list[str]
    gate_snapshot_max_age: float
    gate_baseline: list[str]
    gate_history: str | None
    gate_history_days: int
    gate_close: list[str]
    gate_close_reason: str | None
    gate_report_url: str | None
    gate_fleet_size: int | None
    gate_snapshot_artifact: bool | None
    gate_enforce: bool
    hccn_ports: list[HccnPort]
    hccn_defaults: HccnDefaults
    hccn_rails: list[HccnRail]
    hccn_host_index: int | None
    hccn_index_rule: HccnIndexRule | None
    hccn_allow_partial: bool
    hccn_allow_split: bool
    hccn_mend_file: bool
    hccn_allow_busy: bool
    node_check_state: str | None
    node_check_timeout: float
    node_check_drain: bool
    node_check_max_drained: object
    npufleet_root: str
    npufleet_ignore_variables: list[str]
    probe_source: str
    probe_timeout: float
    probe_concurrency: int
    probe_health: bool
    probe_query_tls: bool
    probe_use_targets: bool
    ranktable_quarantine: bool
    ranktable_jobs: list[RanktableJob]
    ranktable_verify: list[str]
    ranktable_server_id: str | None
    transport_devices: object
    transport_quarantine: bool
    transport_matrix: bool
    transport_use_tent: bool
    transport_tent_file: str | None
    transport_ucx_prefix: str | None
    transport_path_diversity: bool
    transport_source_ports: int | None
    transport_hccl_interface: str | None
    transport_hccl_traffic_class: int | None
    transport_hccl_service_level: int | None
    transport_hccl_base_port: int | None


class DiagnoseVariables(TypedDict):
    diagnose_job: str | None
    diagnose_logs: list[str]
    diagnose_dir: str | None
    diagnose_since: object


class DriverVariables(TypedDict):
    driver_version: str | None
    driver_package: str | None
    driver_checksum: str | None
    driver_firmware_version: str | None
    driver_firmware_package: str | None
    driver_firmware_checksum: str | None
    driver_allow_reboot: bool
    driver_allow_firmware_mismatch: bool
    driver_allow_removal: bool
    driver_prebuilt: bool
    driver_boot_kernel: str | None
    driver_stage_timeout: int
    driver_idle_timeout: int
    driver_install_timeout: int
    driver_reboot_timeout: int
    driver_return_timeout: int


class FleetReportVariables(TypedDict):
    fleet_report_month: str | None
    fleet_report_since: object
    fleet_report_until: object


class NodeLabelsVariables(TypedDict):
    node_labels_target: str
    node_labels_presets: list[str]
    node_labels_keys: dict[str, object]
    node_labels_force: bool
    node_labels_taint: bool | None
    node_labels_max_tainted: str
    node_labels_forget: list[str]
    node_labels_pass_hours: int | None


class RepairVariables(TypedDict):
    repair_hosts: list[str]
    repair_reason: str | None
    repair_bmc_address: str | None
    repair_server_serial: str | None
    repair_fence: bool
    repair_chips: list[int]
    repair_allow_converge: bool
    repair_allow_restore: bool
    repair_allow_reset: bool
    repair_allow_reboot: bool
    repair_allow_no_bundle: bool
    npufleet_bundle_mib: int
    repair_burn_in: str
    repair_max_unavailable: str | None
    repair_max_same_cause: str
    repair_reset_breaker: str | None
