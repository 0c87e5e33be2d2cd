"""Whether each runtime's configuration lets it read /etc/cdi, and the text that would."""

from __future__ import annotations

import json

from .._host import edits, json_edit
from .._host.cdi_files import SPEC_FOLDER
from .._host.errors import Refusal
from .._host.files import HostFiles
from .flags import Flags, config_file, values
from .obstacle import Obstacle, Version, lacks_folder, mended_by
from .toml_text import Toml

_DOCKER_CONFIG = "/etc/docker/daemon.json"
# Docker does not start with a key in its file that it also has as a flag.
_DOCKER_FLAGS = {"features": "feature", "cdi-spec-dirs": "cdi-spec-dir"}


def _docker_switch(path: str, text: str) -> bool | None:
    """Returns features.cdi, or None if it is unset. Docker merges a repeated key, and takes null as off."""
    features: dict[str, object] = {}
    for member in json_edit.members(text):
        if member.key == "features/cdi" or (
            member.key == "features" and not isinstance(member.value, (dict, type(None)))
        ):
            raise Refusal(f'{path} stops Docker; write the feature as "features": {{"cdi": true}}')
        if member.key == "features":
            features = {} if member.value is None else {**features, **member.value}
    if not isinstance(features.get("cdi"), (bool, type(None))):
        raise Refusal(f"{path}: features.cdi is not true or false without quotes")
    return bool(features["cdi"]) if "cdi" in features else None


def docker(files: HostFiles, version: Version, flags: Flags) -> Obstacle | None:
    path = config_file(files, flags, _DOCKER_CONFIG)
    text = files.read_exact(path)
    config = edits.json_object(path, text)
    for key, flag in _DOCKER_FLAGS.items():
        if key in config and values(flags, flag):
            raise Refusal(f"{path} stops Docker, since it has {key} and the daemon has --{flag}; keep one of them")
    enabled, folders = _docker_switch(path, text or ""), values(flags, "cdi-spec-dir") or config.get("cdi-spec-dirs")
    for feature in values(flags, "feature"):
        if feature.partition("=")[0] == "cdi":
            enabled = feature.lower() in ("cdi", "cdi=1", "cdi=t", "cdi=true")
    if folders is not None and not (isinstance(folders, list) and all(isinstance(name, str) for name in folders)):
        raise Refusal(f"{path}: cdi-spec-dirs is not a list of folders")
    after: dict[str, object] = {}
    if not (version >= (28, 2) if enabled is None else enabled):
        if values(flags, "feature"):
            return Obstacle("the daemon's flags set its features. Add --feature cdi=true to them")
        after["features/cdi"] = True
    if lacks_folder(folders):
        if values(flags, "cdi-spec-dir"):
            return Obstacle(f"the daemon's flags set its folders. Add --cdi-spec-dir {SPEC_FOLDER} to them")
        after["cdi-spec-dirs"] = [SPEC_FOLDER, *(folders or ())]
    try:
        mended = json_edit.updated(path, text, edits.json_with(path, config, after))
    except json_edit.RepeatedKeyError as error:
        lines = json.dumps(edits.json_with(path, {}, after))[1:-1]
        return Obstacle(f"{error}, so it is left alone. Merge them, and add {lines}")
    return mended_by(path, mended, {"features/cdi": enabled, "cdi-spec-dirs": folders}, after)


def _folder_setting(files: HostFiles, paths: list[str], table: tuple[str, ...]) -> Obstacle | None:
    for path in reversed(paths):
        folders = Toml(path, files.read(path) or "").strings(table, "cdi_spec_dirs")
        if folders is not None:
            return Obstacle(f"cdi_spec_dirs in {path} lacks {SPEC_FOLDER}") if lacks_folder(folders) else None
    return None


def crio_paths(files: HostFiles, flags: Flags) -> list[str]:
    folder = ["/etc/crio/crio.conf.d", *values(flags, "config-dir")][-1]
    return [config_file(files, flags, "/etc/crio/crio.conf"), *files.matching(f"{folder}/*")]


def crio(files: HostFiles, _version: Version, flags: Flags) -> Obstacle | None:
    folders = ",".join(values(flags, "cdi-spec-dirs"))
    if folders:
        return Obstacle(f"its flag --cdi-spec-dirs lacks {SPEC_FOLDER}") if lacks_folder(folders.split(",")) else None
    return _folder_setting(files, crio_paths(files, flags), ("crio", "runtime"))


def podman(files: HostFiles, _version: Version, _flags: Flags) -> Obstacle | None:
    main = "/etc/containers/containers.conf"
    return _folder_setting(files, [main, *files.matching(f"{main}.d/*.conf")], ("engine",))
