"""Rules about the job's software: the driver's modules and files, and CANN."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ...module_utils._facts.software import NpuModules
from .._fleet.host import Host
from .._fleet.text import listed
from .engine import FAIL, WARN, FleetOutcome, Hit, LeftOut, Outcome, RuleSet, npus, probed, runs_jobs
from .peers import Reading, odd_ones

RULES = RuleSet(about=npus)

# By the word in the name of a kernels package, the folders that it fills. The first 310 has no such package.
_KERNELS = {
    **{word: {f"ascend{word}"} for word in ("310b", "310p", "910", "910b")},
    "a3": {"ascend910_93", "ascend910c"},
    "950": {"ascend950", "ascend910_95"},
}
# Components count their builds as 7.3.0.1.231, apart from releases such as 8.0.RC2. A trial such as 8.0.T63 is neither.
_RELEASE = re.compile(r"(\d+\.\d+\.(?:rc)?\d+)(\.\d+\.\d+$)?")
_REBUILD = "Build the initramfs again without the NPU modules, with dracut --force or update-initramfs -u, and reboot."


@RULES.for_host(
    "npu-modules",
    "Install the driver again, with the headers of the running kernel in place.",
    codes=("-8005",),
    reads=("system.software.npu_modules",),
    warns_of_lesser=True,
    cites=("npu",),
)
def _modules(host: Host) -> Outcome:
    """No chip answers, and the driver's modules are stale, blacklisted or not built for the running kernel. Warns
    of modules that are then not loaded, and of stale or blacklisted ones where the chips work."""
    modules = host.system["software"]["npu_modules"]
    if not modules:
        return
    yield from _stale(host, modules)
    is_unbound = not host.npu["devices"] and any(not function["driver"] for function in host.npu["pci"])
    if modules["blacklisted"]:
        evidence = listed(f"{name} in {path}" for name, path in modules["blacklisted"].items())
        fix = "Remove the entry, build the initramfs again, and reboot."
        yield Hit("A module of the NPU driver is blacklisted", evidence, FAIL if is_unbound else WARN, fix)
    elif is_unbound and modules["is_built"] is False and host.npu["installed_driver_version"]:
        evidence = f"/lib/modules/{host.system['machine']['kernel']}/modules.dep leads to no drv_pcie_host"
        yield Hit("The NPU driver is not built for the running kernel", evidence, fixed_by=("driver",))
    elif modules["unloaded"] and not modules["stale"]:
        fix = "Load them with modprobe, and read its error. Secure Boot refuses unsigned modules."
        yield Hit("Modules of the NPU driver are not loaded", listed(modules["unloaded"]), WARN, fix)


def _stale(host: Host, modules: NpuModules) -> Outcome:
    stale, archived = modules["stale"] or {}, modules["in_initramfs"]
    severity = FAIL if stale and not host.npu["devices"] else WARN
    lines = [f"{name}: {loaded} is loaded, and {stored} is on disk" for name, (loaded, stored) in stale.items()]
    evidence = listed(lines, 2, "; ")
    versions = {(host.npu[key] or "").lower() for key in ("driver_version", "installed_driver_version")} - {""}
    if archived:
        evidence = f"the initramfs has {listed(archived, 2)}" + (f"; {evidence}" if stale else "")
        yield Hit("The initramfs brings its own NPU modules", evidence, severity, _REBUILD)
    # Where the versions differ too, npu-reboot-pending says it.
    elif stale and (severity == FAIL or len(versions) < 2):
        hit = Hit("The loaded NPU modules are not those on disk", evidence, severity, _REBUILD)
        yield hit if archived is None else replace(hit, fix="Reboot the host when it is idle.", remedy="reboot")
    elif modules["stale"] is None:
        yield LeftOut("no loaded module could be compared with its file", in_part=True)


@RULES.for_host(
    "npu-runtime-files",
    "Install the driver again.",
    reads=tuple(
        f"system.software.{name}" for name in ("driver_libraries", "boot_images", "closed_nodes", "missing_ub")
    ),
)
def _runtime_files(host: Host) -> Outcome:
    """Warns where the loader misses the driver's libraries or finds a stub, a chip's boot image is empty or gone,
    device nodes shut out the users that the driver was installed for, or a host with UB lacks its library or nodes."""
    software = host.system["software"]
    cann, images = software["cann"], software["boot_images"]
    for name, path in (software["driver_libraries"] or {}).items():
        # A container has a loader of its own.
        if path or (cann and cann["is_sourced"] and not cann["has_driver_path"]):
            fix = "List the driver's lib64 folders in /etc/ld.so.conf.d, take out any stubs, and run ldconfig."
            found = f"{path}, which is gone or is not the driver's" if path else "nothing"
            yield Hit("The loader does not find the driver's library", f"{name} leads to {found}", WARN, fix)
    # A guest with a slice of an NPU starts no chip.
    if images and (images["empty"] or images["count"] == 0) and "vir" not in str(host.product):
        evidence = f"empty: {listed(images['empty'])}" if images["empty"] else "driver/device holds none"
        yield Hit("The chips' boot images are not whole, so a reset may lose them", evidence, WARN)
    if software["closed_nodes"]:
        fix = "Run /etc/init.d/host_sys_init.sh, which sets their owner and mode, and look for a udev rule against it."
        yield Hit("Device nodes differ from /etc/ascend_install.info", listed(software["closed_nodes"], 4), WARN, fix)
    if software["missing_ub"] and host.generation and host.generation.ub_libraries:
        fix = "Install the URMA packages, and load the modules uburma and ummu."
        yield Hit("The host has UB, and lacks a part of its software", listed(software["missing_ub"]), WARN, fix)


@RULES.for_host(
    "cann-incomplete",
    "Install this release of CANN again, unless all jobs bring their own.",
    reads=("system.software.cann",),
)
def _incomplete(host: Host) -> Outcome:
    """Warns where the CANN that logins get is gone, or lacks a part or the kernels package for the host's chips."""
    cann = host.system["software"]["cann"]
    if not cann:
        return
    for path, place in cann["gone"].items():
        # variable-path reports these.
        if path not in (host.system["state"]["missing_paths"] or {}).values():
            fix = "Correct the line or the link, or install CANN there."
            yield Hit("The way to CANN leads nowhere", f"{path} does not exist, and is from {place}", WARN, fix)
    if not cann["is_sourced"]:
        if cann["home"] and not cann["gone"]:
            yield LeftOut("no login file sources CANN, so jobs may not use it")
        return
    if cann["missing_parts"]:
        yield Hit("CANN lacks a part", f"{cann['home']} has no {listed(cann['missing_parts'])}", WARN)
    for word in host.generation.package_words if host.generation else ():
        if word in _KERNELS and _KERNELS[word].isdisjoint(cann["kernels"]):
            evidence = f"{cann['home']} has no kernels for {word}; it has them for: {listed(cann['kernels'])}"
            fix = "Install the chips' kernels package of this release: Ascend-cann-kernels, or from 8.5 on the ops."
            yield Hit("CANN lacks the kernels package for these chips", evidence, WARN, fix)


