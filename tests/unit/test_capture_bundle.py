"""A host is captured, and the lab replays the bundle."""

import ipaddress
import json
import re
import subprocess
from pathlib import Path

import pytest

from plugins.module_utils._capture import outputs
from plugins.module_utils._capture.addresses import Addresses
from plugins.module_utils._capture.bundle import capture
from plugins.module_utils._capture.names import Names
from plugins.module_utils._npu.smi_output import parse_overview
from plugins.plugin_utils._capture.rename import renamed
from tests.conftest import CAPTURES
from tests.lab import faults
from tests.lab.products import PRODUCTS
from tests.lab.replay import NAME, replay
from tests.support import ENV_FILE, ROOTINFO, build_report, npu_facts, probe, runner, write_cdi, write_transport

pytestmark = pytest.mark.slow

HOST = "quokka-07"
SOURCE_PORTS = "/etc/npufleet/MultiQpSrcPort.cfg"
# What may differ in the facts: addresses, names, and what follows from a name.
REPLACED = re.compile(r"(\d+\.){3}\d+|[0-9a-f]*(:[0-9a-f]*){2,}|[0-9a-f]{32}|quokka-07|wombatleaf-\d+")
WORD = re.compile(r"[\w.:-]+")


def bundle_of(host, timeout=30, health=False):
    options = {"root": str(host.root), "source": "auto", "timeout": timeout, "tent_file": None, "ucx_prefix": None}
    bundle = capture(runner(host, timeout), {**options, "names": [host.name], "health": health})
    return json.loads(json.dumps(renamed(bundle, host.name)))


def differences(old, new, key=None):
    """Pairs of words. All else must be equal."""
    if isinstance(old, dict):
        assert list(old) == list(new)
        return set().union(*(differences(old[name], new[name], name) for name in old))
    if isinstance(old, list):
        assert len(old) == len(new)
        # The host's own addresses are sorted, and its GIDs show them again.
        return set() if key == "addresses" else set().union(*map(differences, old, new))
    if not isinstance(old, str):
        assert old == new
        return set()
    assert WORD.sub("w", old) == WORD.sub("w", new)
    return {pair for pair in zip(WORD.findall(old), WORD.findall(new), strict=True) if pair[0] != pair[1]}


def canonical(word):
    return ipaddress.ip_address(word) if "::" in word or word.count(":") == 7 else word


def seen(host):
    """The facts, and the gate's findings."""
    probed = probe(host)
    found = sorted((one["rule"], one["severity"], one["message"]) for one in build_report([probed])["findings"])
    return [probed.npu, probed.rdma, probed.system], found


@pytest.mark.parametrize("source", [pytest.param("dcmi", marks=pytest.mark.compiler), "npu-smi"])
@pytest.mark.parametrize("product", PRODUCTS)
def test_a_replay_gives_the_same_facts_and_findings(lab, tmp_path, product, source):
    own = {"310P": {}, "A3": {"super_pod": 7, "addressed": True}, "A5": {"rootinfo": True}}
    host = lab(
        product,
        HOST,
        {"alarm": 1, "hca_down": "mlx5_1"},
        cards=[0, 1],
        dcmi=source == "dcmi",
        rack="wombat",
        hcas=[{}, {"addresses": ["10.101.0.17", "fd12:3456::17"], "bond": ["ens8", "ens9"]}],
        runtimes={"dockerd": "26.1.4", "containerd": "1.7.20"},
        ucx={"version": "1.18.0"},
        **own.get(product, {"addressed": True}),
    )
    before = host.fingerprint()
    bundle = bundle_of(host)
    assert host.fingerprint() == before
    replayed = replay(bundle, tmp_path / "replay")[NAME]

    (original, expected), (facts, found) = seen(host), seen(replayed)
    assert original[0]["source"] == source
    pairs = differences(original, facts)
    olds = {old for old, _ in pairs}
    values = {tuple(map(canonical, pair)) for pair in pairs}
    assert len(dict(values)) == len(set(dict(values).values())) == len(values), "one value has one stand-in"
    assert [old for old in olds if not REPLACED.fullmatch(old)] == []
    assert olds >= {HOST, "10.100.0.17", "fd12:3456::17", "0a7f:bc12:45ef:d23b"}
    assert olds.isdisjoint(WORD.findall(json.dumps(bundle)))
    assert found == expected
    assert {"npu-health", "rdma-port-down"} <= {rule for rule, _, _ in found}


