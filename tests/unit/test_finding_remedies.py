"""A remedy is a field of the finding, and does not depend on the words of its fix."""

from dataclasses import replace

import pytest

from plugins.plugin_utils._incidents.opening import cause_of
from plugins.plugin_utils._repair.remedies import ladder
from plugins.plugin_utils._report import document
from plugins.plugin_utils._report.console import summary
from plugins.plugin_utils._rules.catalogue import RULES
from plugins.plugin_utils._rules.engine import Hit
from plugins.plugin_utils._rules.judgement import Judgement
from tests.support import build_report, probe
from tests.world import World

FIXES = ("Reset the chip, or reboot the host.", "Take the board out of service, and have it replaced.", "Run converge.")


def reworded(rule, fix):
    def check(hosts):
        for host, outcome in rule.check(hosts):
            yield host, replace(outcome, fix=fix) if isinstance(outcome, Hit) and outcome.fix else outcome

    return replace(rule, fix=fix, check=check)


def remedies(host, rule_id):
    """Returns the remedy in gate.json, the steps that repair would take, and whether the console advises converge."""
    report = build_report([replace(host, settings={**host.settings, "gate_rules": [rule_id]})])
    (finding,) = (finding for finding in report["findings"] if finding["rule"] == rule_id)
    ((_, rule, hit),) = Judgement([host], [rule for rule in document.RULES if rule.id == rule_id]).blocks
    return finding["remedy"], ladder(cause_of(rule, hit), host), "converge --check" in summary(report, "")[-1]


@pytest.mark.parametrize(
    ("rule", "planted", "code", "remedy", "steps"),
    [
        ("npu-health", {}, "80C98008", "rerun", ["reset", "reboot"]),
        ("npu-health", {}, "80E18005", "reset", ["reset", "reboot"]),
        ("npu-health", {}, "80818C00", "replace", []),
        ("npu-not-in-driver", {"chip_off_driver": 1}, None, "reboot", ["reboot"]),
        ("hccn-file-live", {"stale_address": 1}, None, "restore", ["restore"]),
        ("cdi-missing", {}, None, "converge", ["converge"]),
        ("link-down", {"link_down": [1]}, None, None, []),
    ],
)
def test_rewording_a_fix_changes_no_remedy(lab, monkeypatch, rule, planted, code, remedy, steps):
    built = lab("A2", cards=[0, 1], addressed=True, planted=planted)
    host = probe(built, probe_health=bool(code), cdi_state="present")
    if code:
        host.chips[1].update(health="Alarm", error_codes=[code])
    expected = (remedy, steps, remedy == "converge")
    assert remedies(host, rule) == expected
    for fix in (*FIXES, "A reset does not help."):
        monkeypatch.setattr(document, "RULES", [reworded(one, fix) for one in RULES])
        assert remedies(host, rule) == expected


def test_an_incident_that_is_not_rechecked_keeps_its_remedy():
    world = World()
    world.faults["n01"].add("code")
    (found,) = (it for it in world.gate()["findings"] if it["rule"] == "npu-health")
    world.faults["n01"].clear()
    (reminder,) = (it for it in world.gate(probe_health=False)["findings"] if it["rule"] == "npu-health")
    assert ("not rechecked" in reminder["message"], reminder["remedy"], found["remedy"]) == (True, "rerun", "rerun")
