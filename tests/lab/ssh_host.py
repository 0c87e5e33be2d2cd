"""A lab host on the real paths, in its own mount, PID, network and UTS namespaces, behind a real sshd."""

import os
import shlex
import shutil
import stat
import subprocess
import sys
import time
from pathlib import Path

import yaml

from .daemon import Daemon
from .host import LabHost
from .programs import TOOLS
from .standins import hardware

_INIT = Path(__file__).with_name("namespace_init.py")
_DEVICES = {"null": (1, 3), "zero": (1, 5), "full": (1, 7), "random": (1, 8), "urandom": (1, 9), "tty": (5, 0)}
_REBOOT = "reboot-asked"
# The machine's own copies must not show through the host's /usr.
_HIDDEN = ("docker", "dockerd", "containerd", "crio", "podman", "ucx_info")


class SshHost(LabHost):
    def _install_system(self):
        self.write("/etc/passwd", "root:x:0:0::/run/home:/bin/sh\nsshd:x:74:74::/var/empty:/bin/false\n")
        self.write("/etc/hosts", f"10.0.0.{10 + self.description['number']} {self.name}\n")
        self.write("/etc/group", "root:x:0:\nsshd:x:74:\n")
        self.write("/usr/sbin/shutdown", f"#!/bin/sh\n: >{shlex.quote(str(self.folder / _REBOOT))}\n", 0o755)
        shutil.copy("/etc/ld.so.cache", self.path("/etc"))
        for folder in ("/boot", "/var/empty", "/var/tmp", "/sys/fs/cgroup", "/dev/shm", "/dev/pts"):
            self.path(folder).mkdir(parents=True, exist_ok=True)
        for name, numbers in _DEVICES.items():
            self.node(f"/dev/{name}", *numbers)
        self.link("/dev/ptmx", "/dev/pts/ptmx")
        for path in (
            self.folder / "hidden" / folder / name for folder in ("bin", "sbin", "local/bin") for name in _HIDDEN
        ):
            if not os.path.lexists(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                os.mknod(path, stat.S_IFCHR, 0)

    def start(self):
        self._install_system()
        (self.folder / "booted").unlink(missing_ok=True)
        namespaces = ["--mount", "--pid", "--net", "--uts", "--mount-proc", "--propagation", "private", "--kill-child"]
        Daemon(self.folder, "init").start(
            "unshare", *namespaces, sys.executable, "-IS", _INIT, self.folder, is_ready=(self.folder / "booted").exists
        )

    def stop(self):
        Daemon(self.folder, "init").stop()

    def reboot(self):
        self.stop()
        self.power_off()
        self.start()

    def die_at_next_reboot(self):
        (self.folder / "stays-off").touch()

    def reboot_if_asked(self):
        if (self.folder / _REBOOT).exists():
            (self.folder / _REBOOT).unlink()
            hardware.log_event(self.hardware, "reboot")
            if (self.folder / "stays-off").exists():
                (self.folder / "stays-off").unlink()
                self.stop()
            else:
                self.reboot()

    def _entry(self):
        """A shell command that enters the running host, and fails if it is off or still booting."""
        folder = shlex.quote(str(self.folder))
        spaces = "--mount=$ns/mnt --net=$ns/net --uts=$ns/uts --pid=$ns/pid_for_children"
        # Until it has booted, that process still sees the machine's own files.
        return f"read -r pid <{folder}/init.pid && test -e {folder}/booted && ns=/proc/$pid/ns && exec nsenter {spaces}"

    def run(self, *command):
        arguments = ["sh", "-c", f'{self._entry()} "$@"', "sh", *map(str, command)]
        return subprocess.run(
            arguments, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=180, check=False
        )

    def serve_ssh(self, keys):
        """The host's entry for an ssh_config. Each connection starts sshd inside the host, so nothing listens."""
        config = self.folder / "sshd_config"
        config.write_text(
            f"HostKey {keys}/host\nAuthorizedKeysFile {keys}/user.pub\nStrictModes no\nPermitRootLogin yes\n"
            "Subsystem sftp internal-sftp\n"
        )
        proxy = self.folder / "connect"
        proxy.write_text(f"#!/bin/sh\n{self._entry()} {TOOLS}/bin/sshd -i -f {config} -E {self.folder}/sshd.log\n")
        proxy.chmod(0o755)
        return f"Host {self.name}\n  ProxyCommand {proxy}\n"


def start_fleet(fleet):
    """Boots every host of a folder fleet but Slurm's `head`, and has the inventory reach them through SSH."""
    keys = fleet.folder / "keys"
    keys.mkdir()
    for name in ("host", "user"):
        subprocess.run(
            [TOOLS / "bin/ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", keys / name], check=True, timeout=30
        )
    (keys / "known_hosts").write_text("* " + (keys / "host.pub").read_text())
    hosts = [SshHost(host.folder) for host in fleet if host.name != "head"]
    options = ("User root", f"IdentityFile {keys}/user", "IdentitiesOnly yes", f"UserKnownHostsFile {keys}/known_hosts")
    common = "\n  ".join(("Host *", *options)) + "\n"
    (fleet.folder / "ssh_config").write_text("".join(host.serve_ssh(keys) for host in hosts) + common)
    for host in hosts:
        host.reboot()
    inventory = yaml.safe_load(fleet.inventory.read_text())
    access = {"ansible_connection": "ssh", "ansible_ssh_common_args": f"-F {fleet.folder}/ssh_config"}
    for host in hosts:
        inventory["all"]["hosts"][host.name].update(access, npufleet_root="/")
    fleet.inventory.write_text(yaml.safe_dump(inventory, sort_keys=False))
    Daemon(fleet.folder, "power").start(sys.executable, "-m", __name__, fleet.folder, cwd=Path(__file__).parents[2])
    return fleet


def _supply_power(folder):
    """Reboots each host whose `shutdown` has been run."""
    hosts = [SshHost(own) for own in (folder / "hosts").iterdir()]
    while True:
        for host in hosts:
            host.reboot_if_asked()
        time.sleep(0.3)


if __name__ == "__main__":
    _supply_power(Path(sys.argv[1]))
