"""What a bundle keeps of the files that tell the host's state."""

from __future__ import annotations

import fnmatch
import re

from .._state import firewall, firewalld, packet_filters, resources
from .._state.devices import CONTAINER_ID
from .addresses import is_address
from .names import Names

_RULE_FILES = (*firewall.UFW_FILES, *firewall.IPTABLES_FILES.values(), *firewall.NFTABLES_FILES)
_SETTING_FILES = (firewall.UFW_SWITCH, firewall.UFW_DEFAULTS, firewalld.SETTINGS)
_RULE_WORDS = re.compile(
    r"[\d:,-]+|--?[a-z-]+|-A|ufw-[a-z-]+|INPUT|ACCEPT|DROP|REJECT|RETURN|COMMIT|NEW|filter|tcp|udp|all|ipv[46]"
    r"|table|chain|type|hook|input|policy|accept|drop|reject|with|jump|goto|vmap|counter|packets|bytes|log|prefix"
    r"|comment|ip6?|arp|bridge|icmp(?:v6)?|igmp|th|dport|saddr|ct|state|new|meta|l4proto|protocol"
    r"|zone|target|interface|service|port|value|rule|family|source|address|invert|destination|audit"
    r"|FORWARD|forward|return|(?:NF)?QUEUE|queue|sctp|dccp|status|dnat|nfproto|flags|dormant"
    r"|inet|nat|priority|(?i:established|related|invalid)"
)
# Interfaces, services and included files stay, since the bundle has them under these names.
_RULE_TOKEN = re.compile(
    r'((?:-i|\biif(?:name)?|\binclude)\s+(?:\{[^}]*\}|\S+)|\bname=\S+|[\w.*-]+"?(?= : (?:accept|drop|jump|goto)))'
    r"|(?!:[A-Za-z])[\w.:-]+"
)
_BOOT_LINE = re.compile(
    r"((?:menuentry|submenu|title|set default=|saved_entry=|next_entry=).*|linux(?:16|efi)?\s+\S+|blscfg\b|\}$)"
    r"|[^#].*\{$"
)


def reduced(path: str, text: str, names: Names) -> str | None:
    """Returns what a bundle keeps of the file, or None for a file of another kind."""
    if path.startswith("/proc/"):
        return _process_file(path, text, names)
    if path == "/etc/hosts":
        rows = filter(None, (line.partition("#")[0].split() for line in text.splitlines()))
        return "\n".join(" ".join(word if is_address(word) else names.stand_in(word) for word in row) for row in rows)
    if path.endswith(".pid"):
        return "".join(re.findall(r"^\d+", text))
    if path.startswith("/etc/security/limits."):
        limits = resources.LIMIT.findall(text)
        return "\n".join(" ".join([who if who == "root" else names.stand_in(who), *rest]) for who, *rest in limits)
    if path.endswith("/modules.dep"):
        # Its reader has kept only the NPU modules.
        return text
    if path.startswith("/boot/"):
        return _boot_file(text)
    if path in _SETTING_FILES:
        return "\n".join(
            re.findall(r"""(?m)^(?:ENABLED|DEFAULT_INPUT_POLICY|DefaultZone|FirewallBackend) *= *[\w"'-]*""", text)
        )
    if path.endswith(firewalld.DEFAULTS):
        return "\n".join(match[0] for match in firewalld.DEFAULT_BACKEND.finditer(text))
    if any(fnmatch.fnmatch(path, pattern) for pattern in firewalld.CONNECTIONS):
        return "\n".join(map("=".join, firewalld.CONNECTION_KEY.findall(text)))
    if path in _RULE_FILES or path.startswith((*firewalld.FOLDERS, "/etc/nftables")) or path.endswith(".nft"):
        return _rules(text, names)
    return None


def output(words: list[str], stdout: str, names: Names) -> str:
    """Returns what a bundle keeps of a command's output. That of another command stays as it is."""
    if words[0] == "getent":
        # Without the canonical name, whose domain the bundle may not know.
        return re.sub(r"[ \t].*", "", stdout)
    if words[0] == "nft":
        # In a listing, # starts a match that nft cannot show, and the rule goes on after it.
        return _rules("".join(packet_filters.nftables_tables(stdout)).replace("#", "?"), names)
    if words[0].startswith(("iptables-", "xtables-")):
        return _rules(stdout, names)
    return stdout


def _process_file(path: str, text: str, names: Names) -> str | None:
    if path == "/proc/sys/kernel/hostname":
        return names.stand_in(text)
    if path == "/proc/uda/namespace_node":
        return re.sub(r"(?<=identify )\w+|(?<=namespace )\w+", "0", text)
    if path.endswith("/cgroup"):
        return "0::/" + "0" * 64 if CONTAINER_ID.search(text) else "0::/"
    if path == "/proc/swaps":
        return re.sub(r"(?m)^/\S*", "/swap", text)
    if path == "/proc/1/mounts":
        rows = (row for row in map(str.split, text.splitlines()) if len(row) > 3)
        used = (row for row in rows if any(f"{one}/".startswith(row[1].rstrip("/") + "/") for one in resources.FOLDERS))
        return "\n".join(f"none {row[1]} none {row[3][:2]}" for row in used)
    return None


def _boot_file(text: str) -> str:
    """Keeps the menu's shape and its choice, and drops the kernels' arguments and GRUB's passwords."""
    lines = (_BOOT_LINE.match(line.strip()) for line in text.splitlines())
    kept = "\n".join(match[1] or "{" for match in lines if match)
    return re.sub(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", "uuid", kept)


def _rules(text: str, names: Names) -> str:
    def word(match: re.Match[str]) -> str:
        is_kept = match[1] or _RULE_WORDS.fullmatch(match[0]) or is_address(match[0])
        return match[0] if is_kept else re.sub(r"^\d", "x", names.stand_in(match[0]))

    comments = r"""<\?.*?\?>|<!--.*?-->|<(short|description)>.*?</\1>|#[^\n]*|(?<=comment )"[^"\n]*(?=")"""
    bare = re.sub(comments, lambda match: '"' if match[0].startswith('"') else "", text, flags=re.DOTALL)
    return _RULE_TOKEN.sub(word, bare)
