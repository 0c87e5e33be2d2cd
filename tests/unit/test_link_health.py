"""The health of the NPUs' links. Most cases parse a stand-in's text into a copy of a host that was probed once."""

import copy
import json
import time
from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._hccn import link_output, output
from plugins.module_utils._npu.link_counters import FEC_COUNTERS, PACKET_COUNTERS, UB_COUNTERS
from plugins.plugin_utils._fleet.host import Host
from plugins.plugin_utils._rollout import gates
from plugins.plugin_utils._rules import certificates, link_health, links
from plugins.plugin_utils._rules.judgement import Judgement
from tests.lab import faults
from tests.lab.host import LabHost
from tests.lab.replay import NAME, replay
from tests.lab.standins import hccn_health, hccn_queries
from tests.support import build_report, evidence, findings, npu_facts, probe
from tests.unit.test_capture_bundle import bundle_of

RULES = [*links.RULES.rules, *link_health.RULES.rules, *certificates.RULES.rules]
HOUR, DAY = 3600, 86400
DIM = {"optic": {"Rx Power2": "0.0310 mW"}}
FIVE_LONG = {"outages": [(hours * HOUR, 40) for hours in range(1, 6)]}


def built(factory, product):
    host = LabHost.build(factory.mktemp(product) / "n01", product=product, cards=[0, 1], addressed=True, dcmi=False)
    return probe(host, probe_health=True)


@pytest.fixture(scope="module")
def a2(tmp_path_factory):
    return built(tmp_path_factory, "A2")


@pytest.fixture(scope="module")
def a5(tmp_path_factory):
    return built(tmp_path_factory, "A5")


def twin(host, name=None):
    return Host.from_record(name or host.name, copy.deepcopy(host.record()), host.settings)


def showing(host, signs, link="UP", key=1):
    """A copy whose NPU has these signs on its link."""
    host = twin(host)
    if port := host.chips[key]["port"]:
        port["link"] = link
        port["link_history"] = link_output.parse_link_history(hccn_health.link_stat(key, signs, link)[1])
        port["optics"] = link_output.parse_optics(hccn_health.optical(signs.get("serial", "SN1"), signs)[1])
        port["fec"] = signs.get("fec")
        tls = hccn_queries.tls_line(key, signs.get("tls", False), signs)[1]
        port["tls"], port["certificates"] = output.parse_tls_state(tls)
    else:
        port = host.chips[key]["ub"]["ports"][0]
        answers = hccn_health.ub({"logic": key, "ub": {"links": {"0/4": link}, "signs": {"0/4": signs}}})
        texts = {command.split()[1]: text for command, (_, text, _) in answers.items()}
        port["link_history"] = link_output.parse_link_history(texts["-link_stat"])
        port["lanes"] = link_output.parse_lanes(texts["-speed"])
        port["optics"] = link_output.parse_ub_optics(texts["-optical"]) if "module" in signs else None
    port["counters"].update(signs.get("counters", {}))
    return host


def judged(*hosts):
    judgement = Judgement(hosts, RULES)
    return {"findings": judgement.findings, "left_out": judgement.left_out}


def a_night_after(baseline, host):
    return replace(host, baseline=replace(baseline, read_at=host.read_at - timedelta(hours=24)))


def tls(**days):
    return {"tls": True, "certificates": {name.replace("_", " "): span for name, span in days.items()}}


