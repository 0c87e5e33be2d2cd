"""Sends the changes, several at once, and stops where more calls would only fail too."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus

from .._fleet.text import counted
from .._kubernetes.api import WORKERS, Api, ApiError
from .._kubernetes.kinds import NodeObject
from .._kubernetes.nodes import NODES, name_of, update
from .changes import TAINT, NodeChange, other_taints

_ABOUT_ONE_NODE = (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT, HTTPStatus.UNPROCESSABLE_ENTITY)


def _send(api: Api, change: NodeChange) -> None:
    name = name_of(change.node)
    if change.applied is not None:
        # With the uid, the server refuses to create a Node that was deleted meanwhile.
        metadata = {"name": name, "uid": change.node["metadata"]["uid"], "labels": change.applied}
        api.apply(f"{NODES}/{name}", {"apiVersion": "v1", "kind": "Node", "metadata": metadata}, change.force)

    def patch(node: NodeObject) -> dict[str, object]:
        taints = {"spec": {"taints": [*other_taints(node), TAINT] if change.taint else other_taints(node)}}
        return {"metadata": {"annotations": change.annotations}, **({} if change.taint is None else taints)}

    # Taints are one atomic list, which an apply would take from its other writers.
    if change.taint is not None or change.annotations:
        update(api, name, patch)


def write(api: Api, changes: Sequence[NodeChange]) -> tuple[list[NodeChange], list[str]]:
    """Returns the changes that were made, and the errors."""
    stopped, errors = threading.Event(), []

    def attempt(change: NodeChange) -> bool:
        if stopped.is_set():
            return False
        try:
            _send(api, change)
        except ApiError as error:
            if not stopped.is_set():
                errors.append(str(error))
            if error.status not in _ABOUT_ONE_NODE:
                stopped.set()
            return False
        return True

    with ThreadPoolExecutor(WORKERS) as pool:
        made = [change for change, is_made in zip(changes, pool.map(attempt, changes)) if is_made]
    if errors:
        errors.insert(0, f"{len(made)} of {counted(len(changes), 'Node')} written; another run does the rest")
    return made, errors
