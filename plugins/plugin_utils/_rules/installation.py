"""Rules about what the vendor's installers have left, and about NPUs that the host cannot use."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from .._fleet.host import Host
from .._fleet.text import listed
from .._fleet.versions import release_of
from .engine import WARN, FleetOutcome, Hit, LeftOut, Outcome, RuleSet, any_host, npus, probed

RULES = RuleSet(about=npus, reads=("npu.installation", "npu.devices"))

# Sound files of older drivers may lack the mark.
_FIRST_DRIVER_WITH_MARK = release_of("24.1")
# An idle chip holds up to a tenth of its HBM.
_IDLE_SHARE = 0.25


@RULES.for_host("npu-install", "Install the driver again.", fixed_by=("driver",), cites=("npu",))
def _install(host: Host) -> Outcome:
    """Warns where the driver's installer did not reach its end, or a folder stands in the place of one of its files."""
    if not host.has_npus:
        return
    installation, version = host.npu["installation"], host.npu["installed_driver_version"]
    if installation["is_marked_complete"] is False and release_of(version or "") >= _FIRST_DRIVER_WITH_MARK:
        evidence = "/etc/ascend_install.info lacks Driver_Install_Status=complete"
        yield Hit("The driver may be only partly installed", evidence, WARN)
    if installation["stray_folders"]:
        fix = "Remove the folder, and put the file back. Docker makes a folder when it mounts an absent file."
        yield Hit("A folder stands in the place of a driver's file", listed(installation["stray_folders"]), WARN, fix)
    if version and host.generation and host.generation.reads_rootinfo and not host.npu["topology_files"]:
        yield Hit(
            "The driver lacks the topology files that HCCL reads", f"{host.npu['install_path']}/driver/topo", WARN
        )


@RULES.for_host(
    "npu-reboot-pending", "Reboot the host when it is idle.", fixed_by=("driver", "firmware"), remedy="reboot"
)
def _reboot_pending(host: Host) -> Outcome:
    """Warns where the driver on disk is not the loaded one, or the installed firmware is newer than a chip's."""
    loaded, on_disk = host.npu["driver_version"], host.npu["installed_driver_version"]
    if loaded and on_disk and loaded.lower() != on_disk.lower():
        evidence = f"{loaded} is loaded, and {on_disk} is on disk"
        yield Hit("The next boot loads another driver", evidence, WARN, symptom_of=("npu-expected",))
    package = host.npu["firmware_version"] or ""
    for key, chip in host.chips.items():
        # A new board may well be ahead of the package.
        if [] < release_of(chip["firmware_version"] or "") < release_of(package):
            yield Hit(
                "A chip runs older firmware than the installed package",
                f"NPU {key} runs {chip['firmware_version']}, and {package} is on disk",
                WARN,
                "Reboot the host when it is idle. If the version stays, install the firmware again.",
                devices=(key,),
                symptom_of=("npu-firmware", "npu-expected"),
                remedy="reboot",
            )


@RULES.for_host(
    "npu-memory-held",
    "Look for a job that is ending, or that runs where the probe cannot see it. Otherwise reset the chip.",
    reads=("npu.installation", "npu.devices.memory_used_mib", "npu.devices.pids"),
    needs_idle=True,
    is_momentary=True,
)
def _memory_held(host: Host) -> Outcome:
    """Warns of a chip without a process on which a quarter of the HBM is in use."""
    # The smaller chips keep their own system in the same memory.
    if not (host.generation and host.generation.fabric):
        return
    for key, chip in host.chips.items():
        used, size = chip["memory_used_mib"], chip["memory_mib"]
        if used and size and used > _IDLE_SHARE * size and chip["pids"] == []:
            yield Hit(
                "Memory is in use on an NPU that has no process",
                f"NPU {key}: {used} of {size} MiB",
                WARN,
                devices=(key,),
            )


@RULES.for_fleet(
    "npu-passed-through",
    "Nothing, if a VM uses it. Otherwise bind it to the NPU driver again.",
    about=any_host,
    reads=("npu.passed_through",),
    needs_peers=True,
)
def _passed_through(hosts: Sequence[Host]) -> FleetOutcome:
    """Warns of NPUs that are set aside for a VM, where most like hosts keep all of theirs."""
    lead: Counter[object] = Counter()
    for host in probed(hosts):
        lead[host.product] += -1 if host.npu["passed_through"] else 1
    for host in probed(hosts):
        if not host.npu["passed_through"]:
            continue
        yield host, LeftOut("an NPU that is set aside for a VM can be judged only within that VM", in_part=True)
        # It has counted against itself.
        if host.has_npus and lead[host.product] + 1 > 0:
            evidence = listed(host.npu["passed_through"])
            yield host, Hit("NPUs are set aside for a VM, unlike those of the peers", evidence, WARN)
