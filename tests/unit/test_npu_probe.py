import itertools

import pytest

from tests.support import npu_facts

pytestmark = pytest.mark.slow

SOURCES = [pytest.param("dcmi", marks=pytest.mark.compiler), "npu-smi"]
ODD_IDS = {"cards": [0, 1, 3, 6], "logic_ids": [2, 0, 3, 1]}


def column(facts, name):
    return [chip[name] for chip in facts["devices"]]


def causes(facts):
    return "\n".join(f"{error['area']} {error['what']}: {error['why']}" for error in facts["errors"])


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(
    ("product", "name", "count", "memory"),
    [
        ("310P", "310P3", 8, 44280),
        ("910A", "910A", 8, 32768),
        ("A2", "910B3", 8, 65536),
        ("A3", "Ascend910", 16, 65536),
        ("A5", "Ascend950DT", 8, 131072),
    ],
)
def test_reads_each_generation_and_writes_nothing(lab, source, product, name, count, memory):
    host = lab(product)
    before = host.fingerprint()
    facts = npu_facts(host, source)
    assert (facts["generation"], facts["source"], facts["errors"]) == (product, source, [])
    assert column(facts, "node") == [f"/dev/davinci{number}" for number in range(count)]
    assert {(chip["name"], chip["memory_mib"], chip["health"]) for chip in facts["devices"]} == {(name, memory, "OK")}
    assert column(facts, "numa_node") == [0] * (count if product == "310P" else count // 2) + [1] * (
        0 if product == "310P" else count // 2
    )
    assert facts["cann_version"] == "8.2.RC1"
    assert host.fingerprint() == before


@pytest.mark.compiler
@pytest.mark.parametrize(
    ("product", "description"),
    [
        ("310P", {"cards": [1, 3]}),
        ("910A", ODD_IDS),
        ("A2", ODD_IDS),
        ("A3", {"cards": [0, 2], "super_pod": 7}),
        ("A3", {"cards": [0]}),
        ("A5", {**ODD_IDS, "super_pod": 2}),
        ("A5", {"cards": [0, 1], "super_pod": 2, "chassis": 3}),
    ],
)
def test_both_sources_give_the_same_facts(lab, product, description):
    host = lab(product, **description)
    with host.changing() as state:
        state["chips"][0].update(health="Alarm", codes=["A4025021", "8C03A000"], pids=[7, 4242])
        state["chips"][1].update(health="Warning", codes=["80E01801"])
    library, tool = ({**npu_facts(host, source), "source": None, "skipped": None} for source in ("dcmi", "npu-smi"))
    assert library == tool
    assert (library["devices"][0]["error_codes"], library["devices"][0]["pids"]) == (
        ["A4025021", "8C03A000"],
        [7, 4242],
    )


@pytest.mark.parametrize("source", SOURCES)
def test_nodes_and_ports_follow_the_physical_id_before_a5(lab, source):
    facts = npu_facts(lab("A2", addressed=True, **ODD_IDS), source)
    assert column(facts, "logic_id") == [2, 0, 3, 1]
    assert column(facts, "node") == ["/dev/davinci0", "/dev/davinci1", "/dev/davinci3", "/dev/davinci6"]
    assert [port["address"] for port in column(facts, "port")] == [
        "10.20.0.11",
        "10.20.1.11",
        "10.20.3.11",
        "10.20.6.11",
    ]


@pytest.mark.parametrize("source", SOURCES)
def test_nodes_and_ub_ports_follow_the_logic_id_on_a5(lab, source):
    facts = npu_facts(lab("A5", **ODD_IDS), source)
    assert column(facts, "physical_id") == [1, 6, 0, 3]
    assert column(facts, "node") == [f"/dev/davinci{number}" for number in range(4)]
    assert [ub["eids"][0][-4:] for ub in column(facts, "ub")] == ["0100", "0600", "0000", "0300"]
    assert [port["link"] for port in facts["devices"][0]["ub"]["ports"]] == ["UP"] * 3


def test_an_old_npu_smi_gets_physical_ids_only_where_the_nodes_confirm_them(lab):
    host = lab("A2", **ODD_IDS)
    with host.changing() as state:
        state["smi_remaps"] = False
    assert column(npu_facts(host, "npu-smi"), "physical_id") == [0, 1, 3, 6]
    host.path("/dev/davinci1").rename(host.path("/dev/davinci5"))
    facts = npu_facts(host, "npu-smi")
    assert column(facts, "physical_id") == [None] * 4
    assert "physical_id: npu-smi does not map it" in causes(facts)


