"""Damaged input ends in a finding or in the reader's own error, and never in another exception.

The examples are the same at each run. For new ones, and fifty times as many:

    NPUFLEET_FUZZ=50 .build/venv/bin/pytest tests/unit/test_fuzz.py
"""

import json
import os
import re
import tomllib
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.module_utils._hccn import conf
from plugins.module_utils._host.edits import json_text
from plugins.module_utils._host.errors import Refusal
from plugins.module_utils._host.tools import Runner
from plugins.module_utils._runtimes.toml_text import Toml
from plugins.module_utils._topology import ibnetdiscover
from plugins.plugin_utils._cdi import specs
from plugins.plugin_utils._fabric.cabling_plan import parse_plan
from plugins.plugin_utils._fleet.host import Host
from plugins.plugin_utils._inventory import ranges
from plugins.plugin_utils._ranktable import live, validation
from plugins.plugin_utils._ranktable.job_table import generate
from plugins.plugin_utils._snapshot import format as snapshot
from tests import support
from tests.lab.host import LabHost

pytestmark = pytest.mark.slow

# What has broken one parser or another.
ODD = (
    *"\0\r\n\t \"'\\[]{},:=#|/.-²٣\ufeff\u2028\x85数",
    *("", "-1", "999", "1e999", "NaN", "null", "true", "[]", "{}", '"\\ud800"', '"\\u0000"', "9" * 5000),
    *(
        "[" * 600 + "]" * 600,
        "&a [*a]",
        '"\\Uffffffff"',
        "<<",
        "'" * 3,
        "!!int ''",
        "!!bool x",
        "!!timestamp x",
        "2027-13-45",
        "0x" + "f" * 4000,
    ),
)
EDITS = st.lists(st.tuples(st.integers(0, 9999), st.integers(0, 2), st.sampled_from(ODD)), min_size=1, max_size=3)
CRI = "io.containerd.grpc.v1.cri"
SITE_FILES = {
    "/etc/docker/daemon.json": '{"features": {"cdi": false}, "cdi-spec-dirs": ["/opt/cdi"], "mtu": 1500}',
    "/etc/containerd/config.toml": f'version = 2\nimports = ["a/*.toml"]\n[plugins."{CRI}"]\ncdi_spec_dirs = ["/a"]\n',
    "/etc/environment": 'MC_TENT_CONF="/etc/tent.json"\nHCCL_RDMA_QPS_PER_CONNECTION=4\nNCCL_IB_HCA=mlx5_0:1\n',
    "/etc/profile.d/site.sh": "export UCX_NET_DEVICES='mlx5_[0-0]:1' # ours\nHCCL_RDMA_TC=132\n",
    "/etc/tent.json": '{"topology": {"rdma_whitelist": ["mlx5_0"], "priority_matrix": {"cpu:0": [[], []]}}, "a": 1}',
}
FILES = (
    *SITE_FILES,
    *("/etc/hccn.conf", "/etc/ucx/ucx.conf", "/etc/ascend_install.info", "/usr/local/Ascend/driver/version.info"),
    *(support.ENV_FILE, support.NPU_SPEC, "/etc/npufleet/transport-state.json", "/etc/npufleet/tent.json"),
)
PORT = {"physical_id": 0, "address": "10.9.0.5/24", "gateway": "10.9.0.1", "pfc": [4], "dscp_to_tc": {"33": 2}}
TOML = (
    f'version = 2 # ours\nimports = [\n  "a", # [b]\n]\nnote = """\n[plugins."{CRI}"]\n"""\n[plugins]\n'
    f"  [plugins.'{CRI}'] # CRI\n  enable_cdi = false\n  x = {{a = [[1], 2]}}\n[[m]]\n[m.n]\na.b = 1\n[[m]]\n[m.n]\n"
)
HCCN_CONF = (
    "# rack 3\naddress_0=10.9.0.5\nnetmask_0=255.255.255.0\ndscp_tc_0=33:2,\nip_rule_0=add from 10.9.0.5 table 100\n"
    "ip_route_0=add 0.0.0.0/0 via 10.9.0.1 dev eth0 table 100\n"
)
FABRIC = (
    'Switch\t2 "S-0a"\t# "leaf" lid 1\n[1]\t"H-01"[1](01)\t# "n01 mlx5_0" lid 3\n[2]\t"S-0b"[1]\t# "spine" lid 2\n\n'
    'Switch\t1 "S-0b"\t# "spine" lid 2\n[1]\t"S-0a"[2]\t# "leaf" lid 1\n\nCa\t1 "H-01"\n[1](01)\t"S-0a"[1]\n'
)
NOW = datetime(2027, 1, 15, tzinfo=UTC)

