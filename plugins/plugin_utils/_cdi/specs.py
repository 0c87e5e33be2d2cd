"""CDI specs as documents: the ones on a host, and the parts of ours."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from ...module_utils._host.backports import cached_property
from ...module_utils._host.cdi_files import SPEC_FOLDER
from ...module_utils._host.errors import Refusal
from ...module_utils._host.strict_json import JsonObject
from .._fleet.host import Host
from .._fleet.text import listed
from .._plan.held import is_foreign
from . import layout
from .layout import DeviceNode, Document, Edits, Mount, SpecDevice

_READ_ONLY = ("ro", "nosuid", "nodev", "rbind", "rprivate")
_VERSIONS = ("0.3.0", "0.4.0", "0.5.0", "0.6.0", "0.7.0", "0.8.0", "1.0.0", "1.1.0")
# A runtime rejects the whole file for a field that it does not know.
_FIELDS = {
    "spec": {"cdiVersion", "kind", "annotations", "devices", "containerEdits"},
    "devices": {"name", "annotations", "containerEdits"},
    "containerEdits": {"env", "deviceNodes", "mounts", "hooks", "additionalGids", "intelRdt", "netDevices"},
    "deviceNodes": {"path", "hostPath", "type", "major", "minor", "fileMode", "permissions", "uid", "gid"},
    "mounts": {"hostPath", "containerPath", "options", "type"},
}


def spec_path(kind: str) -> str:
    return f"{SPEC_FOLDER}/{kind.replace('/', '-')}.yaml"


def mount(host_path: str, container_path: str | None = None, read_only: bool = True) -> Mount:
    options = ["ro" if read_only else "rw", *_READ_ONLY[1:]]
    return {"hostPath": host_path, "containerPath": container_path or host_path, "options": options}


def document(
    kind: str, devices: dict[str, list[str]], env: list[str], shared: list[DeviceNode], mounts: list[Mount]
) -> Document:
    """Returns a spec with one device for each entry and `all`, at the lowest version that fits."""
    entries: list[SpecDevice] = [
        {"name": name, "containerEdits": {"deviceNodes": [{"path": path} for path in paths]}}
        for name, paths in {**devices, "all": [path for paths in devices.values() for path in paths]}.items()
    ]
    edits: Edits = {"env": env}
    if shared:
        edits["deviceNodes"] = shared
    if mounts:
        edits["mounts"] = mounts
    is_newer = any("hostPath" in node for node in shared) or any(name[0].isdigit() for name in devices)
    return {"cdiVersion": "0.5.0" if is_newer else "0.3.0", "kind": kind, "devices": entries, "containerEdits": edits}


def _entries(parent: Any, key: str) -> list[JsonObject]:
    value = parent.get(key) if isinstance(parent, dict) else None
    return [entry for entry in value if isinstance(entry, dict)] if isinstance(value, list) else []


def _text(value: object) -> str:
    # YAML aliases can make a container enormous once it is printed.
    return str(value) if isinstance(value, (str, int)) else ""


@dataclass(frozen=True)
class Spec:
    path: str
    content: Mapping[str, object]
    defect: str | None = None
    missing_paths: tuple[str, ...] = ()
    is_ours: bool = True

    @property
    def kind(self) -> str:
        return _text(self.content.get("kind"))

    @cached_property
    def _devices(self) -> list[tuple[str, object]]:
        return [(_text(one.get("name")), one.get("containerEdits")) for one in _entries(self.content, "devices")]

    @cached_property
    def names(self) -> list[str]:
        return [name for name, __ in self._devices]

    def _edits(self, name: str | None) -> list[Any]:
        return [self.content.get("containerEdits"), *(edits for own, edits in self._devices if name in (None, own))]

    def nodes(self, name: str | None = None) -> list[JsonObject]:
        """Returns the device nodes that a container gets with one device, or with all of them."""
        return [node for edits in self._edits(name) for node in _entries(edits, "deviceNodes")]

    def node_paths(self, name: str | None = None) -> set[str]:
        return {_text(node.get("hostPath") or node.get("path")) for node in self.nodes(name)}

    @cached_property
    def mounts(self) -> dict[str, str]:
        """Returns the mounted host paths, by their paths in the container."""
        found = (entry for edits in self._edits(None) for entry in _entries(edits, "mounts"))
        return {_text(item.get("containerPath")).rstrip("/"): _text(item.get("hostPath")).rstrip("/") for item in found}

    @property
    def environment(self) -> list[str]:
        edits = self.content.get("containerEdits")
        entries = edits.get("env") if isinstance(edits, dict) else None
        return list(map(_text, entries)) if isinstance(entries, list) else []

    def exposes(self, path: str, inside: str | None = None) -> bool:
        """Returns whether a container sees the host's path, anywhere or as `inside`."""
        return any(
            f"{path}/".startswith(f"{outer}/") and inside in (None, inner + path[len(outer) :])
            for inner, outer in self.mounts.items()
        )


def _parse(text: str, is_json: bool) -> Any:
    # The node check runs on hosts that may lack PyYAML.
    from . import spec_text

    return spec_text.parse(text, is_json)


# The YAML parser is slow. Hosts share their texts, but for the thousand path factors in the RDMA spec.
@lru_cache(maxsize=8192)
def _load(text: str, is_json: bool) -> tuple[JsonObject, str | None]:
    try:
        content = layout.read(text) or _parse(text, is_json)
    except Refusal as error:
        return {}, str(error)
    if not isinstance(content, dict) or not content.get("cdiVersion") or not _entries(content, "devices"):
        return {}, "has no cdiVersion or no devices"
    unknown = next(_unknown_fields(content, "spec"), None)
    if unknown:
        return content, f"has the unknown field {unknown}"
    numbered = any(name[:1].isdigit() for name in Spec("", content).names)
    if _text(content["cdiVersion"]).lstrip("v") not in _VERSIONS[2 if numbered else 0 :]:
        return content, f"has cdiVersion {_text(content['cdiVersion'])}, which is unknown or too low for its names"
    return content, None


def _unknown_fields(entry: JsonObject, kind: str) -> Iterator[str]:
    for key, value in entry.items():
        if key not in _FIELDS[kind]:
            yield f"{key!r} in {kind}"
        elif key in _FIELDS:
            children = [value] if isinstance(value, dict) else _entries(entry, key)
            for child in children:
                yield from _unknown_fields(child, key)


def specs_of(host: Host) -> dict[str, Spec]:
    return {
        found["path"]: Spec(
            found["path"],
            *_load(found["text"], found["path"].endswith(".json")),
            missing_paths=tuple(found["missing_paths"]),
            is_ours=not is_foreign(found["text"]),
        )
        for found in host.system["cdi_specs"]
    }


def rivals(host: Host, ours: Document) -> Iterator[str]:
    """Yields the other files in our folder that define a device of this document. A runtime would drop the device."""
    wanted = Spec(spec_path(ours["kind"]), ours)
    for spec in specs_of(host).values():
        shared = [name for name in spec.names if name in wanted.names]
        is_neighbour = posixpath.dirname(spec.path) == SPEC_FOLDER and spec.path != wanted.path
        if shared and is_neighbour and spec.kind == wanted.kind:
            yield f"{spec.path} already defines {spec.kind}={listed(shared)}"
