"""The state of a host's chips. It lives beside the host's tree, as hardware lives beside a file system."""

import fcntl
import json
import os
import re
import time
from contextlib import contextmanager

from . import chip_health, hccn_health, hccn_queries, npu_smi

HEALTH = ("OK", "Warning", "Alarm", "Critical")
_DETECT_RESULTS = {"Success": 0, "Socket fail": 1, "Receive timeout": 2, "Init": 6}


def load(folder):
    with open(os.path.join(folder, "state.json")) as stream:
        return json.load(stream)


@contextmanager
def locked(folder):
    with open(os.path.join(folder, "lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def replace(folder, name, text):
    staged = os.path.join(folder, name + ".new")
    with open(staged, "w", encoding="utf-8") as stream:
        stream.write(text)
    os.replace(staged, os.path.join(folder, name))


def log_event(folder, text):
    """What an observer beside the rack would see, with the time."""
    with open(os.path.join(folder, "events"), "a") as log:
        print(time.time(), text, file=log)


def _quoted(text):
    return "'" + text.replace("'", "'\\''") + "'"


def rules(folder):
    """How the tools misbehave."""
    path = os.path.join(folder, "behaviour.json")
    if not os.path.exists(path):
        return []
    with open(path) as stream:
        return json.load(stream)


def _shell_case(folder, tool, answers):
    """The launcher answers from this, so that only setters and calls that may misbehave pay for a Python start."""
    patterns = [rule["match"] for rule in rules(folder)]
    branches = (
        f"{_quoted(arguments)}) printf %s {_quoted(out)}; printf %s {_quoted(err)} >&2; exit {status};;\n"
        for arguments, (status, out, err) in answers.items()
        if not any(re.search(pattern, f"{tool} {arguments}") for pattern in patterns)
    )
    return 'case "$*" in\n' + "".join(branches) + "esac\n"


def _dcmi_table(state):
    lines = [f"{state['dcmi_api']} {state['dcmi_init']} {state['driver_version']} {int(state['has_mcu'])}"]
    for chip in state["chips"]:
        pod = chip["pod"] or {}
        bus = chip["bus"] and chip["bus"].replace(":", " ").replace(".", " ")
        fields = (
            *(chip[key] for key in ("card", "chip", "logic", "physical", "name")),
            chip["npu_name"] or "-",
            *(chip[key] for key in ("board_id", "mainboard_id", "pci_id", "memory", "used", "firmware")),
            int(chip["hbm"]),
            chip["firmware_component"],
            HEALTH.index(chip["health"]) if chip["health"] in HEALTH else 0xFFFFFFFF,
            {"OK": 1, "NOK": 2, "UNKNOWN": 3}[chip["compatibility"]],
            int(bool(pod)),
            *(pod.get(key, 0) for key in ("sdid", "size", "id", "server_index", "chassis", "type")),
            bus or "ffffffff 0 0 0",
            _DETECT_RESULTS[hccn_queries.net_health(chip["port"])] if chip["port"] else -1,
            len(chip["codes"]),
            *chip["codes"],
            *([-1] if "processes" in chip.get("failing", ()) else [len(chip["pids"]), *chip["pids"]]),
            *chip_health.dcmi_fields(chip),
            *hccn_health.dcmi_fields(state, chip),
        )
        lines.append(" ".join(map(str, fields)))
    return "\n".join(lines) + "\n"


def save(folder, state, ports_only=False):
    replace(folder, "state.json", json.dumps(state))
    replace(folder, "hccn_tool.sh", _shell_case(folder, "hccn_tool", hccn_queries.answers(state)))
    replace(folder, "dcmi.txt", _dcmi_table(state))
    if not ports_only:
        replace(folder, "npu-smi.sh", _shell_case(folder, "npu-smi", npu_smi.answers(state)))
