"""Runs the probes, and turns what they read into a bundle that may leave the host."""

from __future__ import annotations

import os
from typing import Any, Callable

from .._host.errors import Facts, Gaps
from .._host.tools import Runner
from .._npu.install import locate
from .._npu.inventory import read_inventory
from .._probe.host import probe_host
from .._probe.npu import probe_npus
from .._rdma.probe import probe_rdma
from . import configs, contents, outputs
from .addresses import Addresses
from .names import Names
from .recording import RecordingFiles, RecordingRunner, recording_sysfs

FORMAT = "npufleet.ascend.capture"
SCHEMA = 1


def capture(limits: Runner, options: Facts) -> Facts:
    files = RecordingFiles(options["root"])
    runner = RecordingRunner(files, limits.timeout, limits.concurrency)
    with recording_sysfs(files):
        # Never the TLS query that writes to hccn.conf.
        npu = probe_npus(runner, options["source"], False, options["health"])
        if npu["source"] == "dcmi":
            # Its tables change with every release, so they teach even where no probe needs them.
            install = locate(files, Gaps())
            read_inventory(runner.with_libraries(install.library_folders), install, "npu-smi", Gaps())
        rdma = probe_rdma(files, options["health"])
        host = probe_host(runner, npu, rdma, [], options["tent_file"], options["ucx_prefix"], options["health"])

    names, addresses = Names([host["hostname"] or "", os.uname().nodename, *options["names"]]), Addresses()
    entries = files.entries()
    for path, text in files.texts.items():
        # A process may have ended since it was read.
        entry = entries.setdefault(files.resolve(path), {"type": "file", "mode": "0444"})
        # An HCA's firmware version may look like an address, and has no label.
        entry["version" if path.endswith("/fw_ver") else "text"] = contents.reduced(path, text, names, addresses)
    variables = {name: os.environ[name] for name in configs.VARIABLES if name in os.environ}
    recorded = {
        "options": {name: options[name] for name in ("timeout", "tent_file", "ucx_prefix")},
        "environment": {name: configs.variable(name, value) for name, value in variables.items()},
        "entries": entries,
        "unreadable": files.failures,
        "calls": [_call(command, runner, names) for command in sorted(runner.calls)],
        "dcmi": {key: value for key, value in runner.dcmi.items() if key not in ("stdout", "calls")},
    }
    replaced = _replaced(recorded, lambda text: names.replace(addresses.replace(text)))
    if runner.dcmi:
        # Hexadecimal buffers would pass for addresses, and the probes ask DCMI for none.
        replaced["dcmi"]["calls"] = runner.dcmi["calls"]
    return {"format": FORMAT, "schema": SCHEMA, "architecture": host["architecture"], **replaced}


def _call(command: str, runner: RecordingRunner, names: Names) -> Facts:
    call = dict(runner.calls[command])
    program, *arguments = call.pop("argv")
    call["stdout"], call["stderr"] = outputs.reduced(command, call["stdout"], call["stderr"], names)
    return {"program": "/" + os.path.relpath(program, runner.files.local("/")), "arguments": arguments, **call}


def _replaced(value: Any, replace: Callable[[str], str], key: str = "") -> Any:
    """Every string and path, so that no part is forgotten. Long texts become lines, for whoever reads the bundle."""
    if isinstance(value, dict):
        return {replace(name) if "/" in name else name: _replaced(value[name], replace, name) for name in value}
    if isinstance(value, list):
        return [_replaced(item, replace) for item in value]
    if not isinstance(value, str) or key in ("type", "version"):
        return value
    return replace(value).split("\n") if key in ("text", "stdout", "stderr") else replace(value)
