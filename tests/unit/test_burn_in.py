"""A burn-in from the hosts' facts to the gate's findings. The hosts' answers are made up here."""

import copy
import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from plugins.module_utils._burn_in.job import measured, unmeasured
from plugins.module_utils._host.errors import Refusal
from plugins.plugin_utils._burn_in import summary
from plugins.plugin_utils._burn_in.campaign import Campaign, check_settings
from plugins.plugin_utils._burn_in.record import finish, is_proven
from plugins.plugin_utils._burn_in.standard import Standard
from plugins.plugin_utils._report.document import GateRun
from plugins.plugin_utils._report.inputs import add_history
from plugins.plugin_utils._rollout import locks
from plugins.plugin_utils._rules.catalogue import NEEDING_LOAD
from plugins.plugin_utils._steps.burn_in import CAMPAIGN
from tests.lab.host import LabHost
from tests.support import EverySetting, build_report, evidence, probe, settings_from
from tests.unit.test_stored_formats import lost, path_of

COVERED = {"burn-in-port", "burn-in-chip", "burn-in-error", "burn-in-untested", "burn-in-earlier"}
COVERED |= {"burn-in-soak", "burn-in-incomplete"}
IDLE = {"busy": None, "missing": {}}
NOW = datetime(2026, 1, 1, tzinfo=UTC)


@pytest.fixture(scope="module")
def probed(tmp_path_factory):
    folder, shape = tmp_path_factory.mktemp("fleet"), {"product": "A2", "cards": [0, 1], "addressed": True, "hcas": 1}
    return [probe(LabHost.build(folder / f"n0{number}", **shape)) for number in range(1, 7)]


@pytest.fixture
def hosts(probed):
    return copy.deepcopy(probed)


def begun(hosts, surveys=None, subjects=None, named=(), **variables):
    settings = settings_from(variables, EverySetting)
    campaign = Campaign(settings, subjects or [host.name for host in hosts], named)
    for host in hosts:
        campaign.admit(host, settings["burn_in_hca_traffic_class"], (surveys or {}).get(host.name, IDLE))
    campaign.begin()
    return campaign


def burn_in(hosts, rate=lambda _pair: 196, chip=lambda _name, _test: measured(100), reply=lambda *_: None, **options):
    scheduler, campaign = options.pop("scheduler", lambda *_: {}), begun(hosts, **options)

    def outcome(pair):
        found = rate({(end["address"], end["device"]) for end in (pair["own"], pair["partner"])})
        return found if isinstance(found, dict) else measured(found)

    def results(name, job):
        outcomes = [*map(outcome, job["pairs"]), *(chip(name, test) for test in job["chips"])]
        return {"results": {"id": job["id"], "outcomes": outcomes, "errors": []}}

    def busy_among(names):
        return scheduler(names, campaign.rounds)

    while jobs := campaign.next_round(busy_among):
        # Each round is a task of its own.
        CAMPAIGN.put(campaign)
        campaign = CAMPAIGN.get()
        campaign.take({name: reply(name, campaign.rounds) or results(name, job) for name, job in jobs.items()})
    return finish(campaign, NOW)


def gate(hosts, record):
    report = build_report([replace(it, burn_in=record["hosts"].get(it.name)) for it in hosts], GateRun(burn_in=record))
    own = (item for item in report["findings"] if item["rule"].startswith("burn-in"))
    return report, [(item["rule"], item["severity"], item["hosts"]) for item in own]


def proven(record):
    return [name for name, host in record["hosts"].items() if is_proven(host)]


def left_out(report):
    return {item["reason"]: item["hosts"] for item in report["left_out"] if item["rule"] in NEEDING_LOAD}


def slow(address, device, gbps=98):
    return lambda pair: gbps if (address, device) in pair else 196


def test_a_sound_fleet_passes(hosts):
    record = burn_in(hosts)
    report, found = gate(hosts, record)
    assert (report["verdict"], found, left_out(report), record["rounds"], len(proven(record))) == ("pass", [], {}, 2, 6)


@pytest.mark.parametrize("gbps", [98, unmeasured("silent", "no answer")])
def test_a_slow_or_silent_port_is_named_with_its_cable(hosts, gbps):
    record = burn_in(hosts, slow("10.20.1.13", "1", gbps))
    report, found = gate(hosts, record)
    assert (found, "n03" in proven(record)) == ([("burn-in-port", "fail", ["n03"])], False)
    shown = "98.0 Gb/s" if gbps == 98 else "no traffic"
    assert evidence(report, "burn-in-port").startswith(f"port 1, cabled to leaf-1 400GE1/0/3: {shown} with n04 port 1")


