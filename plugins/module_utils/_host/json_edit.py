"""Changes JSON text only where its value changes, so that layout, escapes and repeated keys stay."""

from __future__ import annotations

import json
import re
from collections import Counter
from typing import Any, Iterator, NamedTuple

from .edits import json_text
from .errors import Refusal, excerpt
from .strict_json import JsonObject

_BLANK = " \t\r\n"
_SPACE = re.compile(f"[{_BLANK}]*")
_DECODER = json.JSONDecoder()


class RepeatedKeyError(Refusal):
    """A repeated key cannot be edited safely, since some readers merge its values and others take the last."""


class JsonMember(NamedTuple):
    key: str
    value: Any
    # Its text: the space before it, all up to the value, the value, and the space before the next comma.
    lead: str
    head: str
    source: str
    trail: str


def _space(text: str, at: int) -> int:
    match = _SPACE.match(text, at)
    return match.end() if match else at


def members(text: str) -> Iterator[JsonMember]:
    """Yields the members of a valid JSON object, also the repeated ones. Blank text has none."""
    at = text.find("{") + 1
    while at and text[_space(text, at)] == '"':
        key_start = _space(text, at)
        key, key_end = _DECODER.raw_decode(text, key_start)
        start = _space(text, text.index(":", key_end) + 1)
        value, end = _DECODER.raw_decode(text, start)
        after = _space(text, end)
        is_last = text[after] == "}"
        yield JsonMember(
            key, value, text[at:key_start], text[key_start:start], text[start:end], "" if is_last else text[end:after]
        )
        at = 0 if is_last else after + 1


def updated(path: str, text: str | None, wanted: JsonObject) -> str:
    """Returns the text, edited to hold `wanted`. The text must be a valid object, or blank."""
    if not text or "{" not in text:
        return json_text(wanted)
    start, end = text.index("{"), text.rindex("}") + 1
    return text[:start] + _changed(path, text[start:end], wanted, "\r\n" if "\r\n" in text else "\n") + text[end:]


def _literal(value: object, lead: str) -> str:
    """Returns the value as JSON, on several lines if the member has a line of its own."""
    newline = re.search(r"\r?\n[ \t]*\Z", lead[-200:])
    text = json.dumps(value, indent=2 if newline else None, ensure_ascii=False)
    return text.replace("\n", newline.group()) if newline else text


def _changed(path: str, source: str, wanted: object, lead: str) -> str:
    found = json.loads(source)
    if found == wanted:
        return source
    if found and isinstance(found, dict) and isinstance(wanted, dict):
        return _changed_object(path, source, found, wanted)
    if found and isinstance(found, list) and isinstance(wanted, list) and wanted[-len(found) :] == found:
        space = source[1 : _space(source, 1)]
        added = "".join(f"{_literal(item, space)},{space or ' '}" for item in wanted[: -len(found)])
        return f"[{space}{added}{source[1 + len(space) :]}"
    return _literal(wanted, lead)


def _changed_object(path: str, source: str, found: JsonObject, wanted: JsonObject) -> str:
    old = list(members(source))
    differing = {key for key in found if key not in wanted or wanted[key] != found[key]}
    for key, count in Counter(member.key for member in old).items():
        if count > 1 and key in differing:
            raise RepeatedKeyError(f"{path} has the key {excerpt(key, 60)!r} more than once")
    texts = [
        f"{lead}{head}{_changed(path, text, wanted[key], lead) if key in differing else text}{trail}"
        for key, __, lead, head, text, trail in old
        if key in wanted
    ]
    lead = old[-1].lead or " "
    texts += [f"{lead}{_literal(key, '')}: {_literal(wanted[key], lead)}" for key in wanted if key not in found]
    return "{" + ",".join(texts) + source[len(source[:-1].rstrip(_BLANK)) :]
