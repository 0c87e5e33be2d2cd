"""From the bytes of one log to its events. The formats are those of the programs, and the values are invented."""

import bz2
import gzip
import io
import json
import lzma
import random
from datetime import UTC, datetime
from math import inf

import pytest

from plugins.module_utils._host.errors import Refusal
from plugins.module_utils._job_logs import reader, text
from plugins.module_utils._job_logs.account import LogEvent
from plugins.module_utils._job_logs.echoes import Echoes
from plugins.module_utils._job_logs.fields import compiled
from plugins.module_utils._job_logs.formats import FORMATS, IDENTITY_KINDS, WRITERS
from plugins.module_utils._job_logs.times import time_in, with_year
from plugins.plugin_utils._diagnosis.causes import MEANINGS


def wall(time):
    return datetime.fromisoformat(time).replace(tzinfo=UTC).timestamp()


THEN = wall("2026-03-04 10:20:30")
ERROR = "[ERROR] HCCL(71,python3):2026-03-04-10:20:30.000.417 [any.cc:12] [72]"
NCCL = "n01.example:71:95 [2] NCCL"
TOKEN = "hf_Zq7SecretT0ken"
HERE, THERE, BY = (
    {f"{who}server": f"10.0.0.{number}", f"{who}physical": chip}
    for who, number, chip in (("", 1, 2), ("peer_", 2, 13), ("by_", 3, 4))
)
MEMBER = {"size": 16, "member": 9, "group": "g_7"}
PORTS = {"address": "10.2.0.1", "peer_address": "10.13.0.2"}
OF_ERROR, OF_NCCL = {"pid": 71, "thread": 72, "time": THEN}, {"host": "n01.example", "pid": 71}

