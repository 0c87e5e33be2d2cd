"""Cuts files that may hold passwords down to what the probes look for. What is not named here is dropped."""

from __future__ import annotations

import json
import re
import shlex

from .._host import edits, json_edit
from .._host.errors import Refusal
from .._runtimes.containerd import CRI_TABLES
from .._runtimes.engines import from_toml
from .._runtimes.toml_text import Toml
from .._transport.environment import MAX_LINE, NAMES, PAM_FILE, set_by

VARIABLES = (*NAMES, "NPUFLEET_TRANSPORT")

_VARIABLE = "|".join((*VARIABLES, "ASCEND_VISIBLE_DEVICES", r"UCX_\w*(?:ROCE_PATH_FACTOR|ROCE_RANDOM_PATH|GID_INDEX)"))
_ASSIGNMENT = re.compile(
    rf"""\ufeff?\s*(?:export\s+)?(?:{_VARIABLE})[ \t]*=[ \t]*(?:"[^"$`]*"|'[^']*'|[^\s;$`'"]*)(?:\r|(?=[\s;]|$))"""
)
_OUR_LINE = (
    r"\ufeff?# (?:(?:Written by|BEGIN|END) npufleet\.ascend|Load it with `set -a|A section of its own, so)[^\n]*"
    r"|\[npufleet\]"
)
_JSON_KEYS = (
    *("features/cdi", "cdi-spec-dirs", "default-runtime", "runtimes/ascend/path", "host_ip"),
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
_CDI_TOKEN = re.compile(rf"""(?<![\w-])({"|".join(_CDI_KEPT)})|(?:\\.|[^\s"'{{}}\[\],:#|>-])+""")


def json_keys(text: str) -> str:
    """Returns the known keys of daemon.json or of a TENT document, on one line."""
    try:
        edits.json_object("", text)
    except Refusal:
        return "{ left out: no JSON object"
    return _kept_members(text, "")


def _kept_members(text: str, prefix: str) -> str:
    """Returns the known members as written, since a repeated, flat or null key changes what the reader does."""
    kept = []
    for member in json_edit.members(text):
        path = prefix + member.key
        if path in _JSON_KEYS:
            value = json.dumps(member.value)
        elif not any(key.startswith(f"{path}/") for key in _JSON_KEYS):
            continue
        elif isinstance(member.value, dict):
            value = _kept_members(member.source, f"{path}/")
        else:
            value = json.dumps(member.value and "left out")
        kept.append(f"{json.dumps(member.key)}: {value}")
    return "{" + ", ".join(kept) + "}"


def variable(name: str, value: str) -> str:
    return json_keys(value) if name == "MC_TENT_CONF" and "{" in value else value


def login_file(path: str, text: str) -> str:
    """Keeps only the transport variables. Other lines become blank, because the facts give line numbers."""

    def reduced(line: str) -> str:
        if not any(name in line for name in NAMES) or len(line) > MAX_LINE:
            return ""
        # pam_env drops one pair of quotes, and knows no escapes.
        quote = "'{}'".format if path == PAM_FILE else shlex.quote
        words = [f"{name}={quote(variable(name, value))}" for name, value in set_by(path, line).items()]
        return " ".join(["export", *words]) if words else ""

    return "\n".join(map(reduced, text.splitlines()))


def assignments(text: str) -> str:
    """Keeps only the known variables and our own comments, in a file of `KEY=value` lines that no shell reads."""
    if "\0" in text:
        return "\0"
    kept = (_ASSIGNMENT.match(line) or re.fullmatch(_OUR_LINE, line) for line in text.split("\n"))
    return "\n".join(match.group() if match else "" for match in kept)


def toml_keys(text: str) -> str:
    try:
        toml = Toml("", text)
    except Refusal as error:
        # The refusal starts with the line's number.
        return "\n" * (int(re.findall(r"\d+", str(error))[0]) - 1) + "? left out: not valid TOML\n"
    lines = ["# reduced"] if text else []
    if any(map(toml.defines_inline, CRI_TABLES.values())):
        lines.append("plugins = {}")
    for table in ((), *CRI_TABLES.values(), ("crio", "runtime"), ("engine",)):
        # An imported file matters as soon as it names a table.
        if table and table[-1] in text:
            lines.append(f"[{'.'.join(map(json.dumps, table))}]")
        for key in ("version", "enable_cdi", "disabled_plugins", "imports", "cdi_spec_dirs"):
            value = toml.value(table, key)
            if value is not None:
                # An array may hold comments.
                lines.append(f"{key} = {json.dumps(toml.strings(table, key)) if value[0] == '[' else value}")
    paths, default, uses_systemd = from_toml([text])
    lines += ["[kept_cgroups]\nSystemdCgroup = true"] if uses_systemd else []
    lines += [f'[kept]\ndefault_runtime = "{default}"'] if default else []
    lines += (f"[kept.runtimes.{name}]\npath = {json.dumps(path)}" for name, path in paths.items())
    return "\n".join(lines)


def cdi_spec(text: str) -> str:
    """Replaces each unknown word with 0, which is valid in YAML and JSON. Hosts have no YAML parser."""
    return _CDI_TOKEN.sub(lambda match: match.group(1) or "0", text)