@pytest.mark.parametrize(
    "planted",
    [
        {},
        {"edited": [SOURCE_PORTS, "=", "=50000,"]},
        {"stale_address": 1, "link_down": [0]},
        {"unreachable_target": 1, "hccn_line": "address_0=10.20.0.300"},
        {"chip_off_driver": 1, "old_ranktable": True},
        {"rival_cdi_spec": "/var/run/cdi/ascend.json", "writable": "/usr/local/Ascend", "listener": 60001},
        {"no_driver": True},
        pytest.param({"dcmi": "crashes"}, marks=pytest.mark.compiler),
        pytest.param({"dcmi": -8005}, marks=pytest.mark.compiler),
    ],
    ids=lambda planted: "-".join(planted) or "sound",
)
def test_a_converged_host_keeps_its_findings(lab, tmp_path, planted):
    host = lab("A2", HOST, cards=[0, 1], addressed=True, hcas=2, ucx={"version": "1.18.0"})
    write_cdi(host)
    write_transport(host, transport_devices="mlx5_1")
    write_transport(host, advance=True)
    faults.plant(host, planted)
    replayed = replay(bundle_of(host), tmp_path / "replay")[NAME]
    found = seen(replayed)[1]
    assert found == seen(host)[1]
    assert bool(found) == bool(planted)
    assert replayed.read(SOURCE_PORTS) != host.read(SOURCE_PORTS)
    assert replayed.read(ENV_FILE) != host.read(ENV_FILE)


DAEMON = "/etc/docker/daemon.json"
CRI = '[plugins."io.containerd.grpc.v1.cri"]'


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (
            "/etc/profile.d/site.sh",
            "\ufeff\nexport KEY=hunter2 HCCL_RDMA_TC=132 HCCL_RDMA_SL='4'; NCCL_IB_HCA=mlx5_0\r\n",
        ),
        ("/etc/profile.d/site.sh", "HCCL_RDMA_TC=132 hunter2\nHCCL_RDMA_SL=$(hunter2)\nexport UCX_NET_DEVICES=all"),
        ("/etc/profile.d/site.sh", """export MC_TENT_CONF='{"a": "hunter2", "topology/rdma_blacklist": ["mlx5_0"]}'"""),
        ("/etc/environment", '\nMC_TENT_CONF={"a": "hunter2", "topology": {"rdma_whitelist": ["mlx5_0"]}}\n'),
        ("/etc/containerd/config.toml", f'version = 2\n{CRI}\nkey = "hunter2"\nenable_cdi = true\n'),
        ("/etc/containerd/config.toml", 'version = 2\nplugins."io.containerd.grpc.v1.cri".key = "hunter2"\n'),
        ("/etc/containerd/config.toml", "version = 2\n\nkey hunter2\n"),
        ("/etc/ucx/ucx.conf", "KEY=hunter2\0"),
        (DAEMON, '{"features": {"cdi": false}, "key": "hunter2", "features": {"key": "hunter2"}}'),
        (DAEMON, '{"features": {"cdi": true, "cdi": false}, "key": "hunter2"}'),
        (DAEMON, '{"features": {"cdi": null}, "key": "hunter2"}'),
        (DAEMON, '{"features/cdi": true, "key": "hunter2"}'),
        (DAEMON, '{"features": ["hunter2"]}'),
    ],
)
def test_a_file_that_is_cut_down_gives_the_same_facts(lab, tmp_path, path, text):
    host = lab(hcas=1, runtimes={"containerd": "1.7.20", "dockerd": "28.3.0"}, ucx={"version": "1.18.0"})

    def facts(one):
        system = probe(one).system
        return system["transport"], system["runtimes"], system["errors"]

    without = facts(host)
    host.write(path, text)
    bundle = bundle_of(host)
    assert facts(replay(bundle, tmp_path / "replay")[NAME]) == facts(host) != without
    assert "hunter2" not in json.dumps(bundle)


def test_a_path_that_cannot_be_read_is_named_and_the_rest_is_captured(lab):
    host = lab("A2", cards=[0], dcmi=False)
    host.link(ROOTINFO, ROOTINFO)
    bundle = bundle_of(host)
    assert bundle["unreadable"] == {ROOTINFO: f"{ROOTINFO} is a loop of symbolic links"}
    assert "/dev/davinci0" in bundle["entries"]


