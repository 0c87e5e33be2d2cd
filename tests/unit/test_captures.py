"""Real tool output, against the readings that its index gives."""

import csv
import json
import re

import pytest

from plugins.module_utils._hccn import conf, output
from plugins.module_utils._npu import smi_output
from plugins.module_utils._npu.generations import BY_NAME, by_chip_name
from plugins.plugin_utils._ranktable import validation
from tests.overviews import OVERVIEWS
from tests.support import build_report, findings, npu_facts, probe

pytestmark = pytest.mark.captures

NO_NAME = "gen1-hugepages-23.0.rc2.3.txt"
NOT_READ = (
    "ibnetdiscover/",
    "npu-smi-topo/",
    "npu-smi-list/",
    "npu-smi-error/topo",
    "hccn-tool/route",
)


@pytest.mark.parametrize("name", OVERVIEWS)
def test_npu_smi_info(capture, name):
    expected, found = OVERVIEWS[name], smi_output.parse_overview(capture(f"npu-smi-info/{name}"))
    assert found.driver_version == expected.version
    assert [(chip["card_id"], chip["chip_id"]) for chip in found.chips] == expected.addresses
    assert {(chip["name"], chip["health"]) for chip in found.chips} == {(expected.name, expected.health)}
    assert [chip["bus_id"] for chip in found.chips] == expected.bus_ids
    assert [found.chips[0][key] for key in ("memory_used_mib", "memory_mib")] == list(expected.first_memory)
    assert [index for index, chip in enumerate(found.chips) if chip["pids"]] == list(expected.busy)
    assert all(chip["pids"] is not None for chip in found.chips) == expected.lists_all_processes
    assert name == NO_NAME or by_chip_name(expected.name).name == expected.generation


def showing(lab, name, table, text):
    host = lab({"310B": "310P"}.get(table.generation, table.generation), name, dcmi=False)
    state = host.state
    state["smi_overview"] = text
    state["chips"] = [
        {
            **state["chips"][0],
            "card": card,
            "chip": chip,
            "logic": index,
            "bus": bus,
            "health": table.health,
            "physical": index if table.chips_per_card > 1 else card,
        }
        for index, ((card, chip), bus) in enumerate(zip(table.addresses, table.bus_ids, strict=True))
    ]
    host.lay_out(state)
    return host


def test_real_npu_smi_tables_go_through_the_gate(lab, capture):
    tables = {name.removesuffix(".txt"): overview for name, overview in OVERVIEWS.items() if overview.complete}
    hosts = []
    for name, table in tables.items():
        host = showing(lab, name, table, capture(f"npu-smi-info/{name}.txt"))
        host.write("/usr/local/Ascend/driver/version.info", f"Version={table.version}\n")
        expected = {"generation": table.generation, "npu_count": len(table.addresses), "driver_version": table.version}
        hosts.append(probe(host, npufleet_expect=expected, cdi_state="absent"))
    report = build_report(hosts)
    assert report["hosts"] == {name: "pass" if table.health == "OK" else "fail" for name, table in tables.items()}
    assert findings(report) == {"npu-health": "fail", "npu-ids": "warn", "peer-version": "warn"}


def test_id_columns_of_npu_smi_info(capture):
    def ids(name, key):
        return [chip[key] for chip in smi_output.parse_overview(capture(f"npu-smi-info/{name}")).chips]

    assert ids("310p3-duo-24.1.0.1.txt", "logic_id") == list(range(8))
    assert ids("310p3-duo-24.1.0.1.txt", "memory_mib") == [44280, 43693] * 4
    assert ids("a3-16chips-busy-24.1.rc3.3.txt", "physical_id") == list(range(16))
    assert ids("950pr-busy-25.7.rc1.6.txt", "pids") == [[43902, 44205]]
    assert ids("910prob-23.0.rc1.txt", "pids") == [[55115]]


def _ids(text):
    return [tuple(chip.values()) for chip in smi_output.parse_map(text)]


def _board(text):
    return {key: value for key, value in smi_output.parse_board(text).items() if value is not None}


