"""The texts of the files that the role transport writes. An empty text stands for no file."""

from __future__ import annotations

from collections.abc import Mapping

from .._plan.held import HEADING, SIGNATURE
from .desired import Transport


def _assignments(values: Mapping[str, str]) -> str:
    return "".join(f"{name}={value}\n" for name, value in values.items())


def source_ports(wanted: Transport) -> str:
    if not wanted.source_ports:
        return ""
    return (
        f"# {SIGNATURE} for epoch {wanted.state.epoch}. The playbook reroll_paths draws new ports.\n"
        f"0.0.0.0,0.0.0.0={','.join(map(str, wanted.source_ports))}\n"
    )


def environment(wanted: Transport) -> str:
    usage = "# Load it with `set -a; . FILE; set +a`, systemd's EnvironmentFile, or --env-file."
    return f"{HEADING}\n{usage}\n{_assignments(wanted.environment)}"


def ucx_section(wanted: Transport) -> str:
    if not wanted.ucx_section:
        return ""
    reason = "# A section of its own, so that no CPU filter above hides these keys."
    return f"{reason}\n[npufleet]\n{_assignments(wanted.ucx_section)}"
