"""The lines that matter in a job's logs: those of HCCL, the runtime, torch_npu, torchrun, NCCL, Gloo and the kernel.

In a pattern, `<name>` is a field of the event, and `fields.py` says what it may hold. No pattern names a source file
or its line, since these change with each release. Each row that matches a line gives an event.
"""

from __future__ import annotations

from typing import NamedTuple, Sequence


class Format(NamedTuple):
    kind: str
    # Plain texts, with `|` between them. A line without one of them is never looked at.
    marks: str
    # What the line must match. By default, one of the marks.
    pattern: str = ""
    # What it may also have.
    extras: Sequence[str] = ()
    # It adds to the last event of this kind and writer.
    continues: bool = False


# Who wrote a line. The first pattern that has a field gives it.
WRITERS = (
    r"\b(?:plog|device)-(?:parser-)?<pid>[_-]\d",
    r"\] ?[A-Z_]+\(<pid>,",
    r"\] ?\[<thread>\]",
    r"[\[(]PID: ?<pid>",
    r"(?:(?:^|[^!-~]|\]:?)<host>)?:<pid>:\d+ \[\d+\] (?:\S+ )?NCCL ",
    r" pid=<pid>(?:, ip=<server>)?\)",
    r"\[rank<rank>\]",
    r"^[^ -~]{0,4} {0,5}<task>: ",
)

_INTERFACE = r"(?:%[\w.-]*)?"
_OWN, _PEER, _BY = (rf"<{who}server>{_INTERFACE}/<{who}physical>" for who in ("", "peer_", "by_"))
_RETURNED = r"(?:ErrCode=|error code(?: is |: ?)|runtime result = )"
_RETURNS = "ErrCode=|error code is|error code:|runtime result ="
_IDS = (
    r"identifier\[<group>\]",
    r"\b(?:server|serverId)\[<server>",
    r"(?:logicDevId|deviceLogicId|, device)\[<logic>\]",
)
_IDS_AND_PORT = (*_IDS, r"(?:phydevId|devicePhyId)\[<physical>\]", r"deviceIp\[<address>\]")
_GROUP = (r"group:\[<group>\]", r"rankSize\[<size>\]", r"rankId\[<member>(?: <peer>)?\]")
_TASK = (r"tag\[<operator>_<value>", r"\bindex\[<index>\]", r"(?:remote|peer) rank:? ?\[?<peer>")
_RAISED = r"(?:^|(?:[^\w .]|\dZ?) {0,2})(?:[a-z_]\w{0,40}\.){0,8}"
_ABOUT_PEERS = (
    r"(?i:hccl|nccl|gloo|c10d|tcpstore|rendezvous|watchdog|barrier|reset by peer|broken pipe|socket timeout)"
    r"|Dist[A-Z]\w{1,20}Error|EngineDead|Engine core|Actor(?:Died|Unavailable|Error)|signal: Terminated|[Ss]ynchronize"
)
_OF_LAUNCHERS = r"ChildFailed|SignalException|CalledProcess|Process(?:Exited|Raised)"


def _codes(kind: str, *codes: str) -> Format:
    """Returns the row for these error codes, such as EI0002, and for the runtime's numbers."""
    named, numbers = ("|".join(code for code in codes if code.isdigit() == digits) for digits in (False, True))
    patterns = (named and rf"(?<![A-Za-z0-9])(?:{named})[:)]", numbers and rf"{_RETURNED}(?:{numbers})\b")
    marks = (*(f"{code}:|({code})" for code in codes if not code.isdigit()), numbers and _RETURNS)
    return Format(kind, "|".join(filter(None, marks)), "|".join(filter(None, patterns)))


