import copy
import csv
import io
import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from plugins.plugin_utils._export.assets import assets
from plugins.plugin_utils._export.cables import cables
from plugins.plugin_utils._export.summary import lost, summary, unread
from plugins.plugin_utils._fabric.cabling_plan import marked, parse_plan, rows_by_host
from plugins.plugin_utils._fleet.host import Host
from plugins.plugin_utils._fleet.identity import HostNames
from plugins.plugin_utils._rules import cabling
from plugins.plugin_utils._rules.judgement import Judgement
from tests.lab.host import LabHost
from tests.support import probe

RISKY = (
    *("1/1/1", "1/49", "2024-01-02", "3-Mar", "Mar-12", "SEPT2", "1月2日", "12:30", "1 PM", "007", "1E5", "50%", "(1)"),
    *("=1+1", "+cmd|' /C calc'!A0", "-2+3", "@SUM(A1)", "\t=1", "\uff1d1", "TRUE", "#N/A", "'quoted", '"=1'),
)


@pytest.fixture(scope="module")
def probed(tmp_path_factory):
    host = LabHost.build(tmp_path_factory.mktemp("export") / "n01", product="A2", cards=[0, 1], hcas=1, addressed=True)
    return probe(host, probe_health=True)


@pytest.fixture
def host(probed):
    return copy.deepcopy(probed)


def rows_of(sheet, delimiter=","):
    return list(csv.DictReader(io.StringIO(sheet.text().lstrip("\ufeff")), delimiter=delimiter))


def judged(host, text):
    rows, unused = rows_by_host("cables.csv", parse_plan("cables.csv", text), HostNames([host]))
    host.cabling = rows[host.name]
    found = Judgement([host], cabling.RULES.rules).findings
    return [*unused, *(finding["message"] for finding in found if finding["rule"] == "cable-plan")]


def test_the_gate_passes_the_exported_cables_until_they_move(host):
    text = cables([host]).text()
    assert text.splitlines()[1:] == ["n01,0,leaf-0,400GE1/0/1,", "n01,1,leaf-1,400GE1/0/1,"]
    assert judged(host, text) == []
    host.ports[0]["lldp"], host.ports[1]["lldp"] = host.ports[1]["lldp"], host.ports[0]["lldp"]
    assert judged(host, text) == ["Two cables are swapped"]


@pytest.mark.parametrize("word", RISKY)
def test_what_a_spreadsheet_would_change_is_marked_and_read_back(host, word):
    host.name = "192.0.2.1"
    host.ports[0]["lldp"].update(system=word, port=word)
    sheet = cables([host])
    assert [rows_of(sheet)[0][column][0] for column in ("host", "switch", "port")] == ["'"] * 3
    assert (judged(host, sheet.text()), len(host.cabling)) == ([], 2)


@pytest.mark.parametrize("word", ["400GE1/0/1", "Ethernet1/1", "eth0", "leaf-mar", "910B3", "24.1.rc3", "e1"])
def test_other_text_is_left_as_it_is(word):
    assert marked(word) == word


WORDS = st.text("=+-@'\";,|#\t\r\n\0\x1b 1/aZ\u200b\ufffd\uff0c\uff1b交", min_size=1, max_size=8)


@given(WORDS, WORDS)
@example("a;=1", "b; '")
def test_any_words_of_a_switch_survive_the_round_trip_and_start_no_formula(probed, switch, port):
    host = copy.deepcopy(probed)
    host.ports[0]["lldp"].update(system=switch, port=port)
    sheet = cables([host])
    assert (judged(host, sheet.text()), len(host.cabling)) == ([], sheet.count)
    assert sheet.count == 2 or sheet.remarks
    for delimiter in ",;\t":
        cells = [cell for row in csv.reader(io.StringIO(sheet.text()), delimiter=delimiter) for cell in row]
        assert [cell for cell in cells if re.match(r"\s*[-=+@]", cell)] == []


@pytest.mark.parametrize(
    ("change", "cause", "is_unread"),
    [
        ({"lldp": None, "link": "DOWN"}, "the link is down", False),
        ({"lldp": None}, "no switch answers", False),
        ({"lldp": None, "unread": ["lldp"]}, "LLDP could not be read", True),
        ({"lldp": {"system": "leaf", "chassis": None, "port": None}}, "does not name itself or its port", False),
    ],
)
def test_a_port_without_a_cable_is_named_and_the_rest_is_a_plan(host, change, cause, is_unread):
    host.ports[1].update(change)
    sheet = cables([host])
    assert (rows_of(sheet)[1]["host"], cause in rows_of(sheet)[1]["note"]) == ("# n01", True)
    assert (judged(host, sheet.text()), list(host.cabling), bool(sheet.unread)) == ([], [0], is_unread)
    assert cause in "\n".join(summary([host], {"cables.csv": sheet}, "/out", [], []))


def test_a_comment_stays_one_when_the_columns_are_moved():
    text = "note,host,npu,switch,port\nthe link is down,# n01,0,,\n,n01,1,leaf,'1/1/1\n"
    assert parse_plan("cables.csv", text) == {("n01", 1): ("leaf", "1/1/1")}