def test_a_waiver_covers_a_slow_hca(hosts):
    record = burn_in(hosts, slow("10.100.0.12", "mlx5_0"))
    waiver = {"rule": "burn-in-port", "devices": ["mlx5_0:1"], "reason": "cable ordered", "expires": "2999-01-01"}
    hosts[1].settings = settings_from({"gate_waivers": [waiver]})
    assert gate(hosts, record)[1] == [("burn-in-port", "waived", ["n02"])]


def test_a_tool_that_does_not_work_is_unknown_and_blames_no_partner(hosts):
    report, found = gate(hosts, burn_in(hosts, slow("10.20.0.11", "0", unmeasured("error", "it printed nonsense"))))
    assert (found, "it printed nonsense" in evidence(report, "burn-in-port")) == (
        [("burn-in-port", "unknown", ["n01"])],
        True,
    )


def across_racks(hosts):
    for host in hosts[3:]:
        host.ports[0]["lldp"]["system"] = "leaf-far"
    far = {(f"10.20.0.{number}", "0") for number in (14, 15, 16)}
    return lambda pair: 98 if len(pair & far) == 1 else 196


def test_slow_uplinks_fail_the_gate_and_no_host(hosts):
    report, found = gate(hosts, burn_in(hosts, across_racks(hosts)))
    assert (report["verdict"], found, len(report["good_hosts"])) == ("fail", [("burn-in-fabric", "fail", [])], 6)
    assert list(report["findings"][0]["evidence"]) == ["the paths between leaf-0, leaf-far"]


def test_a_fleet_below_the_floor_is_one_finding(hosts):
    assert gate(hosts, burn_in(hosts, lambda _pair: 120))[1] == [("burn-in-port", "fail", [it.name for it in hosts])]
    assert gate(hosts, burn_in(hosts, lambda _pair: 120, burn_in_floor=50))[1] == []


@pytest.mark.parametrize(
    ("test", "outcome", "severity"),
    [
        ("compute", measured(89), "fail"),
        ("memory", measured(93), "warn"),
        ("to_chip", measured(50), "warn"),
        ("all_reduce", unmeasured("broken", "the check failed on rank 1"), "fail"),
        ("memory", unmeasured("error", "it printed nonsense"), "unknown"),
    ],
)
def test_a_chip_is_judged_against_its_peers(hosts, test, outcome, severity):
    record = burn_in(hosts, chip=lambda name, own: outcome if (name, own["test"]) == ("n02", test) else measured(100))
    assert gate(hosts, record)[1] == [("burn-in-chip", severity, ["n02"])]


def test_busy_hosts_and_absent_tools_are_left_out_and_a_lost_host_is_unknown(hosts):
    surveys = {"n01": {"busy": "process 7 is on NPU 0"}, "n02": {"busy": None, "missing": {"chips": "no ascend-dmi"}}}
    replies = {("n03", 1): {"busy": "process 8 is on NPU 1"}, ("n04", 1): {"failure": "unreachable"}}
    record = burn_in(hosts, surveys=surveys, reply=lambda *key: replies.get(key))
    report, found = gate(hosts, record)
    assert (found, proven(record)) == ([("burn-in-error", "unknown", ["n04"])], ["n02", "n05", "n06"])
    assert left_out(report) == {
        "process 7 is on NPU 0": ["n01"],
        "process 8 is on NPU 1": ["n03"],
        "no ascend-dmi": ["n02"],
    }


def test_a_burn_in_that_tests_nothing_fails(hosts, lab):
    for host, reason in ((hosts[0], "no idle partner"), (probe(lab("A5", cards=[0])), "no -roce_test")):
        report, found = gate([host], burn_in([host], burn_in_tests="ports"))
        assert (found, reason in "".join(left_out(report))) == ([("burn-in-empty", "fail", [])], True)


def test_one_host_is_tested_against_a_few_partners(hosts):
    record = burn_in(hosts, slow("10.20.0.11", "0"), subjects=["n06"])
    assert (proven(record), list(record["hosts"])) == (["n06"], ["n01", "n02", "n03", "n06"])
    assert gate(hosts, record)[1] == [("burn-in-port", "warn", ["n01"])]


def at_half_speed(*names):
    return lambda name, test: measured(50 if name in names and test["test"] == "compute" else 100)


