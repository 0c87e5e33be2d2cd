"""A support bundle has what the vendor asks for and no secret, within its limits, and `repair` saves one in time."""

import base64
import json
import os
import shutil
import stat
import tarfile
import zlib
from pathlib import Path
from types import SimpleNamespace
from unittest import mock
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._host.errors import Refusal
from plugins.module_utils._repair import records
from plugins.module_utils._support import lines
from plugins.module_utils._support.packing import Packer, Piece
from plugins.plugin_utils._rollout.drains.catalogue import DRAINS
from plugins.plugin_utils._support.archive import save_bundle
from tests.lab import faults, ordinary
from tests.lab.host import LabHost
from tests.sequence import LabSequence, Sequence, run_module
from tests.support import probe
from tests.unit.test_repair import A2, RESET, Killed, Site, cure
from tests.unit.test_stored_formats import lost

pytestmark = pytest.mark.slow

SMALL = {"product": "A2", "cards": [0], "addressed": True}
SLOG, BLACK_BOX = "slog/dev-os-0/debug/device-0/device-0_20270101.log", "hisi_logs/device-0/history.log"
RECORD = "[ERROR] TSCH(-1,null):2027-01-01-03:12:07.401.438 "
CRASH = "[2027-01-01-03:12:07.081811] system exception code [0xA8028802]: ModuleName [DRIVER]\n"
PLOG = "/home/ann/ascend/log/debug/plog/plog-41_202701010312.log"
INSTALL_LOG, TOOL_LOG = "/var/log/ascend_seclog/ascend_run_servers.log", "/var/log/nputools_LOG_ERR.log"


class Saved:
    def __init__(self, path):
        with tarfile.open(path) as archive:
            self.members = archive.getmembers()
            self.texts = {it.name.partition("/")[2]: archive.extractfile(it).read().decode() for it in self.members}
        self.contents = json.loads(self.texts["contents.json"])
        self.left_out = {it["source"]: it["why"] for it in self.contents["left_out"]}

    def name(self, end):
        (name,) = (name for name in self.texts if name.endswith(end))
        return name

    def text(self, end):
        return self.texts[self.name(end)]

    def entry(self, end):
        return next(it for it in self.contents["entries"] if it["name"] == self.name(end))


def on_chip(host, name, content):
    path = host.hardware / "device-logs" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def place(host, mib=32):
    return {"npufleet_report_dir": str(host.folder), "npufleet_bundle_mib": mib}


def saved(host, mib=32, meanwhile=lambda: None, **settings):
    probed = probe(host, probe_health=True)
    probed.settings = {**probed.settings, "npufleet_root": str(host.root), **settings}
    host.launches()
    meanwhile()
    bundle = Saved(save_bundle(probed, run_module, place(host, mib)))
    assert list(host.root.rglob("npufleet-bundle-????????")) == []
    return bundle


def tree(host):
    return {path: path.read_bytes() for path in host.root.rglob("*") if path.is_file()}


def test_a_bundle_has_the_evidence_in_order_and_changes_nothing(lab):
    host = lab(**SMALL, planted={"alarm": 0, "busy_npu": 0})
    host.write("/proc/4242/status", "Name:\tpython3\nState:\tD (disk sleep)\n")
    host.write("/usr/sbin/dmidecode", "#!/bin/sh\necho '\tSerial Number: 2102314VAB10P9100123'\n", 0o755)
    host.link("/etc/localtime", "/usr/share/zoneinfo/Asia/Shanghai")
    host.write(TOOL_LOG, "[2027/01/01 03:12:07][0042][root][127.0.0.1][dcmi.c,get,12]:call failed. err is -8005\r\n")
    ordinary.log(host, (3, 70, "[ascend] [devdrv] [ERROR] Heartbeat lost! (device_id=0)"))
    on_chip(host, BLACK_BOX, CRASH)
    before, state, bundle = tree(host), host.state, saved(host)
    assert (tree(host), host.state) == (before, state)
    expected = {
        "facts.json": "8C03A000",
        "processes/4242.txt": "disk sleep",
        "npu-smi/info_t_board_i_0.txt": "1023B0000100",
        "npu-smi/info_t_ecc_i_0.txt": "HBM Double Bit",
        "npu-smi/info_t_health_i_0_c_0.txt": "8C03A000",
        "hccn_tool/i_0_optical_g.txt": "present",
        "slot.txt": "2102314VAB10P9100123",
        "kernel.log": "[70.000000] [ascend] [devdrv] [ERROR] Heartbeat lost!",
        BLACK_BOX: CRASH,
        TOOL_LOG[1:]: "err is -8005\n",
    }
    assert [end for end, words in expected.items() if words not in bundle.text(end)] == []
    names = list(map(bundle.name, expected))
    assert [name for name in bundle.texts if name in names] == names
    sizes = {it["name"]: it["size"] for it in bundle.contents["entries"]}
    assert sizes == {name: len(text) for name, text in bundle.texts.items() if name != "contents.json"}
    assert (bundle.contents["zone"], bundle.left_out["lspci -vvv"]) == ("Asia/Shanghai", "the host has no lspci")
    assert lost("support-bundle", bundle.contents) == set()
    *queries, last = host.launches()
    assert last == "msnpureport -f"
    assert [it for it in queries if not (it.startswith("npu-smi info") or it.endswith(" -g")) or "tls" in it] == []


