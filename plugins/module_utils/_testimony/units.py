"""The failed systemd units that jobs need, and why each says it failed."""

from __future__ import annotations

import re
from typing import Mapping

from .._facts.testimony import Statement
from .._host.errors import Gaps, Refusal
from .._host.tools import Runner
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
# What systemd itself says of every unit that fails.
_ROUTINE = re.compile(
    r"Failed to (?:start|mount) [A-Z/]|Failed with result|entered failed state|repeated too quickly"
    r"|\.\w+ failed\.$|process exited, code=|Scheduled restart|holdoff time|^(?:Start|Stopp|Mount)(?:ing|ed) "
)
_FAILED, _CRASHING = "it has failed", "it keeps crashing"
_MAX_UNITS, _MAX_LINES = 6, 40


def read(runner: Runner, daemons: Mapping[str, str], gaps: Gaps) -> list[Statement]:
    """Also reads the `daemons` that keep crashing. systemd restarts those, so it never lists them as failed."""
    systemctl = runner.files.find_program("systemctl")
    if systemctl is None:
        raise Refusal("there is no systemctl")
    listing = runner.run(systemctl, ["list-units", "--failed", "--plain", "--no-legend"]).checked().stdout
    stories = {
        f"{name.replace('-', '')}.service": _CRASHING for name, state in daemons.items() if state == "restarting"
    }
    stories.update(
        dict.fromkeys(re.findall(r"(?m)^\W*(\S+) +(?:loaded|bad-setting|error) +failed\b", listing), _FAILED)
    )
    needed = [(name, part, kind) for pattern, part, kind in _UNITS for name in stories if re.fullmatch(pattern, name)]

    def with_cause(unit: tuple[str, str, str]) -> Statement:
        name, part, kind = unit
        cause = gaps.optional("testimony", name, lambda: _cause(runner, name))
        # container-daemon reports a crashing one, and quotes this.
        weight = kind if stories[name] == _FAILED else HINT
        return statement(part, weight, name, ": ".join(filter(None, (stories[name], cause))))

    return runner.each(with_cause, needed[:_MAX_UNITS])


def _cause(runner: Runner, name: str) -> str | None:
    """Returns the program's own last error, or else its last words."""
    program = runner.files.find_program("journalctl")
    if program is None:
        return None
    output = runner.run(program, ["-b", "-q", "--no-pager", "-o", "cat", "-n", _MAX_LINES, "-u", name]).checked().stdout
    lines = [line for line in output.split("\n") if line.strip() and not _ROUTINE.search(line)]
    return next(reversed([*lines, *filter(TROUBLE.search, lines)]), None)
