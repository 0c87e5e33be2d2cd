"""gate_codes and gate_log."""

import copy
import gzip
import json
import os
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._host.errors import Refusal
from plugins.plugin_utils._diagnosis import mentions
from plugins.plugin_utils._report import inputs
from plugins.plugin_utils._report.console import summary
from plugins.plugin_utils._report.document import GateRun
from plugins.plugin_utils._rules.catalogue import RULES
from plugins.plugin_utils._rules.codes import CODES
from tests.lab.host import LabHost
from tests.nights import page_text
from tests.support import build_report, findings, probe

INVENTORY = ("n1", "n2", "n12")
CQE = (
    "Execution Error ROCE CQE(EI0013): An error CQE occurred. Local information: server 10.9.0.1, device ID 0,"
    " device IP 10.8.1.1. Peer information: server 10.9.0.2, device ID 0, device IP 10.8.2.0."
)


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder, hosts = tmp_path_factory.mktemp("log") / "n1", []
    model = probe(LabHost.build(folder, product="A2", cards=[0, 1], addressed=True), cdi_state="absent")
    for number in (1, 2):
        own = {"hostname": f"worker-{number}.example.org", "addresses": [f"10.9.0.{number}", "172.17.0.1", "127.0.0.1"]}
        host = replace(model, name=f"n{number}", npu=copy.deepcopy(model.npu), system={**model.system, **own})
        host.npu["hccn_conf"].update(present=False, text=None)
        for key, port in host.ports.items():
            port.update(address=f"10.8.{number}.{key}", ipv6_address=f"fd00::{number}:{key}")
        hosts.append(host)
    return hosts


@pytest.fixture(scope="module")
def search(fleet, tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")

    def found(text, name="job.log"):
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return mentions.search(folder / name, fleet, INVENTORY)

    return found


def test_the_table_names_real_rules_and_gives_each_code_a_meaning_and_a_rule():
    assert {rule for code in CODES.values() for rule in code.rules} - {rule.id for rule in RULES} == set()
    assert {code for rule in RULES for code in rule.codes} == set(CODES)


@pytest.mark.parametrize(
    ("code", "rule"),
    [
        *(("EI0002", "link-flaps"), ("EI0013", "link-optics"), ("EJ0002", "link-down"), ("507011", "npu-health")),
        *(("507015", "npu-memory"), ("507033", "npu-split"), ("507054", "npu-memory"), ("507899", "cann-driver")),
    ],
)
def test_the_codes_of_the_field_cases_lead_to_their_causes(code, rule):
    assert rule in [one.id for one in RULES if code in one.codes]


def test_a_busy_npu_is_named_only_when_a_code_asks_for_it(fleet):
    host = replace(fleet[0], npu=copy.deepcopy(fleet[0].npu))
    host.chips[0]["pids"] = [77]
    asked = (replace(host, settings={**host.settings, "gate_codes": [code]}) for code in ("ej0001", "EI0013"))
    assert [findings(build_report([one])).get("npu-busy") for one in asked] == ["warn", None]


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("EI0002: [PID: 507011] 2027-01-15-02:00:00.507015 The wait timed out", ["EI0002"]),
        ("NPU function error: c10_npu::SetDevice(device), error code is 507033\nEL0003: x", ["507033", "EL0003"]),
        ("runtime result = 507899. ACL stream synchronize failed, error code:507054", ["507899", "507054"]),
        ("acl.rt.set_device failed ret=507033错误, 错误码：507011", ["507033", "507011"]),  # noqa: RUF001
        ("dcmi module initialize failed. ret is -8005", ["-8005"]),
        ("listen on ip[10.8.1.0] and specific port[16666] fail.", ["16666"]),
        ("\x1b[31mEJ0002\x1b[0m\r\n", ["EJ0002"]),
        ('{"log":"failed\\nEI0006: Getting socket times out\\n"}', ["EI0006"]),
        ("\0\0\0EI0006", ["EI0006"]),
        ("step 507011 loss 0.507015 error 507033.5 ret=5070331 port 16666 is open, code 8005, id 9e39007a", []),
        ("n1 507011", ["507011"]),
        ("[ERROR] HCCL(507011,python) [507015] plog-507033_2027.log read 507054 bytes, hash ab507899", []),
        ("EZ9999: error code is 123456", []),
    ],
)
def test_a_code_is_found_only_where_it_is_one(search, text, codes):
    assert search(text)["codes"] == codes


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (CQE, [("n1", [1], []), ("n2", [0], [])]),
        ("[ERROR] Cluster Exception Location[IP/ID]:[10.9.0.2/1]", [("n2", [1], [])]),
        ("[ERROR] srcRank (server 10.9.0.1, device ID 1) fails to connect", [("n1", [1], [])]),
        ("[ERROR] cqe err status[12], ip:[FD00:0::2:1]", [("n2", [1], [])]),
        ("connect to 10.9.0.2:60000 timed out on 10.9.0.2/24", [("n2", [], [])]),
        ("worker-1: TsdOpen failed. devId=5", [("n1", [], [5])]),
        ("srun: error: N12: task 3 was killed", [("n12", [], [])]),
        ('{"log":"failed on\\nn2: error"}', [("n2", [], [])]),
        ("[ERROR] (PID:7, Device:3, RankID:-1) ERR00100", [(None, [], [3])]),
        ("[INFO] n1 uses 10.8.1.0 as device 0", []),
        ("error from 172.17.0.1, 127.0.0.1, 110.8.1.0, 10.8.1.01.2, n123 and Device:-1", []),
    ],
)
def test_hosts_and_devices_count_in_lines_of_trouble(search, text, named):
    assert [tuple(entry.values()) for entry in search(text)["hosts"]] == named


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "big5", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("gap", [" ", ""])
def test_a_code_and_its_host_are_found_in_any_encoding(search, encoding, gap):
    words = "設備失敗 錯誤碼" if encoding == "big5" else "设备失败 错误码"
    log = search(f"n1 {words}{gap}507011\r\n".encode(encoding))
    assert (log["codes"], log["hosts"][0]["host"]) == (["507011"], "n1")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    "text",
    ["\x1b[31mEI0006", '{"log":"\\u001b[31mEI0006"}', "\x1b[38:5:196mEI0006", "EI\x1b(B\x1b[m0006", "#033[1mEI0006"],
)
def test_a_code_is_found_among_colours(search, text, encoding):
    assert search(text.encode(encoding))["codes"] == ["EI0006"]


