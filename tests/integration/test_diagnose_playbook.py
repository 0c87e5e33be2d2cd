"""What only Ansible and a real slurmctld can show about diagnose."""

import shutil

import pytest

from plugins.module_utils._slurm.jobs import read_runs
from plugins.plugin_utils._diagnosis.slurm_job import slurm_job
from tests.integration.outputs import failed
from tests.integration.test_gate_playbook import AWAY
from tests.lab.daemon import wait_for
from tests.lab.dead_job import link_dropped
from tests.lab.programs import NEWEST_CONTROLLER, OLDEST_CONTROLLER
from tests.support import runner

A2 = {"product": "A2", "cards": [0], "addressed": True}


def test_hosts_that_are_down_and_logs_without_an_inventory_on_the_oldest_and_newest_controller(fleet_of):
    fleet = fleet_of({"n01": {"vars": AWAY}, "n02": A2, "n03": A2, "n04": A2}, all={"probe_health": False})
    hosts = list(fleet)[1:]
    link_dropped(hosts, fleet["n03"], 0)
    before = [host.fingerprint() for host in hosts]
    result = fleet.play("diagnose", "-e", "diagnose_since='3 days'", ANSIBLE_STDOUT_CALLBACK="npufleet.ascend.console")
    lines = result.stdout.splitlines()
    assert (result.returncode, len(lines) <= 10, lines[-1][:6]) == (0, True, "Run OK"), result.stdout
    assert (lines[1].startswith("rank 1, n03 chip 0"), "Not read: n01: unreachable" in result.stdout) == (True, True)
    assert [host.fingerprint() for host in hosts] == before

    for host in hosts:
        shutil.copytree(host.path("/root/ascend/log"), fleet.folder / "logs" / host.name)
    command = ("ansible-playbook", "npufleet.ascend.diagnose", "-e", "diagnose_dir=logs")
    for tools, inventory in ((OLDEST_CONTROLLER, ()), (NEWEST_CONTROLLER, ("-i", "localhost,"))):
        result = fleet.run(*command, *inventory, tools=tools)
        assert (result.returncode, "rank 1, n03 chip 0" in result.stdout) == (0, True), result.stdout
    failed(fleet.run(*command, "-e", "diagnose_since=2027-01-15 03:00"), "-e has cut a value at a space")
    assert list(fleet.folder.glob("npufleet-report/diagnosis.*")) == []


@pytest.mark.root
def test_the_controller_tells_of_plain_array_and_heterogeneous_jobs(fleet_of):
    fleet = fleet_of({"head": {}})
    slurm = fleet.slurm.start(["n01", "n02", "n03", "n04"], settings=["SchedulerParameters=bf_interval=1"])

    def found(job):
        return slurm_job(job, wait_for(lambda: read_runs(runner(fleet["head"]), job)[0]), None)

    slurm.run("salloc", "--no-shell", "--nodelist=n03", ":", "--nodelist=n04")
    plain = slurm.submit("n01", "/opt/sleep 99", "--job-name=a NodeList=x", "--chdir=/tmp", "--error=e %j.txt")
    array = slurm.submit("n02", "exit 1", "--array=4")
    job = found(plain)
    assert (job.nodes, job.user, job.folder, job.until) == ({"n01": ["/tmp/out", "/tmp/e 3.txt"]}, "root", "/tmp", None)
    assert (list(found("2").nodes), found("1").ids) == (["n03", "n04"], ["1", "2"])
    wait_for(lambda: found(f"{array}_4").until)
    assert (list(found(array).nodes), found(array).since <= found(array).until) == (["n02"], True)
    slurm.run("scontrol", "requeue", plain)
    wait_for(lambda: not read_runs(runner(fleet["head"]), plain)[0])
