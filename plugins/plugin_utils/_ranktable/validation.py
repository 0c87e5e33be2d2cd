"""Whether a ranktable is well formed, and of a version that a generation takes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import cast

from ...module_utils._host import strict_json
from ...module_utils._host.errors import Refusal
from ...module_utils._host.strict_json import JsonObject
from ...module_utils._npu.generations import Generation
from . import group_format, rank_format, server_format
from .fields import Fields, shown
from .group_format import GROUP_LIST
from .table import Table

# A table of 4,096 A3 hosts has about 13 MiB and 500,000 values.
MAX_MIB, _MAX_VALUES = 32, 2_000_000
# Files that go by the name of a ranktable, and that HCCL does not read.
_OTHER_LAYOUTS = {
    "server_group_list": "MindIE's global table, which holds a table for each instance",
    "prefill_device_list": "vLLM's table of prefill and decode devices",
}


def parse(text: str) -> JsonObject:
    """Returns the JSON object in the text. Raises Refusal with the reason if HCCL could not read it."""
    if len(text) > MAX_MIB << 20 or sum(map(text.count, ",[{")) > _MAX_VALUES:
        raise Refusal(f"the file is past the limit of {MAX_MIB} MiB or {_MAX_VALUES:,} values")
    if "\0" in text:
        raise Refusal("the file holds NUL bytes, as a UTF-16 file does")
    if "\ufffd" in text:
        raise Refusal("the file is not UTF-8 text")
    if not text.strip():
        raise Refusal("the file is empty")
    try:
        table = strict_json.loads(text)
    except ValueError as error:
        raise Refusal(f"the file is not valid JSON: {error}") from None
    if not isinstance(table, dict):
        raise Refusal(f"the file holds {shown(table)}, not a JSON object")
    return table


def as_valid(table: JsonObject) -> Table:
    """Returns the table with its type, once `problems_of` has found nothing in it."""
    return cast(Table, table) if "version" in table else group_format.as_servers(table)


def not_taken(generation: Generation, version: str) -> str:
    return f"{generation.name} does not take {'the older layout' if version == GROUP_LIST else 'version'} {version}"


def problems_of(
    table: Mapping[str, object], generation: Generation | None = None, is_rootinfo: bool = False
) -> list[str]:
    fields = Fields(table, "", [])
    if "version" not in table and GROUP_LIST in table:
        if generation and GROUP_LIST not in generation.ranktable_versions:
            return [f"{not_taken(generation, GROUP_LIST)}; it takes {' or '.join(generation.ranktable_versions)}"]
        group_format.check(fields)
        return fields.problems
    layouts = {**_OTHER_LAYOUTS, GROUP_LIST: "the older layout, which HCCL reads only in a file without a version"}
    key = next(filter(table.__contains__, layouts), "")
    if key and table.keys().isdisjoint(("server_list", "rank_list")):
        return [f"{key} belongs to {layouts[key]}"]
    version = fields.text("version", pattern=r"1\.0|1\.2|2\.0", meaning='"1.0", "1.2" or "2.0"')
    if version and generation and version not in generation.ranktable_versions:
        fields.refuse(
            "version", f"is {version}, but {generation.name} takes {' or '.join(generation.ranktable_versions)}"
        )
    elif version == "2.0":
        rank_format.check(fields, is_rootinfo)
    elif version:
        server_format.check(fields, has_super_pods=version == "1.2")
    return fields.problems
