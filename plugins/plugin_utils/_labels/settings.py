"""The variables that decide a host's labels."""

from __future__ import annotations

from .._fleet.settings import KubeAccess, NodeNames
from .._fleet.variables import NodeLabelsVariables


class ApiSettings(KubeAccess):
    """Those on which all hosts with the target api must agree."""

    topology_node_selector: dict[str, object]
    node_labels_max_tainted: str


class DeclaredLabels(NodeLabelsVariables, NodeNames, KubeAccess):
    npufleet_root: str
    topology_node_selector: dict[str, object]


class LabelSettings(DeclaredLabels):
    # It is in no spec, because its templates may use facts.
    node_labels_extra: object
