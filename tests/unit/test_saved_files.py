"""Files and variables as editors, Windows, spreadsheets and surveys give them."""

import json
import re
from datetime import UTC, datetime

import pytest

from plugins.module_utils._hccn import conf, output
from plugins.module_utils._host import edits
from plugins.module_utils._host.errors import Refusal
from plugins.module_utils._runtimes.converge import converge
from plugins.module_utils._topology import ibnetdiscover
from plugins.plugin_utils._cdi import spec_text
from plugins.plugin_utils._fabric.cabling_plan import parse_plan
from plugins.plugin_utils._fleet.files import read_on_controller
from plugins.plugin_utils._fleet.host import Host
from plugins.plugin_utils._hccn import deployer
from plugins.plugin_utils._inventory import ranges
from plugins.plugin_utils._ranktable import validation
from plugins.plugin_utils._ranktable.job_table import generate
from plugins.plugin_utils._snapshot import format as snapshot
from tests.lab.infiniband import ibnetdiscover as fabric_text
from tests.support import (
    configure_ports,
    environment_of,
    probe,
    runner,
    setters,
    write_cdi,
    write_files,
    write_transport,
)

CRI = '[plugins."io.containerd.grpc.v1.cri"]\n'
COMMA = "\uff0c"


@pytest.mark.parametrize(
    "read",
    [
        validation.parse,
        lambda text: edits.json_object("a", text),
        lambda text: edits.split_section("a", text),
        lambda text: snapshot.load("a", text),
        lambda text: ibnetdiscover.parse("a", text),
    ],
)
def test_what_powershell_redirects_is_named_as_utf_16(read):
    with pytest.raises((ValueError, Refusal), match="UTF-16"):
        read("{}".encode("utf-16").decode("utf-8", "replace"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f'{{"a": 1{COMMA}"b": 2}}', r"at the character '\uff0c'"),
        ("{\u201ca\u201d: 1}", r"at the character '\u201c'"),
        ("\u3000{}", r"at the character '\u3000'"),
        ("\n\n{,}", "line 3"),
        ('{"a": NaN}', "NaN is not a JSON value"),
        ('{"a": 1e999}', "1e999 is not a JSON value"),
        (r'{"a": "\ud800"}', "half of a character"),
    ],
)
def test_json_that_its_owner_would_refuse(text, cause):
    with pytest.raises(Refusal, match=re.escape(cause)):
        edits.json_object("a", text)


def test_a_byte_order_mark_does_not_spoil_a_file_on_the_controller(tmp_path):
    def saved(text):
        (tmp_path / "file").write_text(text, encoding="utf-8-sig")
        return read_on_controller(tmp_path / "file")

    assert list(snapshot.load("a", saved(snapshot.dump([Host("n01", failure="off")], datetime.now(UTC))))) == ["n01"]
    assert parse_plan("a", saved('"a, b",host,npu,switch,port\n,n01,0,leaf,p\n')) == {("n01", 0): ("leaf", "p")}


def test_json_escapes_that_are_whole():
    assert edits.json_object("a", r'{"a": "\ud83d\ude00 C:\\ud800"}') == {"a": "\U0001f600 C:\\ud800"}


def test_files_in_gbk_are_refused_where_their_readers_need_utf_8(lab):
    host, text = lab(hcas=1), '{"note": "机房"}'.encode("gbk")
    host.write("/etc/tent.json", text)
    assert "is not UTF-8" in write_transport(host, transport_tent_file="/etc/tent.json")["problems"][0]
    for read in (validation.parse, lambda text: spec_text.parse(text, True)):
        with pytest.raises(Refusal, match="is not UTF-8"):
            read(text.decode("utf-8", "replace"))


def test_a_byte_order_mark_stays_only_where_the_files_own_reader_stumbles_over_it(lab):
    host = lab("A2", cards=[0], hcas=2, addressed=True)
    host.write("/etc/hccn.conf", "\ufeff" + host.read("/etc/hccn.conf"))
    host.write("/etc/nccl.conf", "\ufeffNCCL_IB_HCA=mlx5_0\n")
    host.write("/etc/environment", "\ufeffMC_TE_FILTERS=mlx5_1\n")
    probed = probe(host)
    assert "byte order mark" in conf.flaws(probed.npu["hccn_conf"]["text"])[0].cause
    assert list(probed.system["transport"]["environment"]) == ["MC_TE_FILTERS"]


