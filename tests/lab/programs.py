"""Real programs that judge what the collection writes, and the oldest and newest Ansible that it supports."""

import asyncio
import shutil
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[2] / ".build/programs"
TOOLS = FOLDER / "tools"
MOONCAKE = FOLDER / "mooncake"
KUBERNETES = FOLDER / "kubernetes"
SLURM = FOLDER / "slurm"
BROWSER = FOLDER / "browser"
BUNDLED_COLLECTIONS = FOLDER / "ansible"
OLDEST_HOST_PYTHON = FOLDER / "host/bin/python"
OLDEST_CONTROLLER = FOLDER / "controller/bin"
# Holds ansible-core and nothing else.
NEWEST_CONTROLLER = FOLDER / "newest/bin"

_CONTROLLER_NEEDS = FOLDER.parents[1] / "meta/ee-requirements.txt"
_ENVIRONMENTS = {
    "tools": ["podman=5.8.2", "runc", "conmon", "ucx=1.22.0", "openssh", "rdma-core", "libnuma", "libcurl"],
    "browser": ["firefox", "geckodriver", "gtk3", "alsa-lib", "xorg-libx11", "xorg-libxtst", "fonts-conda-forge"],
    "kubernetes": ["kubernetes-server=1.34.3", "etcd"],
    "slurm": ["slurm=22.05.9", "munge"],
    "host": ["python=3.7"],
    "controller": ["python=3.9", "pip"],
    "newest": ["python=3.14", "pip"],
}


async def _install_environments():
    import rattler

    for name, specs in _ENVIRONMENTS.items():
        records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, target_prefix=FOLDER / name, show_progress=False)


def _pip(python, *arguments):
    subprocess.run([python, "-m", "pip", "install", "--quiet", *arguments], check=True, timeout=900)


def main():
    shutil.rmtree(FOLDER, ignore_errors=True)
    asyncio.run(asyncio.wait_for(_install_environments(), timeout=1200))
    _pip(OLDEST_CONTROLLER / "python", "--no-warn-script-location", "ansible-core==2.15.13", "-r", _CONTROLLER_NEEDS)
    _pip(NEWEST_CONTROLLER / "python", "--no-warn-script-location", "ansible-core==2.22.0")
    _pip(sys.executable, "--no-deps", "--target", MOONCAKE, "mooncake-transfer-engine-non-cuda==0.3.13.post1")
    _pip(sys.executable, "--no-deps", "--no-compile", "--target", BUNDLED_COLLECTIONS, "ansible==12.3.0")


if __name__ == "__main__":
    main()
