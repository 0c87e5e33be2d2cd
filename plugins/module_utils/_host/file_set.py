"""Brings a set of files to their state. Everything is decided, and then staged, before anything is replaced."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from typing import Mapping

from .._facts.typed import NotRequired, TypedDict, Untyped
from . import edits, json_edit, locks, writing
from .errors import Refusal
from .files import HostFiles
from .strict_json import JsonObject


class FileEntry(TypedDict):
    """An item of the option `files` of host_files."""

    path: str
    state: NotRequired[str]
    content: NotRequired[str | None]
    section: NotRequired[str | None]
    json_keys: NotRequired[Mapping[str, object] | None]
    json_base: NotRequired[str | None]


@dataclass(frozen=True)
class _Change:
    path: str
    diff: dict[str, str]
    # None removes the file, or moves it to `moved_to`.
    text: str | None = None
    like: str | None = None
    moved_to: str | None = None
    mode: int | None = None


def converge(files: HostFiles, entries: list[FileEntry], check_mode: bool) -> Untyped:
    changes: list[_Change] = []
    with locks.one_writer(files):
        for entry in entries:
            is_moved = any(change.moved_to and change.path == entry["path"] for change in changes)
            change = _decide(files, entry, is_moved)
            if change:
                changes.append(change)
        if not check_mode:
            _write(files, changes)
    return {
        "changed": bool(changes),
        "changed_paths": [change.path for change in changes],
        "moved": {change.path: change.moved_to for change in changes if change.moved_to},
        "diff": [change.diff for change in changes],
    }


def _write(files: HostFiles, changes: list[_Change]) -> None:
    with writing.batch(files) as batch:
        for change in changes:
            if change.moved_to:
                batch.rename(change.path, change.moved_to)
            elif change.text is None:
                batch.remove(change.path)
            else:
                batch.write(change.path, change.text, change.like, change.mode)


def _decide(files: HostFiles, entry: FileEntry, is_moved: bool) -> _Change | None:
    path = entry["path"]
    if not path.startswith("/"):
        raise Refusal(f"{path} is not an absolute path")
    if entry.get("state") == "quarantined":
        if not (files.exists(path) or os.path.islink(files.local_entry(path))):
            return None
        target = writing.unused_name(files, f"{path}.quarantined")
        return _Change(path, writing.file_diff("location", path + "\n", target + "\n"), moved_to=target)

    before = None if is_moved else files.read_exact(path)
    section, keys = entry.get("section"), entry.get("json_keys")
    after: str | None
    if entry.get("state") == "absent":
        after = None
    elif entry.get("content") is not None:
        after = entry["content"]
    elif section is not None:
        after = edits.with_section(path, before or "", section)
        after = before if after == (before or "") else after or None
    elif keys is not None:
        return _decide_json(files, path, before, dict(keys), entry.get("json_base"))
    else:
        raise Refusal(f"{path}: one of content, section and json_keys is required")
    return None if after == before else _Change(path, writing.file_diff(path, before, after), after)


def _decide_json(files: HostFiles, path: str, text: str | None, ours: JsonObject, base: str | None) -> _Change | None:
    before = after = edits.json_object(path, text)
    mode = None
    if base:
        inherited = edits.json_with(base, edits.json_object(base, files.read_exact(base)), dict.fromkeys(ours))
        after = edits.json_inheriting(path, before, inherited)
        mode = writing.private_mode(files, base, path) if inherited else None
    after = edits.json_with(path, after, ours)
    if after == before and mode in (None, writing.mode_of(files, path)):
        return None
    try:
        edited = json_edit.updated(path, text, after)
    except json_edit.RepeatedKeyError as error:
        raise Refusal(f"{error}, so nothing was written. Merge them, or set by hand {json.dumps(ours)}") from None

    def shown(document: JsonObject, file_mode: int | None) -> str | None:
        # The user's own keys may hold passwords, so the diff only names them.
        earlier, others = (edits.json_with(path, side, dict.fromkeys(ours)) for side in (before, document))
        names = {key: "(not shown)" if others[key] == earlier.get(key) else "(new value)" for key in others}
        values = {key: edits.json_get(document, key) for key in ours if edits.json_get(document, key)}
        header = f"mode {file_mode:04o}\n" if mode and file_mode else ""
        return header + edits.json_text({**names, **values}) if document else None

    diff = writing.file_diff(path, shown(before, writing.mode_of(files, path)), shown(after, mode))
    return _Change(path, diff, edited if after else None, base if mode else None, mode=mode)