# The host, the signs of one link, and the only finding with words of its evidence.
CASES = [
    ("a2", FIVE_LONG, "link-flaps", "fail", "port 1: 5 outages in 24 h (40 s, 40 s"),
    ("a5", FIVE_LONG, "link-flaps", "fail", "NPU 1 UB port 0/4: 5 outages"),
    ("a2", {"outages": [(n * 600, 3) for n in range(1, 11)]}, "link-flaps", "warn", "the last 10 min ago"),
    ("a2", {"outages": [(n * 5 * HOUR, 40) for n in range(1, 6)]}, "link-flaps", "warn", "4 outages"),
    ("a2", {"started": HOUR, "outages": [(HOUR - 30, 2)]}, "link-flaps", "warn", "1 outage "),
    ("a2", {"outages": [(2 * DAY, 2 * DAY - HOUR)]}, "link-flaps", "warn", "(47 h)"),
    ("a2", {**FIVE_LONG, **DIM}, "link-flaps", "fail", "optic SN1: RxPower lane 2 is 0.031 mW"),
    ("a2", {"outages": [(HOUR, 5)], **DIM}, "link-optics", "warn", "limit of 0.1445; the link had 1 outage"),
    ("a2", {"optic": {"Tx Power0": "4.4035 mW"}}, "link-optics", "warn", "above its limit of 3.5481"),
    ("a2", {"optic": {"temperature": "74 C"}}, "link-optics", "warn", "Temp is 74 C, above its limit of 70"),
    ("a2", {"optic": {"Vcc": "3100.00 mV"}}, "link-optics", "warn", "Vcc is 3100 mV"),
    ("a2", {"optic": {"Rx LoL Flag": "0x4"}}, "link-optics", "warn", "it flags RxLoL"),
    ("a2", {"optic": {"Media SNR Lane3": "16.2000 dB"}}, "link-optics", "warn", "MediaSNR lane 3 is 16.2 dB"),
    ("a2", {"optic": {"high power enable reg": "not enabled"}}, "link-optics", "warn", "low-power mode"),
    ("a2", {"module": "none"}, "link-optics", "warn", "no module is detected"),
    ("a5", {"module": "optic", "rx_mw": [1, 1, 0, 1]}, "link-optics", "warn", "optical_11: RxPower lane 2 is -40 dBm"),
    ("a5", {"module": "optic", "flags": ["TxFault Flag"]}, "link-optics", "warn", "it flags TxFault"),
    ("a5", {"lanes": 2}, "link-lanes", "warn", "0/4 is downgraded, with 2 of 4 lanes"),
    ("a2", {"fec": "no"}, "link-fec", "warn", "port 1: FEC is off"),
    ("a2", {"counters": {"cw_total_correct_bit": 10**12}}, "link-bit-errors", "warn", "1.0e-04 since the chip"),
    ("a2", {"counters": {"cw_total_correct_bit": 10**12}, **DIM}, "link-optics", "warn", "RxPower"),
    ("a2", tls(pub_cert=(-700, -12)), "tls-certificate", "fail", "NPU 1: pub cert expired at"),
    ("a2", tls(pub_cert=(-7, 700), ca1_cert=(-700, -1)), "tls-certificate", "fail", "ca1 cert expired"),
    ("a2", tls(pub_cert=(2, 700)), "tls-certificate", "fail", "pub cert starts at"),
    ("a2", tls(pub_cert=(-700, 59)), "tls-certificate", "warn", "pub cert ends at"),
    ("a2", tls(crl=(-31, -1)), "tls-certificate", "warn", "crl ended at"),
]
# The same, a night after a sound reading.
RISES = [
    ("a2", {"mac_rx_fcs_err_pkt_num": 3}, "link-errors", "port 1 in 24 h: mac_rx_fcs_err_pkt_num: 3 more"),
    ("a2", {"cw_uncorrect_cnt": 11}, "link-errors", "cw_uncorrect_cnt: 11 more"),
    ("a2", {"roce_new_pkt_rty_num": 5000, "roce_tx_all_pkt_num": 10**6}, "link-errors", "5000 of 1000000 packets"),
    ("a5", {"crc_error_sum": 4000}, "link-errors", "UB port 0/4 in 24 h: crc_error_sum: 4000 more"),
    # Since the start, the rate is still sound.
    (
        "a2",
        {"trans_total_bit": 10**16 + 10**13, "cw_total_correct_bit": 10**8 + 10**9},
        "link-bit-errors",
        "1.0e-04 in the last 24 h",
    ),
]
LINK_RULES = {*(case[2] for case in (*CASES, *RISES)), "link-unread"}


@pytest.mark.parametrize(("product", "signs", "rule", "severity", "words"), CASES)
def test_one_fault_is_one_finding(request, product, signs, rule, severity, words):
    report = judged(showing(request.getfixturevalue(product), signs))
    assert [(found["rule"], found["severity"]) for found in report["findings"]] == [(rule, severity)]
    assert words in evidence(report, rule)


