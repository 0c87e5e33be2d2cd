"""What CANN, NCCL, PyTorch, the launchers and the kernel write. The formats are theirs, the values invented."""

import random
import time
from functools import cached_property, lru_cache
from signal import Signals
from typing import NamedTuple

from . import noise
from .job import CONSOLE, DEBUG, DEVICE, KERNEL, RUN, WORLD

CONNECT_TIMEOUT = 120
LOST, STUCK, CQE = "LOST", "STUCK", "ERROR CQE"
# Each status's name and reason in a failed task's report, and how long it takes to notice.
_EXCEPTIONS = {
    CQE: ("Error cqe Occurred", "1.Network Disconnected, 2.Remote Rank Coredown", 0),
    STUCK: ("Stuck Occurred", "1.Host process is stuck, 2.Device task is stuck", 1224),
    LOST: ("Heartbeat Lost Occurred", "1. Process has exited, 2. Network Disconnected", 30),
}
_ELASTIC = "torch/distributed/elastic/multiprocessing"
_LINE_BUFFER = 1024


class Line(NamedTuple):
    at: float
    stream: str
    text: str


@lru_cache(4096)
def _written(second, form):
    return time.strftime(form, time.gmtime(second))


class Process:
    def __init__(self, attempt, rank):
        self.attempt, self.job, self.rank = attempt, attempt.job, rank
        self.host, self.logic = divmod(rank, self.job.per_host)
        self.pid = attempt.first_pids[self.host] + self.logic
        self.kernel_pid = self.pid + (1_400_000 + attempt.number * 999 + self.host) * self.job.in_containers
        self.physical, self.address = self.job.physical(rank), self.job.address(rank)
        self.server, self.hostname = self.job.server(self.host), self.job.name(self.host)
        self.place = f"{self.server}/{self.physical}"
        self.bus = f"{0x11 + 14 * self.physical:02x}"

    @cached_property
    def random(self):
        return random.Random(f"{self.job.seed} {self.attempt.number} {self.rank}")

    def clock(self, at, form="%Y-%m-%d-%H:%M:%S", stream=RUN):
        return _written(int(at + self.job.ahead(self.host, stream)), form)

    def stamp(self, at):
        micros = int((at + self.job.ahead(self.host)) % 1 * 1e6)
        return f"{self.clock(at)}.{micros // 1000:03}.{micros % 1000:03}"

    def identifier(self, kind=WORLD):
        job, root = self.job, self.job.group(self.rank, kind)[0]
        if job.has_ranktable:
            return "hccl_world_group"
        if job.year == 2026:
            return f"group_name_{job.group_number(self.rank, kind)}"
        host, order = job.host_of(root), list(job.shapes).index(kind)
        micros = int((self.attempt.start + job.skews[host] + 3 * order) * 1e6) + root
        return f"{job.server(host)}%bond0_{60000 + job.physical(root)}_{job.physical(root)}_{micros}"

    def plog(self, at, module, source, text, stream=DEBUG):
        level, program = "ERROR" if stream == DEBUG else "INFO", "python3"
        program = "VLLM::Worker_TP" if self.job.launcher == "vllm" else program
        thread = f"{self.pid} " if module == "RUNTIME" else f"{' ' * (self.job.year > 2024)}[{self.pid}]"
        line = f"[{level}] {module}({self.pid},{program}):{self.stamp(at)} [{source}]{thread}{text}"
        return Line(at, stream, line[:_LINE_BUFFER])

    def hccl(self, at, source, text, stage="", stream=DEBUG):
        return self.plog(at, "HCCL", source, (stage if self.job.year == 2026 else "") + text, stream)

    def returned(self, at, code, text):
        line = f"rtDeviceSynchronize:ErrCode={code}, desc=[{text}], InnerCode=0x7150050"
        return self.plog(at, "RUNTIME", "api_c_device.cc:231", line)

    def task_failed(self, at, why):
        task = f"device_id={self.logic}, stream_id=7, task_id=4471, sqe_type=0(ffts), errType={why}, sqSwStatus=0"
        return self.plog(at, "RUNTIME", "stars_engine.cc:1488", f"ProcLogicCqReport:Task run failed, {task}")

    def coded(self, at, code, title, text):
        if self.job.year == 2026:
            return f"[PID: {self.pid}] {self.stamp(at)} {title}({code}): {text}"
        return f"{code}: [PID: {self.pid}] {self.stamp(at)} {text}"

    def prints(self, at, text, prefix=""):
        label = f"{self.rank:{len(str(self.job.size - 1))}}: " if self.job.launcher == "srun" else ""
        return [Line(at + 0.0005 * row, CONSOLE, label + prefix + it) for row, it in enumerate(text.split("\n"))]

    def raises(self, at, error, code="ERR99999 UNKNOWN application exception", detail=""):
        prefix = f"[rank{self.rank}]: " if self.job.year > 2024 else ""
        if self.job.launcher == "vllm":
            when = self.clock(at, "%m-%d %H:%M:%S")
            prefix = f"(Worker_TP{self.rank} pid={self.pid}) ERROR {when} [multiproc_executor.py:822] "
        text = f"{noise.TRACEBACK}\n{error}"
        if self.job.library == "HCCL":
            text += f"\n[ERROR] {self.clock(at)} (PID:{self.pid}, Device:{self.logic}, RankID:{self.rank}) {code}"
        return self.prints(at + 0.01, f"{text}\n{detail}", prefix)

    def acl_fails(self, at, code, detail=""):
        error = f"RuntimeError: npuSynchronizeDevice:NPUStream.cpp:402 NPU function error: error code is {code}"
        return self.raises(at, error, "ERR00100 PTA call acl api failed", detail)

    def hccl_fails(self, at, code, title, text):
        error = "RuntimeError: create_config:HCCLUtils.cpp:140 HCCL function error: error code is 1"
        detail = self.coded(at, code, title, text)[:_LINE_BUFFER]
        return self.raises(at, error, "ERR02200 DIST call hccl api failed.", detail)

    def nccl(self, at, text, source=None):
        who = f"{self.hostname}:{self.pid}:{self.pid + 611} [{self.logic}]"
        if source is None:
            return self.prints(at, f"{who} NCCL INFO {text}") if self.job.is_verbose else []
        when = self.clock(at, "[%Y-%m-%d %H:%M:%S] ") if self.job.year > 2024 else ""
        return self.prints(at, f"\n{when}{who} {source} NCCL WARN {text}")

    def torch(self, at, text):
        when = self.clock(at, "%m%d %H:%M:%S.104729553").lstrip("0") if self.job.year > 2024 else ""
        return self.prints(at, f"[rank{self.rank}]:[E{when} ProcessGroup{self.job.library}.cpp:616] {text}")

    def kernel(self, at, text):
        if self.job.seed % 2:
            return Line(at, KERNEL, f"[{self.clock(at, '%a %b %e %H:%M:%S %Y', KERNEL)}] {text}")
        uptime = f"[{at - self.job.start + 3e6:.6f}]"
        return Line(at, KERNEL, f"{self.clock(at, '%b %e %H:%M:%S', KERNEL)} {self.hostname} kernel: {uptime} {text}")


