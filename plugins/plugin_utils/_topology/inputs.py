"""What the topology's modules take from the play."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from ...module_utils._host.errors import Facts, HostError
from ...module_utils._topology import ibnetdiscover
from .._fleet.action import read_on_controller
from .._fleet.text import counted, listed
from .._kubernetes.api import Api, credentials, names_a_cluster
from .._kubernetes.nodes import NODES
from .._report.tower import partial_view
from .accelerator import LABEL, Accelerator, accelerator_of
from .build import Sources


def accelerator_in(settings: Facts, task_vars: Facts) -> Accelerator:
    is_given = task_vars.get("topology_accelerator", "") != ""
    return accelerator_of(settings["topology_provider"], settings["topology_accelerator"], is_given)


def _saved_fabric(path: str) -> Facts:
    try:
        return ibnetdiscover.parse(path, read_on_controller(Path(path).expanduser()))
    except HostError as error:
        raise ValueError(str(error)) from None


def sources_in(settings: Facts, task_vars: Facts, fleet: Sequence[str], environment: Mapping[str, str]) -> Sources:
    accelerator, access = accelerator_in(settings, task_vars), credentials(settings, environment)
    needs_nodes = accelerator.source == LABEL or settings["topology_node_selector"] or names_a_cluster(access)
    needs_nodes = needs_nodes or {"volcano", "kueue"} & set(settings["topology_install"])
    outside = sorted(set(fleet) - set(task_vars["ansible_play_hosts_all"]))
    sliced = partial_view(task_vars, settings["gate_fleet_size"])
    return Sources(
        settings,
        accelerator,
        Api(access).items(NODES) if needs_nodes else None,
        [_saved_fabric(path) for path in settings["topology_infiniband_files"]],
        f"this run lacks {counted(len(outside), 'host')} of topology_hosts ({listed(outside, 3)})"
        if outside
        else sliced and f"this job sees a part of the inventory: {sliced}",
    )