@pytest.mark.parametrize(("product", "counters", "rule", "words"), RISES)
def test_a_counter_counts_only_by_its_rise(request, product, counters, rule, words):
    host = request.getfixturevalue(product)
    before, now = showing(host, {}), showing(host, {"counters": counters})
    report = judged(a_night_after(before, now))
    assert (findings(report), words in evidence(report, rule)) == ({rule: "warn"}, True)
    assert findings(judged(now)) == findings(judged(a_night_after(now, now))) == {}


@pytest.mark.parametrize(
    ("product", "signs"),
    [
        ("a2", {"started": 600}),
        ("a5", {"started": 600}),
        ("a2", {"outages": [(21 * DAY, 40)]}),
        ("a2", {"module": "copper"}),
        ("a5", {"module": "copper"}),
        ("a5", {"module": "optic"}),
        ("a2", {"optic": {"Media SNR Lane0": "0.0000 dB", "Rx Power3": "NA", "temperature": "get failed"}}),
        ("a2", {"optic": {"RxPower High Thres": "0.0000 mW", "RxPower Low Thres": "0.0000 mW"}}),
        ("a2", {"counters": {"trans_total_bit": 2 * 10**16, "cw_total_correct_bit": 10**10}}),
        ("a2", {"counters": {"roce_new_pkt_rty_num": 5000, "roce_tx_all_pkt_num": 10**9}}),
        ("a2", {"started": HOUR, "counters": {"cw_uncorrect_cnt": 900}}),
        ("a2", {**tls(pub_cert=(-700, -12)), "tls": False}),
        ("a2", tls(pub_cert=(-7, 700), crl=(-1, 29))),
    ],
)
def test_a_healthy_look_alike_is_silent(request, product, signs):
    host = request.getfixturevalue(product)
    assert findings(judged(a_night_after(showing(host, {}), showing(host, signs)))) == {}


def test_a_new_optic_starts_clean_and_a_missed_gate_hides_no_flap(a2):
    before, errors = showing(a2, {}), {"counters": {"mac_rx_fcs_err_pkt_num": 3}}
    assert findings(judged(a_night_after(before, showing(a2, {**errors, "serial": "SN2"})))) == {}
    now = showing(a2, {"outages": [(3 * DAY, 40)]})
    now.baseline = replace(before, read_at=now.read_at - timedelta(days=7))
    assert "1 outage in 168 h" in evidence(judged(now), "link-flaps")


def test_a_link_that_is_down_has_one_finding_with_its_cause(a2):
    dark = {"down_for": 13 * HOUR, "serial": "BOTH", "optic": {"Rx Los Flag": "0xf0"}}
    # The other chip on the same module shows the flags too.
    report = judged(showing(showing(a2, dark, "DOWN"), dark, key=0))
    assert findings(report) == {"link-down": "fail"}
    assert evidence(report, "link-down") == "port 1 (for 13 h; optic BOTH: it flags RxLos)"


def test_all_links_down_among_up_peers(a2):
    dark = showing(showing(a2, {"module": "none"}, "DOWN"), {"module": "none"}, "DOWN", key=0)
    report = judged(dark, twin(a2, "n02"), twin(a2, "n03"))
    assert [(found["rule"], found["severity"], found["hosts"]) for found in report["findings"]] == [
        ("link-down", "fail", ["n01"])
    ]
    assert "port 0 (never up since the chip started; optic: no module" in evidence(report, "link-down")
    for port in dark.ports.values():
        port["address"] = None
    assert findings(judged(dark, twin(a2, "n02")))["link-down"] == "fail", "its file still has addresses"
    dark = twin(dark)
    dark.npu["hccn_conf"]["text"] = ""
    assert findings(judged(dark, twin(a2, "n02"), twin(a2, "n03"))) == {"link-down": "warn"}


def unplugged(host, name=None, **signs):
    return twin(showing(showing(host, signs, "DOWN"), signs, "DOWN", key=0), name)


