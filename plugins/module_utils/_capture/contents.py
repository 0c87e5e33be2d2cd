"""What a bundle keeps of each file, by its path. Addresses in their usual forms are replaced afterwards."""

from __future__ import annotations

import posixpath
import re

from .._hccn import conf
from .._host.cdi_files import FOLDERS, MARK, VENDORS
from .._probe.npu import HOST_RANKTABLE
from .._repair import records
from .._runtimes import flags
from .._transport import paths
from .._transport.environment import NCCL_FILE, PAM_FILE
from . import configs, container_stack, software, state_files
from .addresses import Addresses, is_address
from .names import Names, masked

_RANKTABLE_WORDS = ("version", "status", "topo_file_path", "net_type", "addr_type", "plane_id")


def reduced(path: str, text: str, names: Names, addresses: Addresses) -> str:
    for subject in (software, container_stack, state_files):
        kept: str | None = subject.reduced(path, text, names)
        if kept is not None:
            return kept
    if path.startswith(("/proc/", "/sys/")):
        return _kernel_file(path, text, names, addresses)
    if path == records.PATHS["fences"]:
        return re.sub(r'("(?:reason|serial)":\s*)"(?:\\.|[^"\\])*"', r'\1"left out"', text)
    if path == "/etc/hostname":
        return names.stand_in(text.strip())
    if path == conf.PATH:
        return re.sub(r"#.*|^[^=\n]*$", lambda match: masked(match.group()), text, flags=re.MULTILINE)
    if path == HOST_RANKTABLE:
        return _ranktable(text, names)
    if path.endswith(("install.info", "/version.info", "/davinci.conf")):
        return re.sub(r"(?i)((?:user|group)\w*=)(\S+)", lambda match: match[1] + names.stand_in(match[2]), text)
    if path in (MARK, paths.STATE_FILE, paths.MATRIX_FILE, paths.SOURCE_PORT_FILE) or path.startswith("/run/npufleet/"):
        return text
    if posixpath.dirname(path) in FOLDERS:
        return configs.cdi_spec(text) if any(name in path + text for name in VENDORS) else ""
    if path == PAM_FILE or path.endswith(".sh"):
        return configs.login_file(path, text)
    if path in (NCCL_FILE, paths.ENV_FILE) or path.endswith("/ucx.conf"):
        return configs.assignments(text)
    if path.startswith(("/etc/containerd/", "/etc/crio/", "/etc/containers/")) or path.endswith(".toml"):
        return configs.toml_keys(text)
    # The site's TENT file may be anywhere, and a file that a new probe reads must not leave the host whole.
    return configs.json_keys(text)


def _ranktable(text: str, names: Names) -> str:
    """Replaces the names in a ranktable. It works on the text, since a broken table is the one to learn from."""

    def pair(match: re.Match[str]) -> str:
        before, key, value = match.groups()
        plain = key in _RANKTABLE_WORDS or is_address(value) or re.fullmatch(r"-?\d{1,10}", value)
        return before + (value if plain else names.stand_in(value.replace("\\", "")))

    return re.sub(r'("([^"\n]*)"\s*:\s*")((?:\\.|[^"\\\n])*)', pair, text)


def _kernel_file(path: str, text: str, names: Names, addresses: Addresses) -> str:
    name = posixpath.basename(path)
    header, *lines = text.split("\n")
    rows = [row for row in map(str.split, lines) if len(row) > 7]
    if name == "comm":
        return names.stand_in(text)
    if path == "/proc/cmdline":
        return " ".join(re.findall(r"(?<!\S)(?:modprobe\.|module_)blacklist=[\w,-]+", text))
    if name == "cmdline":
        return flags.reduced(text)
    if name == "fib_trie":
        return "\n".join(re.findall(r"[\d.]+\s+/32 host LOCAL", text))
    if name == "route":
        for row in rows:
            row[1:3] = addresses.route_word(row[1], row[7]), addresses.route_word(row[2])
    elif name in ("tcp", "tcp6"):
        # Listeners' ports alone: no peers, owners or bound addresses.
        rows = [["0:", f"0:{row[1].rpartition(':')[2]}", "0:0", "0A", *"0000"] for row in rows if row[3] == "0A"]
    else:
        return text
    return "\n".join([header, *map(" ".join, rows)])
