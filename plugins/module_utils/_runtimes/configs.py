"""Whether each runtime's configuration lets it read /etc/cdi, and the text that would."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Tuple

from .._host import edits
from .._host.cdi_files import FOLDERS, SPEC_FOLDER
from .._host.errors import Facts, HostError, excerpt
from .._host.files import HostFiles
from .toml_text import Toml

Version = Tuple[int, ...]

_DOCKER_CONFIG = "/etc/docker/daemon.json"
_CONTAINERD_CONFIG = "/etc/containerd/config.toml"
CRI_TABLES = {
    "1": ("plugins", "cri"),
    "2": ("plugins", "io.containerd.grpc.v1.cri"),
    "3": ("plugins", "io.containerd.cri.v1.runtime"),
}


class NotInUseError(HostError):
    """The runtime is installed, but starts no containers of its own."""


@dataclass(frozen=True)
class Obstacle:
    reason: str
    # The file and its text without the obstacle, and the changed keys before and after. None: mend it by hand.
    path: str | None = None
    text: str = ""
    before: Facts | None = None
    after: Facts | None = None


def _lacks_folder(folders: object) -> bool:
    return isinstance(folders, list) and SPEC_FOLDER not in (str(folder).rstrip("/") for folder in folders)


def _obstacle(path: str, text: str, before: Facts, after: Facts) -> Obstacle | None:
    needs = " and ".join(f"{key} = {json.dumps(value)}" for key, value in after.items())
    return Obstacle(f"{path} needs {needs}", path, text, {key: before[key] for key in after}, after) if after else None


def docker(files: HostFiles, version: Version) -> Obstacle | None:
    config = edits.json_object(_DOCKER_CONFIG, files.read(_DOCKER_CONFIG, "surrogateescape"))
    before = {key: edits.json_get(config, key) for key in ("features/cdi", "cdi-spec-dirs")}
    if not isinstance(before["features/cdi"], (bool, type(None))):
        raise HostError(f"{_DOCKER_CONFIG}: features.cdi is not true or false without quotes")
    after: Facts = {}
    if not (version >= (28, 2) if before["features/cdi"] is None else before["features/cdi"]):
        after["features/cdi"] = True
    if _lacks_folder(before["cdi-spec-dirs"]):
        after["cdi-spec-dirs"] = [SPEC_FOLDER, *before["cdi-spec-dirs"]]
    return _obstacle(_DOCKER_CONFIG, edits.json_text(edits.json_with(_DOCKER_CONFIG, config, after)), before, after)


def containerd(files: HostFiles, version: Version) -> Obstacle | None:
    toml = Toml(_CONTAINERD_CONFIG, files.read(_CONTAINERD_CONFIG, "surrogateescape") or "version = 2\n")
    layout = toml.value((), "version") or "1"
    if not layout.isdigit():
        raise HostError(f"{_CONTAINERD_CONFIG}: version is {excerpt(layout)}, not a number")
    if {"cri", "io.containerd.grpc.v1.cri"} & set(toml.strings((), "disabled_plugins") or ()):
        raise NotInUseError("its CRI plugin is disabled, so it only serves another runtime")
    table = CRI_TABLES.get(layout, CRI_TABLES["3"])
    if toml.defines_inline(table):
        raise HostError(f"{_CONTAINERD_CONFIG} sets its CRI plugin through dotted keys or an inline table")
    for pattern in toml.strings((), "imports") or ():
        for path in files.matching(pattern if pattern.startswith("/") else f"/etc/containerd/{pattern}"):
            if path != _CONTAINERD_CONFIG and table[1] in (files.read(path) or ""):
                raise HostError(f"{_CONTAINERD_CONFIG} imports {path}, which may replace its CRI settings")

    enabled, folders = toml.value(table, "enable_cdi"), toml.strings(table, "cdi_spec_dirs")
    if enabled not in (None, "true", "false"):
        raise HostError(f"{_CONTAINERD_CONFIG}: enable_cdi is {excerpt(enabled or '')}, not true or false")
    before = {"enable_cdi": enabled and enabled == "true", "cdi_spec_dirs": folders}
    after: Facts = {}
    if not (version >= (2,) if enabled is None else enabled == "true"):
        after["enable_cdi"] = True
    if _lacks_folder(folders):
        after["cdi_spec_dirs"] = [SPEC_FOLDER, *(folders or FOLDERS[1:])]
    for key, value in after.items():
        toml = toml.with_value(table, key, json.dumps(value, ensure_ascii=False))
    return _obstacle(_CONTAINERD_CONFIG, toml.text, before, after)


def _folder_setting(files: HostFiles, main: str, drop_ins: str, table: tuple[str, ...]) -> Obstacle | None:
    for path in reversed([main, *files.matching(drop_ins)]):
        folders = Toml(path, files.read(path) or "").strings(table, "cdi_spec_dirs")
        if folders is not None:
            return Obstacle(f"cdi_spec_dirs in {path} lacks {SPEC_FOLDER}") if _lacks_folder(folders) else None
    return None


def crio(files: HostFiles, _version: Version) -> Obstacle | None:
    return _folder_setting(files, "/etc/crio/crio.conf", "/etc/crio/crio.conf.d/*", ("crio", "runtime"))


def podman(files: HostFiles, _version: Version) -> Obstacle | None:
    main = "/etc/containers/containers.conf"
    return _folder_setting(files, main, f"{main}.d/*.conf", ("engine",))
