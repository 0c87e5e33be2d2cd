"""Plans a host's transport files."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...module_utils._host.edits import json_text
from ...module_utils._host.errors import Facts
from ...module_utils._transport import paths
from .._cdi import specs
from .._fleet.host import Host
from .._fleet.text import listed
from . import allow_list, diversity, hccl
from .allow_list import AllowList
from .filters import Filters, filters_for, left_alone
from .state import State, read_state, written_environment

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
    spec: Facts | None = None
    notes: list[str] = field(default_factory=list)


def is_managed(host: Host) -> bool:
    return host.settings["transport_devices"] is not None or bool(written_environment(host))


def desired(host: Host, advance: bool = False) -> Transport:
    """ValueError says why the host can have no plan."""
    transport = host.system["transport"]
    defects = [tent["defect"] for tent in (transport["site_tent"], transport["tent"]) if tent and tent["defect"]]
    unread = host.errors("hca", "transport", "cdi") + (host.errors("listing") if host.generation is None else [])
    if unread or defects:
        raise ValueError(listed([*unread, *defects], 3, "; "))

    before = read_state(host)
    chosen = allow_list.choose(host, before.allowed)
    filters = left_alone(host) if chosen is None else filters_for(host, chosen)
    state = State(before.epoch + advance, chosen or before.allowed)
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
    found = Transport(state, filters, environment, {**filters.ucx_section, **ucx_paths}, ports, notes=filters.notes)
    found.spec = _rdma_spec(host, usable, found)
    return found


def _source_ports(host: Host, epoch: int) -> list[int]:
    count, site = host.settings["transport_source_ports"], host.system["transport"]["environment"]
    if count is None:
        # Our file would replace the site's own, and outrank its number of queue pairs.
        pairs = site.get("HCCL_RDMA_QPS_PER_CONNECTION", {"value": ""})["value"]
        count = 0 if "HCCL_RDMA_QP_PORT_CONFIG_PATH" in site else int(pairs) if pairs.isdecimal() else _DEFAULT_PORTS
    if not 0 <= count <= diversity.MAX_PORTS:
        raise ValueError(f"transport_source_ports is {count}, not a number from 0 to {diversity.MAX_PORTS}")
    reads_file = host.generation and host.generation.source_port_file
    return diversity.source_ports(host.name, epoch, count) if reads_file else []


def _rdma_spec(host: Host, usable: AllowList, transport: Transport) -> Facts:
    """Without HCAs it still has `all`, which carries HCCL's settings into containers."""
    nodes = {name: host.hcas[name]["uverbs"] for name in usable.names if name in host.hcas}
    transport.notes += [f"{name} has no uverbs node, so containers cannot use it" for name in nodes if not nodes[name]]
    devices = {name: [node] for name, node in nodes.items() if node}
    edits: Facts = {
        "env": [f"{name}={value}" for name, value in transport.environment.items()],
        "deviceNodes": [{"path": host.rdma["rdma_cm"]}] if devices and host.rdma["rdma_cm"] else [],
        "mounts": [specs.mount(paths.FOLDER)],
    }
    spec = specs.document(RDMA_KIND, devices, edits)
    if not devices:
        # Runtimes reject a whole spec for one device without edits.
        spec["devices"][0]["containerEdits"] = {"env": edits["env"][:1]}
    rivals = list(specs.rivals(host, spec))
    if rivals:
        raise ValueError("; ".join(rivals))
    return spec


def plan(host: Host, advance: bool = False) -> Facts:
    """`files` go to the writer as they are; `rendered` names the templates to add, in this order."""
    result: Facts = {"problems": [], "notes": [], "files": [], "rendered": []}
    if advance and not written_environment(host) and (host.has_npus or host.hcas):
        return {**result, "problems": ["the transport role has not run here, so there is nothing to re-roll"]}
    if not (host.has_npus or host.hcas or written_environment(host)):
        return result
    try:
        found = desired(host, advance)
        if advance and desired(host).environment != written_environment(host):
            raise ValueError(f"{paths.ENV_FILE} has drifted, so a re-roll would change more than paths. Run converge")
    except ValueError as error:
        return {**result, "problems": [f"no transport file was changed: {error}"]}

    # The epoch goes first, so that the next run completes a re-roll that was cut short.
    files: list[Facts] = [{"path": paths.STATE_FILE, "content": found.state.text()}]
    if found.filters.tent_keys is not None:
        site_tent = host.system["transport"]["site_tent"]
        base = site_tent["path"] if site_tent and found.filters.variables else None
        matrix = found.filters.matrix
        files.append({"path": paths.TENT_FILE, "json_keys": found.filters.tent_keys, "json_base": base})
        files.append({"path": paths.MATRIX_FILE, **({"content": json_text(matrix)} if matrix else {"state": "absent"})})
    if not found.source_ports:
        files.append({"path": paths.SOURCE_PORT_FILE, "state": "absent"})
    reroll_notes = diversity.reroll_notes(host, found.environment, bool(found.source_ports)) if advance else []
    return {
        **result,
        "notes": reroll_notes or found.notes,
        "files": files,
        "rendered": [*(["source_ports"] if found.source_ports else []), "environment", "ucx", "spec"],
        "paths": {
            "source_ports": paths.SOURCE_PORT_FILE,
            "environment": paths.ENV_FILE,
            "ucx": host.system["transport"]["ucx"]["conf_path"],
            "spec": RDMA_SPEC,
        },
        "epoch": found.state.epoch,
        "environment": found.environment,
        "ucx": found.ucx_section,
        "source_ports": found.source_ports,
        "spec": found.spec,
    }
