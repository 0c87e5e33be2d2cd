"""Real releases of containerd and Docker. They only ever read a configuration file: no daemon starts."""

import subprocess

from . import debian
from .programs import DEBIAN

# The Debian suite and the path of each.
_PROGRAMS = {
    "containerd-1": ("trixie", "usr/bin/containerd"),
    "containerd-2": ("sid", "usr/bin/containerd"),
    "dockerd": ("sid", "usr/sbin/dockerd"),
}


def run(name, *arguments):
    suite, path = _PROGRAMS[name]
    root = DEBIAN / suite
    command = [*debian.command(root, path), *arguments]
    # dockerd looks for docker-proxy even when it only validates.
    environment = {"PATH": str((root / path).parent)}
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60, check=False)
