"""The values that a host's transport files should hold."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ...module_utils._host.errors import Refusal
from ...module_utils._transport import paths
from .._cdi import layout, specs
from .._fleet.host import Host
from .._fleet.text import comma_list, listed
from . import allow_list, diversity, hccl
from .allow_list import AllowList
from .filters import Filters, filters_for, has_ucx, left_alone
from .state import State, read_state

_DEFAULT_PORTS = 4
RDMA_KIND = "npufleet.io/rdma"
RDMA_SPEC = specs.spec_path(RDMA_KIND)


@dataclass
class Transport:
    state: State
    filters: Filters
    environment: dict[str, str]
    ucx_section: dict[str, str]
    source_ports: list[int]
    spec: layout.Document


def desired(host: Host, advance: bool = False) -> Transport:
    """Returns the values for this epoch, or for the next with `advance`. Raises Refusal if there can be no plan."""
    transport = host.system["transport"]
    defects = [tent["defect"] for tent in (transport["site_tent"], transport["tent"]) if tent and tent["defect"]]
    unread = host.errors("hca", "transport", "cdi") + (host.errors("listing") if host.generation is None else [])
    if unread or defects:
        raise Refusal(listed([*unread, *defects], 3, "; "))

    before = read_state(host)
    chosen = allow_list.choose(host, before.allowed)
    filters = left_alone(host) if chosen is None else filters_for(host, chosen)
    state = State(before.epoch + 1 if advance else before.epoch, chosen or before.allowed)
    restricted = state.allowed and state.allowed.origin != allow_list.EVERYTHING
    usable = state.allowed if state.allowed and restricted else allow_list.everything(host)

    varied = host.settings["transport_path_diversity"]
    ucx_paths = diversity.ucx_variables(host, usable, state.epoch) if varied else {}
    ports = _source_ports(host, state.epoch) if varied else []
    environment = {
        "NPUFLEET_TRANSPORT": paths.ENV_FILE,
        **filters.variables,
        # Any value turns TENT on, 0 too.
        **({"MC_USE_TENT": "1"} if host.settings["transport_use_tent"] else {}),
        **ucx_paths,
        **hccl.variables(host, usable),
        **({"HCCL_RDMA_QP_PORT_CONFIG_PATH": paths.FOLDER} if ports else {}),
    }
    host_only = set(_of_the_hosts_network(host, environment))
    entries = [f"{name}={value}" for name, value in environment.items() if name not in host_only]
    document = _rdma_spec(host, usable, entries, filters.notes)
    section = {**filters.ucx_section, **ucx_paths} if has_ucx(host) else {}
    return Transport(state, filters, environment, section, ports, document)


def _of_the_hosts_network(host: Host, environment: dict[str, str]) -> Iterator[str]:
    """Yields the variables that would leave a container on a bridge with no interface at all."""
    if hccl.INTERFACE in environment and not host.settings["transport_hccl_interface"]:
        yield hccl.INTERFACE
    # Beside an HCA, an absent netdev costs only a warning.
    devices = comma_list(environment.get("UCX_NET_DEVICES"))
    if devices and set(devices) <= set(host.system["interfaces"]):
        yield "UCX_NET_DEVICES"


def _source_ports(host: Host, epoch: int) -> list[int]:
    count, site = host.settings["transport_source_ports"], host.system["transport"]["environment"]
    if count is None:
        # Our file would replace the site's own, and outrank its number of queue pairs.
        pairs = site["HCCL_RDMA_QPS_PER_CONNECTION"]["value"] if "HCCL_RDMA_QPS_PER_CONNECTION" in site else ""
        count = 0 if "HCCL_RDMA_QP_PORT_CONFIG_PATH" in site else int(pairs) if pairs.isdecimal() else _DEFAULT_PORTS
    if not 0 <= count <= diversity.MAX_PORTS:
        raise Refusal(f"transport_source_ports is {count}, not a number from 0 to {diversity.MAX_PORTS}")
    reads_file = host.generation and host.generation.source_port_file
    return diversity.source_ports(host.name, epoch, count) if reads_file else []


def _rdma_spec(host: Host, usable: AllowList, variables: list[str], notes: list[str]) -> layout.Document:
    """Returns the RDMA spec. Without HCAs it still has `all`, which carries HCCL's settings into containers."""
    nodes = {name: host.hcas[name]["uverbs"] for name in usable.names if name in host.hcas}
    notes += [f"{name} has no uverbs node, so containers cannot use it" for name in nodes if not nodes[name]]
    devices = {name: [node] for name, node in nodes.items() if node}
    manager = host.rdma["rdma_cm"]
    shared: list[layout.DeviceNode] = [{"path": manager}] if devices and manager else []
    spec = specs.document(RDMA_KIND, devices, variables, shared, [specs.mount(paths.FOLDER)])
    if not devices:
        # Runtimes reject a whole spec for one device without edits.
        spec["devices"][0]["containerEdits"] = {"env": variables[:1]}
    rivals = list(specs.rivals(host, spec))
    if rivals:
        raise Refusal(f"{'; '.join(rivals)}. Remove that file first")
    return spec