_IDENTITY = (
    Format("entered", "Entry-HcclCommInit", r"ranks\[<size>\], rank\[<member>\]", (*_IDS, r"host ip\[<root>")),
    Format("joined", "SetupAgent rankNum|success,take time", r"rankNum\[<size>\], rank\[<member>\]", _IDS_AND_PORT),
    Format("joined", "hcclCommInitInfo:", r" rank\[<member>\], totalRanks\[<size>\]", _IDS),
    Format("joined", "[Communicator Key Info]", r"identifier\[<group>\] rankSize\[<size>\]"),
    Format("joined", "[LocalRank Key Info]", r"userRank\[<member>\]", _IDS_AND_PORT, continues=True),
    Format(
        "joined",
        " nranks ",
        r"comm \w+ rank <member> nranks <size> cudaDev <logic>",
        (r"nvmlDev <physical>", r"commId <group>"),
    ),
    Format("listens", "[Vnic]Listen on ip", r"Listen on ip\[<address>\].*devPhyId\[<physical>\]"),
    Format("identity", ": find nic[", r"find nic\[<server>"),
    Format("identity", ", RankID:", r"\(PID:<pid>, Device:(?:<logic>|-1), RankID:(?:<rank>|-1)\)"),
    Format("identity", "Task run failed, device_id=", r"device_id=<logic>"),
    Format("hcas", "NET/IB : Using", r"Using <names>", (r"OOB [\w.-]+:<server>(?=<)", r"\[<logic>\] NCCL")),
    Format("route", " via NET/IB/", r"via NET/IB/<number>"),
    Format("setting", "_TIMEOUT set by|_IFNAME set by", r"\b<name> set by \w+ to \[<value>\]"),
    Format("setting", "_TIMEOUT is set, timeOut[", r"\b<name> is set, timeOut\[<value>\]"),
    Format("destroyed", "Entry-HcclCommDestroy"),
    Format("tls", "TLS SWITCH (", r"TLS SWITCH \(<number>\)"),
    Format("pod", "logicSuperPodId[", r"logicSuperPodId\[<name>\], phySuperPodId\[<value>\]"),
)

_SET_UP = (
    Format("absent", "Failed to connect agent[|unconnected ranks: ", r"(?:agent|ranks: \"?)\[<members>"),
    Format("absent", " failed to pass monitoredBarrier", r"Ranks? <members> failed to pass"),
    Format("present", "connected rankinfo[LINE", r"LINE \d+\]: <members>"),
    Format("init-failed", "Init failed, return|RootInfo failed, return", r"rankNum\[<size>\], rank\[<member>\]", _IDS),
    Format("init-failed", "topo exchange server get socket timeout|Wait timeout for sockets recv"),
    _codes("init-failed", "EI0015"),
    Format("no-root", "topo exchange agent get socket timeout"),
    Format("link", "wait socket establish timeout|Getting socket times out"),
    Format("link", " time out | no connect ", r"\| +<peer_address>\(<peer>\) +\|[ \d|]{0,30} [\da-f.:]+\(<member>\)"),
    Format(
        "link",
        "createLink para:",
        rf"(?:remoteIpAddr|remote_ip_addr)\[(?:<peer_server>{_INTERFACE}(?:/<peer_physical>)?)?\]",
        (r"localUserrank\[<member>\]", r"remoteUserrank\[<peer>\]", rf"localIpAddr\[{_OWN}\]"),
    ),
    Format("link", "connected p2p timeout", r"remote physic id:<peer_physical>"),
    Format(
        "pair",
        "fails to connect to dstRank",
        r"srcRank \(server <by_server>[^,]{0,20}, device ID <by_physical>\) fails to connect to dstRank"
        r" \(server <peer_server>[^,]{0,20}, device ID <peer_physical>\)",
    ),
    Format("pair", " connect destRank[", rf"srcRank\[{_BY}\] connect destRank\[{_PEER}\]"),
    Format(
        "arguments",
        " check fail. local[",
        r"information <name> check fail\. local\[<value>\]",
    ),
    Format("arguments", "inconsistent between ranks", "", (r"parameter <name>, local end <value>",)),
    Format("tls-on", "for enabled tls:", r"for enabled tls: ?<ends>"),
    Format("tls-off", "for disabled tls:", r"for disabled tls: ?<ends>"),
    _codes("tls-differs", "EI0016"),
    _codes("versions", "EI0008")._replace(extras=(r"local_version ?\[<value>\]",)),
    Format(
        "variable",
        "[EnvConfig]|In init env variable param",
        r"\[ERROR\].*(?:\[EnvConfig\]|In init env)",
        (r"\b(?=HCCL_)<name>",),
    ),
    _codes("variable", "EI0001")._replace(extras=(r"\b(?=HCCL_)<name>",)),
    Format("ranktable", "[RanktableConfig]|[RanktableCheck]", r"\[ERROR\].*\[Ranktable(?!.*\btls\b)C"),
    Format("ranktable", "in the ranktable is inconsistent with the IP address"),
    Format("ranktable", " is not a valid real path", r"\[ERROR\] ?HCCL.* path \S+\.json is not a valid real"),
    _codes("ranktable", "EI0004", "EI0014", "EI0017"),
    Format("port-taken", " and specific port[", r"specific port\[<number>\] fail"),
    Format("port-taken", "server socket has failed to listen on any local network address"),
    _codes("port-taken", "EI0019", "EI0020", "EJ0001", "EJ0003"),
)

