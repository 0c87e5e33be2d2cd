"""One sound host is probed once, and each case changes its facts."""

import copy
from dataclasses import replace
from datetime import timedelta

import pytest

from plugins.plugin_utils._faults.codes import classes, fault_of
from plugins.plugin_utils._rules import chip_health, npu
from plugins.plugin_utils._rules.judgement import Judgement
from tests.lab.host import LabHost
from tests.support import probe, settings_from

COVERED = {"npu-memory", "npu-memory-growth", "npu-hccs", "npu-link-errors", "npu-throttled", "npu-split"}
PART = "/dev/davinci5 (card 5 chip 0, slot 5, serial 1023B0000105)"
BUSY = {"mhz": 1800, "load_percent": 99, "causes": []}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    built = LabHost.build(tmp_path_factory.mktemp("fleet") / "n01", product="A2", ports=False, dcmi=False)
    built.remove("/usr/local/Ascend/driver/tools/hccn_tool")
    host = probe(built, probe_health=True)
    host.npu["errors"].clear()
    return host


@pytest.fixture
def host(sound):
    return replace(sound, npu=copy.deepcopy(sound.npu))


def judged(host):
    return Judgement([host], [*npu.RULES.rules, *chip_health.RULES.rules])


def said(host):
    return [(found["rule"], found["severity"], found["remedy"]) for found in judged(host).findings]


def lines(host):
    return [line for found in judged(host).findings for line in found["evidence"]["n01"]]


def test_idle_chips_with_corrected_errors_pass(host):
    assert (host.chips[5]["clock"]["mhz"], host.chips[5]["ecc"]["HBM"]["corrected"], said(host)) == (800, 3, [])
    assert {rule.id for rule in chip_health.RULES.rules} == {*COVERED, "npu-health"}


@pytest.mark.parametrize(
    ("code", "kind", "remedy", "meaning"),
    [
        ("80C98008", "RestartRequest", "rerun", "multi-bit error in the AI cores"),
        ("0x80e01801", "RestartBusiness", "rerun", "uncorrectable error in HBM that is in use"),
        ("8C084E00", "FreeRestartNPU", "reset", "lost heartbeat in a service on the chip"),
        ("80E18005", "RestartNPU", "reset", "parity error in HBM"),
        ("8F18022A", "PreSeparateNPU", "replace", "temperature alarm in the board"),
        ("A2301001", "SeparateNPU", "replace", "exception in the chip's firmware"),
        ("81B18605", "SubHealthFault", None, "lost lanes in UB"),
        ("81078603", "NotHandleFault", None, "link down in the network port"),
        ("81AB8000", "unlisted", "reset", "hardware error in HCCS"),
        ("<B>", "unlisted", "reset", "unknown fault"),
    ],
)
def test_a_code_has_a_class_a_remedy_and_a_meaning(code, kind, remedy, meaning):
    assert fault_of(code)[1:] == (kind, meaning, remedy)


def test_the_table_has_each_code_that_the_driver_can_report():
    assert len(classes()) == 797


@pytest.mark.parametrize(
    ("health", "codes", "expected"),
    [
        ("Warning", ["80C98008"], ("fail", "rerun")),
        ("Alarm", ["A4025021", "8C03A000"], ("fail", "reset")),
        ("OK", ["80818C00"], ("fail", "replace")),
        ("Alarm", ["80E20207"], ("warn", None)),
        ("OK", ["81078605"], ("warn", None)),
        ("Warning", ["81078603"], ("warn", None)),
        ("OK", ["80E01809"], ("warn", None)),
        ("OK", ["8C2FA009", "80E01805", "80C98006"], None),
        ("Critical", ["81078603"], ("fail", "reset")),
        ("Alarm", [], ("fail", "reset")),
        ("Alarm", None, ("fail", "reset")),
        ("OK", ["80FFFFFF"], None),
        ("Warning", ["80FFFFFF"], ("warn", None)),
        ("Alarm", ["80FFFFFF", "81078603"], ("fail", "reset")),
        ("Critical", ["80FFFFFF"], ("fail", "replace")),
        ("Critical", ["80FFFFFF", "80E01801"], ("fail", "reset")),
    ],
)
def test_the_class_decides_and_for_an_unlisted_code_the_severity(host, health, codes, expected):
    host.chips[5].update(health=health, error_codes=codes)
    assert said(host) == ([("npu-health", *expected)] if expected else [])
    assert all(line.startswith(PART) and all(code in line for code in codes or ()) for line in lines(host))


