"""Discovers the topology, writes it in each scheduler's format, and installs it."""

from __future__ import annotations

from pathlib import Path
from typing import TypedDict, cast

import yaml

from ...module_utils._host.errors import Refusal
from ...module_utils._slurm.site import Site
from ...module_utils._topology.probe import Neighbours
from .._ansible.actions import UnreachableError
from .._fleet.files import write_on_controller
from .._fleet.play import Play
from .._fleet.probes import compactor, load_hosts, probed_host
from .._fleet.settings import agreed
from .._fleet.store import Slot
from .._kubernetes.api import Api, credentials
from .._kubernetes.kinds import Resource
from .._labels.keys import KeySettings, keys_by_host, topology_keys
from .._report import page_links
from .._topology import blocks, cluster, picture, resources, slurm, slurm_site
from .._topology.accelerator import NVIDIA_SMI
from .._topology.build import Survey, build_graph
from .._topology.graph import FILE
from .._topology.inputs import accelerator_in, graph_in, sources_in, sweeps_of
from .._topology.settings import FleetTopology, HostTopology
from . import changes
from .step import SKIPPED, Result, fleet_step, host_step


class TopologyPreflight(FleetTopology):
    topology_timeout: int


class Built(TypedDict):
    """topology_result, without its summary."""

    folder: str
    partial: str | None


SETTINGS = Slot[TopologyPreflight]("topology's settings")
# The ports that run ibnetdiscover, by host.
SWEEPS = Slot[dict[str, list[str]]]("sweeps")
# By host.
SURVEYS = Slot[Survey]("neighbours")
BUILT = Slot[Built]("topology")
OBJECTS = Slot[dict[str, list[Resource]]]("topology's objects")

_IF_UNREAD = (
    "The schedulers keep the topology that they have. To install it without those hosts' places, run again with"
    " -e topology_max_missing=N, where N is their number or a share such as 2%. Publish again when they are back."
)
_IF_OUTSIDE = (
    "Run it on all hosts of topology_hosts, in one job and without --limit,"
    " or set topology_hosts to the group that the schedulers use."
)


@fleet_step
def check(play: Play) -> Result:
    """Returns the host to which the installation of Slurm's files is delegated."""
    early = play.preflight(TopologyPreflight, ("topology",))
    settings, timeout = agreed(early, FleetTopology), max(own["topology_timeout"] for own in early.values())
    SETTINGS.put({**settings, "topology_timeout": timeout})
    head = settings["npufleet_slurm_host"]
    return {"slurm_host": head if head in play.inventory else None}


@fleet_step
def plan(play: Play) -> Result:
    is_swept = SETTINGS.get()["topology_provider"] == "infiniband"
    hosts = [host for host in load_hosts(play, play.live_hosts if is_swept else ()) if not host.failure]
    SWEEPS.put(sweeps_of(hosts, play.each((host.name for host in hosts), lambda: play.read(HostTopology))))
    SURVEYS.clear()
    return {}


@host_step
def survey(play: Play) -> Result:
    """Reads the host's place in the inventory, and asks it for its neighbours."""
    settings, host = SETTINGS.get(), probed_host(play.host_name)
    found = Survey(settings=play.read_checked(HostTopology, ("topology",)))
    SURVEYS.put(found, host.name)
    if host.failure:
        return SKIPPED
    sweeps, own = SWEEPS.get().get(host.name, []), found["settings"]
    asked = {
        "lldp": settings["topology_provider"] == "ascend" and bool(host.hcas or own["topology_interfaces"]),
        "nvidia_smi": accelerator_in(settings).source == NVIDIA_SMI,
        "infiniband_ports": sweeps,
    }
    if not any(asked.values()):
        return SKIPPED
    timeout = own["topology_timeout"] if sweeps else host.settings["probe_timeout"]
    try:
        found["neighbours"] = cast(Neighbours, play.call_in_root("_neighbours", {**asked, "timeout": timeout}))
    except UnreachableError as error:
        SURVEYS.put({**found, "failure": str(error)}, host.name)
        return {"unreachable": True, "msg": str(error)}
    SURVEYS.put(found, host.name)
    return {}


