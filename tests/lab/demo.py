"""Builds a mixed fleet with faults, and takes it through converge and gate until it passes. Then plans a roll."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import yaml

from . import faults, packages
from .fleet import TOOLS, Fleet


def run(fleet, playbook, *arguments):
    """Through the console, as examples/ansible.cfg has it."""
    command = ["ansible-playbook", "-i", fleet.inventory.name, f"npufleet.ascend.{playbook}", *arguments]
    print(f"$ {' '.join(command)}\n", flush=True)
    environment = fleet.environment(
        ANSIBLE_STDOUT_CALLBACK="npufleet.ascend.console", ANSIBLE_FORKS="6", ANSIBLE_NOCOLOR="false"
    )
    return subprocess.run(
        [TOOLS / command[0], *command[1:]], cwd=fleet.folder, env=environment, stdin=subprocess.DEVNULL, check=False
    ).returncode


def require(fleet, status, expected):
    found = {
        (host, item["rule"])
        for item in fleet.report["findings"]
        if item["severity"] != "warn"
        for host in item["hosts"]
    }
    if bool(status) != bool(expected) or not expected <= found:
        sys.exit(f"The demo went wrong: the gate exited with {status}, and missed {sorted(expected - found)}.")


def main(folder):
    started = time.monotonic()
    # The gate judges the modes of the hosts' files.
    os.umask(0o022)
    story = yaml.safe_load(Path(__file__).with_name("demo.yml").read_text())
    shutil.rmtree(folder, ignore_errors=True)
    print("1. Six stand-in hosts, each with a planted fault:\n")
    fleet = Fleet.build(folder, story)
    for name, host in story["hosts"].items():
        planted = ", ".join(f"{fault} {'' if value is True else value}" for fault, value in host["faults"].items())
        print(f"  {name:<9} {host.get('product', 'RDMA'):<5} {planted}")

    print("\n2. Converge writes what it may. Its gate names what is left.\n")
    require(fleet, run(fleet, "converge"), set(story["found"].items()))

    print("\n3. The hardware is repaired, and a lost chip returns. Someone edits a2-03 by hand.\n")
    for name in ("duo-01", "a2-03", "a3-04", "store-06"):
        fleet[name].repair()
    for name, drift in story["drift"].items():
        faults.plant(fleet[name], drift["faults"])
    require(
        fleet, run(fleet, "gate"), {(name, rule) for name, drift in story["drift"].items() for rule in drift["found"]}
    )

    print("\n4. Converge, with consent to move the old ranktable aside and to fix hccn.conf.\n")
    require(fleet, run(fleet, "converge", "-e", "ranktable_quarantine=true", "-e", "hccn_mend_file=true"), set())

    print("\n5. New drivers and firmware have come for three generations. The plan of their roll changes nothing.\n")
    targets = {product: packages.newer(fleet.folder, product) for product in packages.NEWER}
    roll = {"rollout_targets": targets, "rollout_order": ["A5"], "rollout_drain": "none", "rollout_allow_reboot": True}
    (fleet.folder / "roll.yml").write_text(yaml.safe_dump(roll))
    if run(fleet, "rollout_plan", "-e", "@roll.yml"):
        sys.exit("The demo went wrong: there is no plan.")
    print(f"\nDone in {time.monotonic() - started:.0f} s. The hosts, the inventory and the reports are in {folder}.")


if __name__ == "__main__":
    main(sys.argv[1])