def test_a_hung_tool_hangs_in_the_replay(lab, tmp_path):
    host = lab("A2", cards=[0], dcmi=False)
    host.misbehave("-link -g", "hang")
    replayed = replay(bundle_of(host, timeout=2), tmp_path / "replay")[NAME]
    assert [error["why"] for error in npu_facts(replayed, timeout=2)["errors"]] == [
        "`hccn_tool -i 0 -link -g` did not answer within 2 s"
    ]


def test_no_identifying_value_is_left(lab, monkeypatch):
    runtimes = {"dockerd": "26.1.4", "containerd": "1.7.20", "podman": "5.0.0"}
    hcas = [{"addresses": ["172.29.41.17", "fd12:3456:789a::17"]}]
    host = lab("A2", HOST, cards=[0], addressed=True, dcmi=False, hcas=hcas, runtimes=runtimes, ucx={"version": "1.18"})
    host.hccn_tool("-i 0 -gateway -s gateway 10.20.0.1")
    with host.changing_chip(0) as chip:
        chip["pids"] = [4242]
    spec = {"kind": "huawei.com/npu", "containerEdits": {"env": ["TOKEN=hunter2"], "hooks": [{"args": ["hunter2"]}]}}
    files = {
        "/etc/hostname": f"{HOST}.numbat.example\n",
        "/etc/hccn.conf": host.read("/etc/hccn.conf") + "# ask hunter2\naddress_9=192.168.77.5\n",
        ROOTINFO: '{"server_list": [{"server_id": "hunter2", "host_ip": "172.29.41.17"',
        "/etc/docker/daemon.json": '{"proxies": {"http-proxy": "http://u:hunter2@p"}, "features": {"cdi": true}}',
        "/etc/containerd/config.toml": 'version = 2\n[plugins."io.containerd.grpc.v1.cri".auth]\npassword = "hunter2"',
        "/etc/containers/containers.conf": '[engine]\nenv = ["KEY=hunter2"]\n',
        "/etc/environment": "KEY=hunter2\nHCCL_IF_IP=172.29.41.17 # hunter2\nMC_TENT_CONF=/home/dunnart/tent.json\n",
        "/etc/profile.d/site.sh": "export HCCL_RDMA_TC=132; export KEY=hunter2\n",
        "/home/dunnart/tent.json": '{"redis_password": "hunter2", "topology": {"rdma_whitelist": ["mlx5_0"]}}',
        "/etc/ucx/ucx.conf": "# hunter2\n",
        "/etc/cdi/site.json": json.dumps(spec),
        "/etc/cdi/other.yaml": "kind: example.com/hunter2\n",
        "/proc/4242/comm": "hunter2\n",
        "/proc/4242/environ": "KEY=hunter2",
        "/proc/net/tcp": "sl\n0: 11291DAC:0016 0:0 0A 0 0 0 0\n1: 11291DAC:0016 63291DAC:9000 01 0 0 0 0\n",
        "/sys/class/net/enx0c42a1b2c3d4/mtu": "1500\n",
    }
    for path, text in files.items():
        host.write(path, text)
    monkeypatch.setenv("MC_TENT_CONF", '{"redis_password": "hunter2"}')
    board = "\tSerial Number : 102345HUNTER2\n\tVDie ID : 5A1B2C3D 0120F1C4\n\tBoard ID : 0x30\n"
    host.misbehave("-t board", "print", stdout=board)
    lldp = (
        "Chassis ID TLV\n\tMAC: 0c42-a1b2-c3d4\nPort ID TLV\n\tIfname: 400GE1/0/7\nSystem Name TLV\n\twombat-leaf\n"
        f"Port Description TLV\n\tto {HOST}, hunter2\nManagement Address TLV\n\tIPv4: 172.29.41.2\n"
    )
    host.misbehave("-lldp", "print", stdout=lldp)
    host.misbehave("-speed", "print", stderr=f"{HOST.upper()}: no answer from 0C:42:A1:B2:C3:D4\n")

    text = json.dumps(bundle_of(host)).lower()
    names = ("quokka", "numbat", "wombat", "dunnart", "hunter2", "5a1b2c3d", str(host.folder).lower())
    addresses = ("172.29.41.", '"10.20.0.', "=10.20.0.", "192.168.77.5", "ac1d:2911", "291dac", "fd12:3456:789a")
    hardware = ("0c42a1b2c3d4", "0c42-a1b2", "0c:42:a1:b2", "bc12:45ef", "bcff:fe12")
    assert [value for value in (*names, *addresses, *hardware) if value in text] == []
    kept = ("400ge1/0/7", "hccl_rdma_tc=132", "rdma_whitelist", "board id : 0x30", "255.255.255.0", "address_9=")
    assert [value for value in kept if value not in text] == []


