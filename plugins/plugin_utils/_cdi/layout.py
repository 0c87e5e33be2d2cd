"""The text of our own CDI specs. It is plain enough to be read back without a YAML parser."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, cast

from ...module_utils._facts.typed import NotRequired, TypedDict, Untyped
from .._plan.held import HEADING

_LISTS = ("env", "deviceNodes", "mounts")
# Printable ASCII without quotes and backslashes.
_STRING = r'"[ !#-\[\]-~]*"'
_LINE = re.compile(rf"^ *(- )?(?:(\w+): ?)?({_STRING}|\[{_STRING}(?:, {_STRING})*\]|)$", re.MULTILINE)
# Each value is written as JSON, so that no text from a host can become YAML.
_quoted = json.JSONEncoder(ensure_ascii=False).encode


class Mount(TypedDict):
    hostPath: str
    containerPath: str
    options: list[str]


class DeviceNode(TypedDict):
    path: str
    hostPath: NotRequired[str]


class Edits(TypedDict, total=False):
    env: list[str]
    deviceNodes: list[DeviceNode]
    mounts: list[Mount]


class SpecDevice(TypedDict):
    name: str
    containerEdits: Edits


class Document(TypedDict):
    """A spec as we write it."""

    cdiVersion: str
    kind: str
    devices: list[SpecDevice]
    containerEdits: Edits


def text_of(spec: Document) -> str:
    lines = [HEADING, f"cdiVersion: {_quoted(spec['cdiVersion'])}", f"kind: {_quoted(spec['kind'])}"]
    lines += [*_lines_of(spec["containerEdits"]), "devices:"]
    for device in spec["devices"]:
        lines.append(f"  - name: {json.dumps(device['name'])}")
        lines += (f"    {line}" for line in _lines_of(device["containerEdits"]))
    return "".join(f"{line}\n" for line in lines)


def _lines_of(edits: Edits) -> Iterator[str]:
    yield "containerEdits:"
    if "env" in edits:
        yield "  env:"
        yield from (f"    - {json.dumps(entry)}" for entry in edits["env"])
    for key, entries in (("deviceNodes", edits.get("deviceNodes")), ("mounts", edits.get("mounts"))):
        if entries is not None:
            yield f"  {key}:"
        for entry in entries or ():
            for place, (name, value) in enumerate(entry.items()):
                yield f"    {' ' if place else '-'} {name}: {_quoted(value)}"


def read(text: str) -> Untyped | None:
    """Returns what a YAML parser would, if `text_of` wrote the text and it needs no escape. Otherwise returns None."""
    spec: Untyped = {"devices": []}
    edits: Untyped = {}
    entries: list[Any] = []
    owner = spec
    with suppress(AttributeError, LookupError, TypeError):
        for dash, key, quoted in _LINE.findall(text):
            value = quoted and json.loads(quoted)
            if key == "containerEdits":
                edits = owner[key] = {}
            elif key in _LISTS:
                entries = edits[key] = []
            elif key == "name":
                owner = {key: value}
                spec["devices"].append(owner)
            elif dash:
                entries.append({key: value} if key else value)
            elif key and value:
                (entries[-1] if entries else spec)[key] = value
        if text_of(cast(Document, spec)) == text:
            return spec
    return None
