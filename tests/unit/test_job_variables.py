"""Variables that kill or slow a job, on one host and among peers."""

import copy
import json
from threading import Event

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._host.errors import Gaps
from plugins.module_utils._host.files import HostFiles
from plugins.module_utils._transport import job_files
from plugins.module_utils._transport.environment import NAMES
from plugins.plugin_utils._fleet.host import Host
from plugins.plugin_utils._rules import variables
from plugins.plugin_utils._rules.judgement import Judgement
from tests.lab.host import LabHost
from tests.support import evidence, probe

VARIABLE_RULES = {"variable-whitelist", "peer-variable"}
RULES = [rule for rule in variables.RULES.rules if rule.id in (*VARIABLE_RULES, "variable-value")]


def judged(*hosts):
    judgement = Judgement(hosts, RULES)
    return {"findings": judgement.findings, "left_out": judgement.left_out}


def blamed(*hosts):
    return [(found["rule"], found["hosts"]) for found in judged(*hosts)["findings"]]


@pytest.fixture(scope="module")
def a3(tmp_path_factory):
    host = LabHost.build(tmp_path_factory.mktemp("a3") / "n01", product="A3", cards=[0], super_pod=1, ports=False)
    return probe(host, probe_health=True)


def setting(host, name="n01", **values):
    assert set(values) <= set(NAMES)
    host = Host.from_record(name, copy.deepcopy(host.record()), host.settings)
    host.system["transport"]["environment"] = {key: {"value": value, "place": "x"} for key, value in values.items()}
    return host


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("HCCL_BUFFSIZE", "2048", "200M"),
        ("HCCL_BUFFSIZE", "1", "0"),
        ("HCCL_EXEC_TIMEOUT", "0.05", "30m"),
        ("HCCL_RDMA_TIMEOUT", "20", "22"),
        ("HCCL_MULTI_QP_THRESHOLD", "8192", "0"),
        ("HCCL_DETERMINISTIC", "True", "1"),
        ("HCCL_OP_EXPANSION_MODE", "AI_CPU", "aiv"),
        ("HCCL_SOCKET_FAMILY", "AF_INET6", "ipv4"),
        ("HCCL_OP_RETRY_ENABLE", "L0:0, L1:1, L2:1", "1"),
        ("HCCL_OP_RETRY_PARAMS", "MaxCnt:3, HoldTime:5000, IntervalTime:1000", "MaxCnt:3"),
        ("HCCL_DEBUG_CONFIG", "^ALG,task", "all"),
        ("HCCL_INTER_HCCS_DISABLE", "FALSE", "0"),
        ("HCCL_WHITELIST_DISABLE", "1", "true"),
        ("HCCL_NPU_SOCKET_PORT_RANGE", "61000,61050-61100", "61000:61050"),
        ("HCCL_HOST_SOCKET_PORT_RANGE", "auto", "any"),
        ("TASK_QUEUE_ENABLE", "2", "3"),
        ("TASK_QUEUE_ENABLE", "1", "0"),
        ("ASCEND_LAUNCH_BLOCKING", "0", "1"),
        ("ASCEND_GLOBAL_LOG_LEVEL", "3", "0"),
    ],
)
def test_a_value_that_kills_or_slows_jobs_warns(a3, name, good, bad):
    assert blamed(setting(a3, **{name: good})) == []
    assert f"{name}={bad}" in evidence(judged(setting(a3, **{name: bad})), "variable-value")


def test_only_one_kind_of_link_within_a_host_may_be_on(a3):
    assert blamed(setting(a3, HCCL_INTRA_PCIE_ENABLE="0", HCCL_INTRA_ROCE_ENABLE="1")) == []
    assert blamed(setting(a3, HCCL_INTRA_PCIE_ENABLE="1", HCCL_INTRA_ROCE_ENABLE="1")) == [("variable-value", ["n01"])]