def start(p):
    attempt, job = p.attempt, p.job
    at = attempt.start + p.random.uniform(0, 0.4)
    if job.library == "HCCL":
        yield p.plog(at - 9, "ATRACE", "trace_attr.c:189", "attr init success, timeout=0ms.", RUN)
    if p.rank in attempt.unstarted:
        return
    yield from hccl_settings(p, at) if job.library == "HCCL" else _nccl_ports(p, at)
    for order, kind in enumerate([WORLD] if p.rank in attempt.uninitialised else job.shapes):
        yield from (_hccl_identity if job.library == "HCCL" else _nccl_identity)(p, at + 3 * order, kind)
    if attempt.stall - attempt.start > 60:
        for _ in range(3 if job.library == "HCCL" else 0):
            yield p.plog(p.random.uniform(at, attempt.stall), *noise.plog(p.random), RUN)
        for before in (13, 9, 5) if p.logic == 0 else ():
            when = attempt.stall - before
            yield from p.prints(when, noise.console(p.random, p.clock(when, "%Y-%m-%d %H:%M:%S")))


def hccl_settings(p, at):
    job, attempt = p.job, p.attempt
    timeout = 1836 + job.timeout if job.has_short_watchdog else job.timeout
    interface = "default to [EmptyString]" if p.rank in attempt.astray else "environment to [bond0]"
    for setting in (
        f"HCCL_CONNECT_TIMEOUT set by default to [{CONNECT_TIMEOUT}]s",
        f"HCCL_EXEC_TIMEOUT set by {'default' if timeout == 1836 else 'environment'} to [{timeout}]s",
        f"HCCL_SOCKET_IFNAME set by {interface}",
    ):
        yield p.hccl(at, "externalinput.cc:431", setting, "[HCCL_ENV] ", RUN)
    if job.is_verbose or attempt.with_tls:
        switch = f"tid:2711,rs_ssl_init(1529) : TLS SWITCH ({int(p.rank in attempt.with_tls)})"
        yield Line(at, DEVICE, f"[INFO] HCCP(2711,hccp_service.bin):{p.stamp(at)} [rs_ssl.c:1529]{switch}")


