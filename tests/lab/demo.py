"""Builds a sick fleet. Its faults are found and fixed, and its hosts are burnt in and released. Then plans a roll."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import yaml

from . import faults, packages
from .fleet import Fleet


def run(fleet, playbook, *arguments, finds=()):
    """Through the console, as examples/ansible.cfg has it. `finds` are the hosts and rules for which it must fail."""
    command = ["ansible-playbook", "-i", fleet.inventory.name, f"npufleet.ascend.{playbook}", *arguments]
    print(f"$ {' '.join(command)}", flush=True)
    environment = fleet.environment(
        ANSIBLE_STDOUT_CALLBACK="npufleet.ascend.console",
        ANSIBLE_NOCOLOR="false",
        # ansible-core imports this algorithm, and cryptography warns of it at each start.
        PYTHONWARNINGS="ignore:DSA is deprecated",
    )
    words = [*fleet.command(command[0]), *command[1:]]
    status = subprocess.run(words, cwd=fleet.folder, env=environment, stdin=subprocess.DEVNULL, check=False).returncode
    findings = fleet.report["findings"]
    missed = set(finds) - {(host, it["rule"]) for it in findings if it["severity"] == "fail" for host in it["hosts"]}
    if bool(status) != bool(finds) or missed:
        sys.exit(f"The demo went wrong: {playbook} exited with {status}, and missed {sorted(missed)}.")


def main(folder):
    started = time.monotonic()
    # The gate judges the modes of the hosts' files.
    os.umask(0o022)
    story = yaml.safe_load(Path(__file__).with_name("demo.yml").read_text())
    shutil.rmtree(folder, ignore_errors=True)
    fleet = Fleet.build(folder, story)

    print("1. Four of five simulated hosts have a fault. The gate finds them.\n")
    run(fleet, "gate", finds=story["found"].items())

    print("\n2. The sick hosts are taken out of service. With Slurm or Kubernetes, they would get no new jobs.\n")
    run(fleet, "quarantine")

    print("\n3. A technician replaces a board in a2-01 and a cable on a2-02. Converge fixes the configuration.\n")
    for name in ("a2-01", "a2-02"):
        fleet[name].repair()
    faults.plant(fleet["a2-02"], {"slow_port": 0})
    run(fleet, "converge", "-e", "ranktable_quarantine=true")

    print("\n4. The gate passes, but the new cable is a bad one. Only load shows that.\n")
    run(fleet, "burn_in", "-e", "burn_in_consent=true", finds=[("a2-02", "burn-in-port")])

    print("\n5. The cable is replaced again, and that host is tested again.\n")
    fleet["a2-02"].repair()
    run(fleet, "burn_in", "-e", "burn_in_consent=true", "-e", "burn_in_hosts=a2-02")

    print("\n6. The hosts go back into service.\n")
    run(fleet, "release")

    print("\n7. New drivers and firmware have come. The plan of their roll changes nothing.\n")
    targets = {product: packages.newer(fleet.folder, product) for product in ("A2", "A5")}
    roll = {"rollout_targets": targets, "rollout_order": ["A5"], "rollout_allow_reboot": True}
    (fleet.folder / "roll.yml").write_text(yaml.safe_dump(roll))
    run(fleet, "rollout_plan", "-e", "@roll.yml")
    print(f"\nDone in {time.monotonic() - started:.0f} s. The hosts, the inventory and the reports are in {folder}.")


if __name__ == "__main__":
    main(sys.argv[1])
