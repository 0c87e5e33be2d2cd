"""Runs the probes, and turns what they read into a bundle that may leave the host."""

from __future__ import annotations

import os
from typing import Any, Callable, TypeVar

from .._facts.typed import Untyped
from .._host.errors import Gaps
from .._host.tools import Runner
from .._npu.install import locate
from .._npu.inventory import read_inventory
from .._probe.host import probe_host
from .._probe.npu import probe_npus
from .._rdma.probe import probe_rdma
from . import configs, contents, outputs
from .addresses import Addresses
from .dcmi_calls import split_log, without_serial
from .format import FORMAT, SCHEMA, Bundle, CallEnding, Options, RecordedCall
from .names import Names
from .recording import RecordingFiles, RecordingRunner

Part = TypeVar("Part")


def capture(limits: Runner, options: Untyped) -> Bundle:
    files = RecordingFiles(options["root"])
    runner = RecordingRunner(files, limits.timeout, limits.concurrency)
    # Never the TLS query that writes to hccn.conf.
    npu = probe_npus(runner, options["source"], False, options["health"])
    if npu["source"] == "dcmi":
        # Its tables change with every release, so they teach even where no probe needs them.
        install = locate(files, Gaps())
        read_inventory(runner.with_libraries(install.library_folders), install, "npu-smi", Gaps(), options["health"])
    rdma = probe_rdma(files, options["health"])
    # A capture is meant to leave the site, and these facts hold its logs, settings and serial.
    private = ("testimony", "fingerprint", "whereabouts", "node_check")
    host = probe_host(
        runner, npu, rdma, [], options["tent_file"], options["ucx_prefix"], options["health"], without=private
    )

    names, addresses = Names([host["hostname"] or "", os.uname().nodename, *options["names"]]), Addresses()

    def hidden(part: Part) -> Part:
        replaced: Part = _replaced(part, lambda text: names.replace(addresses.replace(text)))
        return replaced

    entries = files.entries()
    for path, text in files.texts.items():
        # A process may have ended since it was read.
        entry = entries.setdefault(files.resolve(path), {"type": "file", "mode": "0444"})
        reduced = contents.reduced(path, text, names, addresses)
        # An HCA's firmware version may look like an address, and has no label.
        if path.endswith("/fw_ver"):
            entry["version"] = reduced
        else:
            entry["text"] = reduced.split("\n")
    variables = {name: configs.variable(name, os.environ[name]) for name in configs.VARIABLES if name in os.environ}
    given: Options = {
        "timeout": options["timeout"],
        "tent_file": options["tent_file"],
        "ucx_prefix": options["ucx_prefix"],
        "health": options["health"],
    }
    bundle: Bundle = {
        "format": FORMAT,
        "schema": SCHEMA,
        "architecture": host["architecture"],
        "options": hidden(given),
        "environment": hidden(variables),
        "entries": hidden(entries),
        "unreadable": hidden(files.failures),
        "calls": hidden([_call(command, runner, names) for command in sorted(runner.tools)]),
        "dcmi": {},
    }
    for library, launch in runner.dcmi.items():
        # Hexadecimal buffers would pass for addresses, and the probes ask DCMI for none.
        logged, stderr = split_log(launch.stderr)
        calls = [without_serial(call, names) for call in logged]
        ending: CallEnding = {"status": launch.status, "hung": launch.hung, "stderr": hidden(stderr).split("\n")}
        bundle["dcmi"] = {"library": hidden(files.resolve(library)), "calls": calls, **ending}
    return bundle


def _call(command: str, runner: RecordingRunner, names: Names) -> RecordedCall:
    launch = runner.tools[command]
    stdout, stderr = outputs.reduced(command, launch.stdout, launch.stderr, names)
    return {
        "program": "/" + os.path.relpath(launch.argv[0], runner.files.local("/")),
        "arguments": list(launch.argv[1:]),
        "status": launch.status,
        "hung": launch.hung,
        "stdout": stdout.split("\n"),
        "stderr": stderr.split("\n"),
    }


def _replaced(value: Any, replace: Callable[[str], str], key: str = "") -> Any:
    """Returns a copy in which `replace` has changed every string and path, so that no part is forgotten."""
    if isinstance(value, dict):
        return {replace(name) if "/" in name else name: _replaced(value[name], replace, name) for name in value}
    if isinstance(value, list):
        return [_replaced(item, replace) for item in value]
    return replace(value) if isinstance(value, str) and key not in ("type", "version") else value
