"""What any Linux server has beside its cards: a noisy kernel log, settings, modules, units and mounts."""

import json
import shlex

# Healthy hosts log all of these. Each has its level and its second.
BOOT_LOG = (
    (5, 0, "Linux version 5.10.0-182.oe2203sp3.aarch64 (builder@example) #1 SMP"),
    (3, 1, "ACPI Error: AE_NOT_FOUND, While resolving a named reference package element"),
    (6, 2, "pci 0000:00:08.0: BAR 13: failed to assign [io  size 0x1000]"),
    (6, 2, "pcieport 0000:00:08.0: AER: enabled with IRQ 31"),
    (3, 4, "blk_update_request: I/O error, dev sr0, sector 0 op 0x0:(READ) flags 0x0"),
    (4, 9, "drv_pcie_host: loading out-of-tree module taints kernel."),
    (5, 9, "drv_pcie_host: module verification failed: signature and/or required key missing - tainting kernel"),
    (6, 9, "[ascend] [drv_pcie] [INFO] [devdrv_probe 1501] <kworker/0:2:811:811> Probe driver IN. (bdf=c1:00.0)"),
    (6, 11, "mlx5_core 0000:17:00.0: Port module event: module 0, Cable unplugged"),
    (4, 11, "mlx5_core 0000:17:00.0: mlx5_pcie_event:301:(pid 9): Detected insufficient power on the PCIe slot (27W)."),
    (6, 14, "EXT4-fs (sda2): re-mounted. Opts: errors=remount-ro"),
)
_SYSCTLS = {
    "vm": {"swappiness": 60, "overcommit_memory": 0, "overcommit_ratio": 50, "max_map_count": 65530, "dirty_ratio": 20},
    "kernel": {
        "numa_balancing": 0,
        "pid_max": 4194304,
        "shmmax": 18446744073692774399,
        "sem": "32000\t1024\t500\t32000",
    },
    "net/core": {"somaxconn": 65535, "rmem_max": 212992, "wmem_max": 2097152, "netdev_max_backlog": 1000},
    "net/ipv4": {"tcp_rmem": "4096\t131072\t6291456", "tcp_wmem": "4096\t16384\t4194304", "tcp_syncookies": 1},
}
_MOUNTS = (
    "/dev/sda2 / ext4 rw,relatime 0 0",
    "proc /proc proc rw,nosuid,nodev,noexec,relatime 0 0",
    "tmpfs /dev/shm tmpfs rw,nosuid,nodev,size={shm}k,huge=advise 0 0",
    "10.9.0.5:/data /data nfs4 rw,vers=4.1,hard,proto=tcp,clientaddr=10.0.0.{number},addr=10.9.0.5 0 0",
    "auto.home /home autofs rw,fd={number},pgrp=900 0 0",
)


def log(host, *lines, first=0):
    """Writes /dev/kmsg. `first` is above 0 where the ring has wrapped."""
    records = (
        f"{level},{number},{second * 1000000},-;{text}\n SUBSYSTEM=pci\n"
        for number, (level, second, text) in enumerate(lines, first)
    )
    host.write("/dev/kmsg", "".join(records))


def append(host, path, text):
    host.write(path, (host.read(path) if host.path(path).exists() else "") + text)


def systemd(host, failed=(), journal=None, kernel=()):
    """`journal` has the lines of each unit, and `kernel` those that the journal has kept of the kernel's."""
    units = "".join(f"{name} loaded failed failed A description\n" for name in failed)
    script = f'#!/bin/sh\n[ "$1" = list-units ] || exec echo MainPID=0\nprintf %s {shlex.quote(units)}\n'
    host.write("/usr/bin/systemctl", script, 0o755)
    entries = (
        json.dumps({"PRIORITY": str(level), "__MONOTONIC_TIMESTAMP": f"{second}000000", "MESSAGE": text})
        for level, second, text in kernel
    )
    answers = {"-k*": entries, **{f"*' {name}'": lines for name, lines in (journal or {}).items()}}
    cases = "".join(f"{call}) printf '%s\\n' {shlex.join(lines)} ;;\n" for call, lines in answers.items())
    host.write("/usr/bin/journalctl", f'#!/bin/sh\ncase "$*" in\n{cases}esac\n', 0o755)


def install(host):
    """What differs on every real host also differs here."""
    number = host.description["number"]
    uuid = f"{number:08x}-1111-2222-3333-444455556666"
    log(host, *BOOT_LOG)
    host.write("/proc/uptime", f"{172800 + number}.17 99.0\n")
    host.write("/proc/cmdline", f"BOOT_IMAGE=/vmlinuz root=UUID={uuid} ro iommu.passthrough=1 ds=nocloud;i={uuid}\n")
    host.attributes("/sys/class/dmi/id", product_name="Atlas 800T A2", bios_version="7.09", product_serial=uuid)
    host.write("/sys/kernel/mm/transparent_hugepage/enabled", "always [madvise] never\n")
    host.write("/etc/os-release", 'NAME="openEuler"\nPRETTY_NAME="openEuler 22.03 (LTS-SP3)"\n')
    for folder, values in _SYSCTLS.items():
        host.attributes(f"/proc/sys/{folder}", **values)
    modules = [f"{name} 65536 {number} - Live 0x{number:016x}\n" for name in ("ext4", "mlx5_core", "ib_core", "nvme")]
    modules += [f"hisi_part{index} 16384 0 - Live 0x0\n" for index in range(70)]
    host.write("/proc/modules", "".join(modules))
    host.write("/sys/module/mlx5_core/parameters/prof_sel", "2\n")
    host.write("/proc/1/mounts", "\n".join(_MOUNTS).format(number=number, shm=528000000 + number) + "\n")
    for unit in ("sshd", "chronyd", "irqbalance", "rsyslog", "crond", *(f"site-agent{index}" for index in range(30))):
        host.write(f"/etc/systemd/system/multi-user.target.wants/{unit}.service", "")
    host.write("/etc/profile.d/site.sh", f"export HCCL_EXEC_TIMEOUT=1800\nexport VLLM_RPC_BASE=10.0.0.{number}\n")
    packages = {"libc6": "2.36-9", "rdma-core": "44.0-2", "vim": f"9.0.{number}"}
    stanzas = (f"Package: {name}\nStatus: install ok installed\nVersion: {packages[name]}\n" for name in packages)
    host.write("/var/lib/dpkg/status", "\n".join(stanzas))