def _hccl_identity(p, at, kind):
    job, group, name = p.job, p.job.group(p.rank, kind), p.identifier(kind)
    size, member, root = len(group), group.index(p.rank), job.server(job.host_of(group[0]))
    who = f"rankNum[{size}], rank[{member}], rootInfo identifier[{name}], server[{p.server}%bond0]"
    entry, done = [], []
    if job.has_ranktable:
        table = f"rankTablePath[/job/ranks.json], rankNum[{size}], rank[{member}],server[{p.server}], device[{p.logic}]"
        done.append(f"hcom init by file success,take time [401212]us, {table}")
    else:
        if member == 0:
            entry.append(f"Entry-HcclGetRootInfo:rootInfo[0xffff8c01d2a0], deviceLogicId[{p.logic}]")
            entry.append(f"[HCCL_TRACE]HcclGetRootInfo success, take time [8120]us, identifier[{name}]")
        call = {2024: "", 2025: "Inner", 2026: "ConfigInner"}[job.year]
        entry.append(
            f"Entry-HcclCommInitRootInfo{call}:ranks[{size}], rank[{member}], rootinfo: host ip[{root}] port[60000] "
            f"nicDeploy[1] identifier[{name}], deviceLogicId[{p.logic}]"
        )
        if job.is_verbose or job.year < 2026:
            device = f"logicDevId[{p.logic}], phydevId[{p.physical}], deviceIp[{p.address}]"
            done.append(f"[HCCL_TRACE]SetupAgent {who}, {device}")
        if job.is_verbose:
            done.append(f"[HCCL_TRACE]HcclCommInitRootInfo success,take time [1204417]us, {who}, logicDevId[{p.logic}]")
    if job.is_verbose:
        done.append(
            f"hcclCommInitInfo:commId[hccl-{p.pid}-0-{int(at)}-hccl_world_group], rank[{member}], totalRanks[{size}], "
            f"serverId[{p.server}%bond0], deviceType[2],logicDevId[{p.logic}], identifier[{name}]"
        )
    if job.year == 2026:
        done.append(f"[Communicator Key Info]identifier[{name}] rankSize[{size}] superPodNum[0]")
        done.append(
            f"[LocalRank Key Info]userRank[{member}] hostIp[{p.server}] devicePhyId[{p.physical}] server[{p.server}] "
            f"deviceIp[{p.address}] superPodId[0] useSuperPodMode[0] isStandardCard[0]"
        )
    yield from (p.hccl(at, "op_base.cc:977", text, stream=RUN) for text in entry)
    if p.rank not in p.attempt.uninitialised:
        together = p.attempt.start + 3 * list(job.shapes).index(kind) + 1.2 + p.random.uniform(0, 0.02)
        yield from (p.hccl(together, "hccl_comm.cc:131", text, stream=RUN) for text in done)


def _nccl_ports(p, at):
    ports = " ".join(f"[{it % p.job.per_host}]mlx5_{p.job.physical(it)}:1/RoCE" for it in p.job.ranks_of(p.host))
    return p.nccl(at, f"NET/IB : Using {ports} [RO]; OOB bond0:{p.server}<0>")


def _nccl_identity(p, at, kind):
    group, peer = p.job.group(p.rank, kind), p.job.far_peers(p.rank)[-1]
    name = random.Random(f"{p.attempt.start} {p.job.group_number(p.rank, kind)}").getrandbits(64)
    who = f"rank {group.index(p.rank)} nranks {len(group)} cudaDev {p.logic} nvmlDev {p.physical} busId {p.bus}000"
    call = "ncclCommInitRankConfig " if p.job.year > 2024 else ""
    yield from p.nccl(at + 1, f"{call}comm 0x55d0{p.pid:08x} {who} commId {name:#x} - Init COMPLETE")
    if kind == WORLD:
        ends = f"{p.rank}[{p.physical}] -> {peer}[{p.job.physical(peer)}]"
        yield from p.nccl(at + 2, f"Channel 00/0 : {ends} [send] via NET/IB/{p.logic}/GDRDMA")