def test_reads_a_port(lab):
    host = lab("A2", cards=[3], addressed=True)
    host.hccn_tool(
        "-i 3 -gateway -s gateway 10.20.3.1", "-i 3 -netdetect -s address 10.20.3.1", "-i 3 -tls -s enable 1"
    )
    assert npu_facts(host)["devices"][0]["port"] == {
        "address": "10.20.3.11",
        "netmask": "255.255.255.0",
        "gateway": "10.20.3.1",
        "netdetect": "10.20.3.1",
        "mtu": 8192,
        "speed_mbps": 200000,
        "link": "UP",
        "net_health": "Success",
        "tls": True,
        "certificates": [],
        "unread": [],
        "lldp": {"chassis": "02:00:00:00:00:03", "port": "400GE1/0/1", "system": "leaf-3"},
    }


def test_tls_is_left_out_until_allowed_because_its_query_writes(lab):
    host = lab("A2", cards=[0])
    facts = npu_facts(host)
    assert facts["devices"][0]["port"]["tls"] is None
    assert "probe_query_tls" in facts["skipped"][0]["why"]
    assert host.read("/etc/hccn.conf") == ""
    assert npu_facts(host, query_tls=True)["devices"][0]["port"]["tls"] is False
    assert host.read("/etc/hccn.conf") == "tls_enable_0=0\n"


def test_tls_without_a_certificate_is_unknown_and_not_off(lab):
    host = lab("A2", cards=[0])
    with host.changing_chip(0) as chip:
        chip["port"]["certificate"] = False
    facts = npu_facts(host, query_tls=True)
    assert facts["devices"][0]["port"]["tls"] is None
    assert "No certificate" in causes(facts)


def test_finds_a_driver_in_another_place(lab):
    host = lab("A2", cards=[0], install_path="/opt/my npu")
    host.remove("/usr/bin/hccn_tool")
    facts = npu_facts(host)
    assert (facts["install_path"], facts["installed_driver_version"], facts["errors"]) == (
        "/opt/my npu",
        "24.1.rc3",
        [],
    )
    assert facts["devices"][0]["port"]["link"] == "UP"


def test_a_host_without_npus_is_no_error_even_with_a_driver(lab):
    for host in (lab(), lab("A2", name="imaged", cards=[])):
        facts = npu_facts(host)
        assert (facts["generation"], facts["devices"], facts["errors"]) == ("none", [], [])


def test_without_a_driver_the_bus_still_gives_the_generation(lab):
    facts = npu_facts(lab("A3", planted={"no_driver": True}))
    assert (facts["generation"], len(facts["pci"]), facts["devices"], facts["driver_version"]) == ("A3", 16, [], None)
    assert "there is no /usr/local/bin/npu-smi" in causes(facts)


@pytest.mark.parametrize("source", SOURCES)
def test_names_the_chip_that_the_driver_lost(lab, source):
    facts = npu_facts(lab("A2", planted={"chip_off_driver": 3}), source)
    assert column(facts, "physical_id") == [0, 1, 2, 4, 5, 6, 7]
    assert causes(facts) == "pci 0000:43:00.0: on the PCI bus, but the driver does not list it"


@pytest.mark.parametrize("source", SOURCES)
def test_a_health_that_the_driver_does_not_know_is_null(lab, source):
    host = lab("310P", cards=[0])
    with host.changing_chip(1) as chip:
        chip["health"] = "UNKNOWN"
    facts = npu_facts(host, source)
    assert column(facts, "health") == ["OK", None]
    assert "chip 1 health" in causes(facts)


@pytest.mark.compiler
@pytest.mark.parametrize(
    ("failure", "cause"), [("hangs", "did not answer within 3 s"), ("crashes", "killed by signal 11"), (-8020, "-8020")]
)
def test_npu_smi_answers_for_a_broken_library(lab, failure, cause):
    facts = npu_facts(lab("310P", cards=[0], planted={"dcmi": failure}), timeout=3)
    assert (facts["source"], len(facts["devices"])) == ("npu-smi", 2)
    assert cause in causes(facts)


def test_a_library_that_does_not_load_is_no_fault(lab):
    host = lab("310P", cards=[0], dcmi=False)
    host.write("/usr/local/dcmi/libdcmi.so", "built for another machine")
    facts = npu_facts(host)
    assert (facts["source"], facts["errors"]) == ("npu-smi", [])


