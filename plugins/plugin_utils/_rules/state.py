"""Rules about what jobs need of the operating system."""

from __future__ import annotations

import re

from ...module_utils._facts.state import Limits
from .._fleet.host import Host
from .._fleet.text import listed
from .codes import is_asked_about
from .engine import FAIL, WARN, Hit, LeftOut, Outcome, RuleSet, hcas, npus, runs_jobs
from .rdma import is_incidental

RULES = RuleSet(about=npus)

_CLAIM_CODES = ("-8020", "-8005")
# Under these drivers `powersave` is the usual governor, and follows the load.
_SELF_SCALING = ("intel_pstate", "amd-pstate-epp", "amd_pstate_epp")
# A CPU whose boost is off may have a cap of little more than half.
_LOW_CAP_PERCENT = 50
_FIRST_SAFE_WITH_SWAP = [6, 6]
_LOW_MIB, _LOW_INODES, _LOW_SHM_SHARE = 256, 1000, 0.05
_LOW_MEMLOCK, _LOW_OPEN_FILES = 1 << 30, 4096


def numbers_in(release: str | None) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,9}", release or "")]


@RULES.for_host(
    "npu-claimed",
    "Stop the container. It keeps its chips until it ends.",
    codes=_CLAIM_CODES,
    reads=("system.state.claims",),
    needs_idle=True,
    is_momentary=True,
)
def _claimed(host: Host) -> Outcome:
    """With `npufleet_expect.idle`: a container has claimed an NPU. Warns when `gate_codes` asks for its codes."""
    is_expected, claims = host.expected["idle"], host.system["state"]["claims"]
    if not (is_expected or is_asked_about("npu-claimed", host)):
        if claims is not None:
            yield LeftOut("npufleet_expect.idle is not set")
        return
    for claim in claims or ():
        chips = [key for key in claim["chips"] if key in host.chips]
        holder = (
            f"container {claim['container'] or 'without an id'}, pid {claim['pid']} ({claim['process'] or 'unnamed'})"
        )
        cause = ("npu-busy",) if any(host.chips[key]["pids"] for key in chips) else ()
        for key in chips:
            severity = FAIL if is_expected else WARN
            yield Hit(
                "A container has claimed an NPU", f"NPU {key}: {holder}", severity, devices=(key,), symptom_of=cause
            )


@RULES.for_host(
    "device-access",
    "Give jobs the nodes' group, as with --group-add, or install the driver with --install-for-all.",
    about=runs_jobs,
    codes=("-8005", "507008"),
    reads=("system.state.node_modes",),
)
def _access(host: Host) -> Outcome:
    """Warns of a `uverbs` node that is not open to all, and of such an NPU node with `npufleet_expect.containers`."""
    modes = host.system["state"]["node_modes"] or {}
    verbs = [hca["uverbs"] for hca in host.hcas.values() if hca["uverbs"] in modes]
    others = [path for path in modes if path not in verbs]
    if others and host.expected["containers"]:
        evidence = listed(f"{path} is {modes[path]}" for path in others)
        yield Hit("A container of another user cannot open the NPUs", evidence, WARN)
    if verbs:
        evidence = listed(f"{path} is {modes[path]}" for path in verbs if path)
        yield Hit("Not every user can open the HCAs", evidence, WARN, "Install the udev rules of rdma-core.", ())


@RULES.for_host(
    "cann-driver",
    "Install a driver and a CANN that go together, unless all jobs bring their own CANN.",
    codes=("507899", "507000", "EL0003"),
    reads=("system.state.cann_releases", "system.state.installed_driver"),
    fixed_by=("driver",),
)
def _cann(host: Host) -> Outcome:
    """Warns where neither the host's CANN nor its driver lists the other's release."""
    driver = host.system["state"]["installed_driver"]
    for cann in host.system["state"]["cann_releases"] or ():
        if not (driver and cann["accepts"]) or cann["release"] in (driver["release"], *driver["accepts"]):
            continue
        if driver["release"] not in cann["accepts"]:
            evidence = (
                f"the driver {driver['version']} is {driver['release']};"
                f" CANN {cann['version']} takes {listed(cann['accepts'])} ({cann['path']})"
            )
            yield Hit("CANN and the driver are of releases that do not go together", evidence, WARN)


