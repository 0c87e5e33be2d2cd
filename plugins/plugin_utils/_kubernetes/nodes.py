"""Which Node is which host, and changes that must not race with others."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any, Generic, TypeVar, cast

from .._fleet.identity import Identity
from .._fleet.text import listed
from .api import Api, ApiError
from .kinds import NodeObject

NODES = "/api/v1/nodes"
_TOPOGRAPH_PREFIXES = ("topograph.run", "topograph.nvidia.com")
_ATTEMPTS = 5

# An object of any kind, with a declared type or as the server sent it.
_Object = Mapping[str, Any]
_Node = TypeVar("_Node", bound=_Object)


@dataclass
class Matches(Generic[_Node]):
    """The Node of each host. `unselected` hosts have a Node that the selector leaves out."""

    nodes: dict[str, _Node] = field(default_factory=dict)
    unmatched: dict[str, str] = field(default_factory=dict)
    unselected: set[str] = field(default_factory=set)


def all_nodes(api: Api) -> list[NodeObject]:
    return cast(list[NodeObject], api.items(NODES))


def name_of(node: _Object) -> str:
    return str(node["metadata"]["name"])


def labels_of(node: _Object) -> dict[str, str]:
    return node["metadata"].get("labels") or {}


def annotations_of(node: _Object) -> dict[str, str]:
    return node["metadata"].get("annotations") or {}


def _topograph(node: _Object, name: str) -> str:
    values = (annotations_of(node).get(f"{prefix}/{name}", "").strip() for prefix in _TOPOGRAPH_PREFIXES)
    return next(filter(None, values), "")


def as_text(value: object) -> str:
    """Returns the value as a label spells it. YAML reads a bare true as a boolean."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def match(identities: Iterable[Identity], nodes: Sequence[_Node], selector: Mapping[str, object]) -> Matches[_Node]:
    by_name = {name_of(node): node for node in nodes}
    by_instance = defaultdict(list)
    for node in nodes:
        by_instance[_topograph(node, "instance")].append(node)

    def candidates(identity: Identity) -> list[_Node]:
        instances = [identity.instance] if identity.instance else identity.names
        for instance in instances:
            annotated = [
                node
                for node in by_instance.get(instance, ())
                if not identity.region or _topograph(node, "region") in ("", identity.region)
            ]
            if annotated:
                return annotated
        named = (by_name[name.lower()] for name in identity.names if name.lower() in by_name)
        return [node for node in named if identity.is_declared or not _topograph(node, "instance")][:1]

    matches: Matches[_Node] = Matches()
    claims = defaultdict(list)
    for identity in identities:
        found = candidates(identity)
        if len(found) == 1:
            claims[name_of(found[0])].append(identity.host)
        elif found:
            matches.unmatched[identity.host] = f"{listed(map(name_of, found))} share its instance; set topology_region"
        else:
            matches.unmatched[identity.host] = _why_unmatched(identity, by_name)
    for name, hosts in claims.items():
        if len(hosts) > 1:
            matches.unmatched.update(dict.fromkeys(hosts, f"{listed(hosts)} all match the Node {name}"))
        elif all(labels_of(by_name[name]).get(key) == as_text(value) for key, value in selector.items()):
            matches.nodes[hosts[0]] = by_name[name]
        else:
            matches.unselected.add(hosts[0])
    return matches


def _why_unmatched(identity: Identity, by_name: Mapping[str, _Object]) -> str:
    namesake = next((by_name[name.lower()] for name in identity.names if name.lower() in by_name), None)
    if namesake is None:
        return f"no Node is named {' or '.join(identity.names)}; set npufleet_node_name"
    return (
        f"the Node {name_of(namesake)} is annotated as instance {_topograph(namesake, 'instance')} in region"
        f" {_topograph(namesake, 'region') or 'none'}; set topology_instance and topology_region"
    )


def update(api: Api, name: str, change: Callable[[Any], _Object | None]) -> _Object | None:
    """Sends the merge patch that `change` makes of the current Node, unless someone has written in between."""
    for attempt in itertools.count(1):
        node = api.get(f"{NODES}/{name}")
        patch = change(node)
        if patch is None:
            break
        metadata = {**patch.get("metadata", {}), "resourceVersion": node["metadata"]["resourceVersion"]}
        try:
            api.merge(f"{NODES}/{name}", {**patch, "metadata": metadata})
            break
        except ApiError as error:
            if error.status != HTTPStatus.CONFLICT or attempt == _ATTEMPTS:
                raise
    return patch