def test_unknown_output_gives_null_and_an_error(lab):
    host = lab("A2", cards=[0], addressed=True, dcmi=False)
    host.misbehave("-ip -g", "print", stdout="地址: 10.20.0.11\n")
    facts = npu_facts(host)
    assert facts["devices"][0]["port"]["address"] is None
    assert "printed something unknown: 地址" in causes(facts)
    host.misbehave("npu-smi info$", "print", stdout="+---+\n| all fine |\n")
    facts = npu_facts(host)
    assert (facts["generation"], facts["devices"]) == ("A2", [])
    assert "listing NPUs" in causes(facts)


def test_a_hung_port_costs_one_deadline_and_spares_the_others(lab):
    host = lab("A2", cards=[0, 1], addressed=True)
    host.misbehave("hccn_tool -i 1 ", "hang")
    facts = npu_facts(host, timeout=3)
    assert [port["link"] for port in column(facts, "port")] == ["UP", None]
    assert [line for line in host.launches() if line.startswith("hccn_tool -i 1")] == ["hccn_tool -i 1 -ip -g"]
    assert "did not answer" in causes(facts)


@pytest.mark.parametrize("match", ["hccn_tool -i 0 -ip -g", "npu-smi info$"])
def test_retries_a_busy_tool(lab, match):
    host = lab("A2", cards=[0], addressed=True, dcmi=False)
    host.misbehave(match, "busy", times=2)
    facts = npu_facts(host)
    assert (facts["devices"][0]["port"]["address"], facts["errors"]) == ("10.20.0.11", [])


def test_tools_overlap_up_to_the_cap(lab):
    host = lab("A2", cards=[0, 1, 2, 3, 4, 5])
    host.misbehave("-ip -g", "slow", seconds=1)
    assert npu_facts(host, concurrency=3)["errors"] == []
    steps = (host.hardware / "overlap").read_text().split()
    assert max(itertools.accumulate(1 if step == "+" else -1 for step in steps)) == 3


def test_a_card_without_a_port_is_no_error(lab):
    facts = npu_facts(lab("A2", cards=[0, 1], ports=False))
    assert (column(facts, "port"), facts["errors"]) == ([None, None], [])


def test_a_chip_that_is_not_on_pci_is_known_by_name(lab):
    host = lab("A5", cards=[0, 1])
    state = host.state
    for chip in state["chips"]:
        chip["bus"] = None
    host.lay_out(state)
    facts = npu_facts(host)
    assert (facts["generation"], column(facts, "bus_id"), facts["errors"]) == ("A5", [None, None], [])


def test_a_file_past_the_limit_is_refused(lab):
    host = lab("A2", cards=[0])
    with host.path("/etc/hccn.conf").open("wb") as stream:
        stream.truncate(2**33)
    assert npu_facts(host)["hccn_conf"]["defect"] == "/etc/hccn.conf is larger than the limit of 1 MiB"


@pytest.mark.parametrize("product", ["A2", "A3", "A5"])
def test_an_npu_smi_that_knows_no_types_is_no_fault(lab, product):
    host = lab(product, cards=[0, 1], dcmi=False)
    host.misbehave("npu-smi info -t", "print", status=215, stdout="Error parameter of -t\n")
    facts = npu_facts(host)
    assert (facts["errors"], column(facts, "node")[:2]) == ([], ["/dev/davinci0", "/dev/davinci1"])
    host.misbehave("npu-smi info -m", "print", status=215)
    facts = npu_facts(host)
    assert ({error["area"] for error in facts["errors"]}, column(facts, "node")[1]) == ({"chip"}, "/dev/davinci1")


def test_logic_ids_in_another_order_do_not_stand_in_for_physical_ones(lab):
    host = lab("310P", cards=[0, 1], logic_ids=[2, 3, 0, 1], dcmi=False)
    with host.changing() as state:
        state["smi_remaps"] = False
    assert column(npu_facts(host), "physical_id") == [None] * 4


@pytest.mark.parametrize("source", SOURCES)
def test_either_source_gives_the_network_health_and_dcmi_saves_its_launch(lab, source):
    host = lab("A2", planted={"unreachable_target": 1}, addressed=True, **ODD_IDS)
    ports = column(npu_facts(host, source), "port")
    assert [port["net_health"] for port in ports] == ["Init", "Receive timeout", "Init", "Init"]
    assert sum("-net_health" in line for line in host.launches()) == (0 if source == "dcmi" else 4)