def heartbeat(p, beat):
    about, informer = f"[{p.attempt[beat.rank].place}] status[{beat.status}]", f"[{p.attempt[beat.informer].place}]"
    text = f"[HCCL_TRACE]rank [{p.place}]: rank {about} by rank {informer}"
    if p.job.year == 2026:
        text = f"local rank [{p.place}]: crimer rank {about} by informer rank {informer}"
    at = beat.at + (p.rank != beat.informer) * p.random.uniform(0, 0.8)
    return p.hccl(at, "heartbeat.cc:702", text, "[TaskExecStage][HeartbeatAbnormal]", RUN)


def _cluster_exceptions(p, at):
    for status, (name, reason, delay) in _EXCEPTIONS.items():
        for beat in p.attempt.beats:
            if beat.status == status and beat.at < at and abs(at - beat.at + delay - p.job.timeout) < 300:
                informer = f"Discoverer:[{p.attempt[beat.informer].place}], " if status == LOST else ""
                yield (
                    f"Cluster Exception Location[IP/ID]:[{p.attempt[beat.rank].place}], "
                    f"Arrival Time:[{p.clock(beat.at, '%a %b %e %H:%M:%S %Y')}], {informer}"
                    f"ExceptionType:[{name}], Possible Reason:{reason}"
                )


def notify_timed_out(p, at):
    job, wait = p.job, p.attempt.waits[p.rank]
    group, name = job.group(p.rank, wait.kind), p.identifier(wait.kind)
    peer = group.index(wait.peer) if job.names_peers else "unknown"
    task = "taskType[Notify Wait], " if job.names_peers else ""
    index = f"index[{wait.index}], " if job.names_peers and job.year == 2024 else ""
    base = (
        f"streamID:[7], taskID[4471], {task}tag[{wait.operator}_{name}], {index}AlgType(level 0-1-2):[ring-ring-ring]."
    )
    member = f"group:[{name}], user define information[], rankSize[{len(group)}], rankId[{group.index(p.rank)}]."
    data = f"timeStamp:[{p.stamp(wait.called)}], deviceId[{p.logic}], index[{wait.index}], count[{wait.count}]"
    parts = {
        "base": base,
        "para": job.names_peers and f"notify id:[0x0000000100000048], stage:[0], remote rank:[{peer}].",
        "groupRank": member,
        "opData": f"{data}, src[0x12c0a4000000], dst[0x12c0a8000000], dataType[bfp16].",
    }
    lead = "[TaskExceptionHandler][Callback]" + ("Task" if job.names_peers else "FFTS+")
    lead = "[TaskExecStage][Timeout][Host]Task" if job.year == 2026 else lead
    yield p.task_failed(at, "0x4(task timeout)")
    if job.uses_kernels:
        yield from core_error(p, at, "aiv_all_reduce_910b_bfloat16_t", "timeout")
    for part, text in parts.items():
        if text:
            yield p.hccl(at, "task_exception_handler.cc:655", f"{lead} run failed, {part} information is {text}")
    events = list(_cluster_exceptions(p, at))
    for event in events:
        yield p.hccl(at, "task_exception_handler.cc:540", event, "[TaskExecStage][HeartbeatAbnormal]")
    yield p.returned(at, 507048, "fftsplus timeout")
    listed = "".join(f"\n\t{event}" for event in events[:3])
    listed = listed and f"\nthere are(is) {len(events)} abnormal device(s):{listed}\n"
    text = (
        "The wait execution of the Notify register times out. Reason: The Notify register has not received the Notify "
        f"record from remote rank{':' * (job.year > 2024)} [{peer}]. base information: [{base}]. "
        f"task information: [{listed}]. group information: [{member}]\n{noise.ADVICE}"
    )
    yield from p.acl_fails(at, 507048, p.coded(at, "EI0002", "Communication_Error_Timeout", text))