def test_a_codes_own_severity_goes_before_the_chips(host):
    host.chips[5].update(health="Alarm", error_codes=["80E20207", "80FFFFFF"], severities={"80FFFFFF": 1})
    assert said(host) == [("npu-health", "warn", None)]


def test_facts_without_the_signs_are_judged_by_the_word(host):
    del host.npu["vnpus"]
    for chip in host.npu["devices"]:
        for key in ("serial", "slot", "ecc", "hccs", "clock", "counters"):
            del chip[key]
    host.chips[1].update(health="Alarm", error_codes=["80E20207"])
    host.chips[2].update(health="Warning", error_codes=["80C98008"])
    found = [(one["severity"], one["message"]) for one in judged(host).findings]
    assert found == [("fail", "An NPU's health is Alarm"), ("warn", "An NPU's health is Warning")]
    assert {item["rule"] for item in judged(host).left_out} >= COVERED


@pytest.mark.parametrize(
    ("generation", "bus_id", "codes", "severity"),
    [
        ("310B", None, ["80E3A203"], "warn"),
        ("310B", None, ["80E3A203", "80E3A202"], "fail"),
        ("310B", "0000:01:00.0", ["80E3A203"], "fail"),
        ("A2", None, ["80E3A203"], "fail"),
    ],
)
def test_only_a_development_boards_standing_alarm_passes(host, generation, bus_id, codes, severity):
    host.npu["generation"] = generation
    host.chips[5].update(health="Alarm", error_codes=codes, bus_id=bus_id)
    assert [found[1] for found in said(host) if found[0] == "npu-health"] == [severity]


@pytest.mark.parametrize(
    ("ecc", "codes", "expected"),
    [
        ({"corrected": 90000, "uncorrected_total": 15, "isolated_pages": 15}, [], None),
        (
            {"uncorrected": 3, "uncorrected_total": 3, "isolated_pages": 3, "pending_pages": 3},
            [],
            ("npu-memory", "warn", "reset"),
        ),
        ({"pending_pages": 1}, [], ("npu-memory", "warn", "reset")),
        ({"isolated_pages": 16}, ["80E18401"], ("npu-memory", "warn", None)),
        ({"isolated_pages": 63}, [], ("npu-memory", "warn", None)),
        ({"isolated_pages": 64}, [], ("npu-memory", "fail", "replace")),
        ({"isolated_pages": 62, "pending_pages": 2}, [], ("npu-memory", "fail", "replace")),
        ({"isolated_pages": 64}, ["80E18402"], ("npu-health", "fail", "replace")),
        ({"isolated_pages": 64}, ["80E01801"], ("npu-health", "fail", "replace")),
        ({"enabled": False}, [], ("npu-memory", "warn", None)),
    ],
)
def test_a_memory_fault_is_one_finding(host, ecc, codes, expected):
    host.chips[5]["ecc"]["HBM"].update(ecc)
    host.chips[5]["error_codes"] = codes
    assert said(host) == ([expected] if expected else [])
    assert all(line.startswith(PART) for line in lines(host))


def links(host, keys, healthy, **lanes):
    for key in keys:
        host.chips[key]["hccs"]["healthy"] = healthy
        host.chips[key]["hccs"]["lanes"].update({name[1:]: count for name, count in lanes.items()})


