"""What holds for any fleet under any settings. Each seed builds a lab fleet, and plants one fault after another."""

import copy
import json
import random
from dataclasses import replace

import pytest

from plugins.plugin_utils._fleet.host import Host
from plugins.plugin_utils._report import inputs
from plugins.plugin_utils._report.document import GateRun
from plugins.plugin_utils._rules.catalogue import RULES
from tests.lab import faults
from tests.lab.host import LabHost
from tests.support import build_report, evidence, probe, settings_from

NAMES = ("n01", "n02", "n03")
# Each can follow any other on the same chip. A chip that leaves the bus ends the series.
FAULTS = [
    lambda key: {"link_down": [key]},
    lambda key: {"link_down": [0, 1]},
    lambda key: {"alarm": key},
    lambda key: {"busy_npu": key},
    lambda key: {"old_firmware": key},
    lambda key: {"unsupported": f"-i {key} -ip"},
    lambda key: {"unsupported": "-link"},
    lambda key: {"port": [key, {"speed": 50000}]},
    lambda key: {"hca_down": "mlx5_0"},
]
EXPECTATIONS = {
    "generation": "A5",
    "chip": "910Z",
    "npu_count": 3,
    "driver_version": "1.0",
    "min_driver_version": "v99.0",
    "firmware_version": "1.0",
    "hcas": "mlx5_7",
    "containers": True,
    "device_fabric": True,
    "idle": True,
}


@pytest.fixture(scope="module", params=range(4))
def series(request, tmp_path_factory):
    """The fleet before the first fault and after each. The last host stays sound, as a peer."""
    chance, folder = random.Random(request.param), tmp_path_factory.mktemp("fleet")
    product = chance.choice(["910A", "A2"])
    hosts = [LabHost.build(folder / name, product=product, cards=[0, 1], addressed=True, hcas=1) for name in NAMES]
    fleets, victim = [[probe(host) for host in hosts]], chance.randrange(2)
    steps = [make(chance.randrange(2)) for make in chance.sample(FAULTS, 3)]
    for planted in (*steps, {"chip_off_bus": 1}, {"chip_off_bus": 0}):
        faults.plant(hosts[victim], planted)
        fleets.append([probe(hosts[victim]) if index == victim else host for index, host in enumerate(fleets[-1])])
    return fleets


def random_variables(chance):
    """A rule that the user has turned off may hide what is left of a fault, so only warnings are raised."""
    ids = [rule.id for rule in RULES if rule.id not in ("host-unprobed", "no-hardware")]
    return {
        "npufleet_expect": chance.choice([{}, {"npu_count": 2}, {"device_fabric": True}, {"idle": True, "hcas": 1}]),
        "gate_severity": dict.fromkeys(chance.sample(ids, 3), "fail"),
        "hccn_defaults": chance.choice([{}, {"mtu": 8192}]),
    }


def under(fleet, variables):
    settings = settings_from(variables)
    return [replace(host, settings=settings) for host in fleet]


def blocked(fleet):
    return {name for name, verdict in build_report(fleet)["hosts"].items() if verdict != "pass"}


def test_the_order_of_hosts_changes_no_verdict(series):
    chance = random.Random(1)
    for fleet in series * 3:
        hosts = [under([host], random_variables(chance))[0] for host in fleet]
        reports = [build_report(order) for order in (hosts, hosts[::-1], chance.sample(hosts, len(hosts)))]
        assert [(report["verdict"], report["hosts"]) for report in reports] == [
            (reports[0]["verdict"], reports[0]["hosts"])
        ] * 3


def test_a_further_fault_never_clears_a_fleet(series):
    chance = random.Random(2)
    for variables in (random_variables(chance) for _ in range(10)):
        blocks = [bool(blocked(under(fleet, variables))) for fleet in series]
        assert (blocks, blocks[-1]) == (sorted(blocks), True), variables


def test_a_lost_fact_never_clears_a_fleet(series):
    chance = random.Random(3)
    for fleet in series[1:-1] * 6:
        variables, index = random_variables(chance), chance.randrange(len(fleet))
        npu = copy.deepcopy(fleet[index].npu)
        chip, name = chance.choice(npu["devices"]), chance.choice(["health", "pids", "firmware_version", "link", "mtu"])
        place = chip if name in chip else chip["port"] or {}
        place[name] = None
        place.get("unread", []).append(name)
        npu["errors"].append({"area": "chip" if place is chip else "port", "what": name, "why": "timed out"})
        was_blocked = bool(blocked(under(fleet, variables)))
        for lost in (replace(fleet[index], npu=npu), Host(fleet[index].name, failure="unreachable")):
            assert bool(blocked(under([*fleet[:index], lost, *fleet[index + 1 :]], variables))) >= was_blocked


@pytest.mark.parametrize("key", EXPECTATIONS)
def test_each_expectation_is_used_or_reported(series, key):
    """On a host that cannot meet it, the report differs from the one without it."""
    host = series[-1][0] if not series[-1][0].has_npus else series[-1][1]
    without, declared = (
        build_report(under([host], {"npufleet_expect": own})) for own in ({}, {key: EXPECTATIONS[key]})
    )
    new = [item for part in ("findings", "left_out") for item in declared[part] if item not in without[part]]
    assert new


def test_each_waiver_and_row_is_used_or_reported(series, tmp_path):
    chance, words = random.Random(4), ("n01", "N02", "n03.dc.example", "n7", "n04.dc.example", "#2")
    for fleet in series * 3:
        rule, named = chance.choice(["npu-health", "link-down", "npu-missing"]), chance.sample(words, 3)
        rows = ["n03", *(word for word in chance.sample(words, 3) if word != "n03.dc.example")]
        (tmp_path / "plan.csv").write_text(
            "host,npu,switch,port\n" + "".join(f"{word},0,x,p{n}z\n" for n, word in enumerate(rows))
        )
        waiver = {"rule": rule, "reason": "known", "expires": "2999-01-01", "hosts": named}
        hosts = under(fleet, {"gate_waivers": [waiver], "gate_cabling_plan": str(tmp_path / "plan.csv")})
        report = build_report(hosts, GateRun(unused_rows=inputs.add_cabling(hosts, ())))
        unused = evidence(report, "declared-unused")
        cables = evidence(report, "cable-plan") + evidence(report, "link-down")
        waived = {name for item in report["findings"] if item["severity"] == "waived" for name in item["hosts"]}
        deferred = [
            name for item in report["left_out"] if "port-silent comes" in item["reason"] for name in item["hosts"]
        ]
        for word in named:
            assert (word.lower()[:3] in waived) != (f"names {word}," in unused), json.dumps(report["findings"])
        for number, word in enumerate(rows):
            is_used = f"p{number}z" in cables or word.lower() in deferred
            assert is_used != (f"rows for {word}," in unused), json.dumps(report["findings"])
