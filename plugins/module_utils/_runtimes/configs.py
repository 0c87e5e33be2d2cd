"""Whether each runtime's configuration lets it read /etc/cdi, and the text that would."""

from __future__ import annotations

import json

from .._host import edits, json_edit
from .._host.cdi_files import SPEC_FOLDER
from .._host.errors import Refusal
from .._host.files import HostFiles
from .obstacle import Obstacle, Version, lacks_folder, mended_by
from .toml_text import Toml

_DOCKER_CONFIG = "/etc/docker/daemon.json"


def _docker_switch(text: str) -> bool | None:
    """Docker merges the objects of a repeated key, and takes a feature that is null as off."""
    features: dict[str, object] = {}
    for member in json_edit.members(text):
        if member.key == "features/cdi" or (
            member.key == "features" and not isinstance(member.value, (dict, type(None)))
        ):
            raise Refusal(f'{_DOCKER_CONFIG} stops Docker; write the feature as "features": {{"cdi": true}}')
        if member.key == "features":
            features = {} if member.value is None else {**features, **member.value}
    if not isinstance(features.get("cdi"), (bool, type(None))):
        raise Refusal(f"{_DOCKER_CONFIG}: features.cdi is not true or false without quotes")
    return bool(features["cdi"]) if "cdi" in features else None


def docker(files: HostFiles, version: Version) -> Obstacle | None:
    text = files.read(_DOCKER_CONFIG, "surrogateescape")
    config = edits.json_object(_DOCKER_CONFIG, text)
    enabled, folders = _docker_switch(text or ""), config.get("cdi-spec-dirs")
    if folders is not None and not (isinstance(folders, list) and all(isinstance(name, str) for name in folders)):
        raise Refusal(f"{_DOCKER_CONFIG}: cdi-spec-dirs is not a list of folders")
    after: dict[str, object] = {}
    if not (version >= (28, 2) if enabled is None else enabled):
        after["features/cdi"] = True
    if lacks_folder(folders):
        after["cdi-spec-dirs"] = [SPEC_FOLDER, *(folders or ())]
    try:
        mended = json_edit.updated(_DOCKER_CONFIG, text, edits.json_with(_DOCKER_CONFIG, config, after))
    except json_edit.RepeatedKeyError as error:
        lines = json.dumps(edits.json_with(_DOCKER_CONFIG, {}, after))[1:-1]
        return Obstacle(f"{error}, so it is left alone. Merge them, and add {lines}")
    return mended_by(_DOCKER_CONFIG, mended, {"features/cdi": enabled, "cdi-spec-dirs": folders}, after)


def _folder_setting(files: HostFiles, paths: list[str], table: tuple[str, ...]) -> Obstacle | None:
    for path in reversed(paths):
        folders = Toml(path, files.read(path) or "").strings(table, "cdi_spec_dirs")
        if folders is not None:
            return Obstacle(f"cdi_spec_dirs in {path} lacks {SPEC_FOLDER}") if lacks_folder(folders) else None
    return None


def crio_paths(files: HostFiles, main: str | None = None) -> list[str]:
    return [main or "/etc/crio/crio.conf", *files.matching("/etc/crio/crio.conf.d/*")]


def crio(files: HostFiles, _version: Version) -> Obstacle | None:
    return _folder_setting(files, crio_paths(files), ("crio", "runtime"))


def podman(files: HostFiles, _version: Version) -> Obstacle | None:
    main = "/etc/containers/containers.conf"
    return _folder_setting(files, [main, *files.matching(f"{main}.d/*.conf")], ("engine",))
