"""The vendor's .run file, after the installer's source. It changes only the lab host that it is found on."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from glob import glob
from pathlib import Path

from . import hardware
from .__main__ import misbehaviour

_OK, _ERROR = "\033[32m{}\033[0m", "\033[31m{}\033[0m"


def _root_around(path):
    while not os.path.exists(os.path.join(path, "etc/lab")):
        if path == "/":
            sys.exit("This is a stand-in, and runs only on a lab host.")
        path = os.path.dirname(path)
    return Path(path)


def _end(status, kind, text):
    level, colour = ("ERROR", _ERROR) if status == 1 else ("INFO", _OK)
    print(f"[{kind.title()}] [{time.strftime('%F %T')}] [{level}]{colour.format(text)}")
    sys.exit(status)


def _is_occupied(root, state):
    """A process has a node open, or a running Docker container names the manager's."""
    for link in glob(f"{root}/proc/[0-9]*/fd/*"):
        with suppress(OSError):
            if os.readlink(link).startswith(("/dev/davinci", "/dev/devmm_svm", "/dev/hisi_hdc")):
                return True
    docker = '"$0" inspect $("$0" ps -q) | grep -q /dev/davinci_manager'
    if (root / "usr/bin/docker").exists() and subprocess.call(["sh", "-c", docker, root / "usr/bin/docker"]) == 0:
        return True
    return any(chip["pids"] for chip in state["chips"])


def _compare_firmware(root, package):
    info = root / "usr/local/Ascend/firmware/version.info"
    if package.get("needs_firmware") and info.exists():
        fits = f"Version={package['needs_firmware']}\n" in info.read_text()
        level, result = ("INFO", "success") if fits else ("WARNING", "fail")
        print(f"[Driver] [{time.strftime('%F %T')}] [{level}]driver and firmware version relationship check {result}")


def _lay_down(folder, root):
    """The driver's files on a new host, which the fault `new_host` has put aside, and its kernel modules."""
    payload = Path(folder, "payload")
    if payload.exists():
        for number, path in enumerate(json.loads((payload / "paths").read_text())):
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (payload / str(number)).rename(root / path)
        shutil.rmtree(payload)
    modules = root / "usr/lib/modules" / os.uname().release
    if modules.is_dir():
        (modules / "updates/drv_pcie_host.ko").write_text("")
        (modules / "modules.dep").write_text("updates/drv_pcie_host.ko:\n")


def _refusal(root, package, state, flags, is_installed):
    if "--upgrade" in flags and any(flag.startswith("--install-") for flag in flags):
        return "ERR_NO:0x0004;ERR_DES: Operation failed, --upgrade is used with an option of a first install"
    if "--upgrade" in flags and not is_installed:
        return "ERR_NO:0x0080;ERR_DES:Runfile is not installed on this device, upgrade failed"
    if package["product"] != state["generation"]:
        return "The current installation package and environment is not match"
    if package["kind"] == "driver" and is_installed and _is_occupied(root, state):
        return "The davinci nodes are occupied by some processes, please stop processes and install or uninstall again"
    return None


def _drop_connections():
    """Only on an SSH host, whose process list holds nothing but its own."""
    with open("/proc/1/cmdline") as init:
        if "namespace_init.py" not in init.read():
            sys.exit("This is no SSH host of the lab.")
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError), open(f"/proc/{pid}/comm") as name:
            if name.read().startswith("sshd"):
                os.kill(int(pid), signal.SIGKILL)


def _install(root, package, flags):
    folder = (root / "etc/lab").read_text()
    kind, version, state = package["kind"], package["version"], hardware.load(folder)
    home = f"{state['root']}/usr/local/Ascend/{kind}"
    if refusal := _refusal(root, package, state, flags, os.path.isdir(home)):
        _end(1, kind, refusal)
    hardware.log_event(folder, f"install {kind} {version} {' '.join(flags)}")
    rule = misbehaviour(folder, f"installer {kind} {version}")
    if rule.get("action") == "drop-ssh":
        _drop_connections()
    if kind == "driver":
        _compare_firmware(root, package)
        _lay_down(folder, Path(state["root"]))
    os.makedirs(home, exist_ok=True)
    # Emptied where the real one deletes it, since an SSH host's overlay would miss a new file.
    with open(f"{home}/version.info", "w") as info:
        time.sleep(rule.get("seconds", 0))
        if rule.get("action") == "fail":
            _end(1, kind, "Driver install failed, the kernel module could not be built")
        info.write(f"Version={version}\n")
    is_live = kind == "driver" and package["hot"]
    with hardware.locked(folder):
        state = hardware.load(folder)
        if rule.get("action") != "ignore":
            state.setdefault("next_boot", {})[kind] = version
            state.update({"driver_version": version} if is_live else {})
        hardware.save(folder, state)
    done = f"{kind.title()} package {'upgraded' if '--upgrade' in flags else 'installed'} successfully!"
    if is_live:
        _end(0, kind, f"{done} The new version takes effect immediately.")
    if kind == "driver":
        _end(2, kind, f"{done} Reboot needed for installation/upgrade to take effect!")
    _end(0, kind, f"{done} Reboot now or after driver installation for the installation/upgrade to take effect.")


def main(path, description, *flags):
    package, root = json.loads(description), _root_around(os.path.abspath(path))
    if package["damaged"]:
        print("Verifying archive integrity... Error in SHA256 checksums: 1f is different from 2e", file=sys.stderr)
        sys.exit(2)
    print("Verifying archive integrity...  100%   SHA256 checksums are OK. All good.")
    if package["kind"] == "driver" and package["architecture"] != os.uname().machine:
        _end(1, "driver", f"Arch mismatch, src package is {package['architecture']}, cur os is {os.uname().machine}")
    if "--check" in flags:
        _compare_firmware(root, package)
        sys.exit(1 if "--quiet" in flags else 0)
    if "--quiet" not in flags or not {"--full", "--upgrade"} & set(flags):
        _end(1, package["kind"], "ERR_NO:0x0004;ERR_DES: Unrecognized parameters, or no terminal to ask on")
    _install(root, package, flags)
