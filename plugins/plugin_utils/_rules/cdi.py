"""Rules about CDI specs and the runtimes that read them."""

from __future__ import annotations

import posixpath
from collections import defaultdict

from .._cdi import npu
from .._cdi.drift import drift, site_faults
from .._cdi.plan import plan
from .._cdi.specs import specs_of
from .._fleet.host import Host
from .._fleet.text import listed
from .drift import drift_of
from .engine import FAIL, WARN, Hit, LeftOut, Outcome, RuleSet, npus, unconfirmed
from .links import uses_fabric

RULES = RuleSet(about=npus, reads=("system.cdi_specs", "npu.devices"), fixed_by=("cdi", "hccn", "ranktable", "driver"))


def _runs_containers(host: Host) -> bool:
    expected = host.expected["containers"]
    return bool("cdi_state" in host.settings["given"] or (host.system["runtimes"] if expected is None else expected))


@RULES.for_host(
    "cdi-missing",
    "Run converge, or set cdi_state: absent where containers get their NPUs otherwise.",
    remedy="converge",
    declared=("cdi_state", "npufleet_expect.containers"),
)
def _missing(host: Host) -> Outcome:
    """A host with NPUs lacks `/etc/cdi/huawei.com-npu.yaml`. It warns if another file defines the kind.
    Left out on a host without a container runtime, unless `cdi_state` or `npufleet_expect.containers` asks for it."""
    if not host.has_npus:
        return
    others = [spec.path for spec in specs_of(host).values() if spec.kind == npu.KIND]
    if not npu.wants_spec(host):
        yield LeftOut("cdi_state is absent")
    elif npu.PATH in specs_of(host):
        return
    elif not _runs_containers(host):
        yield LeftOut("the host has no container runtime, or npufleet_expect.containers is false")
    elif host.errors("cdi"):
        yield unconfirmed("The CDI spec", host.errors("cdi"))
    elif others:
        fix = "Keep it and set cdi_state: absent, or remove it and run converge."
        yield Hit("Another program's CDI spec serves the NPUs, and is not checked", listed(others), WARN, fix)
    else:
        yield Hit("There is no CDI spec for the NPUs", f"{npu.PATH} does not exist")


@RULES.for_host(
    "cdi-stale",
    "Run converge.",
    remedy="converge",
    declared=("cdi_state", "cdi_driver_mount", "cdi_mount_rootinfo", "cdi_extra_mounts"),
)
def _stale(host: Host) -> Outcome:
    """The NPU spec does not parse, names what is gone, lacks a device or mount, or mounts what would break a job.
    The site's own spec fails only if it cannot work, or offers a fenced NPU. Its other differences warn."""
    specs = specs_of(host)
    for other in specs.values():
        if other.kind == npu.KIND and other.path != npu.PATH and other.missing_paths:
            evidence = f"{other.path} names {listed(other.missing_paths, 4)}, which the host does not have"
            yield Hit("Another program's CDI spec is stale", evidence, fix="Remove it, or have it written again.")
    spec = specs.get(npu.PATH)
    faults = list(site_faults(host, spec)) if spec and not spec.is_ours else []
    fix = "Correct it, or run converge with cdi_state: present and cdi_quarantine: true."
    if spec and spec.is_ours:
        yield from drift_of(plan(host))
        for extra in host.settings["cdi_extra_mounts"]:
            if npu.wants_spec(host) and extra["host_path"] not in host.system["existing_paths"]:
                fix = "Create it and run converge, or correct cdi_extra_mounts."
                yield Hit("Containers lack a declared mount", f"{extra['host_path']} does not exist", WARN, fix)
    elif faults:
        yield Hit("The site's own CDI spec is not usable", f"{npu.PATH}: {'; '.join(faults)}", fix=fix)
    elif spec and npu.wants_spec(host):
        fix = "Keep it and set cdi_state: absent, or run converge with cdi_quarantine: true."
        for change in drift(host, spec):
            yield Hit("The site's own CDI spec differs from ours", change.evidence, WARN, fix)


@RULES.for_host("cdi-conflict", "Remove one of the files, or stop the program that writes it.")
def _conflict(host: Host) -> Outcome:
    """Two specs in one folder define a device, so runtimes drop it. Warns where `/var/run/cdi` overrides `/etc/cdi`."""
    owners: dict[str, list[str]] = defaultdict(list)
    for spec in specs_of(host).values():
        for name in dict.fromkeys(spec.names):
            owners[f"{spec.kind}={name}"].append(spec.path)
    devices: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for device, paths in owners.items():
        if len(paths) > 1:
            devices[tuple(paths)].append(device)
    for files, names in devices.items():
        same_folder = len({posixpath.dirname(path) for path in files}) < len(files)
        message = (
            "Two CDI specs define one device, so runtimes drop it" if same_folder else "A CDI spec overrides another"
        )
        yield Hit(message, f"{listed(files, 4, ' and ')}: {listed(names, 2)}", FAIL if same_folder else WARN)


@RULES.for_host(
    "cdi-address-source", "Run converge, or have the spec's own generator mount hccn_tool.", remedy="converge"
)
def _address_source(host: Host) -> Outcome:
    """An NPU spec gives containers neither `hccn_tool` nor an `hccn.conf` with addresses.
    It warns of the site's own spec on a host that does not use the device fabric."""
    tool = f"{npu.driver_folder(host)}/tools/hccn_tool"
    file = host.npu["hccn_conf"]
    sources = [path for path in (tool, "/usr/bin/hccn_tool") if path in host.npu["container_paths"]["mounts"]]
    sources += [file["path"]] if "address_" in (file["text"] or "") else []
    for spec in specs_of(host).values():
        if host.ports and spec.kind == npu.KIND and not any(map(spec.exposes, sources)):
            evidence = f"{spec.path} exposes neither {tool} nor addresses in {file['path']}"
            severity = FAIL if spec.is_ours or uses_fabric(host) else WARN
            yield Hit("A container has no way to learn its device address", evidence, severity)


@RULES.for_host(
    "cdi-runtime",
    "Run converge with cdi_configure_runtimes and cdi_allow_restart, or upgrade the runtime.",
    reads=("system.runtimes",),
)
def _runtime(host: Host) -> Outcome:
    """Warns of an installed container runtime that will not read the specs."""
    for runtime in host.system["runtimes"]:
        if npu.wants_spec(host) and runtime["cdi"] not in ("enabled", "not-used"):
            verb = "may" if runtime["cdi"] == "unknown" else "will"
            yield Hit(
                f"{runtime['name']} {verb} not read CDI specs",
                f"{runtime['version'] or 'version unknown'}: {runtime['reason']}",
                WARN,
            )