@pytest.mark.parametrize("product", ["310P", "910A", "A3", "A5"])
def test_each_generation_is_asked_only_in_its_own_words(lab, product):
    bundle = saved(lab(product, cards=[0]))
    assert [source for source in bundle.left_out if source.startswith(("npu-smi info", "hccn_tool"))] == []
    assert any("link_stat" in name for name in bundle.texts) == (product != "310P")


def test_a_host_without_a_driver_still_gets_its_kernel_log(lab):
    host = lab()
    ordinary.log(host, (3, 70, "pcieport 0000:c0:00.0: PCIe Bus Error: severity=Uncorrected"))
    bundle = saved(host)
    assert "Uncorrected" in bundle.text("kernel.log")
    assert "there is no /usr/local/Ascend/driver/tools/msnpureport" in bundle.left_out["msnpureport -f"]


def test_a_hung_query_costs_only_its_entry(lab):
    host = lab(**SMALL)
    bundle = saved(host, meanwhile=lambda: host.misbehave("-t ecc", "hang"), probe_timeout=1)
    assert [it for it in bundle.left_out if it.startswith("npu-smi info")] == ["npu-smi info -t ecc -i 0"]


@pytest.mark.parametrize(
    ("fault", "settings", "why"),
    [
        ("sleep 60", {"probe_timeout": 0.05}, "did not answer within"),
        ('head -c 20000000 /dev/zero >"$folder/vmcore"; sleep 60', {}, "it was stopped, since it had written more"),
        ("echo 'ERROR: export device os 0 files failed'", {}, "export device os 0 files failed"),
        ('stat -c %a "$PWD"; exit 255', {}, "exited with 255"),
    ],
)
def test_an_export_that_goes_wrong_is_ended_and_its_part_is_kept(lab, capsys, fault, settings, why):
    host = lab(**SMALL)
    on_chip(host, BLACK_BOX, CRASH)
    (host.hardware / "msnpureport.sh").write_text(fault)
    bundle = saved(host, mib=1, **settings)
    assert (bundle.text(BLACK_BOX), why in bundle.left_out["msnpureport -f"]) == (CRASH, True)
    assert "lacks some or all of the chips' own logs" in capsys.readouterr().out
    assert "stat" not in fault or bundle.left_out["msnpureport -f"].endswith(" 700")


def test_the_folder_of_a_killed_run_goes_and_that_of_a_live_one_stays(lab):
    host = lab()
    for name in ("old", "live"):
        host.write(f"/var/tmp/npufleet-bundle-{name}/log", "")
    os.utime(host.path("/var/tmp/npufleet-bundle-old"), (0, 0))
    saved(host)
    assert [path.name for path in host.path("/var/tmp").iterdir()] == ["npufleet-bundle-live"]


def test_a_flood_is_cut_at_its_old_end_and_leaves_room_for_the_rest(lab):
    host = lab(**SMALL)
    on_chip(host, BLACK_BOX, CRASH)
    host.write(INSTALL_LOG, "Fri Jan  1 03:12:07 CST 2027 change mode complete\n")
    for age in range(12):
        path = on_chip(host, f"slog/{age}.log", "".join(f"{RECORD}{'. ' * 200}line {n}\n" for n in range(400)))
        os.utime(path, (0, 1000 - age))
    bundle = saved(host, mib=1)
    assert sum(member.size for member in bundle.members) <= 1 << 20
    assert (bundle.entry("/0.log")["is_cut"], bundle.entry(BLACK_BOX)["is_cut"]) == (True, False)
    assert bundle.text("/0.log").startswith(RECORD)
    assert bundle.text("/0.log").endswith("line 399\n")
    assert "no room" in next(why for source, why in bundle.left_out.items() if source.endswith("/11.log"))
    assert "change mode complete" in bundle.text(INSTALL_LOG[1:])


