"""The stand-in NPU driver of a guest, inside which it runs: python3 -m lab.guest_npus install | boot"""

import socket
import subprocess
import sys
from pathlib import Path

from .host import LabHost
from .products import PRODUCTS
from .tree import Tree

_FOLDER, _SYSTEM = Path("/var/lib/lab"), Tree("/")
_DRIVER = ("usr/local", "usr/bin/hccn_tool", "etc/ascend_install.info", "etc/hccn.conf", "var/queue_schedule")
_LIBRARY = "/usr/local/Ascend/driver/lib64/driver/libdcmi.so"


def install(folder):
    host = LabHost.build(folder, product="A2", cards=[0, 1], addressed=True, dcmi=False)
    subprocess.run(["cp", "-a", "--parents", *_DRIVER, "/"], cwd=host.root, check=True, timeout=120)
    # The guest has no compiler.
    _SYSTEM.write(_LIBRARY, Path(__file__).with_name("libdcmi.so").read_bytes())
    _SYSTEM.link(f"{_LIBRARY}.state", host.hardware / "dcmi.txt")
    with host.changing() as state:
        state["root"] = "/"


def boot(folder):
    host = LabHost(folder)
    host.power_off()
    for name in (*PRODUCTS["A2"].shared_nodes, *(f"davinci{number}" for number in host.ports())):
        _SYSTEM.node(f"/dev/{name}")
    host.boot()


if __name__ == "__main__":
    if not Path("/etc/lab-guest").exists():
        sys.exit("This program writes to /usr, /etc and /dev, so it runs only inside a guest.")
    {"install": install, "boot": boot}[sys.argv[1]](_FOLDER / socket.gethostname())