LONGER = int(os.environ.get("NPUFLEET_FUZZ", "0"))


def examples(count):
    return settings(max_examples=count * (LONGER or 1), derandomize=not LONGER)


def damaged(text, edits):
    """Each edit puts something odd in place of up to two words or signs."""
    tokens = re.findall(r'"[\w/.-]*"|\w+| +|-+|=+|.', text, re.DOTALL)
    for position, length, odd in edits:
        at = position % (len(tokens) + 1)
        tokens[at : at + length] = [odd]
    return "".join(tokens)


class Hosts:
    """No dataclass, whose every field a failure would print."""

    def __init__(self, a3, a5, answers):
        self.a3, self.a5, self.answers = a3, a5, answers
        # Those of a sound host. Damage brings further ones.
        self.commands = sorted(answers)


@pytest.fixture(scope="module")
def hosts(tmp_path_factory):
    """Converged hosts whose tools' answers are remembered, so that an example costs no process."""
    answers, launch = {}, Runner.launch

    def remembering(runner, argv, *rest):
        if tuple(argv) not in answers:
            answers[tuple(argv)] = launch(runner, argv, *rest)
        return answers[tuple(argv)]

    software = {"runtimes": {"dockerd": "26.1.4", "containerd": "1.7.20"}, "ucx": {"version": "1.22.0"}, "dcmi": False}
    folder = tmp_path_factory.mktemp("fuzz")
    a3 = LabHost.build(folder / "n01", product="A3", cards=[0], hcas=1, addressed=True, super_pod=1, **software)
    a5 = LabHost.build(folder / "n02", product="A5", cards=[0], rootinfo=True, dcmi=False)
    for path, text in SITE_FILES.items():
        a3.write(path, text)
    support.configure_ports(a3, PORT)
    support.write_cdi(a3)
    support.write_transport(a3)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Runner, "launch", remembering)
        support.gate(a3, a5)
        judge_and_plan(a3)
        yield Hosts(a3, a5, answers)


def judge_and_plan(host):
    report = support.gate(host)
    assert json.loads(json_text(report).encode())["verdict"] in ("pass", "fail")
    with suppress(Refusal):
        support.configure_ports(host, {**PORT, "address": "10.9.0.6/24"}, check_mode=True)


@pytest.mark.parametrize("path", [*FILES, support.ROOTINFO])
@examples(6)
@given(edits=EDITS)
def test_a_damaged_file_of_a_host(hosts, path, edits):
    host = hosts.a5 if path == support.ROOTINFO else hosts.a3
    original = host.read(path)
    host.write(path, damaged(original, edits))
    try:
        judge_and_plan(host)
    finally:
        host.write(path, original)


@examples(80)
@given(choice=st.integers(0, 9999), edits=EDITS)
def test_a_damaged_answer_of_a_tool(hosts, choice, edits):
    a3, a5, answers = hosts.a3, hosts.a5, hosts.answers
    argv = hosts.commands[choice % len(hosts.commands)]
    original = answers[argv]
    answers[argv] = replace(original, stdout=damaged(original.stdout, edits))
    try:
        judge_and_plan(a3 if argv[0].startswith(str(a3.root)) else a5)
    finally:
        answers[argv] = original


@examples(300)
@given(edits=EDITS)
def test_toml_is_read_and_edited_as_a_real_parser_reads_it(edits):
    text, table = damaged(TOML, edits), ("plugins", CRI)
    try:
        expected = tomllib.loads(text)
    except (ValueError, RecursionError):
        expected = None
    try:
        toml = Toml("a.toml", text)
    except Refusal as error:
        assert expected is None or "limit" in str(error)  # noqa: PT017
        return
    if expected is not None and not toml.defines_inline(table):
        expected.setdefault("plugins", {}).setdefault(CRI, {})["enable_cdi"] = True
        assert tomllib.loads(toml.with_value(table, "enable_cdi", "true").text) == expected


