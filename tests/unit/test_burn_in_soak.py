"""A soak and the required tests. The hosts' readings and times are made up here."""

import base64
import copy
import json
import zlib
from dataclasses import replace
from datetime import timedelta

import pytest

from plugins.module_utils._burn_in.job import measured, unmeasured
from plugins.module_utils._host.errors import Refusal
from plugins.plugin_utils._burn_in import readings, soak, summary
from plugins.plugin_utils._burn_in.campaign import check_settings
from plugins.plugin_utils._burn_in.record import finish, not_run
from plugins.plugin_utils._incidents.ledger import Ledger
from plugins.plugin_utils._report.document import Assessment, GateRun
from plugins.plugin_utils._steps.burn_in import CAMPAIGN
from tests.lab.host import LabHost
from tests.support import EverySetting, evidence, probe, settings_from
from tests.unit.test_burn_in import NOW, begun, gate, proven

HOUR = 3600
FAILS, WARNS = [("burn-in-soak", "fail", ["n01"])], [("burn-in-soak", "warn", ["n01"])]
INCOMPLETE = [("burn-in-incomplete", "unknown", ["n01"])]


@pytest.fixture(scope="module")
def probed(tmp_path_factory):
    folder, shape = tmp_path_factory.mktemp("fleet"), {"product": "A2", "cards": [0, 1], "addressed": True, "hcas": 1}
    built = (LabHost.build(folder / f"n0{number}", **shape) for number in (1, 2, 3))
    return [replace(probe(one, probe_health=True), read_at=NOW) for one in built]


@pytest.fixture
def hosts(probed):
    return copy.deepcopy(probed)


def reading(host, second, change=None):
    own = replace(host, npu=copy.deepcopy(host.npu), rdma=copy.deepcopy(host.rdma)) if change else host
    if change:
        change(own)
    facts = {"devices": own.npu["devices"], "pci": own.npu["pci"], "rdma": own.rdma}
    gaps = {key: own.npu[key] for key in ("errors", "skipped")}
    text = json.dumps({"time": NOW.timestamp() + second, "seconds": 1, "gaps": gaps, **facts})
    return base64.b64encode(zlib.compress(text.encode())).decode()


def soaked(hosts, duration=900, change=None, during=(300, 500), speed=lambda *_: 1, reply=lambda *_: None, **options):
    """Soaks n01, whose readings have the `change` between the seconds of `during`. Returns the record."""
    campaign, by_name, second = begun(hosts, subjects=["n01"], **options), {it.name: it for it in hosts}, 0
    campaign.records["n01"]["soak"] = soak.new_soak(duration)

    def answer(name, job, seconds):
        ends = [{(end["address"], end["device"]) for end in (it["own"], it["partner"])} for it in job["pairs"]]
        values = [196 * speed(second, it) for it in ends] + [100 * speed(second, it["test"]) for it in job["chips"]]
        outcomes = [measured(value) if value else unmeasured("error", "it printed nonsense") for value in values]
        results = {"outcomes": outcomes, "errors": [], "seconds": seconds}
        if not job["is_watched"]:
            return {"results": results}
        times = (second, second + seconds / 2, second + seconds)
        taken = [reading(by_name[name], it, change if during[0] <= it < during[1] else None) for it in times]
        return {"results": results, "watched": readings.judged(by_name[name], job, {**results, "readings": taken})}

    while True:
        while jobs := campaign.next_round(lambda _names: {}):
            CAMPAIGN.put(campaign)
            campaign = CAMPAIGN.get()
            seconds = max(2 * it["seconds"] if it["pairs"] else it["repeats_for"] or 60 for it in jobs.values())
            assert seconds <= 240
            replies = {name: reply(name, second) or answer(name, job, seconds) for name, job in jobs.items()}
            campaign.take(replies)
            soak.take(campaign, replies)
            second += seconds
        if not soak.next_pass(campaign, NOW + timedelta(seconds=second)):
            return finish(campaign, NOW)


def test_a_sound_host_is_loaded_for_the_whole_time_and_its_record_does_not_grow(hosts):
    short, long = soaked(hosts, 600), soaked(hosts, 3 * HOUR)
    assert (gate(hosts, long)[1], proven(long)) == ([], ["n01"])
    assert 3 * HOUR <= long["hosts"]["n01"]["soak"]["loaded"] < 3 * HOUR + 120
    assert len(json.dumps(long)) < len(json.dumps(short)) + 10
    assert "Soak of 1 host: 3 h of load or more, and up to 41 C, on NPU 1 of n01" in summary.outcome(
        begun([]), long, ""
    )


