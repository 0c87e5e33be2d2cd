"""Rules about CDI specs and the runtimes that read them."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterator

from ...module_utils._transport.paths import FOLDER
from .._cdi import mark, npu
from .._cdi.drift import drift, site_faults
from .._cdi.plan import plan
from .._cdi.specs import Spec, specs_of
from .._cdi.usage import Way, may_read_cdi, serves_containers, ways_of, ways_without_cdi
from .._fleet.host import Host
from .._fleet.text import listed
from .drift import drift_of
from .engine import FAIL, WARN, Hit, LeftOut, Outcome, RuleSet, npus, unconfirmed
from .links import uses_fabric

RULES = RuleSet(about=npus, reads=("system.cdi_specs", "npu.devices"), fixed_by=("cdi", "hccn", "ranktable", "driver"))

_UNLESS_BY_HAND = "Nothing, if jobs pass the NPUs with --device. cdi_state: absent says so. Otherwise"


def _is_declared(host: Host) -> bool:
    settings = host.settings
    is_named = "cdi_state" in settings["given"] or settings["cdi_configure_runtimes"] or npu.declared_content(host)
    return bool(is_named) and npu.wants_spec(host)


def _had_our_spec(host: Host) -> bool:
    applied = mark.says_applied(host)
    if applied or not may_read_cdi(host):
        return bool(applied)
    incidents = (*host.incidents, *(host.hold.get("incidents", ()) if host.hold else ()))
    standing = {it["rule"] for it in incidents if not it["closed"] and it.get("remedy") == "converge"}
    # Release 0.2.0 opened cdi-missing also on hosts that never had a spec.
    is_remembered = "cdi-stale" in standing or ("cdi-missing" in standing and not ways_of(host))
    return is_remembered or (applied is None and mark.has_traces(host))


def _needs_spec(host: Host) -> bool:
    """Returns whether the role is declared or was applied, or containers are expected and have no other way."""
    containers = host.expected["containers"]
    if not npu.wants_spec(host) or containers is False:
        return _is_declared(host)
    return bool(_is_declared(host) or (containers and not serves_containers(host)) or _had_our_spec(host))


def has_choice(host: Host) -> bool:
    """Returns whether jobs get NPUs in another way, and the host needs no spec of ours."""
    return bool(ways_without_cdi(host)) and not _needs_spec(host)


def judged_specs(host: Host) -> Iterator[tuple[Spec, str]]:
    """Yields each spec that a job may use, with the severity of a fault in it."""
    for spec in specs_of(host).values():
        if spec.is_ours or _needs_spec(host):
            yield spec, FAIL
        elif may_read_cdi(host) or not host.system["runtimes"]:
            yield spec, WARN if ways_without_cdi(host) else FAIL


@RULES.for_host(
    "cdi-missing",
    "Run converge, or set cdi_state: absent where containers get their NPUs otherwise.",
    remedy="converge",
    declared=("cdi_state", "npufleet_expect.containers"),
)
def _missing(host: Host) -> Outcome:
    """A host lacks `/etc/cdi/huawei.com-npu.yaml`, although the role `cdi` was applied to it or is declared, or
    `npufleet_expect.containers` is true and nothing else hands out NPUs. It warns if another file defines the kind,
    and where an engine reads CDI and nothing shows how jobs get their NPUs."""
    if not host.has_npus:
        return
    others = [spec.path for spec, __ in judged_specs(host) if spec.kind == npu.KIND]
    # The mark is in that folder.
    unread = [*host.errors("cdi"), *(error for error in host.errors("transport") if error.startswith(f"{FOLDER}:"))]
    if not npu.wants_spec(host):
        yield LeftOut("cdi_state is absent")
    elif npu.PATH in specs_of(host):
        return
    elif not (_needs_spec(host) or (host.system["runtimes"] and host.expected["containers"] is not False)):
        yield LeftOut("the host has no container runtime, or npufleet_expect.containers is false")
    elif unread:
        yield unconfirmed("The CDI spec", unread)
    elif has_choice(host):
        yield LeftOut(f"the host needs no spec, since it has {ways_without_cdi(host)[0].value}", in_part=True)
    elif others:
        fix = "Keep it and set cdi_state: absent, or remove it and run converge."
        yield Hit("Another program's CDI spec serves the NPUs, and is not checked", listed(others), WARN, fix)
    elif _needs_spec(host):
        yield Hit("There is no CDI spec for the NPUs", f"{npu.PATH} does not exist")
    elif any(runtime["cdi"] == "enabled" for runtime in host.system["runtimes"]) and not ways_of(host):
        fix = f"{_UNLESS_BY_HAND} run converge."
        yield Hit("Containers cannot ask for NPUs by name", f"{npu.PATH} does not exist", WARN, fix)


@RULES.for_host(
    "cdi-stale",
    "Run converge.",
    remedy="converge",
    declared=("cdi_state", "cdi_driver_mount", "cdi_mount_rootinfo", "cdi_extra_mounts"),
)
def _stale(host: Host) -> Outcome:
    """The NPU spec does not parse, names what is gone, lacks a device or mount, or mounts what would break a job.
    The site's own spec fails only if it cannot work, or offers a fenced NPU. Its other differences warn.
    Where the host hands out NPUs in another way, a fault in another's spec warns."""
    specs = {spec.path: (spec, severity) for spec, severity in judged_specs(host)}
    for other, severity in specs.values():
        if other.kind == npu.KIND and other.path != npu.PATH and other.missing_paths:
            evidence = f"{other.path} names {listed(other.missing_paths, 4)}, which the host does not have"
            yield Hit("Another program's CDI spec is stale", evidence, severity, "Remove it, or have it written again.")
    spec, severity = specs.get(npu.PATH, (None, FAIL))
    if not any(one.kind == npu.KIND for one, __ in specs.values()) and not spec and _needs_spec(host):
        yield LeftOut("the host lacks its spec")
    faults = list(site_faults(host, spec)) if spec and not spec.is_ours else []
    fix = "Correct it, or run converge with cdi_state: present and cdi_quarantine: true."
    if spec and spec.is_ours:
        yield from drift_of(plan(host))
        for extra in host.settings["cdi_extra_mounts"]:
            if npu.wants_spec(host) and extra["host_path"] not in host.system["existing_paths"]:
                fix = "Create it and run converge, or correct cdi_extra_mounts."
                yield Hit("Containers lack a declared mount", f"{extra['host_path']} does not exist", WARN, fix)
    elif faults:
        yield Hit("The site's own CDI spec is not usable", f"{npu.PATH}: {'; '.join(faults)}", severity, fix)
    elif spec and npu.wants_spec(host) and not has_choice(host):
        fix = "Keep it and set cdi_state: absent, or run converge with cdi_quarantine: true."
        for change in drift(host, spec):
            yield Hit("The site's own CDI spec differs from ours", change.evidence, WARN, fix)


