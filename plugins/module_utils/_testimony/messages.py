"""Which part of the host a line of the kernel's log is about, and how much it weighs.

The words are those of Linux 6.1 and of the vendor's open driver.
"""

from __future__ import annotations

import re
from typing import Callable, Mapping, NamedTuple

from .statements import ERROR, FAULT, HINT, ROUTINE, TROUBLE


class Message(NamedTuple):
    part: str
    kind: str
    pattern: str = ""
    # Fewer lines than this are only a hint.
    least: int = 1


_ERROR_LEVEL = 3
# A few corrected errors are normal.
_MANY = 100
_NPU_MODULE = r"(?:drv|ascend|asdrv|devdrv)_\w+"
_HCA = r"^(?:mlx[45]|infiniband|ib_|rdma_|hns|hinic|hiroce|irdma|bnxt_re|ubcore|udma)"
# A thread of the kernel or of the driver, or a program that loads the driver. Any other process is a job or a probe.
_SYSTEM = r"kworker|swapper|ksoftirqd|kthread|irq/|dms_|dev\d+_|g_ubdrv|\(?(?:systemd-)?udev|insmod|modprobe"

# As evidence, these would mislead. Every vendor's module taints the kernel, and jobs need no I/O ports, ROMs
# or BARs of virtual functions.
_HARMLESS = re.compile(
    r"taint(?:s|ing) kernel|\[io  size |BAR (?:[6-9]|1[0-3]):|VF BAR|ROM \[|AER: enabled|containment capabilities"
)
# The first row that matches decides.
_KNOWN = (
    Message("npu", FAULT, r"\[ascend\].*[Hh]eartbeat (?:is )?lost|Device os load failed|boot mode from bios time out"),
    Message("npu", FAULT, r"\[ascend\].*(?:File copy error|Init bar info failed|Channel is blocked)"),
    # What a job causes: a bad argument or address, a refused open, exhausted memory, or its own sudden end.
    Message("npu", ROUTINE, rf"\[ascend\].*(?:\] <(?!{_SYSTEM})|(?i:pid=|dma copy failed|conflict open))"),
    Message("npu", ROUTINE, r"\[ascend\].*\[(?:devmm|svm|trs_drv|ts_?drv|ts_agent|xsmem|event_sched|queue_manage)\]"),
    Message("npu", HINT, rf"{_NPU_MODULE}: (?:disagrees about|Unknown symbol|version magic)"),
    Message("npu", HINT, r"^Loading of .* is rejected|^Lockdown: .*module|^PKCS#7 signature"),
    Message(
        "hca", FAULT, r"health compromised|Fatal error \d+ detected|health recovery failed|Port module event\[error"
    ),
    Message("hca", FAULT, r"mlx5.*(?:TX timeout detected|High temperature|leak of a command resource)"),
    Message("hca", FAULT, r"^NETDEV WATCHDOG: .* timed out"),
    Message("hca", ERROR, r"mlx5.*failed, status (?:limits exceeded|no resources|internal error)"),
    # The firmware's refusal of one command, and a job's failed transfer or registration.
    Message(
        "hca", ROUTINE, rf"{_HCA}.*(?:op_mod\(.*failed, status|(?i:cqe)|WC error|umem|[ _](?:mr|qp)\b|eeprom|slot)"
    ),
    Message("pcie", FAULT, r"PCIe Bus Error: severity=Uncorrect|DPC: containment event|fallen off the bus"),
    Message("pcie", FAULT, r"PCIe Bus Error: severity=Correct", _MANY),
    Message("pcie", HINT, r"AER: |:   +\[ ?\d+\] |error status/mask=|pciehp: .*(?:Link Down|not present)"),
    Message("pcie", ERROR, r"^arm-smmu.* event 0x\w+ received"),
    Message("memory", FAULT, r"^EDAC MC\d+: \d+ UE |^Memory failure: |Uncorrected hardware memory error"),
    Message("memory", FAULT, r"\[Hardware Error\]: event severity: (?:fatal|recoverable)"),
    Message("memory", FAULT, r"^EDAC MC\d+: \d+ CE |event severity: corrected|Machine check events logged", _MANY),
    Message("kernel", FAULT, r"Killed process \d+ \((?:dockerd|containerd|crio|isulad|kubelet|slurmd)\)"),
    Message("storage", ROUTINE, r"\b(?:loop|sr|fd|nbd|rbd)\d+\b|^EXT4-fs \S+ (?:VFS: Can't find|couldn't mount as)"),
    Message("storage", FAULT, r"^(?:EXT4-fs|BTRFS) (?:error|critical)|Remounting filesystem read-only|Disk failure on"),
    Message("storage", FAULT, r"error count since last fsck|Reset failed, killing adapter"),
    Message("storage", FAULT, r"^XFS .*(?:[Cc]orruption|I/O [Ee]rror|[Ss]hutting down|shut down)"),
    Message("storage", FAULT, r"(?:I/O|medium) error, dev |^nvme.*controller is down|^nfs: server \S+ not responding"),
    Message("kernel", FAULT, r"soft lockup - CPU|hard LOCKUP|rcu_\w+ (?:self-)?detected stall"),
    Message("kernel", FAULT, r"^(?:Internal error: )?Oops|^kernel BUG at|^general protection fault"),
    Message("kernel", ERROR, r"blocked for more than \d+ seconds", 3),
    Message("network", FAULT, r"nf_conntrack: table full|neighbou?r table overflow"),
)
_ROWS = [(re.compile(row.pattern), row) for row in _KNOWN]
# Who speaks, for the lines that no row knows.
_SPEAKERS = {
    "npu": re.compile(rf"\[(?:ascend|fault_manager|devdrv|{_NPU_MODULE})\]|^{_NPU_MODULE}\b|davinci"),
    "hca": re.compile(_HCA),
    "pcie": re.compile(r"^(?:pcieport |DMAR: \[|arm-smmu)|IO_PAGE_FAULT"),
    "storage": re.compile(
        r"^(?:EXT4-fs|XFS|BTRFS|JBD2|nvme|LustreError|NFS:|ceph:|md/raid|Buffer I/O|megaraid|mpt3sas|hisi_sas)"
    ),
}
_CHIP = re.compile(r"\b(?:dev_?id|device(?:_id)?)=(\d{1,4})")
_RESET = re.compile(r"\[ascend\].*Pcie hotreset, rescan device\.(?: \(bdf=([\w:.]+))?")
_SERVER_IS_BACK = re.compile(r"(nfs: server \S+ )OK")


