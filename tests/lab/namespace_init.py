"""Process 1 of an SSH host: puts the host's tree on the real paths, runs the boot-time restore, and waits."""

import json
import os
import signal
import socket
import subprocess
import sys
import uuid
from pathlib import Path

OWN_FOLDERS = ("run", "sys", "dev", "var", "etc", "boot")


def mount(*arguments):
    subprocess.run(["mount", "--no-mtab", *map(str, arguments)], check=True, timeout=30)


def main(folder):
    if os.getpid() != 1:
        sys.exit("This program mounts over /etc, so it runs only as process 1 of its own namespaces.")
    root = folder / "root"
    socket.sethostname(folder.name)
    # These belong to the host's own network namespace.
    for setting in (root / "proc/sys/net/ipv4").glob("ip_local_*"):
        mount("--bind", setting, Path("/proc/sys/net/ipv4", setting.name))
    # Container runtimes need the machine's control groups.
    mount("--rbind", "/sys/fs/cgroup", root / "sys/fs/cgroup")
    for name in ("run", "dev/shm"):
        mount("-t", "tmpfs", "tmpfs", root / name)
    mount("-t", "devpts", "-o", "newinstance,ptmxmode=666", "devpts", root / "dev/pts")
    mount("-t", "overlay", "-o", f"ro,lowerdir={root}/usr:{folder}/hidden:/usr", "overlay", "/usr")
    # The checkout and its Python may lie in a folder that the host's own will cover.
    for path in (Path(__file__).resolve().parents[2], Path(sys.base_prefix)):
        if any(path.is_relative_to(f"/{name}") for name in OWN_FOLDERS):
            mount("--bind", "--mkdir", path, root / path.relative_to("/"))
    for name in OWN_FOLDERS:
        mount("--rbind", root / name, f"/{name}")
    os.mkdir("/run/home")
    Path("/run/boot_id").write_text(f"{uuid.uuid4()}\n")
    mount("--bind", "/run/boot_id", "/proc/sys/kernel/random/boot_id")
    # The machine's swap is not the host's.
    if os.path.exists("/proc/swaps"):
        Path("/run/swaps").touch()
        mount("--bind", "/run/swaps", "/proc/swaps")

    state = json.loads((folder / "hardware/state.json").read_text())
    for chip in state["chips"]:
        # The restore comes with the driver.
        if chip["port"] and os.path.exists("/usr/bin/hccn_tool"):
            subprocess.run(
                ["/usr/bin/hccn_tool", "-i", str(chip["physical"]), "-cfg", "recovery"], check=False, timeout=30
            )
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    (folder / "booted").touch()
    while True:
        signal.pause()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