def clock(**values):
    return lambda host: host.chips[1]["clock"].update(values)


def code(health, number):
    return lambda host: host.chips[1].update(health=health, error_codes=[number])


def raised(counters, name, more):
    return lambda host: counters(host).update({name: counters(host)[name] + more})


def hca(host):
    return host.hcas["mlx5_0"]["ports"][0]


def without_links(host):
    """As in the readings that leave hccn_tool alone."""
    for chip in host.npu["devices"]:
        chip["port"] = None


@pytest.mark.parametrize(
    ("change", "found", "words"),
    [
        (clock(causes=["heat"], celsius=99), FAILS, "davinci1 (card 1 chip 0"),
        (clock(causes=[], mhz=900, load_percent=99), FAILS, "900 of 1800 MHz"),
        (clock(causes=["current"], mhz=1500, load_percent=99, celsius=85), [], ""),
        (code("Alarm", "80E18005"), FAILS, "80E18005"),
        (code("Warning", "80E00209"), FAILS, "temperature alarm"),
        (raised(lambda it: it.chips[1]["ecc"]["HBM"], "uncorrected", 1), FAILS, "davinci1"),
        (raised(lambda it: it.chips[1]["ecc"]["HBM"], "corrected", 500), [], ""),
        (raised(lambda it: it.chips[1]["counters"], "hccs_errors", 50), WARNS, "hccs_errors +50"),
        (raised(lambda it: it.chips[1]["counters"], "hccs_errors", 2), [], ""),
        (raised(lambda it: it.ports[1]["counters"], "mac_rx_fcs_err_pkt_num", 3), WARNS, "3 more"),
        (raised(lambda it: it.ports[1]["link_history"], "up_count", 1), FAILS, "port 1"),
        (lambda host: host.ports[1].update(link="DOWN"), FAILS, "port 1"),
        (lambda host: host.npu["pci"][1]["pcie"].update(width=4), WARNS, "x4"),
        (lambda host: host.npu["devices"].pop(), FAILS, "davinci1"),
        (lambda host: host.rdma["devices"].pop(), FAILS, "mlx5_0"),
        (lambda host: hca(host).update(state="DOWN"), FAILS, "mlx5_0:1"),
        (raised(lambda it: hca(it)["counters"], "link_downed", 1), FAILS, "mlx5_0:1"),
        (raised(lambda it: hca(it)["counters"], "symbol_error", 9), WARNS, "symbol_error: 9 more"),
        (without_links, [], ""),
    ],
)
def test_what_comes_and_goes_under_load_is_named_with_its_part_and_time(hosts, change, found, words):
    hosts[0].settings = settings_from({"npufleet_expect": {"device_fabric": True}})
    record = soaked(hosts, 600, change, during=(150, 250), burn_in_tests="chips")
    report, said = gate(hosts, record)
    assert (said[:1], proven(record) == []) == (found, found == FAILS)
    lines = evidence(report, "burn-in-soak")
    assert (words in lines, lines.startswith("2026-01-01T00:03:00+00:00: ")) == (True, bool(found))


def test_the_sites_word_on_a_rule_holds_in_a_soak_and_an_old_fault_is_left_to_the_gate(hosts):
    hosts[0].settings = settings_from({"gate_skip_rules": ["npu-throttled"]})
    code("Alarm", "80E18005")(hosts[0])
    assert gate(hosts, soaked(hosts, change=clock(causes=["power cap"])))[1] == WARNS


@pytest.mark.parametrize(
    ("part", "share", "found", "words"),
    [
        ("compute", 0.85, FAILS, "NPU 0 compute: 85, after 100 at first"),
        ("compute", 0.97, [], ""),
        ("to_chip", 0.5, WARNS, "NPU 0 to_chip: 50"),
        (("10.20.1.11", "1"), 0.5, FAILS, "port 1, cabled to leaf-1"),
        ("memory", 0, [("burn-in-soak", "unknown", ["n01"])], "it printed nonsense"),
    ],
)
def test_a_figure_that_sinks_for_a_while_is_found(hosts, part, share, found, words):
    def speed(second, own):
        return share if 600 <= second < 1500 and (part == own or part in set(own)) else 1

    report, said = gate(hosts, soaked(hosts, 2400, speed=speed))
    assert (said, words in evidence(report, "burn-in-soak")) == (found, True)