@given(name=st.sampled_from(NAMES), value=st.text())
def test_no_value_breaks_a_rule(a3, name, value):
    assert {found["severity"] for found in judged(setting(a3, **{name: value}))["findings"]} <= {"warn"}


@pytest.mark.parametrize(
    ("lines", "text", "warns", "is_left_out"),
    [
        ("DISABLE=0", '{"host_ip": ["10.100.0.11", "10.100.0.12"]}', False, False),
        ("DISABLE=0", '{"host_ip": ["10.100.0.12"]}', True, False),
        ("DISABLE=1", '{"host_ip": ["10.100.0.12"]}', False, False),
        ("DISABLE=0\nHCCL_IF_IP=10.101.0.11", '{"host_ip": ["10.100.0.11"]}', True, False),
        ("DISABLE=0", '{"host_ip": ["fd00::1"]}', False, True),
        ("DISABLE=0", "10.100.0.11", False, True),
    ],
)
def test_the_whitelist_holds_the_hosts_address(lab, lines, text, warns, is_left_out):
    host = lab("A2", cards=[0], ports=False, hcas=2)
    host.write("/etc/environment", f"HCCL_WHITELIST_FILE=/srv/allowed\nHCCL_WHITELIST_{lines}\n")
    host.write("/srv/allowed", text)
    report = judged(probe(host))
    assert bool(evidence(report, "variable-whitelist")) == warns
    assert ("variable-whitelist" in str(report["left_out"])) == is_left_out


def test_a_file_that_hangs_is_skipped(tmp_path, monkeypatch):
    released, gaps = Event(), Gaps()
    monkeypatch.setattr(job_files, "_SECONDS", 0.01)
    monkeypatch.setattr(HostFiles, "read", lambda *_: released.wait(30) and None)
    found = job_files.read_job_files(HostFiles(str(tmp_path)), {"RANK_TABLE_FILE": {"value": "/t", "place": ""}}, gaps)
    released.set()
    assert (found, gaps.errors, len(gaps.skipped)) == ({}, [], 1)


@pytest.mark.parametrize(
    ("name", "values", "odd"),
    [
        ("HCCL_NPU_SOCKET_PORT_RANGE", ("auto", "", ""), ["n1"]),
        ("HCCL_NPU_SOCKET_PORT_RANGE", ("auto", "61000", "62000"), []),
        ("NCCL_HOSTID", ("a", "a", "b"), ["n1", "n2"]),
        ("NCCL_HOSTID", ("a", "b", ""), []),
        ("HCCL_LOGIC_SUPERPOD_ID", ("a", "a", "a"), ["n3"]),
        ("HCCL_LOGIC_SUPERPOD_ID", ("a", "b", "c"), []),
    ],
)
def test_variables_among_peers(a3, name, values, odd):
    hosts = [setting(a3, f"n{number}", **{name: value}) for number, value in enumerate(values, 1)]
    for chip in hosts[2].chips.values():
        chip["super_pod"]["id"] += 1
    assert blamed(*hosts) == [("peer-variable", odd)] * bool(odd)


@pytest.mark.parametrize(
    ("servers", "odd"), [(("abc", "abc", "abc"), []), (("abc", "abc", "abd"), ["n3"]), (("ab", "ab", "c"), [])]
)
def test_a_ranktable_that_differs_warns_unless_it_is_another_jobs(lab, servers, odd):
    hosts = [lab("A2", f"n{number}", cards=[0], ports=False) for number in (1, 2, 3)]
    for indent, (host, names) in enumerate(zip(hosts, servers, strict=True)):
        host.write("/etc/environment", "RANK_TABLE_FILE=/srv/table.json\n")
        host.write(
            "/srv/table.json", json.dumps({"server_list": [{"server_id": name} for name in names]}, indent=indent)
        )
    assert blamed(*map(probe, hosts)) == [("peer-variable", odd)] * bool(odd)
