"""The playbook support_bundle."""

from __future__ import annotations

import shutil

from ...module_utils._host.errors import Refusal
from .._fleet.host import Host
from .._fleet.play import Play
from .._fleet.probes import probe_again
from .._fleet.settings import HOST_ROLES, Settings, agreed
from .._support.archive import BundleSettings, folder_of, limit_of, save_bundle
from .._support.queries import queries_for
from .step import Result, fleet_step, host_step

_MAX_UNNAMED = 16


@fleet_step
def check(play: Play) -> Result:
    """Keeps a run from filling the controller's disk."""
    count, is_named = len(play.hosts), play.variables.get("ansible_limit") or play.variables.get("npufleet_hosts")
    if count > _MAX_UNNAMED and not is_named:
        raise Refusal(f"This would save {count} bundles. Name the hosts with --limit, or add -e npufleet_hosts=all")
    settings = agreed(play.preflight(BundleSettings, ("probe", "repair")), BundleSettings)
    need, folder = count * limit_of(settings["npufleet_bundle_mib"]), folder_of(settings)
    free = shutil.disk_usage(next(place for place in (folder, *folder.parents) if place.exists())).free
    if need > free // 2:
        raise Refusal(
            f"The bundles may take {need >> 20} MiB, which is more than half of the {free >> 20} MiB that are free for"
            f" {folder}. Name fewer hosts, lower npufleet_bundle_mib, or give another npufleet_report_dir"
        )
    return {}


@host_step
def save(play: Play) -> Result:
    settings = play.read(BundleSettings)
    # As in check mode, the probe never makes the TLS query that writes.
    host = probe_again(Host(play.host_name, play.read_checked(Settings, HOST_ROLES)), play.call, check_mode=True)
    if not play.is_check:
        return {"notes": [f"{save_bundle(host, play.call, settings)}: read it before you share it"]}
    tools = ", ".join(tool for tool, own in queries_for(host).items() if own)
    what = f"the facts, the NPUs' processes, the answers of {tools}, the export of msnpureport, and logs"
    place = f"at most {settings['npufleet_bundle_mib']} MiB in {folder_of(settings)}"
    return {"notes": [f"A real run would save {place}: {what}"]}
