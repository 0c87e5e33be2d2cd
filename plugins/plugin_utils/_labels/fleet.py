"""Labels a fleet through the API."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ...module_utils._host.errors import Facts
from .._fleet.identity import Identity
from .._fleet.text import amount, counted, listed
from .._kubernetes.api import Api
from .._kubernetes.nodes import NODES, match, name_of
from .changes import label_change, plan_taints
from .values import Wanted
from .writing import write

_MAX_LINES = 10


def label_nodes(api: Api, identities: Sequence[Identity], wanted: Mapping[str, Wanted], settings: Facts) -> Facts:
    """A host that `wanted` lacks keeps its labels and its taint."""
    nodes, force = api.items(NODES), settings["node_labels_force"]
    found = match(identities, nodes, settings["topology_node_selector"])
    unmatched = {host: why for host, why in found.unmatched.items() if host in wanted}
    planned = [
        (label_change(node, wanted[host], force), settings["node_labels_taint"] and _fails(wanted[host]))
        for host, node in found.nodes.items()
        if host in wanted
    ]
    cap = amount("node_labels_max_tainted", settings["node_labels_max_tainted"], len(found.nodes), at_least=1)
    capped = plan_taints(planned, nodes, cap)
    due = [change for change, __ in planned if change.applied is not None or change.taint is not None]
    made, errors = write(api, due, force)

    conflicts = [line for change, __ in planned for line in change.conflicts]
    if conflicts:
        errors += [f"{counted(len(conflicts), 'label')} not set; node_labels_force takes them over", *conflicts]
    errors += filter(None, [capped])
    if wanted and len(unmatched) == len(wanted):
        errors.append("no host matches a Node")
    kept = [identity.host for identity in identities if identity.host not in wanted]
    notes = [f"{host}: {why}" for host, why in unmatched.items()]
    summary = [
        f"Labels: {counted(len(made), 'Node')} changed, {len(planned) - len(due)} unchanged"
        + f", {counted(len(unmatched), 'host')} without a Node" * bool(unmatched)
        + f", {len(found.unselected)} outside topology_node_selector" * bool(found.unselected),
        *([f"{listed(kept, 5)}: not probed, so the labels stay"] if kept else []),
        *notes[:_MAX_LINES],
    ]
    return {
        "changed": bool(made),
        "changed_nodes": sorted(name_of(change.node) for change in made),
        "unmatched": unmatched,
        "summary": summary,
        "diff": [change.diff() for change in made],
        **({"failed": True, "msg": listed(errors, _MAX_LINES, "\n")} if errors else {}),
    }


def _fails(wanted: Wanted) -> bool | None:
    return None if wanted.passes is None else not wanted.passes