@RULES.for_host(
    "next-kernel",
    "Before the next boot, build the NPU modules for that kernel, or make the running one the default.",
    reads=("system.state.kernels",),
)
def _next_kernel(host: Host) -> Outcome:
    """Warns where the next boot starts another kernel that has no NPU modules. Without GRUB, of a newer such kernel."""
    kernels = host.system["state"]["kernels"]
    if not (kernels and host.chips):
        return
    running, lacking = kernels["running"], kernels["without_driver"]
    if not running:
        yield LeftOut("the host does not tell which kernel runs")
    elif kernels["next"] in lacking and kernels["next"] != running:
        yield Hit("The next kernel has no NPU driver", f"{running} runs, and GRUB starts {kernels['next']}", WARN)
    elif not kernels["next"]:
        newer = [one for one in lacking if numbers_in(one) > numbers_in(running)]
        if newer:
            yield Hit("A newer kernel has no NPU driver", f"{running} runs, and {listed(newer)} may boot", WARN)


@RULES.for_host(
    "cpu-governor",
    "Set the governor `performance`, and the same power policy in the BIOS.",
    about=runs_jobs,
    reads=("system.state.cpus",),
)
def _governor(host: Host) -> Outcome:
    """Warns of CPUs that `powersave` holds at their lowest frequency, or with a cap below half of their highest."""
    cpus = host.system["state"]["cpus"]
    if not (cpus and runs_jobs(host)):
        return
    if not cpus["governors"]:
        yield LeftOut("the kernel does not control the CPUs' frequency")
    elif "powersave" in cpus["governors"] and cpus["driver"] not in _SELF_SCALING:
        share = f"{cpus['governors']['powersave']} of {sum(cpus['governors'].values())}"
        yield Hit("The CPUs are held at a low frequency", f"{share} policies have the governor powersave", WARN)
    elif cpus["cap_percent"] is not None and cpus["cap_percent"] < _LOW_CAP_PERCENT:
        evidence = f"scaling_max_freq is {cpus['cap_percent']}% of the highest frequency"
        yield Hit("The CPUs are held at a low frequency", evidence, WARN, "Raise scaling_max_freq.")


@RULES.for_host(
    "host-swap",
    "Run swapoff -a, and take the swap areas out of /etc/fstab.",
    reads=("system.state.swap_mib", "system.state.kernels"),
)
def _swap(host: Host) -> Outcome:
    """Warns of swap on a kernel before 6.6, where a copy between the host and an NPU can return wrong data."""
    size, kernels = host.system["state"]["swap_mib"], host.system["state"]["kernels"]
    if size and kernels and kernels["running"] and numbers_in(kernels["running"]) < _FIRST_SAFE_WITH_SWAP:
        yield Hit("Swap can corrupt copies to an NPU", f"{size} MiB of swap on {kernels['running']}", WARN)


@RULES.for_host(
    "host-iommu",
    "Boot with iommu.passthrough=1 (iommu=pt on x86-64), or turn the SMMU off in the BIOS.",
    reads=("system.state.translated",),
)
def _iommu(host: Host) -> Outcome:
    """Warns where the IOMMU translates the NPUs' DMA, which slows copies from the host."""
    translated = host.system["state"]["translated"]
    if translated:
        yield Hit("The IOMMU translates the NPUs' DMA", listed(translated), WARN)


