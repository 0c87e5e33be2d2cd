"""Installs the objects of Volcano or Kueue, in the newest version that the cluster serves."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from http import HTTPStatus

from ...module_utils._host.errors import Refusal
from .._fleet.text import listed
from .._kubernetes import objects
from .._kubernetes.api import Api, ApiError
from .._kubernetes.kinds import Resource
from .._kubernetes.nodes import name_of
from .resources import KUEUE, VOLCANO

# A Topology has the same fields in all three. Kueue serves v1beta2 from 0.15, and v1beta1 from 0.14.
_VERSIONS = {"volcano": [VOLCANO], "kueue": [KUEUE, "kueue.x-k8s.io/v1beta1", "kueue.x-k8s.io/v1alpha1"]}
_PLURALS = {"volcano": "hypernodes", "kueue": "topologies"}


def _serving(api: Api, scheduler: str, plural: str) -> str:
    for version in _VERSIONS[scheduler]:
        try:
            if any(resource["name"] == plural for resource in api.get(f"/apis/{version}")["resources"]):
                return version
        except ApiError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
    raise Refusal(
        f"topology_install has {scheduler}, but the cluster serves no {plural} in {listed(_VERSIONS[scheduler])};"
        f" install or upgrade {scheduler.capitalize()}"
    )


def _require_unused(api: Api, name: str) -> None:
    """Refuses if a flavor uses the Topology. Kueue would hold back its deletion, which cannot be taken back."""
    cause = f"the levels of the Topology {name} have changed, and this Kueue needs it deleted and made anew"
    try:
        flavors = api.items(f"/apis/{_serving(api, 'kueue', 'resourceflavors')}/resourceflavors")
    except ApiError as error:
        raise Refusal(f"{cause}. To see whether it is in use, grant `list` on resourceflavors: {error}") from None
    users = [name_of(flavor) for flavor in flavors if flavor.get("spec", {}).get("topologyName") == name]
    if users:
        raise Refusal(
            f"{cause}. The ResourceFlavor {listed(users)} uses it, so no Topology was changed."
            " Delete that flavor, publish again, and create the flavor again"
        )


def install(api: Api, scheduler: str, wanted: Sequence[Resource]) -> list[dict[str, str]]:
    """Returns a diff for each change."""
    version = _serving(api, scheduler, _PLURALS[scheduler])
    return objects.converge(
        api,
        f"/apis/{version}/{_PLURALS[scheduler]}",
        [{**item, "apiVersion": version} for item in wanted],
        partial(_require_unused, api) if scheduler == "kueue" else None,
    )
