"""Builds the guests' disk from Debian's packages, and unpacks the QEMU that boots it."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

from . import debian
from .tree import Tree

FOLDER = Path(__file__).resolve().parents[2] / ".build/guests/image"
TOOLS = FOLDER / "tools"
# The last byte of each guest's addresses.
GUESTS = {"n01": 11, "n02": 12}
# The start of each interface's address: for jobs' connections, for RoCE, and for SSH.
NETWORKS = {"eno1": "10.0.0", "ens1": "10.100.0", "eno2": "10.0.2"}

_SUITE = "trixie"
_PACKAGES = (
    *("linux-image-amd64", "systemd-sysv", "udev", "dbus", "libpam-systemd", "kmod", "procps", "openssh-server"),
    *("python3", "iproute2", "nftables", "lldpd", "podman", "crun", "busybox-static"),
    *("rdma-core", "ibverbs-providers", "perftest", "infiniband-diags", "ibsim-utils"),
)


def mac(name, interface):
    return f"52:54:00:00:{list(NETWORKS).index(interface):02}:{GUESTS[name]}"


def _run(*command):
    subprocess.run(command, check=True, timeout=600)


def _prepare_access(tree):
    """One disk serves all guests, and each finds its addresses by its MACs."""
    for name, last in GUESTS.items():
        for interface, start in NETWORKS.items():
            path, match = f"/etc/systemd/network/10-{name}-{interface}", f"[Match]\nMACAddress={mac(name, interface)}\n"
            route = f"Gateway={start}.1\n" if interface == "eno1" else ""
            tree.write(f"{path}.link", f"{match}[Link]\nName={interface}\n")
            tree.write(f"{path}.network", f"{match}[Network]\nAddress={start}.{last}/24\n{route}")
    unit = "systemd-networkd.service"
    tree.link(f"/etc/systemd/system/multi-user.target.wants/{unit}", f"/usr/lib/systemd/system/{unit}")
    tree.write("/etc/hosts", "127.0.0.1 localhost\n" + "".join(f"10.0.0.{n} {name}\n" for name, n in GUESTS.items()))
    # mmdebstrap has copied the machine's own.
    tree.write("/etc/hostname", "localhost\n")
    tree.write("/etc/resolv.conf", "")
    _run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", FOLDER / "key")
    tree.write("/root/.ssh/authorized_keys", (FOLDER / "key.pub").read_text())
    (FOLDER / "known_hosts").write_text("* " + tree.read("/etc/ssh/ssh_host_ed25519_key.pub"))


def main():
    if os.geteuid() or platform.machine() != "x86_64":
        sys.exit("The guests' disk can be built only as root, on x86-64.")
    shutil.rmtree(FOLDER, ignore_errors=True)
    debian.unpack(_SUITE, ["qemu-system-x86", "mmdebstrap", "e2fsprogs"], TOOLS)
    tree = Tree(FOLDER / "root")
    debian.install(_SUITE, _PACKAGES, tree.root, TOOLS / "usr/bin/mmdebstrap")
    _prepare_access(tree)
    for name in ("vmlinuz", "initrd.img"):
        shutil.copy(tree.path(name), FOLDER)
    _run(*debian.command(TOOLS, "usr/sbin/mke2fs"), "-q", "-t", "ext4", "-d", tree.root, FOLDER / "disk", "20G")
    shutil.rmtree(tree.root)


if __name__ == "__main__":
    main()
