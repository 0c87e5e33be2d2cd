"""Runs a stand-in for everything that its launcher cannot answer: setters, and tools that misbehave.

Most of a launch goes into imports, so each kind of call has its own.
"""

import json
import os
import re
import sys
import time

from . import hardware, hccn_queries, npu_smi

BUSY = {
    "hccn_tool": (11, "hccn_tool is busy, please try again.\n", ""),
    "npu-smi": (172, "dcmi model initialized failed, because the device is used. ret is -8020\n", ""),
}


def misbehaviour(folder, command):
    """The first rule that matches lets `after` calls through, and then strikes `times` times."""
    if not hardware.rules(folder):
        return {}
    with hardware.locked(folder):
        rules = hardware.rules(folder)
        for rule in rules:
            if re.search(rule["match"], command) and rule["times"]:
                counter = "after" if rule["after"] else "times"
                rule[counter] -= 1
                hardware.replace(folder, "behaviour.json", json.dumps(rules))
                return rule if counter == "times" else {}
    return {}


def kill_caller():
    """As a power cut or a lost connection ends the module and its tool at once."""
    import signal

    os.kill(os.getppid(), signal.SIGKILL)
    os._exit(137)


def answer(folder, tool, arguments, action):
    if tool == "npu-smi" and arguments.startswith("set -t reset "):
        from . import reset

        return reset.answer(folder, arguments, sys.stdin.read)
    if tool == "npu-smi":
        return npu_smi.answers(hardware.load(folder)).get(arguments, npu_smi.BAD_PARAMETER)
    if tool in ("ascend-dmi", "mpirun"):
        from . import chip_load

        return (chip_load.mpirun if tool == "mpirun" else chip_load.ascend_dmi)(folder, arguments)
    if tool == "ib_write_bw" or " -roce_test " in arguments:
        from . import perftest

        return (perftest.ib_write_bw if tool == "ib_write_bw" else perftest.roce_test)(folder, arguments)
    if " -ping " in arguments:
        from .switches import ping

        return ping(folder, arguments)
    with hardware.locked(folder):
        state = hardware.load(folder)
        known = {"-g", "status"} & set(arguments.split()) and hccn_queries.answers(state).get(arguments)
        if known:
            return known
        from . import hccn_setters

        result, port = hccn_setters.execute(state, arguments, sys.stdin.readline)
        if port and action != "ignore":
            hardware.save(folder, state, ports_only=True)
            if action == "kill-after-device":
                kill_caller()
            if port.added or port.dropped:
                hccn_setters.rewrite_conf(
                    state, port.dropped, port.added, kill_caller if action == "kill-in-write" else None
                )
        return result


def main(folder, tool, *words):
    arguments = " ".join(words)
    rule = misbehaviour(folder, f"{tool} {arguments}")
    action = rule.get("action")
    if action in ("slow", "hang"):
        with open(os.path.join(folder, "overlap"), "a") as log:
            print("+", file=log, flush=True)
            time.sleep(rule.get("seconds", 120))
            print("-", file=log)
    if action == "kill-before":
        kill_caller()
    if action == "busy":
        status, out, err = BUSY[tool]
    elif action == "print":
        status, out, err = rule.get("status", 0), rule.get("stdout", ""), rule.get("stderr", "")
    else:
        status, out, err = answer(folder, tool, arguments, action)
    sys.stdout.buffer.write(out.encode())
    sys.stderr.buffer.write(err.encode())
    sys.stdout.flush()
    sys.stderr.flush()
    # Python's own clean-up would take a tenth of the launch.
    os._exit(status)


if __name__ == "__main__":
    main(*sys.argv[1:])
