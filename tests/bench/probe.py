"""The probe of an 8-NPU host against ascend-deployer's system_report, with 200 ms for each launch of a tool."""

import json
import sys

from tests.lab.fleet import PROJECT

from . import fleets, table
from .running import least, measure, packages

_REPEATS = 3
# Times faster, by source and `health`.
_TARGETS = {("dcmi", False): 5, ("npu-smi", False): 3, ("dcmi", True): 2, ("npu-smi", True): 1}
_MARK = "The module starts"
_ANSIBLE = """
import sys, time
import ansible.module_utils.basic, ansible.module_utils.urls
"""
_OURS = f"""{_ANSIBLE}
sys.path.insert(0, {str(PROJECT)!r})
print({_MARK!r}, flush=True)
from plugins.modules.node_facts import main
main()
"""
# It sleeps 5 s for each card, which is not counted.
_THEIRS = f"""{_ANSIBLE}
import runpy, types
ansible.module_utils.__path__.append(sys.argv[2] + "/module_utils")
print({_MARK!r}, flush=True)
from ansible.module_utils import common_utils
common_utils.time = types.SimpleNamespace(sleep=lambda seconds: None)
runpy.run_path(sys.argv.pop() + "/library/system_report.py", run_name="__main__")
"""


def _cost(host, script, options, *arguments):
    """With the number of launches, and the module's result."""
    (host.folder / "options.json").write_text(json.dumps({"ANSIBLE_MODULE_ARGS": options}))
    # It finds only the lab's tools, and it clears a folder in its home.
    own = {"PATH": f"{host.root}/usr/local/bin:{host.root}/usr/bin", "HOME": host.folder}
    command = (sys.executable, "-c", script, "options.json", *arguments)
    costs, outputs = zip(*(measure(host.folder, *command, mark=_MARK, **own) for _ in range(_REPEATS)), strict=True)
    return least(costs), len(host.launches()) // _REPEATS, json.loads(outputs[0].splitlines()[-1])


def run(folder, _controllers, _scaled):
    (host,) = fleets.live(folder, "A2", 1)
    for answers in host.hardware.glob("*.sh"):
        answers.write_text("/bin/sleep 0.2\n" + answers.read_text())
    deployer = packages("deployer", sys.executable, "--no-deps", "ascend-deployer==26.0.0") / "ascend_deployer"

    theirs, launches, _ = _cost(host, _THEIRS, {"ip": "host", "only_package": False}, deployer)
    assert len(json.loads((host.folder / "smartkit/reports/local_info.json").read_text())["host"]["hccn"]) == 8
    table.figure("", f"`system_report`, {launches} launches", theirs)
    for (source, health), target in _TARGETS.items():
        ours, launches, result = _cost(host, _OURS, {"root": str(host.root), "source": source, "health": health})
        npu = result["ansible_facts"]["npufleet_npu"]
        read = [(bool(chip["port"]["address"]), bool(chip.get("ecc") and chip["hccs"])) for chip in npu["devices"]]
        assert (read, npu["errors"]) == ([(True, health)] * 8, [])
        table.figure(
            "", f"`node_facts` through {source}, health {'on' if health else 'off'}, {launches} launches", ours
        )
        table.ratio("", f"Faster (at least {target})", theirs / ours)
