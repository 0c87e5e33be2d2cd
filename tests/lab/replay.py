"""A fleet of one folder host, which shows the probes what a captured host did."""

import posixpath
import re
import shlex
import shutil
import sys
from pathlib import Path

from . import replay_dcmi
from .fleet import Fleet
from .software import has_compiler

NAME = "captured"
_VARIABLES = {"timeout": "probe_timeout", "tent_file": "transport_tent_file", "ucx_prefix": "transport_ucx_prefix"}


def _check(bundle):
    """A bundle is a stranger's file: nothing in it may run, or land outside the folder."""
    if not isinstance(bundle, dict) or (bundle.get("format"), bundle.get("schema")) != ("npufleet.ascend.capture", 1):
        raise ValueError("it is not a capture of schema 1")
    entries = bundle["entries"]
    for path, entry in entries.items():
        for named in (path, entry.get("target", path)):
            if posixpath.normpath("/" + named.lstrip("/")) != named:
                raise ValueError(f"{named!r} is not a plain absolute path")
        if any(entries[str(up)]["type"] != "folder" for up in Path(path).parents if str(up) in entries):
            raise ValueError(f"{path!r} is not in a folder")
        if _text(entry).lower().lstrip().startswith(("\x7felf", "7f454c46")):
            raise ValueError(f"{path!r} is a program")
    if bundle["dcmi"] and entries.get(bundle["dcmi"]["library"], {}).get("type") != "file":
        raise ValueError("its DCMI library is not one of its files")
    for name in bundle["environment"]:
        if not re.fullmatch(
            r"(MC|UCX|NCCL|HCCL|ASCEND|NPUFLEET|GLOO|TP|VLLM|G?OMP|MOONCAKE|TASK_QUEUE)_\w+|RANK_?TABLE_?FILE", name
        ):
            raise ValueError(f"{name!r} is not a transport variable")
    if any("{" in str(value) for value in bundle["options"].values()):
        raise ValueError("an option holds a template")


def _text(entry):
    return "\n".join(entry.get("text", [entry.get("version", "")]))


def _pattern(argument):
    """A path starts with the root of the captured host, and is asked for below the replay's."""
    return f"*/{shlex.quote(posixpath.basename(argument))}" if argument.startswith("/") else shlex.quote(argument)


def _stand_in(path, calls):
    """A call through a link holds for that name alone."""
    lines = ["#!/bin/sh", 'case "${0##*/}|$*" in']
    for call in sorted(calls, key=lambda call: call["program"] == path):
        name = "*" if call["program"] == path else shlex.quote(posixpath.basename(call["program"]))
        words = "' '".join(map(_pattern, call["arguments"]))
        stdout, stderr = (shlex.quote("\n".join(call[stream])) for stream in ("stdout", "stderr"))
        status = 126 if call["status"] is None else int(call["status"])
        end = "exec sleep 600" if call.get("hung") else f"kill {status} $$" if status < 0 else f"exit {status}"
        lines.append(f"{name}'|'{words}) printf %s {stdout}; printf %s {stderr} >&2; {end} ;;")
    return "\n".join([*lines, "esac", 'echo "the bundle has no answer to: $*" >&2', "exit 127", ""])


def _lay(host, path, entry, calls):
    mode = int(entry.get("mode", "0"), 8)
    if entry["type"] == "link":
        host.link(path, entry["target"])
    elif entry["type"] == "node":
        host.node(path)
        host.path(path).chmod(mode & 0o666 | 0o600)
    elif entry["type"] == "folder":
        host.path(path).mkdir(parents=True, exist_ok=True)
        host.path(path).chmod(mode & 0o1777 | 0o700)
    elif path.startswith("/sys/devices/") and path.endswith("/config"):
        # A PCI function's registers, which a bundle holds in hexadecimal.
        host.write(path, bytes.fromhex(_text(entry)))
    elif mode & 0o111 and "text" not in entry:
        host.write(path, _stand_in(path, calls), mode & 0o777 | 0o700)
    else:
        host.write(path, _text(entry), mode & 0o666 | 0o600)


def replay(bundle, folder):
    _check(bundle)
    dcmi = bundle["dcmi"]
    # Without a library the probes turn to npu-smi, whose answers a bundle holds too.
    library = replay_dcmi.library(dcmi) if dcmi and has_compiler() else None
    folder = Path(folder).absolute()
    folder.mkdir(parents=True)
    # An inventory cannot set a module's environment, but it can name the interpreter.
    python = folder / "python"
    words = ["env", *map("=".join, bundle["environment"].items()), sys.executable]
    python.write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
    python.chmod(0o755)
    variables = {name: bundle["options"][option] for option, name in _VARIABLES.items() if bundle["options"][option]}
    # A bundle of 0.1.0 has no answers about health.
    variables["probe_health"] = bool(bundle["options"].get("health"))
    fleet = Fleet.build(folder, {"hosts": {NAME: {"vars": {**variables, "ansible_python_interpreter": str(python)}}}})
    shutil.rmtree(fleet[NAME].root)
    fleet[NAME].root.mkdir()
    files = {path: entry.get("target", path) for path, entry in bundle["entries"].items()}
    for path, entry in sorted(bundle["entries"].items()):
        _lay(fleet[NAME], path, entry, (call for call in bundle["calls"] if files.get(call["program"]) == path))
    if library:
        fleet[NAME].write(dcmi["library"], library)
    return fleet
