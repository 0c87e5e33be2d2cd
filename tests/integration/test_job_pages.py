"""Runs the commands of each page of docs/jobs with its variables, and expects the output that the page shows."""

import json
import platform
import re
import shlex
import shutil

import pytest
import yaml

from tests.lab import dead_job, faults, packages
from tests.lab.ssh_host import start_fleet
from tests.months import write_a_month
from tests.support import PROJECT, write_cdi, write_transport

PAGES = sorted(PROJECT.glob("docs/jobs/*.md"))
A2 = {"product": "A2", "cards": [0], "addressed": True}
CABLES = "host,npu,switch,port\nn01,0,leaf-0,400GE1/0/1\nn02,0,leaf-0,400GE1/0/2\n"
# The pages are written for real fleets. The lab has one card in a host, and two hosts in a fleet.
_FOR_THE_LAB = {
    r"npu_count: 8": "npu_count: 1",
    r"physical_ids: \[.*\]": "physical_ids: [0]",
    r"gate_fleet_size: \d+": "gate_fleet_size: 2",
    r"expires: [\d-]+": "expires: 2999-01-01",
    # No absolute path may lead out of the lab's folder.
    r"(?<=: )/": "",
}
_DIFFERS_BY_RUN = re.compile(r"(?<= in )\d+ (s|min)( \d+ s)?|\b[0-9a-f]{8,}\b|\d{4}-\d\d-\d\d[\dT:+Z]*|\d\d:\d\d:\d\d")


def converged(fleet):
    """In this process, which spares the playbooks the work that a page is not about."""
    for host in (host for host in fleet if host.name != "head"):
        write_cdi(host)
        write_transport(host)
    return fleet


def with_packages(fleet, target):
    """Boots n01 behind sshd, since the installer knows no other root."""
    fleet.set_variables("n01", {"ansible_user": "root", "rollout_soak": 0, "rollout_targets": {"A2": target}})
    return start_fleet(fleet)


def accept_a_rack(fleet_of):
    host = {**A2, "addressed": False, "hcas": 2, "groups": ["rack3"]}
    return fleet_of({"n01": {**host, "faults": {"load_tools": ["ascend-dmi"]}}})


def adopt_a_fleet(fleet_of):
    return fleet_of({"n01": A2, "n02": A2, "n03": {**A2, "faults": {"driver": "23.0.7"}}}, all={"probe_health": False})


def check_between_jobs(fleet_of):
    fleet = fleet_of({"n01": {**A2, "groups": ["npus"]}, "head": {}}, all={"rollout_lock_hosts": "head"})
    reason = "Reason=npufleet-check: npu-health: An NPU's health is Alarm"
    fleet.slurm.start(["n01"]).run("scontrol", "update", "NodeName=n01", "State=DRAIN", reason)
    return fleet


def explain_a_dead_job(fleet_of):
    names = ("n01", "n02", "n03")
    fleet = fleet_of({**dict.fromkeys(names, A2), "head": {}}, all={"gate_cabling_plan": "cables.csv"})
    (fleet.folder / "cables.csv").write_text(f"{CABLES}n03,0,leaf-0,400GE1/0/3\n")
    fleet.slurm.start(names, settings=["FirstJobId=48213"]).run("salloc", "--no-shell", "--nodes=3")
    # The last lines of the logs must be later than Slurm's start.
    dead_job.link_dropped([fleet[name] for name in names], fleet["n02"], 0, ago=540)
    fleet.slurm.run("scancel", "48213")
    for name in names:
        shutil.copytree(fleet[name].path("/root/ascend/log"), fleet.folder / "logs" / name)
    (fleet.folder / "job.log").write_text("n01: EI0006: Getting socket times out. Remote rank 10.20.0.12/0\n")
    return fleet


def find_a_cable(fleet_of):
    fleet = fleet_of({"n01": A2, "n02": {**A2, "faults": {"port": [0, {"switch_port": "400GE1/0/9"}]}}})
    (fleet.folder / "cables.csv").write_text(CABLES)
    return fleet


def find_a_slow_port(fleet_of):
    hosts = {"n01": A2, "n02": {**A2, "faults": {"slow_port": 0}}, "n03": A2}
    return fleet_of(hosts, all={"probe_health": False, "rollout_lock_hosts": "n01", "burn_in_seconds": 1})


def install_new_hosts(fleet_of):
    new = {"product": "A2", "cards": [0], "ports": False, "groups": ["rack3"], "faults": {"new_host": True}}
    # An SSH host has the /boot of this machine.
    fleet = fleet_of({"n01": new}, all={"driver_boot_kernel": platform.release()})
    with_packages(fleet, packages.newer(fleet.folder, "A2"))
    faults.plant(fleet["n01"], {"driver_user": True})
    return fleet


def keep_schedulers_true(fleet_of):
    up = {**A2, "groups": ["npus"]}
    off = {"ansible_connection": "ssh", "ansible_ssh_common_args": "-o ProxyCommand=false"}
    fleet = fleet_of({"n01": up, "n02": {**up, "vars": off}, "head": {}})
    fleet.slurm.start(["n01", "n02"])
    return fleet


