from datetime import UTC, datetime
from xml.etree import ElementTree

import pytest

from plugins.module_utils._host.errors import Refusal
from plugins.plugin_utils._fleet.host import Host
from plugins.plugin_utils._report.console import summary
from plugins.plugin_utils._report.document import GateRun
from plugins.plugin_utils._report.junit import junit_text
from tests.support import build_report, evidence, findings, probe

NOW = datetime(2027, 1, 15, 23, tzinfo=UTC)


@pytest.fixture
def sick(lab):
    """Fails npu-health and cdi-missing."""
    host = lab("A2", cards=[0], runtimes={"podman": "5.2.0"}, planted={"alarm": 0})
    return lambda **variables: probe(host, **{"cdi_state": "present", **variables})


def waiver(expires, **more):
    return {
        "gate_waivers": [{"rule": "npu-health", "reason": "RMA 7", "expires": expires, **more}],
        "cdi_state": "absent",
    }


def test_severities_and_a_choice_of_rules(sick):
    assert findings(build_report([sick(gate_severity={"npu-health": "warn"})])) == {
        "npu-health": "warn",
        "cdi-missing": "fail",
    }
    report = build_report([sick(gate_rules="cdi-missing")])
    assert findings(report) == {"cdi-missing": "fail"}
    assert {"rule": "npu-health", "reason": "gate_rules does not name it", "hosts": ["n01"]} in report["left_out"]


def test_a_waiver_holds_through_its_last_day_and_for_its_hosts(sick):
    report = build_report([sick(**waiver("2027-01-15"))], GateRun(now=NOW))
    assert (report["verdict"], findings(report)) == ("pass", {"npu-health": "waived"})
    assert report["findings"][0]["message"].endswith("Waived until 2027-01-15: RMA 7")
    report = build_report([sick(**waiver("2027-01-14"))], GateRun(now=NOW))
    assert (report["verdict"], "expired on 2027-01-14" in evidence(report, "npu-health")) == ("fail", True)
    assert build_report([sick(**waiver("2027-01-15", hosts=["n02"]))], GateRun(now=NOW))["verdict"] == "fail"


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"gate_severity": {"npu-helth": "warn"}}, "Is it npu-health"),
        ({"gate_rules": ["site-none"]}, "is not a rule"),
        ({"gate_severity": {"npu-health": "off"}}, "takes fail or warn"),
        ({"gate_skip_rules": ["host-unprobed"]}, "always counts"),
        (waiver("15/01/2027"), "not a date such as"),
        (waiver("2027-01-15", rule="npu"), "is not a rule"),
    ],
)
def test_a_mistake_in_the_policy_is_an_error(sick, variables, cause):
    with pytest.raises(Refusal, match=f"n01: .*{cause}"):
        build_report([sick(**variables)])


@pytest.mark.parametrize(("limit", "verdict"), [(0, "fail"), ("1", "pass"), ("49%", "fail"), ("50 %", "pass")])
def test_a_tolerated_number_or_share(sick, lab, limit, verdict):
    report = build_report([sick(), probe(lab(name="good", hcas=1))], GateRun(max_failed=limit))
    assert (report["verdict"], report["good_hosts"]) == (verdict, ["good"])


def test_no_tolerance_passes_a_fleet_without_a_good_host_or_a_slice(sick, lab):
    assert build_report([sick(), probe(lab(name="bare"))], GateRun(max_failed=9))["verdict"] == "fail"
    report = build_report([probe(lab(name="good", hcas=1))], GateRun(max_failed=9, partial="1 of 8 hosts"))
    assert (report["verdict"], findings(report)) == ("fail", {"partial-fleet": "fail"})
    with pytest.raises(Refusal, match="gate_max_failed"):
        build_report([], GateRun(max_failed="100%"))


def test_a_sites_check_is_a_rule_like_any_other(lab):
    host = probe(lab(hcas=1), gate_severity={"site-ntp": "warn"})
    host.checks = [
        {"id": "site-ntp", "passed": "no", "message": "Clock"},
        {"id": "site-disk", "passed": True, "message": "Disk"},
    ]
    assert findings(build_report([host])) == {"site-ntp": "warn"}
    host.checks[1]["id"] = "npu-health"
    with pytest.raises(Refusal, match="does not start with site-"):
        build_report([host])


def test_a_code_leads_with_its_findings_or_says_that_all_is_clean(lab):
    host = probe(lab("A5", cards=[0], planted={"alarm": 0, "old_ranktable": True}))
    report = build_report([host], GateRun(codes=["ei0014", "EI0001", "E99"]))
    assert summary(report, "")[1:4] == [
        "EI0014 may be explained by ranktable-generation",
        "EI0001: the hosts look clean for variable-whitelist; "
        "not checked: peer-family, variable-address, variable-path, variable-value",
        "E99: no rule knows this code",
    ]
    assert report["findings"][0]["rule"] == "ranktable-generation"


def test_junit_has_a_case_for_each_host_and_keeps_text_as_text(sick, lab):
    odd = '<a href="x">&\x07'
    report = build_report([sick(), probe(lab(name="good", hcas=1)), Host(odd, failure="]]></error>")])
    suite = ElementTree.fromstring(junit_text(report))[0]
    assert (suite.get("tests"), suite.get("failures"), suite.get("errors")) == ("4", "2", "1")
    assert [(case.get("name"), [child.tag for child in case]) for case in suite] == [
        ("verdict", ["failure"]),
        ("n01", ["failure"]),
        ("good", []),
        ('<a href="x">&\\x07', ["error"]),
    ]
    assert (suite[1][0].get("message"), "]]></error>" in suite[3][0].text) == ("npu-health, cdi-missing", True)


def test_policy_cannot_widen_by_accident(sick, lab):
    assert build_report([sick(**waiver("2027-01-15", hosts=[]))], GateRun(now=NOW))["verdict"] == "fail"
    mute = lab("A2", name="mute", cards=[0])
    mute.misbehave("-link", "print")
    assert findings(build_report([probe(mute, gate_rules="link-down")])) == {"probe-error": "unknown"}
    with pytest.raises(Refusal, match="is not a rule"):
        build_report([sick(gate_rules="site-typo"), Host("away", failure="unreachable")])
    assert build_report([sick(gate_skip_rules="site-elsewhere")], GateRun(limit="n01"))["hosts"] == {"n01": "fail"}