def chip_of(text: str) -> int | None:
    named = _CHIP.search(text)
    return int(named[1]) if named else None


def ending(text: str, chips: Mapping[int, str]) -> Callable[[str], bool] | None:
    """Returns a test for the earlier lines that this one turns into history. `chips` has each chip's bus id."""
    reset, back = _RESET.search(text), _SERVER_IS_BACK.search(text)
    if reset:
        own = {None, chip_of(text), *(chip for chip, bus_id in chips.items() if reset[1] and bus_id.endswith(reset[1]))}
        return lambda old: "[ascend]" in old and chip_of(old) in own
    return (lambda old: old.startswith(back[1])) if back else None


def weigh(level: int, text: str, devices: Mapping[str, str]) -> Message | None:
    """Returns None for a line that says nothing wrong of a part that jobs need. `devices` has parts by bus id."""
    if _HARMLESS.search(text):
        return None
    device = next((part for bus_id, part in devices.items() if bus_id in text), None)
    # The Ascend driver logs its errors as notices.
    is_error = level <= _ERROR_LEVEL or "[ERROR]" in text
    is_trouble = is_error or bool(TROUBLE.search(text))
    for pattern, row in _ROWS:
        if pattern.search(text):
            return row if is_trouble or row.kind != ROUTINE else None
    part = device or next((part for part, speaker in _SPEAKERS.items() if speaker.search(text)), None)
    return Message(part, ERROR if is_error else HINT) if part and is_trouble else None
