"""What the vendor's programs print is not always what has happened."""

from itertools import product

import pytest

from plugins.module_utils._driver.removals import removals
from plugins.module_utils._hccn.link_output import parse_link_history
from plugins.plugin_utils._rules import chip_health, npu
from plugins.plugin_utils._rules.judgement import Judgement
from tests.support import findings, gate, npu_facts, probe, runner

DRIVER = "/usr/local/Ascend/driver"
SOUND = {str(link): [4, 0, 0] for link in range(1, 8)}


def said(host, **variables):
    probed = probe(host, probe_health=True, **variables)
    found = Judgement([probed], [*npu.RULES.rules, *chip_health.RULES.rules]).findings
    return [(one["rule"], one["severity"], one.get("devices", {}).get("n01")) for one in found]


def test_no_running_processes_is_confirmed(lab):
    host = lab("A3", cards=[0], ports=False, dcmi=False, planted={"busy_npu": 1, "failing_query": [1, "processes"]})
    facts = npu_facts(host)
    assert [chip["pids"] for chip in facts["devices"]] == [[], None]
    assert [error["what"] for error in facts["errors"]] == ["card 0 chip 1 pids"]


def test_a_bus_address_of_zeros_is_unknown(lab):
    report = gate(lab("A2", cards=[0, 1], dcmi=False, planted={"failing_query": [1, "pcie"]}))
    assert (findings(report).get("npu-not-in-driver"), findings(report)["probe-error"]) == (None, "unknown")


@pytest.mark.parametrize(
    ("signs", "source", "severity"),
    [
        ({"hccs": {**SOUND, "3": [2, 0, 0]}}, "auto", "warn"),
        ({"hccs": {**SOUND, "3": [1, 0, 0]}}, "npu-smi", "warn"),
        ({"hccs": {**SOUND, "3": [0, 0, 0]}}, "npu-smi", "fail"),
        pytest.param({"hccs": {**SOUND, "3": [2, 0, 0]}, "hccs_ok": False}, "dcmi", "fail", marks=pytest.mark.compiler),
        pytest.param({"tells_lanes": False, "hccs_ok": False}, "dcmi", "fail", marks=pytest.mark.compiler),
        pytest.param({"tells_lanes": False}, "dcmi", None, marks=pytest.mark.compiler),
    ],
)
def test_hccs_is_judged_with_old_firmware_and_under_its_other_name(lab, signs, source, severity):
    host = lab("A2", cards=[0, 1], ports=False, planted={"signs": [1, signs], "xlink": True})
    assert said(host, probe_source=source) == [("npu-hccs", severity, [1])] * bool(severity)


@pytest.mark.parametrize(
    ("code", "on", "down", "severity"),
    [
        ("81B18603", [1], [], "fail"),
        ("81B18603", [0, 1], [], "warn"),
        ("81078607", [1], ["0/4", "0/6"], "warn"),
        ("81078607", [1], ["0/4", "0/5"], "fail"),
    ],
)
def test_the_codes_of_ub_ports_follow_the_device_plugin(lab, code, on, down, severity):
    host = lab("A5", cards=[0, 1])
    for key in on:
        with host.changing_chip(key) as chip:
            chip["codes"], chip["ub"]["bonded"] = [code], ["0/4", "0/5"]
            chip["ub"]["links"].update(dict.fromkeys(down, "DOWN"))
    assert said(host) == [("npu-health", severity, on)]


@pytest.mark.parametrize(
    ("name", "planted", "variables", "rule"),
    [
        ("A2", {"chip_off_driver": 1}, {}, "npu-not-in-driver"),
        ("A2", {"chip_off_bus": 1}, {}, "npu-missing"),
        ("A2", {"chip_off_bus": 1}, {"npufleet_expect": {"npu_count": 2}}, "npu-count"),
    ],
)
def test_a_lost_chip_is_named(lab, name, planted, variables, rule):
    assert said(lab(name, cards=[0, 1], addressed=True, planted=planted), **variables) == [(rule, "fail", [1])]


@pytest.mark.parametrize(
    ("seconds", "lengths"),
    [
        (["DU", "DU"], [0, 0]),
        (["U", "DU", "D", "U"], [0, 60]),
        (["U", "D", "UD", "U"], [60, 60]),
        (["UDU", "DU"], [0, 0]),
        (["D", "DU", "D", "U"], [0, 60]),
    ],
)
def test_changes_within_one_second_alternate(seconds, lengths):
    for order in product(*({own, own[::-1], "".join(sorted(own))} for own in seconds)):
        rows = [
            f"| 0 | 0 | 4 | LINK_{'UP' if state == 'U' else 'DOWN'} | Mon Feb 9 21:0{minute}:00 2026 |"
            for minute, own in enumerate(order)
            for state in own
        ]
        outages = parse_link_history("\n".join(["link up count : 9", *rows[::-1]]))["outages"]
        assert [outage["up_at"] - outage["down_at"] for outage in outages] == lengths


def test_five_flaps_of_under_a_second_only_warn(lab):
    flaps = {"outages": [[600 * number, 0] for number in range(1, 6)]}
    host = lab("A5", cards=[0], planted={"link_signs": [0, flaps]})
    assert findings(gate(host, probe_health=True))["link-flaps"] == "warn"


def test_what_the_installer_would_remove_is_listed(lab):
    host = lab("A5", cards=[0], dcmi=False)
    host.write(f"{DRIVER}/ube_mgmt/upgrade_ube_mgmt_lock", "")
    assert removals(runner(host)) == []
    host.write(f"{DRIVER}/livepatch/livepatch_install.info", "25.0.1.sph1\n\n")
    host.write(f"{DRIVER}/version.info", "Version=25.0.1\nmami_version=1.0\n")
    host.write("/usr/bin/rpm", "#!/bin/sh\nprintf 'ii bash\\nii Ascend-hdk-950-npu-driver\\n'\n", 0o755)
    host.write("/usr/bin/dpkg-query", "#!/bin/sh\nprintf 'rc ascend-driver\\nii atlas-ubengine-mgmt\\n'\n", 0o755)
    assert removals(runner(host)) == [
        *("the live patch 25.0.1.sph1", "UBEngine-mgmt"),
        *("the deb package atlas-ubengine-mgmt", "the rpm package Ascend-hdk-950-npu-driver"),
    ]
    host.write("/usr/bin/rpm", "#!/bin/sh\necho rpmdb open failed; exit 1\n")
    assert "rpmdb open failed" in removals(runner(host))[-1]