def computing(record, name):
    return [(it["verdict"], it["peer_hosts"]) for it in record["hosts"][name]["chips"] if it["test"] == "compute"]


@pytest.mark.parametrize(("size", "subjects"), [(6, ["n06"]), (2, ["n02"]), (6, ["n02", "n03", "n04", "n05", "n06"])])
def test_evenly_slow_hosts_are_compared_with_the_chips_of_others(hosts, size, subjects):
    record = burn_in(hosts[:size], chip=at_half_speed(*subjects), subjects=subjects)
    assert gate(hosts[:size], record)[1] == [("burn-in-chip", "fail", subjects)]
    for name in subjects:
        assert all("n01" in others and name not in others for _verdict, others in computing(record, name))


def test_a_host_that_is_out_or_busy_sets_no_standard_and_a_slow_partner_only_warns(hosts):
    hosts[0].system["quarantine"] = {"state": "out", "since": "today", "causes": []}
    record = burn_in(
        hosts,
        chip=at_half_speed("n03"),
        reply=lambda name, _round: {"busy": "it works"} if name == "n02" else None,
        subjects=["n06"],
        burn_in_tests="chips",
    )
    assert computing(record, "n06") == [("good", ["n03", "n04", "n05"])] * 2
    assert gate(hosts, record)[1] == [("burn-in-chip", "warn", ["n03"])]


def test_a_lone_host_has_no_peer_hosts(hosts):
    assert computing(burn_in(hosts[:1]), "n01") == [("uncompared", [])] * 2
    assert Standard({"n01": [100, 50, 100]}, ()).of("n01") == (100, [])


def test_a_chip_is_still_compared_with_its_own_host_where_the_others_are_slow():
    assert Standard({"n01": [100, 50, 100], "n02": [50, 50, 50]}, ["n02"]).of("n01") == (100, ["n02"])


def test_a_large_fleet_lists_only_the_hosts_around_its_median():
    assert Standard({f"n{it}": [it] for it in range(100, 199)}, ()).of("n100") == (
        149,
        ["n147", "n148", "n149", "n150", "n151"],
    )


@pytest.mark.parametrize(
    "options",
    [
        {"surveys": {"n01": {"busy": "it works"}}},
        {"reply": lambda *key: {"busy": "it works"} if key == ("n01", 2) else None},
        {"scheduler": lambda names, done: {"n01": "it works"} if done == 1 and "n01" in names else {}},
        {"surveys": {"n01": {"busy": None, "missing": {"chips": "it works"}}}, "burn_in_tests": "chips"},
    ],
)
def test_a_named_host_that_was_not_tested_does_not_pass(hosts, options):
    report, found = gate(hosts, burn_in(hosts, subjects=["n01", "n02"], named=["n01", "n02"], **options))
    assert (found, evidence(report, "burn-in-untested")) == ([("burn-in-untested", "unknown", ["n01"])], "it works")
    assert "n01" not in report["good_hosts"]


def test_a_job_that_comes_after_a_hosts_last_test_changes_nothing(hosts):
    record = burn_in(hosts, named=["n01"], scheduler=lambda names, done: dict.fromkeys(names * (done == 2), "job 1"))
    assert (gate(hosts, record)[1], len(proven(record))) == ([], 6)


def test_a_host_that_turns_busy_in_a_round_spoils_no_partners_result(hosts):
    def reply(name, number):
        outcomes = {"n01": [], "n02": [unmeasured("broken", "Completion with error")] * 3}
        busy = {"busy": "process 7 is on NPU 0"} if name == "n01" else {}
        return {"results": {"outcomes": outcomes[name], "errors": [], **busy}} if number == 1 else None

    record = burn_in(hosts[:2], reply=reply)
    assert (gate(hosts[:2], record)[1], record["hosts"]["n01"]["chips"], proven(record)) == ([], [], [])


def test_a_port_that_is_short_of_memory_is_left_out_and_its_partner_meets_another(hosts):
    campaign = begun(hosts[:4], burn_in_tests="ports")

    def outcome(pair):
        if pair["own"]["address"] == "10.20.0.11":
            return unmeasured("unfit", "too little memory")
        return unmeasured("silent", "no answer") if pair["partner"]["address"] == "10.20.0.11" else measured(196)

    while jobs := campaign.next_round(lambda _names: {}):
        results = {name: {"outcomes": list(map(outcome, job["pairs"])), "errors": []} for name, job in jobs.items()}
        campaign.take({name: {"results": own} for name, own in results.items()})
    record = finish(campaign, NOW)
    report, found = gate(hosts[:4], record)
    assert (found, left_out(report)) == ([], {"too little memory": ["n01"]})
    assert [len(host["ports"]) for host in record["hosts"].values()] == [1, 2, 2, 2]