def core_error(p, at, kernel, what):
    where = f"device(chipId:{p.physical}, dieId:0), serial number is 3"
    error = f"The error from {where}, there is an fftsplus aivector error {what}, core id is 11, error code = 0"
    failed = (
        f"device_id={p.logic}, stream_id=7, report_stream_id=7, task_id=4471, flip_num=0, fault kernel_name={kernel}"
    )
    yield p.plog(at, "RUNTIME", "device_error_proc.cc:1390", f"ProcessStarsCoreErrorInfo:{error}")
    yield p.plog(at, "RUNTIME", "davinci_kernel_task.cc:1201", f"Aicore kernel execute failed, {failed}, program id=9.")


def watchdog(p, at):
    job, wait = p.job, p.attempt.waits[p.rank]
    member, millis = job.group(p.rank, wait.kind).index(p.rank), job.timeout * 1000
    operator = {"ReduceScatter": "REDUCE_SCATTER", "BatchSendRecv": "COALESCED"}.get(wait.operator, wait.operator)
    work = f"SeqNum={wait.index}, OpType={operator.upper()}, NumelIn={wait.count}, NumelOut={wait.count}"
    caught = (
        f"[Rank {member}] Watchdog caught collective operation timeout: Work{job.library}({work}, "
        f"Timeout(ms)={millis}) ran for {millis + 41} milliseconds before timing out."
    )
    yield from p.torch(at, caught)
    if job.library == "HCCL":
        yield from p.torch(at + 0.2, f"[Rank {member}] HCCL watchdog thread terminated with exception: {caught}")
        return
    number, order = job.group_number(p.rank, wait.kind), list(job.shapes).index(wait.kind)
    if job.year == 2024:
        group, word = f"[PG {number} Rank {member}]", "NCCL work"
        status = f"Timeout at NCCL work: {wait.index},"
    else:
        group, word = (
            f"[PG ID {order} PG GUID {number}({'undefined' if order else 'default_pg'}) Rank {member}]",
            "work",
        )
        status = f" failure detected by watchdog at work sequence id: {wait.index} PG status:"
    yield from p.torch(
        at, f"{group} {status} last enqueued {word}: {wait.index}, last completed {word}: {wait.index - 1}"
    )
    yield from p.torch(at + 0.2, f"{group} Process group watchdog thread terminated with exception: {caught}")


def cqe_error(p, at, peer):
    when, ends = p.clock(at, "%Y-%m-%d %H:%M:%S.310552"), f"remoteIP:[{peer.address}]"
    if p.job.year > 2024:
        local, remote = (f"{{server[{it.server}],deviceId[{it.physical}],deviceIp[{it.address}]}}" for it in (p, peer))
        ends = f"localInfo{local}, remoteIP{remote}"
    stage = "[TaskExecStage][HeartbeatAbnormal][ROCE CQE ERROR]"
    yield p.plog(at, "HCCP", "ra_hdc_lite.c:781", "[create][ra_hdc_period_poll]failed CQE status[12], wr[0]")
    yield p.hccl(at + 0.6, "heartbeat.cc:1104", f"cqe error status[12], time:[{when}], {ends}", stage)


def nccl_completion(p, at, peer):
    status = {2024: "error 12, opcode 0, len 0,", 2025: "status=12 opcode=0 len=65536"}.get(
        p.job.year, "status=IBV_WC_RETRY_EXC_ERR(12) opcode=IBV_WC_SEND(0) reqSize=65536"
    )
    text = f"NET/IB: Got completion from peer {peer.server}<41877> with {status} vendor err 129 (Send)"
    if p.job.year > 2024:
        text += f" localGid ::ffff:{p.address} remoteGids::ffff:{peer.address} hca mlx5_{p.physical}"
    return nccl_aborts(p, at, text, "transport/net_ib.cc:1902")


def nccl_aborts(p, at, text, source):
    error = "NCCL error: remote process exited or there was a network error, NCCL version 2.21.5"
    yield from p.nccl(at, text, source)
    yield from p.torch(at + 0.2, f"Process group watchdog thread terminated with exception: {error}")
    yield from p.prints(at + 0.21, f"Last error:\n{text}")