def _each_line(parse):
    return lambda text: [parse(line) for line in text.splitlines()]


def _dev_info(text):
    info = output.parse_dev_info(text)
    return (
        [port["link"] for port in info["ports"]],
        [len(item["addresses"]) for item in info["interfaces"]],
        len(info["eids"]),
    )


READINGS = {
    "hccn-tool/ping-ok.txt": (output.parse_ping, (3, 3)),
    "hccn-tool/ping-partial-loss.txt": (output.parse_ping, (3, 2)),
    "npu-smi-map/910a.txt": (_ids, [(number, 0, number, None) for number in range(8)]),
    "npu-smi-map/a3-minus-one-mcu.txt": (_ids, [(0, 0, 0, 0), (0, 1, 1, 1), (1, 0, 2, 2), (1, 1, 3, 3)]),
    "npu-smi-map/950dt.txt": (_ids, [(0, 0, 0, 0), (1, 0, 1, 1)]),
    "npu-smi-board/910a-card.txt": (
        _board,
        {"board_id": 2, "firmware_version": "7.1.0.7.220", "firmware_compatible": True},
    ),
    "npu-smi-board/910a-chip.txt": (_board, {"board_id": 2, "firmware_version": "7.1.0.7.220"}),
    "npu-smi-board/950.txt": (
        _board,
        {
            "npu_name": "xxx",
            "board_id": 0x1B,
            "mainboard_id": 0x68,
            "firmware_version": "xxx",
            "firmware_compatible": True,
        },
    ),
    "npu-smi-health/alarm-multiline.txt": (smi_output.parse_error_codes, ["A4025021", "8C03A000", "8C084E00"]),
    "npu-smi-health/950-ok.txt": (smi_output.parse_error_codes, []),
    "npu-smi-spod/a3.txt": (smi_output.parse_super_pod, {"sdid": 16777216, "size": 384, "id": 0, "server_index": 4}),
    "hccn-tool/ip.txt": (output.parse_ip, ("10.20.11.24", "255.255.255.0")),
    "hccn-tool/gateway-loop.txt": (_each_line(output.parse_gateway), ["10.12.165.1"] * 8),
    "hccn-tool/netdetect.txt": (output.parse_netdetect, "10.12.165.1"),
    "hccn-tool/net-health-success.txt": (output.parse_net_health, "Success"),
    "hccn-tool/net-health-init.txt": (output.parse_net_health, "Init"),
    "hccn-tool/net-health-socket-failed.txt": (output.parse_net_health, "Socket failed"),
    "hccn-tool/link-up.txt": (output.parse_link, "UP"),
    "hccn-tool/link-down-950.txt": (output.parse_link, "DOWN"),
    "hccn-tool/lldp.txt": (lambda text: output.parse_lldp(text)["port"], "400GE1/1/20:2"),
    "hccn-tool/tls-mixed.txt": (_each_line(output.parse_tls), [False, True]),
    "hccn-tool/tls-certs-old.txt": (output.parse_tls, False),
    "hccn-tool/tls-950.txt": (output.parse_tls, False),
    "hccn-tool/dev-info-950.txt": (_dev_info, (["UP"] * 3, [1, 4], 4)),
}


@pytest.mark.parametrize("name", READINGS)
def test_tool_output(capture, name):
    parse, expected = READINGS[name]
    assert parse(capture(name)) == expected


