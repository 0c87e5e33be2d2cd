"""Real programs that judge what the collection writes, and the oldest and newest Ansible that it supports."""

import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import debian

FOLDER = Path(__file__).resolve().parents[2] / ".build/programs"
TOOLS = FOLDER / "tools"
MOONCAKE = FOLDER / "mooncake"
KUBERNETES = FOLDER / "kubernetes"
DEBIAN = FOLDER / "debian"
SLURM = DEBIAN / "sid"
PROMTOOL = DEBIAN / "trixie/usr/bin/promtool"
PROMETHEUS = PROMTOOL.with_name("prometheus")
ALERTMANAGER = PROMTOOL.with_name("prometheus-alertmanager")
BROWSER = FOLDER / "browser"
BUNDLED_COLLECTIONS = FOLDER / "ansible"
OLDEST_HOST_PYTHON = FOLDER / "host/bin/python"
OLDEST_CONTROLLER = FOLDER / "controller/bin"
# Holds ansible-core and nothing else.
NEWEST_CONTROLLER = FOLDER / "newest/bin"
# A controller, and the Python of its hosts.
VERSIONS = {
    "oldest": (OLDEST_CONTROLLER, OLDEST_HOST_PYTHON),
    "newest": (NEWEST_CONTROLLER, NEWEST_CONTROLLER / "python"),
}
# galaxy-importer, antsibull-docs and ansible-test, which keeps an environment for each test below its home folder.
PUBLISHING = FOLDER / "publishing/bin"
SANITY_HOME = FOLDER / "sanity"
# The changelog test is for antsibull-changelog's files, and there are none.
SANITY = ("sanity", "--python", "{}.{}".format(*sys.version_info), "--skip-test", "changelog")

_CONTROLLER_NEEDS = FOLDER.parents[1] / "meta/ee-requirements.txt"
_ENVIRONMENTS = {
    "tools": ["podman=5.8.2", "runc", "conmon", "ucx=1.22.0", "openssh", "rdma-core", "libnuma", "libcurl"],
    "browser": ["firefox", "geckodriver", "gtk3", "alsa-lib", "xorg-libx11", "xorg-libxtst", "fonts-conda-forge"],
    "kubernetes": ["kubernetes-server=1.34.3", "etcd"],
    "host": ["python=3.7"],
    "controller": ["python=3.9", "pip"],
    "newest": ["python=3.14", "pip"],
}


async def _install_environments():
    import rattler

    for name, specs in _ENVIRONMENTS.items():
        records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, target_prefix=FOLDER / name, show_progress=False)


def _install_from_debian():
    # conda-forge's Prometheus comes without promtool, and it has no Alertmanager.
    debian.unpack("trixie", ["containerd", "promtool", "prometheus", "prometheus-alertmanager"], DEBIAN / "trixie")
    # No Slurm of conda-forge or of Debian's stable release has topology.yaml. The last package keeps systemd out.
    slurm = ["slurmctld", "slurmd", "slurm-client", "systemd-standalone-sysusers"]
    debian.unpack("sid", ["containerd", "docker.io", *slurm], SLURM)
    for program in list(SLURM.glob("usr/sbin/*-wlm")):
        program.with_name(program.name.removesuffix("-wlm")).symlink_to(program.name)


def _pip(python, *arguments):
    subprocess.run([python, "-m", "pip", "install", "--quiet", *arguments], check=True, timeout=900)


def _install_publishing():
    subprocess.run([sys.executable, "-m", "venv", PUBLISHING.parent], check=True, timeout=300)
    # The newest ansible-test takes a part of pylint from outside PyPI. tests/sanity names this release too.
    tools = ("ansible-core==2.19.15", "galaxy-importer==0.4.44", "antsibull-docs==2.28.0")
    _pip(PUBLISHING / "python", "--no-compile", *tools)
    # ansible-test would download a script that installs pip, unless it finds one here.
    bootstrap = SANITY_HOME / ".ansible/test/cache/get_pip_24_2.py"
    bootstrap.parent.mkdir(parents=True)
    bootstrap.write_text("import ensurepip\n\nensurepip.bootstrap()\n")
    with tempfile.TemporaryDirectory() as folder:
        collection = Path(folder, "ansible_collections/npufleet/ascend")
        # It prepares only the tests that have files to check.
        for part in ("plugins", "meta"):
            shutil.copytree(FOLDER.parents[1] / part, collection / part)
        command = [PUBLISHING / "ansible-test", *SANITY, "--prime-venvs"]
        environment = {**os.environ, "HOME": str(SANITY_HOME)}
        subprocess.run(command, cwd=collection, env=environment, stdout=subprocess.DEVNULL, check=True, timeout=900)


def _install_others():
    asyncio.run(asyncio.wait_for(_install_environments(), timeout=1200))
    _pip(OLDEST_CONTROLLER / "python", "--no-warn-script-location", "ansible-core==2.15.13", "-r", _CONTROLLER_NEEDS)
    _pip(NEWEST_CONTROLLER / "python", "--no-warn-script-location", "ansible-core==2.22.0")
    _pip(sys.executable, "--no-deps", "--target", MOONCAKE, "mooncake-transfer-engine-non-cuda==0.3.13.post1")
    _pip(sys.executable, "--no-deps", "--no-compile", "--target", BUNDLED_COLLECTIONS, "ansible==12.3.0")


def main():
    shutil.rmtree(FOLDER, ignore_errors=True)
    with ThreadPoolExecutor() as pool:
        for work in [pool.submit(part) for part in (_install_publishing, _install_from_debian, _install_others)]:
            work.result()


if __name__ == "__main__":
    main()