# For each kind, some lines and all fields of the one event that they give.
# fmt: off
SAMPLES = {
    "entered": {
        "Entry-HcclCommInitRootInfoInner:ranks[16], rank[9], rootinfo: host ip[10.0.0.3] port[60000] identifier[g_7], "
        "deviceLogicId[1]": {**MEMBER, "root": "10.0.0.3", "logic": 1},
    },
    "joined": {
        "SetupAgent rankNum[16], rank[9], rootInfo identifier[g_7], server[10.0.0.1%bond0], logicDevId[1], "
        "phydevId[2], deviceIp[10.2.0.1]": {**MEMBER, **HERE, "logic": 1, "address": "10.2.0.1"},
        "hcom init by file success,take time [4]us, rankNum[16], rank[9],server[Node-A], device[1]":
            {"size": 16, "member": 9, "server": "node-a", "logic": 1},
        "hcclCommInitInfo:commId[x], rank[9], totalRanks[16], serverId[10.0.0.1], logicDevId[1], identifier[g_7]":
            {**MEMBER, "server": "10.0.0.1", "logic": 1},
        "[Communicator Key Info]identifier[g_7] rankSize[16]\n"
        "[LocalRank Key Info]userRank[9] hostIp[10.0.0.1] devicePhyId[2] server[10.0.0.1] deviceIp[FD00::2A]":
            {**MEMBER, **HERE, "address": "fd00::2a"},
        f"{NCCL} INFO comm 0x5a rank 9 nranks 16 cudaDev 1 nvmlDev 2 busId 3000 commId 0xbe - Init COMPLETE":
            {**MEMBER, **OF_NCCL, "logic": 1, "physical": 2, "group": "0xbe"},
    },
    "listens": {
        "[Vnic]Listen on ip[192.1.2.9], port[16666] success, devPhyId[2]": {"address": "192.1.2.9", "physical": 2},
    },
    "identity": {
        "get host ip: find nic[10.0.0.1%bond0]": {"server": "10.0.0.1"},
        "[ERROR] 2026-03-04-10:20:30 (PID:71, Device:1, RankID:9) ERR00100":
            {"pid": 71, "logic": 1, "rank": 9, "time": THEN},
        "(PID:71, Device:-1, RankID:-1) ERR00100": {"pid": 71},
        "Task run failed, device_id=1, stream_id=7": {"logic": 1},
    },
    "hcas": {
        f"{NCCL} INFO NET/IB : Using [0]mlx5_0:1/RoCE [1]mlx5_3:1/IB [RO]; OOB bond0:10.0.0.1<0>":
            {**OF_NCCL, "names": ["mlx5_0", "mlx5_3"], "server": "10.0.0.1", "logic": 2},
    },
    "route": {"Channel 00/0 : 9[1] -> 1[1] [send] via NET/IB/3/GDRDMA": {"number": 3}},
    "setting": {
        "HCCL_EXEC_TIMEOUT set by default to [1836]s": {"name": "HCCL_EXEC_TIMEOUT", "value": "1836"},
        "HCCL_SOCKET_IFNAME set by environment to [^lo,eth0]": {"name": "HCCL_SOCKET_IFNAME", "value": "^lo,eth0"},
        "HCCL_CONNECT_TIMEOUT is set, timeOut[600]": {"name": "HCCL_CONNECT_TIMEOUT", "value": "600"},
    },
    "tls": {"rs_ssl_init(15) : TLS SWITCH (0)": {"number": 0}},
    "pod": {"logicSuperPodId[pod_a], phySuperPodId[3]": {"name": "pod_a", "value": "3"}},
    "absent": {
        "Failed to connect agent[1,13,]": {"members": [1, 13]},
        'List of unconnected ranks: "[4,]"': {"members": [4]},
        "Ranks 2, 5 failed to pass monitoredBarrier in 2000 ms": {"members": [2, 5]},
    },
    "present": {"connected rankinfo[LINE 3]: [0000000000000000],[0000000000000012];": {"members": [0, 12]}},
    "init-failed": {
        "Init failed, return[0x5], rankNum[16], rank[9], rootInfo identifier[g_7], logicDevId[-1]": MEMBER,
        "topo exchange server get socket timeout! timeout[120 s]": {},
        "Ranktable_Detect_Failed(EI0015): No answer": {},
    },
    "no-root": {"topo exchange agent get socket timeout": {}},
    "link": {
        "wait socket establish timeout, role[1] rank[9]": {},
        "   |  10.13.0.2(13)   |  16666  |   10.2.0.1(9)   |  0  |  client  | time out |":
            {"peer_address": "10.13.0.2", "peer": 13, "member": 9},
        "createLink para:rank[1]-localUserrank[9]-localIpAddr[10.0.0.1/2], remoteRank[0]-remoteUserrank[5]-"
        "remoteIpAddr[10.0.0.2%bond0/13]": {**HERE, **THERE, "member": 9, "peer": 5},
        "createLink para:rank[1], dst_rank[0]-remote_ip_addr[10.0.0.2]": {"peer_server": "10.0.0.2"},
        "connected p2p timeout, local logic id:1, remote physic id:13": {"peer_physical": 13},
    },
    "pair": {
        "srcRank (server 10.0.0.3, device ID 4) fails to connect to dstRank (server 10.0.0.2, device ID 13).":
            {**BY, **THERE},
        "DETECT EVENT[1]:Rank[10.0.0.1/2]: srcRank[10.0.0.3/4] connect destRank[10.0.0.2/13] fail.": {**BY, **THERE},
    },
    "arguments": {
        "CMD information count check fail. local[64], remote[32]": {"name": "count", "value": "64"},
        "The arguments are inconsistent between ranks: parameter dataType, local end 3, remote end 4":
            {"name": "dataType", "value": "3"},
    },
    "tls-on": {
        "Ranks for enabled tls: [10.0.0.1/0,1];[10.0.0.2/8];": {"ends": ["10.0.0.1/0", "10.0.0.1/1", "10.0.0.2/8"]},
    },
    "tls-off": {"Ranks for disabled tls:[10.0.0.3/12];": {"ends": ["10.0.0.3/12"]}},
    "tls-differs": {"EI0016: The switches differ": {}},
    "versions": {
        "EI0008: [PID: 71] 2026-03-04-10:20:30.000.417 The versions differ": {"pid": 71, "time": THEN},
        "EI0008: they differ, local_version [8.1.RC1], remote_version [8.5.0]": {"value": "8.1.RC1"},
    },
    "destroyed": {"Entry-HcclCommDestroy: op_base comm destroy begin": {}},
    "variable": {
        f"{ERROR}[InitGroupStage][EnvConfig]HCCL_BUFFSIZE is invalid": {**OF_ERROR, "name": "HCCL_BUFFSIZE"},
        "EI0001: Environment variable [HCCL_IF_IP] is invalid": {"name": "HCCL_IF_IP"},
    },
    "ranktable": {
        f"{ERROR}[InitGroupStage][RanktableCheck]a rank is listed twice": OF_ERROR,
        "The IP address in the ranktable is inconsistent with the IP address of the device": {},
        f"{ERROR}[Load] path /job/ranks.json is not a valid real path": OF_ERROR,
        "Config_Error(EI0014): No good": {},
    },
    "port-taken": {
        "listen on ip[10.0.0.1] and specific port[60000] fail": {"number": 60000},
        "The server socket has failed to listen on any local network address.": {},
        "EJ0003: Failed to bind": {},
    },
    "wait": {
        "base information is streamID:[7], taskType[Notify Wait], tag[AllReduce_g_7]\n"
        "para information is notify id:[0x48], remote rank:[5].\n"
        "groupRank information is group:[g_7], rankSize[16], rankId[9].\n"
        f"{ERROR}opData information is timeStamp:[2026-03-04-09:50:30.000.417], index[81], count[64], dataType[fp16]": {
            **MEMBER, **OF_ERROR, "operator": "AllReduce", "value": "g_7", "peer": 5,
            "called": THEN - 1800, "index": 81, "count": 64, "data_type": "fp16",
        },
        "base information is streamID:[7], index[81]\npara information is notify id:[0x48], remote rank:[local].":
            {"index": 81, "name": "local"},
        "groupRank information is group:[g_7], rankSize[16], rankId[9 8].": {**MEMBER, "peer": 8},
        "EI0002: The Notify register has not received the record from remote rank [5]. tag[Broadcast_g_7], index[81], "
        "group:[g_7], rankSize[16], rankId[9]":
            {**MEMBER, "peer": 5, "operator": "Broadcast", "value": "g_7", "index": 81},
        "type:NOTIFY WAIT, localRank:9, remoteRank:5, taskId:3": {"member": 9, "peer": 5},
        "rtStreamSynchronize:ErrCode=507048, desc=[fftsplus timeout]": {},
    },
    "operation": {"opData information is tag:AllReduce_g_7, group:g_7, opIndex:81": {"group": "g_7", "index": 81}},
    "collective-kernel": {"fault kernel_name=aiv_all_reduce_910b_half": {}},
    "watchdog": {
        "[rank25]:[E304 10:20:30.000417 any.cpp:6] [Rank 9] Watchdog caught collective operation timeout: "
        "WorkNCCL(SeqNum=81, OpType=_ALLGATHER_BASE, NumelIn=64, NumelOut=1024, Timeout(ms)=600000)\n"
        "[rank25]:[PG ID 1 PG GUID 7(undefined) Rank 9]  failure detected by watchdog at work sequence id: 81": {
            "rank": 25, "member": 9, "index": 81, "operator": "_ALLGATHER_BASE", "count": 64, "value": "600000",
            "group": "7", "time": wall("1972-03-04 10:20:30"),
        },
        "[PG 7 Rank 9] Timeout at NCCL work: 81,": {"group": "7", "member": 9, "index": 81},
        "Timed out waiting 1800000ms for recv operation to complete": {"value": "1800000"},
    },
    "enqueued": {
        "[PG ID 1 PG GUID 7 Rank 9] Last enqueued NCCL work: 80, last completed NCCL work: 79":
            {"group": "7", "index": 80},
    },
    "lagging": {"[3, 12] finished collective #80, but didn't join collective #81": {"members": [3, 12]}},
    "heartbeat": {
        "local rank [10.0.0.1/2]: crimer rank [10.0.0.2/13] status[ERROR CQE] by informer rank [10.0.0.3/4]":
            {**HERE, **THERE, **BY, "status": "error cqe"},
        "rank [10.0.0.1%eth0/2]: rank [10.0.0.2%eth0/13] status[LOST] by rank [10.0.0.3%eth0/4]":
            {**HERE, **THERE, **BY, "status": "lost"},
        "Cluster Exception Location[IP/ID]:[10.0.0.2/13], Arrival Time:[Wed Mar  4 10:20:30 2026], "
        "Discoverer:[10.0.0.3/4], ExceptionType:[Heartbeat Lost Occurred]":
            {**THERE, **BY, "status": "heartbeat lost", "time": THEN},
    },
    "retry": {
        "cqe error status[12], localInfo{server[10.0.0.1],deviceId[2],deviceIp[10.2.0.1]}, "
        "remoteIP{server[10.0.0.2],deviceId[13],deviceIp[10.13.0.2]}": {**HERE, **THERE, **PORTS},
        "cqe err status[12], ip:[10.13.0.2]": {"peer_address": "10.13.0.2"},
        "An error CQE occurred. Local information: server 10.0.0.1, device ID 2, device IP 10.2.0.1. "
        "Peer information: server 10.0.0.2, device ID 13, device IP 10.13.0.2.": {**HERE, **THERE, **PORTS},
        "NET/IB: Got completion from peer 10.0.0.2<4187> with status=IBV_WC_RETRY_EXC_ERR(12) opcode=0 "
        "localGid ::ffff:10.2.0.1 remoteGids::ffff:10.13.0.2 hca mlx5_3":
            {**PORTS, "peer_server": "10.0.0.2", "hca": "mlx5_3"},
    },
    "transfer": {"there is a fftsplus sdma error": {}, "EI0012: A copy failed": {}, "error code is 507056": {}},
    "recv-failed": {"[Recv][RaSocket]errNo[0x5] recv fail": {}},
    "peer-gone": {"Connection closed by remote peer n02<4187>": {}, "runtime result = 507057": {}},
    "ecc": {"HBM MULTI BIT ECC, Uncorrectable ECC, device_id=1": {"logic": 1}, "error code: 507054": {}},
    "device-lost": {"ErrCode=507010": {}},
    "ai-core": {
        "The error from device(chipId:2, dieId:0), serial number is 3, there is an fftsplus aivector error": {},
        "ErrCode=507015": {},
    },
    "device-memory": {"NPU out of memory. Tried to allocate 2 GiB": {}, "EL0004: No memory": {}},
    "port-down": {
        "The network port is down.": {},
        "EJ0002: Not ready": {},
        "NET/IB : mlx5_3:1 async fatal event: local catastrophic error": {"hca": "mlx5_3"},
        "NET/IB : mlx5_3:1 Got async error event: port error": {"hca": "mlx5_3"},
    },
    "exception": {
        "KeyError: 'labels'": {"exception": "KeyError"},
        "[rank9]: json.decoder.JSONDecodeError: Expecting value": {"rank": 9, "exception": "JSONDecodeError"},
        "(Worker pid=71, ip=10.0.0.1) AssertionError": {"pid": 71, "server": "10.0.0.1", "exception": "AssertionError"},
        " 9: ValueError: no": {"task": 9, "exception": "ValueError"},
    },
    "uncaught": {"[rank9]: Traceback (most recent call last):": {"rank": 9}, "ERR99999 UNKNOWN application": {}},
    "aborted": {
        "torch.distributed.DistStoreError: wait timeout": {"exception": "DistStoreError"},
        "HCCL watchdog thread terminated with exception": {},
    },
    "crashed": {
        "Fatal Python error: Segmentation fault": {},
        "srun: error: n02: task 9: Bus error": {"host": "n02", "task": 9},
    },
    "terminated": {"Sending process 71 closing signal SIGTERM": {"pid": 71}},
    "unkillable": {"Unable to shutdown process 71 via 15, forcefully exiting via 9": {"pid": 71}},
    "exit": {
        "failed (exitcode: -9) local_rank: 1 (pid: 71) of binary: python": {"number": -9, "local_rank": 1, "pid": 71},
        "  time      : 2026-03-04_10:20:30\n  host      : n02\n"
        "  rank      : 9 (local_rank: 1)\n  exitcode  : 1 (pid: 71)":
            {"time": THEN, "host": "n02", "rank": 9, "local_rank": 1, "number": 1, "pid": 71},
    },
    "cancelled": {"*** JOB 5 ON n01 CANCELLED AT 2026-03-04T10:20:30 DUE TO TIME LIMIT ***": {"time": THEN}},
    "host-memory": {"Memory cgroup out of memory: Killed process 71 (python3) total-vm:9kB": {"pid": 71}},
    "chip-lost": {"[devdrv] Heartbeat lost! (device_id=1)": {"logic": 1}, "NVRM: GPU has fallen off the bus.": {}},
    "pcie": {"devdrv 0000:c1:00.0: AER: PCIe Bus Error: severity=Uncorrected (Fatal)": {"bus": "0000:c1:00.0"}},
    "netdev-down": {"mlx5_core 0000:3b:00.1 ens1f1: Link down": {"bus": "0000:3b:00.1"}},
}
# fmt: on
CASES = [(lines, {"kind": kind, **fields}) for kind, own in SAMPLES.items() for lines, fields in own.items()]
LINES = [line for lines, __ in CASES for line in lines.split("\n")]
LOG = "".join(f"{line}\n" for line in LINES)


