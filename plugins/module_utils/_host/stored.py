"""The versioned records that a host keeps of a roll."""

from __future__ import annotations

from . import edits, strict_json, writing
from .errors import Facts, HostError
from .files import HostFiles

FOLDER = "/var/lib/npufleet"
SCHEMA = 1


def read(files: HostFiles, path: str, *keys: str) -> Facts | None:
    text = files.read(path)
    if text is None:
        return None
    try:
        record = strict_json.loads(text)
        if not isinstance(record, dict) or "schema" not in record:
            raise ValueError("it has no schema")
        if record["schema"] != SCHEMA:
            raise HostError(f"{path} has schema {record['schema']!r}, so it needs a newer release of npufleet.ascend")
        for key in set(keys) - set(record):
            raise ValueError(f"it has no {key}")
    except ValueError as error:
        raise HostError(f"{path} is damaged ({error}); move it aside") from None
    return {key: value for key, value in record.items() if key != "schema"}


def write(files: HostFiles, path: str, record: Facts, mode: int | None = None) -> None:
    writing.write_atomically(files, path, edits.json_text({"schema": SCHEMA, **record}), mode=mode)


def replace(files: HostFiles, path: str, before: Facts | None, after: Facts | None, check_mode: bool) -> Facts:
    if after != before and not check_mode:
        if after is None:
            writing.remove(files, path)
        else:
            write(files, path, after)
    texts = (None if side is None else edits.json_text(side) for side in (before, after))
    return {"changed": after != before, "diff": [writing.file_diff(path, *texts)] if after != before else []}