@RULES.for_host(
    "host-space",
    "Remove what old jobs have left, or enlarge the file system.",
    about=runs_jobs,
    reads=("system.state.space",),
)
def _space(host: Host) -> Outcome:
    """Warns where `/dev/shm`, or a folder for logs, temporary files or containers, is too small, full or read-only."""
    if not runs_jobs(host):
        return
    for folder, space in (host.system["state"]["space"] or {}).items():
        is_shm = folder == "/dev/shm"
        low_mib = max(_LOW_MIB, _LOW_SHM_SHARE * space["size_mib"]) if is_shm else _LOW_MIB
        message = "Shared memory is nearly used up" if is_shm else "A file system that jobs write to is nearly full"
        if space["read_only"]:
            fix = "Read dmesg for errors of the disk, and repair the file system."
            yield Hit("A file system that jobs write to is read-only", folder, WARN, fix, cites=("storage",))
        elif 0 < space["size_mib"] <= _LOW_MIB and space["free_mib"] < _LOW_MIB:
            what = "Shared memory" if is_shm else "A file system that jobs write to"
            fix = "Enlarge it. A tmpfs takes its size from the option `size` in /etc/fstab."
            yield Hit(f"{what} is too small", f"{folder} holds only {space['size_mib']} MiB", WARN, fix)
        elif space["size_mib"] and space["free_mib"] < low_mib:
            yield Hit(message, f"{folder} has {space['free_mib']} of {space['size_mib']} MiB free", WARN)
        elif space["free_inodes"] is not None and space["free_inodes"] < _LOW_INODES:
            yield Hit(message, f"{folder} has room for {space['free_inodes']} more files", WARN)


def _limits_of_jobs(host: Host) -> list[Limits]:
    """Returns the limits that jobs get. Under Slurm or in containers, a login's limits do not count."""
    limits = host.system["state"]["limits"] or []
    return [one for one in limits if one["holder"] == "slurmd"] or ([] if host.expected["containers"] else limits)


@RULES.for_host(
    "host-limits",
    "Raise it with LimitMEMLOCK or LimitNOFILE in slurmd's unit, or in /etc/security/limits.d for logins.",
    about=runs_jobs,
    reads=("system.state.limits",),
)
def _limits(host: Host) -> Outcome:
    """Warns where jobs outside containers may lock less than 1 GiB, or open no more than 4,096 files."""
    for limits in _limits_of_jobs(host) if runs_jobs(host) else ():
        holder, memlock, open_files = limits["holder"], limits["memlock"], limits["open_files"] or ""
        ports = (port for hca in host.hcas.values() if not is_incidental(host, hca) for port in hca["ports"])
        if memlock is None and any(port["state"] == "ACTIVE" for port in ports):
            yield Hit("Jobs cannot pin much memory", f"nothing raises soft and hard memlock for {holder}", WARN)
        elif memlock and memlock.isdecimal() and int(memlock) < _LOW_MEMLOCK:
            yield Hit("Jobs cannot pin much memory", f"{holder} may lock {memlock} bytes", WARN)
        if open_files.isdecimal() and int(open_files) <= _LOW_OPEN_FILES:
            yield Hit("Jobs cannot open many files and sockets", f"{holder} may open {open_files}", WARN)


@RULES.for_host(
    "rdma-netns",
    "Run `rdma system set netns shared`, and take netns_mode=0 out of /etc/modprobe.d.",
    about=hcas,
    reads=("system.state.rdma_netns", "rdma.devices"),
)
def _netns(host: Host) -> Outcome:
    """With `npufleet_expect.containers`: warns where HCAs belong to one network namespace, and there are no VFs."""
    if not host.hcas or any(hca["virtual_function"] or hca["virtual_functions"] for hca in host.hcas.values()):
        return
    if host.system["state"]["rdma_netns"] == "exclusive":
        hit = Hit("A container with its own network sees no HCA", "the RDMA netns mode is exclusive", WARN)
        yield hit if host.expected["containers"] else LeftOut("npufleet_expect.containers is not set")
