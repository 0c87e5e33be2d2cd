"""What only a real ansible-playbook can show of the console. tests/unit/test_console.py has the rest."""

import configparser
import os
import pty
import re
import subprocess

import pytest
import yaml

from tests.integration.outputs import failed, succeeded
from tests.integration.test_gate_playbook import AWAY
from tests.lab.fleet import TOOLS
from tests.lab.programs import VERSIONS
from tests.support import PROJECT

EXAMPLE = configparser.ConfigParser()
EXAMPLE.read(PROJECT / "examples/ansible.cfg")
CONSOLE = {"ANSIBLE_STDOUT_CALLBACK": EXAMPLE["defaults"]["stdout_callback"]}

# An action that returns what it is given, since a module would cost ten times as much.
ECHO = """
from ansible.plugins.action import ActionBase

class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        return dict(self._task.args)
"""
OWN_PLAY = r"""
- hosts: all
  gather_facts: false
  tasks:
    - {name: Quiet, echo: {}}
    - name: Write
      echo: {changed: true, dest: /etc/motd, warnings: [old syntax], diff: {before: "a\n", after: "b\e[2J\n"}}
    - name: Loop
      echo: {changed: true, failed: "{{ item.name == 'two' }}", msg: refused}
      loop: [{name: one, key: s3cret}, {name: two, key: s3cret}]
      loop_control: {label: "{{ item.name }}"}
      ignore_errors: true
    - {name: Broken loop, fail: {msg: "{{ item.why }}"}, loop: [{why: first}, {other: 1}], ignore_errors: true}
    - name: Hidden
      echo: {changed: true, failed: "{{ item == 's3cret' }}", msg: s3cret, dest: s3cret, diff: {prepared: s3cret}}
      loop: [s3cret, s3cret-too]
      no_log: true
      ignore_errors: true
    - {name: Hidden message, debug: {msg: s3cret}, no_log: true, run_once: true}
    - {name: Value, debug: {var: group_names}}
    - {name: Reach, ping: {}, when: inventory_hostname == 'n3'}
    - block: [{name: Risk, fail: {msg: "{{ inventory_hostname }} is full"}}]
      rescue: [{name: Give up, fail: {msg: no way back}, when: inventory_hostname == 'n2'}]
"""
WAVES = [{"name": "Roll", "hosts": "all", "serial": 1, "gather_facts": False, "tasks": [{"echo": {"changed": True}}]}]


@pytest.fixture
def plain_hosts(fleet_of):
    fleet = fleet_of({"n1": {}, "n2": {}, "n3": {"vars": AWAY}})
    (fleet.folder / "action_plugins").mkdir()
    (fleet.folder / "action_plugins/echo.py").write_text(ECHO)
    return fleet


def lines_of(result):
    return [line for line in result.stdout.splitlines() if "cryptography" not in line.lower()]


@pytest.mark.parametrize("versions", VERSIONS)
def test_a_users_own_play_loses_nothing_but_its_secrets(plain_hosts, versions):
    options = ("--diff", "-e", "password=s3cret")
    result = plain_hosts.play(yaml.safe_load(OWN_PLAY), *options, tools=VERSIONS[versions][0], **CONSOLE)
    once = (
        *(r"changed n\[1-3\]: /etc/motd", r"\+b\\x1b\[2J", r"WARNING n\[1-3\]: old syntax", r"changed n\[1-3\]: one"),
        *(r"ignored n\[1-3\]: two: .*refused", r"ignored n\[1-3\]: \(hidden by no_log\)", r"n\[1-3\]: group_names: "),
        *(r"UNREACHABLE n3: ", r"FAILED n\[1-2\]: .*<host> is full", r"FAILED n2: .*no way back"),
        *(
            r"Run FAILED .* failed n2; unreachable n3; rescued n\[1-2\]",
            r"Next.*your own password\): .* --diff play.yml\n",
        ),
        *(r"ignored n\[1-3\]: .*first", r"ignored n\[1-3\]: .*no attribute 'why'"),
    )
    assert [text for text in once if len(re.findall(text, result.stdout)) != 1] == [], result.stdout
    assert [text for text in ("s3cret", "\x1b", "\r", "Quiet", "[WARNING]") if text in result.stdout] == []


@pytest.mark.parametrize("versions", VERSIONS)
def test_with_v_the_output_is_ansibles_own(plain_hosts, versions):
    text = plain_hosts.play(WAVES, "-v", "--limit", "n1", tools=VERSIONS[versions][0], **CONSOLE).stdout
    own = ("PLAY [Roll]", "TASK [echo]", 'changed: [n1] => {"changed": true}', "PLAY RECAP")
    assert ([part for part in own if part not in text], "Run OK" in text) == ([], False), text