def test_two_npus_on_one_switch_port_do_not_spoil_the_plan(host):
    twin = copy.deepcopy(host)
    twin.name = "n02"
    twin.ports[1]["lldp"]["port"] = "400GE1/0/2"
    assert sorted(parse_plan("cables.csv", cables([host, twin]).text())) == [("n01", 1), ("n02", 1)]


def test_a_host_that_was_not_read_is_in_both_files_and_in_the_summary(host):
    hosts = [host, Host("n02", failure='unreachable: "ssh",\nfailed'), Host("n03", failure="no snapshot holds it")]
    sheets = {"cables.csv": cables(hosts), "assets.csv": assets(hosts)}
    for sheet in sheets.values():
        notes = {row["host"].lstrip("# "): row["note"] for row in rows_of(sheet)}
        assert (notes["n02"], notes["n03"]) == (
            'not read: unreachable: "ssh", failed',
            "not read: no snapshot holds it",
        )
    assert (unread(hosts, sheets), judged(host, sheets["cables.csv"].text())) == (["n02", "n03"], [])
    assert "n[02-03]: not read" in summary(hosts, sheets, "/out", [], [])[1]


def test_hosts_whose_ports_are_not_known_are_named(lab):
    hosts = [probe(lab("A2", "n01", {"no_driver": True}, cards=[0])), probe(lab("A5", "n02", cards=[0]))]
    sheet = cables(hosts)
    assert ([row["host"] for row in rows_of(sheet)], sheet.unread) == (["# n01", "# n02"], {"n01"})
    assert "the driver does not list it" in rows_of(assets(hosts))[1]["note"]


def test_assets_have_serials_slots_and_versions(host):
    host.chips[0]["serial"], host.chips[1]["serial"] = "2102314ABC", "001234"
    sheet = assets([host])
    rows = {(row["kind"], row["id"]): row for row in rows_of(sheet)}
    assert list(rows) == [
        ("host", "n01"),
        ("npu", "0"),
        ("optics", "0"),
        ("npu", "1"),
        ("optics", "1"),
        ("hca", "mlx5_0"),
    ]
    assert [rows["npu", "1"][key] for key in ("card", "bus_id", "model", "serial", "firmware", "driver")] == [
        *("1", "'0000:23:00.0", "910B3", "'001234", "'7.5.0.1.129", "24.1.rc3")
    ]
    assert (rows["npu", "0"]["serial"], rows["host", "n01"]["cann"]) == ("2102314ABC", "8.2.RC1")
    assert rows["npu", "1"]["slot"] == str(host.chips[1]["slot"])
    assert rows["optics", "1"]["serial"] == host.ports[1]["optics"]["serial"] != ""
    assert rows["hca", "mlx5_0"]["guid"] == host.hcas["mlx5_0"]["node_guid"]
    assert (sheet.remarks, sheet.unread) == ({}, set())


def test_facts_without_serials_say_so(lab):
    sheet = assets([probe(lab("A2", cards=[0]))])
    assert ("probe_health" in rows_of(sheet)[1]["note"], sheet.unread) == (True, set())


@pytest.mark.parametrize(("what", "is_unread"), [("card 0 chip 0 serial", True), ("card 0 chip 0 hbm", False)])
def test_only_an_error_about_an_asset_makes_the_host_unread(host, what, is_unread):
    host.npu["errors"].append({"area": "chip", "what": what, "why": "this version failed"})
    assert bool(assets([host]).unread) == is_unread


def test_excel_is_told_of_text_that_is_not_ascii(host):
    assert cables([host]).text().startswith("host,")
    host.ports[0]["lldp"]["system"] = "交换机"
    assert cables([host]).text().startswith("\ufeffhost,")


def test_only_seeing_less_keeps_the_old_files(lab):
    def sheets(*hosts):
        return {"cables.csv": cables(hosts), "assets.csv": assets(hosts)}

    def lost_by(*hosts, earlier, inventory=("n01", "n02")):
        return lost(hosts, sheets(*hosts), {name: one.text() for name, one in sheets(*earlier).items()}, inventory)

    second = lab("A2", name="n02", cards=[0, 1], addressed=True)
    n01, n02 = (probe(one, probe_health=True) for one in (lab("A2", cards=[0], addressed=True), second))
    off = Host("n02", failure="unreachable")
    for less in ([], [off], [probe(second, probe_health=False)]):
        assert lost_by(n01, *less, earlier=[n01, n02]) == {"n02"}
        assert lost_by(n01, *less, earlier=[n01, *less]) == set()
    assert lost_by(n01, earlier=[n01, off]) == set()
    assert lost_by(n01, earlier=[n01, n02], inventory=["n01"]) == set()
    assert lost_by(n01, earlier=[n01, n02], inventory=None) == {"n02"}
    second.misbehave("hccn_tool -i . -lldp -g", "print", status=1)
    assert lost_by(n01, probe(second, probe_health=True), earlier=[n01, n02]) == {"n02"}
    with_fewer_cards = Host("n02", n01.settings, n01.npu, n01.rdma, n01.system)
    assert lost_by(n01, with_fewer_cards, earlier=[n01, n02]) == set()