# The call that gets the text, its exit status, and the error that must follow.
REFUSALS = {
    "npu-smi-error/device-used-8020-old.txt": ("npu-smi info$", 172, "-8020"),
    "npu-smi-error/invalid-card-id.txt": ("-t board", 215, "Invalid card id"),
    "npu-smi-error/spod-unsupported-950.txt": ("spod-info", 217, None),
    "hccn-tool/ip-not-preset.txt": ("-ip -g", 13, None),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_a_tools_refusal(lab, capture, name):
    match, status, cause = REFUSALS[name]
    host = lab("A3", cards=[0], addressed=True, super_pod=1, dcmi=False)
    host.misbehave(match, "print", status=status, **{"stderr" if "hccn" in name else "stdout": capture(name)})
    facts = npu_facts(host)
    assert facts["generation"] == "A3"
    if cause:
        assert cause in facts["errors"][0]["why"]
    else:
        chip = facts["devices"][0]
        assert (facts["errors"], chip["port"]["address"] if "hccn" in name else chip["super_pod"]) == ([], None)


DRIVER = "/usr/local/Ascend/driver/version.info"
FILES = {
    "version-info/driver-23.0.7.txt": (
        DRIVER,
        {"installed_driver_version": "23.0.7", "compatible_firmware": [["7.0.0", "7.1.99"]]},
    ),
    "version-info/driver-25.3.rc1-two-ranges.txt": (
        DRIVER,
        {"installed_driver_version": "25.3.rc1", "compatible_firmware": [["6.4.0", "6.4.99"], ["7.0.0", "8.9.9"]]},
    ),
    "version-info/firmware-7.1.0.11.220.txt": (
        "/usr/local/Ascend/firmware/version.info",
        {"firmware_version": "7.1.0.11.220"},
    ),
    "install-info/firmware-first.txt": (
        "/etc/ascend_install.info",
        {"install_path": "/usr/local/Ascend", "errors": []},
    ),
    "install-info/driver-first.txt": ("/etc/ascend_install.info", {"install_path": "/usr/local/Ascend", "errors": []}),
}


@pytest.mark.parametrize("name", FILES)
def test_an_installed_file(lab, capture, name):
    path, expected = FILES[name]
    host = lab("310P", cards=[0])
    # Counts only if the install file gives no path.
    host.write("/lib/davinci.conf", "DAVINCI_HOME_PATH=/elsewhere\n")
    host.write(path, capture(name))
    facts = npu_facts(host)
    assert {key: facts[key] for key in expected} == expected


CONFS = {
    "hccn-conf/a2-minimal.txt": (8, "255.255.255.0", {"address", "netmask"}),
    "hccn-conf/8dev-gateway-tls.txt": (8, "255.255.0.0", {"address", "netmask", "gateway", "netdetect", "tls"}),
    "hccn-conf/16dev-static-arp.txt": (16, "255.255.128.0", {"address", "netmask", "gateway", "netdetect", "tls"}),
}


@pytest.mark.parametrize("name", CONFS)
def test_hccn_conf(capture, name):
    count, netmask, names = CONFS[name]
    text = capture(name)
    ports = conf.stored_values(text)
    assert conf.flaws(text) == []
    assert sorted(ports) == list(range(count))
    assert all(set(port) == names and port["netmask"] == netmask for port in ports.values())
    assert conf.render(text, ports) == text


# The generation that takes the table, and whether it is a host's own file.
TABLES = {
    "ranktable/v1.0-8p-four-subnets.txt": ("910A", False),
    "ranktable/v1.0-empty-device-ip.txt": ("A2", False),
    "ranktable/v1.2-mindie-oneline.txt": ("A3", False),
    "ranktable/v1.2-two-superpods.txt": ("A3", False),
    "ranktable/v2.0-rootinfo-950.txt": ("A5", True),
}


@pytest.mark.parametrize("name", TABLES)
def test_ranktable(capture, name):
    generation, is_rootinfo = TABLES[name]
    table = validation.parse(capture(name))
    assert validation.problems_of(table, BY_NAME[generation], is_rootinfo) == []
    (problem,) = validation.problems_of(table, BY_NAME["A3" if generation == "A5" else "A5"], is_rootinfo)
    assert re.match(rf"version is {json.loads(capture(name))['version']}, but", problem)


def test_every_capture_that_a_probe_reads_has_a_test(capture):
    indexed = {
        row["file"] for row in csv.DictReader(capture("INDEX.tsv").splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)
    }
    tested = {*(f"npu-smi-info/{name}" for name in OVERVIEWS), *READINGS, *REFUSALS, *FILES, *CONFS, *TABLES}
    assert {name for name in indexed if not name.startswith(NOT_READ)} == tested