@given(st.lists(st.lists(st.text(st.sampled_from("a=:\n\r\0é -"), max_size=300), max_size=6), max_size=6))
def test_any_text_stays_within_the_room(kinds):
    packer = Packer(400, 100)
    for texts in kinds:
        packer.pack(Piece("name", "source", lambda text=text: (text, False)) for text in texts)
    assert sum(len(text.encode()) for _, text in packer.entries) == 400 - packer.room <= 400
    assert len(packer.entries) + len(packer.left_out) == sum(map(len, kinds))


WORD = "Tr0ub4dor"
KEY = base64.b64encode(f"{WORD} is in this key, which is as long as any other".encode()).decode()
SHAPES = [
    *(f"{label}{WORD}" for label in ("password=", "PASSWD: ", "--token ", "api_key = ", "Authorization: Bearer ")),
    *(f"{label}{WORD}" for label in ("MY_SITE=", "ipmitool -U admin -P x -p ", "psk: two words ", "密码:")),
    *(f"{label}{WORD}" for label in ("Kernel command line: x=", "audit: type=1309 a1=", "UserCommand: x.run ")),
    *(f"https://admin:{WORD}@bmc/", f"https://hub/?sig={WORD}", f'{{"secret_key": "{WORD}"}}', f"key[{WORD}]"),
    *(quote(f"pwd={WORD}"), f"pass\x1b[0mword={WORD}", f"hf_{WORD}abcdefgh", KEY, (WORD * 2).encode().hex()),
    f"-----BEGIN RSA PRIVATE KEY-----\n{KEY}\n{WORD}==\n-----END RSA PRIVATE KEY-----",
]
TRACES = (WORD, KEY[:12], WORD.encode().hex(), "\0".join(WORD))


def planted(prefix, free_lines=True):
    """Each secret within one of the log's own lines, then secrets that no pattern could know, and a sound line."""
    own = "".join(f"{prefix}{shape}\n" for shape in SHAPES).encode()
    other = f"root 12 1 0 03:12 ? 00:00:01 train.py {WORD}\n{WORD}\n[INFO] APP(1,python):2027 {WORD}\n".encode()
    encoded = f"{prefix}{WORD}".encode("utf-16") + b"\n" + zlib.compress(WORD.encode(), 0) + b"\n"
    return own + other * free_lines + encoded + f"{prefix}the link is down\n".encode()


def test_no_planted_secret_leaves_the_host(lab):
    host = lab(**SMALL, planted={"busy_npu": 0})
    for path in ("/proc/4242/environ", "/proc/4242/cmdline", "/proc/cmdline", "/etc/shadow"):
        host.write(path, f"X={WORD}")
    ordinary.append(host, "/etc/hccn.conf", f"# {WORD}\n")
    host.write("/etc/environment", f"HCCL_SOCKET_IFNAME={WORD}\n")
    host.write(INSTALL_LOG, planted("Fri Jan  1 03:12:07 CST 2027 "))
    host.write(TOOL_LOG, planted("[2027/01/01 03:12:07]"))
    host.write(PLOG, planted(RECORD))
    on_chip(host, SLOG, planted(RECORD))
    on_chip(host, BLACK_BOX, planted("", free_lines=False))
    on_chip(host, "hisi_logs/device-0/1/bin/vmcore", f"{WORD}\n")
    on_chip(host, f"slog/token={WORD}.log", RECORD)
    (host.hardware / "device-logs/hisi_logs/link.log").symlink_to(host.path("/etc/shadow"))
    os.mkfifo(host.path("/var/log/nputools_LOG_OP.log"))
    kernel = [(6, 1, shape) for shape in SHAPES if "\n" not in shape and "\x1b" not in shape]
    ordinary.log(host, *kernel, (7, 1, f"    {WORD}"), (14, 2, WORD), (3, 3, "the link is down"))
    host.write("/tmp/answer", planted("", free_lines=False))
    host.write("/usr/bin/lspci", f"#!/bin/sh\ncat {host.path('/tmp/answer')}\n", 0o755)
    host.write("/tmp/journal", planted("2027-01-01T03:12:07+0800 n01 kernel: "))
    host.write("/usr/bin/journalctl", f"#!/bin/sh\ncat {host.path('/tmp/journal')}\n", 0o755)
    host.write("/usr/bin/ipmitool", f"#!/bin/sh\necho password={WORD}; exit 1\n", 0o755)
    bundle = saved(host)
    everything = [line for name, text in bundle.texts.items() for line in (name, *text.split("\n"))]
    assert [line for line in everything if any(trace in line for trace in TRACES)] == []
    for end in (INSTALL_LOG[1:], TOOL_LOG[1:], SLOG, BLACK_BOX, "0312.log", "kernel.log", "iso.txt", "vvv.txt"):
        assert bundle.text(end).endswith("the link is down\n")
        assert bundle.entry(end)["withheld_lines"]


