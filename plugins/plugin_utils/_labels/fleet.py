"""Labels a fleet through the API."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...module_utils._facts.typed import Untyped
from .._fleet.identity import Identity
from .._fleet.text import amount, counted, listed
from .._kubernetes.api import Api
from .._kubernetes.kinds import NodeObject
from .._kubernetes.nodes import all_nodes, annotations_of, match, name_of
from .changes import HOST, node_change, plan_taints
from .settings import ApiSettings, LabelSettings
from .values import Wanted
from .writing import write

_MAX_LINES = 10


def label_nodes(
    api: Api,
    identities: Sequence[Identity],
    wanted: Mapping[str, Wanted],
    settings: ApiSettings,
    own_settings: Mapping[str, LabelSettings],
) -> Untyped:
    """Labels the Nodes. A host that `wanted` lacks keeps its labels and its taint."""
    nodes = all_nodes(api)
    unprobed = [one.host for one in identities if one.host not in wanted or not wanted[one.host].subjects]
    found = match(_with_earlier_names(identities, unprobed, nodes), nodes, settings["topology_node_selector"])
    unmatched = {host: why for host, why in found.unmatched.items() if host in wanted}
    planned, remarks = [], defaultdict(list)
    for host in found.nodes:
        if host not in wanted:
            continue
        own = own_settings[host]
        change = node_change(found.nodes[host], host, wanted[host], own["node_labels_force"])
        # A run that was not given the variable adds no taint, and lifts one only from a Node that passes.
        stays = own["node_labels_taint"] is None and change.is_blocked is not False
        planned.append((change, None if stays else bool(own["node_labels_taint"]) and change.is_blocked))
        remarks[change.note].append(host)
    cap = amount("node_labels_max_tainted", settings["node_labels_max_tainted"], len(found.nodes), at_least=1)
    capped = plan_taints(planned, nodes, cap)
    due = [change for change, __ in planned if change.is_due]
    made, errors = write(api, due)

    conflicts = [line for change, __ in planned for line in change.conflicts]
    if conflicts:
        errors += [f"{counted(len(conflicts), 'label')} not set; node_labels_force takes them over", *conflicts]
    if capped:
        errors.append(capped)
    if wanted and len(unmatched) == len(wanted):
        errors.append("no host matches a Node")
    kept = [host for host in unprobed if host not in wanted]
    unseen = [host for host in unprobed if host in wanted and host in found.nodes]
    notes = [f"{listed(hosts, 5)}: {note}" for note, hosts in remarks.items() if note]
    notes += [f"{host}: {why}" for host, why in unmatched.items()]
    headline = f"Labels: {counted(len(made), 'Node')} changed, {len(planned) - len(due)} unchanged"
    if unmatched:
        headline += f", {counted(len(unmatched), 'host')} without a Node"
    if found.unselected:
        headline += f", {len(found.unselected)} outside topology_node_selector"
    summary = [
        headline,
        *([f"{listed(kept, 5)}: not probed, so the labels stay"] if kept else []),
        *([f"{listed(unseen, 5)}: not probed, so the verdict is fail and the other labels stay"] if unseen else []),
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


def _with_earlier_names(
    identities: Sequence[Identity], unprobed: list[str], nodes: Sequence[NodeObject]
) -> list[Identity]:
    """Adds the Node's last known name for each host that was not probed, and so cannot tell its hostname."""
    earlier = dict.fromkeys(unprobed, "")
    earlier.update({host: name_of(node) for node in nodes if (host := annotations_of(node).get(HOST, "")) in earlier})
    return [
        replace(one, names=(*one.names, earlier[one.host])) if earlier.get(one.host) and not one.is_declared else one
        for one in identities
    ]
