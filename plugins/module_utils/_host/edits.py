"""Edits that keep the rest of a user's file: one marked section, or some JSON keys."""

from __future__ import annotations

import copy
import json
import re
from typing import Any, Iterator

from . import strict_json
from .errors import Refusal
from .files import BYTE_ORDER_MARK
from .strict_json import JsonObject

_INHERITED = "npufleet_copied_keys"
_BEGIN, _END = "# BEGIN npufleet.ascend", "# END npufleet.ascend"
_SECTION = re.compile(rf"^{BYTE_ORDER_MARK}?{_BEGIN}[ \t\r]*\n(.*?)^{_END}[ \t\r]*(?:\n|\Z)", re.MULTILINE | re.DOTALL)


def split_section(path: str, text: str) -> tuple[str, str | None, str]:
    """Returns the text before our section, its content, and the text after it."""
    if "\0" in text:
        raise Refusal(f"{path} holds NUL bytes, as a UTF-16 file does; save it as UTF-8")
    match = _SECTION.search(text) if text.count(_BEGIN) == 1 else None
    pairs = 1 if match else 0
    if text.count(_BEGIN) != pairs or text.count(_END) != pairs:
        raise Refusal(f"{path}: the lines '{_BEGIN}' and '{_END}' are not one pair; fix or delete both")
    return (text[: match.start()], match.group(1), text[match.end() :]) if match else (text, None, "")


def with_section(path: str, text: str, content: str) -> str:
    """Returns the text with our section set, or without it if `content` is empty."""
    before, __, after = split_section(path, text)
    if not content:
        return before + after
    separator = "\n" if before and not before.endswith("\n") else ""
    return f"{before}{separator}{_BEGIN}\n{content}{_END}\n{after}"


def json_object(path: str, text: str | None) -> JsonObject:
    try:
        document = strict_json.loads(text) if text and text.lstrip(BYTE_ORDER_MARK).strip() else {}
    except ValueError as error:
        raise Refusal(f"{path} is not valid JSON: {error}") from None
    if not isinstance(document, dict):
        raise Refusal(f"{path} is not a JSON object")
    return document


def json_text(document: object) -> str:
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def json_get(document: JsonObject, key_path: str) -> Any:
    """Returns the value at a key path. `a/b` is key b of object a or, as TENT also allows, the flat key "a/b"."""
    value: Any = document
    for key in key_path.split("/"):
        value = value.get(key) if isinstance(value, dict) else None
    return document.get(key_path) if value is None else value


def json_with(path: str, document: JsonObject, values: JsonObject) -> JsonObject:
    """Returns a copy with these key paths set. None removes one."""
    document = copy.deepcopy(document)
    for key_path in values:
        value = values[key_path]
        key, __, rest = key_path.partition("/")
        if rest:
            document.pop(key_path, None)
            inner = document.get(key) or {}
            if not isinstance(inner, dict):
                raise Refusal(f"{path}: {key} is not an object")
            value = json_with(path, inner, {rest: value}) or None
        if value is None:
            document.pop(key, None)
        else:
            document[key] = value
    return document


def json_inheriting(path: str, document: JsonObject, inherited: JsonObject) -> JsonObject:
    """Returns a copy with another file's keys. It lists them, so that a key which leaves that file leaves it too."""
    names = sorted(_leaves(inherited))
    earlier = document.get(_INHERITED)
    gone = set(map(str, earlier if isinstance(earlier, list) else ())) & set(_leaves(document)) - set(names)
    return json_with(
        path, _overlay(json_with(path, document, dict.fromkeys(gone)), inherited), {_INHERITED: names or None}
    )


def _leaves(document: JsonObject) -> Iterator[str]:
    for key, value in document.items():
        yield from (f"{key}/{leaf}" for leaf in _leaves(value)) if isinstance(value, dict) and value else [key]


def _overlay(lower: JsonObject, upper: JsonObject) -> JsonObject:
    merged = dict(lower)
    for key, value in upper.items():
        both = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = _overlay(merged[key], value) if both else value
    return merged
