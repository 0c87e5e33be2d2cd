"""What a bundle keeps of each tool's output. Addresses in their usual forms are replaced afterwards."""

from __future__ import annotations

import re

from .._hccn.output import DATE
from .._runtimes.engines import NO_ANSWER
from . import container_stack, software, state_files
from .addresses import is_address
from .names import Names, masked

_NAMED = re.compile(
    r"((?:Serial(?: Number| No\.?)?|\bSN|Die ID|Process name)[ \t]*:[ \t]*)(?!NA\s*$)(.*?)(?=\s+Process memory|\s*$)",
    re.IGNORECASE | re.MULTILINE,
)


def reduced(command: str, stdout: str, stderr: str, names: Names) -> tuple[str, str]:
    words = command.split()
    if words[0] in ("npu-smi", "hccn_tool"):
        return _vendor_text(words, stdout, names), _vendor_text(words, stderr, names)
    if words[0] == "ucx_info":
        stdout = "".join(re.findall(r"(?:Library version: |UCT version=)\S+\s|UCX_\w*ROCE_RANDOM_PATH=\w*\s", stdout))
    for subject in (software, container_stack, state_files):
        stdout = subject.output(words, stdout, names)
    # A runtime's complaint may quote its configuration.
    return stdout, stderr and " ".join([*NO_ANSWER.findall(stderr), "left out\n"])


def _vendor_text(words: list[str], text: str, names: Names) -> str:
    if "-lldp" in words:
        return _lldp(text, names)
    if "info-vnpu" in words:
        return re.sub(r"\b[0-9a-f]{12}\b", "0" * 12, text)
    if "-tls" in words:
        # Every field of a certificate but its small numbers and its dates.
        return re.sub(
            rf"(?<=\w\[)(?!\d{{1,4}}\]|{DATE} GMT\]\s*?(?:\n|$)).*(?=\])", lambda match: masked(match.group()), text
        )
    chips, *processes = re.split(r"(?i)(\| *Process name.*)", text, maxsplit=1)
    if processes:
        cell = r"(?<=\|)(?! *No running processes)( *)([^|\n]*[^\W\d][^|\n]*?)(?= *\|)"
        processes[1] = re.sub(cell, lambda match: match[1] + names.stand_in(match[2]), processes[1])
    return _NAMED.sub(lambda match: match[1] + names.stand_in(match[2]), "".join([chips, *processes]))


def _lldp(text: str, names: Names) -> str:
    """Hides all but the titles and the port's name, since a switch may say anything about itself."""
    lines, title = [], None
    for line in text.split("\n"):
        indent, label, value = re.findall(r"(\s*)((?:MAC|Ifname|Local|IPv[46]): )?(.*)", line)[0]
        if not indent and line.rstrip().endswith(" TLV"):
            title = line.rstrip()
        elif title in ("Chassis ID TLV", "System Name TLV") or (title == "Port ID TLV" and label != "Ifname: "):
            value = value if is_address(value.strip()) else names.stand_in(value)
        elif title not in (None, "Port ID TLV", "Maximum Frame Size TLV"):
            value = masked(value)
        lines.append(indent + label + value)
    return "\n".join(lines)
