"""Stand-ins for the vendor's driver and firmware packages."""

import hashlib
import json
import platform
import shlex
import sys
from pathlib import Path

_PREFIXES = {"310P": "Ascend-hdk-310p", "910A": "Ascend-hdk-910", "A2": "Ascend-hdk-910b", "A3": "Atlas-A3-hdk"}
# For each product, a later driver and firmware.
NEWER = {"A2": ("25.2.0", "7.7.0.6.236"), "A3": ("25.3.rc1", "7.8.0.2.212"), "A5": ("25.7.0", "8.1.0.5.220")}


def build(folder, product, kind, version, name=None, **traits):
    """Returns its entry for a target. `traits` are `hot`, `damaged`, `architecture` and `needs_firmware`."""
    package = {"hot": False, "damaged": False, "architecture": platform.machine(), **traits}
    platform_part = f"_linux-{package['architecture'].replace('_', '-')}" if kind == "driver" else ""
    prefix = _PREFIXES.get(product, f"Atlas-{product}-hdk")
    path = Path(folder, "packages", name or f"{prefix}-npu-{kind}_{version}{platform_part}.run")
    lab = str(Path(__file__).parent)
    start = f"import sys; sys.path.insert(0, {lab!r}); from standins.installer import main; main(*sys.argv[1:])"
    description = json.dumps({**package, "product": product, "kind": kind, "version": version})
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'#!/bin/bash\nexec {shlex.join([sys.executable, "-ISc", start])} "$0" \'{description}\' "$@"\n')
    checksum = hashlib.sha256(path.read_bytes()).hexdigest()
    return {"version": version, "package": str(path), "checksum": f"sha256:{checksum}"}


def newer(folder, product):
    driver, firmware = NEWER[product]
    return {
        "driver": build(folder, product, "driver", driver),
        "firmware": build(folder, product, "firmware", firmware),
    }
