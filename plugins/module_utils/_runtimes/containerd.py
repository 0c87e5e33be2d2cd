"""Reads config.toml as each release of containerd does."""

from __future__ import annotations

import posixpath
import re
from itertools import chain

from .._host.cdi_files import FOLDERS, SPEC_FOLDER
from .._host.errors import Refusal, excerpt
from .._host.files import BYTE_ORDER_MARK, HostFiles
from .flags import Flags, config_file
from .obstacle import NotInUseError, Obstacle, Version, lacks_folder, mended_by
from .toml_text import Name, Toml, header

_CONFIG = "/etc/containerd/config.toml"
_SHORT, _GRPC, _RUNTIME = "cri", "io.containerd.grpc.v1.cri", "io.containerd.cri.v1.runtime"
CRI_TABLES = {"1": ("plugins", _SHORT), "2": ("plugins", _GRPC), "3": ("plugins", _RUNTIME)}
_IMAGES = "io.containerd.cri.v1.images"
_KEYS = ("enable_cdi", "cdi_spec_dirs")
_MAX_IMPORTS = 100


def _layout(toml: Toml, version: Version) -> int:
    """Returns the value of the file's key `version`."""
    text = toml.value((), "version") or "1"
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise Refusal(f"{toml.path}: version is {excerpt(text)}, not a number")
    if version < (2, 3) and int(text) > (2 if version < (2,) else 3):
        raise Refusal(f"{toml.path} has version {text}, which is too new for this containerd")
    return max(int(text), 1)


def _tables(version: Version, layout: int) -> list[Name]:
    """Returns the tables in which the CDI keys count. The first table that has a key wins."""
    if version < (2,):
        names = [_SHORT if layout == 1 else _GRPC]
    elif version < (2, 3):
        # These releases mark a version 1 file as current before its plugins' keys have moved, and so ignore them.
        names = [_RUNTIME, _GRPC] if layout == 2 else [_RUNTIME]
    else:
        names = [_RUNTIME, *([_GRPC] if layout < 4 else []), *([_SHORT] if layout == 1 else [])]
    return [("plugins", name) for name in names]


def _parse(path: str, text: str, version: Version) -> Toml:
    if version >= (2,) and (text.startswith(BYTE_ORDER_MARK) or re.search("[\udc80-\udcff]", text)):
        raise Refusal(f"{path} stops containerd 2; save it as UTF-8 without a byte order mark")
    return Toml(path, text)


def _strings(toml: Toml, table: Name, key: str) -> list[str] | None:
    if not (toml.value(table, key) or "[").startswith("["):
        raise Refusal(f"{toml.path}: {key} is not a list in square brackets")
    return toml.strings(table, key)


def _imported(files: HostFiles, main: Toml, version: Version) -> list[Toml]:
    found = [main]
    for toml in found:  # It grows, as imported files import others.
        for entry in _strings(toml, (), "imports") or ():
            pattern = posixpath.normpath(posixpath.join(posixpath.dirname(toml.path), entry))
            if "*" in posixpath.dirname(pattern):
                raise Refusal(f"{toml.path} imports {excerpt(pattern)}, and a pattern of folders is not followed")
            paths = files.matching(pattern)
            if not paths and "*" not in pattern:
                raise Refusal(f"{toml.path} stops containerd: it imports {excerpt(pattern)}, which does not exist")
            for path in paths:
                if any(path == known.path for known in found):
                    continue
                if len(found) > _MAX_IMPORTS:
                    raise Refusal(f"{main.path} imports more than the limit of {_MAX_IMPORTS} files")
                found += [_parse(path, files.read_exact(path) or "", version)]
    return found[1:]


def texts(files: HostFiles, version: Version, flags: Flags) -> list[str]:
    """Returns the main file, and those that it imports."""
    path = config_file(files, flags, _CONFIG)
    main = _parse(path, files.read_exact(path) or "", version)
    return [toml.text for toml in (main, *_imported(files, main, version))]


def _require_cri(toml: Toml, version: Version, layout: int) -> None:
    disabled = set(_strings(toml, (), "disabled_plugins") or ())
    if layout > 1 and _SHORT in disabled:
        raise Refusal(f'{toml.path} stops containerd: from version 2 on, disabled_plugins needs "{_GRPC}", not "cri"')
    names = {_SHORT, _GRPC, _RUNTIME, _IMAGES} if version >= (2,) else {_SHORT if layout == 1 else _GRPC}
    if disabled & names:
        raise NotInUseError("its CRI plugin is disabled, so it only serves another runtime")


def _doubt(toml: Toml, imported: list[Toml], version: Version, tables: list[Name]) -> str | None:
    """Returns why the keys in these tables may not be the last word."""
    if any(map(toml.defines_inline, tables)):
        return "sets its CRI plugin through dotted keys or an inline table"
    for key in chain.from_iterable(map(toml.keys, tables)):
        if key.lower() in _KEYS and key not in _KEYS:
            return f"spells {key.lower()} as {key}"
    layout = _layout(toml, version)
    for other in imported:
        # Release 1 takes a plugin's whole table from the last file that has it. Release 2 merges key by key.
        words = _KEYS if version >= (2,) else (tables[0][1],)
        # Up to 2.2, the last file's version decides how all of them are read.
        renumbers = version < (2, 3) and _layout(other, version) != layout and other.value((), "version")
        has_keys = any(key in toml.text for key in _KEYS)
        if any(word in other.text.lower() for word in words) or (renumbers and has_keys):
            return f"imports {other.path}, which may replace its CRI settings"
    return None


def inspect(files: HostFiles, version: Version, flags: Flags) -> Obstacle | None:
    path = config_file(files, flags, _CONFIG)
    toml = _parse(path, files.read_exact(path) or "version = 2\n", version)
    layout, imported = _layout(toml, version), _imported(files, toml, version)
    for file in (toml, *imported):
        _require_cri(file, version, _layout(file, version) if version >= (2,) else layout)
    tables = _tables(version, layout)
    doubt = _doubt(toml, imported, version, tables)
    if doubt:
        raise Refusal(
            f"{path} {doubt}, so it is left alone. Check that `containerd config dump` shows enable_cdi = true and"
            f' "{SPEC_FOLDER}" in cdi_spec_dirs, and otherwise add them to {header(tables[0])}'
        )

    switch, search = (next((table for table in tables if toml.value(table, key)), tables[0]) for key in _KEYS)
    enabled, folders = toml.value(switch, "enable_cdi"), _strings(toml, search, "cdi_spec_dirs")
    if enabled not in (None, "true", "false"):
        raise Refusal(f"{path}: enable_cdi is {excerpt(enabled or '')}, not true or false")
    before = {"enable_cdi": enabled and enabled == "true", "cdi_spec_dirs": folders}
    after: dict[str, object] = {}
    if not (version >= (2,) if enabled is None else enabled == "true"):
        after["enable_cdi"] = True
        toml = toml.with_value(switch, "enable_cdi", "true")
    if lacks_folder(folders):
        added = [SPEC_FOLDER] if folders else list(FOLDERS)
        after["cdi_spec_dirs"] = [*added, *(folders or ())]
        toml = toml.with_first_items(search, "cdi_spec_dirs", added)
    return mended_by(path, toml.text, before, after)