def test_one_like_host_with_a_link_fails_any_number_without(a2):
    (found,) = judged(*(unplugged(a2, name) for name in ("n02", "n03", "n04")), a2)["findings"]
    assert (found["rule"], found["severity"], found["hosts"]) == ("link-down", "fail", ["n02", "n03", "n04"])


@pytest.mark.parametrize(
    ("signs", "known", "severity"),
    [
        ({}, {}, "warn"),
        ({"down_for": HOUR}, {}, "fail"),
        ({}, {"had_link": True}, "fail"),
        ({}, {"peers_had_link": True}, "fail"),
        ({}, {"cabling": {0: ("leaf-0", "400GE1/0/1")}}, "fail"),
    ],
)
def test_a_lone_host_without_links_fails_on_any_sign_of_a_cable(a2, signs, known, severity):
    host = replace(unplugged(a2, **signs), **known)
    assert findings(judged(host))["link-down"] == severity
    host.settings = {**host.settings, "npufleet_expect": {**host.expected, "device_fabric": False}}
    assert findings(judged(host))["link-down"] == "warn"


def test_a_snapshot_keeps_its_flaps_and_its_certificates_go_on_ageing(a2, a5, monkeypatch):
    flapped, signed = showing(a5, FIVE_LONG), showing(a2, tls(pub_cert=(-7, 70)))
    later = time.time() + 71 * DAY
    monkeypatch.setattr(time, "time", lambda: later)
    assert (findings(judged(flapped)), findings(judged(signed))) == (
        {"link-flaps": "fail"},
        {"tls-certificate": "fail"},
    )


def test_dates_in_an_unknown_form_keep_the_switch_and_are_left_out(a2):
    text = hccn_queries.tls_line(1, True, tls(pub_cert=(-7, 70)))[1].replace("end_time[", "end_time[2031-01-01]\n")
    host = twin(a2)
    host.ports[1]["tls"], host.ports[1]["certificates"] = output.parse_tls_state(text)
    assert (host.ports[1]["tls"], "in an unknown form" in json.dumps(judged(host)["left_out"])) == (True, True)


@pytest.mark.parametrize(
    ("product", "more"),
    [
        ("910A", ["-link_stat", "-stat", "-stat_extra", "-fec", "-optical"]),
        ("A3", ["-link_stat", "-stat", "-stat_extra", "-optical"] * 2),
        ("A5", ["-link_stat", "-speed", "-stat"] * 3),
    ],
)
def test_health_adds_only_these_queries_and_a_sound_host_stays_silent(lab, product, more):
    host = lab(product, cards=[0], addressed=True, dcmi=False)

    def queries(health):
        host.launches()
        probed = probe(host, probe_health=health)
        lines = [line.split() for line in host.launches() if line.startswith("hccn_tool")]
        # Only root also reads TLS.
        lines = [words for words in lines if "-tls" not in words]
        return probed, [words[3 if words[1] == "-i" else 2] for words in lines]

    before = host.fingerprint()
    (plain, usual), (probed, with_health) = queries(False), queries(True)
    assert (sorted(with_health), host.fingerprint()) == (sorted(usual + more), before)
    assert findings(judged(probed)) == findings(judged(plain)) == {}
    assert "link-flaps" in {item["rule"] for item in judged(plain)["left_out"]}