def read(content, path="job.log", modified=THEN, deadline=inf):
    data = content.encode() if isinstance(content, str) else content
    return reader.read_log(io.BytesIO(data), path, modified, deadline)


def events(content, path="job.log", without=()):
    return [{name: it[name] for name in it if name not in without} for it in read(content, path)["events"]]


def each_line(form):
    return "".join(f"{form(line)}\n" for line in LINES)


def docker(line):
    record = {"log": f"\x1b[31m{line}\x1b[0m\n", "stream": "stderr", "time": "2026-03-04T02:20:30.123456789Z"}
    return json.dumps(record, separators=(",", ":")).replace("<", "\\u003c").replace(">", "\\u003e")


@pytest.mark.parametrize("kind", SAMPLES)
def test_a_known_line_gives_its_fields(kind):
    for lines, fields in SAMPLES[kind].items():
        assert events(lines) == [{"kind": kind, "line": 1, **fields}], lines


def test_each_pattern_has_a_sample():
    unused = {extra for row in FORMATS for extra in row.extras}
    for row in FORMATS:
        lines = filter(compiled(row.pattern).search, "\n".join(SAMPLES[row.kind]).split("\n"))
        own = [line for line in lines if any(mark in line for mark in row.marks.split("|"))]
        assert own, row
        unused -= {extra for extra in row.extras if any(map(compiled(extra).search, own))}
    assert not unused
    assert [it for it in WRITERS if not any(map(compiled(it).search, [*LINES, "plog-71_2026.log"]))] == []


