"""python -m tests.lab.guests up FOLDER | down FOLDER: Debian guests under QEMU. Only their NPUs are stand-ins."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml

from . import debian, guest_image, software
from .__main__ import destroy
from .cluster import free_ports
from .daemon import Daemon, wait_for
from .fleet import Fleet
from .guest_image import FOLDER, GUESTS, NETWORKS, TOOLS

_LAB = Path(__file__).resolve().parent
_CABLED = ("eno1", "ens1")


class Guest:
    def __init__(self, folder, name):
        self.folder, self.name = Path(folder).absolute(), name

    def ssh(self, script, data=b""):
        command = ["ssh", "-F", self.folder / "ssh_config", self.name, f"set -e\n{script}"]
        return subprocess.run(command, input=data, capture_output=True, timeout=600, check=False)

    def run(self, script, data=b""):
        result = self.ssh(script, data)
        assert result.returncode == 0, f"{self.name}: {script}\n{(result.stdout + result.stderr).decode()}"
        return result.stdout.decode().strip()

    def _network(self, port):
        """Two cables join the guests. With restrict=on, the interface for SSH reaches nothing of the machine."""
        address = f"{NETWORKS['eno2']}.{GUESTS[self.name]}"
        end = f"server={'on' if self.name == min(GUESTS) else 'off'},addr.type=unix"
        backends = {interface: f"stream,{end},addr.path={interface}.socket" for interface in _CABLED}
        backends["eno2"] = f"user,restrict=on,ipv6=off,net={address}/24,hostfwd=tcp:127.0.0.1:{port}-{address}:22"
        for interface, backend in backends.items():
            card = f"virtio-net-pci,netdev={interface},mac={guest_image.mac(self.name, interface)},romfile="
            yield from ("-netdev", f"{backend},id={interface}", "-device", card)

    def start(self, port):
        """What the guest writes goes to a temporary file, so the disk stays as it was built."""
        firmware = ("-L", TOOLS / "usr/share/qemu", "-L", TOOLS / "usr/share/seabios")
        Daemon(self.folder, self.name).start(
            *debian.command(TOOLS, "usr/bin/qemu-system-x86_64"),
            *("-nodefaults", "-no-user-config", "-display", "none", *firmware),
            *("-machine", "q35", "-accel", "tcg", "-m", "2G", "-serial", f"file:{self.folder}/{self.name}.console"),
            *("-kernel", FOLDER / "vmlinuz", "-initrd", FOLDER / "initrd.img"),
            *("-append", "root=/dev/vda rw console=ttyS0 quiet", "-device", "virtio-rng-pci"),
            *("-drive", f"file={FOLDER}/disk,format=raw,if=virtio,snapshot=on", *self._network(port)),
            is_ready=lambda: all((self.folder / f"{interface}.socket").exists() for interface in _CABLED),
            cwd=self.folder,
            env={"TMPDIR": str(self.folder), "QEMU_MODULE_DIR": str(TOOLS / "usr/lib/x86_64-linux-gnu/qemu")},
        )

    def set_up(self):
        # An interrupted run removes the folder, and Ansible leaves this process running.
        wait_for(lambda: not self.folder.exists() or self.ssh("true").returncode == 0, 900)
        lab = subprocess.run(["tar", "-cC", _LAB.parent, "lab"], stdout=subprocess.PIPE, timeout=60, check=True)
        self.run("touch /etc/lab-guest; tar -xC /opt", lab.stdout)
        self.run("cat >/opt/lab/libdcmi.so", software.dcmi_library())
        self.run(f"sh /opt/lab/guest_setup.sh {self.name}")


def up(folder):
    (folder / "hosts").mkdir(parents=True)
    fleet = Fleet.build(folder, {"hosts": {}})
    ports = dict(zip(GUESTS, free_ports(len(GUESTS)), strict=True))
    (fleet.folder / "ssh_config").write_text(
        "".join(f"Host {name}\n  Port {port}\n" for name, port in ports.items())
        + f"Host *\n  HostName 127.0.0.1\n  User root\n  IdentityFile {FOLDER}/key\n  IdentitiesOnly yes\n"
        f"  UserKnownHostsFile {FOLDER}/known_hosts\n  BatchMode yes\n  ConnectTimeout 60\n"
    )
    variables = {
        "ansible_ssh_common_args": f"-F {fleet.folder}/ssh_config",
        "ansible_python_interpreter": "/usr/bin/python3",
        # For emulated CPUs.
        "ansible_timeout": 60,
        "probe_timeout": 120,
    }
    fleet.inventory.write_text(yaml.safe_dump({"all": {"hosts": {name: {} for name in GUESTS}, "vars": variables}}))
    guests = [Guest(folder, name) for name in GUESTS]
    for guest in guests:
        guest.start(ports[guest.name])
    with ThreadPoolExecutor() as pool:
        list(pool.map(Guest.set_up, guests))


if __name__ == "__main__":
    {"up": up, "down": destroy}[sys.argv[1]](Path(sys.argv[2]))