@pytest.mark.compiler
@pytest.mark.parametrize("product", ["A2", "A5"])
def test_dcmi_gives_the_tools_numbers_without_its_launches(lab, tmp_path, product):
    host = lab(product, cards=[0])
    names = (*hccn_health.PACKET_NAMES, *hccn_health.EXTRA_NAMES, *hccn_health.UB_NAMES)
    faults.plant(host, {"link_signs": [0, {"lanes": 2, "counters": {name: 7 + at for at, name in enumerate(names)}}]})
    with host.changing_chip(0) as chip:
        (chip["ub"] or {})["card"] = True

    def read(one, source):
        (chip,) = npu_facts(one, source, health=True)["devices"]
        found = [chip["port"]] if chip["port"] else chip["ub"]["ports"]
        return [(link["counters"], link.get("lanes", {}).get("state")) for link in found]

    through_dcmi = read(host, "dcmi")
    assert [line for line in host.launches() if " -stat" in line or "-g -speed" in line] == []
    replayed = replay(bundle_of(host, health=True), tmp_path / "replay")[NAME]
    assert through_dcmi == read(host, "npu-smi") == read(replayed, "dcmi")
    assert all(through_dcmi[0][0].values())


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("The command is not supported on this product.\n", {}),
        ("Command unsupported on this optical module.\n", {}),
        ("Control link unreachable.\n", {"link-unread": "warn"}),
    ],
)
def test_a_query_that_fails_never_blocks_and_is_never_healthy(lab, text, found):
    host = lab("A2", cards=[0, 1], addressed=True, dcmi=False)
    host.misbehave("-i 1 -optical", "print", stderr=text, status=13)
    probed = probe(host, probe_health=True)
    report = judged(probed)
    assert (probed.npu["errors"], findings(report)) == ([], found)
    assert text.strip() in next(item["reason"] for item in report["left_out"] if item["rule"] == "link-optics")


def test_a_chip_that_hangs_is_asked_no_more(lab):
    host = lab("A2", cards=[0], addressed=True, dcmi=False)
    host.misbehave("-link_stat", "hang")
    port = npu_facts(host, health=True, timeout=1)["devices"][0]["port"]
    assert (port["unread"][-3:], host.launches()[-1]) == (
        ["link_history", "counters", "optics"],
        "hccn_tool -i 0 -link_stat -g",
    )


def test_a_capture_keeps_the_signs_and_loses_the_serial(lab, tmp_path):
    host = lab("A2", cards=[0], addressed=True, dcmi=False)
    faults.plant(host, {"link_signs": [0, {**DIM, **tls(pub_cert=(-700, -12)), "serial": "HUNTER2SN"}]})
    host.hccn_tool("-i 0 -tls -s enable 1")
    bundle = bundle_of(host, health=True)
    assert [word for word in ("hunter2sn", "example ca") if word in json.dumps(bundle).lower()] == []
    found = findings(build_report([probe(replay(bundle, tmp_path / "replay")[NAME], probe_health=True)]))
    assert (found["link-optics"], found["tls-certificate"]) == ("warn", "fail")


PARSERS = [
    link_output.parse_link_history,
    link_output.parse_optics,
    link_output.parse_ub_optics,
    link_output.parse_lanes,
    link_output.parse_fec,
    lambda text: link_output.parse_counters(text, {**PACKET_COUNTERS, **FEC_COUNTERS, **UB_COUNTERS}),
    output.parse_certificates,
]
_UB = {"logic": 0, "ub": {"links": {"0/4": "UP"}, "signs": {"0/4": {"module": "optic"}}}}
TEXTS = [
    *(text for _, text, _ in hccn_health.ub(_UB).values()),
    hccn_health.link_stat(0, FIVE_LONG)[1],
    hccn_health.optical("SN", {})[1],
    hccn_queries.tls_line(0, True, tls(pub_cert=(-1, 1)))[1],
]


@given(st.sampled_from(TEXTS), st.floats(0, 1), st.integers(0, 40), st.text("0123456789 |:.-\nNA", max_size=6))
def test_damaged_text_is_read_or_refused(text, where, length, noise):
    at = int(where * len(text))
    for parse in PARSERS:
        try:
            value = parse(text[:at] + noise + text[at + length :])
        except ValueError:
            continue
        assert json.loads(json.dumps(value, allow_nan=False)) == value


@pytest.mark.captures
@pytest.mark.parametrize(
    ("name", "link", "found"),
    [
        ("startup-flap", "UP", ""),
        ("down-13-hours", "DOWN", "port 1 (for 13 h)"),
        ("950-two-flaps", "UP", "port 1: 2 outages in 24 h (5 s, 4 s), the last 60 s ago"),
    ],
)
def test_real_link_histories(a2, capture, name, link, found):
    host, history = twin(a2), link_output.parse_link_history(capture(f"health/hccn-link-stat/{name}.txt"))
    host.ports[1].update(link=link, link_history=history)
    host.read_at = host.read_at.fromtimestamp(history["outages"][-1]["down_at"] + 60, host.read_at.tzinfo)
    assert evidence(judged(host), "link-down" if link == "DOWN" else "link-flaps") == found


