"""The commands that a run offers for pasting."""

import shlex
import sys

import pytest
from ansible import context

from plugins.plugin_utils._fleet.commands import command


@pytest.fixture
def typed(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(context, "CLIARGS", {"listtasks": False})
    return lambda line: monkeypatch.setattr(sys, "argv", ["/venv/bin/ansible-playbook", *shlex.split(line)])


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        ("-i 'my hosts' -bCDK site.yml --lim n01 -t x --user=ops", "-i 'my hosts' -b -K --user ops"),
        ("-e 'npufleet_hosts=n03 rollout_drain=none' -e probe_health=false x.yml", "-e rollout_drain=none"),
        ("""-e '{"gate_rules": ["a"], "repair_fence": true}' x.yml""", """-e '{"repair_fence": true}'"""),
        ("-e 'ansible_password=hunter2 db=hunter2 ansible_user=ops' x.yml", "-e ansible_user=ops"),
        ("-e driver_package=https://me:hunter2@mirror/a.run -e repair_reset_breaker=old -b x.yml", "-b"),
        ("--ssh-common-args='-F lab' --ssh-extra-args='-o ProxyCommand=hunter2' x.yml", "'--ssh-common-args=-F lab'"),
    ],
)
def test_a_command_keeps_access_and_settings_but_nothing_narrow_or_secret(typed, line, kept):
    typed(line)
    expected = f"ansible-playbook {kept} npufleet.ascend.repair -e repair_reset_breaker=ab12"
    assert command("repair", repair_reset_breaker="ab12") == expected


def test_a_value_with_spaces_stays_one_value(typed):
    typed("x.yml")
    assert shlex.split(command("release", repair_reason="it's back"))[-1] == '{"repair_reason": "it\'s back"}'


def test_a_file_of_variables_is_named_unless_it_narrows_the_run(typed, tmp_path):
    (tmp_path / "site.yml").write_text("ansible_password: hunter2")
    (tmp_path / "vault.yml").write_text("$ANSIBLE_VAULT;1.1;AES256\n6162")
    (tmp_path / "rack.yml").write_text("{npufleet_hosts: rack3, rollout_drain: none, db: hunter2}")
    typed("-e @site.yml -e @vault.yml -e @rack.yml x.yml")
    assert command("gate") == "ansible-playbook -e @site.yml -e @vault.yml -e rollout_drain=none npufleet.ascend.gate"


def test_under_tower_no_file_of_the_job_is_named(typed, tmp_path, monkeypatch):
    monkeypatch.setenv("AWX_ISOLATED_DATA_DIR", str(tmp_path))
    (tmp_path / "extravars").write_text("{awx_job_id: 7, gate_rules: [a], rollout_drain: none, survey: hunter2}")
    typed("-u root --become -i /runner/inventory/hosts -e @extravars gate.yml")
    assert command("gate") == "ansible-playbook --become -e rollout_drain=none npufleet.ascend.gate"
