"""Cuts files that may hold passwords down to what the probes look for. What is not named here is dropped."""

from __future__ import annotations

import json
import re
import shlex

from .._host import edits
from .._host.errors import HostError
from .._runtimes import toml_text
from .._runtimes.configs import _CRI_TABLES
from .._transport.environment import _NAMES, _literal

VARIABLES = (*_NAMES, "NPUFLEET_TRANSPORT")

_VARIABLE = "|".join((*VARIABLES, "ASCEND_VISIBLE_DEVICES", r"UCX_\w*ROCE_(?:PATH_FACTOR|RANDOM_PATH)"))
_ASSIGNMENT = re.compile(
    rf"""\ufeff?\s*(?:export\s+)?(?:{_VARIABLE})[ \t]*=[ \t]*(?:"[^"$`]*"|'[^']*'|[^\s;$`'"]*)(?:\r|(?=[\s;]|$))"""
)
_OUR_LINE = (
    r"# (?:(?:Written by|BEGIN|END) npufleet\.ascend|Load it with `set -a|A section of its own, so)[^\n]*|\[npufleet\]"
)
_JSON_KEYS = (
    *("features/cdi", "cdi-spec-dirs"),
    *("topology/rdma_whitelist", "topology/rdma_blacklist", "topology/priority_matrix"),
)
_CDI_KEPT = (
    r"(?:cdiVersion|kind|name|path|hostPath|containerPath|type|major|minor|fileMode|permissions|uid|gid|hookName)"
    r"""["']?[ \t]*:[ \t]*(?:"[^"\n]*"|'[^'\n]*'|[^\s,}]*)""",
    r"(?:annotations|devices|containerEdits|env|deviceNodes|mounts|hooks|args|options|additionalGids|intelRdt"
    r"""|netDevices)(?=["']?[ \t]*:)""",
    r"""(?:ro|rw|nosuid|nodev|noexec|r?bind|r?private|null|[&*]id\d+)(?=["'\s,\]}])""",
    rf"(?:{_VARIABLE})=[=^]*[\w./:,-]*",
    _OUR_LINE,
)
_CDI_TOKEN = re.compile(rf"""(?<![\w-])({"|".join(_CDI_KEPT)})|(?:\\.|[^\s"'{{}}\[\],:#|>\ufeff-])+""")


def json_keys(text: str) -> str:
    """daemon.json or a TENT document, on one line."""
    try:
        document = edits.json_object("", text)
    except HostError:
        return "{ left out: no JSON object"
    return json.dumps(edits.json_with("", {}, {key: edits.json_get(document, key) for key in _JSON_KEYS}))


def variable(name: str, value: str) -> str:
    return json_keys(value) if name == "MC_TENT_CONF" and "{" in value else value


def assignments(text: str) -> str:
    """Other lines are left blank, because the facts give line numbers."""

    def reduced(line: str) -> str:
        inline = re.fullmatch(r"\ufeff?\s*(?:export\s+)?MC_TENT_CONF\s*=([^#]*\{.*)", line)
        if inline:
            value = _literal(inline.group(1))
            return "" if value is None else f"MC_TENT_CONF={shlex.quote(json_keys(value))}"
        kept = _ASSIGNMENT.match(line) or re.fullmatch(_OUR_LINE, line)
        return kept.group() if kept else ""

    return "\n".join(map(reduced, text.split("\n")))


def toml_keys(text: str) -> str:
    stray = toml_text.stray_line(text)
    if stray:
        return "\n" * (stray - 1) + "? left out: a stray character\n"
    lines = ["# reduced"] if text else []
    if any(toml_text.defines_inline(text, table) for table in _CRI_TABLES.values()):
        lines.append("plugins = {}")
    for table in ((), *_CRI_TABLES.values(), ("crio", "runtime"), ("engine",)):
        # An imported file matters as soon as it names a table.
        if table and table[-1] in text:
            lines.append(f"[{'.'.join(map(json.dumps, table))}]")
        for key in ("version", "enable_cdi", "disabled_plugins", "imports", "cdi_spec_dirs"):
            value = toml_text.value(text, table, key)
            if value is not None:
                # An array may hold comments.
                lines.append(f"{key} = {json.dumps(toml_text.strings(text, table, key)) if value[0] == '[' else value}")
    return "\n".join(lines)


def cdi_spec(text: str) -> str:
    """Hosts have no YAML parser, so the punctuation stays and other words become 0, which JSON takes too."""
    return _CDI_TOKEN.sub(lambda match: match.group(1) or "0", text)