def chips_in(text):
    try:
        return parse_overview(text)
    except ValueError:
        return None


@pytest.mark.captures
def test_real_outputs_keep_their_chips_and_versions_and_lose_their_serial_numbers():
    serials = 0
    for path in Path(CAPTURES).glob("npu-smi-*/*"):
        text = path.read_text()
        left = Addresses().replace(outputs.reduced("npu-smi info", text, "", Names([]))[0])
        assert re.findall(r"Version *: *\S+", left) == re.findall(r"Version *: *\S+", text), path
        if path.parent.name == "npu-smi-info":
            assert chips_in(left) == chips_in(text), path
        for serial in re.findall(r"Serial Number *: *(\w{6,})", text):
            serials += 1
            assert serial.lower() not in left.lower(), path
    assert serials


def test_a_subnet_keeps_its_members():
    addresses = Addresses()
    network, inside, outside = map(addresses.replace, ("10.21.16.0/20", "10.21.31.9", "10.21.32.9"))
    subnet = ipaddress.ip_network(network)
    assert (ipaddress.ip_address(inside) in subnet, ipaddress.ip_address(outside) in subnet) == (True, False)
    assert not network.startswith("10.")


FILE = {"type": "file", "mode": "0644", "text": ["written"]}
EMPTY = {"format": "npufleet.ascend.capture", "schema": 1, "entries": {}, "calls": [], "dcmi": {}, "environment": {}}
EMPTY["options"] = dict.fromkeys(("timeout", "tent_file", "ucx_prefix"))


def with_call(function, *arguments):
    call = {"function": function, "arguments": list(arguments), "code": 0}
    return {"entries": {"/lib.so": FILE}, "dcmi": {"library": "/lib.so", "hung": False, "status": 0, "calls": [call]}}


@pytest.mark.parametrize(
    ("change", "refusal"),
    [
        ({"schema": 2}, "not a capture of schema 1"),
        ({"entries": {"/../../../../outside": FILE}}, "not a plain absolute path"),
        ({"entries": {"/a": {"type": "link", "target": "../../../.."}}}, "not a plain absolute path"),
        ({"entries": {"/a": {"type": "link", "target": "/"}, "/a/b": FILE}}, "not in a folder"),
        ({"entries": {"/lib.so": {**FILE, "text": ["\x7fELF"]}}}, "is a program"),
        ({"dcmi": {"library": "/../../../../outside"}}, "not one of its files"),
        ({"environment": {"LD_PRELOAD": "x"}}, "not a transport variable"),
        ({"options": {"tent_file": "{{ 6 * 7 }}"}}, "holds a template"),
        pytest.param(with_call("system"), "does not know", marks=pytest.mark.compiler),
        pytest.param(with_call("dcmi_get_device_health", 0, 0, "01" * 5), "its buffer", marks=pytest.mark.compiler),
    ],
)
def test_a_bad_bundle_is_refused_before_anything_is_written(tmp_path, change, refusal):
    with pytest.raises(ValueError, match=refusal):
        replay({**EMPTY, **change}, tmp_path / "replay")
    assert list(tmp_path.iterdir()) == []


def test_links_and_answers_stay_inside_the_replay(tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    words = f"'; touch {outside}/ran; '$(touch {outside}/ran)"
    entries = {
        "/link": {"type": "link", "target": str(outside)},
        f"{outside}/file": FILE,
        "/tool": {"type": "file", "mode": "4755"},
    }
    calls = [{"program": "/tool", "arguments": [words], "status": 0, "stdout": [words], "stderr": [words]}]
    host = replay({**EMPTY, "entries": entries, "calls": calls}, tmp_path / "replay")[NAME]
    answer = subprocess.run([host.path("/tool"), words], capture_output=True, text=True, timeout=60, check=True)
    assert (answer.stdout, host.read("/link/file"), list(outside.iterdir())) == (words, "written", [])
    assert host.path("/tool").stat().st_mode & 0o7777 == 0o755
