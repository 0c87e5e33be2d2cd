"""The molecule scenarios and the demo."""

import os
import re
import subprocess
import sys

import pytest

from tests.lab.fleet import CACHED, TOOLS, Fleet
from tests.support import PROJECT


def run(*command, **environment):
    result = subprocess.run(
        command,
        cwd=PROJECT,
        env={**os.environ, "PATH": f"{CACHED}:{TOOLS}:{os.environ['PATH']}", **environment},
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


def test_the_demo_finds_fixes_burns_in_and_releases(tmp_path):
    text = run(sys.executable, "-m", "tests.lab.demo", tmp_path / "demo")
    assert re.findall(r"^Run (\w+)", text, re.M) == ["OK", "FAILED", "OK", "FAILED", "FAILED", "OK", "OK", "OK"]
    assert re.search(r"rank 2, a2-02 chip 0: its link dropped at [\d:]+, on leaf-0 port 400GE1/0/2; the other 5", text)
    outcome = Fleet(tmp_path / "demo").saved("repair")["hosts"]
    assert [outcome[name]["state"] for name in ("a2-01", "a2-02", "a2-03", "a5-04")] == ["released"] * 4
    report = Fleet(tmp_path / "demo").report
    assert (report["out"], [it for it in report["findings"] if it["rule"] == "host-quarantined"]) == ([], [])
    assert re.findall(r"wave \d/4, (\w+)", text) == ["A5", "A2", "A2", "A2"]
    assert "store-05: left alone, as a host without NPUs has no target" in text