def test_ports_send_in_the_jobs_traffic_class_and_those_of_one_card_take_turns(hosts):
    for host in hosts:
        host.settings = settings_from({"transport_hccl_traffic_class": 104})
        (hca,) = host.rdma["devices"]
        host.rdma["devices"].append({**hca, "name": "mlx5_1", "bus_id": hca["bus_id"][:-1] + "1"})
        vars(host).pop("hcas", None)
    scans = begun(hosts, burn_in_hca_traffic_class=106).scans
    assert [{(it.device, it.endpoint["traffic_class"]) for it in scan.targets} for scan in scans] == [
        {(0, 104), (1, 104), ("mlx5_0:1", 106)},
        {("mlx5_1:1", 106)},
    ]


def test_the_schedule_names_the_pairs_the_busy_hosts_and_the_time(hosts):
    lines = summary.schedule(begun(hosts[:3], {"n02": {"busy": "it works"}}, burn_in_tests="ports", burn_in_seconds=25))
    assert lines[1:3] == ["  n01 with n03: 0, 1", "Left out: n02, since it works"]
    assert "1 minute with 1 round of pairs if all is well, and 4 minutes with 4" in lines[3]


def test_a_time_past_the_tools_limit_is_refused():
    with pytest.raises(Refusal, match="burn_in_seconds is 501, not a number from 1 to 500"):
        check_settings(settings_from({"burn_in_seconds": 501}, EverySetting))


def test_a_gate_without_history_cannot_clear_a_host_of_an_earlier_burn_in(hosts):
    assert [one["hosts"] for one in build_report(hosts)["left_out"] if one["rule"] == "burn-in-earlier"] == [
        [host.name for host in hosts]
    ]


def test_the_history_warns_of_a_slow_port_until_a_burn_in_finds_it_fast(hosts, tmp_path):
    def gate_on(day, record=None):
        now = NOW + timedelta(days=day)
        own = [replace(host, read_at=now, burn_in=record and record["hosts"][host.name]) for host in hosts]
        history = add_history(own, tmp_path, now, 30)
        history.add()
        return evidence(build_report(own), "burn-in-earlier")

    assert [
        gate_on(1, burn_in(hosts, slow("10.20.1.13", "1"))),
        gate_on(2),
        gate_on(3, burn_in(hosts)),
        gate_on(4),
    ] == [
        "",
        "NPU 1 port: traffic was slow on 2026-01-02",
        "",
        "",
    ]


def stored_case(hosts):
    uplinks, port = across_racks(hosts), slow("10.20.1.11", "1")
    surveys = {host.name: {"busy": None, "missing": {"hccl": "all_reduce_test is not installed"}} for host in hosts[3:]}
    return burn_in(hosts, lambda pair: min(uplinks(pair), port(pair)), surveys=surveys, burn_in_tests="ports, hccl")


def test_the_stored_file_opens_and_keeps_its_fields(hosts):
    assert lost("burn-in", stored_case(hosts)) == set()
    record = json.loads(path_of("burn-in").read_text())
    assert gate(hosts, record)[1] == [("burn-in-fabric", "fail", []), ("burn-in-port", "fail", ["n01"])]


def claim(lock, take_over=None):
    return locks.claim("burn-in", {"n01": {"lock": copy.copy(lock)}}, ["n01", "n02"], take_over)


def test_the_lock_is_shared_with_the_roll():
    own = claim(None)["lock"]
    assert (locks.rivals({"n01": own}, [], []), own["down"]) == ([own], ["n01", "n02"])
    assert claim(own).items() >= {"lock": own, "replaces": [own["id"]], "is_borrowed": True}.items()
    dead = {**own, "pid": 2**30}
    assert claim(dead)["replaces"][1:] == [own["id"]]
    for kind, rival in (("burn-in", {**own, "place": "elsewhere"}), ("roll", {**dead, "id": "r1"})):
        with pytest.raises(Refusal, match=f"The {kind} .* rollout_take_over={rival['id']}"):
            claim(rival)
        assert not claim(rival, rival["id"])["is_borrowed"]
