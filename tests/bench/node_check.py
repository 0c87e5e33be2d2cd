"""The installed node check on an 8-NPU host through DCMI, with 200 ms for each launch of a tool."""

import json

from tests import node_check, support
from tests.lab import software

from . import fleets, table
from .running import least, measure

_REPEATS = 5


def run(folder, _controllers, _scaled):
    (host,) = fleets.live(folder, "A2", 1)
    software.install_runtimes(host, host.hardware, {"dockerd": "28.3.0", "containerd": "2.1.0"})
    software.install_ucx(host, "1.22.0")
    support.write_transport(host, **fleets.variables("A2"))
    node_check.install(host, **fleets.variables("A2"))
    for program in map(host.path, ("/usr/bin/dockerd", "/usr/bin/containerd", "/usr/bin/ucx_info")):
        program.write_text(program.read_text().replace("\n", "\n/bin/sleep 0.2\n", 1))
    for answers in host.hardware.glob("*.sh"):
        answers.write_text("/bin/sleep 0.2\n" + answers.read_text())
    for title, environment in (("As a prolog (under 1 s)", node_check.PROLOG), ("The full check", {})):
        host.launches()
        command = node_check.command(host, "--json")
        costs, outputs = zip(*(measure(host.folder, *command, **environment) for _ in range(_REPEATS)), strict=True)
        assert {json.loads(output)["verdict"] for output in outputs} == {"pass"}
        table.figure("", f"{title}, {len(host.launches()) // _REPEATS} launches", least(costs))
