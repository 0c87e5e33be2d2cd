"""The failed systemd units that jobs need, and why each says it failed."""

from __future__ import annotations

import re
from typing import Mapping

from .._facts.testimony import Statement
from .._host.errors import Gaps, Refusal
from .._host.tools import Runner
from .._runtimes.service import unit_of
from .statements import FAULT, HINT, TROUBLE, statement

# The pattern of a unit's whole name, its part and its kind.
_UNITS = (
    (r"(?:docker|containerd|crio|isulad|cri-docker)\.(?:service|socket)", "engine", FAULT),
    (r"(?:kubelet|k3s(?:-agent)?|rke2-\w+)\.service", "kubelet", FAULT),
    (r"(?:slurmd|munge)\.service", "slurm", FAULT),
    (r"(?i:host_sys_init|(?:ascend|davinci|hccn|npu[-_])[\w@-]*)\.service", "npu", FAULT),
    (r"(?:openibd|opensmd?|rdma[\w@-]*|nvidia-fabricmanager)\.service", "hca", FAULT),
    # These also fail on healthy hosts, over other modules.
    (r"(?:systemd-modules-load|dkms)\.service", "npu", HINT),
    (
        r"(?!(?:run|proc|sys|snap|media|var-lib-(?:docker|containerd|containers|kubelet|snapd))-).*\.mount",
        "storage",
        FAULT,
    ),
)
# What systemd itself says of every unit that fails, and a program's help text.
_ROUTINE = re.compile(
    r"^Failed to (?:start|mount) (?!.*: )|Failed with result|entered failed state|repeated too quickly|\.\w+ failed\.$"
    r"|process exited, code=|Scheduled restart|holdoff time|Consumed .* CPU time|^(?:Stopp|Mount)(?:ing|ed) |^\s|^$"
)
_START = re.compile(r"(?m)^Start(?:ing|ed) (?:[A-Z]|\S+\.service|containerd |kubelet:).*")
_FAILED = re.compile(r"(?m)^\W*(\S+) +(?:loaded|bad-setting|error) +failed\b")
_STORIES = {"failed": "it has failed", "restarting": "it keeps crashing", "stopped": "it is enabled, and stopped"}
_MAX_UNITS, _MAX_LINES = 6, 400


def read(runner: Runner, daemons: Mapping[str, str], gaps: Gaps) -> list[Statement]:
    """Also reads the `daemons` that are down. systemd does not list one as failed while it keeps restarting it."""
    systemctl = runner.files.find_program("systemctl")
    if systemctl is None:
        raise Refusal("there is no systemctl")
    listing = runner.run(systemctl, ["list-units", "--failed", "--plain", "--no-legend"]).checked().stdout
    states = {unit_of(name): state for name, state in daemons.items() if state in _STORIES}
    states.update(dict.fromkeys(_FAILED.findall(listing), "failed"))
    needed = [(name, part, kind) for pattern, part, kind in _UNITS for name in states if re.fullmatch(pattern, name)]

    def told(unit: tuple[str, str, str]) -> list[Statement]:
        name, part, kind = unit
        # container-daemon judges the other states of engines and of the kubelet, and quotes these lines.
        weight = kind if states[name] == "failed" or part == "slurm" else HINT
        causes = gaps.optional("testimony", name, lambda: _causes(runner, name))
        story = _STORIES[states[name]]
        return [statement(part, weight, name, text) for text in [f"{story}: {one}" for one in causes or ()] or [story]]

    return [one for own in runner.each(told, needed[:_MAX_UNITS]) for one in own]


def _causes(runner: Runner, name: str) -> list[str]:
    """Returns the program's own errors. In one attempt, the first is often the cause and the last its effect."""
    program = runner.files.find_program("journalctl")
    if program is None:
        return []
    output = runner.run(program, ["-b", "-q", "--no-pager", "-o", "cat", "-n", _MAX_LINES, "-u", name]).checked().stdout
    parts = _START.split(output)
    attempts = ([line for line in part.split("\n") if not _ROUTINE.search(line)] for part in reversed(parts))
    lines = next(filter(None, attempts), [])
    errors = list(filter(TROUBLE.search, lines)) or lines[-1:]
    return list(dict.fromkeys(errors[:1] + errors[-1:] if len(parts) > 1 else errors[-2:]))