def root_timed_out(p, at, absent):
    size, stage = p.job.size, "[InitGroupStage][RanktableDetect]"
    if p.rank == 0:
        server, ranks = "topoinfo_exchange_server.cc:288", [f"[{it:016}]" for it in range(size) if it not in absent]
        yield p.hccl(at, server, f"topo exchange server get socket timeout! timeout[{CONNECT_TIMEOUT} s]", stage)
        yield p.hccl(at, server, f"total connected num is [{len(ranks)}],line num is [{-(-len(ranks) // 8)}]")
        for row, first in enumerate(range(0, len(ranks), 8)):
            yield p.hccl(at, server, f"connected rankinfo[LINE {row}]: {','.join(ranks[first : first + 8])};")
    if p.job.year == 2026:
        listed = "".join(f"{rank}," for rank in absent)
        text = f' TopoDetect ERROR occur !!! fault_type[1], fault_info["Failed to connect agent[{listed}]"]'
        yield p.hccl(at, "topoinfo_exchange_base.cc:151", text, stage)
    else:
        yield p.hccl(
            at, "adapter_hccp.cc:880", "[Recv][RaSocket]errNo[0x0000000005000013] Wait timeout for sockets recv"
        )
    who = f"rankNum[{size}], rank[{p.rank}], rootInfo identifier[{p.identifier()}], server[{p.server}%bond0]"
    lead = "[InitCommRootInfo]Init" if p.job.year == 2026 else "[HCCL_TRACE]HcclCommInitRootInfo"
    yield p.hccl(at, "op_base.cc:1093", f"{lead} failed, return[0x0000000005000004], {who}, logicDevId[-1]")
    text = "Failed to collect cluster information of the communicator based on rootInfo detection."
    yield from p.hccl_fails(at, "EI0015", "Ranktable_Detect_Failed", text)


def store_closed(p, at):
    error = (
        f"RuntimeError: [{p.rank}] is setting up HCCL communicator and retrieving hcclUniqueId from [0] via c10d "
        "key-value store by key '0', but store->get('0') got error: Connection reset by peer"
    )
    return p.raises(at, error, "ERR02005 DIST internal error")


def link_timed_out(p, at, peer, is_probed):
    year, sockets = p.job.year, "hccl_socket_manager.cc:610"
    role = "client" if p.rank > peer.rank else "server"
    writer = f"role[{int(role == 'client')}] rank[{p.rank}]"
    tls = f"   {'ENABLE' if p.rank in p.attempt.with_tls else 'DISABLE'}  | LinkInfo" if year == 2026 else ""
    for text in (
        f"[Wait][LinkEstablish]wait socket establish timeout, {writer} timeout[{CONNECT_TIMEOUT}]",
        "   _________________________LINK_ERROR_INFO___________________________",
        f"   |  comm error, device[{p.logic}]",
        "   |  dest_ip(user_rank)  |   dest_port   |  src_ip(user_rank)   |   src_port   |   MyRole   |   Status   |",
        f"   |  {peer.address}({peer.rank})   |  16666  |   {p.address}({p.rank})   |  0  |  {role}  | time out |{tls}",
        "the connection failure between this device and target device may be due to the following reasons:",
    ):
        yield p.hccl(at, sockets, text)
    if is_probed and year > 2024:
        here, there = (f"(server {it.server}, device ID {it.physical})" for it in (p, peer))
        text = f"This node {here} detects that srcRank {here} fails to connect to dstRank {there}."
        old = f"DETECT EVENT[1]:Rank[{p.place}]: srcRank[{p.place}] connect destRank[{peer.place}] fail."
        yield p.hccl(at, "detect_connect_anomalies.cc:140", text if year == 2026 else old)
    yield transport_failed(p, at, peer)
    yield from p.hccl_fails(at, "EI0006", "Communication_Error_Get_Socket", "Getting socket times out.")


def transport_failed(p, at, peer):
    local = f"rank[{p.rank}]-localUserrank[{p.rank}]-localIpAddr[{p.server if p.job.year == 2024 else p.place}]"
    remote = f"remoteRank[{peer.rank}]-remoteUserrank[{peer.rank}]-remoteIpAddr[{peer.place}]"
    if p.job.year == 2024:
        remote = f"dst_rank[{peer.rank}]-remoteUserrank[{peer.rank}]-remote_ip_addr[{peer.server}]"
    text = f"Transport init error! createLink para:{local}, {remote}, linkMode[1], tag[AllReduce_{p.identifier()}]"
    return p.hccl(at, "transport_manager.cc:1290", text, "[InitChannelStage][Timeout]")


def out_of_memory_kill(p, at, pid, program):
    lead = "Memory cgroup out of memory" if p.job.in_containers else "Out of memory"
    sizes = "total-vm:201388812kB, anon-rss:170022140kB, file-rss:0kB, shmem-rss:0kB, UID:1000"
    yield p.kernel(at, f"{program} invoked oom-killer: gfp_mask=0xcc0(GFP_KERNEL), order=0, oom_score_adj=0")
    yield p.kernel(at, f"{lead}: Killed process {pid} ({program}) {sizes}")


