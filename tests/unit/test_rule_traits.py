"""Rules describe themselves, and the engine works the rest out from that."""

import ast
import copy
import re
from dataclasses import replace

import pytest

from plugins.plugin_utils._fleet.settings import options
from plugins.plugin_utils._rollout import gates
from plugins.plugin_utils._rules.catalogue import RULES
from tests.declarations import fact_types, keys_of
from tests.lab.host import LabHost
from tests.support import build_report, findings, probe, settings_from

PATHS = sorted({path for rule in RULES for path in rule.reads})


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    return probe(
        LabHost.build(tmp_path_factory.mktemp("fleet") / "n01", product="A2", cards=[0, 1], addressed=True, hcas=1)
    )


def changed(host, path, change):
    """A copy in which `change` has been called with each map that has the path's last key."""
    top, *steps, name = path.split(".")
    holders = [facts := copy.deepcopy(getattr(host, top))]
    for step in steps:
        found = [inner for holder in holders for inner in (holder.values() if step == "*" else [holder[step]])]
        holders = [item for value in found if value for item in (value if isinstance(value, list) else [value])]
    for holder in holders:
        change(holder, name)
    return replace(host, **{top: facts})


def left_out(report, rule):
    return [item["reason"] for item in report["left_out"] if item["rule"] == rule]


def test_traits_name_real_facts_roles_and_packages():
    types = fact_types()
    for path in PATHS:
        top, *steps = path.split(".")
        kind = {"npu": "NpuFacts", "rdma": "RdmaFacts", "system": "HostFacts"}[top]
        for step in steps[: steps.index("*")] if "*" in steps else steps:
            words = re.findall(r"\w+", ast.unparse(keys_of(types, kind)[step][0]))
            kind = next((word for word in words if word in types), None)
    work = {*options()["npufleet_converge_roles"]["choices"], "driver", "firmware"}
    assert {part for rule in RULES for part in rule.fixed_by} == work
    assert {rule.id for rule in RULES if not rule.reads} == {
        "host-unprobed",
        "converge-failed",
        "probe-error",
        "no-hardware",
    }


@pytest.mark.parametrize(
    ("path", "rule"), [("system.writable_paths", "container-mounts"), ("npu.devices.port.net_health", "link-health")]
)
def test_a_fact_that_an_old_snapshot_lacks_leaves_its_rule_out(host, path, rule):
    report = build_report([changed(host, path, dict.pop)])
    assert (report["verdict"], left_out(report, rule)[0].startswith(f"{path} is not in its facts")) == ("pass", True)


def test_a_query_that_no_chip_supports_is_left_out_with_the_tools_words(lab):
    report = build_report([probe(lab("A2", cards=[0], addressed=True, planted={"unsupported": "-mtu -g"}))])
    assert (report["verdict"], left_out(report, "peer-mtu")) == (
        "pass",
        ["mtu was not read: The command is not supported on this product."],
    )


def test_a_value_that_failed_is_never_called_checked(host):
    unread = changed(host, "npu.devices.health", lambda chip, name: chip.update({name: None}))
    unread.npu["errors"].append({"area": "chip", "what": "card 0 chip 0 health", "why": "timed out"})
    unread.settings = settings_from({"gate_rules": "npu-health", "gate_severity": {"probe-error": "warn"}})
    assert findings(build_report([unread]))["rule-unchecked"] == "unknown"


def test_a_roll_takes_a_host_only_with_work_that_can_fix_it(host):
    drifted = replace(host, settings=settings_from({"hccn_defaults": {"mtu": 1500}}))
    assert (
        gates.before([drifted], {"n01": ["hccn"]}),
        "hccn-drift" in gates.before([drifted], {"n01": ["cdi"]})["n01"],
    ) == ({}, True)
    bare = replace(host, settings=settings_from({"npufleet_expect": {"containers": True}}))
    assert gates.before([bare], {"n01": ["cdi", "driver"]})["n01"].startswith("container-runtime")


def test_an_incident_of_transport_drift_keeps_every_variable_of_the_role():
    rule = next(rule for rule in RULES if rule.id == "transport-drift")
    assert set(rule.declared) == {name for name in options() if name.startswith("transport_")}
