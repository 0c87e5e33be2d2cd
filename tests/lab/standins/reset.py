"""`npu-smi set -t reset`, after npu_chip_set.c. The chips come back at once, with the settings of hccn.conf."""

import os
import re

from . import hardware, hccn_setters

# The low bytes of -9016, -9005 and -9255.
_ABORTED, _INNER_ERROR, _UNSUPPORTED = 200, 211, 217
_RISK = (
    "Resetting the standard PCIe card or NPU chip may cause a system hang or abnormal reset during service running.\n"
    "Are you sure you want to continue resetting?(Y/N)\n"
)
_GO_ON = ", do you want to continue reboot? [y/n]\n"
_SECOND_PROMPT = {
    "310P": "It's SMP mode, it will reboot all devices in this SMP system",
    "910A": "It's SMP mode, it will reboot all devices",
    "A2": "It's AMP mode, but hccs is on, it will reboot all devices",
    "A3": "It will reboot all devices",
}
_SECONDS = {"910A": 150, "A2": 150, "A3": 360}


def _line(key, value):
    return f"\t{key:<30} : {value}\n"


def _scope(state, chip):
    """The second prompt, and the chips that go down."""
    generation = state["generation"]
    has_hccs = any(lanes for lanes, *__ in chip["signs"]["hccs"].values())
    if generation == "A5" or (generation == "A2" and not has_hccs):
        return None, [chip]
    same_card = [other for other in state["chips"] if other["card"] == chip["card"]]
    return _SECOND_PROMPT[generation], same_card if generation == "310P" else state["chips"]


def _rescan(state, bus):
    """After devdrv_ctrl.c: the function is removed and found again, so its folder in sysfs is a new one."""
    path = os.path.realpath(f"{state['root']}/sys/bus/pci/devices/{bus}")
    os.rename(path, f"{path}.gone")
    os.mkdir(path)
    for name in os.listdir(f"{path}.gone"):
        os.rename(f"{path}.gone/{name}", f"{path}/{name}")
    os.rmdir(f"{path}.gone")


def _restart(folder, state, chips):
    for bus in {chip["bus"] for chip in chips} - {None}:
        _rescan(state, bus)
    for chip in chips:
        if not chip.get("is_broken"):
            chip.update(health="OK", codes=[])
        chip["pids"] = []
        if chip["port"]:
            chip["port"].update(hccn_setters.FACTORY)
            hccn_setters.execute(state, f"-i {chip['physical']} -cfg recovery")
    hardware.save(folder, state)
    hardware.log_event(folder, "reset " + ",".join(str(chip["physical"]) for chip in chips))


def answer(folder, arguments, replies):
    with hardware.locked(folder):
        state = hardware.load(folder)
        is_flat = state["dcmi_api"] == 2
        match = re.fullmatch(
            r"set -t reset -i (\d+)" + ("()" if is_flat else r" -c (\d+)") + "(?: -m [01])?", arguments
        )
        place = match and (int(match[1]), int(match[2] or 0))
        chip = next((chip for chip in state["chips"] if (chip["card"], chip["chip"]) == place), None)
        if chip is None:
            return 215, "Invalid card id.\n", ""
        if state["generation"] == "310P" and chip["chip"]:
            return _UNSUPPORTED, "SMP mode only support reset chip 0.\n", ""
        (prompt, chips), words = _scope(state, chip), replies().lower().split()
        out, status = _RISK, 0 if words[:1] == ["y"] else _ABORTED
        if prompt and not status:
            out += prompt + _GO_ON
            status = {"y": 0, "n": _ABORTED}.get(next((word for word in words[1:] if word in "yn"), ""), _INNER_ERROR)
        if not status:
            seconds = prompt and _SECONDS.get(state["generation"])
            out += _line("Message", f"resetting (about {seconds} seconds) ..." if seconds else "resetting ...")
            # On A2 and A3, the call that clears the ports' flag overwrites the error.
            status = _INNER_ERROR if state.get("refuses_reset") and state["generation"] not in ("A2", "A3") else 0
        kind = "chip" if state["generation"] == "310P" else "server"
        if status:
            return status, out + _line("Status", "Fail") + _line("Message", f"Failed to reset {kind}"), ""
        if not state.get("refuses_reset"):
            _restart(folder, state, chips)
        return 0, out + _line("Status", "OK") + _line("Message", f"Reset {kind} successfully."), ""