@pytest.mark.parametrize(
    ("healthy", "lanes", "severity"),
    [(False, 2, "warn"), (False, 1, "warn"), (True, 0, "warn"), (False, 0, "fail"), (False, 4, "fail")],
)
def test_an_hccs_link_is_named_at_both_ends(host, healthy, lanes, severity):
    links(host, (2, 5), healthy, _3=lanes)
    assert said(host) == [("npu-hccs", severity, "reset")]
    assert lines(host)[1] == f"{PART}: " + (f"link 3 has {lanes} of 4 lanes" if lanes < 4 else "status NOK")


def test_a_board_whose_links_all_fail_is_named_alone(host):
    links(host, range(8), False, _1=0)
    links(host, [5], False, **{f"_{link}": 0 for link in range(1, 8)})
    assert (said(host), [line.partition(":")[0] for line in lines(host)]) == ([("npu-hccs", "fail", "reset")], [PART])


@pytest.mark.parametrize(("board", "severity"), [(0x30, "fail"), (0x40, "warn")])
def test_no_link_at_all_fails_unless_the_model_may_have_none(host, board, severity):
    links(host, range(8), False, **{f"_{link}": 0 for link in range(1, 8)})
    host.chips[0]["board_id"] = board
    assert [found[:2] for found in said(host)] == [("npu-hccs", severity)]


def test_links_to_empty_slots_are_no_fault(host):
    links(host, range(4), True, _4=0, _5=0, _6=0, _7=0)
    host = replace(host, npu={**host.npu, "devices": host.npu["devices"][:4]})
    assert said(host) == []


@pytest.mark.parametrize(
    ("others", "own", "message"),
    [
        ({}, {"causes": ["idle"], "load_percent": 100}, None),
        ({}, BUSY, None),
        ({**BUSY, "mhz": 1600}, {**BUSY, "mhz": 1400, "causes": ["current", "load control"]}, None),
        (BUSY, {"mhz": 800, "load_percent": 10}, None),
        ({}, {**BUSY, "causes": ["current", "heat"]}, "slowed by heat"),
        ({}, {"causes": ["power brake"]}, "power brake"),
        ({}, {"causes": ["supply noise"]}, "unstable supply"),
        ({}, {"causes": ["power cap"]}, "power cap"),
        (BUSY, {**BUSY, "mhz": 1400, "causes": None}, "low clock"),
        ({}, {**BUSY, "mhz": 1000, "causes": ["current"]}, "low clock"),
    ],
)
def test_throttling_is_told_from_idling(host, others, own, message):
    for key, chip in host.chips.items():
        chip["clock"].update(own if key == 5 else others)
    found = [(one["rule"], one["severity"], message in one["message"]) for one in judged(host).findings]
    assert found == ([("npu-throttled", "warn", True)] if message else [])


@pytest.mark.parametrize(
    ("before", "now", "rule"),
    [
        ({"hbm_isolated_pages": 3}, {"hbm_isolated_pages": 4}, "npu-memory-growth"),
        ({}, {"hbm_uncorrected": 1}, "npu-memory-growth"),
        ({"hbm_isolated_pages": 3}, {"hbm_isolated_pages": 3}, None),
        ({"hccs_errors": 9000}, {"hccs_errors": 9020}, None),
        ({"hccs_retries": 9000}, {"hccs_retries": 9030}, "npu-link-errors"),
        ({"sio_errors": 0}, {"sio_errors": 500}, "npu-link-errors"),
        ({"pcie_errors": 9000}, {"pcie_errors": 6}, None),
        ({"pcie_errors": 9000}, {"pcie_errors": 600}, "npu-link-errors"),
    ],
)
def test_counters_are_judged_by_their_rise(host, before, now, rule):
    earlier = replace(host, npu=copy.deepcopy(host.npu), read_at=host.read_at - timedelta(hours=24))
    earlier.chips[5]["counters"].update(before)
    host.chips[5]["counters"].update(now)
    assert said(host) == []
    host.baseline = earlier
    assert said(host) == ([(rule, "warn", None)] if rule else [])


def test_a_split_chip_warns(host):
    host.npu["vnpus"] = [{"id": 180, "physical_id": 5}, {"id": 181, "physical_id": 5}]
    (found,) = judged(host).findings
    assert (found["rule"], found["severity"], found["codes"]) == ("npu-split", "warn", ["507033"])
    assert lines(host) == [f"{PART}: vNPU 180, 181"]


