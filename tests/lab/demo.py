"""Builds a sick fleet, on which a job has died. Its faults are found, fixed and proved. Then plans a roll."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import yaml

from . import dead_job, faults, packages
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
    findings = fleet.report["findings"] if finds else ()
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

    (fleet.folder / "cables.csv").write_text(story["cables"])
    dead_job.link_dropped([fleet[name] for name in ("a2-01", "a2-02", "a2-03")], fleet["a2-02"], 0)

    print("1. A job has died on three simulated hosts, and all its ranks complain. One of them is the culprit.\n")
    run(fleet, "diagnose", "--limit", "a2")

    print("\n2. Four of the fleet's five hosts have a fault. The gate finds them.\n")
    run(fleet, "gate", finds=story["found"].items())

    print("\n3. The sick hosts are taken out of service. With Slurm or Kubernetes, they would get no new jobs.\n")
    run(fleet, "quarantine")

    print("\n4. A technician replaces a board in a2-01 and a cable on a2-02. Converge fixes the configuration.\n")
    for name in ("a2-01", "a2-02"):
        fleet[name].repair()
    faults.plant(fleet["a2-02"], {"slow_port": 0})
    run(fleet, "converge", "-e", "ranktable_quarantine=true", finds=[("a2-02", "job-link")])

    print("\n5. The link that killed the job stays blocked until load has proved it. The new cable is a bad one.\n")
    run(fleet, "burn_in", "-e", "burn_in_consent=true", finds=[("a2-02", "burn-in-port")])

    print("\n6. The cable is replaced again, and that host is tested again.\n")
    fleet["a2-02"].repair()
    run(fleet, "burn_in", "-e", "burn_in_consent=true", "-e", "burn_in_hosts=a2-02")

    print("\n7. The hosts go back into service.\n")
    run(fleet, "release")

    print("\n8. New drivers and firmware have come. The plan of their roll changes nothing.\n")
    targets = {product: packages.newer(fleet.folder, product) for product in ("A2", "A5")}
    roll = {"rollout_targets": targets, "rollout_order": ["A5"], "rollout_allow_reboot": True}
    (fleet.folder / "roll.yml").write_text(yaml.safe_dump(roll))
    run(fleet, "rollout_plan", "-e", "@roll.yml")
    print(f"\nDone in {time.monotonic() - started:.0f} s. The hosts, the inventory and the reports are in {folder}.")


if __name__ == "__main__":
    main(sys.argv[1])
