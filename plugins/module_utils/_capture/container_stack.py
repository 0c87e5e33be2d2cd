"""What a bundle keeps of the files and outputs that tell of the container stack."""

from __future__ import annotations

import json
import re

from .._host.errors import Refusal
from .._runtimes import flags
from .._runtimes.engines import DOCKER_LINES, NO_ANSWER
from .._state import kubelet, vendor_runtime
from .names import Names


def reduced(path: str, text: str, names: Names) -> str | None:
    """Returns what a bundle keeps of the file, or None for a file of another kind."""
    if path == vendor_runtime.MOUNT_LIST:
        return "".join(f"{line if vendor_runtime.LOCAL_MOUNT.fullmatch(line) else ''}\n" for line in text.splitlines())
    if path.endswith(vendor_runtime.RECORD):
        return "\n".join(re.findall(r"(?m)^(?:version|injection-mode)=[\w.-]*", text))
    if path == kubelet.FLAGS_FILE:
        return flags.reduced(text)
    if path == kubelet.CHECKPOINT:
        try:
            return json.dumps({"Data": {"RegisteredDevices": {"npu": [""] * kubelet.registered_npus(text)}}})
        except Refusal:
            return "{ left out: no JSON object"
    # The kubelet's flags may name any file.
    return "\n".join(map(": ".join, kubelet.SETTING.findall(text))) or None


def output(words: list[str], stdout: str, names: Names) -> str:
    """Returns what a bundle keeps of a command's output. That of another command stays as it is."""
    if words in (["docker", "info"], ["ctr", "version"]):
        return "\n".join([*(line.group() for line in DOCKER_LINES.finditer(stdout)), *NO_ANSWER.findall(stdout)])
    return flags.reduced(stdout) if "--property=ExecStart" in words else stdout