@pytest.mark.parametrize(
    "line",
    [
        "<exception_print>HWS_REG_GLB_CTRL0=0xff240037012a",
        "[2027-01-01-03:08:13.704312] [ascend] [drv_pcie] [ERROR] [devdrv_dma 22] <kworker/1:48:48> DMA copy failed",
        "[ERROR]HCCL(41,python):2027-01-01-03:12:07.401.438 [heartbeat.cc:9] cqe error status[12], remoteIP:[10.0.0.5]",
        "[ERROR] RUNTIME(41,python):2027-01-01-03:12:07.401.438 HBM MULTI BIT ECC, Uncorrectable ECC, device_id=5",
        "[ERROR] RUNTIME(41,python):2027-01-01-03:12:07.401.438 there is an aicore error, core id is 4, mte: 0x3000031",
    ],
)
def test_the_lines_of_a_fault_stay_whole(line):
    assert list(lines.newest_first(line, lines.RECORD)) == [f"{line}\n"]


@pytest.mark.root
def test_a_users_link_or_pipe_among_the_plogs_gives_nothing(open_folder):
    host = LabHost.build(open_folder / "n01")
    host.write(PLOG, f"{RECORD}{'. ' * 200}\n" * 400 + f"{RECORD}hers\n")
    host.write("/var/secret.log", f"{RECORD}{WORD}\n", 0o600)
    link = host.path(PLOG).with_name("plog-42_1.log")
    link.symlink_to("/var/secret.log")
    os.mkfifo(link.with_name("plog-43_1.log"))
    for path in (host.path("/home/ann"), *host.path("/home/ann").rglob("*")):
        os.lchown(path, 1234, 1234)
    bundle = saved(host, mib=1)
    assert [name for name in bundle.texts if "plog" in name] == ["plogs/debug/plog/plog-41_202701010312.log"]
    assert (bundle.text("0312.log")[-5:], bundle.entry("0312.log")["is_cut"]) == ("hers\n", True)
    reasons = [bundle.left_out[f"{os.path.dirname(PLOG)}/plog-{pid}_1.log"] for pid in (42, 43)]
    assert reasons == ["a link or a process leads to it, whose owner may not read it", "it is not a regular file"]


def answer(*entries):
    found = {"time": "", "zone": "", "left_out": [], "entries": [[{"name": name}, text] for name, text in entries]}
    return lambda *_: {"packed": base64.b64encode(zlib.compress(json.dumps(found).encode()))}


def test_the_controller_trusts_neither_a_hosts_names_nor_its_sizes(lab):
    host = lab()
    probed, names = probe(host), ["../../etc/cron.d/x", "/-rf", "a b\n$(c)", "a?b???c?", "contents.json"]
    probed.name = "../n 01"
    path = save_bundle(probed, answer(*((name, "x") for name in names)), place(host))
    assert (path.parent, stat.S_IMODE(path.stat().st_mode)) == (host.folder / "bundles", 0o600)
    assert list(Saved(path).texts)[2:] == ["_./_./etc/cron.d/x", "_rf", "a_b___c_", "a_b___c_.4", "contents.json.5"]
    for text in ("x" * (4 << 20), os.urandom(5 << 18).hex()):
        with pytest.raises(Refusal, match="npufleet_bundle_mib"):
            save_bundle(probed, answer(("log", text)), place(host, mib=1))
    assert list(path.parent.iterdir()) == [path]


def test_the_playbook_saves_what_it_can_reach_and_replaces_nothing(fleet_of):
    fleet = fleet_of({"n01": SMALL, "n02": {"hcas": 1}})
    run, folder = LabSequence(fleet), fleet.folder / "npufleet-report/bundles"
    assert run.playbook("support_bundle", check=True) == {}
    assert "A real run would save at most 32 MiB" in run.output()
    assert (folder.exists(), "msnpureport -f" in fleet["n01"].launches()) == (False, False)
    before, run.off = tree(fleet["n01"]), {"n02"}
    assert run.playbook("support_bundle", probe_query_tls=True) == {"n02": "unreachable: it is switched off"}
    assert run.playbook("support_bundle", limit="n01") == {}
    assert ([path.name[:4] for path in folder.iterdir()], tree(fleet["n01"])) == (["n01-", "n01-"], before)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({}, "This would save 17 bundles. Name the hosts"),
        ({"npufleet_hosts": "all"}, "may take 544 MiB, which is more than half of the 1000 MiB"),
        ({"limit": "n1", "npufleet_bundle_mib": 0}, "npufleet_bundle_mib must be from 1"),
        ({"limit": "n1", "npufleet_bundle_mb": 8}, "npufleet_bundle_mb is not one of our variables"),
    ],
)
def test_a_run_that_could_fill_the_disk_is_refused(tmp_path, given, words):
    run = Sequence({f"n{number}": {"npufleet_report_dir": str(tmp_path / "new")} for number in range(17)})
    with mock.patch.object(shutil, "disk_usage", return_value=SimpleNamespace(free=1000 << 20)):
        assert words in run.playbook("support_bundle", **given)["n1"]


