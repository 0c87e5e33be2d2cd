"""Writes an inventory source for the fleet as it is."""

from __future__ import annotations

import difflib
import gc
import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from ...module_utils._host.errors import Refusal
from ...module_utils._host.writing import file_diff
from .._adopt.adoption import adopt
from .._adopt.source import CABLES, FLEET, POINTER, EarlierSource
from .._fleet.commands import command, this_run
from .._fleet.files import remove_on_controller, write_on_controller
from .._fleet.host import Host
from .._fleet.play import Play
from .._fleet.settings import FleetSize, Settings
from .._fleet.text import counted, printable
from .._report.tower import partial_view
from .export import ExportSettings, hosts_to_export, old_text
from .step import Result, fleet_step

# In the order of writing. The last one shows that the source is whole.
_FILES = (CABLES, POINTER, FLEET)
_MAX_DIFF_LINES = 60


@fleet_step
def write(play: Play) -> Result:
    """Never replaces a source. Even one without edits may be the only record of what a host has lost since."""
    # A fleet's facts are millions of objects that live until the worker ends.
    gc.disable()
    settings, earlier = play.read(ExportSettings), EarlierSource(play.inventory_files)
    hosts = _with_site_settings(play, hosts_to_export(play, settings), earlier)
    is_slice = bool(partial_view(play.variables, play.read(FleetSize)["gate_fleet_size"]))
    found = adopt(hosts, play.outside, set(play.variables["groups"]) - earlier.groups, sees_all=not is_slice)

    reports = Path(settings["npufleet_report_dir"]).absolute()
    # A copy in the site's repository takes the place of the first one.
    folder = min(earlier.folders, default=reports / "adopted")
    old, new = {name: old_text(folder / name) for name in _FILES}, {name: found.files.get(name) for name in _FILES}
    is_first = not (earlier.folders or old[FLEET]) and all(old[name] in (None, new[name]) for name in _FILES)
    proposal = reports / ("partial/adopted" if play.outside or is_slice else "adopted.new")
    while proposal.resolve() in earlier.folders:
        proposal = proposal.with_name(f"{proposal.name}.new")
    wanted = {folder / name: new[name] for name in _FILES} if is_first else {}
    wanted.update({proposal / name: None if is_first or old == new else new[name] for name in _FILES})
    changes = {path: before for path in wanted if (before := old_text(path)) != wanted[path]}
    for path in () if play.is_check else changes:
        if text := wanted[path]:
            write_on_controller(path, text)
        else:
            remove_on_controller(path)

    lines = [f"Adoption of {counted(len(hosts), 'host')} in {folder}", *found.remarks]
    if not is_first:
        lines += _differences(old, new, proposal, is_narrow=bool(play.outside or is_slice))
    if not (is_first and play.is_check):
        lines.append(f"Next: {_gate_command(play, None if earlier.folders else folder)}")
    return {
        "changed": bool(changes),
        "changed_paths": list(map(str, changes)),
        "diff": [file_diff(str(path), before, wanted[path]) for path, before in changes.items()],
        "summary": lines,
    }


def _with_site_settings(play: Play, hosts: list[Host], earlier: EarlierSource) -> list[Host]:
    read = {host.name: host for host in hosts if not host.failure}
    if not read:
        raise Refusal(f"No host could be read, so nothing was written. {hosts[0].name}: {hosts[0].failure}")
    if earlier.is_in_use:
        own = play.each(read, lambda: play.read(Settings, earlier.blanks(play.host_name, play.variables)))
        for name, settings in own.items():
            read[name].settings = settings
    return hosts


def _differences(
    old: dict[str, str | None], new: dict[str, str | None], proposal: Path, is_narrow: bool
) -> Iterator[str]:
    if old == new:
        yield "The files are up to date"
        return
    yield f"WARN The files are left as they are. What this run found differs, and goes to {proposal}"
    for name in reversed(_FILES):
        before, after = ((texts[name] or "").splitlines() for texts in (old, new))
        diff = list(difflib.unified_diff(before, after, f"kept/{name}", f"found/{name}", n=2, lineterm=""))
        yield from (f"    {printable(line)}" for line in diff[:_MAX_DIFF_LINES])
        if diff[_MAX_DIFF_LINES:]:
            yield f"    and {counted(len(diff) - _MAX_DIFF_LINES, 'more line')}"
    yield (
        "This run saw only some hosts, so copy single lines" if is_narrow else "Copy the lines or files that are right"
    )


def _gate_command(play: Play, folder: Path | None) -> str:
    """Returns the gate's command, with this run's inventory and the folder."""
    pattern = play.variables.get("npufleet_hosts")
    text = command("gate", **({"npufleet_hosts": play.templated(pattern)} if pattern else {}))
    if folder is None:
        return text
    # The first -i replaces the inventory of ansible.cfg.
    has_option = any(flag in ("-i", "--inventory", "--inventory-file") for flag, __ in this_run().options)
    sources = [] if has_option else list(play.variables.get("ansible_inventory_sources", ()))
    sources.append(os.path.relpath(folder) if folder.is_relative_to(Path.cwd()) else str(folder))
    added = shlex.join(word for source in sources for word in ("-i", str(source)))
    return text.replace(" npufleet.ascend.gate", f" {added} npufleet.ascend.gate", 1)