@examples(200)
@given(edits=EDITS, is_json=st.booleans())
def test_a_damaged_cdi_spec(edits, is_json):
    spec = specs.document("huawei.com/npu", {"0": ["/dev/davinci0"]}, ["A=1"], [], [specs.mount("/a")])
    text = damaged(json.dumps(spec) if is_json else yaml.safe_dump(spec), edits)
    found = {"path": "a.json" if is_json else "a.yaml", "text": text, "missing_paths": []}
    (read,) = specs.specs_of(Host("n01", system={"cdi_specs": [found]})).values()
    shown = json_text([read.defect, read.kind, read.names, read.mounts, read.environment, sorted(read.node_paths())])
    assert len(shown.encode()) < 3 * len(text) + 500


@examples(200)
@given(edits=EDITS)
def test_mending_a_damaged_hccn_conf_sets_the_values_and_settles(edits):
    wanted = {"address": "10.9.0.6", "netmask": "255.255.255.0", "mtu": 4200}
    text = damaged(HCCN_CONF, edits)
    assert all(1 <= flaw.line <= text.count("\n") + 1 for flaw in conf.flaws(text))
    mended = conf.render(text, {0: wanted})
    assert wanted.items() <= conf.stored_values(mended)[0].items()
    assert conf.render(mended, {0: wanted}) == mended


@examples(200)
@given(edits=EDITS)
def test_a_damaged_fabric(edits):
    try:
        fabric = ibnetdiscover.parse("fabric.txt", damaged(FABRIC, edits))
    except Refusal as error:
        assert re.fullmatch(r"fabric\.txt.{,400}", str(error))  # noqa: PT017
    else:
        peers = {peer for peers in fabric["switches"].values() for peer in peers}
        assert peers | {switch for _, _, switch in fabric["ends"]} <= set(fabric["switches"])


@pytest.fixture(scope="module")
def job_tables(hosts):
    probed = support.probe(hosts.a3)
    return probed, [json.dumps(generate([probed], None, version)) for version in ("1.0", "1.2")]


@examples(100)
@given(choice=st.integers(0, 1), edits=EDITS)
def test_a_damaged_job_table(job_tables, choice, edits):
    host, texts = job_tables
    try:
        table = validation.parse(damaged(texts[choice], edits))
    except Refusal as error:
        problems = [str(error)]
    else:
        problems = live.job_mismatches(table, [host])
    assert all(len(problem.encode()) < 1000 for problem in problems)


def refusal(read):
    """The message of a refusal, which the caller checks."""
    try:
        read()
    except Refusal as error:
        return str(error)
    return None


@examples(100)
@given(edits=EDITS)
def test_a_damaged_cabling_plan(edits):
    text = damaged("host,npu,switch,port\nn01,0,leaf1,400GE1/0/1\nn01,1,leaf2,400GE1/0/1\n", edits)
    assert (refusal(lambda: parse_plan("plan.csv", text)) or "plan.csv").startswith("plan.csv")


@examples(100)
@given(edits=EDITS, packed=st.booleans())
def test_a_damaged_snapshot(edits, packed):
    text = snapshot.dump([Host("n01", failure="unreachable")], NOW)

    def read():
        unpacked = snapshot.unpack("a.json", damaged(snapshot.pack(text), edits)) if packed else damaged(text, edits)
        assert snapshot.load("a.json", unpacked)["n01"].record == {"failure": "unreachable"}

    assert (refusal(read) or "a.json").startswith("a.json")


@examples(100)
@given(edits=EDITS)
def test_a_damaged_range_line(edits):
    pattern, _, rest = damaged("10.0.0.1-10.0.0.9 a={ip+'-'+str(int(index/2))} b={index*8-7}", edits).partition(" ")
    if ranges.is_range(pattern):
        with suppress(Refusal):
            assert 2 <= len(ranges.addresses(pattern, 1)) <= ranges.MAX_HOSTS
    assert (refusal(lambda: ranges.expand(rest, "10.0.0.1", 1)) or "a variable").startswith("a variable")