@RULES.for_host(
    "cann-mixed", "Install all packages from one release.", reads=("system.software.cann", "system.software.torch")
)
def _mixed(host: Host) -> Outcome:
    """Warns where CANN's packages, with NNAL, are of several releases, or torch_npu is for another torch."""
    cann = host.system["software"]["cann"]
    versions = cann["versions"] if cann else {}
    releases = defaultdict(set)
    for match in filter(None, (_RELEASE.match(version.lower()) for version in versions)):
        releases["build" if match[2] else "release"].add(match[1])
    if any(len(alike) > 1 for alike in releases.values()):
        evidence = "; ".join(f"{version}: {listed(parts)}" for version, parts in versions.items())
        yield Hit("CANN's packages are of different releases", evidence, WARN)
    for folder, wheels in (host.system["software"]["torch"] or {}).items():
        if len({tuple(version.split(".")[:2]) for version in wheels.values()}) > 1:
            evidence = f"torch {wheels['torch']} and torch_npu {wheels['torch_npu']} in {folder}"
            yield Hit("torch_npu is for another release of torch", evidence, WARN, "Install the two in one version.")


@RULES.for_fleet(
    "peer-job-software",
    "Install the same packages as on the peers, or keep these hosts out of the others' jobs.",
    about=runs_jobs,
    reads=("system.software",),
    compares_peers=True,
    needs_peers=True,
)
def _among_peers(hosts: Sequence[Host]) -> FleetOutcome:
    """Warns where NCCL's version differs, that of hccl or hcomm within one CANN, or the boot images of one driver."""
    readings: dict[str, list[Reading]] = defaultdict(list)
    for host in probed(hosts):
        software = host.system["software"]
        readings["The NCCL version"].append((host.fabric, host, "NCCL", software["nccl"]))
        # peer-software compares the toolkit's version.
        for name, version in software["cann"]["collectives"].items() if software["cann"] else ():
            readings[f"The {name} version"].append(((host.fabric, host.npu["cann_version"]), host, name, version))
        images = software["boot_images"]
        if images:
            driver = (host.product, host.npu["installed_driver_version"])
            readings["The number of boot images"].append((driver, host, "driver/device", images["count"] or 0))
    for what, values in readings.items():
        yield from odd_ones(values, what, WARN, are_devices=False)
