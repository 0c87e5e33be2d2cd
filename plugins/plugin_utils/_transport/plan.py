"""The plan of the role transport."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from ...module_utils._host.edits import json_text
from ...module_utils._host.errors import Refusal
from ...module_utils._transport import paths
from .._cdi import layout, mark, specs
from .._fleet.host import Host
from .._plan.held import is_foreign
from .._plan.plan import Change, Plan
from . import diversity, drift, strays, texts
from .desired import RDMA_SPEC, Transport, desired
from .state import has_run, written_environment


class _File(NamedTuple):
    path: str
    # If it gives no text, the file is removed.
    text: Callable[[Transport], str]
    # Lists the differences that matter. Without it, any difference is drift.
    meaning: Callable[[Host, Transport], Iterable[Change]] | None = None


_FILES = (
    _File(paths.SOURCE_PORT_FILE, texts.source_ports, drift.source_ports),
    _File(paths.ENV_FILE, texts.environment, drift.environment),
)


def managed_paths(host: Host) -> list[str]:
    """Returns each path that the role may change, also where the plan is refused."""
    own = (paths.STATE_FILE, paths.TENT_FILE, paths.MATRIX_FILE, *(file.path for file in _FILES))
    return [*own, host.system["transport"]["ucx"]["conf_path"], RDMA_SPEC]


def is_managed(host: Host) -> bool:
    return host.settings["transport_devices"] is not None or has_run(host)


def plan(host: Host, advance: bool = False) -> Plan:
    """Returns the plan. `advance` draws the paths of the next epoch, and changes nothing else."""
    if not (host.has_npus or host.hcas or has_run(host)):
        return Plan()
    if advance and not has_run(host):
        return Plan(["the transport role has not run here, so there is nothing to re-roll"])
    text = host.system["transport"]["files"][paths.ENV_FILE]
    try:
        wanted = desired(host, advance)
        if advance and (desired(host).environment != written_environment(host) or strays.in_environment(text)):
            raise Refusal(f"{paths.ENV_FILE} has drifted, so a re-roll would change more than paths. Run converge")
    except Refusal as error:
        change = Change(str(error), "The transport settings cannot be planned", fix="Correct what the evidence names.")
        return Plan([f"no transport file was changed: {error}"], changes=[change])

    found = Plan(notes=wanted.filters.notes)
    if advance:
        found.effects = diversity.reroll_notes(host, wanted.environment, bool(wanted.source_ports))
    if not has_run(host):
        mark.plan_beside_transport(host, found)
    _plan_files(host, wanted, found)
    if not (text or "").strip():
        found.changes = [Change(f"{paths.ENV_FILE} is absent or empty", "The transport settings have not been written")]
    for path in _foreign_files(host, found):
        found.set_aside(path)
        if not host.settings["transport_quarantine"]:
            found.problems.append(f"{path} is not ours. Set transport_quarantine: true to move it aside")
    return found


def _foreign_files(host: Host, found: Plan) -> list[str]:
    """Returns others' files that the plan would replace or remove. After the first run, our folder is all ours."""
    held, spec = host.system["transport"]["files"], specs.specs_of(host).get(RDMA_SPEC)
    is_first = not has_run(host)
    foreign = [entry["path"] for entry in found.files if is_first and is_foreign(held.get(entry["path"]))]
    return [*foreign, RDMA_SPEC] if spec and not spec.is_ours else foreign


def _plan_files(host: Host, wanted: Transport, found: Plan) -> None:
    transport, filters = host.system["transport"], wanted.filters
    # The epoch goes first, so that the next run completes a re-roll that was cut short.
    found.write(host, paths.STATE_FILE, wanted.state.text(), [Change(f"{paths.STATE_FILE} differs")])
    if filters.tent_keys is not None:
        base = transport["site_tent"]["path"] if transport["site_tent"] and filters.variables else None
        found.files.append({"path": paths.TENT_FILE, "json_keys": filters.tent_keys, "json_base": base})
        found.changes += drift.tent(host, filters.tent_keys, base)
        matrix = json_text(filters.matrix) if filters.matrix else ""
        found.write(host, paths.MATRIX_FILE, matrix, drift.matrix(host, wanted))
    for path, text, meaning in _FILES:
        found.write(host, path, text(wanted), meaning(host, wanted) if meaning else None)
    section = texts.ucx_section(wanted)
    if section or transport["ucx"]["section"] is not None:
        found.files.append({"path": transport["ucx"]["conf_path"], "section": section})
    found.changes += drift.ucx(host, wanted)
    if transport["ucx"]["section"] != (section or None):
        found.changes.append(Change("our section of ucx.conf differs", is_minor=True))
    found.write(host, RDMA_SPEC, layout.text_of(wanted.spec), drift.spec(host, wanted))
