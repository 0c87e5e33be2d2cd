"""Brings a set of files to their state. Everything is decided before anything is written."""

from __future__ import annotations

import os
from dataclasses import dataclass

from . import edits, writing
from .errors import Facts, HostError
from .files import HostFiles


@dataclass(frozen=True)
class _Change:
    path: str
    diff: dict[str, str]
    # None removes the file, or moves it to `moved_to`.
    text: str | None = None
    like: str | None = None
    moved_to: str | None = None


def converge(files: HostFiles, entries: list[Facts], check_mode: bool) -> Facts:
    changes = list(filter(None, (_decide(files, entry) for entry in entries)))
    for change in () if check_mode else changes:
        if change.moved_to:
            writing.rename(files, change.path, change.moved_to)
        elif change.text is None:
            writing.remove(files, change.path)
        else:
            writing.write_atomically(files, change.path, change.text, change.like)
    return {
        "changed": bool(changes),
        "changed_paths": [change.path for change in changes],
        "moved": {change.path: change.moved_to for change in changes if change.moved_to},
        "diff": [change.diff for change in changes],
    }


def _decide(files: HostFiles, entry: Facts) -> _Change | None:
    path = entry["path"]
    if not path.startswith("/"):
        raise HostError(f"{path} is not an absolute path")
    if entry["state"] == "quarantined":
        if not os.path.lexists(files.local_entry(path)):
            return None
        target = writing.unused_name(files, f"{path}.quarantined")
        return _Change(path, writing.file_diff("location", path + "\n", target + "\n"), moved_to=target)

    before = files.read(path, "surrogateescape")
    after: str | None
    if entry["state"] == "absent":
        after = None
    elif entry["content"] is not None:
        after = entry["content"]
    elif entry["section"] is not None:
        after = edits.with_section(path, before or "", entry["section"])
        after = before if after == (before or "") else after or None
    elif entry["json_keys"] is not None:
        return _decide_json(files, entry, before)
    else:
        raise HostError(f"{path}: one of content, section and json_keys is required")
    return None if after == before else _Change(path, writing.file_diff(path, before, after), after)


def _decide_json(files: HostFiles, entry: Facts, text: str | None) -> _Change | None:
    path, base = entry["path"], entry["json_base"]
    before = edits.json_object(path, text)
    inherited = edits.json_object(base, files.read(base, "surrogateescape")) if base else {}
    after = edits.json_with(path, edits.json_overlay(before, inherited), entry["json_keys"])
    if after == before:
        return None

    def shown(document: Facts) -> str | None:
        # The user's own keys may hold passwords, so the diff only names them.
        ours = {key: edits.json_get(document, key) for key in entry["json_keys"]}
        others = dict.fromkeys(edits.json_with(path, document, dict.fromkeys(ours)), "(not shown)")
        return edits.json_text({**others, **{key: value for key, value in ours.items() if value}}) if document else None

    diff = writing.file_diff(path, shown(before), shown(after))
    return _Change(path, diff, edits.json_text(after) if after else None, like=base)