_WAITS = (
    Format("wait", "base information is streamID", r"streamID(?!.*taskType\[(?!Notify))", _TASK),
    Format("wait", "Notify register", r"Notify register (?:has not|waits)", (*_TASK, *_GROUP)),
    Format("wait", "para information is notify", "", (r"remote rank: ?\[(?:<peer>|<name>)\]",), continues=True),
    Format("wait", "groupRank information is|]. group information: [group", "", _GROUP, continues=True),
    Format(
        "wait",
        "opData information is timeStamp",
        "",
        (r"timeStamp:\[<called>\]", r"index\[<index>\]", r"count\[<count>\]", r"dataType\[<data_type>\]"),
        continues=True,
    ),
    Format("wait", "type:NOTIFY WAIT", r"NOTIFY WAIT, localRank:<member>, remoteRank:<peer>"),
    Format("operation", "opData information is tag:", r"group:<group>, opIndex:<index>"),
    Format(
        "collective-kernel", "kernel_name=aiv_", r"aiv_(?:all_?(?:reduce|gather|to_?all)|reduce_?scatter|broadcast)"
    ),
    _codes("wait", "507048", "107020"),
    Format(
        "watchdog",
        "caught collective operation timeout",
        r"^(?!.*terminated with exception).*\[Rank <member>\] Watchdog.*SeqNum=<index>, OpType=<operator>,",
        (r"NumelIn=<count>", r"Timeout\(ms\)=<value>"),
    ),
    Format(
        "watchdog", "failure detected by watchdog", r"PG GUID <group>\S* Rank <member>\].*id: <index>", continues=True
    ),
    Format("watchdog", "Timeout at NCCL work", r"\[PG <group> Rank <member>\].* at NCCL work: <index>", continues=True),
    Format("watchdog", "ms for recv operation|ms for send operation", r"Timed out waiting <value>ms"),
    Format(
        "enqueued",
        "last enqueued|Last enqueued",
        r"enqueued (?:[HN]CCL )?work: <index>",
        (r"PG (?:ID \d+ PG GUID )?<group>",),
    ),
    Format("lagging", "but didn't join collective", r"\[<members>\] finished collective"),
    Format(
        "heartbeat",
        "] status[",
        rf"rank \[{_OWN}\]: (?:crimer )?rank \[{_PEER}\] status\[<status>\] by (?:informer )?rank \[{_BY}\]",
    ),
    Format(
        "heartbeat",
        "Cluster Exception Location",
        rf"\[IP/ID\]:\[{_PEER}\].*ExceptionType:\[<status> Occurred",
        (rf"Discoverer:\[{_BY}\]", r"Arrival Time:\[<time>\]"),
    ),
    Format(
        "retry",
        "cqe error status[|cqe err status[",
        r"cqe err(?:or)? status\[12\]",
        (
            r"localInfo\{server\[<server>[^\]]*\],deviceId\[(?:<physical>|[^\]]*)\],deviceIp\[<address>\]",
            r"remoteIP\{server\[<peer_server>",
            r"remoteIP\{[^}]*deviceId\[<peer_physical>\]",
            r"(?:remoteIP\{[^}]*deviceIp|remoteIP:| ip:)\[<peer_address>\]",
        ),
    ),
    Format(
        "retry",
        "An error CQE occurred",
        "",
        (
            r"Local information: server <server>[^,]{0,20}, device ID <physical>, device IP <address>",
            r"Peer information: server <peer_server>[^,]{0,20}, device ID <peer_physical>, device IP <peer_address>",
        ),
    ),
    Format(
        "retry",
        "Got completion from peer",
        r"from peer <peer_server>[^ ]{0,30} with (?:status=|error )(?:\w+\()?12\b",
        (r"localGid (?:::ffff:)?<address>", r"remoteGids? ?(?:::ffff:)?<peer_address>", r"\bhca <hca>"),
    ),
    Format("transfer", "fftsplus sdma error|type:SDMA, localRank"),
    _codes("transfer", "EI0012", "507056"),
    Format("recv-failed", "] recv fail"),
    Format("peer-gone", "Connection closed by |NCCL WARN Connect to "),
    _codes("peer-gone", "507055", "507057"),
)

