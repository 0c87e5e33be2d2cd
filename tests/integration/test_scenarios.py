"""The molecule scenarios and the demo."""

import os
import re
import subprocess
import sys

import pytest

from tests.lab.fleet import TOOLS
from tests.support import PROJECT


def run(*command, **environment):
    result = subprocess.run(
        command,
        cwd=PROJECT,
        env={**os.environ, "PATH": f"{TOOLS}:{os.environ['PATH']}", **environment},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=1200,
        check=False,
    )
    assert result.returncode == 0, result.stdout
    return result.stdout


@pytest.mark.parametrize(
    "scenario",
    [
        *(pytest.param(name, marks=pytest.mark.root) for name in ("roll_kubernetes", "roll_slurm", "repair", "ssh")),
        *("default", "kubernetes"),
    ],
)
def test_molecule(scenario, tmp_path):
    # Molecule finds this file by itself only in a Git checkout.
    command = ("molecule", "--base-config", ".config/molecule/config.yml", "test", "-s", scenario)
    text = run(*command, MOLECULE_EPHEMERAL_DIRECTORY=str(tmp_path), NO_COLOR="1")
    # Molecule passes a verify step that finds no tests.
    steps = (PROJECT / "molecule" / scenario / "molecule.yml").read_text().count("- verify ")
    assert len(re.findall(r"\d+ passed", text)) == steps, text


def test_the_demo_ends_in_a_passing_gate(tmp_path):
    text = run(sys.executable, "-m", "tests.lab.demo", tmp_path / "demo")
    assert [line.split()[1] for line in text.splitlines() if line.startswith("Gate ")] == ["FAIL:", "FAIL:", "PASS:"]
    assert re.findall(r"wave \d/3, (\w+)", text) == ["A5", "A2", "A3"]
    assert "store-06: left alone, as a host without NPUs has no target" in text