def test_an_error_that_ends_the_run_does_not_swallow_the_last_tasks_lines(plain_hosts):
    tasks = [{"echo": {"changed": True, "dest": "/etc/motd"}}]
    plays = [{**WAVES[0], "serial": 0, "tasks": tasks}, {"hosts": "{{ undefined_pattern }}"}]
    result = plain_hosts.play(plays, **CONSOLE)
    assert (result.returncode != 0, "changed n[1-3]: /etc/motd" in result.stdout) == (True, True), result.stdout


@pytest.mark.parametrize("in_tower", [False, True])
def test_a_terminal_gets_live_progress_and_tower_plain_lines(plain_hosts, in_tower):
    tasks = [{"name": "Wait", "echo": {"changed": True, "slept": "{{ lookup('pipe', 'sleep 0.5') }}"}}]
    (plain_hosts.folder / "project").mkdir()
    (plain_hosts.folder / "project/action_plugins").symlink_to("../action_plugins")
    (plain_hosts.folder / "project/play.yml").write_text(yaml.safe_dump([{**WAVES[0], "serial": 2, "tasks": tasks}]))
    runner = [TOOLS / "ansible-runner", "run", ".", "-p", "play.yml", "--inventory", plain_hosts.inventory]
    command = runner if in_tower else [TOOLS / "ansible-playbook", "-i", plain_hosts.inventory, "project/play.yml"]
    environment = plain_hosts.environment(**CONSOLE, TERM="xterm", PATH=f"{TOOLS}:{os.environ['PATH']}")
    ours, theirs = pty.openpty()
    streams = {"stdin": subprocess.DEVNULL, "stdout": theirs, "stderr": theirs}
    status = subprocess.run(command, cwd=plain_hosts.folder, env=environment, timeout=120, check=False, **streams)
    os.set_blocking(ours, False)
    text = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    assert (status.returncode, "Wait: wave 1 of 2, 0 of 2 hosts done" in text) == (0, not in_tower), text
    # What stays on the screen.
    kept = [line.rpartition("\x1b[K")[2] for line in re.split("\r+\n", text) if "cryptography" not in line.lower()]
    waves = [
        "== Roll, wave 1 of 2: n[1-2]",
        "Wait",
        "  changed n[1-2]",
        "== Roll, wave 2 of 2: n3",
        "Wait",
        "  changed n3",
    ]
    assert [line for line in kept if line][:-1] == waves


def test_a_converge_of_8_hosts_takes_at_most_40_lines(fleet_of):
    npu = {"product": "A2", "cards": [0], "groups": ["npus"]}
    hosts = {
        **{f"n0{number}": npu for number in (1, 2, 3)},
        "n04": {**npu, "faults": {"alarm": 0}},
        "n05": {**npu, "vars": AWAY},
        **{f"s0{number}": {"hcas": 1, "vars": AWAY if number > 1 else {}} for number in (1, 2, 3)},
    }
    rails = {"hccn_rails": [{"subnet": "10.1.0.0/24", "physical_ids": [0]}]}
    fleet = fleet_of(hosts, npus=rails, all={"probe_health": False, "npufleet_converge_roles": "hccn,cdi"})
    result = failed(fleet.play("converge", **CONSOLE), "changed n[01-04]: device ports", "FAIL npu-health on n04")
    lines = lines_of(result)
    assert (len(lines) <= 40, result.stdout.count("huawei.com-npu.yaml")) == (True, 1), result.stdout
    assert (lines[-2].startswith("Run FAILED"), lines[-1].startswith("Next")) == (True, True)


def test_the_default_callback_shows_each_change_once_and_ends_with_a_summary(fleet_of):
    fleet = fleet_of({"n01": {"product": "A2", "cards": [0], "addressed": True}}, all={"probe_health": False})
    jobs = '{"ranktable_jobs": [{"dest": "hccl.json"}]}'
    text = succeeded(fleet.play("converge", "--check", "--diff", "--tags", "cdi,ranktable", "-e", jobs)).stdout
    table = f"{fleet.folder}/hccl.json"
    files = ["/etc/cdi/huawei.com-npu.yaml", "/etc/npufleet/cdi-state.json"]
    assert re.findall(r"^\+\+\+ after: (.*)", text, re.MULTILINE) == [*files, table]
    ending = text.partition("Changes that a real run would make to the fleet:")[2]
    assert re.findall(r'"    (.*)"', ending) == [f"n01: {', '.join(files)}", f"the controller: {table}"]
