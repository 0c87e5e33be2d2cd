"""Diagnoses a real Gloo job under torchrun on two SSH hosts: with one rank killed, and then with one stopped.

Run it as root: python -m tests.gloo TORCHRUN FOLDER
"""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.lab.daemon import wait_for
from tests.lab.fleet import Fleet
from tests.lab.ssh_host import SshHost, start_fleet

TRAINING = """
import os, pathlib, time
import torch, torch.distributed as dist

dist.init_process_group("gloo")
batches = iter(torch.utils.data.DataLoader(range(10**6), batch_size=8, num_workers=1))
dist.all_reduce(next(batches))
pathlib.Path(f"rank{dist.get_rank()}.pid").write_text(str(os.getpid()))
for batch in batches:
    dist.all_reduce(batch)
    time.sleep(0.1)
"""
RANKS_A_HOST, CULPRIT = 2, 3


def cable(hosts):
    """Joins the hosts' own network namespaces, with the addresses that their /etc/hosts have."""
    first, second = ((host.folder / "init.pid").read_text().strip() for host in hosts)
    ends = ("eth0", "netns", first, "type", "veth", "peer", "name", "eth0", "netns", second)
    subprocess.run(["ip", "link", "add", *ends], check=True, timeout=30)
    addresses = {host.name: host.read("/etc/hosts").split()[0] for host in hosts}
    for host in hosts:
        host.write("/etc/hosts", "".join(f"{address} {name}\n" for name, address in addresses.items()))
        setup = f"ip link set lo up && ip address add {addresses[host.name]}/24 dev eth0 && ip link set eth0 up"
        host.run("sh", "-c", setup).check_returncode()


@contextmanager
def training(folder, torchrun):
    """Gives the fleet once every rank trains."""
    fleet = Fleet.build(folder, {"hosts": {name: {"product": "A2", "cards": [0, 1]} for name in ("n01", "n02")}})
    try:
        start_fleet(fleet)
        hosts = [SshHost(host.folder) for host in fleet]
        cable(hosts)
        for number, host in enumerate(hosts):
            host.write("/var/job/train.py", TRAINING)
            options = f"--nnodes=2 --nproc-per-node={RANKS_A_HOST} --node-rank={number} --master-addr=n01"
            launch = f"cd /var/job; ({torchrun} {options} train.py; touch ended) >stdout.log 2>&1 &"
            host.run("sh", "-c", launch).check_returncode()
        wait_for(lambda: all(len([*host.path("/var/job").glob("*.pid")]) == RANKS_A_HOST for host in hosts))
        yield fleet
    finally:
        fleet.stop()


def disturb(fleet, signal):
    host = SshHost(fleet["n02"].folder)
    pid = wait_for(lambda: host.read(f"/var/job/rank{CULPRIT}.pid"))
    host.run("sh", "-c", f"kill -{signal} {pid}").check_returncode()


def names_the_culprit(fleet, *arguments):
    print(fleet.play("diagnose", *arguments, ANSIBLE_STDOUT_CALLBACK="npufleet.ascend.console").stdout)
    return [(one["host"], one["rank"]) for one in fleet.saved("diagnosis")["culprits"]] == [("n02", CULPRIT)]


def main(torchrun, folder):
    shutil.rmtree(folder, ignore_errors=True)
    print(f"Rank {CULPRIT} is killed, and the job ends.")
    with training(folder / "killed", torchrun) as fleet:
        disturb(fleet, "KILL")
        wait_for(lambda: all(host.path("/var/job/ended").exists() for host in fleet))
        results = {"killed": names_the_culprit(fleet, "-e", "diagnose_logs=/var/job")}
    print(f"Rank {CULPRIT} is stopped, and the job hangs.")
    with training(folder / "stopped", torchrun) as fleet:
        disturb(fleet, "STOP")
        results["stopped"] = names_the_culprit(fleet)
        assert not any(host.path("/var/job/ended").exists() for host in fleet), "the diagnosis has ended the job"
    wrong = [case for case, is_right in results.items() if not is_right]
    sys.exit(f"The diagnosis is wrong for: {', '.join(wrong)}. See {folder}." if wrong else 0)


if __name__ == "__main__":
    main(*(Path(argument).absolute() for argument in sys.argv[1:]))
