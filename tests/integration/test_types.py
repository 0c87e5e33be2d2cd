"""`make lint` fails on the mistakes that untyped facts let through."""

import re
import subprocess
import sys

from tests.support import PROJECT

MISTAKES = """\
from plugins.plugin_utils._fleet.host import Host
from plugins.plugin_utils._report.document import Report

def mistakes(host: Host, report: Report) -> None:
    host.npu["devices"][0]["helth"]  # typeddict-item
    host.ports[0]["mtu"] + 1  # operator
    host.chips[0]["port"]["link"]  # index
    host.settings["gate_pings"]  # typeddict-item
    host.expected["npu_count"] == "8"  # comparison-overlap
    report["findings"][0]["hosts"].append(7)  # arg-type
"""


def test_mypy_finds_each_planted_mistake(tmp_path):
    (tmp_path / "planted.py").write_text(MISTAKES)
    command = [sys.executable, "-m", "mypy", tmp_path / "planted.py"]
    found = subprocess.run(command, cwd=PROJECT, capture_output=True, text=True, timeout=300, check=False).stdout
    planted = [(str(number), line.partition("# ")[2]) for number, line in enumerate(MISTAKES.splitlines(), 1)]
    errors = re.findall(r"planted\.py:(\d+): error: .*\[(.*)\]$", found, re.MULTILINE)
    assert errors == [one for one in planted if one[1]]