def test_a_section_is_added_behind_the_users_byte_order_mark(lab):
    host = lab()
    host.write("/etc/site.conf", "\ufeffA=1\n")
    write_files(host, {"path": "/etc/site.conf", "section": "B=2\n"})
    assert host.path("/etc/site.conf").read_bytes().startswith(b"\xef\xbb\xbfA=1\n# BEGIN")


def test_a_json_spec_that_only_a_yaml_parser_takes_is_still_a_rival(lab):
    host = lab("A2", cards=[0], planted={"rival_cdi_spec": "/etc/cdi/other.json"})
    host.write("/etc/cdi/other.json", "# ours\n" + host.read("/etc/cdi/other.json")[:-1] + ",\n\t}")
    assert "already defines" in write_cdi(host).notes[0]


@pytest.mark.parametrize(
    ("path", "text", "cause"),
    [
        ("/etc/docker/daemon.json", '{"features": {"cdi": "false"}}', "not true or false"),
        ("/etc/containerd/config.toml", f'version = 2\n{CRI}enable_cdi = "true"\n', "not true or false"),
        ("/etc/containerd/config.toml", f"version = 2\n{CRI}enable_cdi = true\n{CRI}", "line 4 opens"),
        ("/etc/containerd/config.toml", f"version = 2\n{CRI}a = 1\na = 2\n", "line 4 sets a a second time"),
        ("/etc/containerd/config.toml", "[plugins.cri.containerd.runtimes.ascend.options\n", "line 1 is not valid"),
        ("/etc/containerd/config.toml", 'version = 2\nimports = ["a",\n', "line 2 lacks its closing ]"),
        ("/etc/containerd/config.toml", "root = \u201c/a\u201d\r\n", r"it holds '\u201c'"),
        ("/etc/containerd/config.toml", 'imports = ["a\0/b"]\n', "holds NUL"),
    ],
)
def test_a_daemons_file_that_would_stop_it_is_left_alone(lab, path, text, cause):
    host = lab(runtimes={"dockerd": "26.1.4"} if "docker" in path else {"containerd": "1.7.20"})
    host.write(path, text)
    result = converge(runner(host), True, True, False)
    assert (result["changed"], result["runtimes"][0]["cdi"]) == (False, "unknown")
    assert cause in result["runtimes"][0]["reason"]


@pytest.mark.parametrize(
    ("path", "line", "expected"),
    [
        ("/etc/profile.d/a.sh", "export MC_TE_FILTERS=mlx5_1 HCCL_RDMA_TC=8", "mlx5_1"),
        ("/etc/profile.d/a.sh", "A=1; MC_TE_FILTERS=mlx5_1; export MC_TE_FILTERS", "mlx5_1"),
        ("/etc/profile.d/a.sh", "export MC_TE_FILTERS=mlx5_1 # was $HCAS", "mlx5_1"),
        ("/etc/profile.d/a.sh", "MC_TE_FILTERS=mlx5_1 start-job", "mlx5_0,mlx5_1"),
        ("/etc/environment", 'MC_TE_FILTERS="mlx5_1" # ours\r', "mlx5_1"),
        ("/etc/environment", 'MC_TENT_CONF={"topology": {"rdma_whitelist": ["mlx5_1"]}}', "mlx5_1"),
    ],
)
def test_the_sites_variables_are_read_as_at_login(lab, path, line, expected):
    host = lab(hcas=2)
    host.write(path, line + "\n")
    assert write_transport(host)["problems"] == []
    assert environment_of(host)["MC_TE_FILTERS"] == expected


@pytest.mark.parametrize("value", ["add from 10.0.0.256 table 100", "add from 10.0.0.1 table " + "9" * 5000])
def test_a_rule_that_is_no_rule_is_a_flaw_and_no_value(value):
    text = f"ip_rule_0={value}\n"
    assert (conf.stored_values(text), len(conf.flaws(text))) == ({0: {}}, 1)


@pytest.mark.parametrize("route", ["default via 10.9", "10.9/24 via 10.9.0.1"])
def test_a_route_that_is_cut_short_is_not_read(route):
    with pytest.raises(ValueError, match=r"IPv4|octets"):
        output.parse_routes(f"ip route table:\n{route}\n")


