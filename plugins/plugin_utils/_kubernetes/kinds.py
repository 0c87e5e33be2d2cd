"""The objects of Kubernetes, as far as we read them. The server leaves out a field that is empty."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypedDict

from ...module_utils._facts.typed import NotRequired

# An object of any kind, as the server has sent it.
ApiObject = dict[str, Any]
# Each key is a field that the manager owns, such as `f:labels`, and its value has the owned fields below it.
Fields = dict[str, "Fields"]


class ManagedFields(TypedDict):
    manager: str
    operation: str
    fieldsV1: NotRequired[Fields]


class Metadata(TypedDict):
    name: str
    labels: NotRequired[dict[str, str]]
    annotations: NotRequired[dict[str, str]]
    # The server sets these.
    uid: NotRequired[str]
    deletionTimestamp: NotRequired[str]
    managedFields: NotRequired[list[ManagedFields]]


class Taint(TypedDict):
    key: str
    effect: str


class NodeSpec(TypedDict):
    taints: NotRequired[list[Taint]]


class NodeObject(TypedDict):
    metadata: Metadata
    spec: NodeSpec


class Resource(TypedDict):
    """A HyperNode or a Topology, whose spec is only ever compared as a whole."""

    apiVersion: str
    kind: str
    metadata: Metadata
    spec: Mapping[str, object]
