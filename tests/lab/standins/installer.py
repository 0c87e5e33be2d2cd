"""The vendor's .run file, after the installer's source. It changes only the lab host that it is found on."""

import json
import os
import signal
import sys
import time
from contextlib import suppress

from . import hardware
from .__main__ import misbehaviour

_OK, _ERROR = "\033[32m{}\033[0m", "\033[31m{}\033[0m"


def _hardware_around(path):
    while not os.path.exists(os.path.join(path, "etc/lab")):
        if path == "/":
            sys.exit("This is a stand-in, and runs only on a lab host.")
        path = os.path.dirname(path)
    with open(os.path.join(path, "etc/lab")) as stream:
        return stream.read()


def _end(status, kind, text):
    level, colour = ("ERROR", _ERROR) if status == 1 else ("INFO", _OK)
    print(f"[{kind.title()}] [{time.strftime('%F %T')}] [{level}]{colour.format(text)}")
    sys.exit(status)


def _refusal(package, state, flags, is_installed):
    if "--upgrade" in flags and any(flag.startswith("--install-") for flag in flags):
        return "ERR_NO:0x0004;ERR_DES: Operation failed, --upgrade is used with an option of a first install"
    if "--upgrade" in flags and not is_installed:
        return "ERR_NO:0x0080;ERR_DES:Runfile is not installed on this device, upgrade failed"
    if package["product"] != state["generation"]:
        return "The current installation package and environment is not match"
    if package["kind"] == "driver" and any(chip["pids"] for chip in state["chips"]):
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


def _install(folder, package, flags):
    kind, version, state = package["kind"], package["version"], hardware.load(folder)
    home = f"{state['root']}/usr/local/Ascend/{kind}"
    if refusal := _refusal(package, state, flags, os.path.isdir(home)):
        _end(1, kind, refusal)
    hardware.log_event(folder, f"install {kind} {version} {' '.join(flags)}")
    rule = misbehaviour(folder, f"installer {kind} {version}")
    if rule.get("action") == "drop-ssh":
        _drop_connections()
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
    package, folder = json.loads(description), _hardware_around(os.path.abspath(path))
    if package["damaged"]:
        print("Verifying archive integrity... Error in SHA256 checksums: 1f is different from 2e", file=sys.stderr)
        sys.exit(2)
    print("Verifying archive integrity...  100%   SHA256 checksums are OK. All good.")
    if package["kind"] == "driver" and package["architecture"] != os.uname().machine:
        _end(1, "driver", f"Arch mismatch, src package is {package['architecture']}, cur os is {os.uname().machine}")
    if "--check" in flags:
        sys.exit(1 if "--quiet" in flags else 0)
    if "--quiet" not in flags or not {"--full", "--upgrade"} & set(flags):
        _end(1, package["kind"], "ERR_NO:0x0004;ERR_DES: Unrecognized parameters, or no terminal to ask on")
    _install(folder, package, flags)