def test_a_compressed_log_is_read_within_the_limit_and_a_damaged_one_is_refused(search):
    packed = gzip.compress(CQE.encode())
    assert search(packed, "job.log.gz")["codes"] == ["EI0013"]
    bomb = gzip.compress(b"x" * (1 << 20)) * (mentions.MAX_MIB + 1)
    for data, cause in ((packed[:-9], "not a whole gz file"), (bomb, "more than 64 MiB")):
        with pytest.raises(Refusal, match=f"gate_log: .*job.log.gz: .*{cause}"):
            search(data, "job.log.gz")


def test_the_culprit_is_named_and_not_only_those_who_complain(fleet, search):
    lost = (
        "n1: Cluster Exception Location[IP/ID]:[{}/1], Discoverer:[10.9.0.1/0], ExceptionType:[Heartbeat Lost Occurred]"
    )
    lines = build_report(fleet, GateRun(log=search(lost.format("10.9.0.2"))))["explanations"]
    assert lines[2].startswith("By that log alone, the culprit is n2 chip 1: it fell silent")
    assert search(lost.format("203.0.113.9"))["culprit"] is None


def test_a_log_leads_to_the_finding_on_its_host_and_keeps_its_secrets(fleet, tmp_path):
    hosts = [replace(host, npu=copy.deepcopy(host.npu)) for host in fleet]
    hosts[0].ports[0]["net_health"] = "Receive timeout"
    hosts[1].ports[0]["link"] = "DOWN"
    hosts[1].chips[0]["pids"] = [77]
    path = tmp_path / "job.log"
    path.write_bytes(b"\xff\xfe\x80 error EI0013 HF_TOKEN=hunter2 ip 10.8.2.0 203.0.113.9\nn12: ret is -8020 hunter2")
    report = build_report(hosts, GateRun(log=inputs.add_log(hosts, str(path), INVENTORY)))
    lines = summary(report, "")
    assert (lines[1].startswith("EI0013 may be explained by link-down"), report["findings"][0]["hosts"]) == (
        True,
        ["n2"],
    )
    assert lines[3:5] == ["The errors in gate_log name n2 (NPU 0), n12", "Of these hosts, not in this run: n12"]
    assert lines[5].startswith("Findings on these hosts: link-down on n2")
    assert (f"EI0013 means that {CODES['EI0013'].meaning}" in lines, findings(report)["npu-busy"]) == (True, "warn")
    written = json.dumps(report) + page_text(report, hosts)
    assert ("hunter2" in written, "203.0.113.9" in written) == (False, False)


def test_a_log_without_a_code_says_so(fleet, search):
    assert build_report(fleet, GateRun(log=search("")))["explanations"] == [
        "gate_log holds no code that the gate knows",
        "The errors in gate_log name no host",
    ]


def test_a_log_that_is_absent_too_large_or_a_pipe_is_refused(tmp_path):
    with (tmp_path / "large").open("wb") as stream:
        stream.truncate((mentions.MAX_MIB << 20) + 1)
    os.mkfifo(tmp_path / "pipe")
    for name, cause in {"absent": "there is no file", "large": "at most 64 MiB", "pipe": "is not a file"}.items():
        with pytest.raises(Refusal, match=f"gate_log: .*{cause}"):
            mentions.log_at(str(tmp_path / name))


@given(st.lists(st.sampled_from(["error ", "code ", "device ", "n1", "10.9.0.1", "/", ":", "1", "\n"]) | st.text()))
def test_any_text_gives_only_our_own_words(search, pieces):
    log = search("".join(pieces))
    assert set(log["codes"]) <= set(CODES)
    assert {entry["host"] for entry in log["hosts"]} <= {*INVENTORY, None}
