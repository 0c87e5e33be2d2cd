"""The versioned records that a host keeps of a roll and of a quarantine."""

from __future__ import annotations

from typing import Mapping

from .._facts.typed import Untyped
from . import edits, strict_json, writing
from .errors import Refusal, excerpt
from .files import HostFiles
from .strict_json import JsonObject

FOLDER = "/var/lib/npufleet"
SCHEMA = 1


def _check(value: object, shape: object, name: str) -> None:
    """Raises ValueError unless the value has the shape.

    A shape is a type, a list of the values allowed, a map of shapes, or a tuple with the shape of each item.
    A key that ends in `?` may be absent or null.
    """
    if isinstance(shape, dict) and isinstance(value, dict):
        for marked, inner in shape.items():
            key = marked.rstrip("?")
            if key != marked and value.get(key) is None:
                continue
            if key not in value:
                raise ValueError(f"it has no {key}")
            _check(value[key], inner, key)
    elif isinstance(shape, tuple) and isinstance(value, list):
        for item in value:
            _check(item, shape[0], name)
    elif not (value in shape if isinstance(shape, list) else isinstance(shape, type) and isinstance(value, shape)):
        raise ValueError(f"its {name} is {excerpt(repr(value), 40)}")


def read(files: HostFiles, path: str, shape: Mapping[str, object]) -> JsonObject | None:
    text = files.read(path)
    if text is None:
        return None
    try:
        record = strict_json.loads(text)
        if not isinstance(record, dict) or "schema" not in record:
            raise ValueError("it has no schema")
        if record["schema"] != SCHEMA:
            raise Refusal(f"{path} has schema {record['schema']!r}, so it needs a newer release of npufleet.ascend")
        _check(record, shape, "text")
    except ValueError as error:
        raise Refusal(f"{path} is damaged ({error}); move it aside") from None
    return {key: value for key, value in record.items() if key != "schema"}


def write(files: HostFiles, path: str, record: Mapping[str, object], mode: int | None = None) -> None:
    writing.write_atomically(files, path, edits.json_text({"schema": SCHEMA, **record}), mode=mode)


def replace(
    files: HostFiles,
    path: str,
    before: Mapping[str, object] | None,
    after: Mapping[str, object] | None,
    check_mode: bool,
) -> Untyped:
    if after != before and not check_mode:
        if after is None:
            writing.remove(files, path)
        else:
            write(files, path, after)
    texts = (None if side is None else edits.json_text(side) for side in (before, after))
    return {"changed": after != before, "diff": [writing.file_diff(path, *texts)] if after != before else []}