def test_each_kind_of_trouble_has_a_meaning_and_each_field_is_declared():
    assert {row.kind for row in FORMATS} - IDENTITY_KINDS <= set(MEANINGS)
    assert {name for __, event in CASES for name in event} <= set(LogEvent.__annotations__)


@pytest.mark.parametrize(
    "line",
    [
        "pcieport 0000:00:04.0: AER: PCIe Bus Error: severity=Corrected, type=Physical Layer",
        "cqe error status[5], remoteIP:[10.13.0.2]",
        "Got completion from peer 10.0.0.2<4187> with status=120",
        "base information is streamID:[7], taskType[Memcpy]",
        "ErrCode=507899, and ErrCode=5070480",
        "The manual explains EI0002 and XEI0015: see there",
        "[INFO] HCCL(71,python3): [EnvConfig]HCCL_BUFFSIZE is 200",
        "    raise ValueError(name)",
        "    except KeyError:",
        "torch.distributed.elastic.multiprocessing.errors.ChildFailedError: ",
        "  time      : 2026-03-04_10:20:30\n  host      : n02",
    ],
)
def test_a_look_alike_gives_nothing(line):
    assert events(line) == []


FORMS = {
    "colours": each_line(lambda line: f"\x1b]0;job\x07\x1b[1;31m{line[:9]}\x1b(B\x1b[m{line[9:]}\x1b[K"),
    "colours in syslog": each_line(lambda line: f"#033[31m{line}#033[0m"),
    "CRLF": LOG.replace("\n", "\r\n"),
    "no last line feed": LOG.rstrip(),
    "progress bars": each_line(lambda line: f"\r 41%|██▍ | 7/17\r{line}"),
    **{name: LOG.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32")},
    "GBK": each_line(lambda line: f"训练{line}").encode("gbk"),
    "CRI": each_line(lambda line: f"2026-03-04T02:20:30.123456789+01:00 stderr F {line}"),
    "Docker": each_line(docker),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_a_log_changes_no_event(form):
    assert events(FORMS[form]) == events(LOG)


@pytest.mark.parametrize("form", ["utf-8-sig", "utf-16", "utf-32"])
def test_a_byte_order_mark_hides_nothing_of_the_first_line(form):
    for lines, event in CASES:
        assert events(lines.encode(form), without=["line"]) == [event]


@pytest.mark.parametrize(
    ("prefix", "writer"), [("12: ", {"task": 12}), ("[rank12]: ", {"rank": 12}), ("[default3]:", {})]
)
def test_a_launchers_prefix_adds_only_the_writer(prefix, writer):
    for lines, event in CASES:
        if not writer.keys() & event.keys() and not lines.startswith(" 9: "):
            assert events(prefix + lines.replace("\n", f"\n{prefix}"), without=["line"]) == [{**event, **writer}]


@pytest.mark.parametrize(("suffix", "library"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_a_compressed_log_is_read_and_a_false_one_is_refused(suffix, library):
    assert read(library.compress(LOG.encode()), f"job.{suffix}") == {**read(LOG), "path": f"job.{suffix}"}
    with pytest.raises(Refusal, match=f"^job.{suffix}: it is not a whole {suffix} file$"):
        read(LOG, f"job.{suffix}")


def test_a_truncated_log_gives_its_beginning_and_is_marked():
    packed = gzip.compress(LOG.encode())
    log = read(packed[: len(packed) // 2], "job.gz")
    assert log["is_cut"]
    assert log["events"][:10] == events(LOG)[:10]


def test_a_log_that_takes_too_long_is_marked():
    assert read(LOG, deadline=0)["is_cut"]


@pytest.mark.parametrize("form", ["colours", "CRLF", "utf-16"])
@pytest.mark.parametrize("size", [1024, 1031])
def test_a_line_may_lie_across_two_blocks(monkeypatch, form, size):
    whole = events(LOG, without=["after"])
    monkeypatch.setattr(text, "_BLOCK_BYTES", size)
    assert events(FORMS[form], without=["after"]) == whole


def test_a_line_without_a_time_gets_that_of_a_near_one():
    stamp, error = "2026-03-04 10:20:30 step 5\n", "KeyError: 1\n"
    assert events(stamp + "text\n" * 30 + error)[0]["after"] == THEN
    assert "after" not in events(stamp + "text\n" * 50 + error)[0]


def test_a_very_long_line_hides_neither_its_end_nor_the_next_line():
    found = events("loss " * 500_000 + "NPU out of memory\nKeyError: 1\n")
    assert [(it["kind"], it["line"]) for it in found] == [("device-memory", 1), ("exception", 2)]


@pytest.mark.parametrize("word", ["layer.weight, ", "x"])
def test_a_long_message_does_not_hide_its_exception(word):
    assert events("[rank9]: KeyError: " + word * 9000) == events("[rank9]: KeyError: 1")


def test_two_records_on_one_line_keep_their_own_writers():
    line = f"{ERROR}ErrCode=507010.{ERROR.replace('71', '81')}ErrCode=507054"
    assert [(it["kind"], it["pid"]) for it in events(line)] == [("device-lost", 71), ("ecc", 81)]


def test_lines_of_two_ranks_that_alternate_stay_apart():
    lines = ("base information is streamID:[7]", "groupRank information is rankId[{}]")
    log = "".join(f"[rank{rank}]: {line.format(rank)}\n" for line in lines for rank in (3, 4))
    assert [(it["rank"], it["member"]) for it in events(log)] == [(3, 3), (4, 4)]


def test_a_plog_has_the_pid_of_its_name_and_a_devices_log_no_time():
    line = f"{ERROR}ErrCode=507010"
    assert [(it["pid"], it["time"]) for it in events(line, "debug/plog/plog-55_2026.log")] == [(55, THEN)]
    assert [(it["pid"], "time" in it) for it in events(line, "device-0/device-55_2026.log")] == [(55, False)]


def test_no_token_reaches_an_event():
    forms = ("{1}", "KEY={1} {0}", "{0} {1}", "{0} --token={1}", "{0} https://ann:{1}@example.org", "{0}\\n{1}")
    for form in forms:
        log = read(each_line(lambda line, form=form: form.format(line, TOKEN)))
        assert "secret" not in json.dumps(log).lower(), form
    assert events(f"ValueError: {TOKEN} is no key") == [{"kind": "exception", "exception": "ValueError", "line": 1}]


@pytest.mark.parametrize("seed", range(4))
def test_damaged_lines_give_only_declared_fields(seed):
    chance, lines = random.Random(seed), []
    pieces = (
        b"",
        b"\0",
        b"\xff",
        b"\x1b[",
        b"\\u00",
        b"\r",
        b"[",
        b"]",
        b"-1",
        b"9" * 30,
        "٣".encode(),
        ERROR.encode(),
    )
    for line in chance.choices(LINES, k=500):
        damaged = bytearray(line.encode())
        for start in chance.choices(range(len(damaged)), k=chance.randrange(4)):
            damaged[start : start + chance.randrange(4)] = chance.choice((*pieces, chance.randbytes(3)))
        lines.append(damaged)
    found = Echoes().dropped_from(read(b"\n".join(lines)))["events"]
    assert found
    assert {name for event in json.loads(json.dumps(found)) for name in event} <= set(LogEvent.__annotations__)


@pytest.mark.parametrize(
    ("written", "modified", "meant"),
    [
        ("2026-03-04-10:20:30.250.417", "2030-01-01", "2026-03-04 10:20:30.250"),
        ("[2026/03/04 10:20:30,250]", "2030-01-01", "2026-03-04 10:20:30.250"),
        ("2026-03-04T02:00:00 E0304 10:20:30.250000", "2026-03-05", "2026-03-04 10:20:30.250"),
        ("Dec 31 23:59:58 n01 kernel:", "2027-01-01 00:05", "2026-12-31 23:59:58"),
        ("Jan  1 00:00:02 n01 kernel:", "2027-01-01 00:05", "2027-01-01 00:00:02"),
        ("[E1231 23:59:58.000000", "2027-01-01 00:05", "2026-12-31 23:59:58"),
        # A container's zone is ahead of its host's.
        ("ERROR 01-01 04:00:00", "2026-12-31 20:00", "2027-01-01 04:00:00"),
        ("W0229 10:20:30", "2028-03-01", "2028-02-29 10:20:30"),
    ],
)
def test_a_time_gets_its_year(written, modified, meant):
    assert with_year(time_in(written), wall(modified)) == wall(meant)


def test_a_late_copy_takes_the_year_from_a_line_that_has_one():
    assert with_year(time_in("E0304 10:20:30"), wall("2029-06-01"), THEN - 60) == THEN


@pytest.mark.parametrize("written", ["2026-13-04 10:20:30", "2026-02-30 10:20:30", "E0304 25:00:00", "1:02:11<9:40:02"])
def test_what_is_no_time_gives_none(written):
    assert time_in(written) is None


@pytest.mark.parametrize("last", ["2026-03-04 10:20:30 done", "I0304 10:20:30.1 done"])
@pytest.mark.parametrize(
    ("ahead", "zone"),
    [(-3, 0), (8 * 3600 - 3, 8 * 3600), (19800, 19800), (-18000, -18000), (-600, None), (-864000, None)],
)
def test_the_last_line_tells_the_zone(last, ahead, zone):
    assert read(f"{LOG}{last}\n", modified=THEN - ahead).get("zone") == zone


def test_an_earlier_line_tells_no_zone():
    assert "zone" not in read("2026-03-04 10:20:30 step 5\nKilled\n", modified=THEN + 3600)


@pytest.mark.parametrize(("count", "is_cut"), [(128, False), (129, True)])
def test_the_first_and_last_waits_are_kept_and_a_loss_is_marked(count, is_cut):
    waits = "".join(f"type:NOTIFY WAIT, localRank:0, remoteRank:{peer}\n" for peer in range(count))
    log = read(f"{waits}ErrCode=507010", "plog-71_2026.log")
    assert [it.get("peer") for it in log["events"]] == [*range(64), *range(count - 64, count), None]
    assert log.get("is_cut", False) == is_cut


def test_a_common_exit_code_does_not_push_out_a_rare_one(monkeypatch):
    monkeypatch.setattr(reader, "_KEPT_OF_OUTPUT", 2)
    log = "".join(f"failed (exitcode: {it}) local_rank: 1 (pid: 71)\n" for it in (*[1] * 5, -11, *[1] * 5))
    assert [it["number"] for it in events(log)] == [1, 1, -11, 1, 1]


def heard(echoes, pid, *news):
    line = "2026-03-04-10:{:02}:00 rank [10.0.0.1/2]: rank [10.0.0.2/{}] status[{}] by rank [10.0.0.3/4]\n"
    log = read("".join(line.format(*it) for it in news) + "ErrCode=507010", f"plog-{pid}_2026.log")
    return [it["line"] for it in echoes.dropped_from(log)["events"]]


def test_news_is_kept_twice_on_a_host_beside_each_ranks_last():
    echoes, lost = Echoes(), (0, 5, "LOST")
    assert heard(echoes, 71, lost, lost, lost, lost) == [1, 2, 4, 5]
    assert heard(echoes, 72, lost, lost) == [2, 3]
    assert heard(echoes, 73, lost, (0, 6, "LOST"), (0, 5, "STUCK"), (9, 5, "LOST"), lost) == [2, 3, 4, 5, 6]