@RULES.for_host("cdi-conflict", "Remove one of the files, or stop the program that writes it.")
def _conflict(host: Host) -> Outcome:
    """Two specs in one folder define a device, so runtimes drop it. Warns where `/var/run/cdi` overrides `/etc/cdi`."""
    owners: dict[str, list[str]] = defaultdict(list)
    severities = {}
    for spec, severity in judged_specs(host):
        severities[spec.path] = severity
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
        blocks = same_folder and FAIL in map(severities.get, files)
        yield Hit(message, f"{listed(files, 4, ' and ')}: {listed(names, 2)}", FAIL if blocks else WARN)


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
    for spec, gravest in judged_specs(host):
        if host.ports and spec.kind == npu.KIND and not any(map(spec.exposes, sources)):
            evidence = f"{spec.path} exposes neither {tool} nor addresses in {file['path']}"
            severity = gravest if spec.is_ours or uses_fabric(host) else WARN
            yield Hit("A container has no way to learn its device address", evidence, severity)


@RULES.for_host(
    "cdi-runtime",
    "Run converge with cdi_configure_runtimes and cdi_allow_restart, or upgrade the runtime.",
    reads=("system.runtimes",),
)
def _runtime(host: Host) -> Outcome:
    """Warns of an installed container runtime that will not read the specs, unless the host does without CDI."""
    deaf = [runtime for runtime in host.system["runtimes"] if runtime["cdi"] not in ("enabled", "not-used")]
    if not (deaf and npu.wants_spec(host)):
        return
    ways, fix = ways_of(host), None
    if not (_needs_spec(host) or Way.OUR_CDI in ways):
        # container-engine reports a vendor's runtime that is not in use.
        is_told = host.system["vendor_runtime"] or any(one["cdi"] == "enabled" for one in host.system["runtimes"])
        if is_told or ways_without_cdi(host) or host.expected["containers"] is False:
            return
        deaf, fix = deaf[:1], f"{_UNLESS_BY_HAND} install ascend-docker-runtime, or a runtime that reads CDI."
    elif ways_without_cdi(host) and not _is_declared(host):
        # Converge writes a spec on every host, but no job has used it with such a runtime.
        deaf = [runtime for runtime in deaf if runtime["cdi"] != "too-old"]
    for runtime in deaf:
        verb = "may" if runtime["cdi"] == "unknown" else "will"
        evidence = f"{runtime['version'] or 'version unknown'}: {runtime['reason']}"
        yield Hit(f"{runtime['name']} {verb} not read CDI specs", evidence, WARN, fix)
