"""The remedies that are a vendor tool's work. The caller has drained the whole host."""

from __future__ import annotations

import re
from dataclasses import replace

from .._hccn.tool import HccnTool
from .._host.errors import Gaps, Refusal, excerpt
from .._host.tools import Runner
from .._npu.install import locate

_PROMPT = re.compile(r".*(may cause a system hang|\(Y/N\)|\[y/n\]).*\n")
_SUCCESS = re.compile(r"Reset \w+ successfully")
# With "in this SMP system" before the comma, it means only some of the host's chips.
_WHOLE_HOST = "will reboot all devices,"


def reset(runner: Runner, addresses: list[list[str]]) -> None:
    install = locate(runner.files, Gaps())
    program = runner.files.program(*install.npu_smi_paths)
    if program is None:
        raise Refusal(f"there is no {install.npu_smi_paths[0]}")
    runner = replace(runner.with_libraries(install.library_folders), replies="y\ny\n")
    for address in addresses:
        # In-band, since the other way needs a BMC and ipmitool.
        answer = runner.run(program, ["set", "-t", "reset", *address, "-m", "1"])
        if answer.status or not _SUCCESS.search(answer.stdout):
            said = excerpt(_PROMPT.sub("", answer.text)) or "no output"
            raise Refusal(f"`{answer.command}` exited with {answer.status}: {said}")
        if _WHOLE_HOST in answer.stdout:
            return


def restore(runner: Runner, ports: list[int]) -> None:
    """Gives ports the settings of hccn.conf, as a boot does."""
    install = locate(runner.files, Gaps())
    tool = HccnTool(runner.with_libraries(install.library_folders), install)
    for port in ports:
        tool.change("-i", port, "-cfg", "recovery")
