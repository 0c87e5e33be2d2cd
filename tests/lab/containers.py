"""Starts real Podman containers from a host's CDI specs."""

import re
import shutil
import subprocess
from pathlib import Path

from .programs import TOOLS
from .ssh_host import SshHost


def _root_filesystem(folder):
    """The machine's shell and its libraries."""
    libraries = subprocess.run(["ldd", "/bin/sh"], capture_output=True, text=True, timeout=30, check=True).stdout
    for path in ("/bin/sh", *re.findall(r"(/\S+) \(0x", libraries)):
        copy = Path(folder, path.lstrip("/"))
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    return folder


def run_in_container(lab_host, devices, script):
    """Podman runs inside the host's namespaces, where the spec's paths are real."""
    host = SshHost(lab_host.folder)
    shutil.rmtree(host.folder / "image", ignore_errors=True)
    host.write("/etc/containers/containers.conf", "[containers]\ndefault_ulimits = []\n")
    host.reboot()
    try:
        return host.run(
            *("env", f"PATH={TOOLS}/bin:/usr/bin:/bin", "HOME=/run/home", TOOLS / "bin/podman"),
            *("--runtime", TOOLS / "bin/runc", "--conmon", TOOLS / "bin/conmon", "--root", "/run/storage"),
            *("--storage-driver", "vfs", "--cgroup-manager", "cgroupfs", "--events-backend", "none"),
            *("run", "--rm", "--network", "none", *(f"--device={device}" for device in devices)),
            # What the real tools reach through the device nodes, the stand-ins keep in this folder.
            f"--volume={host.hardware}:{host.hardware}",
            *("--rootfs", _root_filesystem(host.folder / "image"), "/bin/sh", "-c", script),
        )
    finally:
        host.stop()
