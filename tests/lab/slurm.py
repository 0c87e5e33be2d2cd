"""A real slurmctld, and a slurmd for each node, in namespaces of their own. A lab host has their clients.

Each daemon has its own root, with Debian's /usr, its host's NPUs, and the /etc/slurm of the host `head`.
"""

import fcntl
import os
import re
import shlex
import shutil
import signal
import socket
import struct
import subprocess
import sys
from pathlib import Path

from .daemon import Daemon, stop_all, wait_for
from .programs import SLURM

_FIRST_PORT = 7001
_SET_FLAGS, _SET_ADDRESS = 0x8914, 0x8916
_DEVICES = ("null", "urandom")
_CLIENTS = ("scontrol", "sinfo", "squeue", "salloc", "sbatch", "scancel")
# Slurm's /usr has no shell, so a node gets these of the machine in /opt.
_BORROWED = ("/bin/sh", "/bin/sleep", "/usr/sbin/chroot")
# A node has /opt/NAME for each of these settings. It passes until `Slurm.equip` gives it a command.
_SCRIPTS = ("Prolog", "Epilog", "HealthCheckProgram")
_ETC = {
    "passwd": "root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n",
    "group": "root:x:0:\nnogroup:x:65534:\n",
    "hosts": "127.0.0.1 localhost head\n",
    "nsswitch.conf": "hosts: files\n",
}


def _write_script(path, text):
    """By a rename, since slurmd may start it at any time."""
    new = path.with_suffix(".new")
    new.write_text(f"#!/opt/sh\n{text}\n")
    new.chmod(0o755)
    new.rename(path)


def _lay_root(root, npus=()):
    for folder in ("usr", "proc", "sys", "dev", "etc/slurm", "run", "tmp", "state", "opt"):
        (root / folder).mkdir(parents=True)
    for folder in ("bin", "sbin", "lib", "lib64"):
        (root / folder).symlink_to(f"usr/{folder}")
    for name in (*_DEVICES, *npus):
        (root / "dev" / name).touch()
    for name, text in _ETC.items():
        (root / "etc" / name).write_text(text)
    for program in _BORROWED:
        shutil.copy(program, root / "opt")
    for name in _SCRIPTS:
        _write_script(root / "opt" / name, "")