@pytest.mark.parametrize(("product", "allowed"), [("910A", True), ("A2", False), ("A3", False)])
def test_five_pfc_priorities_are_refused_before_any_change_where_the_tool_takes_four(lab, product, allowed):
    host, port = lab(product, cards=[0]), {"physical_id": 0, "address": "10.9.0.5/24", "pfc": [0, 1, 2, 3, 4]}
    if allowed:
        configure_ports(host, port)
    else:
        with pytest.raises(Refusal, match="at most 4 pfc priorities"):
            configure_ports(host, port)
    assert bool(setters(host)) == allowed


@pytest.mark.parametrize(
    "text",
    [
        f"host,npu,switch,备注,port\nn01,0,leaf,一楼{COMMA}东,GE1/0/1\n",
        f"host{COMMA}npu{COMMA}switch{COMMA}port\nn01{COMMA}0{COMMA}leaf{COMMA}GE1/0/1\n",
        "host,npu,switch,port\n\u200bn01,0,leaf\u200e,GE1/0/1\n",
        'host;npu;switch;port;note\nn01;0;leaf;GE1/0/1;"first,"\n',
    ],
)
def test_a_plan_with_remarks_and_pasted_text(text):
    assert parse_plan("plan.csv", text) == {("n01", 0): ("leaf", "GE1/0/1")}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ('n01,0,leaf,GE1,"new\nn01,1,leaf,GE2,\n', "line 2: a quote is never closed"),
        ('n01,0,leaf,GE1,\nn01,1,leaf,GE2,"new', "line 3: a quote is never closed"),
        ("n01,0,leaf,1月2日,\n", "looks like a date"),
        ("n01,0,leaf,Jan-49,\n", "looks like a date"),
    ],
)
def test_a_plan_that_would_lose_rows_or_ports(rows, cause):
    with pytest.raises(Refusal, match=cause):
        parse_plan("plan.csv", f"host,npu,switch,port,note\n{rows}")


def test_a_nodes_description_cannot_break_its_line():
    text = fabric_text([("leaf", "n01 a\u2028[b")])
    assert [end[1] for end in ibnetdiscover.parse("a", text)["ends"]] == ["n01 a\u2028[b"]


@pytest.mark.parametrize("pattern", ["10.0.0.1-9", "10.0.0.1~10.0.0.9", "10.0.0.1\u201310.0.0.9"])
def test_a_mistyped_range_is_not_one_host(pattern):
    assert "plain hyphen" in ranges.mistyped(pattern)
    assert [ranges.mistyped(name) for name in ("10.0.0.1-10.0.0.9", "10.0.0.1", "10.0.0.1-a")] == [None] * 3


def test_a_comment_after_a_range_holds_no_expression():
    assert ranges.expand('a="x #{index}" b={index} # see {wiki}', "10.0.0.1", 2) == 'a="x #2" b=2'


@pytest.mark.parametrize("separator", [COMMA, ";", " "])
def test_another_separator_in_deviceip_is_named(separator):
    with pytest.raises(Refusal, match=f"deviceip holds {separator!r}"):
        deployer.ports({"deviceip": f"10.0.0.1{separator}10.0.0.2", "netmask": "24"}, [0, 1])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('["mlx5_1"]', "mlx5_1"),
        (" mlx5_1, mlx5_0\n", "mlx5_0,mlx5_1"),
        ('{"min_rate_gbps": "1"}', "mlx5_0,mlx5_1"),
        ("all ", "mlx5_0,mlx5_1"),
        (" ", "mlx5_0,mlx5_1"),
        ("[ ]", None),
    ],
)
def test_transport_devices_as_text(lab, text, expected):
    host = lab(hcas=2)
    assert write_transport(host, transport_devices=text)["problems"] == []
    assert environment_of(host).get("MC_TE_FILTERS") == expected


def test_text_that_only_starts_like_json_is_named(lab):
    assert "starts like JSON" in write_transport(lab(hcas=1), transport_devices="[mlx5_0]")["problems"][0]


@pytest.mark.parametrize("devices", [[1], {"n01": [1]}, None])
def test_a_jobs_devices_as_text(lab, devices):
    host = probe(lab("A2", cards=[0, 1]))
    assert generate([host], json.dumps(devices) if devices else "") == generate([host], devices)