def blind(host):
    host.npu["devices"].clear()
    host.npu["errors"].append({"area": "listing", "what": "NPUs", "why": "libdcmi hangs"})


def no_counters(host):
    host.ports[1]["counters"] = None


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"reply": lambda name, at: name == "n01" and at > 200 and {"busy": "a job came"}}, "of 900 s; a job came"),
        ({"reply": lambda name, at: name == "n01" and at > 5 and {"busy": "a job came"}, "duration": 5}, "a job came"),
        ({"reply": lambda name, at: name == "n01" and at > 200 and {"failure": "it is off"}}, "it is off"),
        ({"reply": lambda name, at: name != "n01" and at > 200 and {"busy": "a job came"}}, "no idle partner"),
        ({"surveys": {"n01": {"missing": {"chips": "no ascend-dmi"}}}, "burn_in_tests": "chips"}, "0 of 900 s; no asc"),
        ({"change": blind}, "the health of NPU 0 could not be read for"),
        ({"change": clock(celsius=None), "during": (0, HOUR)}, "the clock or heat of NPU 1"),
        ({"change": no_counters, "during": (300, HOUR)}, "the counters of NPU 1 port could not be read"),
    ],
)
def test_a_soak_that_was_cut_short_or_blind_is_no_pass(hosts, options, words):
    record = soaked(hosts, **options)
    report, found = gate(hosts, record)
    assert (INCOMPLETE[0] in found, proven(record)) == (True, [])
    assert words in evidence(report, "burn-in-incomplete")


def test_counters_that_are_read_again_have_hidden_nothing(hosts):
    assert gate(hosts, soaked(hosts, 1800, no_counters, (300, 900)))[1] == []


def test_only_as_long_a_soak_of_the_same_parts_closes_its_incident(hosts):
    ledger = Ledger()

    def judge(day, record=None):
        now = NOW + timedelta(days=day)
        own = [replace(it, read_at=now, burn_in=record and record["hosts"].get(it.name)) for it in hosts]
        assessment = Assessment(own, GateRun(burn_in=record, ledger=ledger, now=now))
        assessment.remember(NOW)
        return next(it for it in assessment.report()["incidents"] if it["rule"] == "burn-in-soak")

    judge(1, soaked(hosts, change=clock(causes=["heat"])))
    lesser = (None, soaked(hosts, 899), soaked(hosts, burn_in_tests="ports"), soaked(hosts, change=blind))
    for day, record in enumerate(lesser, 2):
        incident = judge(day, record)
        assert (incident["state"], "-e burn_in_duration=900 " in incident["command"]) == ("open", True)
    assert judge(9, soaked(hosts))["state"] == "proof"


@pytest.mark.parametrize("duration", [-1, 259201, True])
def test_a_duration_past_the_limits_is_refused(duration):
    with pytest.raises(Refusal, match=f"burn_in_duration is {duration}, not a number from 0 to 259200"):
        check_settings(settings_from({"burn_in_duration": duration}, EverySetting))


def test_a_test_fits_a_host_only_where_that_has_a_part_which_is_meant_for_jobs(hosts):
    hosts[0].rdma["devices"].clear()
    hosts[1].npu["devices"].pop()
    hosts[2].settings = settings_from({"npufleet_expect": {"device_fabric": False}})
    for host in hosts[1:]:
        for chip in host.npu["devices"]:
            chip["port"]["link"] = "DOWN"
    assert begun(hosts, {"n01": {"busy": "it works"}}).fitting == {
        "n01": ["ports", "chips", "hccl"],
        "n02": ["ports", "hcas", "chips"],
        "n03": ["hcas", "chips", "hccl"],
    }


def test_a_test_that_ran_on_some_parts_has_not_run_in_full(hosts):
    hosts[0].ports[1]["link"] = "DOWN"
    own = soaked(hosts, 1)["hosts"]["n01"]
    assert list(not_run(own, ["ports", "hcas", "chips", "hccl"])) == [
        {"test": "ports", "reason": "a port is down, or has no address or no speed"}
    ]