@pytest.mark.captures
def test_a_real_sick_optic(a2, capture):
    host = twin(a2)
    host.ports[1]["optics"] = link_output.parse_optics(capture("health/hccn-optical/910a-rx-los-4-lanes.txt"))
    assert evidence(judged(host), "link-optics").split("; ") == [
        "port 1 optic X0000000000: no module is detected",
        "TxPower lane 0 is 4.4035 mW, above its limit of 3.5481",
        "RxPower lane 1 is 0.0054 mW, below its limit of 0.1445",
        "it flags RxLos, RxLoL",
    ]


@pytest.mark.captures
@pytest.mark.parametrize(
    ("name", "reading"),
    [
        ("hccn-fec/no-fec", "no"),
        ("hccn-fec/rs", "rs"),
        ("hccn-stat/roce-errors", {"roce_rx_err_pkt_num": 13, "roce_tx_err_pkt_num": 77}),
        ("hccn-stat/950-ub-port", {"retry_req_sum": 0, "crc_error_sum": 0}),
        ("hccn-ub-port/950-speed-normal", {"state": "normal", "used": 4, "most": 4}),
        # Cut before the counters that count, or the answers to queries that the probe does not make.
        *((f"hccn-stat/{name}", None) for name in ("clean-trimmed", "910b1-hw-stats", "pfc-heavy-series-csv")),
        *((name, None) for name in ("hccn-fec/950-mode", "hccn-fec/950-bit-err", "hccn-optical/snr-ability")),
        *((f"hccn-ub-port/{name}", None) for name in ("950-port-info", "950-ub-ping")),
    ],
)
def test_a_real_answer_has_one_reading_or_none(capture, name, reading):
    readings = []
    for parse in PARSERS:
        try:
            readings += filter(None, [parse(capture(f"health/{name}.txt"))])
        except ValueError:
            continue
    assert readings == ([reading] if reading else [])


@pytest.mark.captures
def test_a_real_port_under_heavy_pfc_is_silent(a2, capture):
    names, *rows = (line.split(",") for line in capture("health/hccn-stat/pfc-heavy-series-csv.txt").splitlines())
    texts = ("".join(f"{name}:{count}\n" for name, count in zip(names, row, strict=True)) for row in rows)
    first, _, last = (showing(a2, {"counters": link_output.parse_counters(text, PACKET_COUNTERS)}) for text in texts)
    assert last.ports[1]["counters"]["roce_tx_all_pkt_num"] == 3190308067
    assert findings(judged(a_night_after(first, last))) == {}


@pytest.mark.captures
def test_real_certificates(capture):
    new, old = (output.parse_certificates(capture(f"hccn-tool/{name}.txt")) for name in ("tls-950", "tls-certs-old"))
    assert [(one["name"], time.gmtime(one["end"])[:3], one["alarm_days"]) for one in (*new[::3], old[0])] == [
        ("pub cert", (2053, 6, 18), 60),
        ("crl", (2026, 3, 2), 60),
        ("pub cert", (2030, 2, 16), 60),
    ]


@pytest.mark.parametrize(
    ("signs", "link", "is_sound"), [({}, "UP", True), (DIM, "UP", False), (FIVE_LONG, "UP", False), ({}, "DOWN", False)]
)
def test_a_rolls_plan_forgets_only_the_readings_of_sound_links(a2, signs, link, is_sound):
    strict = replace(a2, settings={**a2.settings, "gate_severity": {"link-optics": "fail"}})
    whole, trimmed = showing(strict, signs, link), showing(strict, signs, link)
    gates.forget_sound_links(trimmed)
    assert ("optics" not in trimmed.ports[1]) is is_sound
    work = {a2.name: ["cdi", "transport"]}
    assert gates.before([trimmed], work) == gates.before([whole], work)
    assert bool(gates.before([whole], work)) is not is_sound


def test_no_rule_needs_the_readings_of_another_hosts_links():
    assert gates.LINK_READERS
    assert not any(rule.needs_peers or rule.compares_peers for rule in gates.LINK_READERS)