_CAUSES = (
    Format("ecc", "HBM MULTI BIT ECC|uncorrectable ECC error encountered", "", (r"device_id=<logic>",)),
    _codes("ecc", "507053", "507054"),
    _codes("device-lost", "507010"),
    Format(
        "ai-core", "error from device(|occurs on the device(", r"there is an .{0,20}(?:aicore|aivec\w*) (?:err|time)"
    ),
    _codes("ai-core", "507014", "507015", "507034", "507035"),
    Format("device-memory", "NPU out of memory|CUDA out of memory"),
    _codes("device-memory", "EL0004", "EI0011", "207001"),
    Format("port-down", "The network port is down|RoCE link status is down"),
    _codes("port-down", "EJ0002"),
    Format(
        "port-down",
        "async fatal event|async error event",
        r"NET/IB ?: <hca>:\d+ (?:async fatal event(?! on)|Got async error event: (?:port error|local catastrophic))",
    ),
)

_ENDS = (
    Format(
        "exception",
        "Error|Exception",
        rf"^(?!.*(?:{_ABOUT_PEERS}|{_OF_LAUNCHERS}|\[ERROR\] ?[A-Z]+\()).*?{_RAISED}<exception>(?:: \S|:? *$)",
    ),
    Format("uncaught", "]: Traceback (most|ERR99999 UNKNOWN app", r"\[rank\d+\]: Traceback|ERR99999"),
    Format("aborted", "Error: ", rf"^(?=.*(?:{_ABOUT_PEERS})).*?{_RAISED}<exception>: "),
    Format("aborted", "watchdog thread terminated with exception|raised the following async exception"),
    Format("crashed", "Fatal Python error: ", r"error: (?:Segmentation fault|Bus error|Illegal instruction)"),
    Format("crashed", ": Segmentation fault|: Bus error", r"srun: error: <host>: task <task>: (?:Segm|Bus)"),
    Format("terminated", " closing signal SIG", r"Sending process <pid> closing signal"),
    Format("unkillable", "Unable to shutdown process", r"shutdown process <pid> via"),
    Format("exit", "failed (exitcode: ", r"exitcode: <number>\) local_rank: <local_rank> \(pid: <pid>\)"),
    Format("exit", "time      : ", r"time      : <time>"),
    Format("exit", "host      : ", r"host      : <host>", continues=True),
    Format("exit", "rank      : ", r"rank      : <rank> \(local_rank: <local_rank>\)", continues=True),
    Format("exit", "exitcode  : ", r"exitcode  : <number> \(pid: <pid>\)", continues=True),
    Format("cancelled", " CANCELLED AT | death signal, shutting down workers"),
)

_KERNEL = (
    Format(
        "host-memory", "Killed process ", r"[Oo]ut of memory.{0,40}Killed process <pid> |Killed process \d+ .*total-vm"
    ),
    Format("chip-lost", "eartbeat lost!", r"lost! \(device_id=<logic>"),
    Format("chip-lost", "GPU has fallen off the bus"),
    Format("pcie", "PCIe Bus Error: severity=Uncorrect", "", (r"\b<bus>: (?:AER: )?PCIe Bus",)),
    Format("netdev-down", ": Link down", r"\b<bus> [\w.-]+: Link down"),
)

FORMATS = (*_IDENTITY, *_SET_UP, *_WAITS, *_CAUSES, *_ENDS, *_KERNEL)
IDENTITY_KINDS = frozenset(row.kind for row in _IDENTITY)
KERNEL_KINDS = frozenset(row.kind for row in _KERNEL)