def teardown(p, at):
    """A process that is going down can report errors that look like causes."""
    if p.job.library == "NCCL" or p.rank in p.attempt.uninitialised or p.random.random() > 0.15:
        return
    yield p.hccl(at, "adapter_hccp.cc:1340", "[Recv][RaSocket]errNo[0x000000000500000d] recv fail, size[712]")
    if p.rank in p.attempt.waits and p.attempt.ends[p.rank].code == 1:
        yield p.returned(at, *p.random.choice(((507015, "aicore exception"), (207001, "driver error:out of memory"))))
    yield from p.prints(at, "[ERROR] TBE Subprocess[task_distribute] raise error[], main process disappeared!")


def launcher(attempt, host):
    job = attempt.job
    ends = sorted((attempt.ends[rank], rank) for rank in job.ranks_of(host))
    (at, code), first = ends[0][0], attempt[ends[0][1]]
    if not code:
        return []
    if job.launcher == "torchrun":
        at = min([end.at for end, _ in ends if end.code == -15] or [at + 2])
        return [Line(at, CONSOLE, text) for text in _torchrun(first, at, code)]
    if job.launcher == "vllm" and code != -15:
        when = first.clock(at + 1, "%m-%d %H:%M:%S")
        lead = f"(EngineCore pid={first.pid - 40}) ERROR {when} [multiproc_executor.py:231]"
        text = f"Worker proc VllmWorker-{first.logic} died unexpectedly, shutting down executor."
        return [Line(at + 1, CONSOLE, f"{lead} {text}")]
    if job.launcher == "srun" and job.layout == "shared":
        how = {1: "Exited with exit code 1", -6: "Aborted", -9: "Killed", -11: "Segmentation fault", -15: "Terminated"}
        return [Line(end.at, CONSOLE, f"srun: error: {first.hostname}: task {it}: {how[end.code]}") for end, it in ends]
    return []


def _torchrun(p, at, code):
    agent = p.attempt.first_pids[p.host] - 67

    def logs(level, text):
        if p.job.year == 2024:
            return f"[{p.clock(at, '%Y-%m-%d %H:%M:%S,402')}] {_ELASTIC.replace('/', '.')}.api: [{level}] {text}"
        return f"{level[0]}{p.clock(at, '%m%d %H:%M:%S.402000')} {agent} {_ELASTIC}/api.py:897] {text}"

    if code == -15:
        yield logs("WARNING", "Received 15 death signal, shutting down workers")
    for rank in p.job.ranks_of(p.host):
        if p.attempt.ends[rank].code == -15:
            yield logs("WARNING", f"Sending process {p.attempt[rank].pid} closing signal SIGTERM")
    if code != -15:
        yield logs("ERROR", f"failed (exitcode: {code}) local_rank: {p.logic} (pid: {p.pid}) of binary: /bin/python3")
    yield from ("Traceback (most recent call last):", '  File "/bin/torchrun", line 8, in <module>', "    main()")
    if code == -15:
        yield f"{_ELASTIC.replace('/', '.')}.api.SignalException: Process {agent} got signal: 15"
        return
    yield from (f"{_ELASTIC.replace('/', '.')}.errors.ChildFailedError: ", "=" * 60, "pretrain.py FAILED", "-" * 60)
    others = [p.attempt[it] for it in p.job.ranks_of(p.host) if it != p.rank and p.attempt.ends[it].code != -15]
    yield "Failures:" if others else "Failures:\n  <NO_OTHER_FAILURES>"
    for number, it in [*enumerate(others, 1), (0, p)]:
        status = p.attempt.ends[it.rank].code
        yield from () if number else ("-" * 60, "Root Cause (first observed failure):")
        yield f"[{number}]:\n  time      : {p.clock(at, '%Y-%m-%d_%H:%M:%S')}\n  host      : {p.hostname}"
        yield f"  rank      : {it.rank} (local_rank: {it.logic})\n  exitcode  : {status} (pid: {it.pid})"
        how = f"Signal {-status} ({Signals(-status).name}) received by PID {it.pid}" if status < 0 else "<N/A>"
        yield f"  error_file: <N/A>\n  traceback : {how}"
    yield "=" * 60