def nightly_gate(fleet_of):
    return fleet_of({"n01": A2, "n07": {**A2, "faults": {"alarm": 0}}})


def readdress_a_subnet(fleet_of):
    return converged(fleet_of({name: {**A2, "groups": ["a2"]} for name in ("n01", "n02")}))


def recover_a_roll(fleet_of):
    fleet = fleet_of({"n01": A2}, all={"rollout_targets": {"A2": {}}, "rollout_drain": "none"})
    journal = json.loads((PROJECT / "tests/stored/rollout-journal-schema-1.json").read_text())
    fleet["n01"].write("/var/lib/npufleet/rollout-journal.json", json.dumps({**journal, "step": "converge"}))
    return fleet


def repair_a_sick_host(fleet_of):
    return fleet_of({"n01": {**A2, "faults": {"alarm": 0}}})


def report_a_month(fleet_of):
    fleet = fleet_of({"n01": A2, "n02": A2})
    write_a_month(fleet.folder / "npufleet-report/history")
    return fleet


def return_a_node(fleet_of):
    # The stored ticket is about chip 1.
    fleet = fleet_of({name: {**A2, "cards": [0, 1]} for name in ("n01", "n07")}, all={"rollout_lock_hosts": "n01"})
    ticket = (PROJECT / "tests/stored/quarantine-schema-1.json").read_text()
    fleet["n07"].write("/var/lib/npufleet/quarantine.json", ticket)
    return fleet


def reuse_an_image(fleet_of):
    return fleet_of({"n03": {"product": "A5", "cards": [0], "faults": {"old_ranktable": True}}})


def upgrade_the_driver(fleet_of):
    fleet = fleet_of({"n01": {**A2, "groups": ["npus"]}, "head": {}}, all={"rollout_lock_hosts": "head"})
    fleet.slurm.start(["n01"])
    return with_packages(converged(fleet), {"driver": packages.build(fleet.folder, "A2", "driver", "25.2.0", hot=True)})


def commands_of(text):
    """Each command, with the lines of output that the page shows for it."""
    sessions = "".join(re.findall(r"^```console\n(.*?)^```", text.replace("\\\n", ""), re.DOTALL | re.MULTILINE))
    parts = (part.splitlines() for part in re.split(r"^\$ ", sessions, flags=re.MULTILINE)[1:])
    return [(command, shown) for command, *shown in parts]


def write_variables(fleet, text):
    for path, example in re.findall(r"```yaml\n# ((?:group|host)_vars/\S+\.yml)(.*?)```", text, re.DOTALL):
        variables = example.partition("\n")[2]
        for pattern, replacement in _FOR_THE_LAB.items():
            variables = re.sub(pattern, replacement, variables)
        file = fleet.folder / path
        file.parent.mkdir(exist_ok=True)
        earlier = yaml.safe_load(file.read_text()) if file.exists() else {}
        file.write_text(yaml.safe_dump({**earlier, **yaml.safe_load(variables)}))


def first_missing(shown, output):
    """The first shown line that the output lacks at its place. `...` stands for text that the page leaves out."""
    lines = iter(_DIFFERS_BY_RUN.sub("*", output).splitlines())
    for line in shown:
        pattern = ".*".join(map(re.escape, _DIFFERS_BY_RUN.sub("*", line).split("...")))
        if line.strip() != "..." and not any(re.fullmatch(pattern, real.rstrip()) for real in lines):
            return line
    return None


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_each_command_of_a_page_is_shown_with_its_verdict(page):
    text = page.read_text()
    commands = commands_of(text)
    assert 0 < len(commands) == len(re.findall(r"(?<!: )ansible-playbook", text)), (
        "put each command into a console block"
    )
    assert "```sh" not in text
    assert [command for command, shown in commands if not re.search("^(Run|Check) ", "\n".join(shown), re.M)] == []


def test_a_line_that_is_changed_or_out_of_order_is_missed():
    output = "Gate PASS: 2 hosts\nRun OK in 9 s: no host changed\n"
    assert first_missing(["Gate PASS...", "...", "Run OK in 4 s: no host changed"], output) is None
    assert first_missing(["Gate PASS: 3 hosts"], output) == "Gate PASS: 3 hosts"
    assert first_missing(["Run OK...", "Gate..."], output) == "Gate..."


# The pages use --become, and some need Slurm or a reboot.
@pytest.mark.root
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_shows_what_its_commands_print(page, fleet_of):
    """A new page needs a function of its name above, which builds its fleet."""
    text, fleet = page.read_text(), globals()[page.stem.replace("-", "_")](fleet_of)
    write_variables(fleet, text)
    for command, shown in commands_of(text):
        digest = fleet.saved("rollout-plan")["digest"] if "DIGEST" in command else ""
        words = shlex.split(command.replace("DIGEST", digest))
        result = fleet.run(*words, ANSIBLE_STDOUT_CALLBACK="npufleet.ascend.console")
        output = result.stdout.replace(str(fleet.folder), "/home/ops")
        with (fleet.folder / "session.txt").open("a") as session:
            session.write(f"$ {command}\n{output}")
        assert first_missing(shown, output) is None, output
        assert bool(result.returncode) == bool(re.search("^(Run|Check) FAILED", output, re.M)), output