class Slurm:
    def __init__(self, head):
        self.head, self.folder = head, head.folder / "slurm"

    def start(self, nodes, plugin="tree", gres=None, files=None, settings=()):
        """`gres` has the Gres of nodes in slurm.conf, and `files` the site's other files by name."""
        folder, gres = self.folder, gres or {}
        lines = [
            *("ClusterName=lab", "SlurmctldHost=head(127.0.0.1)", "AuthType=auth/none", "CredType=cred/none"),
            *("StateSaveLocation=/state", "SlurmdSpoolDir=/state", "SlurmctldLogFile=/slurmctld.log"),
            *(f"TopologyPlugin=topology/{plugin}", "GresTypes=npu", "MpiDefault=none"),
            *("ProctrackType=proctrack/linuxproc", "DebugFlags=NO_CONF_HASH", "ReturnToService=1", *settings),
            *(
                f"NodeName={name} NodeAddr=127.0.0.1 Port={port}" + (f" Gres={gres[name]}" if name in gres else "")
                for port, name in enumerate(nodes, _FIRST_PORT)
            ),
            "PartitionName=all Nodes=ALL Default=YES",
            "PartitionName=second Nodes=ALL",
        ]
        own = {
            "slurm.conf": "\n".join(lines) + "\n",
            "cgroup.conf": "CgroupPlugin=disabled\n",
            "topology.conf": f"{'Switch' if plugin == 'tree' else 'Block'}Name=flat Nodes={','.join(nodes)}\n",
        }
        for name, text in {**own, **(files or {})}.items():
            self.head.write(f"/etc/slurm/{name}", text)
        _lay_root(folder / "controller")
        (folder / "slurmctld.log").symlink_to("controller/slurmctld.log")
        hosts = {host.name.partition(".")[0]: host for host in self.head.folder.parent.iterdir()}
        for name in nodes:
            root = hosts[name] / self.head.root.name if name in hosts else None
            _lay_root(folder / "nodes" / name, [path.name for path in root.glob("dev/davinci*")] if root else ())
        self.give_clients(self.head)
        Daemon(folder, "slurm").start(
            *("unshare", "--net", "--uts", "--pid", "--kill-child", "--mount-proc"),
            *(sys.executable, "-m", __name__, folder, self.head.path("/etc/slurm")),
            cwd=Path(__file__).parents[2],
            is_ready=lambda: (folder / "controller/state/clustername").exists() and self._are_idle(),
        )
        return self

    def give_clients(self, host):
        folder = shlex.quote(str(self.folder))
        for name in _CLIENTS:
            client = f'unshare --root={folder}/controller /usr/bin/{name} "$@"'
            host.write(
                f"/usr/bin/{name}",
                # What a slurmd has started is inside already.
                f"#!/bin/sh\n[ -d {folder}/controller/usr/bin ] && exec {client}\nread -r pid <{folder}/slurm.pid\n"
                f"exec nsenter --target $pid --net --mount --uts {client}\n",
                0o755,
            )

    def equip(self, node, script, command):
        """Makes one of the node's scripts run a command of this machine, with the environment that slurmd gives it."""
        text = f"exec /opt/chroot /proc/1/root {shlex.join(command)}"
        _write_script(self.folder / "nodes" / node / "opt" / script, text)

    def submit(self, node, script, *options):
        """Starts a batch job, and returns its id. The script finds its programs in /opt."""
        _write_script(self.folder / "controller/tmp/job", script)
        return self.run("sbatch", "--parsable", f"--nodelist={node}", "--output=/tmp/out", *options, "/tmp/job").strip()

    def processes(self):
        """The /proc of the daemons and the jobs."""
        return Path(f"/proc/{Daemon(self.folder, 'slurm').pid_file.read_text().strip()}/root/proc")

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

    def admits(self, *options):
        """Whether a job with these options of sbatch could ever run."""
        # After a reconfigure, the nodes are unknown until each slurmd has registered again.
        wait_for(self._are_idle)
        try:
            self.run("sbatch", "--test-only", "--wrap=true", *options)
        except subprocess.CalledProcessError as error:
            if "allocation failure" not in error.stderr:
                raise
            return False
        return True

    def npus_of(self, node):
        """The device files that the node's slurmd would start with. It raises where slurmd would stop."""
        pid = Daemon(self.folder, "slurm").pid_file.read_text().strip()
        enter = (
            "nsenter",
            f"--target={pid}",
            "--net",
            "--mount",
            "--uts",
            "unshare",
            f"--root={self.folder}/nodes/{node}",
        )
        command = [*enter, "/usr/sbin/slurmd", "-G", "-N", node]
        answer = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)
        return ",".join(re.findall(r"Gres Name=npu .* File=(\S+)", answer.stdout + answer.stderr))


def _mount(root, configuration):
    """In this process's own mount namespace."""
    for arguments in (
        ("--bind", "-o", "ro", SLURM / "usr", root / "usr"),
        ("--bind", "-o", "ro", configuration, root / "etc/slurm"),
        ("-t", "proc", "proc", root / "proc"),
        ("-t", "sysfs", "-o", "ro", "sysfs", root / "sys"),
        *(("--bind", f"/dev/{name}", root / "dev" / name) for name in _DEVICES),
        # slurmd wants the files of a Gres to be devices.
        *(("--bind", "/dev/null", path) for path in root.glob("dev/davinci*")),
    ):
        subprocess.run(["mount", "--no-mtab", *arguments], check=True, timeout=60)


def _serve(folder, configuration):
    if os.getpid() != 1:
        sys.exit("This program sets up a network and mounts, so it runs only as process 1 of its own namespaces.")
    with socket.socket() as control:
        fcntl.ioctl(control, _SET_FLAGS, struct.pack("16sh14x", b"lo", 1))
        # getaddrinfo resolves nothing on a host whose only address is 127.0.0.1.
        fcntl.ioctl(control, _SET_ADDRESS, struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, bytes([127, 0, 0, 2])))
    socket.sethostname("head")
    commands = {folder / "controller": ["/usr/sbin/slurmctld", "-D"]}
    commands.update({root: ["/usr/sbin/slurmd", "-D", "-N", root.name] for root in (folder / "nodes").iterdir()})
    for root, command in commands.items():
        _mount(root, configuration)
        subprocess.Popen(["unshare", f"--root={root}", *command])
    signal.pause()


if __name__ == "__main__":
    _serve(Path(sys.argv[1]), sys.argv[2])