@pytest.mark.parametrize(("version", "rules"), [("6.4.0.4.220", ["npu-firmware"]), ("7.5.0.1.129", []), (None, [])])
def test_the_firmware_is_named_when_no_chip_answers(host, version, rules):
    host.npu.update(devices=[], source=None, firmware_version=version)
    host.npu["errors"].append({"area": "listing", "what": "NPUs", "why": "dcmi_init returned -8005"})
    assert [found[0] for found in said(host)] == rules
    assert all("firmware 6.4.0.4.220, but driver 24.1.rc3 takes 7.0.0 to 7.9.99" in line for line in lines(host))


def test_a_narrow_link_beside_empty_slots_warns_and_a_dead_one_fails(host):
    links(host, range(4), False, _4=0, _5=0, _6=0, _7=0)
    host = replace(host, npu={**host.npu, "devices": host.npu["devices"][:4]})
    for lanes, severity in ((2, "warn"), (0, "fail")):
        links(host, [2], False, _1=lanes)
        assert said(host)[0][:2] == ("npu-hccs", severity)


def test_a_dead_link_does_not_hide_behind_a_board_with_narrow_ones(host):
    links(host, [5], False, _1=2, _2=2)
    links(host, [1], False, _3=0)
    assert [found["devices"]["n01"] for found in judged(host).findings if found["severity"] == "fail"] == [[1]]


@pytest.mark.parametrize(("generation", "advises"), [("310P", True), ("910A", False), ("A2", False)])
def test_the_switch_for_ecc_is_advised_only_where_it_exists(host, generation, advises):
    host.npu["generation"] = generation
    host.chips[5]["ecc"]["HBM"]["enabled"] = False
    (fix,) = (found["fix"] for found in judged(host).findings if found["rule"] == "npu-memory")
    assert ("set -t ecc-enable" in fix) == advises


@pytest.mark.parametrize(
    ("rule", "forget"),
    [
        ("npu-health", lambda chip: chip.update(error_codes=None)),
        ("npu-health", lambda chip: chip.update(health=None)),
        ("npu-health", lambda chip: chip.pop("counters")),
        ("npu-memory", lambda chip: chip.update(ecc=None)),
        ("npu-memory", lambda chip: chip["ecc"]["HBM"].update(isolated_pages=None)),
        ("npu-memory", lambda chip: chip["ecc"]["HBM"].update(pending_pages=None, uncorrected_total=1)),
        ("npu-memory-growth", lambda chip: chip.update(ecc=None, counters={})),
        ("npu-hccs", lambda chip: chip.update(hccs=None)),
        ("npu-hccs", lambda chip: chip["hccs"].update(lanes=None)),
        ("npu-throttled", lambda chip: chip["clock"].update(load_percent=None)),
        ("npu-firmware", lambda chip: chip.update(firmware_version=None, firmware_compatible=None)),
        ("npu-not-in-driver", lambda chip: chip.update(bus_id=None)),
    ],
)
def test_a_rule_says_so_when_it_lacks_a_value_of_one_chip(host, rule, forget):
    for chip in host.chips.values():
        chip["clock"]["causes"] = ["idle"]
    host.baseline = replace(host, npu=copy.deepcopy(host.npu), read_at=host.read_at - timedelta(hours=1))
    assert rule not in {item["rule"] for item in judged(host).left_out}
    forget(host.chips[5])
    assert rule in {item["rule"] for item in judged(host).left_out}


def test_a_chip_that_is_not_as_expected_is_named(host):
    host = replace(
        host, settings=settings_from({"npufleet_expect": {"firmware_version": host.chips[0]["firmware_version"]}})
    )
    host.chips[5]["firmware_version"] = "7.5.0.9.1"
    assert [(found["rule"], found["devices"]) for found in judged(host).findings] == [("npu-expected", {"n01": [5]})]
