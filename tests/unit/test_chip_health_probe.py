"""A chip's signs of health through DCMI and npu-smi, and through a capture."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._host.errors import Gaps
from plugins.module_utils._host.files import HostFiles
from plugins.module_utils._npu import smi_health_output as output
from plugins.module_utils._npu.install import locate
from plugins.module_utils._npu.inventory import read_inventory
from plugins.module_utils._npu.smi_output import parse_error_codes
from plugins.module_utils._npu.vnpus import read_vnpus
from plugins.plugin_utils._faults.codes import fault_of
from tests.lab import faults
from tests.lab.replay import NAME, replay
from tests.lab.standins import npu_smi
from tests.support import runner
from tests.unit.test_capture_bundle import bundle_of

SOURCES = [pytest.param("dcmi", marks=pytest.mark.compiler), "npu-smi"]
SIGNS = ("serial", "slot", "ecc", "hccs", "clock", "severities", "counters")
CLEAN = {"enabled": None, "corrected": 0, "uncorrected": 0, "uncorrected_total": 0, "isolated_pages": 0}
WORN = {"enabled": 0, "single": 31, "double": 2, "single_total": 90, "double_total": 5, "pages": 3, "pending": 1}


def chips_of(host, source, health=True, timeout=30):
    """Without the ports, whose launches cost the most."""
    tools, gaps = runner(host, timeout), Gaps()
    return read_inventory(tools, locate(tools.files, gaps), source, gaps, health).chips, gaps


def wear(host):
    with host.changing() as state:
        chip = state["chips"][-1]
        chip["codes"], signs = ["80E18401"], chip["signs"]
        signs.update(ecc=dict.fromkeys(signs["ecc"], WORN), mhz=700, load=98, celsius=97, severity=0)
        signs.update({key: [1, 2, 4, 8, 16][: len(signs[key])] for key in ("sio", "pcie") if signs[key]})
        for link, values in {"0": [4, 7, 9], "2": [2, 3, 4], "6": [0, 4, 5]}.items():
            signs["hccs"].update({link: values} if link in signs["hccs"] else {})


HBM, DDR = ({f"{name}_uncorrected": 5, f"{name}_isolated_pages": 4} for name in ("hbm", "ddr"))
LINKS = {"hccs_errors": 7, "hccs_retries": 9}
COUNTERS = {
    "310P": {**DDR, **LINKS, "pcie_errors": 15},
    "910A": {**DDR, **HBM},
    "A2": {**HBM, **LINKS, "pcie_errors": 15},
    "A3": {**HBM, **LINKS, "sio_errors": 3},
    "A5": {**HBM, "sio_errors": 3, "pcie_errors": 15},
}


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("product", COUNTERS)
def test_each_generation_gives_what_it_has_and_is_asked_for_no_more(lab, product, source):
    host = lab(product, cards=[3] if product in ("310P", "A3") else [1, 3], super_pod=1)
    wear(host)
    before = host.fingerprint()
    (sound, worn), gaps = chips_of(host, source)
    assert (gaps.errors, gaps.skipped, host.fingerprint()) == ([], [], before)
    assert (worn["serial"], worn["slot"], worn["error_codes"]) == ("1023B0000103", 3, ["80E18401"])

    # Its npu-smi prints no pages that wait.
    pending = None if (product, source) == ("910A", "npu-smi") else 1
    ecc = {"corrected": 31, "uncorrected": 2, "uncorrected_total": 5, "isolated_pages": 3, "pending_pages": pending}
    for memory in worn["ecc"].values():
        # The tool tells the switch of a card's first chip alone.
        assert memory == {**ecc, "enabled": source == "npu-smi" and worn["chip_id"] == 1}
    assert worn["counters"] == {
        name: count - ("pages" in name and not pending) for name, count in COUNTERS[product].items()
    }
    assert sound["counters"] == dict.fromkeys(COUNTERS[product], 0)

    lanes = {**dict.fromkeys("1234567", 4), "2": 2, "6": 0}
    assert worn.get("hccs") == ({"healthy": False, "lanes": lanes} if product in ("A2", "A3") else None)
    causes = ["idle"] if source == "dcmi" and product.startswith("A") else None
    assert [worn["clock"][key] for key in ("mhz", "load_percent", "celsius", "causes")] == [700, 98, 97, causes]
    assert worn.get("severities") == ({"80E18401": 0} if product == "A5" else None)


@pytest.mark.parametrize("source", SOURCES)
def test_without_health_nothing_more_is_asked(lab, source):
    host = lab("A2", cards=[0], planted={"signs": [0, {"dcmi_code": -8005}]})
    (chip,), gaps = chips_of(host, source, health=False)
    assert (chip.keys() & SIGNS, gaps.errors, gaps.skipped) == (set(), [], [])
    assert {word for line in host.launches() for word in line.split()[3:4]} <= {"board", "phyid-remap", "proc-mem"}


@pytest.mark.compiler
@pytest.mark.parametrize(("pci_id", "counters"), [(0xD100, {"pcie_errors": 15}), (0xD105, {})])
def test_the_oldest_chips_give_only_the_errors_since_the_boot(lab, pci_id, counters):
    host = lab("310P", cards=[0])
    wear(host)
    state = host.state
    host.lay_out({**state, "chips": [{**chip, "pci_id": pci_id} for chip in state["chips"]]})
    (_, worn), gaps = chips_of(host, "dcmi")
    unread = dict.fromkeys(("enabled", "uncorrected_total", "isolated_pages", "pending_pages"))
    assert (worn["ecc"], worn["counters"], gaps.errors) == (
        {"DDR": {**unread, "corrected": 31, "uncorrected": 2}},
        counters,
        [],
    )


def test_the_chips_of_a_card_share_their_launches(lab):
    host = lab("A3", cards=[0], dcmi=False)
    chips_of(host, "npu-smi")
    asked = [line for line in host.launches() if "board" not in line]
    assert len(asked) == len(set(asked)) == 15


def test_a_board_without_hccs_is_not_asked_for_it(lab):
    host = lab("A2", cards=[0], dcmi=False)
    with host.changing_chip(0) as chip:
        chip["board_id"] = 0x28
    (chip,), _ = chips_of(host, "npu-smi")
    assert ("hccs" in chip, "hccs" in str(host.launches())) == (False, False)


@pytest.mark.compiler
@pytest.mark.parametrize(
    ("code", "failed"), [(-8255, set()), (-8001, set()), (-8005, {"ecc", "clock", "hccs", "pcie_counters"})]
)
def test_what_dcmi_refuses_is_skipped_and_what_fails_is_an_error(lab, code, failed):
    (chip,), gaps = chips_of(lab("A2", cards=[0], planted={"signs": [0, {"dcmi_code": code}]}), "dcmi")
    assert [chip[key] for key in ("health", "serial", "ecc", "hccs", "clock", "counters")] == ["OK", *[None] * 4, {}]
    assert {gap["what"].split()[-1] for gap in gaps.errors} == failed


@pytest.mark.compiler
def test_a_slow_library_costs_the_signs_and_not_the_chips(lab, monkeypatch):
    monkeypatch.setattr("plugins.module_utils._npu.dcmi._HEALTH_SHARE", 0)
    (chip,), gaps = chips_of(lab("A2", cards=[0]), "dcmi")
    assert (chip["health"], chip["ecc"], gaps.errors) == ("OK", None, [])
    assert "probe_timeout" in gaps.skipped[0]["why"]


@pytest.mark.compiler
def test_a_cause_counts_when_it_lasts(lab):
    host = lab("A3", cards=[0], planted={"signs": [0, {"causes": [1 << 2 | 1 << 5, 1 << 10, 1 << 2 | 1 << 3]}]})
    assert [chip["clock"]["causes"] for chip in chips_of(host, "dcmi")[0]] == [
        ["current", "heat", "power cap"],
        ["idle"],
    ]


def test_what_npu_smi_refuses_is_skipped_and_what_it_garbles_is_an_error(lab):
    host = lab("A2", cards=[0], dcmi=False)
    host.misbehave("-t hccs", "print", stdout="This device does not support querying hccs.\n", status=217)
    host.misbehave("-t common", "print", stdout="\tNPU ID : 0\n\tChip Count : 1\n")
    host.misbehave("-t ecc -i", "print", stdout="NPU ID : 0\nHBM Single Bit Error Count : many\n")
    (chip,), gaps = chips_of(host, "npu-smi")
    assert (chip["ecc"], chip["hccs"], chip["clock"]) == (None, None, None)
    assert [[gap["what"].split()[-1] for gap in found] for found in (gaps.errors, gaps.skipped)] == [
        ["ecc"],
        ["clock", "hccs"],
    ]


def test_vnpus_come_from_the_nodes_and_from_the_drivers_list(lab):
    host = lab(planted={"file": ["/dev/vdavinci133", ""]})
    assert read_vnpus(HostFiles(str(host.root))) == [{"id": 133, "physical_id": 2}]
    faults.vnpu(host, 5)
    host.remove("/dev/vdavinci180")
    assert read_vnpus(HostFiles(str(host.root))) == [{"id": 133, "physical_id": 2}, {"id": 180, "physical_id": 5}]


@pytest.mark.compiler
@pytest.mark.parametrize("product", ["A2", "A5"])
def test_a_replay_gives_the_same_signs_under_another_serial(lab, tmp_path, product):
    host = lab(product, cards=[0], ports=False, planted={"vnpu": 0})
    wear(host)
    bundle = bundle_of(host, health=True)
    (original,), replayed = chips_of(host, "dcmi")[0], replay(bundle, tmp_path / "replay")[NAME]
    for text in (original["serial"], original["serial"].encode().hex()):
        assert text.lower() not in json.dumps(bundle).lower()
    (library,), (tool,) = (chips_of(replayed, source)[0] for source in ("dcmi", "npu-smi"))
    assert library == {**original, "serial": tool["serial"]}
    assert (tool["counters"], len(tool["serial"])) == (original["counters"], len(original["serial"]))
    assert read_vnpus(HostFiles(str(replayed.root))) == [{"id": 100, "physical_id": 0}]


def first_chip(read, *arguments):
    return lambda text: read(output.parse_chips(text)[0], *arguments)


def clock(mhz, rated, celsius):
    return {"mhz": mhz, "rated_mhz": rated, "load_percent": 0, "celsius": celsius, "causes": None}


def remedies(text):
    return [(code, fault_of(code).remedy) for code in parse_error_codes(text)]


READINGS = [
    ("npu-smi-ecc/950-clean.txt", first_chip(output.ecc_of, "HBM"), {**CLEAN, "pending_pages": 0}),
    ("npu-smi-ecc/950-clean.txt", first_chip(output.ecc_of, "DDR"), None),
    ("npu-smi-ecc/ddr-and-hbm-clean.txt", first_chip(output.ecc_of, "DDR"), {**CLEAN, "pending_pages": None}),
    ("npu-smi-hccs/910b2-healthy.txt", output.parse_hccs, {"healthy": True, "lanes": dict.fromkeys("1234567", 4)}),
    ("npu-smi-hccs/910b2-healthy.txt", output.parse_hccs_counters, {"hccs_errors": 0, "hccs_retries": 0}),
    ("npu-smi-hccs/950-sio-clean.txt", output.parse_sio_errors, 0),
    ("npu-smi-common/900mhz-rated.txt", first_chip(output.clock_of), clock(900, 900, 41)),
    ("npu-smi-common/910b1-idle-800mhz.txt", first_chip(output.clock_of), clock(800, 1800, 46)),
    ("npu-smi-common/950-idle-100mhz.txt", first_chip(output.clock_of), clock(100, 1650, 65)),
    ("npu-smi-health/910a-ok.txt", remedies, []),
    ("npu-smi-health/aic-alarm-80c98001.txt", remedies, [("80C98001", "reset")]),
    ("npu-smi-health/950-fault-event.txt", output.parse_severities, {"81AF8000": 2}),
    ("npu-smi-pcie-err/a3-box8-lcrc.txt", first_chip(output.pcie_errors_of), 6),
    # The probe takes the load from `-t common`. These have the same row, and no clock.
    *(
        (
            f"npu-smi-usages/{name}-idle.txt",
            first_chip(lambda fields: (output.count_of(fields, "Aicore Usage Rate(%)"), output.clock_of(fields))),
            (0, None),
        )
        for name in ("910a", "910b1", "950")
    ),
]


@pytest.mark.captures
@pytest.mark.parametrize(("name", "read", "expected"), READINGS)
def test_a_capture_is_read(capture, name, read, expected):
    assert read(capture(f"health/{name}")) == expected


@pytest.mark.captures
def test_the_captured_refusals_are_skipped(lab, capture):
    host = lab("A2", cards=[0], dcmi=False)
    host.misbehave("-t hccs", "print", stdout=capture("health/npu-smi-hccs/unsupported.txt"), status=217)
    host.misbehave("-t pcie-err", "print", stdout=capture("health/npu-smi-pcie-err/err-count-unsupported.txt"))
    _, gaps = chips_of(host, "npu-smi")
    assert (gaps.errors, [gap["what"].split()[-1] for gap in gaps.skipped]) == ([], ["hccs", "pcie_counters"])


def test_other_layouts_of_the_vendors_source():
    opened = "NPU ID : 4\n" + "".join(
        f"Chip ID : {chip}\nSingle-bit Error Count : 1\nDouble-bit Error Count : {chip}\n" for chip in (0, 2)
    )
    assert {key: output.ecc_of(one, "DDR")["uncorrected"] for key, one in output.parse_chips(opened).items()} == {
        0: 0,
        2: 2,
    }
    six = "xlink health status : OK\nxlink lane mode : [4 4 4 4 4 1 ]"
    assert output.parse_hccs(six)["lanes"] == {**dict.fromkeys("23456", 4), "7": 1}
    counts = {"HBM Single Bit Error Count": "0", "HBM Double Bit Error Count": "0"}
    assert (
        output.ecc_of({**counts, "HBM Double Bit Next-Isolated Pages Count": "4294967295"}, "HBM")["pending_pages"] == 0
    )
    with pytest.raises(ValueError, match="did not answer"):
        output.parse_chips("NPU ID : 0\nChip ID : 0\nFailed to query npu chip: 0 info.\n")


def test_damaged_output_is_read_or_refused(lab):
    answers = npu_smi.answers(lab("A3", cards=[0], dcmi=False).state)
    parsers = {
        "ecc -i 0": lambda text: [output.ecc_of(one, "HBM") for one in output.parse_chips(text).values()],
        "common -i 0": lambda text: [output.clock_of(one) for one in output.parse_chips(text).values()],
        "hccs -i 0 -c 0": lambda text: (output.parse_hccs(text), output.parse_hccs_counters(text)),
    }

    @given(
        st.sampled_from(sorted(parsers)), st.integers(0, 1500), st.integers(0, 200), st.text("0x[]: \nNA-", max_size=4)
    )
    def check(query, start, length, noise):
        text = answers[f"info -t {query}"][1]
        try:
            found = parsers[query](text[:start] + noise + text[start + length :])
        except ValueError:
            return
        assert json.loads(json.dumps(found)) == list(found)

    check()
