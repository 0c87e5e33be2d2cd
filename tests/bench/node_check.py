"""The installed node check on an 8-NPU host through DCMI, with 200 ms for each launch of a tool."""

import json

from tests import node_check

from . import fleets, table
from .running import least, measure

_REPEATS = 5


def run(folder, _controllers, _scaled):
    (host,) = fleets.live(folder, "A2", 1)
    node_check.install(host, **fleets.variables("A2"))
    for answers in host.hardware.glob("*.sh"):
        answers.write_text("/bin/sleep 0.2\n" + answers.read_text())
    for title, environment in (("As a prolog (under 1 s)", node_check.PROLOG), ("The full check", {})):
        host.launches()
        command = node_check.command(host, "--json")
        costs, outputs = zip(*(measure(host.folder, *command, **environment) for _ in range(_REPEATS)), strict=True)
        assert {json.loads(output)["verdict"] for output in outputs} == {"pass"}
        table.figure("", f"{title}, {len(host.launches()) // _REPEATS} launches", least(costs))
