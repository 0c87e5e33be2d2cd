"""A real slurmctld, and a slurmd for each node, in namespaces of their own. A lab host has their clients."""

import fcntl
import os
import shlex
import signal
import socket
import struct
import subprocess
import sys
from pathlib import Path

from elftools.elf.elffile import ELFFile

from .daemon import Daemon, stop_all
from .programs import SLURM

_FIRST_PORT = 7001
_SET_FLAGS, _SET_ADDRESS = 0x8914, 0x8916


def _relink_plugins(folder):
    """Slurm relies on lazy binding, which conda-forge turns off. Weak symbols let each program load its plugins."""
    folder.mkdir()
    for plugin in (*SLURM.glob("lib/slurm/select_*.so"), SLURM / "lib/slurm/prep_script.so"):
        data = bytearray(plugin.read_bytes())
        with plugin.open("rb") as stream:
            table = ELFFile(stream).get_section_by_name(".dynsym")
            for index, symbol in enumerate(table.iter_symbols()):
                if index and symbol["st_shndx"] == "SHN_UNDEF":
                    info = table["sh_offset"] + index * table["sh_entsize"] + 4
                    data[info] = data[info] & 0x0F | 0x20
        (folder / plugin.name).write_bytes(data)
    if not (SLURM / "sbin/slurmstepd").exists():
        (SLURM / "sbin/slurmstepd").symlink_to("../bin/slurmstepd")


class Slurm:
    def __init__(self, head):
        self.head, self.folder = head, head.folder / "slurm"

    def start(self, nodes):
        folder, conf = self.folder, self.head.path("/etc/slurm/slurm.conf")
        folder.mkdir()
        _relink_plugins(folder / "plugins")
        lines = [
            *("ClusterName=lab", "SlurmctldHost=head(127.0.0.1)", "AuthType=auth/none", "CredType=cred/none"),
            *(f"StateSaveLocation={folder}/state", f"SlurmctldPidFile={folder}/state/pid", "MailProg=/bin/true"),
            *(f"PluginDir={folder}/plugins:{SLURM}/lib/slurm", "TopologyPlugin=topology/tree", "GresTypes=npu"),
            *("ProctrackType=proctrack/linuxproc", "DebugFlags=NO_CONF_HASH", "ReturnToService=1"),
            *(f"NodeName={name} NodeAddr=127.0.0.1 Port={port}" for port, name in enumerate(nodes, _FIRST_PORT)),
            f"SlurmctldLogFile={folder}/slurmctld.log",
            "PartitionName=all Nodes=ALL Default=YES",
            "PartitionName=second Nodes=ALL",
        ]
        self.head.write("/etc/slurm/slurm.conf", "\n".join(lines) + "\n")
        self.head.write("/etc/slurm/topology.conf", f"SwitchName=flat Nodes={','.join(nodes)}\n")
        for port, name in enumerate(nodes, _FIRST_PORT):
            own = folder / "nodes" / name
            own.mkdir(parents=True)
            (own / "topology.conf").write_text(self.head.read("/etc/slurm/topology.conf"))
            (own / "slurm.conf").write_text(
                f"Include {conf}\nSlurmdPort={port}\nSlurmdSpoolDir={own}\nSlurmdPidFile={own}/pid\n"
            )
        for name in ("scontrol", "sinfo", "squeue", "salloc", "scancel"):
            self.head.write(
                f"/usr/bin/{name}",
                f"#!/bin/sh\nread -r pid <{shlex.quote(str(folder))}/slurm.pid\n"
                f'SLURM_CONF={shlex.quote(str(conf))} exec nsenter --net=/proc/$pid/ns/net {SLURM}/bin/{name} "$@"\n',
                0o755,
            )
        Daemon(folder, "slurm").start(
            *("unshare", "--net", "--uts", "--pid", "--kill-child", "--mount-proc"),
            *(sys.executable, "-m", __name__, folder, conf),
            cwd=Path(__file__).parents[2],
            is_ready=lambda: (folder / "state/clustername").exists() and self._are_idle(),
        )
        return self

    def _are_idle(self):
        return {state for state, _ in self.states().values()} == {"idle"}

    def stop(self):
        stop_all(self.folder)

    def run(self, name, *arguments):
        command = [self.head.path(f"/usr/bin/{name}"), *arguments]
        return subprocess.run(command, capture_output=True, text=True, timeout=60, check=True).stdout

    def states(self):
        rows = (line.split("|", 2) for line in self.run("sinfo", "-h", "-N", "-o", "%N|%T|%E").splitlines())
        return {name: (state, reason) for name, state, reason in rows}


def _serve(folder, conf):
    if os.getpid() != 1:
        sys.exit("This program sets up a network, so it runs only as process 1 of its own namespaces.")
    with socket.socket() as control:
        fcntl.ioctl(control, _SET_FLAGS, struct.pack("16sh14x", b"lo", 1))
        # getaddrinfo resolves nothing on a host whose only address is 127.0.0.1.
        fcntl.ioctl(control, _SET_ADDRESS, struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, bytes([127, 0, 0, 2])))
    socket.sethostname("head")
    subprocess.Popen([SLURM / "bin/slurmctld", "-D", "-f", conf])
    for own in (folder / "nodes").iterdir():
        start = f'hostname "$0" && exec {SLURM}/bin/slurmd -D -f "$1"'
        subprocess.Popen(["unshare", "--uts", "sh", "-c", start, own.name, own / "slurm.conf"])
    signal.pause()


if __name__ == "__main__":
    _serve(Path(sys.argv[1]), sys.argv[2])