@fleet_step
def build(play: Play) -> Result:
    """Returns topology_result."""
    settings, in_play = SETTINGS.get(), set(play.hosts)
    fleet = list(play.hosts_matching(cast(str, settings["topology_hosts"])))
    hosts = load_hosts(play, filter(in_play.__contains__, fleet), compactor())
    graph = build_graph(hosts, sources_in(play, settings, fleet, SURVEYS.find_each(host.name for host in hosts)))
    placed = (host.name for host in hosts if host.name in graph.hosts and not host.failure)
    own = play.each(placed, lambda: play.read(KeySettings))
    labelled = {name: chosen for name, chosen in own.items() if chosen["node_labels_target"] != "none"}
    keys = topology_keys(keys_by_host(labelled or {play.host_name: play.read(KeySettings)}))
    objects = {"volcano": list(resources.hypernodes(graph)), "kueue": list(resources.kueue_topologies(graph, keys))}
    files = {
        FILE: graph.text(),
        page_links.TOPOLOGY: picture.page_text(graph),
        **{f"{name}.yaml": yaml.safe_dump_all(found, sort_keys=False) for name, found in objects.items()},
        **slurm.files(graph, settings["topology_slurm_plugin"], settings["topology_block_sizes"]),
    }
    folder = Path(settings["npufleet_report_dir"], page_links.PARTIAL if graph.partial else "").absolute()
    for name, text in files.items():
        write_on_controller(folder / name, text)
    page_links.connect(Path(settings["npufleet_report_dir"]).absolute())
    BUILT.put(built := Built(folder=str(folder), partial=graph.partial))
    OBJECTS.put(objects)
    layout = blocks.layout(graph, settings["topology_block_sizes"])
    warnings = [layout.warning] if layout and layout.warning else []
    return {**built, "summary": picture.summary(graph, str(folder)), "warnings": warnings}


def _whole_topology() -> str:
    """Returns its folder."""
    built = BUILT.get()
    if partial := built["partial"]:
        advice = _IF_UNREAD if "topology_max_missing" in partial else _IF_OUTSIDE
        raise Refusal(f"The topology was not installed, because {partial}. {advice}")
    return built["folder"]


@fleet_step
def install_slurm(play: Play) -> Result:
    settings = SETTINGS.get()
    if not any("." in name for name in settings["topology_install"]):
        return SKIPPED
    folder, head = _whole_topology(), settings["npufleet_slurm_host"] or ""
    if head not in play.inventory:
        raise Refusal("Set npufleet_slurm_host to the inventory host that has Slurm's configuration")
    graph = graph_in(folder)
    place = {
        "root": play.root_of(head),
        "timeout": settings["topology_timeout"],
        "folder": settings["topology_slurm_dir"],
    }
    try:
        site = play.call("_slurm_files", {**place, "read_gres": "gres.conf" in settings["topology_install"]})
        texts, warnings = slurm_site.files(graph, cast(Site, site), settings)
        for name, text in texts.items():
            write_on_controller(Path(folder, name), text)
        return changes.elsewhere(head, {**play.call("_slurm_files", {**place, "files": texts}), "warnings": warnings})
    except Refusal as error:
        raise Refusal(f"Slurm on {head}: {error}") from None


@fleet_step
def install_objects(play: Play) -> Result:
    """Installs the objects of Volcano and Kueue. One scheduler's error does not stop the other."""
    settings = SETTINGS.get()
    schedulers = sorted({name for name in settings["topology_install"] if "." not in name})
    if not schedulers:
        return SKIPPED
    _whole_topology()
    api, diffs, errors = Api(credentials(settings, play.environment()), play.is_check), {}, []
    for scheduler in schedulers:
        try:
            diffs[scheduler] = cluster.install(api, scheduler, OBJECTS.get()[scheduler])
        except Refusal as error:
            errors.append(f"{scheduler}: {error}")
    parts = [scheduler for scheduler, own in diffs.items() if own]
    result = {"changed": bool(parts), "changed_parts": parts, "diff": [diff for own in diffs.values() for diff in own]}
    return changes.elsewhere("Kubernetes", {**result, "failed": True, "msg": "\n".join(errors)} if errors else result)