class Controller(Site):
    """Its report folder outlives a run."""

    def play(self, mode, **variables):
        folder = self.host.folder / "report"
        with mock.patch.dict(DRAINS, slurm=lambda *_: self):
            Sequence.play(self, "repair", f"{mode}.yml", npufleet_report_dir=str(folder), **variables)
        return json.loads((folder / "repair.json").read_text())

    @property
    def bundles(self):
        return sorted(map(str, self.host.folder.glob("report/bundles/*")))


def test_repair_saves_one_bundle_before_the_reset_and_later_runs_name_it(lab):
    one = Controller(lab(**A2, planted={"broken_chip": 1}))
    assert "would first save a support bundle of n01" in one.play("main", check=True, **RESET)["summary"][-2]
    assert (one.play("main")["bundles"], one.bundles) == ({}, [])
    one.jobs = "job 7"
    (path,) = one.play("main", **RESET)["bundles"].values()
    one.jobs = ""
    for _ in range(2):
        report = one.play("main", **RESET, repair_allow_reboot=True)
        assert (report["hosts"]["n01"]["state"], report["bundles"], one.bundles) == ("ticket", {"n01": path}, [path])
        assert f"  {path}\n" in (one.host.folder / "report/tickets/n01.txt").read_text()
    cure(one)
    one.play("release", repair_hosts="n01")
    faults.plant(one.host, {"alarm": 1})
    (second,) = one.play("main", **RESET)["bundles"].values()
    assert (second != path, one.host.state["chips"][1]["codes"]) == (True, [])
    assert "8C03A000" in Saved(second).text("health_i_1_c_0.txt")


def test_a_bundle_that_is_gone_is_saved_again_only_while_the_evidence_lasts(lab):
    one = Controller(lab(**A2, planted={"broken_chip": 1}))
    one.jobs = "job 7"
    Path(one.play("main", **RESET)["bundles"]["n01"]).unlink()
    one.jobs = ""

    def step():
        if one.tries == [("reset", "done")]:
            raise Killed

    with mock.patch.object(one, "step", step), pytest.raises(Killed):
        one.play("main", **RESET)
    (path,) = one.bundles
    Path(path).unlink()
    one.host.path("/var/lib/npufleet/rollout-lock.json").unlink()
    assert (one.play("main", **RESET)["bundles"], len(one.tries), one.bundles) == ({"n01": path}, 2, [])


def test_without_a_bundle_a_reset_needs_consent(lab):
    one = Controller(lab(**A2, planted={"alarm": 1}))
    (one.host.folder / "report").mkdir()
    (one.host.folder / "report/bundles").touch()
    outcome = one.play("main", **RESET)["hosts"]["n01"]
    assert (outcome["state"], one.tries, one.host.history(), one.record["state"]) == ("stuck", [], [], records.OUT)
    assert "no support bundle was saved (cannot write" in outcome["reason"]
    assert "set repair_allow_no_bundle" in outcome["reason"]
    assert one.play("main", **RESET, repair_allow_no_bundle=True)["hosts"]["n01"]["state"] == "released"


def test_a_ticket_without_a_remedy_names_its_bundle_or_the_command(lab):
    one = Controller(lab(**A2, planted={"link_down": [1]}))
    (one.host.folder / "report").mkdir()
    (one.host.folder / "report/bundles").touch()
    ticket = one.play("main")["tickets"]["n01"]
    assert "None has been saved.\n  To save one now, run: ansible-playbook" in ticket
    assert "npufleet.ascend.support_bundle -e npufleet_hosts=n01" in ticket
    (one.host.folder / "report/bundles").unlink()
    ticket = one.play("main")["tickets"]["n01"]
    assert (f"  {one.bundles[0]}\n" in ticket, "None has" in ticket) == (True, False)
