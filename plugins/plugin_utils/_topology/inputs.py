"""What the topology takes from the play."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from os.path import expanduser
from pathlib import Path

from ...module_utils._host.errors import Refusal
from ...module_utils._topology import ibnetdiscover
from .._fleet.files import read_on_controller
from .._fleet.host import Host
from .._fleet.play import Play
from .._fleet.text import counted, listed
from .._kubernetes.api import Api, credentials, names_a_cluster
from .._kubernetes.nodes import all_nodes
from .._report.tower import partial_view
from .accelerator import LABEL, Accelerator, accelerator_of
from .build import Sources, Survey
from .graph import FILE, Graph
from .providers import infiniband_ports
from .settings import FleetTopology, HostTopology


def accelerator_in(settings: FleetTopology) -> Accelerator:
    given = settings["topology_accelerator"]
    return accelerator_of(settings["topology_provider"], given, given is not None)


def sweeps_of(hosts: Sequence[Host], own: Mapping[str, HostTopology]) -> dict[str, list[str]]:
    """Returns the ports that run ibnetdiscover, by host. Each group of hosts may have a fabric of its own."""
    ports = {host.name: infiniband_ports(host, own[host.name]["topology_infiniband_hcas"]) for host in hosts}
    unsaved = {
        name: one["topology_infiniband_hosts"] for name, one in own.items() if not one["topology_infiniband_files"]
    }
    chosen = [name for names in unsaved.values() for name in names]
    for name in chosen:
        if not ports.get(name):
            raise Refusal(f"topology_infiniband_hosts: {name} was not probed, or has no active InfiniBand port")
    first = [name for name, names in unsaved.items() if ports[name] and not names][:1]
    return {name: ports[name] for name in (*chosen, *first)}


def saved_fabrics(surveys: Iterable[Survey]) -> list[ibnetdiscover.Fabric]:
    paths = {path for survey in surveys for path in survey["settings"]["topology_infiniband_files"]}
    return [ibnetdiscover.parse(path, read_on_controller(Path(expanduser(path)))) for path in sorted(paths)]


def graph_in(folder: str) -> Graph:
    path = Path(folder, FILE)
    return Graph.from_text(read_on_controller(path), str(path))


def sources_in(play: Play, settings: FleetTopology, fleet: Sequence[str], surveys: Mapping[str, Survey]) -> Sources:
    """Gathers what the graph is built from. `fleet` has the hosts of topology_hosts."""
    accelerator, access = accelerator_in(settings), credentials(settings, play.environment())
    installs = {"volcano", "kueue"} & set(settings["topology_install"])
    needs_nodes = (
        accelerator.source == LABEL or settings["topology_node_selector"] or names_a_cluster(access) or installs
    )
    outside = sorted(set(fleet) - set(play.hosts))
    partial = None
    if outside:
        partial = f"this run lacks {counted(len(outside), 'host')} of topology_hosts ({listed(outside, 3)})"
    elif sliced := partial_view(play.variables, settings["gate_fleet_size"]):
        partial = f"this job sees a part of the inventory: {sliced}"
    nodes = all_nodes(Api(access)) if needs_nodes else None
    return Sources(settings, surveys, accelerator, nodes, saved_fabrics(surveys.values()), partial)
